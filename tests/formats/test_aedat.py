import struct
from datetime import timedelta

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats import reading

DVS128, DAVIS346 = (128, 128), (346, 260)


def opened(tmp_path, data, name="a.aedat", **options):
    (tmp_path / name).write_bytes(data)
    return tc.open(tmp_path / name, **options)


@pytest.mark.parametrize("header, name", [(b"#!AER-DAT1.0\r\n", "a.aedat"), (b"", "a.dat")])
def test_aedat1(tmp_path, header, name):
    run = samples.events(size=DVS128)
    records = np.rec.fromarrays([samples.dvs128_addresses(run), run.t], formats=">u2,>u4")
    recording = opened(tmp_path, header + records.tobytes(), name)
    assert_same(recording, run)
    assert recording.source.format == "aedat1"


def test_a_first_address_that_begins_with_a_hash_is_not_header(tmp_path):
    run = samples.events()
    run.y[0] = 179 - (ord("#") << 2)
    assert_same(opened(tmp_path, samples.aedat2(samples.davis_addresses(run), run.t)), run)


def test_an_unnamed_davis_is_sized_by_all_its_events(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1 << 14)
    run = samples.events(40_000, DAVIS346)
    run.x[:35_000], run.y[:35_000] = 300, 200  # addresses that a DAVIS240 has too
    recording = opened(tmp_path, samples.aedat2(samples.davis_addresses(run, DAVIS346), run.t, chip=""))
    assert_same(recording, run)
    assert (recording.width, recording.height) == DAVIS346


def test_dhp19s_four_cameras_are_four_streams(tmp_path):
    run, camera = samples.events(size=DAVIS346), np.arange(3000) % 4
    chip = "ch.unizh.ini.jaer.chip.multicamera.MultiDAVIS346BCameraChip"
    data = samples.aedat2(samples.davis_addresses(run, DAVIS346) | camera, run.t, chip)
    assert noted(opened(tmp_path, data), "first of 4 streams")
    for index in range(4):
        assert_same(opened(tmp_path, data, stream=index), run[camera == index])


def readout(values, kind, t):
    """Column by column, with y = 0 at the bottom."""
    x, y = np.mgrid[:240, :180].reshape(2, -1)
    return 1 << 31 | y << 22 | x << 12 | kind << 10 | values[179 - y, x], np.full(len(x), t)


def test_aedat2_frames_triggers_and_imu_lie_between_the_events(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1 << 16)
    run, random = samples.events(), np.random.default_rng(1)
    images, reset = random.integers(0, 500, (3, 180, 240)), random.integers(600, 1000, (180, 240))
    parts = [(samples.davis_addresses(run), run.t), ([0x403, 0x402], [1500, 1600])]
    for index, image in enumerate(images):
        parts += [readout(reset, 0, 10_000 * index), readout(reset - image, 1, 10_000 * index + 4000)]
    parts[2] = tuple(column[20_000:] for column in parts[2])  # recording began during the first readout
    imu = np.array([0, -4096, 0, 99, 0, 0, 16384]) & 0xFFFF
    parts.append((1 << 31 | np.arange(7) << 28 | imu << 12 | 3 << 10, [7000] * 7))
    addresses, t = map(np.concatenate, zip(*parts, strict=True))
    order = t.argsort(kind="stable")
    recording = opened(tmp_path, samples.aedat2(addresses[order], t[order]))
    assert_same(recording, run)
    np.testing.assert_array_equal(list(recording.frames), images[1:] * 64)
    assert (recording.frames.t.tolist(), recording.frames.exposure.tolist()) == ([12_000, 22_000], [4000, 4000])
    assert noted(recording, "Incomplete frames").endswith("1.")
    assert recording.triggers.rising.tolist() == [True, False]
    assert (recording.imu.acceleration.tolist(), recording.imu.rotation.tolist()) == ([[0, -1, 0]], [[0, 0, 500]])


