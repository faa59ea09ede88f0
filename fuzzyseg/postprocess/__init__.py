"""Clean, judge and measure a segmentation, working on its membership maps.

Memberships have the class axis first, sum to 1, and are 0 where a pixel is excluded.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
