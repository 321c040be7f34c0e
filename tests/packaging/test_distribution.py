"""What pyproject.toml and the lock file must list for an install to work away from this checkout."""

import ast
import re
import sys
import tomllib
from fnmatch import fnmatch
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
SETUP = PROJECT["tool"]["setuptools"]
LOCK = (ROOT / "uv.lock").read_text("utf-8")


def source_files():
    """Each file with the package that its folder is installed as."""
    for package, folder in SETUP["package-dir"].items():
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts and not file.name.startswith("."):
                yield ".".join([package, *file.relative_to(ROOT / folder).parent.parts]), file


def canonical(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def test_every_package_is_listed():
    assert set(SETUP["packages"]) == {package for package, _ in source_files()}


def test_every_data_file_is_listed():
    left_out = [
        file
        for package, file in source_files()
        if not any(fnmatch(file.name, pattern) for pattern in ["*.py", *SETUP["package-data"].get(package, [])])
    ]
    assert [file.name for file in left_out] == ["demo.gif"]  # which only the README shows


def test_every_library_imported_is_declared():
    imported = set()
    for _, file in source_files():
        for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    extras = PROJECT["project"]["optional-dependencies"].values()
    declared = {canonical(name) for names in [PROJECT["project"]["dependencies"], *extras] for name in names}
    declared |= {"llvmlite", "shiboken6"}  # Numba and PySide6 pin their own
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - set(SETUP["packages"])
    assert "numpy" in libraries
    assert not [name for name in libraries if declared.isdisjoint(map(canonical, providers.get(name, [name])))]


def test_the_lock_names_only_pypi():
    assert set(re.findall(r'"(\w+://[^/"]*)', LOCK)) == {"https://pypi.org", "https://files.pythonhosted.org"}
    sources = [package["source"] for package in tomllib.loads(LOCK)["package"]]
    assert [source for source in sources if source != {"registry": "https://pypi.org/simple"}] == [{"editable": "."}]
