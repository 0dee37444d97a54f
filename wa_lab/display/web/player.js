// Shows a view of display/player.py: a header, a figure, a slider and the scene at the slider's stop.
// The same code runs in JupyterLab, where the source asks the kernel, and in reports, where it reads the page.

const PLAY_MILLISECONDS = 160;
// How long the slider must rest before the player works ahead.
const IDLE_MILLISECONDS = 120;
const MAX_ENCODED_BYTES = 400e6;
const MAX_DECODED_SCENES = 10;
// The band that marks a timeline's step on show.
const CURSOR = { type: "rect", yref: "paper", x0: 0, x1: 0, y0: 0, y1: 1, fillcolor: "#8a93a133", line: { width: 0 } };

function pause(milliseconds) {
  return new Promise((done) => setTimeout(done, milliseconds));
}

// The value that display/player.py packed. `assetAt(place)` gives the bytes that it took out.
function unpack(text, assetAt) {
  return JSON.parse(text, (_, value) => (value?.asset === undefined ? value : new Blob([assetAt(value.asset)])));
}

function encodedBytes({ html, rows = [] }) {
  return rows.flatMap(([, panels]) => panels).reduce((total, panel) => total + panel.data.size, html.length);
}

async function decodeScene(scene) {
  const decodeRow = async ([caption, panels]) => ({ caption, panels: await Promise.all(panels.map(decodePanel)) });
  return { ...scene, rows: await Promise.all(scene.rows.map(decodeRow)) };
}

// Promises of the values that were used last, up to a total size. Failures and passing values are not kept.
class Recent {
  entries = new Map(); // the least recently used first

  constructor(limit, sizeOf) {
    Object.assign(this, { limit, sizeOf });
  }

  async get(name, make) {
    const entry = this.entries.get(name) ?? { promise: make(), size: 0 };
    this.entries.delete(name);
    this.entries.set(name, entry);
    let value = { passing: true };
    try {
      value = await entry.promise;
      entry.size = this.sizeOf(value);
      return value;
    } finally {
      if (value.passing) this.entries.delete(name);
      this.dropOldest();
    }
  }

  dropOldest() {
    let total = [...this.entries.values()].reduce((sum, { size }) => sum + size, 0);
    for (const [name, { size }] of this.entries) {
      if (total <= this.limit) break;
      total -= size;
      this.entries.delete(name);
    }
  }
}

class Player {
  panels = new Panels();
  playing = null; // while playing, a token for this press of the button
  loading = false;
  waits = 0;

  // `source.ask(name, ...arguments)` gives a promise of the answer, and `source.plotly` one of plotly.js.
  // `source.holds(key, stop)` says whether it has a screen or a scene, and `source.moved` learns which is on show.
  constructor(root, source) {
    Object.assign(this, { root, source });
    this.forget();
    this.notice = element("div", { className: "wa-alert", role: "alert", hidden: true });
    this.header = element("div", {}, element("small", {}, "Waiting for the kernel…"));
    this.figure = element("div", { className: "wa-figure" });
    this.remarks = element("div");
    this.rows = element("div");
    this.scene = element("div", { className: "wa-scene" }, this.remarks, this.rows);
    this.slider = element("input", { type: "range", oninput: () => this.goTo(this.stopOnShow) });
    this.label = element("span");
    this.readout = element("output");
    this.playButton = element("button", { style: "width: 64px", onclick: () => this.playOrPause() }, "Play");
    this.worstButton = element("button", { onclick: () => this.goTo(this.nextWorst) }, "Next worst");
    const controls = [this.playButton, this.worstButton, this.label, this.slider, this.readout];
    this.bar = element("div", { className: "wa-bar", hidden: true }, ...controls);
    this.body = element("div", { className: "wa-body" }, this.header, this.figure, this.bar, this.scene);
    root.classList.add("wa-view", "mathjax_ignore");
    root.replaceChildren(this.notice, this.body);
    this.listen(root);
  }

