"""Keys that are pressed while a recording opens are meant for that one, and not for the one still on show."""

import time
from collections.abc import Callable

from tore_core.errors import ToreError
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.opening.opener import Opener

_PATIENCE = 2.0  # seconds, after which an edit would come as a surprise


def when_open(viewer: ViewerModel, opener: Opener, act: Callable[[], object]) -> None:
    if (job := opener.job) is None:
        act()
        return
    pressed = time.monotonic()

    def refuse() -> None:
        raise ToreError("A labelling key was ignored, as its recording was not open yet.")

    job.succeeded.connect(
        lambda _: viewer.attempt(refuse if job.stopping or time.monotonic() - pressed > _PATIENCE else act)
    )
    job.cancelled.connect(lambda: viewer.attempt(refuse))
