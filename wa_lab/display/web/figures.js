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
  target.style.height = `${layout.height ?? 400}px`;
  target.style.minWidth = `${leastWidth(layout)}px`;
  const box = element("div", { className: "wa-plot" });
  target.replaceWith(box);
  box.append(target);
  followWidth(box, target, layout.width !== undefined);
  const isTouchScreen = matchMedia("(pointer: coarse)").matches;
  if (isTouchScreen) layout.dragmode = false; // a finger scrolls the page
  await Plotly.newPlot(target, { data, layout, frames, config: { ...PLOT_OPTIONS, ...config } });
  await fitLegend(target);
  return target;
}

// A legend has more lines on a narrow screen. This makes the figure as much taller, so that its panels keep their size.
async function fitLegend(target) {
  const allowed = target.layout?.meta?.legend_height;
  const needed = Math.round(target.querySelector(".legend .bg")?.getBoundingClientRect().height);
  if (allowed === undefined || !needed || needed === allowed) return;
  const { height, margin, legend } = target.layout;
  const newHeight = height + needed - allowed;
  target.style.height = `${newHeight}px`;
  await Plotly.relayout(target, {
    height: newHeight,
    "margin.t": margin.t + needed - allowed,
    "legend.y": 1 - ((1 - legend.y) * height) / newHeight,
    "meta.legend_height": needed,
  });
}

// The pixels that a layout needs across. A single column of panels fits any width, unless it says otherwise.
function leastWidth(layout) {
  const axes = Object.keys(layout).filter((name) => name.startsWith("xaxis"));
  const leftEdges = axes.map((name) => layout[name].domain?.[0] ?? 0);
  const columns = new Set(leftEdges).size;
  const needed = columns > 1 ? (columns + 0.5) * PANEL_PIXELS : 0;
  return layout.width ?? layout.meta?.least_width ?? needed;
}

// Draws a figure at the width of its element.
async function redraw(target) {
  await Plotly.relayout(target, { width: target.offsetWidth });
  await fitLegend(target);
}

// Redraws the figure in `target` when its width changes, unless that `isFixed`.
function followWidth(box, target, isFixed) {
  let drawnWidth = target.offsetWidth;

  function fit() {
    const isOnShow = target.offsetWidth > 0 && target.layout;
    if (isOnShow && target.offsetWidth !== drawnWidth && !isFixed) redraw(target);
    drawnWidth = target.offsetWidth;
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  observer.observe(box);
}
