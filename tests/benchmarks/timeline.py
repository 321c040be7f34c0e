"""What the timeline costs the UI thread: `python -m tests.benchmarks.timeline FILE`, on a display.

The window has no panels, so the time is that of the timeline and the transport alone.
"""

import sys
import time

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tore_studio.window.shell.application import configure
from tore_studio.window.shell.main_window import MainWindow

MOVES = 500


def main(path):
    application = QApplication(["tore"])
    configure(application)
    window = MainWindow(scripted=True)
    window.showNormal()
    window.resize(1366, 768)
    viewer = window.viewer

    def settle():
        QTest.qWait(100)
        while not window.idle:
            QTest.qWait(20)

    window.opener.open([path])
    settle()
    viewer.set(panels=())
    settle()
    first, last = viewer.span
    began = time.thread_time()
    for move in range(MOVES):
        viewer.seek(first + (last - first) * move // MOVES)
        application.processEvents()
    print(f"{(time.thread_time() - began) / MOVES * 1e3:.2f} ms for each move of the playhead")
    window.close_without_asking()


if __name__ == "__main__":
    main(sys.argv[1])
