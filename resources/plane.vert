uniform mat4 matrix;
attribute vec3 corner;
attribute vec2 place;
varying vec2 image_place;

void main() {
    image_place = place;
    gl_Position = matrix * vec4(corner, 1.0);
}
