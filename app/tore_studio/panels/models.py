"""The pose and class models of a workspace, made once for each recording."""

from typing import TYPE_CHECKING

from tore_core.recording.recording import Recording
from tore_studio.document.workspace import Workspace
from tore_studio.panels.toolbox import Toolbox

if TYPE_CHECKING:
    from tore_core.tasks.classify.classification import Classification
    from tore_core.tasks.pose.pose2d import Pose

HISTORY = 7_000_000  # µs of events behind the shipped models' answers: pose has a τ of 3 s, and looks back as far again


def pose(toolbox: Toolbox, workspace: Workspace, recording: Recording) -> "Pose":
    from tore_core.tasks.pose.pose2d import Pose

    settings = workspace.models.get("pose"), workspace.masks
    return toolbox.tool(recording, "pose", settings, lambda: Pose(recording, *settings), keep=2)


def classification(toolbox: Toolbox, workspace: Workspace, recording: Recording) -> "Classification":
    from tore_core.tasks.classify.classification import Classification

    path = workspace.models.get("classify")
    return toolbox.tool(recording, "classify", path, lambda: Classification(recording, path), keep=2)
