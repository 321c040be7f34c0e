"""How the engine and the commands start: without the libraries of the window or of training, and on any system."""

import os
import subprocess
import sys

from tore_studio.cli.main import COMMANDS

HEAVY = {"PySide6", "vispy", "pyqtgraph", "qtawesome", "torch"}


def heavy_imports(code):
    script = f"{code}\nimport sys\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == 0, done.stderr
    return HEAVY & set(done.stderr.split())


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


def test_a_pipe_gets_utf_8_whatever_the_code_page():
    command = [sys.executable, "-m", "tore_studio", "tensor", "--list"]
    assert "τ" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode()
