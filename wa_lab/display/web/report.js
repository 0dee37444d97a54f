// A report's views and figures, where the player's requests are answered from the page (views/page.py).

function mountView(root, { first, screens, assets }) {
  const scenes = Object.values(screens).flatMap((screen) => Object.values(screen.scenes));
  for (const panel of scenes.flatMap((scene) => scene.rows).flatMap((row) => row.panels)) panel.data = assets[panel.data];
  for (const scene of scenes) scene.ahead = [];
  const player = new Player(root, {
    ask: async ({ open }) => open !== undefined && player.load(screens[open]),
    prepare(header) { // what the page does not hold cannot be chosen
      header.querySelectorAll("[data-live]").forEach((control) => control.remove());
      header.querySelectorAll("option").forEach((option) => option.value in screens || option.remove());
      header.querySelectorAll("[data-open]").forEach((control) => {
        if (control.dataset.open in screens) return;
        if (control.matches("button")) control.remove();
        control.removeAttribute("data-open");
        control.style.opacity = 0.6;
      });
    },
  });
  player.load(screens[first]);
}

const packedPlotly = document.getElementById("plotly");
window.waPlotly = packedPlotly && unpackPlotly(packedPlotly.textContent);
for (const data of document.querySelectorAll("script[data-show]")) {
  const target = data.parentNode.insertBefore(element("div"), data);
  (data.dataset.show === "view" ? mountView : plot)(target, JSON.parse(data.textContent));
}
