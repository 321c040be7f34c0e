"""TORE Studio: the window and the command. For scripts it has `view` and `figure`, which load Qt when first used.

    import tore_studio as ts
    ts.view("drive.raw")  # the window, on a file
    ts.view(dict(t=t, x=x, y=y, p=p))  # or on your own arrays
    ts.figure("drive.raw", ["tore", "cloud"]).save("figure.pdf")

Reading, filters and representations are in the package `tore_core`, which these pages call `tc`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"scripting.figures": ["Figure", "figure"], "scripting.viewers": ["Viewer", "view"]}
)
