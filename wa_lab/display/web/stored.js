// A view in a report, where the player's requests are answered from the page.

// Shows the view that `root` holds in its attribute, which has each picture once.
function showStored(root) {
  const { first, answers, assets } = JSON.parse(root.dataset.view);
  delete root.dataset.view;
  const assetAt = (place) => Uint8Array.from(atob(assets[place]), (letter) => letter.charCodeAt(0));
  const player = new Player(root, {
    plotly: window.Plotly,
    holds: (key, stop) => key in answers && (stop === undefined || stop in answers[key].scenes),
    moved() {},
    async ask(name, key, stop) {
      if (name === "preview") return null;
      return unpack(name === "screen" ? answers[key].screen : answers[key].scenes[stop], assetAt);
    },
  });
  player.open(first);
}
