"""Whether the optional packages for training are there."""

from importlib.util import find_spec

from tore_core.errors import ToreError


def check_installed() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise ToreError('Training needs PyTorch and ONNX: add them with pip install "tore-studio[train]".')
