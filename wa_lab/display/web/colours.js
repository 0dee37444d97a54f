// The colours of per-pixel maps, and the keys that explain them.

// The colours of a map, from its best value to its worst.
const RAMP = [
  [0, 0, 4],
  [40, 11, 84],
  [101, 21, 110],
  [159, 42, 99],
  [212, 72, 66],
  [245, 125, 21],
  [250, 193, 39],
  [252, 255, 164],
];
const TRANSPARENT = 0;
const WHEEL_PIXELS = 26;

// The number that the 16 bits of a float16 stand for.
function float16Value(bits) {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 0) return sign * fraction * 2 ** -14;
  return sign * (1 + fraction) * 2 ** (exponent - 15);
}

// Maps arrive as float16. That has so few values that tables can hold the number and the colour of each.
const FLOAT16 = Float32Array.from({ length: 65536 }, (_, bits) => float16Value(bits));
const palettes = new Map();

// An opaque colour as one pixel of an ImageData.
function packColour(red, green, blue) {
  return (255 << 24) | (blue << 16) | (green << 8) | red;
}

// The colour of a value on a scale. It follows the square root, which keeps small errors visible.
function rampColour(value, { best, worst }) {
  const badness = clamp((value - best) / (worst - best), 0, 1);
  const place = Math.sqrt(badness) * (RAMP.length - 1);
  const below = Math.min(RAMP.length - 2, Math.floor(place));
  const from = RAMP[below];
  const to = RAMP[below + 1];
  const levels = from.map((level, channel) => level + (to[channel] - level) * (place - below));
  return packColour(...levels);
}

// The colour on a scale of every float16, by its bits.
function palette(scale) {
  const name = `${scale.best} ${scale.worst}`;
  if (!palettes.has(name)) {
    const colours = Int32Array.from(FLOAT16, (value) => rampColour(value, scale));
    palettes.set(name, colours);
  }
  return palettes.get(name);
}

// The colour of a flow vector: its hue is the direction and its saturation the length. No motion is white.
function flowColour(x, y, longest) {
  const length = Math.sqrt(x * x + y * y) || 1e-9;
  const strength = 127.5 * Math.sqrt(Math.min(1, length / longest));
  const across = x / length;
  const down = 0.866 * (y / length); // the channels are 120° apart, and this is the sine of that
  const red = 255 - strength * (1 - across);
  const green = 255 - strength * (1 + across / 2 - down);
  const blue = 255 - strength * (1 + across / 2 + down);
  return packColour(red, green, blue);
}

// A canvas whose i-th pixel, counted row by row, has the colour `colourAt(i)`.
function paint(width, height, colourAt) {
  const image = new ImageData(width, height);
  const pixels = new Int32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) pixels[i] = colourAt(i);
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// The elements under a panel that say what its colours and values mean.
function colourKey({ kind, scale, block }) {
  if (kind === "picture") return [];
  const parts = kind === "flow" ? [wheelKey(scale)] : [rampBar(), rampLabels(scale)];
  if (block > 1) parts.push(keyLine(`values are means of ${block}×${block} px`));
  return parts;
}

function keyLine(...children) {
  return element("div", { className: "wa-key" }, ...children);
}

function wheelKey(scale) {
  const wheel = paint(WHEEL_PIXELS, WHEEL_PIXELS, wheelColour);
  return keyLine(wheel, `hue: direction; rim: ${scale.worst} px`);
}

function wheelColour(i) {
  const radius = WHEEL_PIXELS / 2;
  const column = i % WHEEL_PIXELS;
  const row = Math.floor(i / WHEEL_PIXELS);
  const x = (column + 0.5 - radius) / radius;
  const y = (row + 0.5 - radius) / radius;
  return x * x + y * y > 1 ? TRANSPARENT : flowColour(x, y, 1);
}

function rampBar() {
  const stops = RAMP.map((levels) => `rgb(${levels.join(",")})`);
  const bar = element("div", { className: "wa-ramp" });
  bar.style.background = `linear-gradient(to right, ${stops.join(",")})`;
  return bar;
}

function rampLabels({ best, worst, unit }) {
  const middle = best + (worst - best) / 4; // half-way along the ramp, since colour follows the square root
  return keyLine(
    rampLabel(`${best}`, "left"),
    rampLabel(`${Number(middle.toPrecision(3))}`, "center"),
    rampLabel(`${worst} ${unit}`, "right"),
  );
}

function rampLabel(text, align) {
  return element("span", { style: `flex: 1; white-space: nowrap; text-align: ${align}` }, text);
}
