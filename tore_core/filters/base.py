"""What every filter declares."""

from collections.abc import Mapping
from typing import Any

from tore_core.parameters import Parameter, resolve
from tore_core.recording.recording import Recording


class Filter:
    """The recording that `apply` gives has the filter's reach, size and frames.

    It is a `Moved` if pixels and polarities are treated in a fixed way, and otherwise another kind of `Filtered`.
    """

    name: str
    title: str
    help: str
    parameters: tuple[Parameter, ...] = ()
    slow = False

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value."""
        return resolve(self.parameters, given)

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        """It returns at once. `values` are from `check`."""
        raise NotImplementedError
