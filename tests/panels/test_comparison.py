import numpy as np

from tore_studio.panels.comparison import compare
from tore_studio.panels.content import RUNNING, Layers


def layers(*values):
    return Layers(values=np.array(values, np.float32).reshape(1, 1, 1, -1))


def test_a_difference_waits_for_either_side():
    assert compare(RUNNING, layers(1), True, ("a", "b")) is RUNNING
    assert compare(layers(1), RUNNING, True, ("a", "b")) is RUNNING


def test_a_difference_gives_its_mean_size_where_both_have_values():
    found = compare(layers(1, 0, np.nan), layers(0.5, 0.25, 1), True, ("a", "b"))
    assert found.caption == "a minus b · mean absolute difference 0.375"
