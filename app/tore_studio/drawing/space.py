"""Draws a scene's points, edges, surface and plane with vispy. Axes and labels are painted over it in vectors."""

import threading
from functools import lru_cache
from importlib.resources import files

import numpy as np
from PySide6.QtGui import QImage
from vispy import gloo
from vispy.gloo import gl
from vispy.gloo.context import FakeCanvas, set_current_canvas

from tore_core.errors import ParameterError
from tore_studio.drawing import colours
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.opengl import Context, NoOpenGL
from tore_studio.drawing.theme import Theme
from tore_studio.panels.content import Plane, Scene

_POINTS_AT_ONCE = 1 << 22
_one_canvas = threading.Lock()  # vispy has one current canvas for the whole process, and exports draw beside the window


class Space:
    """Only one thread may use it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        context.make_current()
        if not gl.glGetParameter(gl.GL_VERSION):  # Qt fell back on a library of its own, which vispy does not call
            raise NoOpenGL
        with _one_canvas:
            self._canvas = FakeCanvas()
        self._points, self._surface, self._plane = map(_program, ("points", "surface", "plane"))
        self._vertices = gloo.VertexBuffer(np.zeros((1, 4), np.float32))
        self._indices = gloo.IndexBuffer(np.zeros(3, np.uint32))
        self._table = gloo.Texture2D(np.zeros((1, 1, 4), np.uint8), interpolation="nearest")
        self._image = gloo.Texture2D(np.zeros((1, 1, 3), np.uint8), interpolation="linear")
        self._target = gloo.FrameBuffer(gloo.Texture2D((1, 1, 4)), gloo.RenderBuffer((1, 1)))
        self._largest = int(gl.glGetParameter(gl.GL_MAX_RENDERBUFFER_SIZE))

    def draw(self, scene: Scene, camera: Camera, scale: float, theme: Theme) -> QImage:
        """The camera's area at `scale` pixels to a point, transparent where nothing is."""
        with _one_canvas:
            self._context.make_current()
            set_current_canvas(self._canvas)
            return self._draw(scene, camera, scale, theme)

    def _draw(self, scene: Scene, camera: Camera, scale: float, theme: Theme) -> QImage:
        width, height = max(1, round(camera.area.width() * scale)), max(1, round(camera.area.height() * scale))
        if max(width, height) > self._largest:
            raise ParameterError(f"This graphics driver draws 3D views up to {self._largest} pixels: choose fewer.")
        if self._target.shape != (height, width):
            self._target.resize((height, width))
        packed = colours.palette(scene.palette, theme) if scene.palette else colours.table(scene.colours)
        self._table.set_data(packed.view(np.uint8).reshape(1, -1, 4)[..., [2, 1, 0, 3]])
        # Upside down, so that the rows are read back in an image's order.
        matrix = (np.diag([1, -1, 1, 1]) @ camera.matrix).T.astype(np.float32)
        with self._target:
            gloo.set_viewport(0, 0, width, height)
            gloo.set_state(depth_test=True, blend=False)
            gloo.clear(color=(0, 0, 0, 0), depth=True)
            if scene.heights is not None:
                self._draw_surface(scene, scene.heights, matrix)
            if scene.points is not None and len(scene.points):
                self._draw_points(scene.points, scene.edges, max(1.0, scene.point_size * scale), matrix)
            if scene.plane is not None:
                self._draw_plane(scene.plane, matrix)
            self._canvas.context.flush_commands()
            pixels = gl.glReadPixels(0, 0, width, height, gl.GL_RGBA, gl.GL_UNSIGNED_BYTE)
        image = QImage(pixels, width, height, QImage.Format.Format_RGBA8888_Premultiplied)
        return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)

    def _draw_points(self, points: np.ndarray, edges: np.ndarray | None, size: float, matrix: np.ndarray) -> None:
        program = self._points
        program["matrix"], program["table"], program["size"] = matrix, self._table, size
        for first in range(0, len(points), _POINTS_AT_ONCE):
            self._vertices.set_data(points[first : first + _POINTS_AT_ONCE])
            program["vertex"] = self._vertices
            program.draw("points")
        if edges is not None and len(edges) and len(points) <= _POINTS_AT_ONCE:
            self._indices.set_data(edges.astype(np.uint32).ravel())
            program.draw("lines", self._indices)

    def _draw_surface(self, scene: Scene, heights: np.ndarray, matrix: np.ndarray) -> None:
        rows, columns = heights.shape
        if min(rows, columns) < 2:
            return
        vertices = np.empty((rows, columns, 4), np.float32)
        vertices[..., 0] = (np.arange(columns) + 0.5) / columns
        vertices[..., 1] = scene.floor_level + (1 - scene.floor_level) * heights
        vertices[..., 2] = ((np.arange(rows) + 0.5) / rows)[:, None]
        vertices[..., 3] = heights
        self._vertices.set_data(vertices.reshape(-1, 4))
        self._indices.set_data(_triangles(rows, columns))
        program = self._surface
        program["matrix"], program["table"], program["vertex"] = matrix, self._table, self._vertices
        program["proportions"] = scene.size
        program.draw("triangles", self._indices)

    def _draw_plane(self, plane: Plane, matrix: np.ndarray) -> None:
        self._image.set_data(plane.image)
        program = self._plane
        program["matrix"], program["image"], program["opacity"] = matrix, self._image, plane.opacity
        program["corner"] = plane.corners.astype(np.float32)
        program["place"] = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], np.float32)
        gloo.set_state(blend=True, blend_func=("one", "one_minus_src_alpha"))
        program.draw("triangle_strip")


def _program(name: str) -> gloo.Program:
    shaders = files("tore_studio.resources")
    return gloo.Program(*((shaders / f"{name}.{stage}").read_text("utf-8") for stage in ("vert", "frag")))


@lru_cache(maxsize=2)
def _triangles(rows: int, columns: int) -> np.ndarray:
    corners = np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns)[:-1, :-1]
    return (corners[..., None] + np.array([0, 1, columns, 1, columns + 1, columns], np.uint32)).ravel()
