uniform sampler2D table;
varying float level;
varying vec3 place;

void main() {
    // The normal from screen derivatives spares computing one per vertex.
    vec3 normal = normalize(cross(dFdx(place), dFdy(place)));
    float light = 0.72 + 0.28 * abs(dot(normal, vec3(-0.36, 0.8, 0.48)));
    gl_FragColor = vec4(texture2D(table, vec2(level, 0.5)).rgb * light, 1.0);
}
