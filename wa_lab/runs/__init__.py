"""Scoring a corpus, the run folder, and WorldAtlas files in and out."""
