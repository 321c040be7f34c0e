import numpy as np

from tore_core.inference.joint_files import JointTrack
from tore_core.recording.source import Imu


def test_between_cuts_every_column_and_leaves_out_the_end():
    t, rows = np.array([5, 10, 10, 20]), np.arange(12.0).reshape(4, 3)
    part = Imu(t, rows, -rows).between(10, 20)
    assert part.t.tolist() == [10, 10] and part.rotation.tolist() == [[-3, -4, -5], [-6, -7, -8]]
    joints = JointTrack(t, np.zeros((4, 13, 3))).between(end=10)
    assert len(joints) == len(joints.joints) == 1 and joints.points is None
