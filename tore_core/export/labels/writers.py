"""The boxes of a data set as Prophesee's arrays, COCO's JSON or YOLO's text."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from tore_core.inference.results import Boxes
from tore_core.labels.geometry import clipped
from tore_core.labels.published.box_arrays import CLASS_NAMES, DTYPE
from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Sequenced:
    """One recording's boxes at the times that are exported."""

    name: PurePosixPath  # below the data set's folder, with no extension
    size: Size
    times: list[int]
    boxes: list[Boxes]

    def picture(self, index: int, suffix: str = ".png") -> PurePosixPath:
        return self.name.with_name(f"{self.name.name}_{index:06d}{suffix}")


def prepared(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_bbox(folder: Path, recordings: Sequence[Sequenced], classes: list[str], _: str) -> None:
    for each in recordings:
        rows = [
            (t, *box, classes.index(name), identity, score)
            for t, found in zip(each.times, each.boxes, strict=True)
            for box, name, identity, score in _rows(found)
        ]
        array = np.zeros(len(rows), DTYPE)  # so that the bytes between its fields are no stray memory
        for name, column in zip(DTYPE.names or (), zip(*rows, strict=True), strict=False):
            array[name] = column
        np.save(prepared(folder / f"{each.name}_bbox.npy"), array)
    (folder / CLASS_NAMES).write_text(json.dumps(dict(enumerate(classes)), indent=2) + "\n")


def write_coco(folder: Path, recordings: Sequence[Sequenced], classes: list[str], suffix: str) -> None:
    """Its ids count from 1, as its own scoring takes 0 for none."""
    images: list[dict] = []
    annotations: list[dict] = []
    for each in recordings:
        for index, (t, found) in enumerate(zip(each.times, each.boxes, strict=True)):
            about = {"width": each.size[0], "height": each.size[1], "recording": str(each.name), "t_us": t}
            images.append({"id": len(images) + 1, "file_name": str(each.picture(index, suffix)), **about})
            for box, name, identity, _ in _rows(found, each.size):
                ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": classes.index(name) + 1}
                shape = {"bbox": [round(value, 3) for value in box], "area": round(box[2] * box[3], 3)}
                annotations.append(ids | shape | {"iscrowd": 0, "track_id": identity})
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    whole = {"info": {}, "licenses": [], "images": images, "annotations": annotations, "categories": categories}
    (folder / "annotations.json").write_text(json.dumps(whole) + "\n")


def write_yolo(folder: Path, recordings: Sequence[Sequenced], classes: list[str], _: str) -> None:
    import yaml

    for each in recordings:
        across, down = each.size
        for index, found in enumerate(each.boxes):
            lines = (
                f"{classes.index(name)} {(left + width / 2) / across:.6f} {(top + height / 2) / down:.6f} "
                f"{width / across:.6f} {height / down:.6f}\n"
                for (left, top, width, height), name, _, _ in _rows(found, each.size)
            )
            prepared(folder / "labels" / each.picture(index, ".txt")).write_text("".join(lines))
    tops = {each.name.parts[0].lower(): each.name.parts[0] for each in recordings if len(each.name.parts) > 1}
    splits = {key: f"images/{top}" for name, top in tops.items() for key in _SPLITS if name in _SPLITS[key]}
    train = splits.get("train", "images")
    described = {"train": train, "val": splits.get("test", train)} | splits | {"names": dict(enumerate(classes))}
    (folder / "data.yaml").write_text(yaml.safe_dump(described, sort_keys=False))


_SPLITS = {"train": ("train", "training"), "val": ("val", "valid", "validation"), "test": ("test", "testing")}


def _rows(found: Boxes, within: Size | None = None) -> list[tuple[list[float], str, int, float]]:
    """Those with a class."""
    assert found.identities is not None and found.scores is not None
    boxes, kept = clipped(found.boxes.astype(float), within) if within else (found.boxes, [True] * len(found.boxes))
    rows = zip(boxes.tolist(), found.labels, found.identities.tolist(), found.scores.tolist(), strict=True)
    return [row for row, keep in zip(rows, kept, strict=True) if keep and row[1]]
