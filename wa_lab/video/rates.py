"""FORWARDER: import these names from their final places."""

from wa_lab.video.choice import frame_step as frame_step
from wa_lab.video.choice import same_rate as same_rate


def is_multiple(stored: float, wanted: float) -> bool:
    return frame_step(stored, wanted).is_integer()
