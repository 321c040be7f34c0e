"""Trains a classifier on the open data set, and loads it.

It runs `tore train classify`, so that PyTorch and the samples never take the window's memory or its interpreter.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tore_core.atomic import check_output
from tore_core.errors import ToreError, WriteError
from tore_core.inference.card import card_path
from tore_core.parameters import Choice, Number
from tore_core.pipeline.code import input_words
from tore_core.pipeline.specs import EventsSpec, SourceSpec, enabled
from tore_core.tasks.extras import check_installed
from tore_studio.document import chains
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.viewer.exports import Export, Values, Work
from tore_studio.viewer.job import Job
from tore_studio.viewer.user_models import load_model

INPUT = Choice("input", "Input", "tore", "What the network is given.", {"tore": "TORE volumes", "iets": "IETS images"})
MINUTES = Number("minutes", "At most, in minutes", 5.0, "It takes fewer steps if need be.", 0.01, 10**4)


def classifier(browser: Browser) -> Export:
    """On the data set or, with none open, on the segments of the selected panel's recording."""
    viewer, catalogue = browser.viewer, browser.catalogue
    check_installed()
    if not viewer.sources:
        raise ToreError("There is nothing to learn from: open a data set, or a recording with labelled segments.")
    data = SourceSpec(str(catalogue.root), catalogue.options) if catalogue else viewer.source.spec
    if not Path(data.location).exists():
        raise ToreError("Training reads files: export this recording, and label the file.")
    events = EventsSpec(data, enabled(chains.for_any_recording(viewer.input.filters)))

    def describe(_: Values) -> str:
        left = int(catalogue.left_out.sum()) if catalogue else 0
        what = f"the samples of {catalogue.root.name}" if catalogue else f"the segments of {Path(data.location).name}"
        after = f", after {', '.join(each.name for each in events.filters)}" * bool(events.filters)
        without = f", without the {left:,} that you have left out" * bool(left)
        return f"A small network learns from {what}{without}{after}. A part is held out to score it, and it is loaded."

    def check(path: Path, force: bool, _: Any) -> None:
        if path.suffix.lower() != ".onnx":
            raise WriteError(f"A model's name ends in .onnx, unlike {path.name}.")
        for each in path, card_path(path):
            check_output(each, force)

    def plan(values: Values, path: Path, force: bool) -> Work:
        options = ["-o", str(path.absolute()), "-r", values["input"], f"--minutes={values['minutes']}", "--json"]
        return lambda job: _train([*input_words(events), *options, *["--force"] * force], values["minutes"], job)

    def load(path: Path, message: str) -> None:
        load_model(viewer, path).succeeded.connect(lambda _: viewer.told.emit(message))

    kinds, title = {".onnx": "ONNX"}, "Train a classifier"
    return Export(
        "a classifier", (INPUT, MINUTES), kinds, plan, describe, check=check, title=title, verb="Train", then=load
    )


def _train(words: list[str], minutes: float, job: Job) -> list[str]:
    """The score, and the command's notes."""
    command, began = [sys.executable, "-m", "tore_studio", "train", "classify", *words], time.monotonic()
    environment, streams = os.environ | {"PYTHONIOENCODING": "utf-8"}, None
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdout=pipe, stderr=pipe, env=environment, encoding="utf-8", errors="replace"
    ) as run:
        try:
            while streams is None:
                job.progress(min((time.monotonic() - began) / (60 * minutes), 0.99))
                with suppress(subprocess.TimeoutExpired):
                    streams = run.communicate(timeout=0.2)
        finally:
            if streams is None:
                run.terminate()
                run.communicate()
    printed, said = (each.splitlines() for each in streams)
    if run.returncode:
        raise ToreError(said[-1] if said else "Training was stopped, perhaps for want of memory.")
    scores = json.loads(printed[-1])
    score = [f"It gets {scores['accuracy']:.1%} of {scores['samples']:,} samples right."] if scores else []
    notes = [line.removeprefix("Note: ") for line in said if line.startswith("Note: ")]
    unusable = [note for note in notes if note.startswith("Left out:")]
    counted = [f"Samples that could not be used: {len(unusable):,}."] * bool(unusable)
    return [*score, *(note for note in notes if not note.startswith("Left out:")), *counted]
