"""``wa-lab audit``."""
