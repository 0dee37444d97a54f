"""FORWARDER: import these names from their final places."""

from wa_lab.video.read import probe as probe
from wa_lab.video.read import read_frames as read_frames
