"""A module for each stored format. ``readers`` is the table that ``wa.load`` goes by."""
