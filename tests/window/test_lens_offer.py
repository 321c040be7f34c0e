import numpy as np
from PySide6.QtWidgets import QPushButton

from tests.formats.calibration import samples
from tests.tasks import people
from tests.tasks import test_pose_rig as rig
from tore_core.formats.writing import write
from tore_studio.window.dialogs.models import ask_cameras


def test_a_calibration_beside_the_recording_is_offered_and_a_button_applies_it(start, tmp_path):
    write(samples.every_pixel(), tmp_path / "events.npz")
    calib = samples.calib_txt(tmp_path / "calib.txt")
    app = start()
    app.window.opener.open([str(tmp_path / "events.npz")])
    app.until(lambda: "calib.txt" in app.notice)
    assert not app.viewer.input.filters
    next(each for each in app.window.notices.findChildren(QPushButton) if each.text() == "Undistort").click()
    app.settle()
    assert [(each.name, each.files) for each in app.viewer.input.filters] == [
        ("undistort", {"calibration": str(calib)})
    ]
    assert 20_000 < len(app.viewer.evaluator.node(app.viewer.context().events)) < 40_000 and not app.notice


def test_undistorting_with_no_calibration_nearby_asks_for_the_file(start, tmp_path):
    (tmp_path / "a" / "b" / "c").mkdir(parents=True)
    write(samples.every_pixel(), tmp_path / "a" / "b" / "c" / "events.npz")
    app = start(tmp_path / "a" / "b" / "c" / "events.npz")
    app.trigger("Undistort")
    app.dialog.fileSelected.emit(str(samples.calib_txt(tmp_path / "lens.txt")))
    assert [(each.name, each.enabled) for each in app.viewer.input.filters] == [("undistort", True)]


def test_a_rigs_calibration_is_loaded_for_3d_pose(start, tmp_path):
    paths = tmp_path / "right.npz", tmp_path / "left.npz"
    for path, bearing in zip(paths, rig.BEARINGS[::-1], strict=True):
        write(people.filmed(bearing), path)
    topics = "/left/raw", "/right/raw"
    chain = samples.kalibr(tmp_path / "rig.yaml", "radtan", rig.K, 0 * rig.D, [rig.RELATIVE], rig.SIZE, topics)
    app = start(*paths)
    app.window.layouts.show_preset("pose")
    ask_cameras(app.window, app.viewer, chain)
    app.answer("Use them")
    app.go(people.NOW - app.viewer.context().zero)
    assert [each.camera for each in app.workspace.inputs] == [1, 0]
    assert people.distance(np.asarray(app.content("pose3d").tensor), rig.IN_RIG) < 100
