"""A copy of the engine runs where Numba's cache cannot be used."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tore_core

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder cannot be moved")

RUN = """
import tore_core as tc
from tore_core.analysis import overview
from tore_core.recording import kernels

recording = tc.from_arrays(t=[1, 2, 3], x=[0, 0, 0], y=[0, 0, 0], p=[1, 1, 0], width=2, height=2)
print(overview.overview_rates(recording, 0, 4, 1).counts.ravel().tolist(), bool(kernels.short_sums.stats.cache_hits))
"""


@pytest.fixture
def run(tmp_path):
    """A file stands where each folder would be made, as permissions do not stop every user."""
    package = shutil.copytree(
        Path(tore_core.__file__).parent, tmp_path / "tore_core", ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    (home := tmp_path / "home").touch()

    def printed(before="", cache=home):
        environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-c", before + RUN]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return printed


@pytest.mark.parametrize("before", ["", "import numba", "import sys, tore_core; assert 'numba' not in sys.modules"])
def test_with_nowhere_to_write(run, before):
    assert run(before) == "[2, 1] False"


def test_with_a_disk_that_takes_no_more(run, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))"
    assert run(full, tmp_path / "kernels") == "[2, 1] False"


def test_a_damaged_cache_is_made_again(run, tmp_path):
    run(cache=tmp_path / "kernels")
    for file in (tmp_path / "kernels").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert [run(cache=tmp_path / "kernels") for _ in range(2)] == ["[2, 1] False", "[2, 1] True"]
