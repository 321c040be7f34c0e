"""The denoising options of `tore render` and of scripts, as chains."""

import pytest

from tore_core.inference.runner import shipped
from tore_core.pipeline.chains import as_chain
from tore_studio.document import chains
from tore_studio.document.workspace import Input, Workspace
from tore_studio.panels import table
from tore_studio.viewer.views import Layout

NETWORK = shipped("denoise-cnn")
OWN = ("fast", {"model": NETWORK})


@pytest.mark.parametrize(
    ("options", "plain", "own"),
    [
        ({}, [], ["baf"]),
        ({"denoise": "fast", "filters": as_chain(["hot", "flip"])}, ["hot", "flip", "fast"], ["hot", "flip", "baf"]),
        ({"denoise_threshold": "0.7"}, [], ["baf:threshold=0.7"]),
        ({"denoise": "ie", "denoise_threshold": 0.7}, ["ie:threshold=0.7"], ["baf:threshold=0.7"]),
        ({"denoise_model": NETWORK}, [OWN], ["baf"]),
        ({"models": [NETWORK]}, [], ["baf"]),
        ({"models": [NETWORK], "denoise": "own"}, [OWN], ["baf"]),
        ({"models": [NETWORK], "denoise": "cnn"}, [OWN], ["baf"]),
    ],
)
def test_each_panel_gets_its_filters(options, plain, own):
    workspace = Layout(["tore", "tore:denoise=baf"], **options).applied(Workspace((Input("a.raw"),)))
    assert [chains.applied(workspace, each) for each in workspace.panels] == [as_chain(plain), as_chain(own)]


def test_the_denoise_layout_takes_the_method_that_a_filter_gives():
    workspace = Layout(preset="denoise", filters=as_chain(["baf", "flip"])).applied(Workspace((Input("a.raw"),)))
    names = [[each.name for each in chains.applied(workspace, panel)] for panel in workspace.panels]
    assert names == [["flip"], ["flip"], ["baf", "flip"]] * 2


def test_no_kind_of_panel_has_two_controls_of_one_name():
    for kind in (table.MAIN | table.others()).values():
        assert len({each.name for each in kind.controls}) == len(kind.controls), kind.name
