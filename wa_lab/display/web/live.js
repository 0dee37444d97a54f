// A view in JupyterLab, where the player's requests go to the kernel (display/widget.py).

const PLOTLY_MIME = "application/vnd.plotly.v1+json";
const PING_MILLISECONDS = 5000;
const NO_KERNEL = "The kernel behind this view has stopped or restarted. To use the view, choose Run > Run All Cells.";
const NO_ANSWER = "The kernel's answer did not arrive: try again.";

// A player, and its conversation with the kernel.
class LiveView {
  // `model` is what anywidget offers. `widget` is Jupyter's own model behind it, where the host lets us reach that.
  constructor(root, model, widget) {
    this.model = model;
    this.widget = widget;
    this.kernel = model.widget_manager?.kernel;
    this.waiting = new Map(); // how to settle each unanswered request, by its id, the oldest first
    this.player = new Player(root, { ask: (request) => this.ask(request) });
  }

  connect() {
    // anywidget drops all messages to a widget whose code took over two seconds to load, as any may on a busy machine.
    this.widget?.comm?.on_msg((message) => this.forward(message.content.data));
    this.model.on("msg:custom", (message) => this.receive(message));
    this.timer = setInterval(() => this.ping(), PING_MILLISECONDS);
    this.kernel?.statusChanged.connect(this.onStatus, this);
    this.kernel?.disposed.connect(this.loseKernel, this);
  }

  disconnect() {
    clearInterval(this.timer);
    this.kernel?.statusChanged.disconnect(this.onStatus, this);
    this.kernel?.disposed.disconnect(this.loseKernel, this);
    this.player.clear();
  }

  // Shows the screen that came with the widget, if one did, and asks the kernel whether there is a newer one.
  start() {
    const opening = this.model.get("opening");
    if (this.widget?.comm_live === false) {
      this.loseKernel();
    } else {
      this.player.request({ refresh: true, opened: Boolean(opening) });
    }
    if (opening) this.player.load(opening);
  }

  // A promise of the kernel's answer.
  ask(request) {
    return new Promise((resolve, reject) => {
      const id = Math.random();
      this.waiting.set(id, { resolve, reject });
      try {
        this.model.send({ id, ...request }, this.widget?.callbacks());
      } catch {
        this.loseKernel();
      }
    });
  }

  // Sends an empty request while others wait. Its answer shows whether theirs were lost.
  ping() {
    if (this.waiting.size > 0) this.ask({}).catch(() => {});
  }

  forward({ method, content }) {
    if (method === "custom") this.widget.trigger("msg:custom", content);
  }

  receive({ id, value, error, screen }) {
    if (screen) {
      this.player.load(screen);
      return;
    }
    if (!this.waiting.has(id)) return; // the answer is for another view of this widget
    this.giveUpOnRequestsBefore(id);
    const { resolve, reject } = this.waiting.get(id);
    this.waiting.delete(id);
    if (error === undefined) {
      resolve(value);
    } else {
      reject(new Error(error));
    }
  }

  // The kernel answers in order, so an earlier request that still waits has been lost, as when the network drops.
  giveUpOnRequestsBefore(answered) {
    for (const [id, { reject }] of this.waiting) {
      if (id === answered) return;
      this.waiting.delete(id);
      reject(new Error(NO_ANSWER));
    }
  }

  onStatus(_kernel, status) {
    if (["restarting", "autorestarting", "dead", "terminating"].includes(status)) this.loseKernel();
  }

  loseKernel() {
    this.player.stop(NO_KERNEL);
    for (const { reject } of this.waiting.values()) reject(new Error(NO_KERNEL));
    this.waiting.clear();
  }
}

// Plotly's own JupyterLab extension holds plotly.js, and loads it for its first figure. Elsewhere the kernel sends it.
async function loadPlotly(rendermime, view) {
  if (!window.Plotly && rendermime?.mimeTypes.includes(PLOTLY_MIME)) {
    const renderer = rendermime.createRenderer(PLOTLY_MIME);
    await renderer.renderModel({ data: { [PLOTLY_MIME]: { data: [], layout: {} } } });
    renderer.dispose();
  }
  if (!window.Plotly) {
    const packed = await view.ask({ plotly: true });
    await unpackPlotly(packed);
  }
}

// After a failure to load plotly.js, the next view tries again.
function forgetPlotly(error) {
  delete window.waPlotly;
  throw error;
}

// anywidget calls this to show the widget in `el`, and calls what it returns when that output goes.
async function render({ model, el }) {
  const manager = model.widget_manager;
  const widget = await manager?.get_model(model.get("identity"));
  el.classList.add("wa-live");
  const view = new LiveView(el, model, widget);
  view.connect();
  window.waPlotly ??= loadPlotly(manager?.rendermime, view).catch(forgetPlotly);
  view.start();
  return () => view.disconnect();
}

export default { render };
