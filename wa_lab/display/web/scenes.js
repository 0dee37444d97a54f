// Fetches, decodes and keeps the scenes of a screen. display/panels.py encodes their panels.

const MAX_DECODED_PIXELS = 150e6;
const MAX_ENCODED_BYTES = 400e6;

// A panel with two more members: `image`, to draw, and `read(column, row)`, the value there in words.
// A video, or a map that is still to come, needs no decoding.
async function decodePanel(panel) {
  if (panel.kind === "picture") return decodePicture(panel);
  if (panel.kind === "flow") return decodeFlow(panel);
  if (panel.kind === "map") return decodeMap(panel);
  return panel;
}

async function decodePicture(panel) {
  const image = element("img", { src: panel.data });
  await image.decode();
  const probe = element("canvas", { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });
  const label = panel.lossy ? "RGB ≈" : "RGB";

  function read(column, row) {
    probe.drawImage(image, column, row, 1, 1, 0, 0, 1, 1);
    const [red, green, blue] = probe.getImageData(0, 0, 1, 1).data;
    return `${label} ${red} ${green} ${blue}`;
  }

  return { ...panel, image, read };
}

async function decodeFlow(panel) {
  const [width, height] = panel.shape;
  const bits = await unpackFloat16(panel.data);
  const across = bits.subarray(0, width * height);
  const down = bits.subarray(width * height);
  const image = paint(width, height, (i) => flowColour(FLOAT16[across[i]], FLOAT16[down[i]], panel.scale.worst));

  function read(column, row) {
    const i = row * width + column;
    const x = rounded(FLOAT16[across[i]], panel.digits, 3);
    const y = rounded(FLOAT16[down[i]], panel.digits, 3);
    return `${x}, ${y} px`;
  }

  return { ...panel, image, read };
}

async function decodeMap(panel) {
  const [width, height] = panel.shape;
  const bits = await unpackFloat16(panel.data);
  const colours = palette(panel.scale);
  const image = paint(width, height, (i) => colours[bits[i]]);

  function read(column, row) {
    const value = FLOAT16[bits[row * width + column]];
    return `${rounded(value, panel.digits, 6)} ${panel.scale.unit}`;
  }

  return { ...panel, image, read };
}

// The bits of the float16 values in a data URL, which holds all their high bytes and then all their low bytes.
async function unpackFloat16(url) {
  const unpacked = await decompress(url, "deflate");
  const bytes = new Uint8Array(await unpacked.arrayBuffer());
  const count = bytes.length / 2;
  const bits = new Uint16Array(count);
  for (let i = 0; i < count; i++) bits[i] = (bytes[i] << 8) | bytes[count + i];
  return bits;
}

// A number with at most so many significant digits and so many decimals.
function rounded(value, digits, decimals) {
  const significant = Number(value.toPrecision(digits));
  return Number(significant.toFixed(decimals));
}

async function decodeRow(row) {
  const panels = await Promise.all(row.panels.map(decodePanel));
  return { ...row, panels };
}

async function decodeScene(scene) {
  const rows = await Promise.all(scene.rows.map(decodeRow));
  return { ...scene, rows };
}

function panelsOf(scene) {
  return scene.rows.flatMap((row) => row.panels);
}

function encodedBytes(scene) {
  return sum(panelsOf(scene).map((panel) => panel.data.length));
}

function decodedPixels(scene) {
  const shapes = panelsOf(scene).map((panel) => panel.shape ?? [0, 0]);
  return sum(shapes.map(([width, height]) => width * height));
}

// The most recently used scenes, up to a total size. Failed and partial scenes are not kept.
class RecentScenes {
  constructor(limit, sizeOf) {
    this.limit = limit;
    this.sizeOf = sizeOf;
    this.scenes = new Map(); // by index, the least recently used first
  }

  // The scene at an index: the one that is kept, or else what `make` gives.
  async get(index, make) {
    const scene = this.scenes.get(index) ?? (await make());
    this.keep(index, scene);
    this.dropOldest();
    return scene;
  }

  keep(index, scene) {
    this.scenes.delete(index);
    if (!scene.failed && !scene.partial) this.scenes.set(index, scene);
  }

  dropOldest() {
    let total = sum([...this.scenes.values()].map(this.sizeOf));
    for (const [index, scene] of this.scenes) {
      if (total <= this.limit) break;
      total -= this.sizeOf(scene);
      this.scenes.delete(index);
    }
  }
}

// The scenes of one screen, which last as long as it is on show.
class Scenes {
  // `first` is a decoded scene of this screen, if the screen before prepared one.
  constructor(screen, source, first) {
    this.screen = screen;
    this.source = source;
    this.encoded = new RecentScenes(MAX_ENCODED_BYTES, encodedBytes);
    this.decoded = new RecentScenes(MAX_DECODED_PIXELS, decodedPixels);
    this.underWay = new Map(); // promises of what is being worked out ahead
    this.prepared = new Map(); // the first scenes of other screens, by their keys
    if (first) this.decoded.keep(first.index, first);
  }

  // What can be shown soonest of a scene, which may be a partial one.
  soonest(index) {
    return this.underWay.get(index) ?? this.fetch(index, true);
  }

  whole(index) {
    return this.fetch(index, false);
  }

  fetch(index, quick) {
    return this.decoded.get(index, async () => {
      const scene = await this.encoded.get(index, () => this.ask(index, quick));
      return decodeScene(scene);
    });
  }

  // An encoded scene: the one that came with the screen if that will do, or else the source's.
  ask(index, quick) {
    const held = this.screen.scenes[index];
    if (held && (quick || !held.partial)) return held;
    return this.source.ask({ scene: index, key: this.screen.key, quick });
  }

  // Fetches and decodes the first scene of another screen.
  async prepare(key) {
    if (this.prepared.has(key)) return;
    const scene = await this.source.ask({ prepare: key });
    if (scene && !scene.failed) this.prepared.set(key, await decodeScene(scene));
  }

  // Works out one entry of a scene's `ahead`: the index of a scene, or the key of another screen.
  async workOut(wanted) {
    if (!this.underWay.has(wanted)) {
      const work = typeof wanted === "string" ? this.prepare(wanted) : this.whole(wanted);
      this.underWay.set(wanted, work);
    }
    try {
      await this.underWay.get(wanted);
    } finally {
      this.underWay.delete(wanted);
    }
  }
}
