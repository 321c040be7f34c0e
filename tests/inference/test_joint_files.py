import numpy as np
import pytest

import tore_core as tc
from tore_core.inference.joint_files import joints_beside, read_joints, write_joints
from tore_core.inference.skeleton import nobody


def test_what_is_written_is_read_back_on_a_clock_from_1970(tmp_path):
    random, times = np.random.default_rng(0), 1_700_000_000_000_001 + 40_000 * np.array([0, 1, 2, 3, 4])
    joints, points = random.uniform(0.1, 1, (5, 13, 3)), random.uniform(-900, 900, (5, 13, 3))
    joints[3], points[3] = nobody(), np.nan
    assert write_joints(tmp_path / "a.csv", zip(times.tolist(), joints, points, strict=True), with_3d=True) == 4
    track = read_joints(tmp_path / "a.csv")
    assert track.t.tolist() == np.delete(times, 3).tolist()
    np.testing.assert_allclose(track.at(times[0] + 10_000), 0.75 * joints[0] + 0.25 * joints[1], atol=0.006)
    np.testing.assert_allclose(track.points_at(times[4]), points[4], atol=0.06)
    for t in (times[0] - 1, times[3], times[4] + 1):
        np.testing.assert_array_equal(track.at(t), nobody())


@pytest.mark.parametrize(
    "text",
    [
        "t_us,joint,x,y,confidence\n100,handL,1.5,2,1\n",
        "\ufeffMy labels\r\n\r\nT_US;Joint;X;Y\r\n100;HANDL;1,5;2\r\n;;;\r\n",
        'y\tx\tjoint\tt_us\n2\t1.5\t"hand_l"\t1e2\n\n\t\thead\t100\n',
        "# t_us joint x y\n100  8  1.5 2\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    expected = nobody()
    expected[8] = 1.5, 2, 1
    track = read_joints(tmp_path / "a.csv")
    np.testing.assert_array_equal(track.at(100), expected)
    assert track.points is None


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,nose,1,1", "Line 2.*no joint"), ("soon,head,1,1", "number"), ("1,head,1,1\n1,head,2,2", "Line 3.*repeats")],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    (tmp_path / "a.csv").write_text("t_us,joint,x,y\n" + rows)
    with pytest.raises(tc.ToreError, match=message):
        read_joints(tmp_path / "a.csv")


def test_a_models_output_is_not_taken_for_the_truth(tmp_path):
    (tmp_path / "walk.csv").write_text("t_us,joint,x,y\n")
    assert joints_beside(tmp_path / "walk.raw") is None
    (tmp_path / "walk.joints.csv").write_text("t_us,joint,x,y\n")
    assert joints_beside(tmp_path / "walk.raw") == joints_beside(tmp_path / "walk.csv") == tmp_path / "walk.joints.csv"
