"""What every representation shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import Parameter, check_time, resolve
from tore_core.plugins import describe
from tore_core.recording.reach import EVERYTHING, Reach
from tore_core.recording.recording import Recording, check_recording

POLARITIES = ("ON", "OFF")


@dataclass(frozen=True, eq=False)
class Stack:
    """An array laid out as a grid of images. A label is empty where there is nothing to tell apart."""

    images: np.ndarray  # (rows, columns, h, w)
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    pixel_size: float = 1.0  # sensor pixels along the side of one image pixel


class Representation:
    """A float32 array as a function of time. A subclass declares its `name`, `parameters`, `shape` and `_fill`.

    Any thread may call `at`, so a subclass that keeps state between calls locks it.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # the name in words, unless declared
    help: ClassVar[str]  # the docstring's first line, unless declared
    parameters: ClassVar[tuple[Parameter, ...]] = ()

    # How to show and store the values. Those that are not ClassVars may be set from the parameters in `__init__`.
    dense: ClassVar[bool] = True  # False for the graph, whose `at` gives nodes and edges
    signed: bool = False  # values lie either side of 0
    whole: bool = False  # values are whole numbers
    value_range: tuple[float, float] | None = None  # where it does not depend on the events
    empty: float = 0.0  # the value of a cell that no event has touched
    unit: str = ""

    def __init_subclass__(cls) -> None:
        describe(cls)

    def __init__(self, recording: Recording, **given: Any) -> None:
        self.recording = check_recording(recording, type(self).__name__)
        self.values = self.check(given)

    def __reduce__(self) -> tuple:
        return partial(type(self), self.recording, **self.values), ()  # without locks and caches

    @classmethod
    def check(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value. Override it to add rules between parameters."""
        return resolve(cls.parameters, given)

    @property
    def shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    @property
    def reach(self) -> Reach:
        """Which events the value at a time depends on."""
        return EVERYTHING

    def prepare(self) -> bool:
        """A short step of the work that makes later seeks quick. True while more is left."""
        return False

    def at(self, t: int, out: np.ndarray | None = None) -> np.ndarray:
        """The value at `t`, from the events strictly before it unless its `reach` goes ahead."""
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

    def arrange(self, array: np.ndarray) -> Stack:
        """Lay out what `at` returned. By default the last two axes are the image, and the one before is the column."""
        array = np.atleast_2d(array)
        columns = array.shape[-3] if array.ndim > 2 else 1
        images = array.reshape(-1, columns, *array.shape[-2:])
        return Stack(images, numbered("", len(images)), numbered("", columns))

    def _fill(self, t: int, out: np.ndarray) -> None:
        """Write every cell of a contiguous `out`, which holds anything beforehand."""
        raise NotImplementedError


class ByPolarity(Representation):
    """One image for ON and one for OFF."""

    @property
    def shape(self) -> tuple[int, ...]:
        return 2, self.recording.height, self.recording.width

    def arrange(self, array: np.ndarray) -> Stack:
        return Stack(array[None], ("",), POLARITIES)


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    """Labels that give each image's index in the array."""
    return tuple(f"{prefix}{index}" for index in range(count)) if count > 1 else ("",)
