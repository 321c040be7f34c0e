"""Each sample's inputs at several times, and random distortions of them."""

import tempfile
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tore_core.datasets.class_sets import Sample, opened
from tore_core.errors import ReadError
from tore_core.inference.card import Card
from tore_core.representations.table import find
from tore_core.tasks.classify.classification import verdict_times
from tore_core.tasks.classify.inputs import model_input

_BYTES = 4 << 30  # a large data set gets fewer views of each sample
_MOST_VIEWS = 24


def collect(
    samples: Sequence[Sample], card: Card, notes: list[str], advance: Callable[[int], object]
) -> tuple[np.ndarray, np.ndarray]:
    """Views (N×C×S×S, times 255, in a temporary file) and the index of each one's class."""
    shape = tuple(length or 1 for length in card.input_shape[1:])
    each = int(np.clip(_BYTES // (len(samples) * np.prod(shape)), 1, _MOST_VIEWS))
    random, classes = np.random.default_rng(0), []
    with tempfile.TemporaryFile() as file:
        for recording, group in opened(samples, notes):
            source = find(card.representation)(recording, **card.parameters)
            for sample in group:
                times = verdict_times(recording, *sample.times(recording))
                for index in np.sort(random.choice(len(times), min(each, len(times)), replace=False)):
                    file.write((model_input(source, times[index], card).clip(0, 1) * 255 + 0.5).astype(np.uint8).data)
                    classes.append(card.labels.index(sample.label))
            advance(len(group))
        if not classes:
            raise ReadError(f"No sample could be read. {notes[-1]}")
        file.flush()
        return np.memmap(file, np.uint8, "r").reshape(-1, *shape), np.array(classes)


def distorted(views: Tensor, flip: bool) -> Tensor:
    """Shifted, turned, sheared, warped and dimmed, and if `flip` is set mirrored half of the time."""
    count, device = len(views), views.device

    def normal(*shape: int) -> Tensor:
        return torch.randn(count, *shape, device=device).clamp_(-2.2, 2.2)

    turn = torch.tensor([[0.0, -1, 0], [1, 0, 0]], device=device)
    matrices = (
        torch.eye(2, 3, device=device) * (1 + 0.07 * normal(1, 1)) + 0.11 * normal(1, 1) * turn + 0.07 * normal(2, 3)
    )
    if flip:
        matrices[:, :, 0] *= normal(1).sign()
    warp = functional.interpolate(0.05 * normal(2, 5, 5), views.shape[2:], mode="bicubic", align_corners=True)
    grid = functional.affine_grid(matrices, list(views.shape), align_corners=False) + warp.permute(0, 2, 3, 1)
    return functional.grid_sample(views, grid, align_corners=False) * (1 + 0.1 * normal(1, 1, 1))
