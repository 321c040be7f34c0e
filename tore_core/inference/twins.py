"""A network's 8-bit twin, which lies beside it and is quicker on a CPU."""

from tore_core.digests import file_digest
from tore_core.inference.card import twin_path
from tore_core.inference.runner import Model


class Twin(Model):
    input_types = "uint8", "float"


def twin_of(model: Model) -> Twin | None:
    """One that was made from other weights, or for another input, is ignored. So is any on a GPU."""
    path = twin_path(model.path)
    if not path.is_file() or model.provider != "CPU" or model.card.version != 1:
        return None
    twin = Twin(path, model.card.task, model.threads)
    fed = [(each.representation, each.parameters, each.offset, each.gain) for each in (model.card, twin.card)]
    return twin if twin.card.options.get("twin_of") == file_digest(model.path) and fed[0] == fed[1] else None
