"""Finding the videos that folders, patterns and lists stand for, and giving each its name.

``gather`` is the door. It reads lists with ``lists`` and searches paths with ``find``, whose steps are these:

1. ``walk`` visits the folders, and ``contents`` says which of a folder's files could be videos: the candidates.
2. ``pattern`` or, without one, ``layout`` reads a model, a case and labels off each candidate's path,
   and ``spelling`` makes a key of them.
3. ``clashes`` settles what happens where two candidates would get one name.
4. ``left_out`` counts whatever was not taken, ``suggest`` writes a pattern that takes it, and ``text`` words both.
"""
