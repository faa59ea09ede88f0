"""Files to `Image`s, and maps back to files on the same grid.

Each format family has one module, imported on first use. `formats` says which one a file gets.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
