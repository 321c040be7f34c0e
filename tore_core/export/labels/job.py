"""The export of labels that the window, the command and Python all run."""

import csv
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output, check_output, publish, reporting_failure
from tore_core.errors import ParameterError, WriteError
from tore_core.export import moments
from tore_core.export.labels import pictures, table, writers
from tore_core.export.labels.writers import Sequenced, prepared
from tore_core.export.tensors import Progress, write_in_place
from tore_core.inference.joint_files import write_joints
from tore_core.labels.collection import ordered_classes
from tore_core.labels.labels import Labels
from tore_core.parameters import Choice, check_time
from tore_core.recording.recording import Recording
from tore_core.scratch import scratch_folder

FORMAT = Choice(
    "format",
    "Format",
    "coco",
    "COCO, YOLO and Prophesee's _bbox.npy hold boxes. CSV holds every kind, and a joints file the poses.",
    {"coco": "COCO", "yolo": "YOLO", "bbox": "Prophesee _bbox.npy", "csv": "CSV", "joints": "Joints CSV"},
)
BESIDE = Choice(
    "beside",
    "Also write",
    "images",
    "What the boxes lie on: a PNG for each time, its tensor, or nothing.",
    {"images": "Images", "tensors": "Tensors", "nothing": "Nothing"},
)
TABLES = ("csv", "joints")  # one file each; the others are folders

_WRITERS = {"coco": writers.write_coco, "yolo": writers.write_yolo, "bbox": writers.write_bbox}
_MANIFEST = ".tore-export"  # lists what an export wrote, so that replacing it touches nothing else


@dataclass(frozen=True)
class Entry:
    name: str  # its path below the data set's folder, with no extension
    labels: Labels
    start: int | None = None
    end: int | None = None
    about: Mapping[str, Any] = field(default_factory=dict)  # for a tensor file


