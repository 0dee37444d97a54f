"""Putting rescored values onto copies of WorldAtlas reports.

``rescored`` finds the sources' row for each row of a report, ``decision`` chooses what changes, and ``text`` words its
remarks. ``worldatlas.editing`` writes the copies.
"""
