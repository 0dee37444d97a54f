"""Round-trip error, motion magnitude and smoothness: frames in, per-frame raw values out."""
