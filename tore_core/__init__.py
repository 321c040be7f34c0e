"""Event recordings and their representations, as functions of time. The public names are in `__init__.pyi`."""

import lazy_loader

from tore_core.kernel_cache import make_optional as _make_kernel_cache_optional

_make_kernel_cache_optional()

# Loaded on first use, so that a command pays only for the libraries it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
