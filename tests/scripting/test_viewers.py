from pathlib import Path

import av
import numpy as np

import tore_core as tc
from tests.bar import ORIGIN


def test_a_script_drives_the_window(script):
    script(
        """
        from PIL import Image
        from tore_core.inference.runner import shipped
        viewer = ts.view("bar.npz", ["tore", "tore:k=2", "events:backdrop=none,window=5ms"], k=3)
        viewer.time = t = ORIGIN + 203_000
        assert (viewer.time, viewer.panels) == (t, ["tore", "tore", "events"])
        assert (viewer.get("k"), viewer.get("k", 1)) == (3, 2)
        viewer.set(tau=100_000)
        viewer.set(0, k=5)
        assert (viewer.array("tore") == tc.Tore(rec, k=5, tau=100_000).at(t)).all()
        assert (viewer.array(1) == tc.Tore(rec, k=2, tau=100_000).at(t)).all()

        viewer.filters = ["flip:axis=x"]
        viewer.add_filter("crop", left=10, top=0, width=20, height=30)
        assert [name for name, _ in viewer.filters] == ["flip", "crop"]
        assert (viewer.array(1) == tc.Tore(rec, k=2, tau=100_000).at(t)[..., ::-1][..., 10:30]).all()
        viewer.filters, viewer.denoise = [], "baf"
        assert (viewer.array(1) == tc.Tore(tc.filter(rec, "baf"), k=2, tau=100_000).at(t)).all()
        assert (viewer.denoise, viewer.denoise_threshold) == ("baf", 0.5)
        viewer.denoise, viewer.panels = None, "events:backdrop=none,window=5ms"

        def bar(pixels):
            return np.median(where(pixels[100:500], "ffb02e")[:, 1])
        left = bar(first := viewer.screenshot("a.png"))
        assert (np.asarray(Image.open("a.png").convert("RGBA")) == first).all()
        viewer.time += 50_000
        middle = bar(viewer.screenshot())
        viewer.time += 100_000
        assert middle > left and abs(bar(viewer.screenshot()) - middle - 2 * (middle - left)) <= 3

        viewer.models = shipped("pose")
        assert viewer.models == {"pose": str(shipped("pose"))}
        viewer.models = None
        viewer.use_preset("denoise")
        viewer.open(tc.filter(rec, "flip", axis="y"))
        viewer.panels = ["iets", "iets:recording=2"]
        assert not viewer.models and (viewer.array(0)[:, ::-1] == viewer.array(1)).all()
        viewer.close()
        """
    )


def test_overlays_are_drawn_where_and_when_they_are(script):
    script(
        """
        viewer = ts.view(rec, "events:backdrop=none,colour_by=hidden", at=ORIGIN + 100_000)
        def drawn():
            return viewer.figure(resolution=(800, 600), colour_bars="none").array
        (top, left), (bottom, right) = (black := where(drawn(), "000000")).min(0), black.max(0)
        def middle():
            found = where(drawn()[top : bottom - 40, left:right], "c8f050")
            return len(found) and tuple(np.floor((found.min(0) + found.max(0)) / 2 * 40 / (right - left))[::-1])
        name = viewer.add_points([(30, 8), (5, 20)], [ORIGIN + 150_000, ORIGIN + 250_000])
        for elapsed, place in (100_000, 0), (150_000, (30, 8)), (300_000, (5, 20)):
            viewer.time = ORIGIN + elapsed
            assert middle() == place
        assert len(where(viewer.screenshot(), "c8f050"))
        viewer.add_boxes(lambda t: [((t - ORIGIN) // 30_000, 4, 5, 7)], name=name)
        assert viewer.overlays == [name] and middle() == (12, 7)
        viewer.remove_overlay(name)
        assert not len(where(viewer.screenshot(), "c8f050"))
        viewer.add_image(np.ones((30, 40)))
        assert not len(where(drawn()[top : bottom - 40], "000000"))
        """
    )


