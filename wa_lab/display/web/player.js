// Shows a view (views/player.py): a header, a figure, a slider and the scene at the slider's position.
// The same code runs in JupyterLab, where `source` asks the kernel, and in reports, where it reads embedded data.

const DECODED_PIXELS = 150e6, ENCODED_BYTES = 400e6, PLAY_MILLISECONDS = 160, IDLE_MILLISECONDS = 120;

const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

// Keeps the most recently used values, up to a total size.
class Recent {
  constructor(limit, sizeOf) { Object.assign(this, { limit, sizeOf, values: new Map() }); }

  async get(key, make) {
    const value = this.values.get(key) ?? (await make());
    this.values.delete(key);
    if (!value.failed && !value.partial) this.values.set(key, value);
    let total = [...this.values.values()].reduce((sum, kept) => sum + this.sizeOf(kept), 0);
    for (const [oldKey, old] of this.values) {
      if (total <= this.limit) break;
      total -= this.sizeOf(old);
      this.values.delete(oldKey);
    }
    return value;
  }
}

const overPanels = (size) => (scene) => scene.rows.flatMap((row) => row.panels).reduce((sum, panel) => sum + size(panel), 0);

const decodeRow = async (row) => ({ ...row, panels: await Promise.all(row.panels.map(decodePanel)) });
const decodeScene = async (sent) => ({ ...sent, rows: await Promise.all(sent.rows.map(decodeRow)) });

// The first video has the controls; the others follow it at the same fraction of their length.
function keepInStep([leader, ...followers]) {
  const follow = () => followers.forEach((video) => {
    const ratio = video.duration / leader.duration;
    if (!Number.isFinite(ratio)) return;
    video.playbackRate = Math.min(16, Math.max(1 / 16, leader.playbackRate * ratio));
    if (leader.paused || Math.abs(video.currentTime - leader.currentTime * ratio) > 0.08) video.currentTime = leader.currentTime * ratio;
    if (leader.paused) video.pause(); else video.play().catch(() => {});
  });
  for (const name of ["play", "pause", "seeked", "timeupdate", "ratechange"]) leader?.addEventListener(name, follow);
}

class Player {
  constructor(root, source) {
    Object.assign(this, { root, source, panels: new Panels(), drafts: new Map(), playing: false, loading: false, waits: 0 });
    this.notice = element("div", { className: "wa-alert", role: "alert", hidden: true });
    this.body = element("div", {}, element("p", { className: "wa-small" }, "Waiting for the kernel…"));
    root.classList.add("wa", "mathjax_ignore");
    root.replaceChildren(this.notice, this.body);
    root.addEventListener("change", ({ target }) => target.matches("select[data-opens]") && this.open(target.value));
    root.addEventListener("click", ({ target, detail }) => {
      const { open, act } = target.closest("[data-open], [data-act]")?.dataset ?? {};
      if (detail > 1) return; // by its second click, another button may lie under the pointer
      if (open !== undefined) this.open(open);
      if (act !== undefined) this.act(act, target.closest(".wa-bar"));
    });
    root.addEventListener("input", ({ target }) => target.dataset.draft && this.drafts.set(target.dataset.draft, target));
    root.addEventListener("keydown", (event) => {
      event.stopPropagation(); // JupyterLab would take typing for shortcuts
      if (event.key !== "Enter" || event.isComposing) return;
      (event.target.matches("tr") ? event.target : event.target.matches("[data-enter]") && event.target.nextElementSibling)?.click?.();
    });
  }

  // Looks busy until `work` is done, and shows its error if it fails.
  async wait(work) {
    this.root.classList.toggle("busy", ++this.waits > 0);
    await work().catch((error) => this.fail(error));
    this.root.classList.toggle("busy", --this.waits > 0);
  }

  fail({ message }) {
    this.playing = false;
    if (this.body.inert) return;
    this.say(message);
    this.notice.scrollIntoView({ block: "nearest" });
  }

  say(text) {
    Object.assign(this.notice, { textContent: text, hidden: !text });
  }

  stop(reason) {
    this.body.inert = true;
    this.playing = false;
    this.say(reason);
  }

  request(message) {
    if (!this.body.inert) this.say("");
    return this.wait(() => this.source.ask(message));
  }

  open(key) {
    return this.request({ open: key, held: this.prepared?.get(key)?.index });
  }

  async act(act, bar) {
    if (this.acting) return;
    this.acting = true;
    this.tellPosition();
    await this.request({ act, fields: Object.fromEntries([...bar.querySelectorAll("[name]")].map((field) => [field.name, field.value])) });
    this.acting = false;
  }

  get index() { return this.screen.stops[this.slider.valueAsNumber]?.[0]; }

  tellPosition() {
    if (this.index === undefined || this.index === this.told) return;
    this.told = this.index;
    this.source.ask({ moved: this.index, key: this.screen.key }).catch((error) => this.fail(error));
  }

  clear() {
    this.playing = false;
    this.root.querySelectorAll(".js-plotly-plot").forEach((figure) => Plotly.purge(figure));
  }

