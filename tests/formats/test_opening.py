import errno
import gc
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba import njit

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats import opening, reading
from tore_core.formats.prophesee import dat
from tore_core.formats.registry import FORMATS
from tore_core.formats.writing import write
from tore_core.recording.notes import ReadWarning

NOISE = np.random.default_rng(0).bytes(50_000)
REFUSED = [
    ("a.raw", b"", "is empty"),
    ("a.aedat4", b"\n<!DOCTYPE html>\n<html>1, 2, 3, 4", "a web page"),
    ("a.h5", b"version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 99\n", "Git LFS pointer"),
    ("a.aedat", b"Rar!\x1a" + NOISE, "unpack it"),
    ("a.raw", b"% evt 3.0\n% geometry 99999x99999\n% end\n", "claims a sensor of 99999×99999"),
    ("a.raw", b"% evt 3.0\n% end\n", "holds no events"),
    ("a.raw", b"% format EVT4;height=720;width=1280\n% end\n" + NOISE, "EVT4"),
    ("a.txt", b"Dear diary,\ntoday 3 things happened.\n", "not an event recording"),
    ("a.csv", b"t,x,y\n1,2,3\n", "no column holds a polarity"),
    ("a.csv", b"t,x,y,p\n1,2,3\n", "without all four"),
    ("a.csv", "1,2,3,1\n".encode("utf-16"), "save it as UTF-8"),
    ("a.csv", "t;x;y;p\n2\xa0701;0;0;0\n".encode(), "digits in groups"),
    ("a.xyz", NOISE, "not in a known event format"),
    *((f"a{one.extensions[0]}", NOISE, f"a{one.extensions[0]} ") for one in FORMATS),
]


@pytest.mark.parametrize("name, data, words", REFUSED, ids=[f"{name} {words}" for name, _, words in REFUSED])
def test_what_is_no_recording_gets_one_sentence(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(tc.ToreError, match=words) as raised:
        tc.open(tmp_path / name)
    assert "\n" not in str(raised.value)


def test_a_missing_file_a_bare_folder_and_bad_options(tmp_path):
    for path, options, words in [
        (tmp_path / "lost.raw", {}, "does not exist"),
        (tmp_path, {}, "is a folder"),
        (tmp_path, {"size": (0, 5)}, "out of range"),
        (tmp_path, {"time_unit": "days"}, "one of s, ms"),
        (tmp_path, {"colour": 1}, "no parameter 'colour'"),
    ]:
        with pytest.raises(tc.ToreError, match=words):
            tc.open(path, **options)


def test_the_content_decides_the_format_and_not_the_name(tmp_path):
    (tmp_path / "a.raw").write_bytes(samples.dat(run := samples.events()))
    assert_same(tc.open(tmp_path / "a.raw"), run)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("flip_x, flip_y", [(False, False), (True, False), (False, True)])
def test_events_and_frames_turn_together(tmp_path, flip_x, flip_y, rotate):
    image = np.arange(12, dtype=np.uint8).reshape(3, 4)
    y, x = np.divmod(np.arange(12), 4)
    write(
        tc.from_arrays(t=range(12), x=x, y=y, p=x % 2, width=4, height=3, frames=[image], frame_t=[0]),
        tmp_path / "a.npz",
    )
    recording = tc.open(tmp_path / "a.npz", flip_x=flip_x, flip_y=flip_y, rotate=rotate, invert=True)
    expected, events = (
        np.rot90(image[:: -1 if flip_y else 1, :: -1 if flip_x else 1], -rotate // 90),
        recording.events(),
    )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(recording)).frames[0], expected)
    assert (recording.height, recording.width) == expected.shape
    assert (expected[events.y, events.x].tolist(), events.p.tolist()) == (list(range(12)), (1 - x % 2).tolist())


def test_a_given_size_stands_and_what_lies_outside_is_counted(tmp_path):
    (tmp_path / "a.dat").write_bytes(samples.dat(run := samples.events()))
    recording = tc.open(tmp_path / "a.dat", size=(100, 200))
    assert_same(recording, run[run.x < 100])
    assert noted(recording, "outside the 100×200 sensor").endswith(f" {np.sum(run.x >= 100):,}.")


@pytest.fixture
def growing(tmp_path, monkeypatch):
    """A file of many blocks with no stated size, whose early events would fit a smaller sensor."""
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1 << 17)
    monkeypatch.setattr(opening, "SNAPSHOT_SECONDS", 0)
    run = samples.events(300_000)
    run.x[:150_000] %= 100
    run.y[:150_000] %= 100
    (tmp_path / "a.raw").write_bytes(b"% evt 2.0\n% end\n" + samples.evt2_words(run).tobytes())
    return tmp_path / "a.raw", run


def test_snapshots_only_grow_and_share_caches_until_the_size_changes(growing):
    path, run = growing
    snapshots, fractions = zip(*opening.load(path), strict=True)
    assert len(snapshots) > 4
    assert list(fractions) == sorted(fractions) and fractions[0] < 0.3 and fractions[-1] == 1
    assert [one.complete for one in snapshots] == [False] * (len(snapshots) - 1) + [True]
    assert len(snapshots[-1]) == len(run)
    for snapshot in snapshots:
        assert_same(snapshot, run[: len(snapshot)])
    assert {one.width for one in snapshots} == {128, 240}
    assert len({(one.width, one.cache) for one in snapshots}) == len({one.cache for one in snapshots}) == 2


