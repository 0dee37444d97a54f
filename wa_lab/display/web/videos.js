// Videos that play side by side.

const MAX_DRIFT_SECONDS = 0.08;
// Browsers refuse to play faster than this, or slower than its inverse.
const MAX_RATE = 16;

// Makes the other videos follow the first, which has the controls, at the same fraction of their length.
function keepInStep([leader, ...followers]) {
  if (!leader) return;
  for (const name of ["play", "pause", "seeked", "timeupdate", "ratechange"]) {
    leader.addEventListener(name, () => followers.forEach((video) => followVideo(video, leader)));
  }
}

function followVideo(video, leader) {
  const ratio = video.duration / leader.duration;
  if (!Number.isFinite(ratio)) return; // one of them has not loaded yet
  video.playbackRate = clamp(leader.playbackRate * ratio, 1 / MAX_RATE, MAX_RATE);
  const time = leader.currentTime * ratio;
  const hasDrifted = Math.abs(video.currentTime - time) > MAX_DRIFT_SECONDS;
  if (leader.paused || hasDrifted) video.currentTime = time;
  if (leader.paused) {
    video.pause();
  } else {
    video.play().catch(() => {}); // a pause that comes before playing has begun is no error
  }
}
