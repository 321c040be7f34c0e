"""Files in forms that people have published or reported, each against its row of right values."""

import csv

import pytest

import tore_core as tc
from tests.conftest import SHARED
from tests.formats.samples import noted
from tore_core.formats.options import AmbiguousError

TABLE = SHARED / "recordings/awkward/EXPECTED.tsv"
ROWS = list(csv.DictReader(TABLE.read_text("utf-8").splitlines(), delimiter="\t")) if TABLE.exists() else []
ANSWERS = {
    "nanoseconds_from_zero.npz": {"time_unit": "ns"},
    "polarity_many_values.npz": {"polarity": "positive"},
    "signal_then_noise.npz": {"clock": "sort"},
    "coordinates_times_32.npz": {"pixel_steps": 32},
    "no_polarity.csv": {"columns": "yxt"},
    "evt3_no_header.raw": {"evt": "3"},
}
CAUSES = {"float32_epoch.npy": "float32"}
ALSO = {
    "davis_rising_then_falling.aedat": lambda one: one.triggers.rising.tolist() == [True, False],
    "v2e_labelled.aedat": lambda one: not len(one.triggers) and (one.labels == 0).sum() == 1173,
    "v2e_labelled.txt": lambda one: (one.labels == 0).sum() == 1173,
    "dvsnoise20_layout.mat": lambda one: len(one.imu) == 5 and one.frames.exposure.tolist() == [5000] * 6,
    "one_zero_time.npz": lambda one: 9.9e6 < one.end - one.start < 10.1e6,
    "stale_one.aedat": lambda one: 1.9e6 < one.end - one.start < 2.1e6,
    "two_joined.aedat4": lambda one: noted(one, "joined"),
}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_an_awkward_file_has_its_rows_outcome_and_values(row):
    name, outcome = row["path"], row["outcome"]
    path = TABLE.parent / name
    if name in CAUSES:
        with pytest.raises(tc.ToreError, match=CAUSES[name]):
            tc.open(path)
        return
    try:
        recording = tc.open(path)
        assert outcome in ("read", "read or ask", "note")
    except tc.ToreError as refusal:
        assert outcome in ("ask", "read or ask", "option"), refusal
        assert outcome == "option" or isinstance(refusal, AmbiguousError)
        ((option, value),) = ANSWERS[name].items()
        assert f"--{option.replace('_', '-')} {value}" in str(refusal)
        recording = tc.open(path, **ANSWERS[name])
    events = recording.events()
    found = {"width": recording.width, "height": recording.height, "frames": len(recording.frames)}
    found |= {"events": len(recording), "on_events": events.p.sum(), "sum_x": events.x.sum(), "sum_y": events.y.sum()}
    found |= {"t_first_us": recording.start, "t_last_us": recording.end - 1}
    expected = {name: int(row[name]) for name in found if row[name]}
    assert {name: found[name] for name in expected} == expected
    if name in ALSO:
        assert ALSO[name](recording)
