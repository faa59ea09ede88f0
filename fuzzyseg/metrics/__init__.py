"""Compare predicted labels with true ones. The arrays may have any shape, the same for both."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
