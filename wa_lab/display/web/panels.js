// Pictures and per-pixel maps on canvases that share one zoom and one cursor. views/panels.py encodes them.

const RAMP = [[0, 0, 4], [40, 11, 84], [101, 21, 110], [159, 42, 99], [212, 72, 66], [245, 125, 21], [250, 193, 39], [252, 255, 164]];
const WHOLE = { x: 0, y: 0, size: 1 }; // a view, in fractions of the frame

// The value of every float16 bit pattern.
const HALF = Float32Array.from({ length: 65536 }, (_, bits) => {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  return (bits >> 15 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
});

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const packed = ([r, g, b]) => (255 << 24) | (b << 16) | (g << 8) | r;
const palettes = new Map();

// The colour of every float16 bit pattern. Colour follows the square root, which keeps small errors visible.
function palette({ best, worst }) {
  const name = `${best} ${worst}`;
  if (!palettes.has(name)) {
    palettes.set(name, Int32Array.from(HALF, (value) => {
      const place = Math.sqrt(Math.min(1, Math.max(0, (value - best) / (worst - best)))) * (RAMP.length - 1);
      const stop = Math.min(RAMP.length - 2, Math.floor(place));
      return packed(RAMP[stop].map((level, i) => level + (RAMP[stop + 1][i] - level) * (place - stop)));
    }));
  }
  return palettes.get(name);
}

// Hue is direction and saturation is length; no motion is white.
function flowColour(x, y, longest) {
  const length = Math.sqrt(x * x + y * y) || 1e-9, strength = 127.5 * Math.sqrt(Math.min(1, length / longest));
  const cos = x / length, sin = 0.866 * (y / length);
  const r = 255 - strength * (1 - cos), g = 255 - strength * (1 + cos / 2 - sin), b = 255 - strength * (1 + cos / 2 + sin);
  return (255 << 24) | (b << 16) | (g << 8) | r;
}

function painted(width, height, colourAt) {
  const image = new ImageData(width, height), pixels = new Int32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) pixels[i] = colourAt(i);
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// A panel's picture, and a function from a column and row of that picture to the value there, in words.
async function decodePanel(panel) {
  if (!panel.shape) return panel; // a video, or a map that is still to come
  const [width, height] = panel.shape, count = width * height;
  if (panel.kind === "picture") {
    const image = element("img", { src: panel.data });
    await image.decode();
    const probe = element("canvas", { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });
    const read = (x, y) => {
      probe.drawImage(image, x, y, 1, 1, 0, 0, 1, 1);
      return `RGB ${panel.lossy ? "≈ " : ""}${probe.getImageData(0, 0, 1, 1).data.slice(0, 3).join(" ")}`;
    };
    return { ...panel, image, read };
  }
  const inflated = (await fetch(panel.data)).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(inflated).arrayBuffer()), bits = new Uint16Array(bytes.length / 2);
  for (let i = 0; i < bits.length; i++) bits[i] = (bytes[i] << 8) | bytes[bits.length + i];
  const words = (i, decimals = 6) => String(Number(Number(HALF[bits[i]].toPrecision(panel.digits)).toFixed(decimals)));
  if (panel.kind === "flow") {
    const image = painted(width, height, (i) => flowColour(HALF[bits[i]], HALF[bits[count + i]], panel.scale.worst));
    return { ...panel, image, read: (x, y) => `${words(y * width + x, 3)}, ${words(count + y * width + x, 3)} px` };
  }
  const colours = palette(panel.scale);
  return { ...panel, image: painted(width, height, (i) => colours[bits[i]]), read: (x, y) => `${words(y * width + x)} ${panel.scale.unit}` };
}

// The value at a pixel of the panel's box. In a report it may be the mean of the block that holds the pixel.
const valueAt = ({ read, block, shape }, ...pixel) => read(...pixel.map((place, axis) => Math.min(shape[axis] - 1, Math.floor(place / block))));

const blockKey = ({ scale, block }) => (scale && block > 1 ? [element("div", { className: "wa-key" }, `values are means of ${block}×${block} px`)] : []);

function colourKey({ kind, scale }) {
  if (kind === "flow") {
    const wheel = painted(26, 26, (i) => {
      const x = ((i % 26) - 12.5) / 13, y = (Math.floor(i / 26) - 12.5) / 13;
      return x * x + y * y > 1 ? 0 : flowColour(x, y, 1);
    });
    return [element("div", { className: "wa-key" }, wheel, `hue: direction; rim: ${scale.worst} px`)];
  }
  if (kind !== "map") return [];
  const ramp = element("div", { className: "wa-ramp" });
  ramp.style.background = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour})`)})`;
  const labels = [scale.best, Number((scale.best + (scale.worst - scale.best) / 4).toPrecision(3)), `${scale.worst} ${scale.unit}`];
  const spans = labels.map((label, i) => element("span", { style: `flex: 1; white-space: nowrap; text-align: ${["left", "center", "right"][i]}` }, String(label)));
  return [ramp, element("div", { className: "wa-key" }, ...spans)];
}

