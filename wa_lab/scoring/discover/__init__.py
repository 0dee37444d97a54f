"""Finding the videos that folders, patterns and lists stand for, and giving each its name."""
