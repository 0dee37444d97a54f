"""From videos to raw values.

``score`` fills a run folder: ``discover`` finds the videos, ``plan`` says what is due, and ``workers`` measure it.
``measure`` and ``steps`` take one clip and store nothing. All measure through ``clip``.
"""
