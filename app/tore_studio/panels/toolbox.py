"""Denoisers and models that are costly to make, kept from frame to frame."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from tore_core.recording.recording import Recording
from tore_studio.document.workspace import Panel, Workspace

if TYPE_CHECKING:
    from tore_core.filters.denoise.denoiser import Denoiser
    from tore_core.filters.denoise.filtered import Denoised

Tool = TypeVar("Tool")
_MOST = 24
_MANY_EVENTS = 1 << 23
_PREVIEW_SECONDS = 4


class Toolbox:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._tools: OrderedDict[tuple[Recording, str, Hashable], Any] = OrderedDict()
        self._lock = threading.RLock()

    def tool(
        self, recording: Recording, name: str, settings: Hashable, make: Callable[[], Tool], keep: int = 4
    ) -> Tool:
        """The tool with these settings; only the `keep` most recently used of each name stay."""
        key = recording, name, settings
        with self._lock:
            if key in self._tools:
                self._tools.move_to_end(key)
                return self._tools[key]
        made = make()  # outside the lock: loading a model must not hold up the other threads
        with self._lock:
            made = self._tools.setdefault(key, made)
            alike = [other for other in self._tools if other[1] == name and _raw(other[0]) is _raw(recording)]
            for stale in {*alike[:-keep], *list(self._tools)[:-_MOST]}:
                del self._tools[stale]
        return made

    def retain(self, recordings: Iterable[Recording]) -> None:
        """Let go of the tools of every other recording."""
        wanted = set(recordings)
        with self._lock:
            for key in [key for key in self._tools if _raw(key[0]) not in wanted]:
                del self._tools[key]

    def denoiser(self, recording: Recording, workspace: Workspace, panel: Panel | None = None) -> "Denoiser":
        from tore_core.filters.denoise.denoiser import Denoiser
        from tore_core.filters.denoise.methods import METHODS

        denoising = workspace.denoising_of(panel) if panel else workspace.denoising
        method, values = denoising.method, denoising.values
        model = workspace.models.get("denoise") if METHODS[method].learned else None
        settings = method, model, *values.items()
        return self.tool(
            recording, f"denoiser {method}", settings, lambda: Denoiser(recording, method, model, **values), keep=2
        )

    def denoised(self, denoiser: "Denoiser", threshold: float, start: int, end: int, exact: bool) -> "Denoised":
        """Without `exact`, events that have no score yet are kept."""
        recording, settings = denoiser.recording, (denoiser, threshold)
        if exact:
            return self.tool(
                recording, f"exact {denoiser.method}", settings, lambda: denoiser.apply(threshold, True), keep=1
            )
        # A new preview replays its history. One over many events is therefore kept for a while, apart from the others.
        first, last = recording.positions(start, end)
        long = last - first > _MANY_EVENTS
        held: list[Any] = self.tool(recording, f"preview {denoiser.method} {long}", settings, lambda: [None, 0], keep=1)
        preview, made = held
        if preview is not None and preview.is_exact(start, end) and not preview.derived.fleeting:
            return preview
        if preview is None or not long or denoiser.is_scored(start, end) or time.monotonic() - made > _PREVIEW_SECONDS:
            held[:] = preview, _ = denoiser.preview(threshold), time.monotonic()
            preview.derived.fleeting = recording.complete and not preview.is_exact(start, end)
        return preview


def _raw(recording: Recording) -> Recording:
    return getattr(recording, "parent", recording)
