"""From videos to raw values.

``score`` fills a run folder: ``discover`` finds the videos, ``planner`` decides what is left to do, ``workers`` measure
it, and ``fill`` writes the results. ``measure`` does one clip and stores nothing. Both measure through ``clip``.
"""
