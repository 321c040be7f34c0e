"""The unit, the origin, the columns and the polarity of tables that do not state them."""

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats.options import AmbiguousError

RUN = samples.events(20_000, step=10)  # 90 ms, with some 25 ms between events at a pixel
T, X, Y, P = samples.wide(RUN)
EPOCH = 1_700_000_000_000_000
SIZE = {"width": 240, "height": 180}


@pytest.fixture
def opened(tmp_path):
    def save_and_open(options=None, **arrays):
        np.savez(tmp_path / "a.npz", **{"t": T, "x": X, "y": Y, "p": P} | arrays)
        return tc.open(tmp_path / "a.npz", **options or {})

    return save_and_open


def at(t):
    return tc.Events(t, RUN.x, RUN.y, RUN.p)


def changed(column, rows, value):
    column = column.copy()
    column[rows] = value
    return column


def test_vid2es_layout_is_nanoseconds_where_the_events_agree(opened):
    assert_same(opened(t=T * 1000, p=2 * P - 1), RUN)


def test_vid2es_layout_is_asked_about_where_both_units_are_possible(opened):
    with pytest.raises(AmbiguousError, match="--time-unit ns or --time-unit us"):
        opened(t=T * 50, p=2 * P - 1)


def test_microseconds_in_vid2es_layout_stay_so_where_no_pixel_is_that_quick(opened):
    assert_same(opened(p=2 * P - 1), RUN)


@pytest.mark.parametrize("slower", [1, 10, 100])
@pytest.mark.parametrize("scale", [1, 1e-6])
def test_ordinary_microseconds_and_seconds_raise_no_question(opened, slower, scale):
    t = T * slower + np.arange(len(T)) // 2000
    assert_same(opened(t=t * scale), at(t))


