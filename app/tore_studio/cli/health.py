"""`tore health`: a verdict on a recording, and the findings behind it."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tore_core.analysis.health import Health, check_health
from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_core.export.measurements import finding_rows, write_csv
from tore_core.filters.pixel_lists import write_pixels
from tore_core.recording.recording import Recording
from tore_core.units import format_clock, format_count
from tore_studio.cli.arguments.inputs import add_filtered_reading, events_spec, names_data_set, new_evaluator
from tore_studio.cli.arguments.options import fraction_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording, or a folder or .zip of them")
    parser.add_argument("--json", action="store_true", help="print JSON, with times on the recording's own clock")
    parser.add_argument(
        "--hot-pixels", type=Path, metavar="OUT", help="save them as a list, for --filter mask:file=OUT"
    )
    parser.add_argument("--csv", type=Path, metavar="OUT", help="save the findings, or a data set's table")
    parser.add_argument("--force", action="store_true", help="replace those files if they exist")
    add_filtered_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    if names_data_set(arguments.file):
        from tore_studio.cli.arguments.catalogues import report

        if arguments.hot_pixels:
            raise ParameterError("--hot-pixels is for one recording: choose one of the data set's.")
        report(arguments, summary, health=True)
        return
    events = events_spec(arguments.file, arguments)
    inputs = [arguments.file, *events.all_files()]
    for output in filter(None, (arguments.hot_pixels, arguments.csv)):
        check_output(output, arguments.force, inputs)
    recording = new_evaluator().node(events)
    with fraction_bar() as progress:
        health = check_health(recording, progress)
    if arguments.hot_pixels:
        write_pixels(arguments.hot_pixels, health.hot, arguments.force, [*inputs, recording.source.path])
    if arguments.csv:
        write_csv(finding_rows(health), arguments.csv, arguments.force, [*inputs, recording.source.path])
    facts = summary(recording, health)
    if arguments.json:
        print(json.dumps(facts, indent=2))
        return
    silent, mean, peak = facts["silent_pixels"], facts["mean_rate"], facts["peak_rate"]
    if not health.events:
        print(health.verdict)
        return
    print(health.verdict, end="\n\n")
    print(f"{health.events:,} events, {health.on_share:.1%} ON; {silent / health.hot.size:.1%} of the pixels have none")
    print(f"{format_count(mean)} events/s on average, {format_count(peak)} at most")
    for group in health.groups:
        advice = f" (add --filter {group.cure})" if group.cure else " (left after its filter)" * group.treated
        print(f"\n{group.title}{advice}")
        for finding in group.findings:
            place = "" if finding.x is None else f"({finding.x}, {finding.y})"
            print(f"  {format_clock(finding.t - recording.start):>15}  {place:12}  {finding.text}")
        if group.total > len(group.findings):
            print(f"  and {group.total - len(group.findings):,} more")


def summary(recording: Recording, health: Health | None) -> dict[str, Any]:
    if health is None:
        return {"verdict": "There are no events to judge.", "events": 0}
    return {
        "verdict": health.verdict,
        "events": health.events,
        "on_share": health.on_share,
        "mean_rate": health.events / (recording.end - recording.start) * 1e6,
        "peak_rate": float(health.rates.per_second.sum(0).max()),
        "silent_pixels": int((health.activity.sum(0) == 0).sum()),
        "flicker_hz": health.flicker_hz,
        "noise_rate": health.noise_rate,
        "totals": health.totals,
        "findings": [asdict(each) | {"cure": group.cure} for group in health.groups for each in group.findings],
    }