@dataclass(frozen=True)
class LabelsExport:
    """The boxes are taken `at` these times, `every` step or at the camera's `frames`; or else at their keys."""

    format: str
    beside: str | None = None  # by default tensors for `bbox`, and images for the others
    representation: str = "tore"
    values: dict[str, Any] = field(default_factory=dict)
    at: tuple[int, ...] = ()
    every: moments.Step | str | None = None
    frames: bool = False
    classes: tuple[str, ...] = ()  # the first numbers

    @property
    def pictures(self) -> str:
        if self.format in TABLES:
            return "nothing"
        return self.beside or ("tensors" if self.format == "bbox" else "images")

    def check(self, path: Path, force: bool) -> None:
        FORMAT.check(self.format)
        BESIDE.check(self.pictures)
        if bool(self.at) + (self.every is not None) + self.frames > 1:
            raise ParameterError("Give times, a step or the camera's frames, but only one of them.")
        if self.format not in TABLES:
            _replaced(path, force)
        elif path.suffix.lower() != ".csv":
            raise WriteError(f"That is written as CSV: choose a name that ends in .csv, unlike {path.name}.")
        else:
            check_output(path, force)

    def times(self, entry: Entry) -> np.ndarray:
        recording, start, end = entry.labels.recording, entry.start, entry.end
        if self.at:
            return np.unique([check_time(t) for t in self.at])
        if self.frames:
            return moments.frame_times(recording, start, end)
        if self.every is not None:
            return moments.steps(recording, self.every, start, end)
        times = entry.labels.times
        if self.pictures != "nothing":  # which would show no events
            times = times[(recording.start <= times) & (times <= recording.end + moments.TIME_STEP.default)]
        return times[slice(*(None if edge is None else times.searchsorted(edge) for edge in (start, end)))]

    def run(
        self, entries: Iterable[Entry], count: int, path: Path, force: bool = False, progress: Progress | None = None
    ) -> list[str]:
        """`entries` are taken one at a time, and there are about `count`. Returns notes."""
        self.check(path, force)
        report = progress or (lambda fraction: None)
        steps = ((each, _part(report, index, count)) for index, each in enumerate(entries))
        if self.format not in TABLES:
            with _folder_output(path, force) as folder:
                return self._write_boxes(steps, folder)
        if self.format == "joints" and count > 1:
            raise ParameterError("A joints file is for one recording: export each by itself, or choose CSV.")
        with atomic_output(path, force) as partial:
            (self._write_table if self.format == "csv" else self._write_joints)(steps, partial)
        return []

    def _write_table(self, steps: Iterable[tuple[Entry, Progress]], path: Path) -> None:
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(table.COLUMNS)
            header = file.tell()
            for entry, report in steps:
                start, end = (
                    far if edge is None else edge for edge, far in ((entry.start, -(2**62)), (entry.end, 2**62))
                )
                times = self.times(entry).tolist() if entry.labels.all.tracks else []
                writer.writerows(table.rows(entry.name, entry.labels, times, start, end))
                report(1)
            if file.tell() == header:
                raise ParameterError("There are no labels there to export: add some, or choose another range.")

    def _write_joints(self, steps: Iterable[tuple[Entry, Progress]], path: Path) -> None:
        for entry, _ in steps:
            track = entry.labels.joints().between(entry.start, entry.end)
            points = [None] * len(track) if track.points is None else track.points
            if write_joints(path, zip(track.t.tolist(), track.joints, points, strict=True), track.points is not None):
                return
        raise ParameterError("There are no joints there to export: correct some, or choose another range.")

    def _write_boxes(self, steps: Iterable[tuple[Entry, Progress]], folder: Path) -> list[str]:
        done, numbered, counts = list[Sequenced](), dict.fromkeys(self.classes), Counter[str]()
        for entry, report in steps:
            labels = entry.labels
            if not (labels.all.tracks or labels.published.file) or not len(times := self.times(entry)):
                counts["Recordings left out for having no boxes"] += 1
                continue
            if labels.all.left_out():  # a box at a sample's very end is that sample's
                kept = [t for t in times.tolist() if not labels.all.left_out(t - 1, t + 1)]
                counts["Times that you have left out"] += len(times) - len(kept)
                if not len(times := np.array(kept, np.int64)):
                    continue
            boxes = [labels.boxes(t) for t in times.tolist()]
            done.append(Sequenced(PurePosixPath(entry.name), labels.placement.size, times.tolist(), boxes))
            numbered |= dict.fromkeys(labels.all.numbered)
            counts["Boxes left out for having no class"] += sum(not name for each in boxes for name in each.labels)
            counts["Times with no box, from which a model learns that nothing is there"] += sum(
                not each.labels for each in boxes
            )
            self._write_pictures(entry, done[-1], folder, report)
        if not (names := {name for each in done for found in each.boxes for name in found.labels if name}):
            raise ParameterError("There is no box with a class at those times: draw some, or choose other times.")
        suffix = ".npy" if self.pictures == "tensors" else ".png"
        _WRITERS[self.format](folder, done, ordered_classes(numbered, names), suffix)
        return [f"{words}: {count:,}." for words, count in counts.items() if count]

    def _write_pictures(self, entry: Entry, boxes: Sequenced, folder: Path, report: Progress) -> None:
        from PIL import Image

        if self.pictures == "nothing":
            report(1)
            return
        source = pictures.made(self.representation, entry.labels.recording, self.values)
        if self.pictures == "tensors" and self.format == "bbox":
            path = prepared(folder / f"{entry.name}.npz")
            write_in_place(source, np.array(boxes.times), path, "float32", True, report, entry.about)
            return
        for index, t in enumerate(boxes.times):
            report(index / len(boxes.times))
            if self.pictures == "tensors":
                np.save(prepared(folder / "images" / boxes.picture(index, ".npy")), source.at(t))
            else:
                path = prepared(folder / "images" / boxes.picture(index))
                Image.fromarray(pictures.image(source, t)).save(path, compress_level=1)
        rows = "".join(f"{index},{t}\n" for index, t in enumerate(boxes.times))
        prepared(folder / "times" / f"{entry.name}.csv").write_text(f"index,t_us\n{rows}")


