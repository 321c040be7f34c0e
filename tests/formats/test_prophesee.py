from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats import reading
from tore_core.formats.options import check_options
from tore_core.formats.prophesee import evt
from tore_core.formats.writing import write


def evt3_by_the_book(words):
    """Events and triggers, one word at a time, as Prophesee's documentation and OpenEB have it."""
    events, triggers = [], []
    high, low, wraps, y, base, polarity = None, 0, 0, 0, 0, 0
    for word in words:
        kind, value = word >> 12, word & 0xFFF
        if kind == 8:
            wraps += high is not None and high - value >= 2048
            high, low = value, low * (value == high)
        if high is None:
            continue
        t = wraps * 2**24 + high * 4096 + low
        if kind == 0:
            y = value & 2047
        elif kind == 2:
            events.append((t, value & 2047, y, value >> 11))
        elif kind == 3:
            base, polarity = value & 2047, value >> 11
        elif kind in (4, 5):
            width = 12 if kind == 4 else 8
            events += [(t, base + bit, y, polarity) for bit in range(width) if value >> bit & 1]
            base += width
        elif kind == 6:
            low = value
        elif kind == 10:
            triggers.append((t, value >> 8, value & 1))
    return events, triggers


WORDS = st.tuples(
    st.sampled_from([0, 2, 2, 3, 4, 5, 6, 7, 8, 8, 10, 14, 15]), st.sampled_from([0, 1, 77, 2047, 2500, 4095])
)


@given(st.lists(WORDS, max_size=300), st.integers(1, 300), st.integers(1, 5))
def test_evt3_is_the_same_however_it_is_cut_into_blocks_and_threads(pairs, block, cores):
    words = np.array([kind << 12 | value for kind, value in pairs], np.uint16)
    target = reading.Reading(Path(__file__), check_options({"clock": "stored"}), {})
    decoder = evt.Decoder(target, "3")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evt, "CORES", cores)
        patch.setattr(evt, "_PART_WORDS", 1)
        for first in range(0, len(words), block):
            decoder.feed(words[first : first + block])
    events, triggers = evt3_by_the_book(words.tolist())
    assert list(zip(*target._run(0, target.unchecked).columns, strict=True)) == events
    found = target.extras.arrays(target.clock)
    assert list(zip(*(found[f"triggers{i}"] for i in range(3)), strict=True)) == sorted(
        triggers, key=lambda one: one[0]
    )


@pytest.mark.parametrize("name, version", [("a.raw", "evt2"), ("a.raw", "evt3"), ("a.dat", "dat1"), ("a.dat", "dat2")])
def test_what_faery_writes_is_read_with_its_time_origin(tmp_path, name, version):
    pytest.importorskip("faery")
    run = samples.events(start=1_600_000_000_000_000)
    samples.faery_stream(run).to_file(tmp_path / name, version=version)
    recording = tc.open(tmp_path / name)
    assert_same(recording, run)
    assert (recording.width, recording.height, recording.notes) == (240, 180, [])


def test_evt3_wraps_are_undone_and_counted(tmp_path):
    highs = [4000, 4095, 0, 2000, 4095, 1]
    words = [word for high in highs for word in (0x8000 | high, 0x6005, 7, 0x2803)]
    (tmp_path / "a.raw").write_bytes(samples.raw_header("3.0") + np.array([0x2001, *words], "<u2").tobytes())
    recording = tc.open(tmp_path / "a.raw")
    laps = [0, 0, 1, 1, 1, 2]
    assert recording.events().t.tolist() == [
        lap * 2**24 + high * 4096 + 5 for lap, high in zip(laps, highs, strict=True)
    ]
    assert noted(recording, "24-bit").endswith("2.")
    assert noted(recording, "before the first time word").endswith("1.")


def test_evt2_runs_on_past_its_34_bits(tmp_path, monkeypatch):
    monkeypatch.setattr(evt, "_PART_WORDS", 100)
    run = samples.events(start=2**34 - 10_000)
    (tmp_path / "a.raw").write_bytes(samples.raw_header("2.0") + samples.evt2_words(run).tobytes())
    assert_same(tc.open(tmp_path / "a.raw"), run)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("order", ["little", "legacy"])
def test_evt21_vectors_and_triggers(tmp_path, order, stated):
    halves = [(8 << 28 | 3, 0), (1 << 28 | 5 << 22 | 64 << 11 | 9, 1 | 1 << 31), (10 << 28 | 6 << 22 | 2 << 8 | 1, 0)]
    halves += [(7 << 22 | 32 << 11 | 10, 6)]
    words = np.array(halves, "<u4")[:, :: 1 if order == "legacy" else -1]
    (tmp_path / "a.raw").write_bytes(
        samples.raw_header("2.1", extra=f"% endianness {order}\n" * stated) + words.tobytes()
    )
    recording = tc.open(tmp_path / "a.raw")
    assert_same(recording, tc.Events([197, 197, 199, 199], [64, 95, 33, 34], [9, 9, 10, 10], [1, 1, 0, 0]))
    assert [one.tolist() for one in vars(recording.triggers).values()] == [[198], [2], [True]]


