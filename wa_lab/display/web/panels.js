// Shows decoded pictures and maps on canvases that share one zoom and one cursor.
// Points and regions are in fractions of the frame, so that they hold for panels of any size.

const WHOLE_FRAME = { x: 0, y: 0, size: 1 };
const CANVAS_WIDTH = 640;
const PANELS_HINT = "Point at a pixel for its value, drag to zoom all panels, double-click to zoom out. ";

// A panel's title, with `output` beside it.
function panelCaption(panel, output) {
  return element("figcaption", {}, element("span", {}, panel.title), output);
}

function videoFigure(panel) {
  const video = element("video", { src: panel.data, muted: true, loop: true, autoplay: true, controls: true });
  return element("figure", {}, panelCaption(panel, element("output")), video);
}

// A figure that keeps the place of a map that is still being computed.
function pendingFigure(panel) {
  const caption = panelCaption(panel, element("output", {}, "computing…"));
  const blank = element("div", { className: "wa-absent", style: `aspect-ratio: ${panel.frame.join(" / ")}` });
  const roomForKey = element("div", { style: "height: 28px" });
  return element("figure", {}, caption, blank, roomForKey);
}

// The column and row of the pixel at a point of a panel's frame.
function pixelAt(panel, point) {
  const [width, height] = panel.frame;
  return { column: Math.floor(point.x * width), row: Math.floor(point.y * height) };
}

// A panel's value at a point, in words. In a report it may be the mean of the block that holds the pixel.
function valueAt(panel, point) {
  const [left, top, width, height] = panel.box;
  const pixel = pixelAt(panel, point);
  const column = pixel.column - left;
  const row = pixel.row - top;
  const isInside = column >= 0 && row >= 0 && column < width && row < height;
  if (!isInside) return "cropped";
  const [blocksAcross, blocksDown] = panel.shape;
  const blockColumn = Math.min(blocksAcross - 1, Math.floor(column / panel.block));
  const blockRow = Math.min(blocksDown - 1, Math.floor(row / panel.block));
  return panel.read(blockColumn, blockRow);
}

// Where a dragged region of this size starts on one axis, so that it stays within the frame.
function regionStart(anchor, cursor, size) {
  const start = cursor < anchor ? anchor - size : anchor;
  return clamp(start, 0, 1 - size);
}

class Panels {
  constructor() {
    this.zoom = WHOLE_FRAME; // the region on show
    this.cursor = null; // the point under the pointer
    this.anchor = null; // the point where a drag began
    this.shown = []; // each panel, with its canvas and the output in its caption
    this.position = element("output");
  }

  // The elements for rows of decoded panels. The zoom and the cursor carry over from the rows shown before.
  build(rows) {
    this.shown = [];
    const elements = [];
    for (const row of rows) {
      const figures = row.panels.map((panel) => this.figure(panel));
      elements.push(element("div", { className: "wa-small", innerHTML: row.html }));
      elements.push(element("div", { className: "wa-row" }, ...figures));
    }
    if (this.shown.length > 0) {
      this.draw();
      elements.push(element("div", { className: "wa-small" }, PANELS_HINT, this.position));
    }
    return elements;
  }

  figure(panel) {
    if (panel.kind === "video") return videoFigure(panel);
    if (panel.kind === "pending") return pendingFigure(panel);
    const [width, height] = panel.frame;
    const canvas = element("canvas", { width: CANVAS_WIDTH, height: Math.round((CANVAS_WIDTH * height) / width) });
    const output = element("output");
    this.listen(canvas, panel);
    this.shown.push({ panel, canvas, output });
    return element("figure", {}, panelCaption(panel, output), canvas, ...colourKey(panel));
  }

  // The pointer

  listen(canvas, panel) {
    const handlers = {
      pointermove: (event) => this.moveCursor(event, panel),
      pointerleave: (event) => this.leave(event),
      pointerdown: (event) => this.startDrag(event, panel),
      pointerup: () => this.endDrag(),
      dblclick: (event) => this.zoomOut(event),
    };
    for (const [name, handle] of Object.entries(handlers)) {
      canvas.addEventListener(name, (event) => {
        handle(event);
        this.draw();
      });
    }
  }

