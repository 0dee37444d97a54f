// Shows decoded pictures and maps on canvases that share one zoom and one cursor.
// Points and regions are in fractions of the frame, so that they hold for panels of any size.

const WHOLE_FRAME = { x: 0, y: 0, size: 1 };
const CANVAS_WIDTH = 640;
const FEWEST_COLUMNS = 4;
const PANELS_HINT = "Point at a pixel for its value, drag to zoom all panels, double-click to zoom out. ";

// The column and row of the pixel at a point of a panel's frame.
function pixelAt({ frame: [width, height] }, point) {
  return [Math.floor(point.x * width), Math.floor(point.y * height)];
}

// A panel's value at a point, in words. In a report it may be the mean of the block that holds the pixel.
function valueAt(panel, point) {
  const { frame, margin = 0, block, image } = panel;
  const pixel = pixelAt(panel, point);
  if (pixel.some((place, axis) => place < margin || place >= frame[axis] - margin)) return "cropped";
  const [column, row] = pixel.map((place) => Math.floor((place - margin) / block));
  return panel.read(Math.min(column, image.width - 1), Math.min(row, image.height - 1));
}

class Panels {
  zoom = WHOLE_FRAME; // the region on show
  cursor = null; // the point under the pointer
  anchor = null; // the point where a drag began
  shown = []; // each panel, with its canvas and the output in its caption
  position = element("output");
  videoUrl = "";
  widths = []; // how many panels each row had when it was last whole

  // The elements for rows of decoded panels. The zoom and the cursor carry over from the rows shown before.
  build(rows, isPreview) {
    this.shown = [];
    const elements = rows.flatMap(({ caption, panels }, place) => {
      const figures = panels.map((panel) => this.figure(panel));
      if (!isPreview) this.widths[place] = panels.length;
      const width = panels.length && Math.max(FEWEST_COLUMNS, this.widths[place] ?? 0);
      while (figures.length < width) figures.push(this.placeholder(panels[0], isPreview));
      return [element("small", {}, caption), element("div", { className: "wa-row" }, ...figures)];
    });
    this.draw();
    return this.shown.length ? [...elements, element("small", {}, PANELS_HINT, this.position)] : elements;
  }

  // What keeps the place of a map that is still being computed, or that there is not.
  placeholder({ frame }, isPreview) {
    if (!isPreview) return element("div");
    const caption = element("figcaption", {}, element("span", {}, "computing…"), element("output"));
    const blank = element("div", { className: "wa-blank", style: `aspect-ratio: ${frame.join(" / ")}` });
    return element("figure", {}, caption, blank);
  }

  figure(panel) {
    const output = element("output");
    const caption = element("figcaption", {}, element("span", {}, panel.title), output);
    if (panel.kind === "video") {
      URL.revokeObjectURL(this.videoUrl);
      this.videoUrl = URL.createObjectURL(panel.data.slice(0, panel.data.size, "video/mp4"));
      const playing = { muted: true, loop: true, autoplay: true, controls: true, playsInline: true };
      return element("figure", {}, caption, element("video", { src: this.videoUrl, ...playing }));
    }
    const [width, height] = panel.frame;
    const canvas = element("canvas", { width: CANVAS_WIDTH, height: Math.round((CANVAS_WIDTH * height) / width) });
    for (const type of ["pointermove", "pointerleave", "pointerdown", "pointerup", "dblclick"]) {
      canvas.addEventListener(type, (event) => this.onPointer(event, panel));
    }
    this.shown.push({ panel, canvas, output });
    return element("figure", {}, caption, canvas, ...colourKey(panel));
  }

  onPointer({ type, offsetX, offsetY, pointerId, pointerType, currentTarget: canvas }, panel) {
    if (type === "pointerup") this.zoom = this.selection() ?? this.zoom;
    if (type === "dblclick") this.zoom = WHOLE_FRAME;
    if (type !== "pointermove") this.anchor = null;
    if (type !== "pointerleave") {
      const { x, y, size } = this.zoom;
      const across = clamp(offsetX / canvas.clientWidth, 0, 0.9999);
      const down = clamp(offsetY / canvas.clientHeight, 0, 0.9999);
      this.cursor = { x: x + size * across, y: y + size * down };
    } else if (pointerType !== "touch") {
      this.cursor = null; // but a lifted finger leaves its value to be read
    }
    if (type === "pointerdown") {
      this.anchor = this.cursor;
      canvas.setPointerCapture(pointerId);
    }
    this.position.value = this.cursor ? `Pixel x ${pixelAt(panel, this.cursor).join(", y ")}.` : "";
    this.draw();
  }

  // The region being dragged out, in the frame's proportions. It is null for no drag, or one as short as a click.
  selection() {
    const { anchor, cursor } = this;
    if (!anchor || !cursor) return null;
    const size = Math.max(Math.abs(cursor.x - anchor.x), Math.abs(cursor.y - anchor.y));
    if (size < Math.max(0.005, this.zoom.size / 40)) return null;
    const start = (axis) => clamp(cursor[axis] < anchor[axis] ? anchor[axis] - size : anchor[axis], 0, 1 - size);
    return { x: start("x"), y: start("y"), size };
  }

  draw() {
    const { cursor } = this;
    const selection = this.selection();
    for (const { panel, canvas, output } of this.shown) {
      const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "#22c7e6", lineWidth: 3 });
      pen.clearRect(0, 0, canvas.width, canvas.height);
      this.drawImage(pen, panel);
      if (selection) pen.strokeRect(...this.onCanvas(canvas, selection.x, selection.y, selection.size, selection.size));
      if (cursor) {
        const [x, y] = this.onCanvas(canvas, cursor.x, cursor.y, 0, 0);
        pen.strokeRect(x - 8, y - 8, 16, 16);
      }
      output.value = cursor ? valueAt(panel, cursor) : (panel.note ?? "");
    }
  }

  // Draws a panel's image where it lies in the frame, with an outline if it is a crop.
  drawImage(pen, { image, margin = 0, block, frame: [width, height] }) {
    const [left, top] = [margin / width, margin / height];
    const box = this.onCanvas(pen.canvas, left, top, 1 - 2 * left, 1 - 2 * top);
    const usedWidth = Math.min(image.width, (width - 2 * margin) / block); // the last blocks may reach past the frame
    const usedHeight = Math.min(image.height, (height - 2 * margin) / block);
    pen.imageSmoothingEnabled = box[2] < 2 * image.width; // enlarged pixels stay square
    pen.drawImage(image, 0, 0, usedWidth, usedHeight, ...box);
    if (margin) pen.strokeRect(...box);
  }

  // A rectangle of the frame in the pixels of a canvas, under the present zoom.
  onCanvas(canvas, x, y, width, height) {
    const [across, down] = [canvas.width / this.zoom.size, canvas.height / this.zoom.size];
    return [(x - this.zoom.x) * across, (y - this.zoom.y) * down, width * across, height * down];
  }
}
