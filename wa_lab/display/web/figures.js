// Plotly figures, in views and in reports. The host sets `window.waPlotly`, a promise that plotly.js has loaded.

// The least width at which a panel of a figure can be read.
const PANEL_PIXELS = 250;

// Runs the packed plotly.js in a data URL, which sets `window.Plotly`.
async function unpackPlotly(url) {
  const unpacked = await decompress(url, "gzip");
  const run = new Function("module", await unpacked.text());
  run({ exports: {} });
}

// Draws a figure in the element `target`, which scrolls sideways where it is too narrow. Returns that element.
async function plot(target, figure) {
  await window.waPlotly;
  const { data, layout = {}, frames, config } = structuredClone(figure);
  const width = leastWidth(layout);
  target.style.height = `${layout.height ?? 400}px`;
  target.style.minWidth = `${width}px`;
  const box = element("div", { className: "wa-plot" });
  target.replaceWith(box);
  box.append(target);
  followWidth(box, target, width);
  const isTouchScreen = matchMedia("(pointer: coarse)").matches;
  if (isTouchScreen) layout.dragmode = false; // a finger scrolls the page
  return Plotly.newPlot(target, { data, layout, frames, config: { ...PLOT_OPTIONS, ...config } });
}

// The pixels that a layout needs across. A single column of panels fits any width.
function leastWidth(layout) {
  const axes = Object.keys(layout).filter((name) => name.startsWith("xaxis"));
  const leftEdges = axes.map((name) => layout[name].domain?.[0] ?? 0);
  const columns = new Set(leftEdges).size;
  const needed = columns > 1 ? (columns + 0.5) * PANEL_PIXELS : 0;
  return layout.width ?? needed;
}

// Redraws the figure in `target` when its width changes, and marks `box` while it is narrower than `least`.
function followWidth(box, target, least) {
  let drawnWidth = target.offsetWidth;

  function fit() {
    box.classList.toggle("wide", box.clientWidth < least);
    const isOnShow = target.offsetWidth > 0 && target.layout;
    if (isOnShow && target.offsetWidth !== drawnWidth) Plotly.Plots.resize(target);
    drawnWidth = target.offsetWidth;
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  observer.observe(box);
}
