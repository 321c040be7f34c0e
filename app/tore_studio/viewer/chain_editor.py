"""Edits the selected panel's chain of filters, and works out what each filter keeps."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError, ToreError
from tore_core.filters.denoise.denoised import Thresholded
from tore_core.filters.denoise.methods import METHODS
from tore_core.filters.flicker.settings import FREQUENCY
from tore_core.filters.pixel_lists import save_hot_pixels
from tore_core.filters.placement import Placement
from tore_core.filters.shares import Share, kept_share
from tore_core.filters.table import BUILT_IN, FILTERS, find
from tore_core.parameters import File, Number, Parameter, Pixels, Rectangles
from tore_core.pipeline.chains import MOST_FILTERS, load_filters, save_filters
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, FilterSpec, enabled
from tore_studio.document import chains
from tore_studio.document.workspace import Box, Chain
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.sketch import Sketch

CROP, MASK, HOT = "crop", "mask", "hot"
BINS = 50


class _Hertz(Number):
    """0 stands for a frequency that is to be found."""

    def parse(self, text: str) -> float:
        text = text.strip().lower()
        return 0.0 if text in ("", "auto") else super().parse(text.removesuffix("hz"))

    def format(self, value: float) -> str:
        return f"{value:g} Hz" if value else "auto"


HERTZ = replace(_Hertz(**vars(FREQUENCY)), help="The light's frequency in Hz, or auto (0) to find it.")


def filters_by_job() -> dict[str, list[str]]:
    """Every filter's name, under a heading. Listing them imports other packages' filters."""
    jobs = {
        "Cure a fault": ["flicker", HOT],
        "Denoise with a network": [name for name, method in METHODS.items() if method.learned],
        "Denoise by a rule": [name for name, method in METHODS.items() if not method.learned and name != HOT],
    }
    listed = {name for names in jobs.values() for name in names}
    rest = [name for name in FILTERS if name not in listed]
    jobs["Change the picture"] = [name for name in rest if name in BUILT_IN]
    jobs["From other packages"] = [name for name in rest if name not in BUILT_IN]
    return {job: names for job, names in jobs.items() if names}


@dataclass(frozen=True)
class Report:
    """Of one filter. It is empty for one that is off, or that comes after one with a problem."""

    share: Share | None = None
    problem: str = ""
    histogram: np.ndarray | None = None  # of the scores, for a filter that has them
    progress: float = 1.0


def reports(context: PanelContext, evaluator: Evaluator) -> list[Report]:
    """For a worker. It never waits for a slow filter."""
    found, events = list[Report](), EventsSpec(context.source.spec)
    for spec in context.chain:
        report = Report()
        try:
            if spec.enabled:
                before, after = evaluator.node(events), evaluator.node(events := events.then(spec))
                report = Report(kept_share(before, after))
                if isinstance(after, Thresholded):
                    report = Report(report.share, "", after.denoiser.histogram(BINS), after.denoiser.progress)
            elif not find(spec.name).slow:
                evaluator.node(events.then(spec))
        except ToreError as error:
            report = Report(problem=str(error))
        found.append(report)
        if report.problem and spec.enabled:
            break
    return found + [Report()] * (len(context.chain) - len(found))


class ChainEditor:
    """Filters are given by their place in the chain. There must be `sources`. Every edit can be undone."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer
        self._denoised: list[tuple[Chain, Chain]] = []  # chains with denoising switched off, and as they were before

    @property
    def chain(self) -> Chain:
        return self.viewer.context().chain if self.viewer.sources else ()

    def placement(self, index: int) -> Placement:
        """Of the events that reach a filter."""
        return self.viewer.source.placement(self.chain[:index])

    def add(self, name: str) -> None:
        """At the end. It starts from the dragged region, if it takes an area, and switched off if it needs more."""
        context, spec = self.viewer.context(), FilterSpec.of(name)
        if name == CROP:
            spec = chains.crop_to(context.region or (0, 0, *context.placement.size))
        elif context.region and (areas := _declared(spec, Rectangles)):
            spec = chains.tuned(spec, **{areas: [context.region]})
        elif name == "undistort":
            from tore_core.formats.calibration.nearby import find_calibration

            spec = chains.tuned(spec, **(found.values if (found := find_calibration(context.source.recording)) else {}))
        chain = *self.chain, chains.switched(spec, self._applies(len(self.chain), spec))
        self._set(chain, used_region=name == CROP or bool(_declared(spec, Rectangles)))

    def cure(self, name: str) -> None:
        """For a finding about health. It goes before any general denoising, which flicker and hot pixels mislead."""
        names = [each.name for each in self.chain]
        if name in names:
            self.switch(names.index(name), True)
            return
        general = (index for index, each in enumerate(self.chain) if chains.denoising((each,)) and each.name != "hot")
        at = next(general, len(names))
        self._set((*self.chain[:at], FilterSpec.of(name), *self.chain[at:]))

    def remove(self, index: int) -> None:
        self._set(self.chain[:index] + self.chain[index + 1 :])

    def move(self, index: int, to: int) -> None:
        chain = list(self.chain)
        chain.insert(to, chain.pop(index))
        self._set(chain)

    def switch(self, index: int, on: bool) -> None:
        self._put(index, chains.switched(self.chain[index], on))

    def tune(self, index: int, name: str, value: Any) -> None:
        """A crop gives way rather than leave the sensor. A filter that was off for want of a value comes on."""
        old = self.chain[index]
        spec = chains.tuned(old, **{name: value})
        if spec.name == CROP:
            spec = chains.tuned(spec, **_fitted(spec.values, self.placement(index).size))
        if not (old.enabled or self._applies(index, old)):
            spec = chains.switched(spec, self._applies(index, spec))
        self._put(index, spec, (index, name) if isinstance(value, int | float) else None)

    def reset(self, index: int) -> None:
        spec = FilterSpec.of(self.chain[index].name, enabled=self.chain[index].enabled)
        whole = chains.crop_to((0, 0, *self.placement(index).size))
        self._put(index, chains.tuned(spec, **whole.values) if spec.name == CROP else spec)

    def sketch(self, index: int) -> Sketch | None:
        """For a filter that takes areas or pixels."""
        spec = self.chain[index]
        areas, pixels = _declared(spec, Rectangles), _declared(spec, Pixels)
        if not (areas or pixels or spec.name == CROP):
            return None
        so_far = spec.values.get(areas, ()), spec.values.get(pixels, ())
        return Sketch(self.viewer.input.id, self.placement(index), *so_far, partial(self.draw, index))

    def draw(self, index: int, placement: Placement, box: Box) -> None:
        """`box` is in the pixels of `placement`. A pixel that is drawn again is taken out."""
        spec, route = self.chain[index], placement.to(self.placement(index))
        areas, pixels = _declared(spec, Rectangles), _declared(spec, Pixels)
        if (nearest := route.box(box)) is None:
            raise ParameterError("No events reach this filter from there: draw on another part, or move the filter.")
        if spec.name == CROP:
            if box[2:] != (1, 1):
                self.viewer.draw_for(None)
                self._put(index, chains.tuned(spec, **chains.crop_to(nearest).values))
        elif pixels and (box[2:] == (1, 1) or not areas):
            drawn, had = [(x, y) for y, x in np.argwhere(route.area([box])).tolist()], spec.values[pixels]
            changed = [each for each in had if each not in drawn] if set(drawn) <= set(had) else [*had, *drawn]
            self._put(index, chains.tuned(spec, **{pixels: list(dict.fromkeys(changed))}))
        else:  # going through a lens leaves gaps in an area, which only going back does not
            boxes = [nearest] if route.done else route.boxes(box)
            self._put(index, chains.tuned(spec, **{areas: [*spec.values[areas], *boxes]}))

    def toggle_denoising(self) -> None:
        """In every chain. Switching it on again brings back just the filters that were on."""
        viewer = self.viewer
        if all(chains.denoises(input.filters) for input in viewer.workspace.inputs):
            self._denoised = []
            viewer.edit(lambda workspace: chains.with_every_chain(workspace, self._without_denoising))
        else:
            viewer.edit(lambda workspace: chains.with_every_chain(workspace, self._with_denoising))

    def save(self, path: Path) -> None:
        save_filters(path, self.chain, force=True)
        self.viewer.told.emit(f"Saved {path}.")

    def load(self, path: Path) -> None:
        self._set(load_filters(path))

    def save_hot_pixels(self, index: int, path: Path) -> Job:
        """Those of the events that reach a filter, denoising apart. A mask without a list then takes this one."""
        viewer, spec = self.viewer, self.chain[index]
        context, evaluator = viewer.context(), viewer.evaluator
        if not (context.source.recording.complete or context.source.recording.live):
            raise ToreError("The recording is still loading: save its hot pixels once that has finished.")
        events = EventsSpec(context.source.spec, enabled(self.chain[:index]))

        def adopt(count: int) -> None:
            viewer.told.emit(f"Saved {count} hot pixel{'s' * (count != 1)} in {path}.")
            if spec.name == MASK and not spec.files and self.chain[index : index + 1] == (spec,):
                self.tune(index, _declared(spec, File), str(path))

        factor = spec.values.get("factor")
        job = Job(
            "Looking for hot pixels",
            lambda _: save_hot_pixels(evaluator.node(events).unjudged, path, True, factor),
            writes=True,
        )
        job.succeeded.connect(adopt)
        return viewer.run(job)

    def _without_denoising(self, chain: Chain) -> Chain:
        self._denoised.append((off := chains.with_denoising(chain, False), chain))
        return off

    def _with_denoising(self, chain: Chain) -> Chain:
        return chains.with_denoising(next((on for off, on in self._denoised if off == chain), chain), True)

    def _applies(self, index: int, spec: FilterSpec) -> bool:
        """False only if it is quick to tell that this very filter cannot be applied."""
        quick = (each for each in enabled(self.chain[:index]) if not find(each.name).slow)
        before, reached = EventsSpec(self.viewer.source.spec, tuple(quick)), False
        with suppress(ToreError):
            self.viewer.evaluator.node(before)
            if reached := not find(spec.name).slow:
                self.viewer.evaluator.node(before.then(spec))
            return True
        return not reached

    def _put(self, index: int, spec: FilterSpec, gesture: Hashable = None) -> None:
        self._set((*self.chain[:index], spec, *self.chain[index + 1 :]), gesture)

    def _set(self, chain: Sequence[FilterSpec], gesture: Hashable = None, used_region: bool = False) -> None:
        if len(chain) > MOST_FILTERS:
            raise ParameterError(f"A chain has up to {MOST_FILTERS} filters: remove one first.")
        panel, fields = self.viewer.context().panel, {"region": None} if used_region else {}
        self.viewer.edit(lambda now: chains.with_chain(now, panel, chain).with_input(panel.input, **fields), gesture)


def _declared(spec: FilterSpec, kind: type[Parameter]) -> str:
    return next((each.name for each in find(spec.name).parameters if isinstance(each, kind)), "")


def _fitted(crop: dict[str, int], size: tuple[int, int]) -> dict[str, int]:
    left, top = min(crop["left"], size[0] - 1), min(crop["top"], size[1] - 1)
    width, height = min(crop["width"], size[0] - left), min(crop["height"], size[1] - top)
    return {"left": left, "top": top, "width": width, "height": height}
