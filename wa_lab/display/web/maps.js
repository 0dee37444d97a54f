// Decodes the panels of display/panels.py: their pictures, the colours of their maps, and the value at a pixel.
// display/player.py joins the scripts here into one scope, beginning with this one.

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
const WHEEL_PIXELS = 26;

// A new element with these properties and children.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function clamp(value, least, most) {
  return Math.min(most, Math.max(least, value));
}

// Maps arrive as float16. That has so few values that tables can hold the number and the colour of each.
const FLOAT16 = Float32Array.from({ length: 65536 }, (_, bits) => {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  return exponent ? sign * (1 + fraction) * 2 ** (exponent - 15) : sign * fraction * 2 ** -14;
});
const palettes = {};

// An opaque colour as one pixel of an ImageData.
function packColour(red, green, blue) {
  return (255 << 24) | (blue << 16) | (green << 8) | red;
}

// The colour of a value on a scale. It follows the square root, which keeps small errors visible.
function rampColour(value, { best, worst }) {
  const place = Math.sqrt(clamp((value - best) / (worst - best), 0, 1)) * (RAMP.length - 1);
  const below = Math.min(RAMP.length - 2, Math.floor(place));
  const [from, to] = RAMP.slice(below);
  return packColour(...from.map((level, channel) => level + (to[channel] - level) * (place - below)));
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

// The bits of a map's float16 values. It holds each less the one before, with all high bytes first.
async function unpackFloat16(blob) {
  const unpacked = new Response(blob.stream().pipeThrough(new DecompressionStream("deflate")));
  const bytes = new Uint8Array(await unpacked.arrayBuffer());
  const bits = new Uint16Array(bytes.length / 2);
  for (let i = 0, value = 0; i < bits.length; i++) {
    value = (value + (bytes[i] << 8) + bytes[bits.length + i]) & 65535;
    bits[i] = value;
  }
  return bits;
}

// A panel with two more members: `image`, to draw, and `read(column, row)`, the value there in words.
async function decodePanel(panel) {
  if (panel.kind === "video") return panel;
  const decode = panel.kind === "picture" ? decodePicture : decodeMap;
  return { ...panel, ...(await decode(panel)) };
}

async function decodePicture({ data, lossy }) {
  const image = await createImageBitmap(data);
  const probe = element("canvas", { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });

  function read(column, row) {
    probe.drawImage(image, column, row, 1, 1, 0, 0, 1, 1);
    const [red, green, blue] = probe.getImageData(0, 0, 1, 1).data;
    return `RGB${lossy ? " ≈" : ""} ${red} ${green} ${blue}`;
  }

  return { image, read };
}

async function decodeMap({ kind, title, data, lossy, scale, shape: [width, height] }) {
  const bits = await unpackFloat16(data);
  const count = width * height;
  const isFlow = kind === "flow";
  const colours = (palettes[title] ??= Int32Array.from(isFlow ? [] : FLOAT16, (value) => rampColour(value, scale)));
  const vectorColour = (i) => flowColour(FLOAT16[bits[i]], FLOAT16[bits[count + i]], scale.worst);

  function read(column, row) {
    const i = row * width + column;
    const values = (isFlow ? [i, count + i] : [i]).map((place) => FLOAT16[bits[place]]);
    const rounded = values.map((value) => Number(Number(value.toPrecision(lossy ? 2 : 3)).toFixed(isFlow ? 3 : 6)));
    return `${rounded.join(", ")} ${scale.unit}`;
  }

  return { image: paint(width, height, isFlow ? vectorColour : (i) => colours[bits[i]]), read };
}

// The elements under a panel that say what its colours and values mean.
function colourKey({ kind, scale, block }) {
  if (kind === "picture") return [];
  const line = (...parts) => element("small", { className: "wa-key" }, ...parts);
  const blocks = block > 1 ? [line(`values are means of ${block}×${block} px`)] : [];
  if (kind === "flow") {
    const wheel = paint(WHEEL_PIXELS, WHEEL_PIXELS, wheelColour);
    return [line(wheel, `hue: direction; rim: ${scale.worst} px`), ...blocks];
  }
  const { best, worst, unit } = scale;
  const stops = RAMP.map((levels) => `rgb(${levels})`);
  const ramp = element("div", { className: "wa-ramp", style: `background: linear-gradient(to right, ${stops})` });
  const middle = best + (worst - best) / 4; // half-way along the ramp, since colour follows the square root
  const labels = [best, middle, `${worst} ${unit}`].map((text) => element("span", {}, text));
  return [ramp, line(...labels), ...blocks];
}

function wheelColour(i) {
  const radius = WHEEL_PIXELS / 2;
  const x = ((i % WHEEL_PIXELS) + 0.5) / radius - 1;
  const y = (Math.floor(i / WHEEL_PIXELS) + 0.5) / radius - 1;
  return x * x + y * y > 1 ? 0 : flowColour(x, y, 1);
}
