"""Makes the built Linux bundle smaller. Wheels link large libraries that must load but that we never call."""

import re
import struct
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

_NEVER_CALLED = (
    "av.libs/libx265-*",  # encoders and a quality metric: decoding needs none of them, and we write H.264, FFV1 and GIF
    "av.libs/libSvtAv1Enc-*",
    "av.libs/libvmaf-*",
    "av.libs/libvpx-*",  # FFmpeg decodes VP8, VP9 and WebP itself
    "av.libs/libwebp*",
    "av.libs/libavfilter-*",
    *(f"av.libs/lib{name}-*" for name in ("gnutls", "unistring", "nettle", "hogweed", "gmp")),  # for videos at URLs
    "av.libs/libxcb-*",  # screen capture, sound cards and hardware codecs
    "*.libs/libXau-*",
    "av.libs/libasound-*",
    "av.libs/libdrm-*",
    "av.libs/libvpl-*",
    "scipy.libs/libscipy_openblas-*",  # for scipy.linalg and for `@` inside a kernel; NumPy has its own
    "scipy.libs/libgfortran-*",
)
# What FFmpeg and PyAV ask of those as they start, with the answers that they accept.
_ASKED = {
    **dict.fromkeys(("x265_api_get", "vpx_codec_vp9_cx", "vpx_codec_get_caps", "gnutls_global_init"), "0"),
    **dict.fromkeys(("av_filter_iterate", "avfilter_version"), "0"),
    **dict.fromkeys(("avfilter_configuration", "avfilter_license"), '""'),
}
# Extension modules that are imported and never used, each with the source that stands in for it.
_NEVER_USED = {
    "PySide6/QtOpenGL": "",  # pyqtgraph can draw with OpenGL. The 3D views need only QtGui
    "PySide6/QtOpenGLWidgets": "from PySide6.QtWidgets import QWidget as QOpenGLWidget",
    "scipy/optimize/_highspy/_highs_options": "",  # linear programming
    "scipy/optimize/_highspy/_core": "kHighsInf=HighsDebugLevel=ObjSense=HighsModelStatus=simplex_constants=0",
}
# Qt brings its own names of places, units and currencies, and its own rules for breaking lines.
_UNUSED_ICU = re.compile(
    rb"\w+/((brkitr|curr|lang|rbnf|region|translit|unit|zone)/|unames|[a-z]{2,3}(_[A-Z]\w*)?\.res|.*\.cnv)"
)


def shrink(folder: Path) -> None:
    for copy in folder.glob("scipy.libs/*"):  # whichever is loaded first serves both, so NumPy's must stay whole
        if (folder / "numpy.libs" / copy.name).exists():
            copy.unlink()
            copy.symlink_to(Path("../numpy.libs", copy.name))
    for pattern in _NEVER_CALLED:
        for library in folder.glob(pattern):
            if not library.is_symlink():
                _hollow(library)
    for module, source in _NEVER_USED.items():
        for file in folder.glob(f"{module}.*.so"):
            file.unlink()
        (folder / f"{module}.py").write_text(source, "utf-8")
    for library in folder.glob("PySide6/Qt/lib/libicudata.so.*"):
        _thin_icu(library)
    for file in folder.rglob("*.so*"):
        if not file.is_symlink() and not file.parent.name.endswith(".libs"):  # `strip` corrupts relocated libraries
            subprocess.run(["strip", file], check=True)


def _hollow(library: Path) -> None:
    """Replace a library with one whose functions all say that it is missing."""
    symbols = _symbols(library)
    functions = {name.partition("@")[0] for name, kind in symbols if kind in "TWi"} - {"_init", "_fini"}
    source = f"""
        long write(int, const void *, unsigned long); void abort(void);
        static const char words[] = "This bundle was built without {library.name}: install TORE Studio with pip.\\n";
        static void missing(void) {{ write(2, words, sizeof words - 1); abort(); }}
    """
    for name in sorted(functions):
        if answer := _ASKED.get(name.rstrip("_0123456789")):
            source += f"const void *{name}(void) {{ return {answer}; }}"
        else:
            source += f'void {name}(void) __attribute__((alias("missing")));'
    versions = defaultdict(str)
    for name, _, version in (symbol.partition("@@") for symbol, _ in symbols):
        if version:
            versions[version] += f"{name};"
    _compile(library, source, "c", "".join(f"{version} {{ {names} }};" for version, names in versions.items()))


def _thin_icu(library: Path) -> None:
    """ICU's data is a header, a count, the offsets of each item's name and data, and then those."""
    (symbol,) = (name for name, _ in _symbols(library) if name.startswith("icudt"))
    whole = library.read_bytes()
    start = whole.index(b"CmnD") - 12
    (header,) = struct.unpack_from("H", whole, start)
    body = whole[start + header :]
    (count,) = struct.unpack_from("I", body)
    offsets = list(struct.iter_unpack("II", body[4 : 4 + 8 * count]))
    ends = [data for _, data in offsets[1:]] + [len(body)]
    items = {body[name : body.index(0, name)]: body[data:end] for (name, data), end in zip(offsets, ends, strict=True)}
    items = {name: data for name, data in items.items() if not _UNUSED_ICU.match(name)}

    names = b"".join(name + b"\0" for name in items)
    table, name_at = struct.pack("I", len(items)), 4 + 8 * len(items)
    names += bytes(-(name_at + len(names)) % 16)
    data_at = name_at + len(names)
    for name, data in items.items():
        table += struct.pack("II", name_at, data_at)
        name_at, data_at = name_at + len(name) + 1, data_at + len(data)
    with tempfile.NamedTemporaryFile() as file:
        file.writelines([whole[start : start + header], table, names, *items.values()])
        file.flush()
        declaration = f".section .rodata; .balign 16; .globl {symbol}; .type {symbol}, %object"
        _compile(library, f'{declaration}; {symbol}: .incbin "{file.name}"\n', "assembler")


def _symbols(library: Path) -> list[list[str]]:
    command = ["nm", "--dynamic", "--defined-only", "--portability", library]
    return [line.split()[:2] for line in subprocess.check_output(command, text=True).splitlines()]


def _compile(library: Path, source: str, language: str, versions: str = "") -> None:
    with tempfile.NamedTemporaryFile("w") as script:
        print(versions or "{ global: *; };", file=script, flush=True)
        linking = f"-Wl,-soname,{library.name},-z,noexecstack,--version-script,{script.name}"
        command = ["gcc", "-shared", "-fPIC", "-nostdlib", "-s", linking, "-o", library, "-x", language, "-"]
        subprocess.run(command, input=source, text=True, check=True)
