"""Frames in, per-frame raw values out. Start at ``meters.open_meter``."""