def test_data_that_begins_with_a_percent_sign_is_not_header(tmp_path):
    words = np.array([0x8025, 0x600A, 7, 0x2803], "<u2")
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% plugin_name hal_plugin_imx636_evk4\n" + words.tobytes())
    (tmp_path / "a.bias").write_text("12    % bias_diff_on\n")
    recording = tc.open(tmp_path / "a.raw")
    assert_same(recording, tc.Events([0x2500A], [3], [7], [1]))
    assert (recording.width, recording.source.details["bias_diff_on"]) == (1280, "12")


def test_dat_times_wrap_at_32_bits(tmp_path):
    run = samples.events(start=2**32 - 10_000)
    (tmp_path / "a.dat").write_bytes(samples.dat(run))
    recording = tc.open(tmp_path / "a.dat")
    assert_same(recording, run)
    assert noted(recording, "32-bit").endswith("1.")


def test_evt3_with_as_many_wraps_as_its_words_can_hold(tmp_path):
    words = np.array([0x8FFF, 0x8000] * 1000 + [7, 0x2803], "<u2")
    (tmp_path / "a.raw").write_bytes(samples.raw_header("3.0") + words.tobytes())
    assert tc.open(tmp_path / "a.raw").start == 1000 * 2**24


def evt3_words(run):
    t, x, y, p = samples.wide(run)
    return np.stack([0x8000 | t >> 12 & 0xFFF, 0x6000 | t & 0xFFF, y, 0x2000 | p << 11 | x], axis=1).astype("<u2")


def evt21_words(run):
    t, x, y, p = samples.wide(run)
    halves = [0 * t, 8 << 28 | t >> 6, 1 << x % 32, p << 28 | (t & 63) << 22 | x // 32 * 32 << 11 | y]
    return np.stack(halves, axis=1).astype("<u4")


@pytest.mark.parametrize("version, encode", [("2", samples.evt2_words), ("2.1", evt21_words), ("3", evt3_words)])
def test_words_with_no_header_are_read_with_the_option_that_the_refusal_names(tmp_path, version, encode):
    run = samples.events()
    for name in ("a.raw", "a.bin"):
        (tmp_path / name).write_bytes(encode(run).tobytes())
    with pytest.raises(tc.ToreError, match=f"add --evt {version},"):
        tc.open(tmp_path / "a.raw")
    with pytest.raises(tc.ToreError, match="add --format raw"):
        tc.open(tmp_path / "a.bin")
    assert_same(tc.open(tmp_path / "a.raw", evt=version), run)
    assert_same(tc.open(tmp_path / "a.bin", format="raw"), run)


@pytest.mark.parametrize("start, high", [(1_000_000, 3000), (12_000_000, 0)])
@pytest.mark.parametrize("place", [0, 1500, 2998])
def test_a_damaged_time_word_is_no_wrap(tmp_path, start, high, place):
    run = samples.events(start=start, step=1000)
    words = evt3_words(run)
    words[place, 0] = 0x8000 | high
    (tmp_path / "a.raw").write_bytes(samples.raw_header("3.0") + words.tobytes())
    np.testing.assert_allclose(tc.open(tmp_path / "a.raw").events().t, run.t, rtol=0, atol=4096)


def test_an_ncars_sample_is_as_large_as_its_events_reach(tmp_path):
    run = samples.events(size=(54, 61))
    header = b"% Data file containing N9Chronocam7Event2dE events.\n% Version 2\n\0\x08"
    (tmp_path / "a.dat").write_bytes(header + samples.dat(run)[-8 * len(run) :])
    assert_same(recording := tc.open(tmp_path / "a.dat"), run)
    assert (recording.width, recording.height) == (54, 61)


@pytest.mark.parametrize("start", [9_000_000, 913_000_000, 1_600_000_000_000_000])
def test_written_raw_begins_with_the_time_of_its_first_event(tmp_path, start):
    """OpenEB plays from the first TIME_HIGH word."""
    run = samples.events(start=start, step=30_000)
    write(samples.recording(run), tmp_path / "a.raw")
    words = np.frombuffer((tmp_path / "a.raw").read_bytes().partition(b"% end\n")[2], "<u2")
    events, _ = evt3_by_the_book(words.tolist())
    assert 0 <= events[0][0] - (int(words[0]) - 0x8000) * 4096 < 4096
    assert_same(tc.open(tmp_path / "a.raw"), run)
