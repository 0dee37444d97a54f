"""Every figure of the reports: a run, a table or a result in, a plain plotly figure out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
