import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

from tore_core.simulate.demo import demo
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.scene import Scene, Sprite

TEXTURE = np.random.default_rng(0).random((9, 13), np.float32)


def test_a_backdrop_is_sampled_as_scipy_does():
    image = Scene(40, 30, [Sprite(TEXTURE, lambda t: (t, 11.5, 0.4, 1.3))]).render(17)
    y, x = np.mgrid[:30, :40]
    place = ((x - 17) + 1j * (y - 11.5)) * np.exp(-0.4j) / 1.3 + (6 + 4j)
    expected = map_coordinates(TEXTURE, [place.imag, place.real], order=1, mode="mirror")
    np.testing.assert_allclose(image, expected, atol=0.011)


def test_a_sprite_covers_by_its_alpha():
    alpha = np.pad(np.full((7, 11), 0.5, np.float32), 1)
    image = Scene(20, 10, [lambda image, t: image.fill(1), Sprite(TEXTURE, lambda t: (6, 4, 0, 1), alpha)]).render(0)
    np.testing.assert_allclose(image, np.pad(1 + alpha * (TEXTURE - 1), ((0, 1), (0, 7)), constant_values=1), atol=1e-6)


def test_photo_scenes_move_a_pixel_or_so_between_renderings():
    photos = [Image.fromarray((255 * TEXTURE).astype(np.uint8))]
    for seed in range(20):
        scene, times = photo_scene(photos, np.random.default_rng(seed), 48, 32, 500_000, 60)
        assert (times[0], times[-1]) == (0, 500_000)
        steps = np.diff([[layer.motion(t)[:2] for t in times] for layer in scene.layers], axis=1)
        assert 0.1 < np.linalg.norm(steps, axis=-1).max() < 1.2
        assert scene.render(times[1]).std() > 0


def test_the_demos_events_agree_with_its_frames():
    recording = demo()
    frames = recording.frames
    assert (recording.width, recording.height, len(frames)) == (346, 260, 100)
    assert "simulated" in recording.source.name
    assert 0.005 < 1 - recording.labels.mean() < 0.2
    first, last = recording.positions(frames.t[30], frames.t[35])
    events, total = recording.stored[first:last][recording.labels[first:last] == 1], np.zeros((260, 346))
    np.add.at(total, (events.y, events.x), 2.0 * events.p - 1)
    before, after = (np.log(frames.grey(index) ** 2.2 + 0.02) for index in (30, 35))
    assert np.corrcoef(total.ravel(), (after - before).ravel())[0, 1] > 0.9
