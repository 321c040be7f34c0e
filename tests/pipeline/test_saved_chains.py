import json
import shutil
from pathlib import Path

import pytest

import tore_core as tc
from tests.filters.denoise.samples import same_events
from tests.filters.test_chains import scene
from tore_core.formats.writing import write
from tore_core.pipeline.chains import load_filters
from tore_core.pipeline.specs import FilterSpec
from tore_studio.cli.main import main

HEAD = {"format": "tore-filters", "version": 1}


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rig").mkdir()
    Path("rig/hot.txt").write_text("1,1\n")
    chain = ["mask:file=rig/hot.txt", FilterSpec.of("rotate", enabled=False), ("crop", {"left": 1})]
    tc.save_filters("rig/chain.json", chain)


def expected(hot=1):
    t, x, y, p = scene().events().columns
    return tc.Events(t, x - 1, y, p)[(x >= 1) & ((x != hot) | (y != 1))]


def test_a_chain_moves_with_its_files_or_alone():
    assert [each.enabled for each in load_filters("rig/chain.json")] == [True, False, True]
    shutil.copy("rig/chain.json", "alone.json")
    assert same_events(tc.filter(scene(), "alone.json").events(), expected())
    Path("rig").rename("moved")
    assert same_events(tc.filter(scene(), Path("moved/chain.json")).events(), expected())


def test_version_1_as_a_person_would_write_it():
    filters = [{"name": "mask", "values": {"file": "hot.txt"}}, {"name": "refractory", "values": {"period": "2ms"}}]
    Path("rig/typed.json").write_text(json.dumps(HEAD | {"filters": filters}), "utf-8-sig")
    wanted = FilterSpec.of("mask", {"file": "rig/hot.txt"}), FilterSpec.of("refractory", {"period": 2000})
    assert load_filters("rig/typed.json") == wanted


def test_a_saved_chain_applies_at_its_place_among_the_other_filters():
    write(scene(), "in.npz")
    assert (
        main(
            [
                "convert",
                "in.npz",
                "-o",
                "out.npz",
                "--filter",
                "flip",
                "--filters",
                "rig/chain.json",
                "--filter",
                "flip",
            ]
        )
        == 0
    )
    t, x, y, p = scene().events().columns
    assert same_events(tc.open("out.npz").events(), tc.Events(t, x, y, p)[(x < 6) & ((x != 5) | (y != 1))])


def test_resuming_a_batch_notices_a_changed_chain_or_list(capsys):
    write(scene(), "in.npz")
    job = ["convert", "in.npz", "--to", "npz", "-o", "out", "-j", "1", "--filters", "rig/chain.json"]
    assert main(job) == main(job) == 0 and "1 already done" in capsys.readouterr().err
    assert same_events(tc.open("out/in.npz").events(), expected())
    Path("rig/hot.txt").write_text("2,1\n")
    assert main(job) == 1 and main([*job, "--force"]) == main(job) == 0
    assert same_events(tc.open("out/in.npz").events(), expected(2))
    tc.save_filters("rig/chain.json", ["mask:file=rig/hot.txt", "crop:left=2"], force=True)
    assert main(job) == 1


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ([], "does not say"),
        (HEAD, "Expected `array`"),
        (HEAD | {"version": 2}, "later TORE Studio"),
        (HEAD | {"filters": [{"name": "blur"}]}, "In bad.json: There is no filter 'blur'"),
        (HEAD | {"filters": [{"name": "crop", "left": 3}]}, "unknown field `left`"),
        (HEAD | {"filters": [{"name": "crop", "values": {"left": -1}}]}, "Left must be"),
        (HEAD | {"filters": [{"name": "flip"}] * 65}, "more than 64"),
        (HEAD | {"filters": [{"name": "mask", "files": {"file": "gone.txt"}}]}, "gone.txt"),
    ],
)
def test_a_wrong_file_gets_one_sentence(stored, words, capsys):
    write(scene(), "in.npz")
    Path("bad.json").write_text(json.dumps(stored))
    assert main(["info", "in.npz", "--filters", "bad.json"]) == 1
    assert words in (said := capsys.readouterr().err) and said.count("\n") == 1


def test_saving_replaces_nothing_unasked():
    with pytest.raises(tc.ToreError, match="already exists"):
        tc.save_filters("rig/chain.json", "flip")
    assert len(load_filters("rig/chain.json")) == 3
