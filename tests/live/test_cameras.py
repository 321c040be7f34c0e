"""No camera is needed: each driver's `open` is replaced by a stand-in that is held to the driver's own classes."""

import time
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import FAERY, await_events, until
from tore_core.live import list_cameras
from tore_core.live.sources import camera


def endless(*first):
    yield from first
    while True:
        yield None


def test_dv_processing(monkeypatch):
    dv = pytest.importorskip("dv_processing")
    store, frame = dv.EventStore(), dv.Frame(100, np.full((2, 3, 3), (1, 2, 3), np.uint8))
    store.push_back(100, 1, 2, True)
    frame.exposure, frame.positionX = timedelta(microseconds=20), 1
    device = create_autospec(dv.io.camera.CameraInputBase, instance=True)
    device.getEventResolution.return_value = 8, 6
    device.getNextEventBatch.side_effect = endless(store)
    device.getNextFrame.side_effect = endless(frame)
    device.getNextImuBatch.side_effect = endless([dv.IMU(100, 20, 1, 2, 3, 4, 5, 6, 0, 0, 0)])
    device.getNextTriggerBatch.side_effect = endless([dv.Trigger(101, dv.TriggerType.EXTERNAL_SIGNAL_FALLING_EDGE)])
    found = SimpleNamespace(cameraModel=dv.io.camera.CameraModel.DAVIS, serialNumber="007")
    assert all(hasattr(dv.io.camera.USBDevice.DeviceDescriptor, name) for name in vars(found))
    monkeypatch.setattr(dv.io.camera, "discover", lambda: [found])
    monkeypatch.setattr(dv.io.camera, "open", {"007": device}.__getitem__)
    (listed,) = list_cameras("dv")
    with tc.connect(listed.url) as stream:
        snapshot = until(lambda: len(await_events(stream, 1).frames) and stream.snapshot())
        assert stream.status().sentence == "Receiving from DAVIS 007."
    assert np.transpose(snapshot.stored.columns).tolist() == [[100, 1, 2, 1]]
    assert snapshot.frames.t.tolist() == [110] and snapshot.frames[0][0, :2].tolist() == [[0, 0, 0], [3, 2, 1]]
    assert (snapshot.imu.acceleration.tolist(), snapshot.imu.rotation.tolist()) == ([[1, 2, 3]], [[4, 5, 6]])
    assert (snapshot.triggers.t.tolist(), snapshot.triggers.rising.tolist()) == ([101], [False])


def plug_in(monkeypatch, drivers, plugged):
    """Devices or errors by model. Returns the calls that would have searched the network."""
    searches = []

    def open(configuration=None, serial=None, **_):
        if configuration is None or configuration.type() == "lucid_triton":
            searches.append("open")
        for each in plugged.get(configuration.type(), ()):
            if isinstance(each, Exception):
                raise each
            if each.__enter__.call_count == each.__exit__.call_count and serial in (None, each.serial()):
                return each
        raise RuntimeError(f"no {configuration.type()} found")

    triton = drivers.ListedDevice(drivers.Name.LUCID_TRITON, drivers.Connection.ETHERNET, "192.0.2.1", "9", None)
    monkeypatch.setattr(drivers, "list_devices", lambda: searches.append("list") or [triton])
    monkeypatch.setattr(drivers, "open", create_autospec(drivers.open, side_effect=open))
    return searches


def test_the_network_is_searched_only_when_asked(monkeypatch):
    drivers = pytest.importorskip("neuromorphic_drivers")
    devices = [create_autospec(drivers.device.Device, instance=True) for _ in range(3)]
    for serial, device in zip("123", devices, strict=True):
        device.__enter__.return_value, device.serial.return_value = device, serial
    searches = plug_in(monkeypatch, drivers, {"prophesee_evk4": devices[:2], "centuryarks_vga": devices[2:]})
    assert list(map(str, list_cameras("neuromorphic"))) == ["Prophesee EVK4 1", "Prophesee EVK4 2", "CenturyArks VGA 3"]
    assert all(device.__exit__.call_count == 1 for device in devices)
    with tc.connect("camera://9?driver=neuromorphic") as stream:
        until(lambda: "No camera with the serial number 9" in stream.status().sentence)
    assert not searches
    (triton,) = list_cameras("neuromorphic", network=True)
    with tc.connect(triton.url):
        until(lambda: "open" in searches)


def test_neuromorphic_drivers_from_no_permission_to_events(monkeypatch):
    drivers = pytest.importorskip("neuromorphic_drivers")
    name = drivers.Name.PROPHESEE_EVK4
    packet = drivers.Evt3Packet()
    packet.polarity_events = np.array([(5, 1279, 719, 1)], FAERY)
    packet.trigger_events = np.array([(6, 0, True)], [("t", "<u8"), ("id", "u1"), ("rising", "?")])
    packet.polarity_events_overflow_indices = np.array([0])
    device = create_autospec(drivers.device.Device, instance=True)
    device.__enter__.return_value, device.name.return_value = device, name
    device.properties.return_value = drivers.prophesee_evk4.Properties()
    device.__iter__ = lambda _: (time.sleep(0.001) or (None, one) for one in endless(packet))
    device.serial.return_value = "42"
    plugged = {"prophesee_evk4": [RuntimeError("Access denied (insufficient permissions)")]}
    plug_in(monkeypatch, drivers, plugged)
    with tc.connect("camera://?driver=neuromorphic") as stream:
        until(lambda: "no permission to use Prophesee EVK4" in stream.status().sentence)
        plugged["prophesee_evk4"] = [device]
        snapshot = await_events(stream, 1)
    assert (snapshot.width, snapshot.height, stream.status().lost) == (1280, 720, 1)
    assert np.transpose(snapshot.stored.columns).tolist() == [[5, 1279, 719, 1]]
    assert snapshot.triggers.rising.tolist() == [True]


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(camera, "find_spec", lambda name: None)
    with pytest.raises(tc.ToreError, match=r"tore-studio\[camera\]"):
        tc.connect("camera://")
