"""The other files that attached frames depend on."""

from pathlib import Path

from tore_core.formats.footage.places import is_list, lists_beside, pictures_at


def companions(path: Path) -> list[Path]:
    """What else is read when `path` is attached."""
    try:
        if is_list(path):
            from tore_core.formats.footage.time_lists import folders_named

            return folders_named(path)
        pictures = pictures_at(path)
        return [pictures] * (pictures != path) + lists_beside(pictures)
    except (OSError, ValueError):
        return []