def test_a_flip_is_about_the_size_that_the_whole_file_shows(growing):
    path, run = growing
    flipped = tc.Events(run.t, 239 - run.x, run.y, run.p)
    assert_same(tc.open(path, flip_x=True), flipped)
    assert_same(tc.read_events(path, flip_x=True), flipped)


def test_read_events_gives_arrays_of_the_callers_own(growing):
    assert all(column.flags.owndata and column.flags.writeable for column in tc.read_events(growing[0]).columns)


def test_read_events_warns_of_what_is_lost_but_not_of_guesses(tmp_path, recwarn):
    (tmp_path / "a.dat").write_bytes(samples.dat(run := samples.events())[:-3])
    with pytest.warns(ReadWarning, match=r"a\.dat: The file is cut off") as caught:
        assert_same(tc.read_events(tmp_path / "a.dat"), run[:-1])
    assert caught[0].filename == __file__
    np.save(tmp_path / "a.npy", np.stack([run.t, run.x + 1, run.y + 1, run.p + 1], axis=1))
    assert len(tc.open(tmp_path / "a.npy").notes) == 5
    assert_same(tc.read_events(tmp_path / "a.npy"), run)
    assert not recwarn


def fail_to_cache():
    njit(cache=True)(eval("lambda: 0"))  # it has no file to be cached beside


def run_out_of_files():
    raise OSError(errno.EMFILE, "Too many open files")


@pytest.mark.parametrize("fail", [fail_to_cache, run_out_of_files])
@pytest.mark.parametrize("events", [0, 10])
def test_a_failure_of_the_computer_is_not_called_damage(tmp_path, monkeypatch, fail, events):
    def read(reading):
        reading.add(*samples.events()[:events].columns)
        yield 0.5
        fail()

    monkeypatch.setattr(dat, "read", read)
    (tmp_path / "a.dat").write_bytes(samples.dat(samples.events()))
    with pytest.raises(tc.ToreError, match=r"may be sound.*(cannot cache|Too many open)"):
        tc.open(tmp_path / "a.dat")


def test_a_sound_npz_opens_from_two_threads_at_once(bar_file):
    """Python 3.11's `ast` fails if a collection switches to a thread that parses at another depth of its stack."""

    def counts(depth):
        return counts(depth - 1) if depth else {len(tc.open(bar_file)) for _ in range(60)}

    def switch_threads(*_):
        time.sleep(0)

    count, thresholds = len(tc.open(bar_file)), gc.get_threshold()
    gc.callbacks.append(switch_threads)
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(counts, (0, 5))) == [{count}] * 2
    finally:
        gc.callbacks.remove(switch_threads)
        gc.set_threshold(*thresholds)


@pytest.mark.parametrize("extension", ["npz", "h5", "csv", "aedat4", "raw"])
def test_a_file_that_was_written_with_no_events_opens(bar_file, tmp_path, extension):
    write(tc.open(bar_file), path := tmp_path / f"none.{extension}", start=0, end=1)
    recording = tc.open(path)
    assert (len(recording), recording.width, recording.height) == (0, 40, 30) and noted(recording, "no events")
    with pytest.raises(tc.ToreError, match="holds no events"):
        list(opening.load(path))  # the window has nothing to show


def test_what_is_ignored_gets_a_note(tmp_path):
    (tmp_path / "a.dat").write_bytes(samples.dat(run := samples.events()))
    assert noted(tc.open(tmp_path / "a.dat", time_unit="ms"), "--time-unit is for tables")
    np.savez(tmp_path / "a.npz", **vars(run), frames=np.zeros((2, 180, 240), np.uint8))
    assert noted(tc.open(tmp_path / "a.npz"), "Frames with no time").endswith("2.")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [np.array([346, 260]), (np.uint16(346), np.uint16(260))])
def test_a_size_may_come_from_numpy(bar_file, size):
    recording = tc.open(bar_file, size=size)
    assert (recording.width, recording.height) == (346, 260)


def test_the_frames_times_cannot_be_moved_by_accident(bar_file):
    t = tc.open(bar_file).frames.t
    with pytest.raises(ValueError, match="read-only"):
        t -= t[0]


@pytest.mark.parametrize("call", [tc.open, tc.read_events, tc.Denoiser, tc.label_events, lambda a: tc.patches(a, [0])])
def test_the_wrong_kind_of_argument_gets_a_sentence(call):
    with pytest.raises(tc.ToreError, match=r"needs|file's name"):
        call(np.zeros((3, 4)))


def test_a_file_cut_off_inside_its_only_packet_is_not_called_empty(tmp_path):
    x, y, p = np.random.default_rng(0).integers(0, [[64], [48], [2]], (3, 2_000))
    write(tc.from_arrays(t=np.arange(2_000), x=x, y=y, p=p, width=64, height=48), path := tmp_path / "a.aedat4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for read in (tc.open, tc.read_events):
        with pytest.raises(tc.ToreError, match="is cut off, and holds no events"):
            read(path)
