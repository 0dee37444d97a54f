"""Calibration, leaderboards, comparisons and gap pairs: cheap functions of stored raw values."""