  load(screen) {
    this.clear();
    const prepared = this.prepared?.get(screen.key);
    Object.assign(this, { screen, told: undefined, early: new Map(), prepared: new Map(), plotted: null });
    this.encoded = new Recent(ENCODED_BYTES, overPanels((panel) => panel.data.length));
    this.decoded = new Recent(DECODED_PIXELS, overPanels(({ shape = [0, 0] }) => shape[0] * shape[1]));
    if (prepared) this.decoded.values.set(prepared.index, prepared);
    const header = (this.header = element("div", { innerHTML: screen.html })), figure = element("div", { className: "wa-figure" });
    this.scene = element("div", { className: "wa-scene" });
    this.slider = element("input", { type: "range", max: screen.stops.length - 1, ariaLabel: screen.label, oninput: () => this.show() });
    this.slider.value = screen.stops.findIndex(([index]) => index === screen.start);
    this.readout = element("output");
    this.button = element("button", { onclick: () => this.play(), hidden: !screen.timeline, style: "width: 64px" }, "Play");
    const ranked = screen.ranked, nextWorst = () => this.goTo(ranked[(ranked.indexOf(this.index) + 1) % ranked.length]);
    const worst = element("button", { onclick: nextWorst, hidden: !ranked.length }, "Next worst");
    const bar = element("div", { className: "wa-bar", hidden: !screen.stops.length }, this.button, worst, screen.label, this.slider, this.readout);
    const typing = this.root.contains(document.activeElement) && document.activeElement.dataset.draft;
    this.body.replaceChildren(header, ...(screen.timeline ? [figure, bar, this.scene] : [bar, this.scene, figure]));
    this.source.prepare?.(header);
    header.querySelectorAll("template[data-replaces]").forEach(({ dataset, innerHTML }) => { // sentences in other outputs
      document.querySelectorAll(`[data-follows="${dataset.replaces}"]`).forEach((part) => { part.innerHTML = innerHTML; });
    });
    header.querySelectorAll("[data-draft]").forEach((field) => this.restore(field, typing));
    header.querySelectorAll("[data-figure]").forEach((target) => this.wait(() => plot(target, JSON.parse(target.dataset.figure))));
    header.querySelectorAll(".wa-card").forEach((card) => keepInStep([...card.querySelectorAll("video")]));
    header.querySelectorAll("tr.chosen").forEach((row) => { row.closest(".wa-scroll").scrollTop = row.offsetTop - 60; });
    if (screen.figure) {
      figure.style.height = `${screen.figure.layout.height}px`;
      this.plotted = plot(figure, screen.figure);
      this.wait(async () => (await this.plotted).on("plotly_click", ({ points }) => screen.timeline && this.goTo(points[0].x)));
    }
    this.show();
  }

  // Typed text stays until the kernel gives its field another value.
  restore(field, typing) {
    const { draft } = field.dataset, typed = this.drafts.get(draft);
    if (typed?.defaultValue === field.defaultValue) field.value = typed.value; else this.drafts.delete(draft);
    if (draft === typing) field.focus({ preventScroll: true });
  }

  goTo(index) {
    const distances = this.screen.stops.map(([stop]) => Math.abs(stop - index));
    this.slider.value = distances.indexOf(Math.min(...distances));
    return this.show();
  }

  // A decoded scene. If it is wanted `quick`, it may be a partial one.
  fetch(index, quick) {
    const { screen, encoded } = this, held = screen.scenes[index];
    const send = () => (held && (quick || !held.partial) ? held : this.source.ask({ scene: index, key: screen.key, quick }));
    return this.decoded.get(index, async () => decodeScene(await encoded.get(index, send)));
  }

  // Decodes the first scene of another screen, for as long as this one is on show.
  async prepare(key) {
    const { prepared } = this, sent = !prepared.has(key) && (await this.source.ask({ prepare: key }));
    if (sent && !sent.failed) prepared.set(key, await decodeScene(sent));
  }

  // One scene is fetched at a time; when it arrives, the slider may have moved on, and the newest position wins.
  async show() {
    const { screen, index } = this, current = () => screen === this.screen && index === this.index;
    this.readout.value = screen.stops[this.slider.valueAsNumber]?.[1] ?? "";
    if (this.loading || index === undefined) return;
    this.loading = true;
    await this.wait(async () => {
      let scene = await (this.early.get(index) ?? this.fetch(index, true));
      if (screen === this.screen) await this.draw(scene, index);
      if (scene.partial && current()) {
        scene = await this.fetch(index, false);
        if (screen === this.screen) await this.draw(scene, index);
      }
      this.workAhead(scene.ahead, () => current() && this.root.isConnected).catch(() => {}); // said when it is asked for
    });
    this.loading = false;
    if (!current()) await this.show();
  }

  async draw({ html, rows, fills, update, partial }, index) {
    const { scene } = this;
    scene.replaceChildren(element("div", { innerHTML: html }), ...this.panels.build(rows));
    scene.classList.toggle("partial", Boolean(partial));
    this.header.querySelectorAll("[data-fill]").forEach((part) => { part.innerHTML = fills[part.dataset.fill] ?? part.innerHTML; });
    this.tellPosition();
    const figure = update && (await this.plotted);
    if (figure?.layout) await Plotly.update(figure, ...structuredClone(update));
    if (!partial) scene.dataset.index = index;
  }

  async workAhead(wanted, stillLooking) {
    const { early } = this;
    if (!this.playing) await pause(IDLE_MILLISECONDS);
    for (const next of wanted) {
      if (!stillLooking()) return;
      if (!early.has(next)) early.set(next, typeof next === "string" ? this.prepare(next) : this.fetch(next, false));
      await early.get(next).finally(() => early.delete(next));
    }
  }

  async play() {
    const turn = (this.playing = !this.playing && {}), { button } = this;
    button.textContent = turn ? "Pause" : "Play";
    while (turn && this.playing === turn && this.root.isConnected) {
      if (!this.loading) this.slider.value = (this.slider.valueAsNumber + 1) % this.screen.stops.length;
      await Promise.all([this.show(), pause(PLAY_MILLISECONDS)]);
    }
    if (!this.playing) button.textContent = "Play";
  }
}
