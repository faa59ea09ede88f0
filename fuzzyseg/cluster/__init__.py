"""The fuzzy clustering family as scikit-learn estimators, with the means to choose and judge."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
