"""Turns a spec and a time into a value."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from tore_core.errors import UnreadableModelError
from tore_core.pipeline.evaluation import (
    CUT_SHORT,
    FILTERING,
    LOADING,
    PROVISIONAL,
    REWRITTEN,
    RUNNING,
    Caveat,
    Evaluation,
    catching_up,
    measuring,
)
from tore_core.pipeline.latest import LatestResults
from tore_core.pipeline.specs import EventsSpec, ModelSpec, SourceSpec, Spec
from tore_core.recording.cache import Cache
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording

_MOST_NODES = 96  # more than a full workspace uses
REWRITING_SECONDS = 3.0  # for so long, a model that cannot be read is taken to be half written


def _open(spec: SourceSpec) -> Recording:
    from tore_core.pipeline.opening import open

    return open(spec.location, **spec.options)


@dataclass(frozen=True)
class Evaluator:
    """Any thread may use it. One made from it with `replace` shares its nodes.

    As it stands it waits for exact values. Given `latest` it never waits for a model or a slow filter, and each
    evaluation says what that has cost.
    """

    sources: Mapping[SourceSpec, Recording] = field(default_factory=dict)
    open: Callable[[SourceSpec], Recording] = _open  # for any other source
    nodes: Cache = field(default_factory=partial(Cache, most=_MOST_NODES))
    values: Cache | None = None  # for a caller that will ask for the same value again
    latest: LatestResults | None = None
    noted: Callable[[str], object] | None = None  # told what a filter or a model had to guess, each time it is built

    def node(self, spec: Spec) -> Any:
        """The object that a Python user would build: a recording, a representation or a model. It is exact."""
        return self._node(spec, {})

    def hurried(self, spec: Spec) -> Any:
        """The same, but a recurrent model in it gives a preview where its state is far behind."""
        return self._node(spec, {}, hurried=True)

    def evaluate(self, spec: Spec, t: int, playhead: Hashable = None) -> Evaluation:
        """A caller that follows one spec at several times at once names each `playhead`."""
        if self.latest is None or not spec.slow:
            return self._evaluate(spec, t)
        return self._latest(self.latest, spec, t, playhead)

    def prepare(self, needs: Iterable[tuple[Spec, int]]) -> bool:
        """One short step of the work that makes values at these times exact, or later ones quick. True if any is left.

        Short histories come first, so a panel of recent events does not wait for one of several seconds.
        """
        nodes = [(self.node(spec), spec, t) for spec, t in needs]
        for node, spec, t in sorted(nodes, key=lambda need: need[1].reach(need[0]).back):
            if any(self.node(events).prepare(t + offset, spec.reach(node).back) for events, offset in spec.reads()):
                return True
        return any(spec.prepare(node) for node, spec, _ in nodes)

    def catch_up(self, spec: Spec, t: int) -> bool:
        """A short turn of its recurrent models' steps towards `t`. True once none is left, so that a value is quick."""
        return all(steps.catch_up(at) for steps, at in self._recurrent(spec, t))

    def release(self) -> None:
        """Let go of the nodes of every recording but the `sources`, so that older snapshots can be freed."""
        wanted = set(self.sources.values())
        self.nodes.clear(lambda key: not wanted.issuperset(key[2:]))

    def _node(self, spec: Spec, previews: Mapping[Spec, Recording], hurried: bool = False) -> Any:
        """A `hurried` node's recurrent models give previews. It is another object, so nothing takes those as exact."""
        if isinstance(spec, EventsSpec) and not spec.filters:
            spec = spec.source
        if isinstance(spec, SourceSpec):
            known = self.sources.get(spec)
            return self.nodes.get((spec, False), partial(self.open, spec)) if known is None else known
        if spec in previews:
            return previews[spec]
        hurried = hurried and any(spec.models())
        parts = [self._node(part, previews, hurried) for part in spec.parts]
        key = spec, (bool(previews), hurried), *self._recordings(spec)
        built_from, node = self.nodes.get(key, lambda: (parts, self._build(spec, parts, hurried)))
        if any(old is not new for old, new in zip(built_from, parts, strict=True)):
            self.nodes.put(key, (parts, node := self._build(spec, parts, hurried)))
        return node

    def _build(self, spec: Spec, parts: list, hurried: bool) -> Any:
        node = spec.build(*parts)
        for steps in _stepping(node) if hurried and isinstance(spec, ModelSpec) else ():
            steps.previewing = True
        for note in (*getattr(node, "notes", ()), *getattr(getattr(node, "card", None), "doubts", ())):
            if self.noted and not any(note in getattr(part, "notes", ()) for part in parts):
                self.noted(note)
        return node

    def _recordings(self, spec: Spec) -> list[Recording]:
        return [self.node(events.source) for events, _ in spec.reads()]

    def _recurrent(self, spec: Spec, t: int) -> list[tuple[Any, int]]:
        """What carries state in each of its models, and the time that it is read at."""
        stepped = [(steps, t + offset) for model, offset in spec.models() for steps in _stepping(self.node(model))]
        return [(steps, at) for steps, at in stepped if steps.recurrent]

    def _evaluate(self, spec: Spec, t: int) -> Evaluation:
        node = self.node(spec)
        reach, reads = spec.reach(node), [(events, t + offset) for events, offset in spec.reads()]
        used: dict[Spec, Recording] = {events: self.node(events) for events, _ in reads}
        recurrent, behind = self._recurrent(spec, t), None
        if self.latest is not None:
            previews: dict[Spec, Recording] = {}
            if any(recording.slow for recording in used.values()):
                previews = {events: used[events].preview(at - reach.back, at + reach.ahead) for events, at in reads}
            if recurrent and all(
                previews[e].is_exact(at - reach.back, at + reach.ahead) for e, at in reads if previews
            ):
                previews = {}  # the states that are worth keeping belong to the recording itself
                behind = next((steps.progress(at) for steps, at in recurrent if not steps.catch_up(at)), None)
            if previews or behind is not None:
                used, node = used | previews, self._node(spec, previews, bool(recurrent))
            if part := spec.so_far(node):
                return Evaluation(node, t, part[0], (measuring(part[1]),), unfinished=True, done=part[1])

        def work() -> Evaluation:
            began = time.perf_counter()
            value = spec.value(node, t)
            seconds = [time.perf_counter() - began, *(steps.seconds for steps, _ in recurrent)]  # theirs came earlier
            return Evaluation(node, t, value, seconds=max(seconds))

        done = work() if self.values is None else self.values.get((spec, node, t), work)
        caveats = [each for events, at in reads for each in self._caveats(events, used[events], reach, at)]
        if recurrent and all(steps.began_at_start(at) for steps, at in recurrent):  # their state holds what was dropped
            caveats = [each for each in caveats if each != CUT_SHORT]
        caveats += [] if behind is None else [catching_up(behind)]
        return replace(done, caveats=tuple(dict.fromkeys(caveats)), unfinished=behind is not None)

    def _caveats(self, events: EventsSpec, recording: Recording, reach: Reach, t: int) -> Iterator[Caveat]:
        source = self.node(events.source)
        start, end = earliest(recording, reach, t), t + reach.ahead
        if not (source.live or source.complete):
            yield LOADING
        elif not recording.is_exact(start, end):
            yield FILTERING
        if source.dropped and start - recording.reach.back <= source.start:
            yield CUT_SHORT
        if source.live and end + recording.reach.ahead > source.end:
            yield PROVISIONAL

    def _latest(self, latest: LatestResults, spec: Spec, t: int, playhead: Hashable) -> Evaluation:
        """Until a model catches up, its last result stands in, or else that of one like it: never another file's."""
        filtered = [self.node(events) for events, _ in spec.reads()]
        seen = [
            (events.source, each.width, each.height) for (events, _), each in zip(spec.reads(), filtered, strict=True)
        ]
        named = [(model.task, model.files.get("model")) for model, _ in spec.models()]
        kin = type(spec), *named, getattr(spec, "name", None), playhead, *seen
        slot, inputs = (spec, playhead), (t, *self._recordings(spec))
        had, outcome = latest.outcome(slot, kin)
        found = outcome if isinstance(outcome, Evaluation) else None
        if had != inputs or (found and (found.unfinished or FILTERING in found.caveats)):
            work = partial(replace(self, values=latest.values)._evaluate, spec, t)
            turn = latest.finished(slot) if found and found.unfinished else None
            latest.ask(slot, kin, inputs, [turn, *(each.progress for each in filtered)], work)
        if isinstance(outcome, UnreadableModelError) and (before := latest.stand_in(slot, kin, REWRITING_SECONDS)):
            return replace(before, caveats=(*before.caveats, REWRITTEN))
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        if outcome is None:
            return Evaluation(None, t, caveats=(RUNNING,))
        newer_snapshot = had is not None and outcome.t == t and all(each.live for each in filtered)
        return outcome if had == inputs or newer_snapshot else replace(outcome, caveats=(*outcome.caveats, RUNNING))


class OneUse(Evaluator):
    """Only `node`, on one open recording. It knows specs by identity, as for a small file their keys cost much."""

    _built: dict[int, tuple[Spec, Any]]
    _recording: Recording

    def __init__(self, recording: Recording) -> None:
        vars(self).update(_recording=recording, _built={})

    def node(self, spec: Spec) -> Any:
        if isinstance(spec, SourceSpec):
            return self._recording
        if id(spec) not in self._built:
            self._built[id(spec)] = spec, spec.build(*map(self.node, spec.parts))
        return self._built[id(spec)][1]


def _stepping(model: Any) -> list[Any]:
    """Its `Steps`, and what follows people from one time to the next."""
    return [each for each in (model.steps, getattr(model, "following", None)) if each]


def earliest(recording: Recording, reach: Reach, t: int) -> int:
    """The time of the first event that a value at `t` depends on."""
    if not reach.events:
        return t - reach.back
    from tore_core.representations.window import Window

    return Window.holding(recording, t, reach.events).start - reach.back
