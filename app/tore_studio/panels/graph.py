"""The event graph in 3D."""

import numpy as np

from tore_core.pipeline.evaluation import Evaluation
from tore_core.representations.graph import Graph
from tore_core.units import format_count
from tore_studio.panels import colouring
from tore_studio.panels.cloud import space_time
from tore_studio.panels.content import Scene
from tore_studio.panels.context import PanelContext
from tore_studio.panels.representation import kind_for


def build(context: PanelContext, found: Evaluation) -> Scene:
    instance, graph = found.node, found.value
    width, height = instance.recording.width, instance.recording.height
    points = (graph.nodes * (1 / width, -1 / height, 1, 0.25) + (0.5 / width, 1 - 0.5 / height, 0, 0.5)).astype(
        np.float32
    )
    size, axes = space_time((0, 0, width, height), max(instance.window(found.t).duration, 1))
    return Scene(
        size=size,
        axes=axes,
        points=points,
        point_size=2.0,
        edges=graph.edges,
        palette=colouring.palette("polarity"),
        legend=colouring.LEGENDS["polarity"],
        tensor=graph.nodes,
        caption=f"{format_count(len(points))} nodes · {format_count(len(graph.edges))} edges",
    )


KIND = kind_for(Graph, build, options=(), spatial=True)
