// A view in JupyterLab, where the player's requests go to the kernel (views/widget.py).

const PLOTLY_MIME = "application/vnd.plotly.v1+json", PING_MILLISECONDS = 5000;
const NO_KERNEL = "The kernel behind this view has stopped or restarted, so nothing here is saved: run the cell again.";

// Plotly's own JupyterLab extension holds plotly.js, and loads it for its first figure. Elsewhere the kernel sends it.
async function loadPlotly(rendermime, ask) {
  if (!window.Plotly && rendermime?.mimeTypes.includes(PLOTLY_MIME)) {
    const renderer = rendermime.createRenderer(PLOTLY_MIME);
    await renderer.renderModel({ data: { [PLOTLY_MIME]: { data: [], layout: {} } } });
    renderer.dispose();
  }
  if (!window.Plotly) await unpackPlotly(await ask({ plotly: true }));
}

async function render({ model, el }) {
  const manager = model.widget_manager, kernel = manager?.kernel, widget = await manager?.get_model(model.get("identity"));
  const waiting = new Map();
  const ask = (request) => new Promise((resolve, reject) => {
    const id = Math.random();
    waiting.set(id, { resolve, reject });
    try { model.send({ id, ...request }, widget?.callbacks()); } catch { stop(); }
  });
  const player = new Player(el, { ask });
  const stop = () => {
    player.stop(NO_KERNEL);
    waiting.forEach(({ reject }) => reject(new Error(NO_KERNEL)));
    waiting.clear();
  };

  // anywidget drops all messages to a widget whose code took over two seconds to load, as any may on a busy machine.
  widget?.comm?.on_msg(({ content: { data } }) => data.method === "custom" && widget.trigger("msg:custom", data.content));
  model.on("msg:custom", ({ id, value, error, screen }) => {
    if (screen) return player.load(screen);
    // The kernel answers in order, so an earlier request that still waits has been lost, as when the network drops.
    for (const [asked, { resolve, reject }] of waiting.has(id) ? waiting : []) {
      waiting.delete(asked);
      if (asked === id) return error === undefined ? resolve(value) : reject(new Error(error));
      reject(new Error("The kernel's answer did not arrive: try again."));
    }
  });
  const ping = setInterval(() => waiting.size && ask({}).catch(() => {}), PING_MILLISECONDS);
  const watch = (_, status) => /restarting|dead|terminating/.test(status) && stop();
  kernel?.statusChanged.connect(watch);
  kernel?.disposed.connect(stop);

  window.waPlotly ??= loadPlotly(manager?.rendermime, ask).catch((error) => { delete window.waPlotly; throw error; });
  const opening = model.get("opening");
  if (widget?.comm_live === false) stop(); else player.request({ refresh: true, opened: Boolean(opening) });
  if (opening) player.load(opening);
  return () => {
    clearInterval(ping);
    kernel?.statusChanged.disconnect(watch);
    kernel?.disposed.disconnect(stop);
    player.clear();
  };
}

export default { render };
