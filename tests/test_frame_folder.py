from pathlib import Path

import pytest

from tore_core import atomic
from tore_core.errors import WriteError
from tore_core.export.video_writers import check_video_output
from tore_core.frame_folder import frame_folder


def export(folder, count, text, force=False, meanwhile=lambda: None):
    check_video_output(folder, force)
    with frame_folder(folder, force) as made:
        for name in names(count):
            (made / name).write_text(text)
        meanwhile()


def names(count):
    return [*(f"frame_{index:06}.png" for index in range(count)), "times.csv"]


def contents(folder):
    return {file.name: file.is_file() and file.read_text() for file in folder.iterdir()}


def test_the_working_folder_is_filled_with_no_use_of_its_parent(tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    beside = []
    export(Path(), 3, "first", meanwhile=lambda: beside.extend(tmp_path.iterdir()))
    assert contents(Path()) == dict.fromkeys(names(3), "first")
    assert beside == [here]
    export(Path(), 2, "second", force=True)
    assert contents(Path()) == dict.fromkeys(names(2), "second")


def test_what_the_system_keeps_on_a_disk_stays(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / ".DS_Store").write_text("view")
    export(tmp_path, 1, "ours", force=True)
    assert contents(tmp_path) == dict.fromkeys(names(1), "ours") | {"lost+found": False, ".DS_Store": "view"}


@pytest.mark.parametrize("there", [False, True])
def test_an_export_that_appears_meanwhile_is_kept(tmp_path, there):
    folder = tmp_path / "frames"
    if there:
        folder.mkdir()
    with pytest.raises(WriteError, match="--force"):
        export(folder, 3, "ours", meanwhile=lambda: export(folder, 2, "theirs"))
    assert contents(folder) == dict.fromkeys(names(2), "theirs")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_cancel_while_filling_brings_back_the_earlier_export(tmp_path, monkeypatch):
    export(tmp_path, 2, "earlier")
    rename = atomic._rename_if_free

    def interrupted(file, target):
        if target.name == "frame_000003.png":
            raise KeyboardInterrupt
        rename(file, target)

    monkeypatch.setattr(atomic, "_rename_if_free", interrupted)
    with pytest.raises(KeyboardInterrupt):
        export(tmp_path, 5, "later", force=True)
    assert contents(tmp_path) == dict.fromkeys(names(2), "earlier")
