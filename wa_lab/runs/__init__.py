"""``Run``: loading, merging, selecting and exporting raw values."""
