import pytest

from tests.panels.shown import EVALUATOR, context_of
from tore_studio.document.workspace import Input, Workspace
from tore_studio.panels import overlays


@pytest.mark.parametrize(("time", "words"), [(50_000, "digit "), (10**9, "no events to classify")])
def test_a_class_is_named_only_where_there_are_events(bar_file, time, words):
    context = context_of(Workspace((Input(str(bar_file)),), time=time), "events", {"classes": True})
    (layer,) = overlays.layers(context)
    assert layer.draw(EVALUATOR.evaluate(layer.spec, context.t).value).words[0].startswith(words)
