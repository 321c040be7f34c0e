# The desktop bundle, dist/tore-studio. Build it with scripts/bundle: it needs the project installed as a wheel.
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

root = Path(SPECPATH)
parts = root / "scripts" / "bundling"
sys.path.append(str(parts))
import notices
import shrinking
import trimming

packages = ["tore_core", "tore_studio"]
analysis = Analysis(
    [str(parts / "launch.py")],
    # Commands, formats, denoisers and live sources are imported by name.
    hiddenimports=[name for package in packages for name in collect_submodules(package)] + ["vispy.app.backends._egl"],
    # Besides models and resources, the .pyi files that lazy_loader reads.
    datas=[file for package in packages for file in collect_data_files(package)] + copy_metadata("tore-studio"),
    excludes=trimming.MODULES,
    module_collection_mode=dict.fromkeys(packages, "py"),  # Numba caches only what has a source file
)
binaries, datas = trimming.trim(analysis.binaries, analysis.datas)

icon = QImageReader(str(root / "resources" / "icon.svg"))
icon.setScaledSize(QSize(256, 256))
picture = str(Path(workpath, "tore-studio.png"))
assert icon.read().save(picture), icon.errorString()

program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    name="tore",
    icon=picture if sys.platform == "win32" else None,
    hide_console="hide-early" if sys.platform == "win32" else None,  # a double click opens only the window
    exclude_binaries=True,
    upx=False,
)
folder = Path(COLLECT(program, binaries, datas, name="tore-studio", upx=False).name)

notices.write(folder / "licences", {Path(source) for _, source, _ in [*binaries, *datas, *analysis.pure] if source})
shutil.copy(picture, folder)
if sys.platform == "linux":
    shutil.copy(parts / "tore-studio.desktop", folder)
    shrinking.shrink(folder / "_internal")
