"""Compiled stand-ins for plain torch. ``checked`` tries each, and says which a device gets."""
