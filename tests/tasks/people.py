"""Simulated recordings of the demo's person doing jumping jacks, with the true joints."""

from functools import cache

import numpy as np

from tore_core.inference.cameras import looking_at, project
from tore_core.recording.recording import Recording
from tore_core.simulate.demo_person import routine
from tore_core.simulate.person import Person
from tore_core.simulate.sensor import Sensor

START, END = 2_400_000, 3_600_000
NOW = 3_000_000
PASSED = 2_900_000


def camera(bearing=0.0, tall=90, pixel=(80, 70)):
    position = (5000 * np.sin(bearing), -5000 * np.cos(bearing), 1500)
    return looking_at(position, (0, 0, 1000), tall * 5000 / 1700, pixel)


@cache
def filmed(bearing=0.0, tall=90, pixel=(80, 70), size=(160, 128), end=END):
    person, sensor = Person(routine, camera(bearing, tall, pixel)), Sensor(*size, noise_rate=0.1)

    def picture(t):
        image = np.full(size[::-1], 0.3, np.float32)
        person(image, t)
        return t, image

    return Recording(sensor.watch(map(picture, range(START, end + 1, 20_000)))[0], *size)


def passing(t):
    """Two people who do the routine out of step while they glide past each other, 1.2 m apart in depth."""
    travel = (t - PASSED) / 1000
    return routine(t) + np.array([travel, -600, 0]), routine(t + 700_000) + np.array([-travel, 600, 0])


@cache
def filmed_passing(bearing=0.0):
    view, sensor = camera(bearing, 70, (90, 55)), Sensor(180, 110, noise_rate=0.1)
    people = [Person(lambda t, who=who: passing(t)[who], view) for who in (1, 0)]

    def picture(t):
        image = np.full((110, 180), 0.3, np.float32)
        for person in people:
            person(image, t)
        return t, image

    return Recording(sensor.watch(map(picture, range(PASSED - 1_400_000, PASSED + 1_300_001, 25_000)))[0], 180, 110)


def true_joints(t, *view):
    return project(camera(*view), routine(t)[:13])


def distance(found, true):
    return np.linalg.norm(found[..., : true.shape[-1]] - true, axis=-1).mean()
