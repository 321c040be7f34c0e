from types import SimpleNamespace

import pytest

from tests.inference.small_models import speckle
from tore_studio.panels.overlays import overlay


@pytest.mark.parametrize(("t", "words"), [(50_000, "digit "), (10**9, "no events to classify")])
def test_a_class_is_named_only_where_there_are_events(t, words):
    context = SimpleNamespace(
        values={"skeleton": False, "trails": False, "heat_maps": False, "classes": True},
        toolbox=SimpleNamespace(tool=lambda recording, name, version, make, keep: make()),
        workspace=SimpleNamespace(models={}),
        recording=lambda history: speckle(),
        slowly=lambda name, version, work: work(t),
    )
    assert overlay(context).words.startswith(words)
