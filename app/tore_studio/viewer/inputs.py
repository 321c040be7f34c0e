"""Opens a workspace's inputs."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from tore_core.formats.opening import load
from tore_studio.document.workspace import DEMO, Input, is_stream
from tore_studio.panels.context import Source


def snapshots(input: Input, waiting: Callable[[str], object] = print) -> Generator[tuple[Source, float], None, None]:
    """Ever more of a recording, with the fraction read. A stream tells `waiting` why it has nothing yet."""
    if is_stream(input):
        yield _connected(input, waiting), 1.0
    elif input.location == DEMO:
        from tore_core.simulate.demo import demo

        recording = demo()
        yield Source(recording, recording.start), 1.0
    else:
        with closing(load(input.location, **input.options)) as steps:
            for recording, fraction in steps:
                yield Source(recording, recording.start), fraction


def aligned(source: Source, earlier: Sequence[Source]) -> Source:
    """Recordings whose times overlap share the first one's clock; others start when it does."""
    own, first = source.recording, earlier[0].recording if earlier else source.recording
    origin = first.start if own.start < first.end and first.start < own.end else own.start
    return source if source.live or origin == source.origin else replace(source, origin=origin)


def _connected(input: Input, waiting: Callable[[str], object]) -> Source:
    from tore_core.live.stream import DEFAULT_MEMORY, connect

    stream = connect(input.location, input.options.get("memory", DEFAULT_MEMORY))
    try:
        while (snapshot := stream.snapshot()) is None or stream.origin is None:
            waiting(stream.status().sentence)
            time.sleep(0.05)
    except BaseException:
        stream.close()
        raise
    return Source(snapshot, stream.origin, stream)
