"""Every representation, by the name that `tore tensor -r` takes."""

from tore_core.errors import ParameterError
from tore_core.representations.base import Representation
from tore_core.representations.iets import Iets
from tore_core.representations.tore import Tore

REPRESENTATIONS: dict[str, type[Representation]] = {each.name: each for each in (Tore, Iets)}


def find(name: str) -> type[Representation]:
    if name.lower() not in REPRESENTATIONS:
        raise ParameterError(f"There is no representation {name!r}: choose from {', '.join(REPRESENTATIONS)}.")
    return REPRESENTATIONS[name.lower()]
