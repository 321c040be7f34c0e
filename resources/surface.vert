uniform mat4 matrix;
uniform vec3 proportions;
attribute vec4 vertex; // place, then level in the colour table
varying float level;
varying vec3 place;

void main() {
    level = vertex.w;
    place = vertex.xyz * proportions;
    gl_Position = matrix * vec4(vertex.xyz, 1.0);
}
