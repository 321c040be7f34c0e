"""A recording as a notebook shows it. The cost does not grow with its length."""

import base64
import io
from html import escape
from typing import Any

import numpy as np

from tore_core.units import format_duration

_MOST_DRAWN = 200_000
_MOST_COUNTED = 1 << 22  # counting a filtered recording's events means filtering them
_MOST_NOTES = 8
_SIDE = 360
_COLOURS = np.array([(0x3F, 0xA7, 0xFF), (0xFF, 0xB0, 0x2E)])  # OFF and ON, as in the window


def notebook_forms(recording: Any) -> dict[str, str]:
    """By MIME type."""
    stored = recording.stop - recording.dropped
    if recording.slow or (recording.thinned and stored > _MOST_COUNTED):
        count = f"{stored:,} events before filtering"
    else:
        count = f"{len(recording):,} events"
    name, size = recording.source.name, f"{recording.width}×{recording.height}"
    rows = [
        ("Sensor", size),
        ("Holds", count),
        ("Lasts", format_duration(recording.end - recording.start, 6)),
        ("Clock", f"{recording.start} to {recording.end} µs"),
        ("Format", recording.source.format),
    ]
    beside = {"Frames": recording.frames, "IMU samples": recording.imu, "Triggers": recording.triggers}
    rows += [(title, f"{len(each):,}") for title, each in beside.items() if len(each)]
    rows += [("Note", note) for note in recording.notes[:_MOST_NOTES]]
    rows += [("", "More are in its notes.")] * (len(recording.notes) > _MOST_NOTES)
    left = 'style="text-align:left"'
    table = "".join(f"<tr><th {left}>{title}</th><td {left}>{escape(text)}</td></tr>" for title, text in rows)
    html = (
        '<div class="tex2jax_ignore mathjax_ignore" style="display:flex;flex-wrap:wrap;gap:1em;align-items:start">'
        f"{_picture(recording, stored) if stored else ''}<div><b>{escape(name)}</b><table>{table}</table></div></div>"
    )
    return {"text/plain": f"<Recording {name!r}: {size}, {count}>", "text/html": html}


def _picture(recording: Any, stored: int) -> str:
    """Of a run of events where they come fastest."""
    from PIL import Image

    length = min(stored, max(min(stored // 8, recording.width * recording.height // 4, _MOST_DRAWN), 1000))
    firsts = np.linspace(recording.dropped, recording.stop - length, 32).astype(np.int64).tolist()
    first = min(firsts, key=lambda first: recording.time_at(first + length - 1) - recording.time_at(first))
    start, end = recording.time_at(first), recording.time_at(first + length - 1) + 1
    events = recording.preview(start, end).run(first, first + length).events
    step = -(-max(recording.width, recording.height) // (2 * _SIDE))
    pixels = np.zeros((-(-recording.height // step), -(-recording.width // step), 3), np.uint8)
    pixels[events.y // step, events.x // step] = _COLOURS[events.p]
    Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    caption = f"{format_duration(end - start, 3)} of events, {format_duration(start - recording.start, 3)} in"
    caption += "" if recording.is_exact(start, end) else ", not all denoised yet"
    width = max(1, round(_SIDE * recording.width / max(recording.width, recording.height)))
    style = "image-rendering:pixelated" if len(pixels[0]) < _SIDE // 2 else ""
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<div><img src="{source}" width="{width}" style="{style}" alt="Events"><br><small>{caption}</small></div>'
