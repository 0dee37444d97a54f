"""A workbench for the WorldAtlas benchmark's Optical Flow AEPE and Motion Smoothness."""

__version__ = "1.0.0"
