"""The workspace's choice of denoising, as a filter."""

from pathlib import Path

from tore_core.filters.denoise.methods import METHOD
from tore_core.pipeline.specs import FilterSpec
from tore_studio.document.workspace import OWN_MODEL, Panel, Workspace


def methods(workspace: Workspace) -> dict[str, str]:
    """Each with its title. A user's network is one more, beside the shipped ones."""
    own = workspace.models.get("denoise")
    return {**METHOD.choices, **({OWN_MODEL: Path(own).name} if own else {})}


def denoising_filter(workspace: Workspace, panel: Panel | None = None) -> FilterSpec:
    chosen = workspace.denoising_of(panel)
    values = chosen.values | {"threshold": chosen.threshold}
    if chosen.method == OWN_MODEL:
        return FilterSpec.of(METHOD.default, values | {"model": workspace.models.get("denoise")})
    return FilterSpec.of(chosen.method, values)
