"""Checkpoints, so that a run that is stopped can go on."""

from pathlib import Path
from typing import Any

import torch

from tore_core.atomic import atomic_output
from tore_core.errors import ModelError

VERSION = 1


def checkpoint_path(model: Path) -> Path:
    return model.with_suffix(".checkpoint.pt")


def save_checkpoint(path: Path, **state: Any) -> None:
    """`state` holds tensors, plain values and containers of them, such as a network's `state_dict()`."""
    with atomic_output(path, force=True) as scratch, scratch.open("wb") as file:
        torch.save({"version": VERSION, **state}, file)


def load_checkpoint(path: Path) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # zip, pickle and torch each raise their own
        raise ModelError(f"The checkpoint {path} is missing or damaged: start the training afresh.") from error
    if not isinstance(state, dict) or state.pop("version", None) != VERSION:
        raise ModelError(f"{path} is not a checkpoint of version {VERSION}: start the training afresh.")
    return state
