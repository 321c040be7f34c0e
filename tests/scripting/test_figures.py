import sys

import numpy as np
import pytest
from PIL import Image

from tests.scripting.processes import no_display, run_script

linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def test_importing_loads_no_qt():
    run_script("import sys, tore_studio; assert 'view' in dir(tore_studio) and 'PySide6' not in sys.modules", None)


@linux
def test_a_figure_needs_no_display_and_is_that_of_the_command(script, tmp_path):
    script(
        """
        import locale, os, subprocess, sys
        before = dict(os.environ), locale.setlocale(locale.LC_ALL)
        with raises(tc.ToreError, match="no display"):
            ts.view(rec)
        views = ["tore:k=2", "cloud"]
        figure = ts.figure(rec, views, at=ORIGIN + 203_000, tau=100_000, filters="flip:axis=x", resolution=700)
        figure.save("a.png"), figure.save("a.pdf")
        assert figure._repr_png_() == open("a.png", "rb").read() and figure.time == ORIGIN + 203_000
        assert before == (dict(os.environ), locale.setlocale(locale.LC_ALL))
        with raises(tc.ToreError, match="no display"):
            ts.view(rec)
        with raises(tc.ToreError, match="exists"):
            figure.save("a.pdf")
        np.save("a.npy", figure.array)
        words = "--view tore:k=2 --view cloud --at 203ms -p tau=100ms --filter flip:axis=x --resolution 700 -o b.png"
        subprocess.run([sys.executable, "-m", "tore_studio", "render", "bar.npz", *words.split()], check=True)
        """,
        no_display() | {"LC_ALL": "C.UTF-8"},
    )
    ours, commands = (np.asarray(Image.open(tmp_path / name).convert("RGBA")) for name in ("a.png", "b.png"))
    assert ours.shape[1] == 700 and (ours == commands).all() and (ours == np.load(tmp_path / "a.npy")).all()
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@linux
def test_a_platform_that_cannot_start_does_not_abort_the_process(script):
    script(
        """
        with raises(tc.ToreError, match="no display.*could not start missing"):
            ts.view(rec)
        assert len(where(ts.figure(rec, "cloud:colour_by=polarity").array, "d97a00"))
        """,
        no_display() | {"QT_QPA_PLATFORM": "missing"},
    )


@pytest.mark.parametrize("host", ["", "from PySide6.QtWidgets import QApplication; host = QApplication([])"])
def test_figures_are_the_same_before_beside_and_after_a_window(script, host):
    script(
        f"""
        {host}
        def drawn():
            return ts.figure("bar.npz", ["events", "cloud:colour_by=polarity"], resolution=600).array
        first = drawn()
        assert len(where(first, "d97a00"))
        with ts.view(rec) as viewer:
            viewer.wait()
            assert (drawn() == first).all()
        assert (drawn() == first).all()
        assert "host" not in globals() or (host.styleSheet(), host.applicationName()) == ("", "PySideApp")
        """
    )


def test_bad_arguments_get_a_sentence(script):
    script(
        """
        from pytest import warns
        for sentence, given, keywords in [
            ("not ndarray", [np.zeros((5, 4))], {}),
            ("missing.raw", ["missing.raw"], {}),
            ("1 to 4 recordings", [[rec] * 5], {}),
            ("no view 'hologram'", [rec, "hologram"], {}),
            ("from 1 to 32", [rec], {"k": 0}),
            ("no parameter 'colour'", [rec], {"colour": "red"}),
            ("whole number of microseconds", [rec], {"at": 0.25}),
            ("not both", [rec, "tore"], {"preset": "pose"}),
            ("preset must be one of", [rec], {"preset": "all"}),
            ("A filter is", [rec], {"filters": [3]}),
            ("give it to tore_core.open", [rec], {"flip_x": True}),
            ("from 64 to", [rec], {"resolution": (800, 0)}),
            ("Background must be", [rec], {"background": "green"}),
        ]:
            with raises(tc.ToreError, match=sentence):
                ts.figure(*given, **keywords)
        with warns(UserWarning, match="add rec.start"):
            ts.figure(rec, at=200_000, resolution=200)
        """
    )
