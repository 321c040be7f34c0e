"""What every representation shares."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import Parameter, check_time, resolve
from tore_core.recording.recording import Recording


class Representation:
    """A float32 array as a function of time. A subclass declares its parameters, its `shape` and `_fill`."""

    name: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]]

    def __init__(self, recording: Recording, **given: Any) -> None:
        self.recording = recording
        self.values = self.check(given)

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value. Override it to add rules between parameters."""
        return resolve(cls.parameters, given)

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def at(self, t: int, out: np.ndarray | None = None) -> np.ndarray:
        """The value at `t`, from the events strictly before it."""
        t = check_time(t)
        if out is None:
            out = np.empty(self.shape, np.float32)
        elif not (isinstance(out, np.ndarray) and out.shape == self.shape and out.dtype == np.float32):
            raise ParameterError(f"out must be a float32 array of shape {self.shape}.")
        elif not out.flags.writeable:
            raise ParameterError("out must be writable.")
        if out.flags.c_contiguous:
            self._fill(t, out)
        else:
            out[...] = self.at(t)
        return out

    def _fill(self, t: int, out: np.ndarray) -> None:
        raise NotImplementedError
