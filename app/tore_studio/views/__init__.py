"""OpenGL pictures, drawn with vispy. No Qt."""
