"""The thread that owns an OpenGL context, so that 3D views are drawn while the other panels are worked out."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from PySide6.QtGui import QImage

from tore_studio.drawing.camera import Camera
from tore_studio.drawing.opengl import Context, NoOpenGL
from tore_studio.drawing.points import draw_points, is_only_points
from tore_studio.drawing.theme import Theme
from tore_studio.panels.content import Scene

if TYPE_CHECKING:
    from tore_studio.drawing.space import Space


class Drawer:
    """Make it on the UI thread."""

    def __init__(self) -> None:
        self._context = Context()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="tore-opengl")
        self._space: Space | None = None

    def draw(self, scene: Scene, camera: Camera, scale: float, theme: Theme) -> Future[QImage]:
        if is_only_points(scene):
            return self._thread.submit(draw_points, scene, camera, scale, theme)
        return self._thread.submit(lambda: self._ready().draw(scene, camera, scale, theme))

    def close(self) -> None:
        self._thread.submit(self._release)
        self._thread.shutdown()

    def _ready(self) -> "Space":
        if self._space is None:
            self._context.make_current()
            try:
                from tore_studio.drawing.space import Space  # vispy is slow to import

                self._space = Space(self._context)
            except (
                ImportError,
                OSError,
                RuntimeError,
                AttributeError,
            ) as error:  # no library, or one that lacks a call
                raise NoOpenGL from error
        return self._space

    def _release(self) -> None:
        self._space = None
        self._context.release()
