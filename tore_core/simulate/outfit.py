"""A person's build and clothes, as a table of tapered, textured capsules hung on the points of a body."""

from dataclasses import dataclass

import numpy as np

from tore_core.simulate.body import CROWN, FINGERS, NECK, PELVIS, SPINE, TOES

# Directions that follow the body's 21 points: a capsule's end is a weighted sum of all 24.
FACE_FORWARD, FACE_LEFT, CHEST_FORWARD = 21, 22, 23
_POINT = np.eye(24)


@dataclass(frozen=True)
class Cloth:
    shade: float  # linear, 0 to 1
    pattern: float = 0.0  # its strength in log intensity
    along: float = 60.0  # millimetres between its spots
    across: float = 60.0


@dataclass(frozen=True)
class Outfit:
    skin: Cloth = Cloth(0.42)
    hair: Cloth = Cloth(0.03, 0.2, 40, 15)
    top: Cloth = Cloth(0.1, 0.25, 70, 120)
    trousers: Cloth = Cloth(0.035, 0.2, 110, 50)
    shoes: Cloth = Cloth(0.6, 0.1)
    belt: Cloth | None = None
    front: Cloth | None = None  # what an open jacket shows
    rucksack: Cloth | None = None
    sleeves: float = 1.9  # 1 ends at the elbow, 2 at the wrist
    leggings: float = 2.0  # 1 ends at the knee, 2 at the ankle
    hem: float = 0.5  # the top ends at the waist (0), the hips (1), or lower
    skirt: float = 0.0  # 1 ends at the knees
    mane: float = 0.0  # 1 reaches the shoulders
    girth: float = 1.0
    belly: float = 1.0
    depth: float = 1.0  # of the trunk, from front to back
    looseness: float = 1.0
    head: float = 1.0
    sole: float = 25.0  # millimetres

    def capsules(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights of each capsule's ends (N×2×24), and its look (N×8).

        A look is the half-width at each end, depth over width, the length of the caps over the half-width, and a Cloth.
        """
        rows = [*self._head(), *self._trunk(), *self._limbs(0), *self._limbs(1)]
        looks = [(*sizes, cloth.shade, cloth.pattern, cloth.along, cloth.across) for _, _, *sizes, cloth in rows]
        return np.array([row[:2] for row in rows]), np.array(looks)

    def _head(self) -> list[tuple]:
        head, size = _POINT[0], self.head
        up, forward, left = (_POINT[CROWN] - head) / 50, _POINT[FACE_FORWARD], _POINT[FACE_LEFT]
        eye = head + size * (14 * up + 84 * forward)
        back = head - 30 * forward
        return [
            (_POINT[NECK] - 30 * up, head - 50 * up, 54, 48, 1, 1, self.skin),
            (head + 34 * up - 14 * forward, head + 14 * up - 22 * forward, 84 * size, 80 * size, 1, 1, self.hair),
            (head + 8 * up + 20 * forward, head - 48 * up + 34 * forward, 72 * size, 56 * size, 1, 1, self.skin),
            *[(eye + side * 22 * left, eye + side * 40 * left, 10, 9, 1, 1, self.hair) for side in (-1, 1)],
            *[(back, back - 220 * self.mane * up - 30 * forward, 88, 92, 1, 0.7, self.hair)] * (self.mane > 0),
        ]

    def _trunk(self) -> list[tuple]:
        shoulders, hips, knees = ((_POINT[point] + _POINT[point + 1]) / 2 for point in (1, 5, 9))
        waist, forward = 0.7 * _POINT[PELVIS] + 0.3 * _POINT[SPINE], _POINT[CHEST_FORWARD]
        chest, middle, seat = np.array([160, 140 * self.belly, 165]) * self.girth**0.7
        rows = [
            (waist, hips, middle * 0.96, seat, 0.7, 0.5, self.trousers),
            (shoulders, _POINT[SPINE], chest, (chest + middle) / 2, 0.7, 0.3, self.top),
            (_POINT[SPINE], waist, (chest + middle) / 2, middle, 0.74, 0.25, self.top),
            (
                waist,
                waist + self.hem * (hips - waist),
                middle,
                middle + (seat + 8 - middle) * self.hem,
                0.8,
                0.12,
                self.top,
            ),
        ]
        if self.belt:
            rows.append(
                (
                    waist + 0.3 * (hips - waist),
                    waist + 0.5 * (hips - waist),
                    middle + 9,
                    middle + 12,
                    0.84,
                    0.04,
                    self.belt,
                )
            )
        rows = [(*row[:4], row[4] * self.depth, *row[5:]) for row in rows]
        forward = forward * self.depth
        if self.front:
            rows.append(
                (shoulders + 0.62 * chest * forward, waist + 0.7 * middle * forward, 50, 36, 1, 0.5, self.front)
            )
        if self.rucksack:
            top, bottom = 0.8 * shoulders + 0.2 * waist, 0.2 * shoulders + 0.8 * waist
            rows.append((top - 170 * forward, bottom - 190 * forward, 130, 150, 0.7, 0.6, self.rucksack))
        if self.skirt:
            rows.append(
                (hips, hips + self.skirt * (knees - hips), seat, seat + 45 * self.skirt, 0.8, 0.12, self.trousers)
            )
        return rows

    def _limbs(self, side: int) -> list[tuple]:
        arm, leg = _POINT[[1 + side, 3 + side, 7 + side]], _POINT[[5 + side, 9 + side, 11 + side]]
        sole = (leg[2] - leg[1]) * self.sole / 410
        heel, toe = 1.15 * leg[2] - 0.08 * leg[1] - 0.07 * _POINT[TOES[side]] + sole, _POINT[TOES[side]] + sole
        return [
            (0.9 * _POINT[NECK] + 0.1 * _POINT[SPINE], arm[0], 52, 48 * self.girth, 1, 1, self.top),
            *self._limb(arm, (48, 39, 27), self.sleeves, self.top),
            (0.7 * arm[2] + 0.3 * _POINT[FINGERS[side]], _POINT[FINGERS[side]], 35, 27, 1, 1, self.skin),
            *self._limb(leg, (84, 56, 36), self.leggings, self.trousers),
            (heel, toe, 46, 37, 1, 1, self.shoes),
            (leg[2], heel, 38, 44, 1, 0.5, self.shoes),
        ]

    def _limb(self, joints: np.ndarray, radii: tuple[int, int, int], covered: float, cloth: Cloth) -> list[tuple]:
        rows: list[tuple] = []
        for half in (0, 1):
            start, end = joints[half : half + 2]
            wide, narrow = radii[half] * self.girth, radii[half + 1] * self.girth
            share = min(covered - half, 1)
            if share < 1:
                rows.append((start, end, wide, narrow, 1, 1, self.skin))
            if share > 0:
                first, last = 4 + 9 * self.looseness * np.array([half, half + share])
                cuff = wide + (narrow - wide) * share + last
                rows.append((start, start + share * (end - start), wide + first, cuff, 1, 0.6, cloth))
        return rows
