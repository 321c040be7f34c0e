"""The tasks that a model can do. Naming one imports no kernel."""

from importlib import import_module
from typing import Any, NamedTuple


class Task(NamedTuple):
    title: str
    weights: str  # the shipped model's name, if there is one
    class_name: str  # as in `tc.NAME`
    module: str

    def load(self) -> Any:
        """A class with `result(t)`, `at(t)`, `reach`, `prepare()`, `steps`, `model` and `card`."""
        return getattr(import_module(f"tore_core.tasks.{self.module}"), self.class_name)


TASKS = {
    "reconstruct": Task("Reconstruction", "reconstruct", "Reconstruction", "reconstruct.reconstruction"),
    "pose": Task("Pose", "pose", "Pose", "pose.pose2d"),
    "lift": Task("3D pose", "lift", "Pose3d", "pose.pose3d"),
    "classify": Task("Classification", "digits", "Classification", "classify.classification"),
    "map": Task("Map", "", "DenseMap", "custom.maps"),
    "flow": Task("Flow", "", "ModelFlow", "custom.flow"),
    "detect": Task("Detection", "", "Detection", "custom.detection"),
    "segment": Task("Segmentation", "", "Segmentation", "custom.masks"),
    "keypoints": Task("Keypoints", "", "Keypoints", "custom.keypoints"),
}
SHIPPED_TASKS = {name: task for name, task in TASKS.items() if task.weights}
