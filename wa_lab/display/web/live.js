// A view in JupyterLab, where the player's requests go to the kernel.

const PING_MILLISECONDS = 5000;
const NO_KERNEL = "The kernel behind this view has stopped or restarted. To use the view, choose Run > Run All Cells.";
const NO_ANSWER = "The kernel's answer did not arrive: try again.";

// A player, and its conversation with the kernel.
class Conversation {
  waiting = new Map(); // how to settle each unanswered request, by its id, the oldest first

  // `model` is what anywidget offers. `widget` is Jupyter's own model behind it, where the host lets us reach that.
  constructor(root, model, widget) {
    Object.assign(this, { model, widget, kernel: model.widget_manager?.kernel });
    this.player = new Player(root, this);
    // anywidget drops all messages to a widget whose code took over two seconds to load, as any may on a busy machine.
    widget?.comm?.on_msg(({ content: { data }, buffers }) => {
      if (data.method === "custom") widget.trigger("msg:custom", data.content, buffers);
    });
    model.on("msg:custom", (message, buffers) => this.receive(message, buffers));
    // The answer to an empty request shows whether those that wait were lost.
    this.timer = setInterval(() => this.waiting.size && this.ask("ping").catch(() => {}), PING_MILLISECONDS);
    this.kernel?.statusChanged.connect(this.onStatus, this);
    this.kernel?.disposed.connect(this.loseKernel, this);
    if (widget?.comm_live === false) this.loseKernel();
    this.player.open(...model.get("place"));
  }

  close() {
    clearInterval(this.timer);
    this.kernel?.statusChanged.disconnect(this.onStatus, this);
    this.kernel?.disposed.disconnect(this.loseKernel, this);
    this.player.plotly?.purge(this.player.figure);
  }

  holds() {
    return true;
  }

  moved(key, stop) {
    this.model.set("place", [key, stop]);
    this.model.save_changes();
  }

  // The page has plotly.js once it has shown a figure. Until then the kernel sends it.
  get plotly() {
    return window.Plotly ?? this.ask("plotly").then(async (library) => {
      const module = { exports: {} };
      new Function("module", await library.text())(module);
      return window.Plotly;
    });
  }

  ask(name, ...values) {
    return new Promise((resolve, reject) => {
      const id = Math.random();
      this.waiting.set(id, { resolve, reject });
      try {
        this.model.send({ id, name, arguments: values }, this.widget?.callbacks());
      } catch {
        this.loseKernel();
      }
    });
  }

  receive({ id, value, error, refresh }, buffers) {
    if (refresh && this.player.screen) this.player.refresh();
    if (!this.waiting.has(id)) return; // the answer is for another view of this widget
    // The kernel answers in order, so an earlier request that still waits has been lost, as when the network drops.
    for (const [asked, { resolve, reject }] of this.waiting) {
      this.waiting.delete(asked);
      if (asked === id && !error) return resolve(unpack(value, (place) => buffers[place]));
      reject(new Error(asked === id ? error : NO_ANSWER));
      if (asked === id) return;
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

// anywidget calls this to show the widget in `el`, and calls what it returns when that output goes.
async function render({ model, el }) {
  const widget = await model.widget_manager?.get_model(model.get("identity"));
  el.classList.add("wa-live");
  const conversation = new Conversation(el, model, widget);
  return () => conversation.close();
}

export default { render };
