// Shows a view (display/player.py): a header, a figure, a slider and the scene at the slider's position.
// The same code runs in JupyterLab, where the source asks the kernel, and in reports, where it reads embedded data.
//
// Attributes in a screen's header say what its elements do:
//   data-open, data-opens        a click on it, or a choice in this menu, opens a screen
//   data-act                     a click on it sends this action, with the named fields of its bar
//   data-enter                   Enter in this field presses the button after it
//   data-draft                   text typed in this field outlasts a redrawing
//   data-figure                  it holds a plotly figure

const PLAY_MILLISECONDS = 160;
// How long the slider must rest before the player works ahead.
const IDLE_MILLISECONDS = 120;

// The values of the named fields in a bar of controls.
function fieldsOf(bar) {
  const fields = {};
  for (const field of bar.querySelectorAll("[name]")) fields[field.name] = field.value;
  return fields;
}

// Lets the user type on in a redrawn field: it gets the text, the caret and the focus of the one that it replaces.
function takeOverTyping(field, replaced) {
  field.value = replaced.value;
  field.focus({ preventScroll: true });
  field.setSelectionRange(replaced.selectionStart, replaced.selectionEnd, replaced.selectionDirection);
}

function scrollToChosenRows(header) {
  for (const row of header.querySelectorAll("tr.chosen")) {
    row.closest(".wa-scroll").scrollTop = row.offsetTop - 60;
  }
}

class Player {
  // `source.ask(request)` gives a promise of the answer. `source.prepare(header)`, if there is one, may edit a header.
  constructor(root, source) {
    this.root = root;
    this.source = source;
    this.panels = new Panels();
    this.drafts = new Map(); // the fields that have been typed in, by their data-draft
    this.playing = null; // while playing, a token for this press of the button
    this.loading = false;
    this.actions = Promise.resolve(); // settles when every action so far has been carried out
    this.pressed = false; // whether the pointer is down in the view
    this.deferred = null; // a screen that arrived meanwhile
    this.waits = 0;

    this.notice = element("div", { className: "wa-alert", role: "alert", hidden: true });
    this.body = element("div", {}, element("p", { className: "wa-small" }, "Waiting for the kernel…"));
    root.classList.add("wa", "mathjax_ignore");
    root.replaceChildren(this.notice, this.body);
    root.addEventListener("change", (event) => this.onChange(event));
    root.addEventListener("click", (event) => this.onClick(event));
    root.addEventListener("input", (event) => this.onInput(event));
    root.addEventListener("keydown", (event) => this.onKey(event));
    root.addEventListener("pointerdown", (event) => this.onPress(event));
  }

  // What the user does

  onChange({ target }) {
    if (target.matches("select[data-opens]")) this.open(target.value);
  }

  onClick({ target, detail: clicks }) {
    if (clicks > 1) return; // by the second click, another button may lie under the pointer
    const control = target.closest("[data-open], [data-act]");
    if (!control) return;
    const { open, act } = control.dataset;
    if (open !== undefined) this.open(open);
    if (act !== undefined) this.act(act, target.closest(".wa-bar"));
  }

