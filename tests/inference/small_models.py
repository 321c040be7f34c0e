"""Tiny ONNX models whose output is known, with their cards."""

from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tore_core.inference.card import Card
from tore_core.recording.frames import Frames

CARD = Card(
    task="reconstruct",
    representation="tore",
    parameters={"k": 2, "tau": 1_000_000, "tau_prime": 100},
    gain=1 / 16,
    input_shape=(1, 4, None, None),
    output_shape=(1, 1, None, None),
    size_multiple=8,
)


def layer_mean(path, declared=(1, 4, "h", "w"), keepdims=1, axis=1, **changes):
    """A model that averages its input's layers."""
    onnx = pytest.importorskip("onnx")
    make = onnx.helper
    graph = make.make_graph(
        [make.make_node("ReduceMean", ["x"], ["y"], axes=[axis], keepdims=keepdims)],
        "mean",
        [make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, declared)],
        [make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
    )
    onnx.save(make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8), path)
    replace(CARD, **changes).write(path)
    return path


def events_mean(path):
    """An `events` model: mid-grey, plus the mean of its input's layers."""
    fed = {"representation": "tore_sums", "parameters": {"k": 8, "tau": 20_000}, "offset": -0.5, "gain": 1.0}
    return layer_mean(path, (1, 24, "h", "w"), input_shape=(1, 24, None, None), **fed)


def speckle(width=35, height=21, frame_t=(), origin=0):
    """Random events from `origin` for exactly 0.1 s, and ramps as frames at `origin + frame_t`."""
    random = np.random.default_rng(0)
    t = origin + np.r_[0, np.sort(random.integers(0, 100_000, 3000)), 99_999]
    x, y, p = random.integers(0, (width, height, 2), (len(t), 3)).T
    recording = tc.from_arrays(t=t, x=x, y=y, p=p, width=width, height=height)
    images = np.add.outer(20 * np.arange(len(frame_t)), np.add.outer(np.arange(height), np.arange(width)))
    recording.frames = Frames(images.astype(np.uint8), origin + np.array(frame_t, np.int64))
    return recording