  // The point of the frame at which an event of a canvas happened.
  pointOf({ offsetX, offsetY, currentTarget: canvas }) {
    const across = clamp(offsetX / canvas.clientWidth, 0, 0.9999);
    const down = clamp(offsetY / canvas.clientHeight, 0, 0.9999);
    return { x: this.zoom.x + this.zoom.size * across, y: this.zoom.y + this.zoom.size * down };
  }

  moveCursor(event, panel) {
    this.cursor = this.pointOf(event);
    const { column, row } = pixelAt(panel, this.cursor);
    this.position.value = `Pixel x ${column}, y ${row}.`;
  }

  leave(event) {
    this.anchor = null;
    if (event.pointerType === "touch") return; // a lifted finger leaves its value to be read
    this.cursor = null;
    this.position.value = "";
  }

  startDrag(event, panel) {
    this.moveCursor(event, panel);
    this.anchor = this.cursor;
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  endDrag() {
    this.zoom = this.selection() ?? this.zoom;
    this.anchor = null;
  }

  zoomOut(event) {
    this.zoom = WHOLE_FRAME;
    this.cursor = this.pointOf(event);
  }

  // The region being dragged out, in the frame's proportions. It is null for no drag, or one as short as a click.
  selection() {
    const { anchor, cursor } = this;
    if (!anchor || !cursor) return null;
    const size = Math.max(Math.abs(cursor.x - anchor.x), Math.abs(cursor.y - anchor.y));
    const smallest = Math.max(0.005, this.zoom.size / 40);
    if (size < smallest) return null;
    return { x: regionStart(anchor.x, cursor.x, size), y: regionStart(anchor.y, cursor.y, size), size };
  }

  // Drawing

  draw() {
    for (const { panel, canvas, output } of this.shown) {
      const pen = canvas.getContext("2d");
      pen.clearRect(0, 0, canvas.width, canvas.height);
      pen.strokeStyle = "#22c7e6";
      pen.lineWidth = 3;
      this.drawImage(pen, panel);
      this.drawPointer(pen);
      output.value = this.cursor ? valueAt(panel, this.cursor) : panel.note;
    }
  }

  // Draws a panel's image where its box lies in the frame, with an outline if that box is a crop.
  drawImage(pen, panel) {
    const [left, top, width, height] = panel.box;
    const [frameWidth, frameHeight] = panel.frame;
    const [imageWidth, imageHeight] = panel.shape;
    const box = this.onCanvas(pen, left / frameWidth, top / frameHeight, width / frameWidth, height / frameHeight);
    const usedWidth = width / panel.block; // the last blocks may reach past the box
    const usedHeight = Math.min(imageHeight, height / panel.block);
    pen.imageSmoothingEnabled = box.width < 2 * imageWidth; // enlarged pixels stay square
    pen.drawImage(panel.image, 0, 0, usedWidth, usedHeight, box.x, box.y, box.width, box.height);
    if (left > 0) pen.strokeRect(box.x, box.y, box.width, box.height);
  }

  drawPointer(pen) {
    const selection = this.selection();
    if (selection) {
      const box = this.onCanvas(pen, selection.x, selection.y, selection.size, selection.size);
      pen.strokeRect(box.x, box.y, box.width, box.height);
    }
    if (this.cursor) {
      const { x, y } = this.onCanvas(pen, this.cursor.x, this.cursor.y, 0, 0);
      pen.strokeRect(x - 8, y - 8, 16, 16);
    }
  }

  // A rectangle of the frame in the pixels of a pen's canvas, under the present zoom.
  onCanvas({ canvas }, x, y, width, height) {
    const { zoom } = this;
    return {
      x: ((x - zoom.x) / zoom.size) * canvas.width,
      y: ((y - zoom.y) / zoom.size) * canvas.height,
      width: (width / zoom.size) * canvas.width,
      height: (height / zoom.size) * canvas.height,
    };
  }
}
