"""Videos and folders of images whose content is known."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

import tore_core as tc


def write_video(path, images, codec="ffv1", pix_fmt="gray", milliseconds=None, rotation=0, **options):
    """At 25 frames a second, unless each one's time is given."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, options)
        stream.height, stream.width, stream.pix_fmt = *images[0].shape[:2], pix_fmt
        stream.codec_context.time_base = Fraction(1, 25 if milliseconds is None else 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            kind = "rgb24" if image.ndim == 3 else "gray16le" if image.dtype == np.uint16 else "gray"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), kind)
            frame.pts = index if milliseconds is None else int(milliseconds[index])
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_images(folder, images, names=None):
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / (names[index] if names else f"{index}.png"))
    return folder


def numbered(count, size=(32, 24)):
    """Frame n is all 10 + n."""
    return [np.full(size[::-1], 10 + n, np.uint8) for n in range(count)]


def events_over(start, end, size=(32, 24)):
    t = np.linspace(start, end, 400).astype(np.int64)
    steps = np.arange(len(t))
    return tc.from_arrays(t=t, x=steps % size[0], y=steps % size[1], p=steps % 2, width=size[0], height=size[1])


def wandering(count, size=(64, 48), seed=0):
    """A textured square that moves by fits and starts."""
    random = np.random.default_rng(seed)
    speeds = np.convolve(random.random(count + 4) ** 4, np.hanning(6)[1:-1], "valid")[:count]
    angles, (y, x) = np.cumsum(speeds) * 0.12, np.indices(size[::-1])
    centres = np.column_stack([np.cos(angles), np.sin(angles)]) * 0.25 * size[1] + np.divide(size, 2)
    edges = (np.clip(size[1] / 6 - np.maximum(abs(x - a), abs(y - b)), 0, 2) for a, b in centres)
    return [(60 + 80 * each).astype(np.uint8) for each in edges]
