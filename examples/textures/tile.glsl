// The glazed tile that pool.glsl reads:  shoal render tile.glsl --size 256x256 -o tile.png

const vec3 CREAM = vec3(0.96, 0.95, 0.89), COBALT = vec3(0.07, 0.2, 0.55);
const vec3 TEAL = vec3(0.1, 0.6, 0.68), OCHRE = vec3(0.95, 0.66, 0.16), GROUT = vec3(0.55, 0.56, 0.54);

// Paints where the distance is negative.
void glaze(inout vec3 color, vec3 paint, float d) {
    color = mix(color, paint, clamp(0.5 - 0.5 * d * iResolution.y, 0.0, 1.0));
}

// Two squares, one turned by an eighth.
float star(vec2 p, float size) { return min(max(p.x, p.y), 0.7071 * (p.x + p.y)) - size; }

float flower(vec2 p, float size) { return length(p) - size * (0.55 + 0.45 * abs(cos(4.0 * atan(p.y, p.x)))); }

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 p = abs(2.0 * fragCoord / iResolution.xy - 1.0), corner = 1.0 - p;
    vec3 color = CREAM;
    glaze(color, TEAL, abs(star(p, 0.655)) - 0.022);
    glaze(color, COBALT, star(p, 0.57));
    glaze(color, CREAM, flower(p, 0.5));
    glaze(color, TEAL, flower(p, 0.36));
    glaze(color, CREAM, length(p) - 0.17);
    glaze(color, OCHRE, length(p) - 0.13);
    glaze(color, COBALT, corner.x + corner.y - 0.52);
    glaze(color, OCHRE, flower(corner, 0.3));
    glaze(color, GROUT, min(corner.x, corner.y) - 0.018);
    fragColor = vec4(color, 1.0);
}
