"""How time and memory grow with the number of models, videos and frames. ``__main__`` says how to run it."""
