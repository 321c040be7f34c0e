"""Gathers the licences of everything in the bundle."""

import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

_HERE = Path(__file__).parent
_NOTICE = re.compile(r"licen[sc]e|copying|notice", re.IGNORECASE)


def write(folder: Path, sources: set[Path]) -> None:
    """`sources` are the files that went into the bundle."""
    shutil.copytree(_HERE / "licences", folder)
    shutil.copy(
        Path(sysconfig.get_path("stdlib" if sys.platform != "win32" else "data"), "LICENSE.txt"), folder / "Python.txt"
    )
    rows, foreign = [], set(sources)
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        files = {Path(file.locate()): file for file in package.files or ()}
        if sources.isdisjoint(files):
            continue
        foreign -= files.keys()
        terms = package.metadata.get("License-Expression") or _short(package.metadata.get("License", ""))
        rows.append(f"{package.name} {package.version}: {terms}\n")
        for path, file in files.items():
            if _NOTICE.search(str(file)) and path.suffix not in (".py", ".pyc"):
                target = folder / package.name / Path(*file.parts[1:])
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, target)
    (folder / "packages.txt").write_text("".join(rows), "utf-8")
    if shutil.which("dpkg-query"):
        _system_notices(folder / "system", {path.name for path in foreign if ".so." in path.name})


def _short(terms: str) -> str:
    """Older packages give either a licence's name or its whole text."""
    return terms if terms and "\n" not in terms else "see its notices"


def _system_notices(folder: Path, libraries: set[str]) -> None:
    folder.mkdir()
    for library in libraries:
        owners = subprocess.run(["dpkg-query", "--search", f"*/{library}"], capture_output=True, text=True).stdout
        for package in re.findall(r"(?m)^[\w.+-]+(?=:)", owners):
            shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt")