  listen(root) {
    root.addEventListener("change", ({ target }) => target.matches("[data-menu]") && this.open(target.value));
    root.addEventListener("click", ({ target }) => {
      const key = target.closest("[data-open]")?.dataset.open;
      if (key) this.open(key);
    });
    root.addEventListener("submit", (event) => {
      event.preventDefault();
      this.say("");
      this.wait(async () => {
        await this.source.ask("submit", Object.fromEntries(new FormData(event.target)));
        await this.refresh();
      });
    });
    root.addEventListener("keydown", (event) => {
      event.stopPropagation(); // JupyterLab would take typing for shortcuts
      if (event.key === "Enter" && event.target.matches("tr")) event.target.click();
    });
    // A figure in a hidden tab has no width, and must keep the one that it has.
    new ResizeObserver(([{ contentRect: { width } }]) => {
      if (width && this.figure.layout) this.plotly.relayout(this.figure, { width });
    }).observe(this.figure);
  }

  // Looks busy until `work` is done, and shows its error if it fails.
  async wait(work) {
    this.waits += 1;
    this.root.classList.add("busy");
    await work().catch((error) => this.say(error.message));
    this.waits -= 1;
    this.root.classList.toggle("busy", this.waits > 0);
  }

  say(text) {
    if (this.body.inert) return; // the reason for that stays on show
    this.playing = null;
    Object.assign(this.notice, { textContent: text, hidden: !text });
    this.notice.scrollIntoView({ block: "nearest" });
  }

  // Puts the view out of use for good.
  stop(reason) {
    this.say(reason);
    this.body.inert = true;
  }

  // Screens

  forget() {
    this.answers = new Recent(MAX_ENCODED_BYTES, encodedBytes);
    this.decoded = new Recent(MAX_DECODED_SCENES, () => 1);
  }

  refresh() {
    this.forget();
    return this.open(this.screen.key, this.isTimeline ? this.stopOnShow : undefined);
  }

  screenOf(key) {
    return this.answers.get(key, () => this.source.ask("screen", key));
  }

  get isTimeline() {
    return Boolean(this.screen.ranked);
  }

  open(key, stop) {
    this.say("");
    this.wantedKey = key;
    return this.wait(async () => {
      const screen = await this.screenOf(key);
      if (key === this.wantedKey) this.load({ ...screen, key }, stop);
    });
  }

  // Shows a screen in place of the one before.
  load(screen, stop) {
    const { key, label, order, ranked = [] } = screen;
    this.screen = screen;
    this.stops = [...screen.stops.keys()].filter((each) => this.source.holds(key, each));
    const firstLacking = ranked.findIndex((each) => !this.stops.includes(each));
    this.ranked = firstLacking < 0 ? ranked : ranked.slice(0, firstLacking); // so that "Next worst" skips none
    this.body.classList.toggle("timeline", this.isTimeline);
    this.bar.hidden = this.stops.length < 2;
    this.playButton.hidden = !this.isTimeline;
    this.worstButton.hidden = this.ranked.length < 2;
    this.label.textContent = label;
    Object.assign(this.slider, { max: this.stops.length - 1, ariaLabel: label });
    this.loadHeader(screen);
    this.plotted = this.wait(() => this.plot(screen.figure));
    this.goTo(stop ?? order[0]);
  }

  loadHeader({ key, html, listed = [], chosen }) {
    const { header } = this;
    const typing = header.querySelector("input:focus")?.name;
    header.innerHTML = html;
    header.querySelector(`[name="${typing}"]`)?.focus();
    for (const button of header.querySelectorAll("[data-open]")) button.ariaPressed = button.dataset.open === key;
    header.querySelectorAll("tbody tr").forEach((row, place) => {
      if (!this.source.holds(listed[place])) return;
      Object.assign(row, { tabIndex: 0, ariaSelected: listed[place] === chosen }).dataset.open = listed[place];
      if (listed[place] === chosen) row.closest(".wa-list").scrollTop = row.offsetTop - 60;
    });
    for (const option of header.querySelectorAll("[data-menu] option")) {
      option.selected = option.value === key;
      if (!this.source.holds(option.value)) option.remove();
    }
  }

  async plot(figure) {
    this.figure.hidden = !figure;
    if (!figure) return;
    const { data, layout } = structuredClone(figure);
    this.figure.style.height = `${layout.height}px`;
    if (this.isTimeline) {
      layout.shapes = [structuredClone(CURSOR), ...(layout.shapes ?? [])];
      Object.assign(layout, { hovermode: "x", hoverdistance: -1 }); // so that a click needs no aim
    }
    if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // a finger scrolls the page
    const [plotly] = await Promise.all([this.source.plotly, pause(30)]); // a scene that is ready is painted first
    this.plotly = plotly;
    await plotly.newPlot(this.figure, data, layout, TOOLBAR);
    this.figure.on("plotly_click", ({ points }) => this.isTimeline && this.goTo(points[0].x));
  }

