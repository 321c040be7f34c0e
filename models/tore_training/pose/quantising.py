"""Writes a pose model's 8-bit twins: `python -m tore_training.pose.quantising MODEL STUDIO`."""

import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quant_pre_process, quantize_static
from torch import Tensor

from tore_core.atomic import atomic_output
from tore_core.digests import file_digest
from tore_core.inference.card import finder_path, read_card, twin_path
from tore_training.pose.batches import finder_batch, placer_batch
from tore_training.pose.examples import simulated
from tore_training.pose.recipe import simulation_sources

_WEIGHTED = "Conv", "Gemm"


def write_twins(model: Path, studio: Path, count: int = 200) -> list[Path]:
    """The ranges of their layers are measured on so many simulated examples."""
    random = np.random.default_rng(0)
    examples = list(islice(simulated(random, *simulation_sources(studio)), 0, 4 * count, 4))
    return [
        _write_twin(model, placer_batch(random, examples)[0]),
        _write_twin(finder_path(model), finder_batch(random, examples)[0]),
    ]


class _Inputs(CalibrationDataReader):
    def __init__(self, batch: Tensor) -> None:
        self._feeds = ({"input": each.cpu().contiguous().numpy()} for each in batch.split(8))

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _write_twin(model: Path, batch: Tensor) -> Path:
    card = read_card(model)
    with TemporaryDirectory() as folder, atomic_output(twin_path(model), force=True) as scratch:
        quant_pre_process(model, folded := Path(folder, model.name), skip_symbolic_shape=True)
        quantize_static(
            folded,
            scratch,
            _Inputs(batch),
            op_types_to_quantize=[*_WEIGHTED, "Add", "Relu", "Resize"],
            nodes_to_quantize=_trunk(onnx.load(folded).graph),
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or sums of two products overflow on a CPU without VNNI
        )
        notes, options = f"The 8-bit twin of {model.name}, which runs in its place.", {"twin_of": file_digest(model)}
        replace(card, name=f"{card.name}, 8-bit", options=options, scores={}, notes=notes).write(scratch)
    return twin_path(model)


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """The nodes that lead to a layer with weights. The last layers are cheap, and their rounding would show."""
    needed, names = set[str](), []
    for node in reversed(graph.node):
        if leads := not needed.isdisjoint(node.output):
            names.append(node.name)
        if leads or node.op_type in _WEIGHTED:
            needed.update(node.input)
    return names


if __name__ == "__main__":
    print(*write_twins(Path(sys.argv[1]), Path(sys.argv[2])), sep="\n")
