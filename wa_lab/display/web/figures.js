// Plotly figures, in views and in reports.

const PANEL_PIXELS = 250;

async function unpackPlotly(url) {
  const code = await new Response((await fetch(url)).body.pipeThrough(new DecompressionStream("gzip"))).text();
  new Function("module", code)({ exports: {} }); // which sets window.Plotly
}

// The parent of `target` scrolls when it is too narrow for the figure's panels.
async function plot(target, figure) {
  await window.waPlotly;
  const { data, layout = {}, frames, config } = structuredClone(figure);
  const columns = new Set(Object.keys(layout).filter((name) => name.startsWith("xaxis")).map((name) => layout[name].domain?.[0] ?? 0)).size;
  const least = layout.width ?? (columns > 1 ? (columns + 0.5) * PANEL_PIXELS : 0);
  Object.assign(target.style, { height: `${layout.height ?? 400}px`, minWidth: `${least}px` });
  const box = element("div", { className: "wa-plot" });
  target.replaceWith(box);
  box.append(target);
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false; // a finger scrolls the page
  let drawn = target.offsetWidth;
  new ResizeObserver(() => requestAnimationFrame(() => {
    box.classList.toggle("wide", box.clientWidth < least);
    if (target.offsetWidth && target.layout && target.offsetWidth !== drawn) Plotly.Plots.resize(target);
    drawn = target.offsetWidth;
  })).observe(box);
  return Plotly.newPlot(target, { data, layout, frames, config: { ...PLOT_OPTIONS, ...config } });
}
