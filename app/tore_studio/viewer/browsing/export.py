"""The export of a data set's tensors, with the representation and the filters of a panel."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tore_core.errors import ToreError, WriteError
from tore_core.export.data_sets import DataSetExport, check_folder
from tore_core.export.moments import STEP
from tore_core.export.tensors import DTYPE, check_request
from tore_core.parameters import Choice
from tore_core.pipeline.specs import RepresentationSpec
from tore_core.representations.table import find
from tore_core.representations.tore import TAU
from tore_core.units import format_duration
from tore_studio.document import chains
from tore_studio.panels.table import kind_named
from tore_studio.viewer import describing
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.viewer.exports import Export, Values, Work, unused_step

WHEN = Choice(
    "when", "Times", "whole", "When tensors are taken.", {"whole": "One for each sample", "step": "At each step"}
)
KIND = Choice("kind", "Files", ".npz", "One for each sample.", {".npz": "NumPy archives (.npz)", ".h5": "HDF5 (.h5)"})


def tensors(browser: Browser) -> Export:
    viewer, catalogue, listed = browser.viewer, browser.catalogue, browser.rows.tolist()
    if catalogue is None or not viewer.sources:
        raise ToreError("There is no data set to export: choose File ▸ Open folder, and open one of its samples.")
    panel = viewer.panel_where(lambda each: kind_named(each.kind).representation)
    spec = panel and kind_named(panel.kind).array_spec(viewer.context(panel))
    if panel is None or not isinstance(spec, RepresentationSpec):
        raise ToreError("No panel shows a representation: add one, such as TORE, to export its tensors.")
    viewer.select(panel.id)
    kind, filters = find(spec.name), chains.for_any_recording(spec.events.filters)
    length = viewer.marked[1] - viewer.marked[0]
    sets = {"listed": f"The {len(listed):,} listed"} if len(listed) < len(catalogue) else {}
    sets |= {"all": f"All {len(catalogue):,}"}
    which = Choice("which", "Samples", next(iter(sets)), "Which of the data set's samples.", sets)

    def describe(values: Values) -> str:
        whole = values["when"] == "whole"
        shown = [each for each in kind.parameters if not (whole and each.name == "window")]
        what = describing.representation(kind_named(panel.kind).title, shown, spec.values, filters)
        when = "Each is taken at its sample's end" + ", over the whole sample" * ("window" in spec.values)
        if (tau := spec.values.get("tau", length)) < length and TAU in kind.parameters:
            when += f", so it holds only the last {format_duration(tau)} of this one's {format_duration(length, 3)}"
        return f"{what}.\n{f'{when}. ' * whole}The files mirror the data set's folders."

    def plan(values: Values, folder: Path, force: bool) -> Work:
        check_request(kind, values["kind"], values["dtype"])
        every = None if values["when"] == "whole" else values["every"]
        export = DataSetExport(spec.name, spec.values, filters, every, values["dtype"], values["kind"])
        rows = listed if values["which"] == "listed" else range(len(catalogue))
        return lambda job: export.run(catalogue, rows, folder, force, job.progress)

    def check(folder: Path, force: bool, _: Any) -> None:
        check_folder(catalogue, folder)
        if not force and folder.is_dir() and any(folder.iterdir()):
            raise WriteError(f"{folder} is not empty: choose another folder.")

    parameters = which, WHEN, replace(STEP, label="Step"), replace(DTYPE, label="Data type"), KIND
    cancelled = "Cancelled. The files that were finished are kept."
    return Export(
        "the data set's tensors",
        parameters,
        {"": "A folder"},
        plan,
        describe,
        unused=unused_step,
        check=check,
        cancelled=cancelled,
    )
