import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

import tore_core as tc
from tests.footage import events_over, numbered, write_video
from tore_core.errors import ReadError
from tore_core.formats.footage import video
from tore_core.simulate.video import from_video

B_FRAMES = {"g": "9", "bf": "3", "x264-params": "b-adapt=0:scenecut=0"}
KINDS = {
    "b-frames.mp4": ("libx264", B_FRAMES),
    "b-frames.mkv": ("libx264", B_FRAMES),
    "b-frames.ts": ("libx264", B_FRAMES),
    "b-frames.avi": ("libx264", B_FRAMES),
    "bare.h264": ("libx264", B_FRAMES),
    "open-groups.mp4": ("libx264", B_FRAMES | {"x264-params": "b-adapt=0:scenecut=0:open-gop=1"}),
    "strips.mp4": ("libx264", {"g": "9", "bf": "0", "x264-params": "intra-refresh=1:scenecut=0"}),
    "mpeg4.avi": ("mpeg4", {"g": "9", "bf": "2"}),
    "mpeg2.mpg": ("mpeg2video", {"g": "9", "bf": "2"}),
    "vp9.webm": ("libvpx-vp9", {"g": "9", "deadline": "realtime"}),
}


def sliding(count=45):
    texture = np.random.default_rng(0).integers(0, 255, (12, 16 + count, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    return [texture[:, 2 * n : 2 * n + 64] for n in range(count)]


def straight_through(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def attached(path, size=(64, 48), **values):
    return tc.filter(events_over(0, 2_000_000, size), "frames", file=path, **values)


@pytest.mark.parametrize("name", KINDS)
def test_any_order_and_any_thread_give_what_decoding_straight_through_does(tmp_path, monkeypatch, name):
    monkeypatch.setattr(video, "_RECENT_BYTES", 0)
    codec, options = KINDS[name]
    path = write_video(tmp_path / name, sliding(), codec, "yuv420p", **options)
    expected, frames = straight_through(path), attached(path).frames
    assert frames.t.tolist() == [40_000 * n for n in range(45)]
    order = [*range(44, -1, -1), *np.random.default_rng(1).permutation(45).tolist()]
    with ThreadPoolExecutor(3) as pool:
        found = [*map(frames.__getitem__, order[:45]), *pool.map(frames.__getitem__, order[45:])]
    assert [n for n, image in zip(order, found, strict=True) if (image != expected[n]).any()] == []


def test_playing_forward_decodes_each_packet_once(tmp_path, monkeypatch):
    path, numbers = write_video(tmp_path / "a.mp4", sliding(), "libx264", "yuv420p", **B_FRAMES), []
    decoded = video.decoded
    monkeypatch.setattr(video, "decoded", lambda *given: numbers.append(given[2]) or decoded(*given))
    assert len(list(attached(path).frames)) == 45
    assert len(numbers) <= 46


def test_a_variable_frame_rate_is_kept(tmp_path):
    milliseconds = np.cumsum(np.random.default_rng(0).integers(10, 70, 45))
    path = write_video(tmp_path / "a.mp4", sliding(), "libx264", "yuv420p", milliseconds, **B_FRAMES)
    assert (attached(path).frames.t == (milliseconds - milliseconds[0]) * 1000).all()


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotation_tag_turns_the_frames_as_it_does_the_simulated_events(tmp_path, degrees):
    images = [each[..., 0] for each in sliding(3)]
    path = write_video(tmp_path / "a.mov", images, "png", rotation=degrees)
    simulated = from_video(path)
    frames = tc.filter(simulated, "frames", file=path).frames
    assert (frames[1] == np.rot90(images[1], degrees // 90)).all()
    assert (frames[1] == simulated.frames[1]).all() and (frames.t == simulated.frames.t).all()


def test_sixteen_bits_are_kept(tmp_path):
    images = list(np.random.default_rng(0).integers(0, 1 << 16, (2, 48, 64), np.uint16))
    assert (attached(write_video(tmp_path / "a.mkv", images, pix_fmt="gray16le")).frames[1] == images[1]).all()


def test_a_video_that_is_cut_off_keeps_its_whole_frames(tmp_path):
    path = write_video(tmp_path / "a.mkv", sliding(), "libx264", "yuv420p", **B_FRAMES)
    expected = straight_through(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = attached(path).frames
    assert 15 < len(frames) < 45
    assert all((frames[n] == expected[frames.t[n] // 40_000]).all() for n in reversed(range(len(frames))))


@pytest.mark.parametrize("content", [b"", b"not a video" * 100])
def test_what_is_no_video_gets_a_sentence(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(ReadError, match="cannot be read as a video"):
        attached(tmp_path / "a.mp4")


def test_a_changed_video_is_read_again_and_never_mixed_with_the_old(tmp_path):
    old = attached(path := write_video(tmp_path / "a.mkv", numbered(5)), (32, 24))
    write_video(path, numbered(9)[::-1])
    assert attached(path, (32, 24)).frames[0][0, 0] == 18
    with pytest.raises(ReadError, match="has changed"):
        old.frames[3]


def test_a_pickle_names_the_video_and_a_copy_decodes_it(tmp_path):
    path = write_video(tmp_path / "a.mp4", sliding(), "libx264", "yuv420p", **B_FRAMES)
    recording = tc.filter(attached(path), "flip", axis="x")
    stored = pickle.dumps(recording)
    assert len(stored) < 20_000
    assert (pickle.loads(stored).frames[30] == straight_through(path)[30][:, ::-1]).all()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system does not fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_decodes_for_itself(tmp_path):
    path = write_video(tmp_path / "a.mp4", sliding(), "libx264", "yuv420p", **B_FRAMES)
    frames, expected, context = attached(path).frames, straight_through(path), multiprocessing.get_context("fork")
    same = context.Value("i", 0)

    def count():
        same.value = sum(int((frames[n] == expected[n]).all()) for n in range(45))

    (child := context.Process(target=count, daemon=True)).start()
    child.join(60)
    assert same.value == 45 and (frames[44] == expected[44]).all()
