import numpy as np

from tore_core.simulate import demo, kept_demo


def arrays(recording):
    return *recording.events().columns, recording.labels, list(recording.frames), recording.frames.t


def test_it_is_simulated_once_and_again_only_if_the_copy_cannot_be_trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("TORE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(demo, "DURATION", 200_000)
    expected = demo.demo()

    def simulates():
        snapshots = [each for each, _ in kept_demo.snapshots()]
        np.testing.assert_equal(arrays(snapshots[-1]), arrays(expected))
        assert [each.complete for each in snapshots] in ([False, True], [True])
        return len(snapshots) > 1

    assert simulates() and not simulates()
    (path,) = tmp_path.iterdir()
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    assert simulates() and not simulates()
    monkeypatch.setattr(np, "__version__", "another")
    assert simulates()
    monkeypatch.setenv("TORE_CACHE_DIR", str(path))  # no folder can be made there
    assert simulates() and simulates()
