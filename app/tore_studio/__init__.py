"""TORE Studio: the window and the command. For scripts it has `view` and `figure`, which load Qt when first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"scripting.figures": ["Figure", "figure"], "scripting.viewers": ["Viewer", "view"]}
)
