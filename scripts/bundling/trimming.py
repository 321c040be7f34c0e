"""What the bundle leaves out."""

import re
import subprocess
import sys
from pathlib import Path

MODULES = [
    *("tore_training", "torch", "onnx", "timm", "distributed", "dv_processing", "neuromorphic_drivers"),  # the extras
    *("setuptools", "tkinter", "readline", "curses", "pydoc_data", "lib2to3", "ssl", "_ssl", "_hashlib"),
    *("PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtDBus", "PySide6.QtUiTools"),
    *("scipy.stats", "scipy.integrate", "scipy.interpolate", "scipy.signal"),
    *("scipy.sparse.csgraph", "scipy.io._fast_matrix_market._fmm_core"),
    *("numba.np.ufunc.tbbpool", "numba.np.ufunc.omppool", "numba.pycc", "PySide6.QtTest"),
    *("PIL._avif", "PIL._imagingtk", "zstandard._cffi", "freetype"),
]

_UNUSED = re.compile(
    r"""
      onnxruntime/capi/(lib)?onnxruntime\.           # the C library; Python's module has its own copy
    | hdf5plugin/plugins/libh5(sz|sz3|sperr|zfp|htj2k|fcidecomp)\.  # for images and floating-point fields
    | PySide6/(Qt/)?translations/
    | PySide6/(Qt/)?plugins/(egldevice|generic|tls|network|platforminputcontexts/libqtvirtual|platformthemes/libqgtk)
    | PySide6/(Qt/)?plugins/platforms/libq(eglfs|linuxfb|minimal|vkkhr|vnc)
    | PySide6/(Qt/)?plugins/imageformats/(lib)?q(icns|pdf|tga|tiff|wbmp|webp)
    | qtawesome/fonts/(?!materialdesignicons6-)
    | pyqtgraph/(examples|icons/peegee)/
    | vispy/(io/_data|util/fonts/data)/
    """,
    re.VERBOSE,
)

# Every desktop has these, and its graphics driver and fonts fail with older copies.
_FROM_THE_DESKTOP = re.compile(
    r"lib(mvec|stdc\+\+|gcc_s|X11|X11-xcb|fontconfig|freetype|glib-2\.0|gthread-2\.0|dbus-1|expat|z|zstd|xkbcommon.*)\.so"
)


def trim(binaries: list, datas: list) -> tuple[list, list]:
    """Each is PyInstaller's list of (name in the bundle, source, kind)."""
    binaries, datas = (
        [row for row in rows if not _UNUSED.match(Path(row[0]).as_posix())] for rows in (binaries, datas)
    )
    if sys.platform == "linux":
        binaries = _needed([row for row in binaries if not _FROM_THE_DESKTOP.match(row[0])])
    kept = {name for name, _, _ in binaries + datas}
    return binaries, [row for row in datas if row[2] != "SYMLINK" or row[1] in kept]


def _needed(binaries: list) -> list:
    """Without the libraries that only something dropped was linked to."""
    spare = [row for row in binaries if re.search(r"\.so\.\d|\.libs/", row[0]) and not row[0].startswith("libpython")]
    kept = [row for row in binaries if row not in spare]
    for _, source, _ in kept:  # grows as it goes
        linked = re.findall(r"NEEDED.*\[(.+)\]", subprocess.check_output(["readelf", "--dynamic", source], text=True))
        kept += [row for row in spare if Path(row[0]).name in linked and row not in kept]
    return kept