class Panels {
  constructor() {
    this.view = WHOLE;
    this.shown = [];
    this.cursor = this.anchor = null; // in fractions of the frame
    this.position = element("output");
  }

  // Elements for rows of decoded panels. The zoom and the cursor carry over from the rows shown before.
  build(rows) {
    this.shown = [];
    const built = rows.flatMap((row) => [
      element("div", { className: "wa-small", innerHTML: row.html }),
      element("div", { className: "wa-row" }, ...row.panels.map((panel) => this.figure(panel))),
    ]);
    if (!this.shown.length) return built;
    this.draw();
    const hint = "Point at a pixel for its value, drag to zoom all panels, double-click to zoom out. ";
    return [...built, element("div", { className: "wa-small" }, hint, this.position)];
  }

  figure(panel) {
    const output = element("output"), caption = element("figcaption", {}, element("span", {}, panel.title), output);
    if (panel.kind === "video") {
      return element("figure", {}, caption, element("video", { src: panel.data, muted: true, loop: true, autoplay: true, controls: true }));
    }
    if (panel.kind === "pending") {
      output.value = "computing…";
      const blank = element("div", { className: "wa-absent", style: `aspect-ratio: ${panel.frame.join(" / ")}` });
      return element("figure", {}, caption, blank, element("div", { style: "height: 28px" })); // a colour key's room
    }
    const canvas = element("canvas", { width: 640, height: Math.round((640 * panel.frame[1]) / panel.frame[0]) });
    const at = (event) => ({
      x: this.view.x + this.view.size * Math.min(0.9999, Math.max(0, event.offsetX / canvas.clientWidth)),
      y: this.view.y + this.view.size * Math.min(0.9999, Math.max(0, event.offsetY / canvas.clientHeight)),
    });
    const on = (name, change) => canvas.addEventListener(name, (event) => { change(event); this.draw(); });
    const point = (event) => {
      this.cursor = at(event);
      this.position.value = `Pixel x ${Math.floor(this.cursor.x * panel.frame[0])}, y ${Math.floor(this.cursor.y * panel.frame[1])}.`;
      return this.cursor;
    };
    on("pointermove", point);
    on("pointerleave", (event) => {
      this.anchor = null;
      if (event.pointerType === "touch") return; // a lifted finger leaves its value to be read
      this.cursor = null;
      this.position.value = "";
    });
    on("pointerdown", (event) => { this.anchor = point(event); canvas.setPointerCapture(event.pointerId); });
    on("pointerup", () => { this.view = this.selection() ?? this.view; this.anchor = null; });
    on("dblclick", (event) => { this.view = WHOLE; this.cursor = at(event); });
    this.shown.push({ panel, canvas, output });
    return element("figure", {}, caption, canvas, ...colourKey(panel), ...blockKey(panel));
  }

  // The view being dragged out, in the frame's proportions.
  selection() {
    if (!this.anchor || !this.cursor) return null;
    const { anchor, cursor } = this, size = Math.max(Math.abs(cursor.x - anchor.x), Math.abs(cursor.y - anchor.y));
    const start = (axis) => Math.min(1 - size, Math.max(0, anchor[axis] - (cursor[axis] < anchor[axis] ? size : 0)));
    return size < Math.max(0.005, this.view.size / 40) ? null : { x: start("x"), y: start("y"), size };
  }

  draw() {
    for (const { panel, canvas, output } of this.shown) {
      const pen = canvas.getContext("2d"), [left, top, width, height] = panel.box, [across, down] = panel.frame;
      const place = (x, y, w, h) => [x - this.view.x, y - this.view.y, w, h].map((v, i) => (v / this.view.size) * (i % 2 ? canvas.height : canvas.width));
      const box = place(left / across, top / down, width / across, height / down);
      pen.clearRect(0, 0, canvas.width, canvas.height);
      pen.imageSmoothingEnabled = box[2] < 2 * panel.shape[0];
      pen.drawImage(panel.image, 0, 0, width / panel.block, Math.min(panel.shape[1], height / panel.block), ...box);
      pen.strokeStyle = "#22c7e6";
      pen.lineWidth = 3;
      if (left) pen.strokeRect(...box); // the crop
      const selection = this.selection();
      if (selection) pen.strokeRect(...place(selection.x, selection.y, selection.size, selection.size));
      output.value = panel.note;
      if (!this.cursor) continue;
      const [x, y] = place(this.cursor.x, this.cursor.y, 0, 0);
      pen.strokeRect(x - 8, y - 8, 16, 16);
      const column = Math.floor(this.cursor.x * across) - left, row = Math.floor(this.cursor.y * down) - top;
      output.value = column >= 0 && row >= 0 && column < width && row < height ? valueAt(panel, column, row) : "cropped";
    }
  }
}
