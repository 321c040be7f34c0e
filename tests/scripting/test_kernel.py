"""In a real IPython kernel, as Jupyter runs it."""

import base64
import io
import sys
import time

import pytest
from jupyter_client import KernelManager
from PIL import Image

from tests.scripting.processes import PRELUDE, no_display


@pytest.fixture
def kernel(bar_file):
    """Starts one in an environment, and gives a function that runs a cell and returns what it shows."""
    manager = KernelManager(transport="ipc" if sys.platform == "linux" else "tcp")
    if manager.transport == "ipc":
        manager.ip = str(bar_file.parent / "kernel")
    clients = []

    def cell(code):
        messages = []
        reply = clients[0].execute_interactive(code, timeout=240, output_hook=messages.append)["content"]
        assert reply["status"] == "ok", "\n".join(reply["traceback"])
        assert not [each["content"] for each in messages if each["content"].get("name") == "stderr"]
        return next((each["content"]["data"] for each in messages if each["msg_type"] == "execute_result"), None)

    def start(environment):
        manager.start_kernel(env=environment | {"IPYTHONDIR": str(bar_file.parent)}, cwd=bar_file.parent)
        clients.append(manager.client())
        clients[0].start_channels()
        clients[0].wait_for_ready(timeout=120)
        cell(PRELUDE)
        return cell

    yield start
    clients[0].stop_channels()
    manager.shutdown_kernel()


def test_a_figure_and_a_recording_show_themselves_with_no_display(kernel):
    cell = kernel(no_display())
    assert "40×30" in (page := cell("rec")["text/html"]) and "data:image/png" in page
    cell("import sys; assert 'PySide6' not in sys.modules")
    shown = cell("ts.figure(rec, ['tore', 'cloud'], resolution=(640, 300))")
    assert Image.open(io.BytesIO(base64.b64decode(shown["image/png"]))).size == (640, 300)


def test_the_window_lives_between_cells_without_its_handle(kernel, desktop, tmp_path):
    cell = kernel(desktop)
    cell(
        """
import gc, pathlib
from PySide6.QtWidgets import QApplication
ts.figure(rec, "cloud", resolution=200)
ts.view(rec, at=ORIGIN + 1000)
gc.collect()
[window] = [each for each in QApplication.topLevelWidgets() if each.isVisible()]
window.renderer.delivered.connect(lambda: window.viewer.workspace.time > 100_000 and pathlib.Path("played").touch())
window.player.play(1)
"""
    )
    deadline = time.monotonic() + 200
    while not (tmp_path / "played").exists():  # no cell is running
        assert time.monotonic() < deadline
        time.sleep(0.05)
    # Work that the kernel has taken on is done, though no further cell wakes it.
    cell("import asyncio; asyncio.get_event_loop().call_later(0.1, pathlib.Path('woken').touch)")
    while not (tmp_path / "woken").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    cell("window.close()")
    cell("viewer = ts.view('bar.npz', 'events:backdrop=none,window=5ms')")
    cell("viewer.time = ORIGIN + 203_000; assert len(where(viewer.screenshot()[100:500], 'ffb02e')) > 1000")
