"""Human motion for training: motion capture on bodies of random build, and made-up exercises."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tore_core.errors import ReadError
from tore_core.inference.skeleton import FEET, HEAD
from tore_core.simulate.body import CROWN, LEGS, LENGTHS, PARENTS, PELVIS, SPINE, TOES, Limb, assemble, posture, turned

HELD_OUT = (2, 13, 35, 86)  # subjects that no shipped model learns from
RATE = 60
_GLITCH = 200  # millimetres from one frame to the next
_WALKING = 700  # millimetres a second, from which a clip counts as walking or running
_TWINS = np.array([0, 1, 1, 3, 3, 5, 5, 7, 7, 9, 9, 11, 11, 13, 14, 15, 16, 17, 17, 19, 19])


class Mocap:
    """Clips of 21 points at 60 Hz, from an .npz file with `positions` (mm, y up), `offsets` and `subject`."""

    def __init__(self, path: Path, held_out: bool = False) -> None:
        try:
            with np.load(path) as file:
                positions, offsets, subjects = file["positions"], file["offsets"], file["subject"]
            points = positions.reshape(-1, len(PARENTS), 3)[..., [0, 2, 1]] * np.array([1, -1, 1], np.float32)
        except (OSError, KeyError, ValueError, TypeError) as error:
            raise ReadError(f"{path} is not motion capture: expected positions, offsets and subject.") from error
        self.clips, owners = [], []
        for clip, subject in zip(np.split(points, offsets[1:-1]), subjects, strict=True):
            glitches = np.flatnonzero(np.abs(np.diff(clip[:, :13], axis=0)).max((1, 2)) > _GLITCH) + 1
            for run in np.split(clip, glitches):
                if len(run) >= RATE and (subject in HELD_OUT) == held_out:
                    self.clips.append(run)
                    owners.append(subject)
        if not self.clips:
            raise ReadError(f"{path} has no clip of a second or more to use.")
        frames = np.array([len(clip) for clip in self.clips])
        weights = frames / np.sqrt(np.bincount(owners, frames)[owners])  # or three subjects would give half of all
        self._weights = weights / weights.sum()
        speeds = [np.linalg.norm(np.diff(clip[::6, PELVIS, :2], axis=0), axis=1).mean() * 10 for clip in self.clips]
        weights = np.sqrt(frames / np.sqrt(np.bincount(owners)[owners])) * (np.greater(speeds, _WALKING) + 1e-6)
        self._walks = weights / weights.sum()

    def excerpt(self, random: np.random.Generator, seconds: np.ndarray, walking: bool = False) -> np.ndarray:
        """A random stretch at those of `seconds` that its clip covers, at a random pace, facing −y in the middle."""
        clip = self.clips[random.choice(len(self.clips), p=self._walks if walking else self._weights)]
        frames = seconds * RATE * np.exp(random.normal(0, 0.22))
        frames = frames[frames < len(clip) - 1]
        points = dressed(
            at_frames(clip, frames + random.uniform(0, len(clip) - 1 - frames[-1])), random_lengths(random)
        )
        return centred(points, points[len(points) // 2])


def at_frames(clip: np.ndarray, frames: np.ndarray) -> np.ndarray:
    before = np.minimum(frames.astype(int), len(clip) - 2)
    return clip[before] + (frames - before)[:, None, None] * (clip[before + 1] - clip[before])


def dressed(points: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The same motion on a body with other bones."""
    bones = points - points[:, PARENTS]
    stride = lengths[LEGS].sum() / np.linalg.norm(bones[0, LEGS], axis=-1).sum()
    return assemble(bones, points[:, PELVIS] * stride, lengths)


