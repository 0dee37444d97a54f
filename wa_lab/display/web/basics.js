// Small helpers for all the scripts here, which display/scripts.py joins into one scope.

// A new element with these properties and children.
function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

function clamp(value, least, most) {
  return Math.min(most, Math.max(least, value));
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

function pause(milliseconds) {
  return new Promise((done) => setTimeout(done, milliseconds));
}

// A Response with the unpacked content of a data URL. `format` is "gzip" or "deflate".
async function decompress(url, format) {
  const packed = await fetch(url);
  const stream = packed.body.pipeThrough(new DecompressionStream(format));
  return new Response(stream);
}
