"""What a panel shows, worked out with no Qt."""

from dataclasses import replace

from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.opening import source_spec
from tore_studio.panels import editing
from tore_studio.panels.context import OpenInput, PanelContext
from tore_studio.panels.table import kind_named

EVALUATOR = Evaluator()


def context_of(workspace, name, values=None, **fields):
    """Of one more panel."""
    panel = editing.new_panel(workspace, name, values, **fields)
    specs = {each.id: source_spec(each.location, each.options) for each in workspace.inputs}
    sources = {id: OpenInput(spec, EVALUATOR.node(spec)) for id, spec in specs.items()}
    return PanelContext(replace(workspace, panels=(*workspace.panels, panel)), sources, panel)


def content(context):
    kind = kind_named(context.panel.kind)
    return kind.build(context, *(EVALUATOR.evaluate(spec, context.t) for spec in kind.specs(context)))