def centred(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Moved and turned so that the pose `reference` stands at the origin and faces −y."""
    left = reference[2] - reference[1] + reference[6] - reference[5]
    return turned(points - reference[PELVIS] * [1, 1, 0], -np.arctan2(left[1], left[0]))


def random_lengths(random: np.random.Generator) -> np.ndarray:
    return LENGTHS * np.exp(random.normal(0, 0.045, len(LENGTHS)))[_TWINS] * random.uniform(0.93, 1.07)


def exercise(random: np.random.Generator, seconds: np.ndarray) -> np.ndarray:
    """Swinging the arms, hopping, stepping and squatting, of which the motion capture has little."""
    hops = random.random() < 0.75
    phase = 2 * np.pi * (seconds * random.uniform(0.6 if hops else 0.3, 1.3) + random.random())
    bounce = np.sin(phase * random.choice([1, 2, 2]) + random.uniform(0, 2 * np.pi)) * hops

    def swing(low: float, high: float, lag: float = 0) -> np.ndarray:
        return low + (high - low) * (0.5 + 0.5 * np.sin(phase + lag))

    def drift(size: float) -> np.ndarray:
        return size * random.normal() * np.sin(seconds * random.uniform(1, 7) + random.uniform(0, 7))

    def arm(seed: int, lag: float) -> Limb:
        own = np.random.default_rng(seed)
        kind, rest, bend = own.random() + at_ease, own.uniform(0.04, 0.25), own.uniform(0.05, 0.5)
        out, forward, bend_out, bend_forward = (rest, 0.0, own.normal(-0.03, 0.1), bend)
        angles: list = [out, forward, bend_out, bend_forward]
        if kind < 0.4:
            angles[0] = swing(rest + own.random() ** 3, own.triangular(1.4, 2.9, 3.1), lag)
            angles[2] = swing(0, own.uniform(0, 1.1), lag - own.uniform(0, 1))
        elif kind < 0.5:
            angles[0], angles[2] = own.uniform(0.5, 2.2), swing(own.uniform(0, 1), own.uniform(1, 2.2), lag)
        elif kind < 0.65:
            angles[1], angles[3] = swing(own.uniform(-0.6, 0), own.uniform(0.2, 2), lag), swing(bend, own.uniform(0, 2))
        return Limb(*(angle + drift(0.08) for angle in angles))

    at_ease = random.random() < 0.45
    seeds, lag = random.integers(1 << 30, size=2), np.pi * (random.random() < 0.2)
    arms = arm(seeds[0], 0), arm(seeds[int(random.random() < 0.3)], lag + random.normal(0, 0.15))
    kind, stance, leg_lag = random.random(), random.uniform(-0.04, 0.08), random.choice([0, random.uniform(0, 7)])
    spread = (
        swing(stance, random.uniform(0.22, 0.55), leg_lag) if kind < (0.72 if hops else 0.15) else stance + 0 * phase
    )
    crouch = np.maximum(-bounce, 0) * random.uniform(0.1, 0.6) + random.uniform(0, 0.08)
    if not hops and kind > 0.75:
        crouch = swing(0, random.uniform(0.4, 1.5))
    skew = np.cos(phase + leg_lag) * random.normal(0, 0.1) * hops
    still = 1 if hops else random.uniform(0.1, 1)
    legs = [
        Limb(spread + side * skew + drift(0.02 * still), crouch + drift(0.06 * still), drift(0.03), -1.9 * crouch)
        for side in (-1, 1)
    ]
    stoop = crouch * random.uniform(0.1, 0.9) + drift(0.04)
    points = posture(arms, (legs[0], legs[1]), drift(0.04 * still), stoop, random_lengths(random))
    tiptoe = np.clip(1.5 * bounce + 0.5, 0, 1) * hops * random.uniform(0.4, 1.1)
    points = turned(_on_tiptoe(points, tiptoe), drift(0.12))
    heading = [1100, 200] if random.random() < 0.88 else [100, 1100]
    speed = random.normal(0, heading) * (hops and random.random() < 0.65)
    travel = (seconds - seconds.mean())[:, None] * speed + np.column_stack([drift(25 * still), drift(25 * still)])
    return points + np.column_stack([travel, np.maximum(bounce, 0) * random.uniform(40, 260)])[:, None]


def _on_tiptoe(points: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Whoever hops points their feet down, and so is further from the floor than their ankles say."""
    feet = points[:, TOES] - points[:, FEET]
    cosine, sine = np.cos(angle)[:, None], np.sin(angle)[:, None]
    x, y, z = np.moveaxis(feet, -1, 0)
    points[:, TOES] = points[:, FEET] + np.stack([x * cosine, cosine * y - sine * z, sine * y + cosine * z], -1)
    return points


def _waves(random: np.random.Generator, seconds: np.ndarray) -> tuple[Limb, Limb]:
    """One arm that waves while the other hangs, or both alike."""
    phase = 2 * np.pi * (seconds * random.uniform(0.4, 1.5) + random.random())
    low = random.uniform(0.1, 1.7)
    out = np.interp(np.sin(phase), [-1, 1], [low, min(low + random.uniform(0.1, 2.6), 2.9)])
    bend = np.interp(
        np.sin(phase - random.uniform(0, 0.8)), [-1, 1], [random.uniform(0, 0.7), random.uniform(0.3, 1.7)]
    )
    wave = Limb(out, random.uniform(0, 0.4), np.minimum(bend, 4.3 - out), random.uniform(0, 0.4))
    if random.random() < 0.45:
        return wave, replace(wave, out=out * random.uniform(0.92, 1.05))
    hanging = Limb(random.uniform(0.03, 0.22), random.normal(0, 0.1), random.normal(-0.05, 0.1), random.uniform(0, 0.5))
    return (wave, hanging) if random.random() < 0.5 else (hanging, wave)


def waving(random: np.random.Generator, seconds: np.ndarray) -> np.ndarray:
    """With the feet planted, so that the legs make next to no events."""
    arms = _waves(random, seconds)
    pull = np.subtract(arms[0].out, arms[1].out)
    sway = 0.014 * random.normal() * np.sin(seconds * random.uniform(1, 5) + random.uniform(0, 7))
    lean, stance = sway + (pull - pull.mean()) * random.uniform(0.003, 0.04), random.uniform(-0.065, 0.05)
    legs = Limb(stance - sway), Limb(stance + sway)
    lengths = random_lengths(random)
    points = posture(arms, legs, lean, sway * random.normal(), lengths)
    for side, arm in enumerate(arms):  # a shoulder rises with its arm
        shrug = np.maximum(np.subtract(arm.out, 0.8) + 0 * seconds, 0) * 25
        points[:, [1 + side, 3 + side, 7 + side, 19 + side], 2] += shrug[:, None]
    return points - points[:, 11:13].mean(1, keepdims=True) * [1, 1, 0]


def sitting(random: np.random.Generator, seconds: np.ndarray) -> np.ndarray:
    """Sitting down and standing up in turn, or bending to the floor, with the feet planted and rests between."""
    moves, rests = random.uniform(0.5, 1.5, 8), random.uniform(0, random.uniform(0.5, 1.2), 8) ** 2
    knots = np.cumsum(np.column_stack([moves, rests])) - moves[0] - rests[0] - random.uniform(0, moves[1])
    share = np.interp(seconds, knots, np.resize([0, 0, 1, 1] if random.random() < 0.5 else [1, 1, 0, 0], 16))
    seated = random.random() < 0.15
    share = np.ones_like(share) if seated else share
    down, lunge = share * share * (3 - 2 * share), np.sin(np.pi * share)
    fidget = (0.08 if seated else 0.02) * np.sin(seconds * random.uniform(1, 5) + random.uniform(0, 7))
    if seated or random.random() < 0.8:
        thigh, shin = down * random.uniform(1.2, 1.7), -0.3 * lunge + down * random.normal(-0.1, 0.25)
        stoop = lunge * random.uniform(0.3, 1.2) + down * random.uniform(-0.25, 0.4)
    else:
        thigh, shin, stoop = down * random.uniform(0.1, 0.7), -0.1 * down, down * random.uniform(0.8, 1.7)
    leg = Limb(random.uniform(0, 0.15), thigh, 0, shin - thigh)
    reach = down * random.uniform(-0.1, 0.5) + lunge * random.normal(-0.1, 0.35)
    arm = Limb(random.uniform(0.05, 0.3), reach, 0, 0.2 + down * random.uniform(0, 1.1))
    arms = _waves(random, seconds) if seated and random.random() < 0.5 else (arm, arm)
    other = replace(leg, forward=thigh + random.normal(0, 0.06), bend_forward=shin - thigh + random.normal(0, 0.1))
    points = posture(arms, (leg, other), fidget / 2, stoop + fidget, random_lengths(random))
    hunch = (np.maximum(stoop, 0) * random.uniform(0, 50) + random.uniform(0, 25))[:, None]
    back = np.column_stack([0 * stoop, np.cos(stoop), np.sin(stoop)])
    points[:, SPINE] += hunch * back
    points[:, [HEAD, CROWN]] -= (hunch * back * random.uniform(-0.5, 1.3))[:, None] * [[1], [1.3]]
    return points - points[:, 11:13].mean(1, keepdims=True) * [1, 1, 0]


def halted(random: np.random.Generator, seconds: np.ndarray) -> np.ndarray:
    """A clock for a motion that comes almost to rest."""
    pace = np.clip((random.uniform(0.4, 0.8) * seconds[-1] - seconds) / 0.3, random.uniform(0, 0.2) ** 2, 1)
    return np.concatenate([[0], np.cumsum(pace[1:] * np.diff(seconds))])


def contraption(random: np.random.Generator, seconds: np.ndarray) -> np.ndarray:
    """A person's parts joined at random: something that moves and is nobody."""
    sway = np.sin(seconds[:, None, None] * random.uniform(1, 6, (21, 3)) + random.uniform(0, 7, (21, 3)))
    directions = random.normal(size=(21, 3)) + sway * random.uniform(0, 0.7)
    pelvis = seconds[:, None] * random.normal(0, 500, 3)
    lengths = LENGTHS * np.exp(random.normal(0, 0.7, 21))
    if random.random() < 0.5:  # only an arm or a leg, or a pole
        directions[..., 2] += random.choice([-2, 0, 2])
        limb = random.choice([[3, 7, 19], [9, 11, 17], [3, 7, 14]])
        lengths = np.where(np.isin(np.arange(21), limb), 2 * lengths, 5)
    return assemble(directions, pelvis, lengths)
