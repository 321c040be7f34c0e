uniform mat4 matrix;
uniform float size;
attribute vec4 vertex; // place, then level in the colour table
varying float level;

void main() {
    level = vertex.w;
    gl_Position = matrix * vec4(vertex.xyz, 1.0);
    gl_PointSize = size;
}
