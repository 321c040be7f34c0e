"""The windowed and decaying representations written out plainly, one event at a time."""

import math

import numpy as np

from tests import oracles


def taken(recording, t, window=50_000, count=0):
    """The window's events, and each one's `u`."""
    events = recording.events()
    events = events[events.t < t]
    events = events[-count:] if count else events[events.t >= t - window]
    if count and len(events):
        window = t - int(events.t[0])
    return events, (events.t - (t - window)) / window


def rows(events, *more):
    """`(plane, y, x, sign, ...)` for each event."""
    p = events.p.astype(int)
    return list(zip(*(column.tolist() for column in (1 - p, events.y, events.x, 2 * p - 1, *more)), strict=True))


def zeros(recording, *leading):
    return np.zeros((*leading, recording.height, recording.width))


def event_count(recording, t, **window):
    out = zeros(recording, 2)
    for plane, y, x, _ in rows(taken(recording, t, **window)[0]):
        out[plane, y, x] += 1
    return out


def event_frame(recording, t, **window):
    on, off = event_count(recording, t, **window)
    return on - off


def sae(recording, t, **window):
    out = zeros(recording, 2)
    for plane, y, x, _, u in rows(*taken(recording, t, **window)):
        out[plane, y, x] = u
    return out


def fsae(recording, t, tau_minus=12_000, **window):
    events, u = taken(recording, t, **window)
    kept = oracles.labels(events, tau_minus) != 2
    out = zeros(recording, 2)
    for (p, y, x), entries in oracles.times_by_cell(events).items():
        out[1 - p, y, x] = np.mean([u[index] for _, index in entries if kept[index]])
    return out


def averaged_surface(recording, t, **window):
    return fsae(recording, t, -1, **window)


def time_surface(recording, t, decay=30_000):
    events, out = recording.events(None, t), zeros(recording, 2)
    for plane, y, x, _, time in rows(events, events.t):
        out[plane, y, x] = math.exp((time - t) / decay)
    return out


def lif(recording, t, decay=30_000):
    events, out = taken(recording, t, 10 * decay)[0], zeros(recording)
    for _, y, x, sign, time in rows(events, events.t):
        out[y, x] += sign * math.exp((time - t) / decay)
    return out


def distance_surface(recording, t, **window):
    events, _ = taken(recording, t, **window)
    y, x = np.mgrid[: recording.height, : recording.width]
    distances = np.hypot(x[..., None] - events.x, y[..., None] - events.y)
    return distances.min(-1, initial=math.hypot(recording.width, recording.height))


def voxel_grid(recording, t, bins=5, span="window", **window):
    events, times = taken(recording, t, **window)
    if span == "events" and len(events):
        times = (events.t - events.t[0]) / max(events.t[-1] - events.t[0], 1)
    out = zeros(recording, bins)
    for _, y, x, sign, u in rows(events, times):
        out[:, y, x] += sign * np.maximum(0, 1 - abs((bins - 1) * u - np.arange(bins)))
    return out


def est(recording, t, bins=9, measurement="time", kernel="triangle", **window):
    out = zeros(recording, 2, bins)
    for plane, y, x, _, u in rows(*taken(recording, t, **window)):
        ahead = np.arange(bins) - (bins - 1) * u
        weights = np.maximum(0, 1 - abs(ahead)) if kernel == "triangle" else np.exp(-ahead) * (ahead > -1e-14)
        out[plane, :, y, x] += weights * (u if measurement == "time" else 1)
    return out


def hats(recording, t, cell=10, radius=3, decay=30_000, **window):
    events, _ = taken(recording, t, **window)
    across, down = math.ceil(recording.width / cell), math.ceil(recording.height / cell)
    out, members = np.zeros((across * down, 2, 2 * radius + 1, 2 * radius + 1)), {}
    for plane, y, x, _, time in rows(events, events.t):
        key = y // cell * across + x // cell, plane
        members.setdefault(key, []).append((y, x, time))
        for near_y, near_x, earlier in members[key]:
            if max(abs(near_y - y), abs(near_x - x)) <= radius:
                out[*key, near_y - y + radius, near_x - x + radius] += math.exp((earlier - time) / decay)
    for key, each in members.items():
        out[key] /= len(each)
    return out
