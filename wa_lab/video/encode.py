"""FORWARDER: the code of these names is moving here."""

from wa_lab.video.lossless import write_lossless as write_lossless
from wa_lab.video.preview import DEFAULT_FPS as DEFAULT_FPS
from wa_lab.video.preview import encode_mp4 as encode_mp4
from wa_lab.video.preview import web_copy as web_copy
