"""FORWARDER: the code of these names is moving here."""

from wa_lab.video.chosen import chosen_frames as chosen_frames
from wa_lab.video.decode import probe as probe
from wa_lab.video.decode import read_frames as read_frames
from wa_lab.video.shrink import fit as fit
from wa_lab.video.shrink import resize as resize