def test_errors_are_raised_and_change_nothing(script):
    script(
        """
        import threading
        from PySide6.QtWidgets import QApplication
        np.save("unclear.npy", np.c_[rec.events().columns[:3]])
        for sentence, given, keywords in [
            ("missing.raw", "missing.raw", {}),
            ("from 1 to 32", rec, {"k": 0}),
            ("own clock", rec, {"at": 5}),
            ("no column holds a polarity", "unclear.npy", {}),
        ]:
            with raises(tc.ToreError, match=sentence):
                ts.view(given, **keywords)
        assert not [each for each in QApplication.topLevelWidgets() if each.isVisible()]
        assert not [each for each in threading.enumerate() if each.name.startswith("tore-frames")]

        viewer = ts.view(rec, "tore")
        before = viewer.time, viewer.array()
        for sentence, action in [
            ("from 1 to 32", lambda: viewer.set(tau=1000, k=0)),
            ("own clock", lambda: setattr(viewer, "time", 200_000)),
            ("no panel 3", lambda: viewer.array(3)),
            ("40×30", lambda: viewer.add_filter("crop", left=100, top=0, width=5, height=5)),
            ("missing.raw", lambda: viewer.open("missing.raw")),
            ("no column holds a polarity", lambda: viewer.open("unclear.npy")),
            ("missing", lambda: setattr(viewer, "models", "missing.onnx")),
            ("N×2", lambda: viewer.add_points(lambda t: [1, 2, 3])),
            ("input", lambda: viewer.export_recording("bar.npz", force=True)),
        ]:
            with raises(tc.ToreError, match=sentence):
                action()
        assert (viewer.time, viewer.overlays) == (before[0], []) and (viewer.array() == before[1]).all()
        assert len([each for each in QApplication.topLevelWidgets() if each.isVisible()]) == 1

        viewer.add_points(lambda t: [(1, 1 / (t - ORIGIN - 5))], name="mine")
        viewer.time = ORIGIN + 5
        with raises(ZeroDivisionError):
            viewer.wait()
        viewer.remove_overlay("mine")
        viewer.wait()
        viewer.close(), viewer.close()
        with raises(tc.ToreError, match="closed"):
            viewer.wait()
        """,
        quiet=False,  # the window prints the traceback of the script's function
    )


def test_exports(script, bar_file):
    script(
        """
        with ts.view(rec, ["tore:k=2", "cloud"], filters="polarity:keep=on") as viewer:
            part = ORIGIN + 100_000, ORIGIN + 300_000
            viewer.export_tensors("tensors.npz", at=part)
            viewer.export_tensors("halves.npz", *part, every=100_000, dtype=np.float16)
            assert np.load("halves.npz")["data"].dtype == np.float16 and len(np.load("halves.npz")["t"]) == 2
            for wrong, words in (({"evry": 5}, "no parameter 'evry'"), ({"panel": "cloud"}, "not a tensor")):
                try:
                    viewer.export_tensors("wrong.npz", **wrong)
                except tc.ToreError as error:
                    assert words in str(error), error
                else:
                    raise AssertionError(wrong)
            viewer.export_recording("part.npz", *part)
            viewer.export_clip("clip.mp4", *part, speed=1, resolution=320)
            viewer.export_video("video.mp4", rate="2x")
        """
    )
    whole = tc.open(bar_file).events()
    on, part = whole[whole.p == 1], tc.open("part.npz").events()
    assert part.t.tolist() == [t for t in on.t.tolist() if 100_000 <= t - ORIGIN < 300_000]
    volume = tc.Tore(tc.from_arrays(t=on.t, x=on.x, y=on.y, p=on.p, width=40, height=30), k=2).at(ORIGIN + 300_000)
    assert (np.load("tensors.npz")["data"][1] == volume).all()
    for name, count in ("clip.mp4", 5), ("video.mp4", 7):
        with av.open(name) as video:
            assert len(list(video.decode(video=0))) == count


def test_the_host_is_left_as_it_was_and_ends_with_a_window_open(script, desktop):
    script(
        """
        import gc, os, signal, sys
        signal.signal(signal.SIGTERM, lambda *_: None)
        def state():
            handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
            return gc.isenabled(), gc.get_threshold(), handlers, sys.excepthook, sys.getswitchinterval(), {**os.environ}
        before = state()
        viewer = ts.view(rec)
        viewer.wait()
        assert state() == before

        from PySide6.QtCore import QTimer
        from PySide6.QtWidgets import QApplication
        QTimer.singleShot(50, lambda: signal.raise_signal(signal.SIGINT))
        with raises(KeyboardInterrupt):
            viewer.run()
        QTimer.singleShot(50, QApplication.closeAllWindows)
        viewer.run()
        assert viewer.closed and state() == before
        ts.view("bar.npz").wait()
        ts.view(rec, preset="reconstruction")
        gc.collect()
        assert len([each for each in QApplication.topLevelWidgets() if each.isVisible()]) == 2
        """
    )
    assert not list(Path(desktop["TORE_CONFIG_DIR"]).iterdir())


def test_a_data_set_opens_in_the_browser(script):
    script(
        """
        import os, shutil
        os.mkdir("set")
        open("set/a.npz", "w").close()
        shutil.copy("bar.npz", "set/b.npz")
        viewer = ts.view("set", "tore", k=2)
        viewer.time = ORIGIN + 203_000
        assert (viewer.array("tore") == tc.Tore(rec, k=2).at(viewer.time)).all()
        viewer.screenshot()
        assert viewer._session.window.beside.pane.isVisible()
        """
    )
