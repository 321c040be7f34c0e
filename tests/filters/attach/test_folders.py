import av
import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.footage import events_over, numbered, write_images, write_video
from tore_core.errors import ParameterError, ReadError

START = 51_805_200_000
T = START + 50_000 * np.arange(12) + np.arange(12) % 3
EPOCH = 1_600_000_000_000_000


def attached(path, start=START, length=600_000, **values):
    return tc.filter(events_over(start - 1000, start + length), "frames", file=path, **values)


def shown(recording):
    return [int(image[0, 0]) - 10 for image in recording.frames]


def seconds(t):
    return f"{t // 10**6}.{t % 10**6:06d}"


@pytest.mark.parametrize(
    ("place", "heading", "line"),
    [
        ("a/images/timestamp.txt", "", lambda n, t: f"{t}"),
        ("a/images/timestamp.txt", "", lambda n, t: f"{t:.18e}"),
        ("a/timestamps.txt", "", lambda n, t: seconds(t)),
        ("a/timestamps.txt", "\ufeff", lambda n, t: f"{t}000\r"),
        ("a/images.txt", "", lambda n, t: f"{seconds(t)} images/{n}.png"),
        ("a/images/times.csv", "frame,t_us\n", lambda n, t: f"{n},{t}"),
        ("a/images/times.csv", "Bild;Zeit (s)\n", lambda n, t: f"{n}.png;{seconds(t).replace('.', ',')}"),
        ("a/images/times.txt", "#timestamp [ns],filename\n", lambda n, t: f"{t}000,{n}.png"),
        ("a/images/times.txt", "", lambda n, t: f"{n:05d} {seconds(t)} 12.5"),
    ],
)
def test_the_lists_that_data_sets_have(tmp_path, place, heading, line):
    folder = write_images(tmp_path / "a/images", numbered(12))
    (tmp_path / place).write_text(heading + "".join(line(n, int(t)) + "\n" for n, t in enumerate(T)) + "\n", "utf-8")
    recording = attached(folder)
    assert (recording.frames.t.tolist(), shown(recording)) == (T.tolist(), list(range(12)))
    assert recording.frames.exposure is None and recording.notes == []


def test_dsec_has_its_times_two_folders_up_and_its_exposures_one(tmp_path):
    folder = write_images(tmp_path / "images/left/rectified", numbered(12))
    (tmp_path / "images/timestamps.txt").write_text("\n".join(map(str, T)))
    assert (attached(folder).frames.t == T).all()
    rows = "".join(f"{t - 700}, {t + 800}\n" for t in T)
    (folder.parent / "exposure_timestamps.txt").write_text(
        "# exposure_start_timestamp_us, exposure_end_timestamp_us\n" + rows
    )
    frames = attached(folder).frames
    assert (frames.t == T + 50).all() and (frames.exposure == 1500).all()


def test_a_list_that_names_its_images_can_be_attached_itself(tmp_path):
    write_images(tmp_path / "my images", numbered(12))
    (tmp_path / "list.txt").write_text("".join(f"{seconds(int(T[n]))} my images\\{n}.png\n" for n in (7, 2, 11)))
    recording = attached(tmp_path / "list.txt")
    assert (recording.frames.t.tolist(), shown(recording)) == (T[[2, 7, 11]].tolist(), [2, 7, 11])


@pytest.mark.parametrize(
    "name", [lambda n, t: f"{t}000.png", lambda n, t: f"{seconds(t).rstrip('0')}.png", lambda n, t: f"cam0_{n}_{t}.PNG"]
)
def test_times_in_the_names(tmp_path, name):
    times = [EPOCH + 50_000 * n + 10_000 for n in range(12)]
    recording = attached(write_images(tmp_path, numbered(12), [name(*each) for each in enumerate(times)]), EPOCH)
    assert (recording.frames.t.tolist(), shown(recording)) == (times, list(range(12)))