  // The slider

  get stopOnShow() {
    return this.stops[this.slider.valueAsNumber];
  }

  // Moves the slider to the nearest stop that there is.
  goTo(stop) {
    this.say("");
    const distances = this.stops.map((each) => Math.abs(each - stop));
    this.slider.value = distances.indexOf(Math.min(...distances));
    return this.show();
  }

  get nextWorst() {
    return this.ranked[(this.ranked.indexOf(this.stopOnShow) + 1) % this.ranked.length];
  }

  // Steps through the stops in a loop, until `playing` is changed or the view leaves the page.
  async playOrPause() {
    const token = this.playing ? null : Symbol("playing");
    this.playing = token;
    while (token && this.playing === token && this.root.isConnected) {
      this.playButton.textContent = "Pause";
      if (!this.loading) this.slider.value = (this.slider.valueAsNumber + 1) % this.stops.length;
      await Promise.all([this.show(), pause(PLAY_MILLISECONDS)]);
    }
    if (!this.playing) this.playButton.textContent = "Play";
  }

  // Scenes

  sceneOf(key, stop) {
    const name = `${stop} ${key}`;
    const encoded = () => this.answers.get(name, () => this.source.ask("scene", key, stop));
    return this.decoded.get(name, () => encoded().then(decodeScene));
  }

  isAt(screen, stop) {
    return screen === this.screen && stop === this.stopOnShow;
  }

  // Shows the scene at the slider. One is fetched at a time; if the slider has moved on by then, the newest follows.
  async show() {
    const { screen, stopOnShow: stop } = this;
    this.readout.value = screen.stops[stop];
    if (this.loading) return;
    this.loading = true;
    await this.wait(() => this.fetchAndDraw(screen, stop));
    this.loading = false;
    if (!this.isAt(screen, stop)) await this.show();
  }

  // Draws what there is of a scene at once, and then the whole of it if the user is still there.
  async fetchAndDraw(screen, stop) {
    if (!this.answers.entries.has(`${stop} ${screen.key}`)) {
      const preview = await this.source.ask("preview", screen.key, stop);
      if (preview) this.draw(await decodeScene(preview), screen, stop, true);
      if (!this.isAt(screen, stop)) return;
    }
    const scene = await this.sceneOf(screen.key, stop);
    this.draw(scene, screen, stop, false);
    this.source.moved(screen.key, stop);
    this.workAhead(screen, stop).catch(() => {}); // an error is shown when that scene is asked for
  }

  draw({ html, rows, update }, screen, stop, isPreview) {
    if (screen !== this.screen) return;
    if (html !== this.html) this.remarks.innerHTML = html; // or typing in its form would be lost
    this.html = html;
    this.rows.replaceChildren(...this.panels.build(rows, isPreview));
    this.scene.classList.toggle("preview", isPreview);
    if (!isPreview) Object.assign(this.scene.dataset, { key: screen.key, stop });
    this.updateFigure(update, screen, stop);
  }

  async updateFigure(update, screen, stop) {
    await this.plotted;
    if (screen !== this.screen || !screen.figure || !this.plotly) return;
    if (update) this.plotly.update(this.figure, ...structuredClone(update));
    if (this.isTimeline) this.plotly.relayout(this.figure, { "shapes[0].x0": stop, "shapes[0].x1": stop + 1 });
  }

  // Works out what the user may want next, for as long as the slider stays where it is.
  async workAhead(screen, stop) {
    const { key, listed = [], chosen } = screen;
    const isThere = () => this.isAt(screen, stop) && this.root.isConnected;
    if (!this.playing) await pause(IDLE_MILLISECONDS);
    for (const wanted of this.isTimeline ? [stop + 1, this.nextWorst, stop + 2, stop - 1] : [stop + 1]) {
      if (isThere() && this.stops.includes(wanted)) await this.sceneOf(key, wanted);
    }
    const nextKey = listed[listed.indexOf(chosen) + 1];
    if (!nextKey || !isThere() || !this.source.holds(nextKey)) return;
    const { order } = await this.screenOf(nextKey);
    if (isThere()) await this.sceneOf(nextKey, order[0]);
  }
}