def export_labels(
    labels: Labels | Recording | Sequence[Labels | Recording],
    path: str | os.PathLike,
    format: str | None = None,
    *,
    beside: str | None = None,
    representation: str = "tore",
    at: Iterable[int] = (),
    every: moments.Step | str | None = None,
    frames: bool = False,
    start: int | None = None,
    end: int | None = None,
    classes: Iterable[str] = (),
    force: bool = False,
    progress: Progress | None = None,
    **values: Any,
) -> list[str]:
    """Write the labels of one recording or several, whole or not at all. `values` are the representation's."""
    given = labels if isinstance(labels, list | tuple) else [labels]
    each = [one if isinstance(one, Labels) else Labels(one) for one in given]  # type: ignore[arg-type]
    names = names_of([one.recording.source.path or Path(one.recording.source.name) for one in each])
    export = LabelsExport(
        format_for(Path(path), format), beside, representation, values, tuple(at), every, frames, tuple(classes)
    )
    entries = [Entry(name, one, start, end) for name, one in zip(names, each, strict=True)]
    return export.run(entries, len(entries), Path(path), force, progress)


def format_for(path: Path, format: str | None) -> str:
    if format is None and path.suffix.lower() != ".csv":
        raise ParameterError(f"Name a format ({', '.join(FORMAT.choices)}), or an output that ends in .csv.")
    return FORMAT.check(format or ("joints" if path.stem.lower()[-7:] in (".joints", "_joints") else "csv"))


def names_of(paths: Sequence[Path], root: Path | None = None) -> list[str]:
    """Each recording's own name, which mirrors the folders below `root`, or below the one that they share."""
    places = [Path(os.path.abspath(each)) for each in paths]  # noqa: PTH100 - links keep their names
    common = Path(
        os.path.commonpath([*(each.parent for each in places), *filter(None, [root and root.absolute()])] or ".")
    )
    names, uses = [], Counter[str]()
    for place in places:
        name = place.relative_to(common).with_suffix("").as_posix().removesuffix("_td")
        while uses.update([name.casefold()]) or uses[name.casefold()] > 1:
            name += f"-{uses[name.casefold()]}"
        names.append(name)
    return names


def _part(report: Progress, index: int, count: int) -> Callable[[float], object]:
    return lambda fraction: report((index + fraction) / max(count, index + 1))


def _replaced(folder: Path, force: bool) -> list[Path]:
    """The files of an earlier export there. Any other would be taken for a part of the data set."""
    if not folder.is_dir():
        check_output(folder)
        return []
    files = [each for each in folder.rglob("*") if each.is_file() and not _hidden(each.relative_to(folder))]
    listed = (folder / _MANIFEST).read_text("utf-8", "surrogateescape") if (folder / _MANIFEST).is_file() else ""
    ours = set(listed.splitlines())
    if any(each.relative_to(folder).as_posix() not in ours and each.suffix != ".cache" for each in files):
        raise WriteError(f"The folder {folder} holds other files: choose a new or empty one.")
    if files and not force:
        raise WriteError(f"{folder} holds an earlier export: choose another folder, or replace it with --force.")
    return files


def _hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


@contextmanager
def _folder_output(folder: Path, force: bool) -> Iterator[Path]:
    """One that exists is filled and never swapped: it may be a mount, or a shell's working folder."""
    with reporting_failure(folder), scratch_folder(folder if folder.is_dir() else folder.parent) as scratch:
        (made := scratch / "made").mkdir()
        yield made
        names = [each.relative_to(made).as_posix() for each in made.rglob("*") if each.is_file()]
        (made / _MANIFEST).write_text("\n".join(names), "utf-8", "surrogateescape")
        if not folder.is_dir():
            check_output(folder)
            made.rename(folder)
            return
        for file in _replaced(folder, force):
            file.unlink()
        publish([(made / name, prepared(folder / name)) for name in (_MANIFEST, *names)], force=True)
