"""From videos to raw values.

``score`` fills a run folder: ``discover`` finds the videos, ``plan`` says what is due, and ``workers`` measure it.
``measure`` takes one clip and stores nothing. Both measure through ``clip``.
"""
