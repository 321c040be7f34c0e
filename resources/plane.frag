uniform sampler2D image;
uniform float opacity;
varying vec2 image_place;

void main() {
    gl_FragColor = vec4(texture2D(image, image_place).rgb, 1.0) * opacity;
}