  // A button that is redrawn between press and release gets no click, so a new screen waits for the release.
  onPress({ target }) {
    if (!target.closest("button, tr[data-open]")) return;
    this.pressed = true;
    const listening = new AbortController();
    const release = () => {
      listening.abort();
      setTimeout(() => this.onRelease()); // after the click
    };
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, release, { capture: true, signal: listening.signal });
    }
  }

  onRelease() {
    const screen = this.deferred;
    this.pressed = false;
    this.deferred = null;
    if (screen) this.load(screen);
  }

  onInput({ target }) {
    if (target.dataset.draft) this.drafts.set(target.dataset.draft, target);
  }

  onKey(event) {
    event.stopPropagation(); // JupyterLab would take typing for shortcuts
    if (event.key !== "Enter" || event.isComposing) return;
    if (event.target.matches("tr")) {
      event.target.click();
    } else if (event.target.matches("[data-enter]")) {
      event.target.nextElementSibling?.click();
    }
  }

  // Waiting and failing

  get stopped() {
    return this.body.inert;
  }

  // Looks busy until `work` is done, and shows its error if it fails.
  async wait(work) {
    this.waits += 1;
    this.root.classList.add("busy");
    await work().catch((error) => this.fail(error));
    this.waits -= 1;
    this.root.classList.toggle("busy", this.waits > 0);
  }

  fail(error) {
    this.playing = null;
    if (this.stopped) return; // the reason for that stays on show
    this.say(error.message);
    this.notice.scrollIntoView({ block: "nearest" });
  }

  say(text) {
    this.notice.textContent = text;
    this.notice.hidden = !text;
  }

  // Puts the view out of use for good.
  stop(reason) {
    this.body.inert = true;
    this.playing = null;
    this.say(reason);
  }

  // Requests. The source answers those that change the screen by calling `load`.

  request(message) {
    this.forgetError();
    return this.send(message);
  }

  send(message) {
    return this.wait(() => this.source.ask(message));
  }

  forgetError() {
    if (!this.stopped) this.say("");
  }

  open(key) {
    const prepared = this.scenes?.prepared.get(key);
    return this.request({ open: key, held: prepared?.index });
  }

  // Carries out an action after those before it, with the fields as they are now.
  act(name, bar) {
    const message = { act: name, fields: fieldsOf(bar) };
    this.tellPosition();
    this.forgetError(); // now, so that the error of an action that is still under way stays on show
    this.actions = this.actions.then(() => this.send(message));
  }

  // Tells the source where the slider is, unless it knows.
  tellPosition() {
    if (this.index === undefined || this.index === this.toldIndex) return;
    this.toldIndex = this.index;
    this.source.ask({ moved: this.index, key: this.screen.key }).catch((error) => this.fail(error));
  }

  // Screens

  // Stops playing, and frees the figures.
  clear() {
    this.playing = null;
    for (const figure of this.root.querySelectorAll(".js-plotly-plot")) Plotly.purge(figure);
  }

  // Shows a screen in place of the one before.
  load(screen) {
    if (this.pressed) {
      this.deferred = screen;
      return;
    }
    this.clear();
    const prepared = this.scenes?.prepared.get(screen.key);
    this.screen = screen;
    this.scenes = new Scenes(screen, this.source, prepared);
    this.toldIndex = undefined;
    this.plotted = null; // a promise of the screen's figure

    const focused = this.root.contains(document.activeElement) ? document.activeElement : null;
    const bar = this.buildSlider();
    const figure = element("div", { className: "wa-figure" });
    this.header = element("div", { innerHTML: screen.html });
    this.scene = element("div", { className: "wa-scene" });
    if (screen.timeline) {
      this.body.replaceChildren(this.header, figure, bar, this.scene);
    } else {
      this.body.replaceChildren(this.header, bar, this.scene, figure);
    }
    this.startHeader(focused);
    if (screen.figure) this.startFigure(figure);
    this.show();
  }

  // The bar that holds the slider and its buttons.
  buildSlider() {
    const { stops, start, label, timeline, ranked } = this.screen;
    this.slider = element("input", { type: "range", max: stops.length - 1, ariaLabel: label });
    this.slider.value = stops.findIndex(([index]) => index === start);
    this.slider.addEventListener("input", () => this.show());
    this.readout = element("output");
    this.playButton = element("button", { hidden: !timeline, style: "width: 64px" }, "Play");
    this.playButton.addEventListener("click", () => this.playOrPause());
    const worstButton = element("button", { hidden: ranked.length === 0 }, "Next worst");
    worstButton.addEventListener("click", () => this.goToNextWorst());
    const controls = [this.playButton, worstButton, label, this.slider, this.readout];
    return element("div", { className: "wa-bar", hidden: stops.length === 0 }, ...controls);
  }

  // Brings a new header's fields, figures, videos and tables to life.
  startHeader(focused) {
    const { header } = this;
    this.source.prepare?.(header);
    for (const field of header.querySelectorAll("[data-draft]")) {
      if (field.dataset.draft === focused?.dataset.draft) {
        takeOverTyping(field, focused);
        this.drafts.set(field.dataset.draft, field);
      } else {
        this.restoreDraft(field);
      }
    }
    for (const target of header.querySelectorAll("[data-figure]")) {
      this.wait(() => plot(target, JSON.parse(target.dataset.figure)));
    }
    for (const card of header.querySelectorAll(".wa-card")) keepInStep(card.querySelectorAll("video"));
    scrollToChosenRows(header);
  }

  // Puts typed text back into a redrawn field, unless the kernel has given that field another value.
  restoreDraft(field) {
    const typed = this.drafts.get(field.dataset.draft);
    if (typed?.defaultValue === field.defaultValue) {
      field.value = typed.value;
    } else {
      this.drafts.delete(field.dataset.draft);
    }
  }

  startFigure(target) {
    const { figure, timeline } = this.screen;
    target.style.height = `${figure.layout.height}px`;
    this.plotted = plot(target, figure);
    this.wait(async () => {
      const drawn = await this.plotted;
      if (timeline) drawn.on("plotly_click", ({ points }) => this.goTo(points[0].x));
    });
  }

  // The slider

  // The index and the label of the stop at which the slider stands. They are undefined on a screen without stops.
  get position() {
    const [index, label] = this.screen.stops[this.slider.valueAsNumber] ?? [];
    return { index, label };
  }

  get index() {
    return this.position.index;
  }

  // Moves the slider to the stop that is nearest to an index.
  goTo(index) {
    const distances = this.screen.stops.map(([stop]) => Math.abs(stop - index));
    this.slider.value = distances.indexOf(Math.min(...distances));
    return this.show();
  }

  goToNextWorst() {
    const { ranked } = this.screen;
    const next = (ranked.indexOf(this.index) + 1) % ranked.length;
    return this.goTo(ranked[next]);
  }

  async playOrPause() {
    const button = this.playButton;
    if (this.playing) {
      this.playing = null;
    } else {
      button.textContent = "Pause";
      await this.play();
    }
    if (!this.playing) button.textContent = "Play";
  }

  // Steps through the stops in a loop, until `playing` is changed or the view leaves the page.
  async play() {
    const token = Symbol("playing");
    this.playing = token;
    while (this.playing === token && this.root.isConnected) {
      if (!this.loading) this.slider.value = (this.slider.valueAsNumber + 1) % this.screen.stops.length;
      await Promise.all([this.show(), pause(PLAY_MILLISECONDS)]);
    }
  }

  // Scenes

  isAt(screen, index) {
    return screen === this.screen && index === this.index;
  }

  // Shows the scene at the slider. One is fetched at a time; if the slider has moved on by then, the newest follows.
  async show() {
    const { screen, index } = this;
    this.readout.value = this.position.label ?? "";
    if (this.loading || index === undefined) return;
    this.loading = true;
    await this.wait(() => this.fetchAndDraw(screen, index));
    this.loading = false;
    if (!this.isAt(screen, index)) await this.show();
  }

  // Draws what there is of a scene at once, and then the whole of it if the user is still there.
  async fetchAndDraw(screen, index) {
    let scene = await this.scenes.soonest(index);
    if (screen === this.screen) await this.draw(scene, index);
    if (scene.partial && this.isAt(screen, index)) {
      scene = await this.scenes.whole(index);
      if (screen === this.screen) await this.draw(scene, index);
    }
    this.workAhead(scene.ahead, screen, index).catch(() => {}); // an error is shown when that scene is asked for
  }

  async draw({ html, rows, update, partial }, index) {
    const { scene } = this;
    scene.replaceChildren(element("div", { innerHTML: html }), ...this.panels.build(rows));
    scene.classList.toggle("partial", Boolean(partial));
    this.tellPosition();
    if (update) await this.updateFigure(update);
    if (!partial) scene.dataset.index = index;
  }

  async updateFigure(update) {
    const figure = await this.plotted;
    const isOnShow = figure?.layout; // a figure that has been purged has none
    if (isOnShow) await Plotly.update(figure, ...structuredClone(update));
  }

  // Works out what the user may want next, for as long as the slider stays where it is.
  async workAhead(ahead, screen, index) {
    if (!this.playing) await pause(IDLE_MILLISECONDS);
    for (const wanted of ahead) {
      if (!this.isAt(screen, index) || !this.root.isConnected) return;
      await this.scenes.workOut(wanted);
    }
  }
}
