"""The mathematics: shifts, filters, architectures, stability and the weights file."""

import lazy_loader

# The names are those of __init__.pyi. Each is imported when it is first used, since most bring in torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