def test_counted_names_need_a_rate_and_one_image_stands_for_its_folder(tmp_path):
    write_images(tmp_path, numbered(12), [f"frame{5 * n}.png" for n in range(12)])
    (tmp_path / "._frame0.png").write_bytes(b"left by macOS")
    with pytest.raises(ParameterError, match="Nothing says when"):
        attached(tmp_path)
    recording = attached(tmp_path / "frame10.png", rate=20, offset=-5)
    assert recording.frames.t.tolist() == [recording.start - 5 + 50_000 * n for n in range(12)]
    assert shown(recording) == list(range(12))


def test_counts_that_differ_get_a_sentence(tmp_path):
    (write_images(tmp_path, numbered(12)) / "timestamp.txt").write_text("\n".join(map(str, T[:11])))
    with pytest.raises(ReadError, match=r"has 11 times, but .* has 12 frames"):
        attached(tmp_path)


def test_a_unit_that_nothing_settles_gets_a_sentence(tmp_path):
    (write_images(tmp_path, numbered(12)) / "timestamp.txt").write_text("\n".join(str(2000 * n) for n in range(12)))
    with pytest.raises(ParameterError, match="milliseconds or microseconds"):
        attached(tmp_path)
    assert np.diff(attached(tmp_path, time_unit="us").frames.t).tolist() == [2000] * 11
    assert np.diff(attached(tmp_path, length=20_000_000).frames.t).tolist() == [2_000_000] * 11


@pytest.mark.parametrize(
    ("text", "words"), [("1.5\n1.4\n1.6", "frame 2"), ("1.4\nnan\n1.6", "Line 2"), ("", "no times")]
)
def test_a_faulty_list_is_explained(tmp_path, text, words):
    (write_images(tmp_path, numbered(3)) / "timestamp.txt").write_text(text)
    with pytest.raises(ReadError, match=words):
        attached(tmp_path)


def test_a_video_takes_the_list_beside_it(tmp_path):
    (tmp_path / "a.mkv.times.csv").write_text("frame,t_us\n" + "".join(f"{n},{t}\n" for n, t in enumerate(T)))
    assert (attached(write_video(tmp_path / "a.mkv", numbered(12))).frames.t == T).all()


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_grey(tmp_path, suffix):
    image = np.random.default_rng(0).integers(0, 4096, (24, 32), np.uint16)
    frames = attached(write_images(tmp_path, [image], [f"0.{suffix}"]), rate=1).frames
    assert frames[0].dtype == np.uint16 and (frames[0] == image).all()
    assert np.allclose(frames.levels(0), image / 4095)


def test_sixteen_bit_colour_keeps_its_low_bits_when_it_is_scaled_down(tmp_path):
    image = np.random.default_rng(0).integers(0, 4096, (24, 32, 3), np.uint16)
    coder = av.CodecContext.create("png", "w")
    coder.width, coder.height, coder.pix_fmt = 64, 48, "rgb48be"
    frame = av.VideoFrame.from_ndarray(image.repeat(2, 0).repeat(2, 1), "rgb48le")
    (tmp_path / "0.png").write_bytes(b"".join(map(bytes, [*coder.encode(frame), *coder.encode()])))
    assert (attached(tmp_path, rate=1).frames[0] == image).all()


def test_a_photo_is_turned_upright(tmp_path):
    image, exif = np.random.default_rng(0).integers(0, 255, (32, 24), np.uint8), Image.Exif()
    exif[0x112] = 6
    Image.fromarray(image).save(tmp_path / "0.png", exif=exif)
    assert (attached(tmp_path, rate=1).frames[0] == np.rot90(image, -1)).all()


def test_an_image_of_another_size_is_named(tmp_path):
    write_images(tmp_path, [*numbered(1), *numbered(1, (8, 8)), *numbered(1)])
    with pytest.raises(ReadError, match=r"1\.png is 8×8"):
        attached(tmp_path, rate=1).frames[1]
