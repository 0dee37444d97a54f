"""FORWARDER: import these names from their final places."""

from wa_lab.video.encode import DEFAULT_FPS as DEFAULT_FPS
from wa_lab.video.encode import encode_mp4 as encode_mp4
from wa_lab.video.encode import web_copy as web_copy
