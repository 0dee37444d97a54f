"""FORWARDER: import these names from their final places."""

from wa_lab.video.read import chosen_frames as chosen_frames
