"""How the engine and the commands start: without the libraries of the window or of training, and on any system."""

import io
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tore_core.filters import table as filters
from tore_core.representations import table as representations
from tore_studio.cli.arguments import progress
from tore_studio.cli.main import COMMANDS, main

HEAVY = {"PySide6", "vispy", "pyqtgraph", "qtawesome", "torch"}


def heavy_imports(code, heavy=HEAVY):
    script = f"{code}\nimport sys\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stderr
    return heavy & set(done.stderr.split())


def test_a_heavy_import_is_noticed():
    assert heavy_imports("import PySide6") == {"PySide6"}


def test_the_whole_python_api_needs_none():
    assert not heavy_imports("from tore_core import *")


def test_no_command_needs_them_to_start():
    names = [name for name in COMMANDS if name != "render"]  # it draws with Qt
    assert not heavy_imports(f"""
from contextlib import suppress
from tore_studio.cli.main import main
for words in [[], *([name] for name in {names})]:
    with suppress(SystemExit):
        main([*words, "--help"])
""")


def test_a_command_runs_without_them(bar_file):
    assert not heavy_imports(f"from tore_studio.cli.main import main\nassert main(['info', {str(bar_file)!r}]) == 0")


def test_a_quick_command_imports_only_what_it_uses(bar_file, tmp_path):
    words = ["tensor", str(bar_file), "-r", "voxel_grid", "--whole", "-o", str(tmp_path / "a.npz"), "--force"]
    unused = {"scipy.linalg", "tore_core.filters.mask", "tore_core.representations.tore"}
    assert main(words) == 0  # which compiles, and that does need SciPy
    assert not heavy_imports(f"from tore_studio.cli.main import main\nassert main({words}) == 0", unused)


@pytest.mark.parametrize("table", [filters.BUILT_IN, representations.BUILT_IN])
def test_a_table_lists_each_entry_under_its_own_name(table):
    assert [each.name for each in table.values()] == list(table)


@pytest.mark.parametrize("on_a_terminal", [False, True])
def test_a_progress_bar_comes_late_and_counts_what_was_done_before(monkeypatch, on_a_terminal):
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    screen.isatty = lambda: on_a_terminal
    monkeypatch.setattr(progress, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    with progress.ProgressBar(10, "file") as bar:
        bar.update(3)
        assert not screen.getvalue()
        clock.monotonic = lambda: 1
        bar.update(1, "loss 0.5")
        bar.update(1, "loss 0.4")
    assert ("4/10" in screen.getvalue() and "loss 0.5" in screen.getvalue()) == on_a_terminal


def test_a_pipe_gets_utf_8_whatever_the_code_page():
    command = [sys.executable, "-m", "tore_studio", "tensor", "--list"]
    assert "τ" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode()
