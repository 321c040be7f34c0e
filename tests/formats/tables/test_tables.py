import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats.options import AmbiguousError
from tore_core.formats.tables import text

RUN = samples.events()


def table(row, run=RUN, head="", end="\n"):
    rows = zip(*(column.tolist() for column in run.columns), strict=True)
    return head + "".join(row(*values) + end for values in rows)


def plain(t, x, y, p):
    return f"{t},{x},{y},{p}"


def opened(tmp_path, content, **options):
    (tmp_path / "a.csv").write_bytes(content.encode())
    return tc.open(tmp_path / "a.csv", **options)


AS_SAVED = {
    "seconds": table(lambda t, x, y, p: f"{t / 1e6:.9f} {x} {y} {p}"),
    "x, y, p, t": table(lambda t, x, y, p: f"{x}\t{y}\t{p}\t{t}"),
    "p first": table(lambda t, x, y, p: f"{p}|{t}|{x}|{y}"),
    "signed polarity": table(lambda t, x, y, p: f"{x:5} {y:5} {t:9} {2 * p - 1:+}"),
    "words for polarity": table(lambda t, x, y, p: f"{t}, {x}, {y}, {bool(p)}"),
    "MATLAB's": table(lambda t, x, y, p: f"{x + 1},{y + 1},{p + 1},{t}"),
    "savetxt's": table(lambda t, x, y, p: f"{t / 1e6:.18e} {x:.18e} {y:.18e} {p:.18e}"),
    "decimal commas": table(lambda t, x, y, p: f"{t / 1e6:.6f};{x};{y};{p}".replace(".", ","), head="T;X;Y;P\n"),
    "quoted": table(lambda t, x, y, p: f'"0,{t:06}","{x}","{y}","{p}"', head='"t","x","y","p"\n'),
    "named unit": table(lambda t, x, y, p: f"{y},{x},{t / 1e3},{p}", head="Row,Column,Time (ms),Polarity\n"),
    "nanoseconds": table(lambda t, x, y, p: f"{t}000 {x} {y} {p}", head="# t_ns x y p\n"),
    "Windows": table(plain, head="\ufeffRun 3, lab B\r\n\r\nt,x,y,p\r\n", end="\r\n") + ",,,\r\n\r\n",
    "old Mac": table(plain, end="\r"),
    "no last line break": table(plain)[:-1],
    "comments": table(plain, head="# made today\n", end=" # fine\n% so far\n"),
    "remarks": table(plain, head="t,x,y,p,remark\n", end=",seen 2 times\n"),
    "pandas' index": ",t,x,y,p\n" + "".join(f"{n},{row}\n" for n, row in enumerate(table(plain).split())),
    "pandas' column numbers": table(plain, head="0,1,2,3\n"),
    "pandas' numbers both ways": ",0,1,2,3\n" + "".join(f"{n},{row}\n" for n, row in enumerate(table(plain).split())),
    "camel case": table(lambda t, x, y, p: f"{y},{x},{t}000,{p}", head="yPos,xPos,timeStampNs,Polarity\n"),
    "a row of units": table(lambda t, x, y, p: f"{t / 1e3},{x},{y},{p}", head="t,x,y,p\nms,px,px,\n"),
    "a comment below the header": table(plain, head="t,x,y,p\n# 5 seconds\n"),
    "words first": table(lambda *row: f'"lab 2, left",{plain(*row)}', head="camera,t,x,y,p\n") + "# 3,000 rows, 5\n",
    "cells left empty": table(
        lambda t, x, y, p: f"{t / 1e6:.6f};{'7' * p};{x};{y};{p};{'ok' * p}".replace(".", ","), head="t;id;x;y;p;note\n"
    ),
    "titles that give other sizes": table(plain, head="2024 05\nWindow size 5x5\n# file size: 12,345 bytes\nt,x,y,p\n"),
    "numbers above the header": table(plain, head="biases,1,2,3,4\n10,20,30,1\nt,x,y,p\n"),
    "a column of row numbers": table(lambda *row: f"7,{plain(*row)}", head="Row,t,x,y,p\n"),
    "some names unknown": table(lambda t, x, y, p: f"{t / 1e3},{y},{x},{p}", head="Zeit (ms),y,x,Wert\n"),
    "a unit for a name": table(lambda t, x, y, p: f"{t / 1e3},{x},{y},{p}", head="millis,x,y,p\n"),
    "a unit joined to the name": table(lambda t, x, y, p: f"{t / 1e3},{x},{y},{p}", head="timeMS,x,y,p\n"),
    "a title that speaks of x and y": table(plain, head="# y and x values\n"),
    "a sentence about the columns": table(plain, head="# Format is time (float s), x, y, polarity (0=off, 1=on)\n"),
    "size first": table(plain, head="240 180\n"),
    "fractional pixels": table(lambda t, x, y, p: f"{t} {x + 0.3} {y - 0.2} {p}"),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    recording = opened(tmp_path, AS_SAVED[name])
    assert_same(recording, RUN)
    assert (recording.width, recording.height) == (240, 180)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_lost_micro_sign_does_not_make_seconds(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes(table(plain, head="Time (µs),x,y,p\n").encode(encoding, "replace"))
    assert_same(tc.open(tmp_path / "a.csv"), RUN)


def test_an_empty_cell_is_not_filled_from_the_next_column(tmp_path):
    with pytest.raises(tc.ToreError, match="line 3"):
        opened(tmp_path, "t,x,y,p,remark\n10,5,6,1,fine\n20,,1,0,1\n30,7,8,1,fine\n")


@pytest.mark.parametrize("time", [lambda t: f"{t // 10**6}.{t % 10**6:06}", str, lambda t: f"{t}000"])
def test_dates_keep_their_microseconds(tmp_path, time):
    run = samples.events(start=1_700_000_000_123_456)
    assert_same(opened(tmp_path, table(lambda t, x, y, p: f"{time(t)} {x} {y} {p}", run)), run)


DOUBTS = {
    "--time-unit ns": (table(lambda t, x, y, p: f"{t}000 {x} {y} {p}"), {"time_unit": "ns"}),
    "--time-unit ms": (table(lambda t, x, y, p: f"{t / 1e3} {x} {y} {p}"), {"time_unit": "ms"}),
    "--columns tyxp": (table(lambda t, x, y, p: f"{t} {y} {x} {p}"), {"columns": "tyxp"}),
}


@pytest.mark.parametrize("flag", DOUBTS)
def test_two_plausible_readings_are_put_to_the_user(tmp_path, flag):
    content, answer = DOUBTS[flag]
    with pytest.raises(AmbiguousError, match=flag) as raised:
        opened(tmp_path, content)
    assert list(map(float, raised.value.preview.split()[:4])) == list(map(float, content.split()[:4]))
    assert answer in [options for _, options in raised.value.candidates]
    assert_same(opened(tmp_path, content, **answer), RUN)


def test_what_only_late_rows_reveal_still_holds_for_the_early_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 12)
    run = samples.events()
    run.p[:2000] = 0
    assert_same(opened(tmp_path, table(lambda t, x, y, p: f"{t},{x + 1},{y + 1},{p + 1}", run, "t,x,y,p\n")), run)


def test_events_clear_of_the_edges_are_not_taken_to_count_from_one(tmp_path):
    run = RUN[(RUN.x > 5) & (RUN.y > 5) & (RUN.x <= 128) & (RUN.y < 100)]
    assert_same(opened(tmp_path, table(plain, run)), run)
    assert opened(tmp_path, table(plain, run), origin=1).events().x.tolist() == (run.x - 1).tolist()


@pytest.mark.parametrize("row", ["5,,3,1", "5,3,NaN,1", "5,3,3,1,9", "about 5,3,3,1", '"5,000,000",3,3,1'])
def test_a_faulty_row_is_named(tmp_path, row):
    with pytest.raises(tc.ToreError, match="on line 3,002"):
        opened(tmp_path, table(plain, head="t,x,y,p\n") + f"{row}\n99999,1,1,1\n")


@pytest.mark.parametrize("name, cut", [("seconds", 4), ("x, y, p, t", 3)])
def test_a_last_row_that_is_cut_short_is_left_out(tmp_path, name, cut):
    recording = opened(tmp_path, AS_SAVED[name][:-cut])
    assert_same(recording, RUN[:-1])
    assert noted(recording, "cut off")


def test_the_event_camera_datasets_folder(tmp_path):
    image = np.random.default_rng(0).integers(0, 255, (180, 240), np.uint8)
    (tmp_path / "images").mkdir()
    Image.fromarray(image).save(tmp_path / "images/frame_0.png")
    (tmp_path / "images.txt").write_text("0.004 images/frame_0.png\n0.044 images/lost.png\n")
    (tmp_path / "imu.txt").write_text("0.002 0 9.80665 0 0 0 3.14159265\n")
    run = RUN[(RUN.x < 100) & (RUN.y < 100)]
    (tmp_path / "events.txt").write_text(table(lambda t, x, y, p: f"{t / 1e6:.9f} {x} {y} {p}", run))
    recording = tc.open(tmp_path)
    assert_same(recording, run)
    assert (recording.width, recording.frames.t.tolist()) == (240, [4000])
    np.testing.assert_array_equal(recording.frames[0], image)
    np.testing.assert_allclose([recording.imu.acceleration[0], recording.imu.rotation[0]], [[0, 1, 0], [0, 0, 180]])
    assert noted(recording, "missing").endswith("1.")


T, X, Y, P = RUN.columns
ARRAYS = {
    "records": np.rec.fromarrays([X, Y, P > 0, T], names="x,y,polarity,timestamp", formats=">i2,<i2,?,<u8"),
    "rows": np.stack([X, Y, T / 1e6, 2.0 * P - 1], axis=1),
    "columns": np.stack([T, X, Y, P]),
    "by column in memory": np.stack([T, X, Y, P]).T,
}


@pytest.mark.parametrize("name", ARRAYS)
def test_numpy_arrays_of_any_layout(tmp_path, name):
    np.save(tmp_path / "a.npy", ARRAYS[name])
    np.savez_compressed(tmp_path / "a.npz", event_data=ARRAYS[name], pose=np.eye(4))
    assert_same(tc.open(tmp_path / "a.npy"), RUN)
    assert_same(tc.open(tmp_path / "a.npz"), RUN)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_ever_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")], object)
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "a.npz", events=trap)
    np.savez(tmp_path / "b.npz", **vars(RUN), notes=trap)
    for name in ("a.npy", "a.npz"):
        with pytest.raises(tc.ToreError, match="pickled"):
            tc.open(tmp_path / name)
    assert_same(tc.open(tmp_path / "b.npz"), RUN)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("start, pause", [(2**32 - 10_000, 0), (0, 3_600_000_000)])
def test_a_wrap_or_a_long_pause_casts_no_doubt_on_the_unit(tmp_path, start, pause):
    run = samples.events(start=start)
    run.t[1500:] += pause
    assert_same(opened(tmp_path, table(lambda t, x, y, p: plain(t % 2**32, x, y, p), run)), run)


@pytest.mark.parametrize("row", ['"{:,}",{},{},1', "{:,}\t{}\t{}\t0"])
def test_thousands_separators_are_not_taken_for_decimals(tmp_path, row):
    content = "t_us,x,y,p\n" + "".join(row.format(1_001 + 997 * n, n % 50, n % 30) + "\n" for n in range(200))
    with pytest.raises(AmbiguousError, match="thousands separators") as raised:
        opened(tmp_path, content)
    assert opened(tmp_path, content, **raised.value.candidates[0][1]).events().t[1] == 1_998
