uniform sampler2D table;
varying float level;

void main() {
    gl_FragColor = texture2D(table, vec2(level, 0.5));
}
