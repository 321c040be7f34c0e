"""What the window works out about motion, beside the frames."""

from typing import Any

import numpy as np

from tore_core.inference import results
from tore_core.pipeline.specs import MapSpec
from tore_core.representations.base import Representation
from tore_core.representations.table import find
from tore_studio.panels.context import PanelContext


class SlowSpec(MapSpec, tag="slow_representation", frozen=True):
    """A representation that the other panels do not wait for."""

    @property
    def builder(self) -> Any:
        return find(self.name)

    @classmethod
    def of(cls, context: PanelContext, kind: type[Representation]) -> "SlowSpec":
        plain = context.representation(kind)
        return cls(plain.events, plain.name, plain.values)


class FlowSpec(SlowSpec, tag="flow", frozen=True):
    def value(self, node: Any, t: int) -> results.Flow:
        motion, values = node.motion(t), np.empty(node.shape, np.float32)
        motion.fill(values)
        return results.Flow(values, motion.active(), motion.window)


class PathsSpec(SlowSpec, tag="paths", frozen=True):
    def value(self, node: Any, t: int) -> Any:
        return node.paths(t)
