"""Opens a workspace's inputs."""

from collections.abc import Generator
from contextlib import closing

from tore_core.formats.opening import load
from tore_core.recording.recording import Recording
from tore_studio.panels.context import Source
from tore_studio.state.workspace import DEMO, Input


def snapshots(input: Input) -> Generator[tuple[Source, float], None, None]:
    """Ever more of a recording, with the fraction read; the last is all of it."""
    with closing(_demo() if input.location == DEMO else load(input.location, **input.options)) as steps:
        for recording, fraction in steps:
            yield Source(recording, recording.start), fraction


def _demo() -> Generator[tuple[Recording, float], None, None]:
    from tore_core.simulate.demo import demo

    yield demo(), 1.0
