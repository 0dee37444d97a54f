// A report's views and figures, where the player's requests are answered from the page (display/page.py).

// Shows a view in `root`. The page holds each picture once, in `assets`, and panels refer to it by its place there.
function mountView(root, { first, screens, assets }) {
  const scenes = Object.values(screens).flatMap((screen) => Object.values(screen.scenes));
  for (const scene of scenes) {
    scene.ahead = []; // there is no kernel to work anything out
    for (const panel of panelsOf(scene)) panel.data = assets[panel.data];
  }
  const player = new Player(root, {
    async ask({ open }) {
      if (open !== undefined) player.load(screens[open]);
    },
    prepare(header) {
      removeDeadControls(header, screens);
    },
  });
  player.load(screens[first]);
}

// Takes from a header the controls that need the kernel, or that open a screen which the page does not hold.
function removeDeadControls(header, screens) {
  for (const control of header.querySelectorAll("[data-live]")) control.remove();
  for (const option of header.querySelectorAll("option")) {
    if (!(option.value in screens)) option.remove();
  }
  for (const control of header.querySelectorAll("[data-open]")) {
    if (control.dataset.open in screens) continue;
    if (control.matches("button")) {
      control.remove();
    } else {
      control.removeAttribute("data-open"); // a row of a table is still worth reading
      control.style.opacity = 0.6;
    }
  }
}

// Draws each view and figure just before the script element that holds its data.
function showOutputs() {
  const packedPlotly = document.getElementById("plotly");
  if (packedPlotly) window.waPlotly = unpackPlotly(packedPlotly.textContent);
  for (const holder of document.querySelectorAll("script[data-show]")) {
    const target = element("div");
    holder.before(target);
    const content = JSON.parse(holder.textContent);
    if (holder.dataset.show === "view") {
      mountView(target, content);
    } else {
      plot(target, content);
    }
  }
}

showOutputs();
