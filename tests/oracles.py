"""The methods written out plainly, to check the kernels against."""

from collections import defaultdict

import numpy as np


def times_by_cell(events):
    cells = defaultdict(list)
    for index, (t, x, y, p) in enumerate(zip(*(column.tolist() for column in events.columns), strict=True)):
        cells[p, y, x].append((t, index))
    return cells


def tore(recording, t, k=4, tau=5_000_000, tau_prime=150, scale="paper"):
    ages = np.full((2, k, recording.height, recording.width), np.inf)
    for (p, y, x), entries in times_by_cell(recording.events()).items():
        earlier = [t - time for time, _ in entries if time < t][::-1][:k]
        ages[1 - p, : len(earlier), y, x] = earlier
    if scale == "paper":
        return np.clip(np.log(ages + 1), np.log(tau_prime), np.log(tau))
    return np.maximum(np.log(np.minimum(ages, tau) + 1) - np.log(tau_prime + 1), 0)


def labels(events, tau_minus=12_000, tau_plus=12_000):
    result = np.zeros(len(events), np.uint8)
    for entries in times_by_cell(events).values():
        gaps = [np.inf, *np.diff([time for time, _ in entries]), np.inf]
        for (_, index), before, after in zip(entries, gaps, gaps[1:], strict=False):
            result[index] = 2 if before <= tau_minus else 1 if after <= tau_plus else 0
    return result


def iets(recording, t, window=100_000, tau_minus=12_000, tau_plus=12_000, fallback=True, events="inceptive"):
    image = np.zeros((3, recording.height, recording.width))
    inside = recording.events(t - window, t)
    if not len(inside):
        return image
    chosen = np.isin(labels(inside, tau_minus, tau_plus), {"all": [0, 1, 2], "fsae": [0, 1], "inceptive": [1]}[events])
    scaled = (inside.t - inside.t[0]) / max(inside.t[-1] - inside.t[0], 1)
    for (p, y, x), entries in times_by_cell(inside).items():
        every = [index for _, index in entries]
        taken = [index for index in every if chosen[index]] or (every if fallback else [])
        image[2 * p, y, x] = scaled[taken].mean() if taken else 0
        image[1, y, x] += len(every)
    image[1] /= image[1].max()
    return image
