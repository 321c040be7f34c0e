"""Where a camera's pictures and the list of their times lie. It is quick, as every spec's key asks."""

from pathlib import Path

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mts", ".ts", ".mpg", ".wmv", ".h264")
LIST_SUFFIXES = (".txt", ".csv")
_EXPOSURES = "exposure_timestamps.txt"
_USUAL = (_EXPOSURES, "timestamp.txt", "timestamps.txt", "image_timestamps.txt", "times.txt", "times.csv", "images.txt")


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def is_list(path: Path) -> bool:
    return path.suffix.lower() in LIST_SUFFIXES


def pictures_at(path: Path) -> Path:
    """One image stands for its folder."""
    return path.parent if is_image(path.name) and path.is_file() else path


def lists_beside(pictures: Path) -> list[Path]:
    """Those that exist, the likeliest first."""
    above = pictures.parent
    if pictures.is_dir():
        name = pictures.name
        outside = [f"{name}.txt", f"{name}_timestamps.txt", *_USUAL, *["data.csv"] * (name == "data")]
        places = [*(pictures / each for each in _USUAL), *(above / each for each in outside)]
        places += [above.parent / "timestamps.txt"] * (above.name in ("left", "right"))  # DSEC
    else:
        endings = (".times.csv", "_timestamps.txt", "_timestamps.csv", "_times.txt")
        places = [above / f"{pictures.name}.times.csv", *(above / (pictures.stem + each) for each in endings)]
    return [each for each in dict.fromkeys(places) if each.is_file()]
