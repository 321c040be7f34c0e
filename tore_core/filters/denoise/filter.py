"""A denoising method as a filter."""

from typing import Any

from tore_core.filters.base import Filter
from tore_core.filters.denoise.methods import METHODS, THRESHOLD
from tore_core.parameters import File, Parameter
from tore_core.recording.recording import Recording

MODEL = File("model", "Model", None, "An ONNX network of your own, in place of the shipped one.")


class DenoiseFilter(Filter):
    slow = True

    def __init__(self, name: str) -> None:
        self.name, self.title = name, METHODS[name].label

    @property
    def help(self) -> str:  # type: ignore[override]
        return METHODS[self.name].help

    @property
    def parameters(self) -> tuple[Parameter, ...]:  # type: ignore[override]
        method = METHODS[self.name]
        return *method.parameters, THRESHOLD, *[MODEL] * method.learned

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        from tore_core.filters.denoise.denoiser import Denoiser

        given = {name: value for name, value in values.items() if name != THRESHOLD.name}
        return Denoiser(recording, self.name, **given).apply(values[THRESHOLD.name])
