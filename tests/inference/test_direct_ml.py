"""The CPU provider stands in for DirectML, whose rules are checked on the way."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from tests.inference.small_models import layer_mean
from tore_core.inference.runner import Model


def test_no_memory_pattern_and_one_run_at_a_time_among_all_users_of_a_session(tmp_path, monkeypatch):
    running, crowds = [], []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers):
            assert providers[0] == "DmlExecutionProvider" and not options.enable_mem_pattern
            assert options.execution_mode == onnxruntime.ExecutionMode.ORT_SEQUENTIAL
            super().__init__(path, options, providers[1:])

        def run(self, *arguments):
            running.append(self)
            time.sleep(0.005)
            crowds.append(len(running))
            running.pop()
            return super().run(*arguments)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["DmlExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    path = layer_mean(tmp_path / "mean.onnx")
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda model: model.run(np.ones((1, 4, 8, 8))), [Model(path) for _ in range(8)]))
    assert crowds == [1] * 8 and np.all(np.array(outputs) == 1)
