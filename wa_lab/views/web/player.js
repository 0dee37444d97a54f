// Shows a view (views/player.py): a header, a figure, a slider and the scene at the slider's position.
// The same code runs in JupyterLab, where `source` asks the kernel, and in reports, where it reads embedded data.

const PLOT_OPTIONS = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };
const DECODED_PIXELS = 150e6, ENCODED_BYTES = 400e6, PLAY_MILLISECONDS = 160, RESEND_MILLISECONDS = 10000;

// Keeps the most recently used values, up to a total size.
class Recent {
  constructor(limit, sizeOf) { Object.assign(this, { limit, sizeOf, values: new Map() }); }

  async get(key, make) {
    const value = this.values.get(key) ?? (await make());
    this.values.delete(key);
    if (!value.failed) this.values.set(key, value);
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

function plot(target, figure) {
  const { data, layout } = structuredClone(figure);
  target.style.height = `${layout.height}px`;
  new ResizeObserver(() => target.offsetWidth && target.layout && Plotly.Plots.resize(target)).observe(target);
  return Plotly.newPlot(target, data, layout, PLOT_OPTIONS);
}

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
    Object.assign(this, { root, source, panels: new Panels(), playing: false, loading: false });
    root.classList.add("wa", "mathjax_ignore");
    const open = (key) => { root.classList.add("busy"); source.open(key); };
    root.addEventListener("change", ({ target }) => target.matches("select[data-opens]") && open(target.value));
    root.addEventListener("click", ({ target }) => {
      const { open: key, act } = target.closest("[data-open], [data-act]")?.dataset ?? {};
      if (key !== undefined) open(key);
      if (act === undefined) return;
      const fields = [...target.closest(".wa-bar").querySelectorAll("[name]")].map((field) => [field.name, field.value]);
      root.classList.add("busy");
      source.act(act, Object.fromEntries(fields));
    });
    root.addEventListener("keydown", (event) => {
      event.stopPropagation(); // JupyterLab would take typing for shortcuts
      if (event.key !== "Enter") return;
      (event.target.matches("tr") ? event.target : event.target.matches("[data-enter]") && event.target.nextElementSibling)?.click?.();
    });
  }

  async load(screen) {
    this.root.querySelectorAll(".js-plotly-plot").forEach((figure) => Plotly.purge(figure));
    this.screen = screen;
    this.playing = false;
    this.encoded = new Recent(ENCODED_BYTES, overPanels((panel) => panel.data.length));
    this.decoded = new Recent(DECODED_PIXELS, overPanels(({ shape = [0, 0] }) => shape[0] * shape[1]));
    const header = element("div", { innerHTML: screen.html });
    this.figure = element("div", { className: "wa-figure" });
    this.scene = element("div", { className: "wa-scene" });
    this.slider = element("input", { type: "range", max: screen.stops.length - 1, ariaLabel: screen.label, oninput: () => this.show() });
    this.slider.value = screen.stops.findIndex(([index]) => index === screen.start);
    this.readout = element("output");
    this.button = element("button", { onclick: () => this.play(), hidden: !screen.timeline, style: "width: 64px" }, "Play");
    const bar = element("div", { className: "wa-bar", hidden: !screen.stops.length }, this.button, screen.label, this.slider, this.readout);
    this.root.replaceChildren(header, ...(screen.timeline ? [this.figure, bar, this.scene] : [bar, this.scene, this.figure]));
    this.root.classList.remove("busy");
    this.source.prepare?.(header);
    header.querySelectorAll("[data-figure]").forEach((target) => plot(target, JSON.parse(target.dataset.figure)));
    header.querySelectorAll(".wa-card").forEach((card) => keepInStep([...card.querySelectorAll("video")]));
    header.querySelectorAll("tr.chosen").forEach((row) => { row.closest(".wa-scroll").scrollTop = row.offsetTop - 60; });
    if (screen.figure) {
      const figure = await plot(this.figure, screen.figure);
      if (screen.timeline) figure.on("plotly_click", ({ points }) => this.goTo(points[0].x));
    }
    if (screen.stops.length) await this.show();
  }

  goTo(index) {
    const distances = this.screen.stops.map(([stop]) => Math.abs(stop - index));
    this.slider.value = distances.indexOf(Math.min(...distances));
    return this.show();
  }

  // One scene is fetched at a time; when it arrives, the slider may have moved on, and the newest position wins.
  async show() {
    const { screen } = this, [index, label] = screen.stops[this.slider.valueAsNumber] ?? [];
    this.readout.value = label ?? "";
    if (this.loading || index === undefined) return;
    this.loading = true;
    this.root.classList.add("busy");
    try {
      const scene = await this.decoded.get(index, async () => {
        const sent = await this.encoded.get(index, () => screen.scenes[index] ?? this.source.scene(screen.key, index));
        const decodeRow = async (row) => ({ ...row, panels: await Promise.all(row.panels.map(decodePanel)) });
        return { ...sent, rows: await Promise.all(sent.rows.map(decodeRow)) };
      });
      if (screen === this.screen) {
        this.scene.replaceChildren(element("div", { innerHTML: scene.html }), ...this.panels.build(scene.rows));
        if (scene.update && this.figure.layout) await Plotly.update(this.figure, ...structuredClone(scene.update));
        this.scene.dataset.index = index;
      }
    } finally {
      this.loading = false;
      this.root.classList.remove("busy");
    }
    if (screen !== this.screen || screen.stops[this.slider.valueAsNumber][0] !== index) await this.show();
  }

  async play() {
    const turn = (this.playing = !this.playing && {}), { button } = this;
    button.textContent = turn ? "Pause" : "Play";
    while (turn && this.playing === turn && this.root.isConnected) {
      if (!this.loading) this.slider.value = (this.slider.valueAsNumber + 1) % this.screen.stops.length;
      await Promise.all([this.show(), new Promise((done) => setTimeout(done, PLAY_MILLISECONDS))]);
    }
  }
}

function mountLive({ model, el }) {
  const waiting = new Map();
  const player = new Player(el, {
    open: (key) => model.send({ open: key }),
    act: (act, fields) => model.send({ act, fields }),
    scene: (key, index) => new Promise((resolve) => {
      // A request sent while the kernel runs other cells has been seen to go unanswered, so it is repeated.
      const ask = () => (el.isConnected ? model.send({ key, index }) : clearInterval(again));
      const again = setInterval(ask, RESEND_MILLISECONDS);
      waiting.set(`${index} ${key}`, (scene) => { clearInterval(again); resolve(scene); });
      ask();
    }),
  });
  model.on("msg:custom", ({ key, index, scene }) => waiting.get(`${index} ${key}`)?.(scene));
  model.on("change:screen", () => player.load(model.get("screen")));
  player.load(model.get("screen"));
}

function mountStatic(root, { first, screens, assets }) {
  const scenes = Object.values(screens).flatMap((screen) => Object.values(screen.scenes));
  for (const panel of scenes.flatMap((scene) => scene.rows).flatMap((row) => row.panels)) panel.data = assets[panel.data];
  const player = new Player(root, {
    open: (key) => player.load(screens[key]),
    prepare(header) { // what the page does not hold cannot be chosen
      header.querySelectorAll("[data-live]").forEach((control) => control.remove());
      header.querySelectorAll("option").forEach((option) => option.value in screens || option.remove());
      header.querySelectorAll("[data-open]").forEach((control) => {
        if (control.dataset.open in screens) return;
        if (control.matches("button")) control.remove();
        control.removeAttribute("data-open");
        control.style.opacity = 0.6;
      });
    },
  });
  player.load(screens[first]);
}