def test_triggers_follow_the_events_across_a_wrap(tmp_path):
    run = samples.events(size=DVS128, start=2**32 - 15_000)
    addresses = samples.dvs128_addresses(run)
    pulses = np.isin(np.arange(len(run)), [5, 2900])
    addresses[pulses] = 0x8000
    recording = opened(tmp_path, samples.aedat2(addresses, run.t, "DVS128"))
    assert_same(recording, run[~pulses])
    np.testing.assert_array_equal(recording.triggers.t, run.t[pulses])


def test_aedat31_with_its_clock_wrap_frame_imu_and_trigger(tmp_path):
    run = samples.events(start=2**31 - 10_000)
    early, image = run.t < 2**31, np.arange(180 * 240, dtype="<u2").reshape(180, 240)
    frame = struct.pack("<9i", 1 | 1 << 1, 90, 400, 100, 300, 240, 180, 0, 0) + image.tobytes()
    data = samples.aedat3(
        samples.aedat3_packet(1, 8, samples.libcaer_events(run[early]) + bytes(8)),
        samples.aedat3_packet(2, len(frame), frame, wraps=1),
        samples.aedat3_packet(3, 36, struct.pack("<Ii7f", 1, 50, 1, 2, 3, 4, 5, 6, 30), wraps=1),
        samples.aedat3_packet(0, 8, struct.pack("<4I", 1, 60, 3 << 1 | 1, 70), wraps=1),
        samples.aedat3_packet(1, 8, samples.libcaer_events(run[~early]), wraps=1),
        chip="DAVIS240C",
    )
    recording = opened(tmp_path, data)
    assert_same(recording, run)
    assert noted(recording, "invalid").endswith("1.")
    np.testing.assert_array_equal(recording.frames[0], image)
    assert [one.t.tolist() for one in (recording.frames, recording.imu, recording.triggers)] == [
        [2**31 + t] for t in (200, 50, 70)
    ]
    assert recording.imu.rotation.tolist() == [[4, 5, 6]]
    cut = opened(tmp_path, data[:-83])
    assert_same(cut, run[:-11])
    assert noted(cut, "cut off")


def written_by_dv(path, run, image, compression="LZ4"):
    dv = pytest.importorskip("dv_processing")
    config = dv.io.MonoCameraWriter.DAVISConfig("DAVIS240C_1", (240, 180), getattr(dv.CompressionType, compression))
    writer, store = dv.io.MonoCameraWriter(str(path), config), dv.EventStore()
    for t, x, y, p in zip(*(column.tolist() for column in run.columns), strict=True):
        store.push_back(t, x, y, bool(p))
    writer.writeEvents(store)
    frame = dv.Frame(5000, image)
    frame.exposure = timedelta(microseconds=600)
    writer.writeFrame(frame)
    writer.writeTrigger(dv.Trigger(2000, dv.TriggerType.EXTERNAL_SIGNAL_FALLING_EDGE))
    writer.writeTrigger(dv.Trigger(2100, dv.TriggerType.APS_FRAME_START))


@pytest.mark.parametrize(
    "dtype, channels, compression", [("u1", (3,), "ZSTD"), ("u2", (), "LZ4_HIGH"), ("u1", (4,), "NONE")]
)
def test_aedat4_with_colour_or_16_bit_frames(tmp_path, dtype, channels, compression):
    run = samples.events()
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (180, 240, *channels), dtype)
    written_by_dv(tmp_path / "a.aedat4", run, image, compression)
    recording = tc.open(tmp_path / "a.aedat4")
    assert_same(recording, run)
    np.testing.assert_array_equal(recording.frames[0], image[..., 2::-1] if channels else image)
    assert recording.frames.t.tolist() == [5300]
    assert (recording.triggers.t.tolist(), recording.triggers.rising.tolist()) == ([2000], [False])


