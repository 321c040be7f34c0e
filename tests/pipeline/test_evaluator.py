import os
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import layer_mean, speckle
from tore_core.pipeline.evaluation import CUT_SHORT, FILTERING, LOADING, PROVISIONAL, RUNNING, Status
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.latest import LatestResults
from tore_core.pipeline.opening import source_spec
from tore_core.pipeline.settings_text import format_filter, parse_filter
from tore_core.pipeline.specs import (
    EventsSpec,
    FilterSpec,
    ModelSpec,
    RepresentationSpec,
    SourceSpec,
    from_json,
    to_json,
)
from tore_core.recording.cache import Cache

SOURCE = SourceSpec("speckle")
RAW = EventsSpec(SOURCE)
CLEAN = RAW.then(FilterSpec.of("baf", {"window": 2_000}))


def reconstruction(model, events=RAW):
    return ModelSpec("reconstruct", (events,), files={"model": str(model)})


class Waiting:
    """An evaluator whose slow work is done only when the test says so."""

    def __init__(self, recording):
        self.work = {}
        self.evaluator = Evaluator({SOURCE: recording}, values=Cache(), latest=LatestResults(self.work.__setitem__))

    def catch_up(self):
        while self.work:
            self.work.popitem()[1]()


def test_a_value_is_that_of_the_public_classes():
    recording = speckle()
    found = Evaluator({SOURCE: recording}).evaluate(RepresentationSpec(CLEAN, "tore", {"k": 2}), 60_000)
    clean = tc.Denoiser(speckle(), "baf", window=2_000).apply()
    assert 0 < len(clean) < len(recording)
    np.testing.assert_array_equal(found.value, tc.Tore(clean, k=2).at(60_000))
    assert (found.status, type(found.node)) == (Status.EXACT, tc.Tore)


def test_equal_specs_share_a_node_and_a_late_filter_keeps_the_early_ones():
    evaluator = Evaluator({SOURCE: speckle()})
    first, second = (
        RepresentationSpec(CLEAN, "tore", values) for values in ({"k": 2, "tau": 999}, {"tau": 999, "k": 2})
    )
    assert evaluator.node(first) is evaluator.node(second)
    denoised = evaluator.node(CLEAN)
    for axis in "xy":
        assert len(evaluator.node(CLEAN.then(FilterSpec.of("flip", {"axis": axis})))) == len(denoised)
    assert evaluator.node(CLEAN) is denoised


def test_a_changed_card_or_network_is_never_stale_even_with_its_old_date(tmp_path):
    evaluator, model = Evaluator({SOURCE: speckle()}, values=Cache()), layer_mean(tmp_path / "a.onnx")
    before = evaluator.evaluate(reconstruction(model), 60_000).value.values
    dates = {path: path.stat() for path in tmp_path.glob("a.*")}
    layer_mean(model, gain=1 / 32)
    for path, old in dates.items():
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    np.testing.assert_allclose(evaluator.evaluate(reconstruction(model), 60_000).value.values, before / 2, rtol=1e-6)
    model.write_bytes(b"no network")
    with pytest.raises(tc.ToreError, match="damaged"):
        evaluator.evaluate(reconstruction(model), 60_000)


def test_a_replaced_recording_is_read_again(tmp_path):
    evaluator = Evaluator()
    for count in (3, 5):
        np.savez(tmp_path / "a.npz", **dict.fromkeys("txy", np.arange(count)), p=np.ones(count), width=8, height=8)
        assert len(evaluator.node(source_spec(str(tmp_path / "a.npz"), {}))) == count


@pytest.mark.parametrize(("tau", "caveats"), [(30_000, ()), (9_000_000, (CUT_SHORT,))])
def test_marks_follow_the_history_on_a_models_own_card(tmp_path, tau, caveats):
    stream = replace(speckle(), live=True, complete=False, dropped=10)
    model = layer_mean(tmp_path / "a.onnx", parameters={"k": 2, "tau": tau, "tau_prime": 100})
    assert Evaluator({SOURCE: stream}).evaluate(reconstruction(model), 60_000).caveats == caveats


def test_what_looks_ahead_is_provisional_at_a_streams_edge_and_a_loading_file_is_partial():
    spec = RepresentationSpec(RAW.then(FilterSpec.of("ie")), "event_count")
    stream = Evaluator({SOURCE: replace(speckle(), live=True, complete=False)})
    assert [stream.evaluate(spec, t).caveats for t in (80_000, 95_000)] == [(), (PROVISIONAL,)]
    assert Evaluator({SOURCE: replace(speckle(), complete=False)}).evaluate(spec, 50_000).caveats == (LOADING,)


def test_a_preview_is_partial_until_its_history_is_prepared():
    evaluator, spec = Waiting(speckle()).evaluator, RepresentationSpec(RAW.then(FilterSpec.of("cnn")), "tore")
    assert evaluator.evaluate(spec, 90_000).caveats == (FILTERING,)
    while evaluator.prepare([(spec, 90_000)]):
        pass
    found = evaluator.evaluate(spec, 90_000)
    assert found.status is Status.EXACT
    np.testing.assert_array_equal(found.value, tc.Tore(tc.Denoiser(speckle(), "cnn").apply()).at(90_000))


def test_a_model_lags_with_its_last_result_and_each_playhead_has_its_own(tmp_path):
    waiting, spec = Waiting(speckle()), reconstruction(layer_mean(tmp_path / "a.onnx"))
    evaluate = waiting.evaluator.evaluate
    assert (evaluate(spec, 20_000).value, evaluate(spec, 20_000).caveats) == (None, (RUNNING,))
    waiting.catch_up()
    assert (evaluate(spec, 70_000).t, evaluate(spec, 70_000).status) == (20_000, Status.LAGGING)
    assert evaluate(spec, 40_000, "shifted").value is None
    waiting.catch_up()
    assert [each.t for each in (evaluate(spec, 70_000), evaluate(spec, 40_000, "shifted"))] == [70_000, 40_000]
    assert (evaluate(spec, 70_000).status, waiting.work) == (Status.EXACT, {})


def test_a_spec_comes_back_from_text(tmp_path):
    odd = FilterSpec.of("fast", {"model": tmp_path / "a, threshold=1,,.onnx", "threshold": 0.1 + 0.2})
    assert parse_filter(format_filter(odd)) == odd
    spec = reconstruction(tmp_path / "b.onnx", CLEAN.then(odd))
    assert from_json(to_json(spec)) == spec != reconstruction(tmp_path / "b.onnx", CLEAN)
    with pytest.raises(tc.ToreError, match="not the description"):
        from_json('{"kind": "model"}')


def test_a_node_that_is_built_again_tells_its_notes_again():
    told = []

    class Noting(RepresentationSpec, tag="noting", frozen=True):
        def build(self, *parts):
            return SimpleNamespace(notes=["A guess."])

    evaluator, spec = Evaluator({SOURCE: speckle()}, noted=told.append), Noting(CLEAN, "tore")
    first = evaluator.node(spec)
    evaluator.nodes.clear(lambda key: key[0] == CLEAN)
    assert evaluator.node(spec) is not first and told == ["A guess."] * 2
