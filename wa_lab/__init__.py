"""A workbench for the WorldAtlas benchmark's Optical Flow AEPE and Motion Smoothness.

``__init__.pyi`` lists the public names. Each is imported on first use, so that the command starts quickly.
"""

import lazy_loader

__version__ = "2.0.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
