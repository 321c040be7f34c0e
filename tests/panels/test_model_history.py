from tore_core.inference.card import read_card
from tore_core.inference.runner import shipped
from tore_core.tasks.classify import classification
from tore_core.tasks.pose import pose2d as pose
from tore_studio.panels.models import HISTORY


def test_a_model_is_marked_partial_over_all_the_events_that_it_reads():
    looks_back = pose.WITNESS_STEP * pose.WITNESS_STEPS + pose.LOOK_BACK_STEP * pose.LOOK_BACK_STEPS
    for name, beyond_tau in (("pose", looks_back), ("digits", classification.SPAN)):
        assert read_card(shipped(name)).parameters["tau"] + beyond_tau <= HISTORY
