from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import speckle
from tore_core.datasets.class_sets import class_names, find_samples, score_classifier, unpacked
from tore_core.inference.runner import shipped
from tore_core.tasks.classify.classification import classifier
from tore_core.tasks.classify.scores import class_scores


def stream(origin=1_700_000_000_000_000):
    t, x, y, p = np.random.default_rng(0).integers(0, (600_000, 34, 34, 2), (4000, 4)).T
    return tc.from_arrays(t=origin + t, x=x * t // 600_000, y=y, p=p, width=34, height=34)


@pytest.mark.parametrize(("elapsed", "steps"), [(410_000, range(8, 17)), (400_000, range(8, 17)), (60_000, (1, 2))])
def test_it_averages_the_verdicts_of_the_last_225_ms(elapsed, steps):
    recording, model = stream(), classifier()
    tore, card = tc.Tore(recording, **model.card.parameters), model.card
    inputs = np.array([(tore.at(recording.start + 25_000 * step) - card.offset) * card.gain for step in steps])
    inputs = inputs.reshape(-1, 6, 34, 34)
    classification = tc.Classification(recording)
    found = classification.at(recording.start + elapsed)
    assert list(found) == list("0123456789")
    np.testing.assert_allclose(list(found.values()), model.run(inputs).mean(0), atol=1e-4)
    np.testing.assert_allclose(classification.input_at(recording.start + elapsed)[0], inputs[-1], atol=1e-5)


def test_any_sensor_fits_and_no_events_give_no_preference():
    classification = tc.Classification(speckle(200, 50))
    assert sum(classification.at(10_000).values()) == pytest.approx(1)
    assert set(classification.at(-5).values()) == set(classification.at(10**9).values()) == {0}


def test_a_card_whose_labels_do_not_fit_is_refused(tmp_path):
    path = tmp_path / "mine.onnx"
    path.write_bytes(shipped("digits").read_bytes())
    replace(classifier().card, labels=("a", "b")).write(path)
    with pytest.raises(tc.ToreError, match="wrong shape"):
        tc.Classification(stream(), path)


def test_scores_match_a_count_of_pairs():
    random = np.random.default_rng(0)
    truth, probabilities = random.integers(3, size=40), random.integers(5, size=(40, 3)) / 5
    pairs = [np.subtract.outer(probabilities[truth == c, c], probabilities[truth != c, c]) for c in range(3)]
    scores = class_scores(truth, probabilities)
    assert scores["auc"] == pytest.approx(np.mean([(np.sign(each).mean() + 1) / 2 for each in pairs]))
    assert scores["accuracy"] == np.mean(probabilities.argmax(1) == truth)
    assert scores["confusion"][2][0] == np.sum((truth == 2) & (probabilities.argmax(1) == 0))


GESTURES = "class,startTime_usec,endTime_usec\r\n1,10,20\r\n2,30,40\r\n"
LAYOUTS = {
    "N-MNIST": ({"Train/0/1.bin": "", "Test/Test/1/2.bin": "", "ReadMe.txt": ""}, [("0", "train"), ("1", "test")]),
    "N-CARS": (
        {
            "Prophesee_Dataset_n_cars/n-cars_train/cars/obj_1_td.dat": "",
            "Prophesee_Dataset_n_cars/n-cars_test/background/obj_2_td.dat": "",
        },
        [("background", "test"), ("cars", "train")],
    ),
    "N-CARS as text": (
        {
            "train/s_0/events.txt": "",
            "train/s_0/is_car.txt": "1",
            "test/s_0/events.txt": "",
            "test/s_0/is_car.txt": "0\n",
        },
        [("background", "test"), ("cars", "train")],
    ),
    "N-Caltech101": (
        {
            "Caltech101/ant/image_0001.bin": "",
            "Caltech101/bass/image_0001.bin": "",
            "Caltech101_annotations/ant/annotation_0001.bin": "",
        },
        [("ant", ""), ("bass", "")],
    ),
    "ASL-DVS": ({"a/a_0001.mat": "", "b/b_0001.mat": ""}, [("a", ""), ("b", "")]),
    "a class called train": ({"bus/day/1.raw": "", "train/1.raw": ""}, [("bus", ""), ("train", "")]),
    "splits within classes": ({"a/train/1.raw": "", "b/test/1.raw": ""}, [("a", "train"), ("b", "test")]),
    "DVS128 Gesture": (
        {
            "DvsGesture/user01_led.aedat": "",
            "DvsGesture/user01_led_labels.csv": GESTURES,
            "DvsGesture/trials_to_test.txt": "user01_led.aedat\n\n",
            "DvsGesture/gesture_mapping.csv": "action,label\nhand_clapping,1\nright_hand_wave ,2\n",
        },
        [("hand_clapping", "test"), ("right_hand_wave", "test")],
    ),
    "SL-Animals": (
        {
            "allusers_aedat/user00_indoor.aedat": "",
            "tags/user00_indoor.csv": "class,startTime_ev,endTime_ev\n10,5,9\n2,9,12\n",
        },
        [("10", ""), ("2", "")],
    ),
}


def laid_out(folder, name):
    for path, text in LAYOUTS[name][0].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return find_samples(folder, [])


@pytest.mark.parametrize("name", LAYOUTS)
def test_published_layouts(tmp_path, name):
    assert sorted((sample.label, sample.split) for sample in laid_out(tmp_path, name)) == LAYOUTS[name][1]


def test_tables_cut_by_time_or_by_event_number(tmp_path):
    recording = tc.from_arrays(t=np.arange(20) * 3, x=[0] * 20, y=[0] * 20, p=[0] * 20, width=1, height=1)
    signs, gestures = laid_out(tmp_path / "a", "SL-Animals"), laid_out(tmp_path / "b", "DVS128 Gesture")
    assert [sample.times(recording) for sample in signs + gestures] == [(15, 25), (27, 34), (10, 20), (30, 40)]
    assert class_names(signs) == ("2", "10")
    with pytest.raises(tc.ToreError, match="outside"):
        gestures[0].times(stream())


def test_real_digits(shared):
    with unpacked(shared / "test/classify/n-mnist.zip") as folder:
        scores = score_classifier(classifier(), find_samples(folder, []), [])
    assert scores["samples"] == 100 and scores["accuracy"] >= 0.98


def test_a_range_with_no_events_gets_no_label():
    t = [0, 10, 20, 1_020_000]
    classification = tc.Classification(tc.from_arrays(t=t, x=[1, 2, 3, 4], y=[5] * 4, p=[1] * 4, width=34, height=34))
    for start, end in ((30, 200_000), (700_000, 900_000), (2_000_000, None)):  # TORE still remembers, in the first
        with pytest.raises(tc.ToreError, match="no events"):
            classification.overall(start, end)
    assert sum(classification.overall(900_000).values()) == pytest.approx(1)  # one event, after the last whole step
