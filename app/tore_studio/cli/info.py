"""`tore info`: what a recording holds, or each one of a data set."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.filters.shares import Share
from tore_core.formats.calibration.choice import title
from tore_core.formats.calibration.nearby import find_calibration
from tore_core.pipeline.chains import filter_shares
from tore_core.pipeline.settings_text import command_line
from tore_core.recording.notes import printable
from tore_core.recording.recording import Recording
from tore_core.units import format_count, format_duration
from tore_studio.cli.arguments.inputs import add_input, events_spec, names_data_set, new_evaluator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording, or a folder or .zip of them")
    parser.add_argument("--json", action="store_true", help="print one JSON object, or for a data set a list of them")
    parser.add_argument("--csv", type=Path, metavar="OUT", help="save a data set's table")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    parser.add_argument("--details", action="store_true", help="also list the biases and other facts of the header")
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    if names_data_set(arguments.file):
        from tore_studio.cli.arguments.catalogues import report

        report(arguments, summary, health=False)
        return
    if arguments.csv:
        raise ParameterError("--csv is for a data set: give a folder, or use --json for one recording.")
    evaluator = new_evaluator(may_be_empty=True, with_notes=False)  # the notes come below
    facts = summary(evaluator.node(events := events_spec(arguments.file, arguments)))
    if events.filters:  # the summary has run them all, so every share is known
        shares = zip(events.filters, filter_shares(evaluator, events), strict=True)
        facts["filters"] = [
            {"name": each.name, "kept_share": share.value, "exact": share.exact} for each, share in shares
        ]
    if arguments.json:
        print(json.dumps(facts, indent=2))
        return
    for label, text in _rows(facts, arguments.details):
        print(printable(f"{label:9} {text}"))


def summary(recording: Recording, _: object = None) -> dict[str, Any]:
    source = recording.source
    return {
        "file": source.name,
        "format": source.format,
        "width": recording.width,
        "height": recording.height,
        "events": len(recording),
        "on_events": sum(int(np.count_nonzero(run.p)) for run in recording.chunks()),
        "start_us": recording.start,
        "end_us": recording.end,
        "frames": len(recording.frames),
        "triggers": len(recording.triggers),
        "imu_samples": len(recording.imu),
        "streams": list(source.streams),
        "stream": source.stream,
        "calibration": _calibration(recording),
        "notes": list(recording.notes),
        "details": dict(source.details),
    }


def _calibration(recording: Recording) -> dict[str, Any] | None:
    if (found := find_calibration(recording)) is None:
        return None
    filter = ",".join(f"{key}={value.replace(',', ',,')}" for key, value in found.values.items())
    file = found.path and str(found.path)
    return {"file": file, "camera": title(found.camera), "filter": f"undistort:{filter}".removesuffix(":")}


def _rows(facts: dict[str, Any], details: bool) -> list[tuple[str, str]]:
    events, on, duration = facts["events"], facts["on_events"], facts["end_us"] - facts["start_us"]
    rows = [
        ("File", facts["file"]),
        ("Format", facts["format"]),
        ("Sensor", f"{facts['width']}×{facts['height']}"),
        ("Events", f"{events:,} ({on:,} ON, {events - on:,} OFF)"),
        ("Time", f"{format_duration(duration)}, from {facts['start_us']} to {facts['end_us']} µs"),
        ("Rate", f"{format_count(events * 1e6 / max(duration, 1))} events/s"),
        ("Frames", f"{facts['frames']:,}"),
    ]
    rows += [
        (label, f"{facts[key]:,}") for label, key in (("Triggers", "triggers"), ("IMU", "imu_samples")) if facts[key]
    ]
    if len(facts["streams"]) > 1:
        for index, name in enumerate(facts["streams"]):
            rows.append((f"Stream {index}", name + " (open)" * (index == facts["stream"])))
    if found := facts["calibration"]:
        where = Path(found["file"]).name if found["file"] else "its own camera_info"
        rows.append(("Lens", f"{where} ({found['camera']}): use it with {command_line(['--filter', found['filter']])}"))
    for each in facts.get("filters", ()):
        share = Share(each["kept_share"], each["exact"], True)
        kept = "gets no events" if share.value is None else f"keeps {share}"
        rows.append(("Filter", f"{each['name']} {kept}{'' if share.exact else ' (from a sample)'}"))
    rows += [("Detail", f"{name}: {value}") for name, value in facts["details"].items() if details]
    return rows + [("Note", note) for note in facts["notes"]]