def test_aedat4_from_jaer_is_turned_upright(tmp_path):
    run, image = samples.events(), np.arange(180, dtype=np.uint8).repeat(240).reshape(180, 240)
    written_by_dv(tmp_path / "a.aedat4", run, image)
    data = (tmp_path / "a.aedat4").read_bytes()
    start = data.index(b'"originalModuleName" type="string">') + 35
    name = data[start : data.index(b"</attr>", start) + 7]
    recording = opened(tmp_path, data.replace(name, b"jAER</attr>".ljust(len(name)), 1))
    assert_same(recording, tc.Events(run.t, run.x, 179 - run.y, run.p))
    np.testing.assert_array_equal(recording.frames[0], image[::-1])


def test_v2es_vga_addresses(tmp_path):
    run = samples.events(size=(640, 480))
    _, x, y, p = samples.wide(run)
    assert_same(opened(tmp_path, samples.aedat2((479 - y) << 11 | (639 - x) << 1 | p, run.t, chip="")), run)


def test_aedat30_has_y_at_the_bottom(tmp_path):
    run = samples.events(size=DVS128)
    data = samples.aedat3(samples.aedat3_packet(1, 8, samples.libcaer_events(run))).replace(b"DAT3.1", b"DAT3.0")
    assert_same(opened(tmp_path, data), tc.Events(run.t, run.x, 127 - run.y, run.p))


@pytest.mark.parametrize("chip, words", [("CochleaAMS1c", "not a camera"), ("PropheseeIMX636HD", "cannot be read")])
def test_a_chip_with_other_addresses_is_refused(tmp_path, chip, words):
    with pytest.raises(tc.ToreError, match=words):
        opened(tmp_path, samples.aedat2(np.arange(3000) * 501, np.arange(3000), chip))


def test_a_header_with_a_line_break_in_a_setting(tmp_path):
    run = samples.events()
    chip = 'DAVIS240C\r\n#<preferences><entry key="a" value="one\ntwo"/>\r\n#End Of ASCII Header'
    assert_same(opened(tmp_path, samples.aedat2(samples.davis_addresses(run), run.t, chip)), run)


def test_a_dvxplorers_addresses_count_from_the_top_left(tmp_path):
    run = samples.events(size=(640, 480))
    _, x, y, p = samples.wide(run)
    data = samples.aedat2(y << 22 | x << 12 | p << 11, run.t, "ch.unizh.ini.jaer.chip.retina.DVXplorer")
    assert_same(opened(tmp_path, data), run)


def test_a_scidvs_is_112_wide_and_126_high(tmp_path):
    run = samples.events(size=(112, 126))
    data = samples.aedat2(samples.davis_addresses(run, (112, 126)), run.t, "eu.seebetter.ini.chips.davis.SciDVS")
    assert_same(recording := opened(tmp_path, data), run)
    assert (recording.width, recording.height) == (112, 126)


def test_cifar10_dvs_is_read_as_spikingjelly_reads_it(tmp_path):
    addresses, t = np.random.default_rng(0).integers(0, 1 << 15, 3000), np.arange(3000)
    recording = opened(tmp_path, samples.aedat2(addresses, t, chip=""), "cifar10_airplane_7.aedat")
    assert_same(recording, tc.Events(t, 127 - (addresses >> 8), 127 - (addresses >> 1 & 127), 1 - addresses % 2))


def test_v2es_noise_is_labelled_and_is_no_trigger(tmp_path):
    run, noise = samples.events(size=DAVIS346), np.arange(3000) % 3 == 1
    data = samples.aedat2(samples.davis_addresses(run, DAVIS346) | noise << 10, run.t, chip="")
    remark = b"# noise events are labeled as addressed external input events when the option is selected\r\n"
    recording = opened(tmp_path, data.replace(b"\r\n", b"\r\n" + remark, 1))
    assert_same(recording, run)
    assert (recording.labels.tolist(), len(recording.triggers)) == ((~noise).tolist(), 0)


def test_an_aedat4_header_longer_than_its_file_is_damage(tmp_path):
    written_by_dv(tmp_path / "a.aedat4", samples.events(), np.zeros((180, 240), np.uint8))
    data = (tmp_path / "a.aedat4").read_bytes()
    with pytest.raises(tc.ToreError, match="damaged"):
        opened(tmp_path, data[:16] + b"\x39" + data[17:])