@pytest.mark.parametrize("rows, slower, more", [(20_000, 1, {}), (20_000, 10, SIZE), (20_000, 30, {}), (3000, 10, {})])
def test_whole_milliseconds_are_not_taken_for_microseconds(opened, rows, slower, more):
    run = at(T * slower // 1000 * 1000)[:rows]
    if slower == 30:  # too few events a second to tell from, but each pixel fires often
        run = tc.Events(run.t, run.x // 8 + 200, run.y // 8 + 150, run.p)
    arrays = vars(run) | {"t": run.t // 1000} | more
    with pytest.raises(AmbiguousError, match="--time-unit ms"):
        opened(**arrays)
    assert_same(opened({"time_unit": "ms"}, **arrays), run)


def test_a_hot_pixel_casts_no_doubt_on_microseconds(opened):
    t, hot = T // 8, np.arange(len(T)) % 2 == 1
    assert opened(t=t, x=changed(X, hot, 5), y=changed(Y, hot, 5)).events().t.tolist() == t.tolist()


def test_a_list_of_frames_beside_the_file_settles_a_doubt(opened, tmp_path):
    (tmp_path / "timestamps.txt").write_text("0.0\n0.05\n0.1\n")
    assert_same(opened(t=T * 1000), RUN)
    assert_same(opened(t=T / 1000), RUN)
    assert_same(opened(), RUN)
    (tmp_path / "timestamps.txt").write_text("0.0\n0.5\n3600.0\n")  # these could be the first events of an hour
    assert_same(opened(), RUN)


@pytest.mark.parametrize("unit, t, expected", [
    ("10ms", T // 100, T // 100 * 10_000),
    ("0.5 µs", T * 2, T),
    ("100ns", (T + EPOCH) * 10, T + EPOCH),
    ("2.5us", T * 2, T * 5),
])  # fmt: skip
def test_the_unit_may_be_any_length(opened, unit, t, expected):
    assert_same(opened({"time_unit": unit}, t=t), at(expected))


@pytest.mark.parametrize("unit", ["0ms", "-1ms", "10", "1e99s"])
def test_a_unit_must_be_a_length_of_time(opened, unit):
    with pytest.raises(tc.ToreError, match="a length such as 10ms"):
        opened({"time_unit": unit})


@pytest.mark.parametrize("scale", [1e-6, 1, 1e3])
@pytest.mark.parametrize("saved_as", [np.float32, np.float64])
def test_dates_that_went_through_float32_are_refused(opened, scale, saved_as):
    with pytest.raises(tc.ToreError, match="float32, which has lost the times"):
        opened(t=((T + EPOCH) * scale).astype(np.float32).astype(saved_as))


def test_float32_that_is_merely_coarse_gets_a_note(opened):
    assert noted(opened(t=(T / 1e6 + 9000).astype(np.float32)), "float32").endswith("980 µs.")


def test_only_our_version_switches_the_checks_off(opened):
    more = SIZE | {"frames": np.zeros((1, 180, 240), np.uint8), "label": P}
    late = np.array([EPOCH + 5000]) * 1000
    more |= {"frame_t": late, "imu_t": late, "imu_acceleration": [[0, 1, 0]], "imu_rotation": [[0, 0, 9]]}
    recording = opened(t=(T + EPOCH) * 1000, x=X + 1, y=Y + 1, **more)
    assert_same(recording, at(T + EPOCH))
    assert recording.frames.t.tolist() == recording.imu.t.tolist() == [EPOCH + 5000]
    assert recording.labels.tolist() == P.tolist()
    ours = opened(t=T * 1000, x=X + 1, y=Y + 1, width=241, height=181, tore_version=1)
    assert_same(ours, tc.Events(T * 1000, X + 1, Y + 1, P))


@pytest.mark.parametrize("row", [0, 7000, -1])
@pytest.mark.parametrize("t, stray, start", [((T + EPOCH) * 1000, 0, EPOCH), (T, EPOCH * 1000, 0), (T / 1e6, 9e9, 0)])
def test_a_stray_time_does_not_steer_the_unit(opened, row, t, stray, start):
    assert np.isin(np.delete(T, row) + start, opened(t=changed(t, row, stray)).events().t).all()


@pytest.mark.parametrize("size", [{}, SIZE])
@pytest.mark.parametrize("stray", [0, -1, 60_000, np.nan])
def test_a_stray_pixel_does_not_steer_the_origin(opened, stray, size):
    assert_same(opened(x=changed(X + 1.0, 50, stray), y=Y + 1, **size), RUN[np.arange(len(T)) != 50])


@pytest.mark.parametrize("x, y", [(1, 1), (240, 50)])
def test_a_stray_pixel_does_not_make_a_table_count_from_one(opened, x, y):
    run = RUN[(X > 30) & (X < 200) & (Y > 30) & (Y < 150)]
    events = opened(**vars(run) | {"x": changed(run.x, -1, x), "y": changed(run.y, -1, y)}, **SIZE).events()
    assert_same(events[: len(run) - 1], run[:-1])


@pytest.mark.parametrize("column, stray", [(0, 60_000), (1, -9999), (2, 7), (2, 2)])
def test_a_stray_value_does_not_hide_which_column_is_which(tmp_path, column, stray):
    np.save(tmp_path / "a.npy", changed(np.stack([X, Y, P, T], axis=1), (50, column), stray))
    recording = tc.open(tmp_path / "a.npy")
    assert_same(recording, RUN[np.arange(len(T)) != 50])
    assert noted(recording, "dropped").endswith(" 1.")


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
def test_minus_one_in_an_unsigned_column_is_off(opened, dtype):
    assert_same(opened(p=(2 * P - 1).astype(dtype)), RUN)


MANY = np.arange(len(T)) % 100


@pytest.mark.parametrize(
    "rule, p", [("odd", MANY * 2 + P), ("high", MANY + 128 * P), ("positive", MANY / 200 + P - 0.7)]
)
def test_a_polarity_of_many_values_is_asked_about(opened, rule, p):
    with pytest.raises(AmbiguousError, match=f"--polarity {rule}"):
        opened(p=p)
    assert_same(opened({"polarity": rule}, p=p), RUN)


@pytest.mark.parametrize("fraction", [0, 5])
def test_scaled_coordinates_are_asked_about(opened, fraction):
    arrays = {"x": X * 32 + fraction * P, "y": Y * 32}
    with pytest.raises(AmbiguousError, match="--pixel-steps 32") as raised:
        opened(**arrays)
    answer = next(options for _, options in raised.value.candidates if options == {"pixel_steps": "32"})
    assert_same(opened(answer, **arrays), RUN)


@pytest.mark.parametrize("less", [0, 1])
def test_fractions_of_the_sensor_need_its_size(opened, less):
    arrays = {"x": X / (240 - less), "y": Y / (180 - less)}
    with pytest.raises(tc.ToreError, match="--size"):
        opened(**arrays)
    assert_same(opened({"size": (240, 180)}, **arrays), RUN)


def test_dense_nanoseconds_that_would_last_hours_are_asked_about(tmp_path):
    run = samples.events(300_000, (640, 480), step=800)  # 2.5 million events a second
    first = np.rec.fromarrays(run.columns, names="t,x,y,p")
    rows = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", first.dtype, (10_000_000,))  # a sparse file
    rows[: len(run)] = first
    del rows
    with pytest.raises(AmbiguousError, match="nanoseconds"):
        tc.open(tmp_path / "a.npy")
