"""What import-linter's layers do not hold."""

import re
import runpy
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import tore_studio


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("tore_core", "tore_studio", "tore_training", cache_dir=None)


def test_no_files_import_each_other_in_a_circle(graph):
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 300


def test_no_folder_is_too_long_to_take_in(graph):
    files = Counter(module.rpartition(".")[0] for module in graph.modules if not graph.find_children(module))
    assert not {folder: count for folder, count in files.items() if count > 24}


def test_the_bundle_leaves_out_no_part_of_scipy_or_qt_that_the_product_imports():
    root = Path(__file__).parents[2]
    left_out = runpy.run_path(str(root / "scripts/bundling/trimming.py"))["MODULES"]
    source = "".join(file.read_text("utf-8") for each in ("tore_core", "app") for file in (root / each).rglob("*.py"))
    imported = set(re.findall(r"(?:from|import) ((?:scipy|PySide6)\.[\w.]+)", source))
    assert "scipy.ndimage" in imported
    assert not {name for name in imported for each in left_out if f"{name}.".startswith(f"{each}.")}


def test_the_viewer_uses_no_widgets():
    root = Path(tore_studio.__file__).parent
    users = {file.relative_to(root).parts[0] for file in root.rglob("*.py") if "QtWidgets" in file.read_text("utf-8")}
    assert "window" in users
    assert not users & {"drawing", "viewer"}
