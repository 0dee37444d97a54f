"""The speed and memory of the official backend. ``__main__`` says how to run it."""
