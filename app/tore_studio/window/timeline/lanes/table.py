"""The kinds of lane, from the top down."""

from tore_studio.window.timeline.lanes import curves, labels, pulses, rates, recordings
from tore_studio.window.timeline.lanes.lane import Lane

LANES: tuple[type[Lane], ...] = (
    rates.EventRate,
    labels.LabelLane,
    rates.RegionRate,
    pulses.FrameLane,
    pulses.TriggerLane,
    curves.Gyroscope,
    curves.Acceleration,
    curves.JointHeights,
    curves.JointsAcross,
    curves.ClassOdds,
    curves.Speed,
    curves.OwnModel,
    recordings.Recordings,
)
