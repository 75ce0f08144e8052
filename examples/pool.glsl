// Rain on a tiled pool, with refraction and caustics.
// It reads a mipmapped texture at a slant and through moving water, so much of the time goes into filtering.

#iChannel0 "file://textures/tile.png"

const float DEPTH = 0.75;     // metres
const float TILE = 0.95;      // metres
const float RIPPLE = 1.0;     // 0 is still water
const vec3 ABSORPTION = vec3(0.62, 0.13, 0.08);  // for each metre
const vec3 SUN = vec3(-0.4, 0.8, 0.4472);

// The water's slope, and its curvature as a matrix.
struct Surface {
    vec2 slope;
    mat2 curvature;
};

void addWave(inout Surface surface, vec2 heading, float k, float phase, float amplitude) {
    surface.slope += RIPPLE * amplitude * k * cos(phase) * heading;
    surface.curvature -= RIPPLE * amplitude * k * k * sin(phase) * outerProduct(heading, heading);
}

Surface water(vec2 p) {
    Surface surface = Surface(vec2(0), mat2(0));
    for (int i = 0; i < 9; i++) {
        float n = float(i), k = 4.5 + 1.3 * n;
        vec2 heading = vec2(cos(2.4 * n), sin(2.4 * n));
        addWave(surface, heading, k, k * dot(p, heading) + 0.55 * sqrt(k) * iTime + n * n, 1.35 / (k * k));
    }
    // Each drop sends out a ring, and then falls again somewhere else.
    for (int i = 0; i < 4; i++) {
        float clock = 0.22 * iTime + 0.25 * float(i), age = fract(clock), drop = floor(clock) * 4.0 + float(i);
        vec2 from = p - vec2(3.6, 2.6) * fract(drop * vec2(0.7549, 0.5698)) + vec2(1.8, -1.2);
        float behind = length(from) - 1.1 * age;
        float strength = exp(-22.0 * behind * behind) * (1.0 - age) * smoothstep(0.0, 0.05, age);
        addWave(surface, from / (length(from) + 0.02), 42.0, 42.0 * behind, 0.006 * strength);
    }
    return surface;
}

// A curved surface is a lens: the floor is bright where a patch of sunlight shrinks to nothing.
vec3 caustics(vec2 p) {
    mat2 bend = 0.6 * DEPTH * water(p + DEPTH * SUN.xz).curvature;
    vec3 area = vec3(determinant(mat2(1) + 0.96 * bend), determinant(mat2(1) + bend),
                     determinant(mat2(1) + 1.04 * bend));  // blue light bends most
    return 0.3 / (abs(area) + 0.06) + 0.2;
}

vec3 sky(vec3 ray) {
    float toSun = max(dot(ray, SUN), 0.0);
    return mix(vec3(0.5, 1.0, 1.4), vec3(0.2, 0.5, 1.2), ray.y) + 90.0 * pow(toSun, 500.0);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 view = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 ray = normalize(vec3(view.x, 0.0, 0.0) + view.y * vec3(0.0, 0.8, 0.6) + 2.1 * vec3(0.0, -0.6, 0.8));
    vec2 entry = -1.6 * ray.xz / ray.y;

    vec2 slope = water(entry).slope * 0.25;
    vec3 normal = normalize(vec3(-slope.x, 1.0, -slope.y));
    vec3 bent = refract(ray, normal, 0.75);
    float path = DEPTH / -bent.y;
    vec2 bottom = entry + path * bent.xz;

    vec3 tile = texture(iChannel0, mat2(0.87, 0.5, -0.5, 0.87) * bottom / TILE, -0.5).rgb;
    vec3 light = vec3(0.1, 0.22, 0.32) + vec3(1.3, 1.15, 0.95) * caustics(bottom);
    vec3 color = (0.1 + 0.8 * tile * tile) * light * exp(-ABSORPTION * (path + DEPTH));
    color = mix(vec3(0.0, 0.3, 0.42), color, exp(-0.1 * path));

    float fresnel = 0.02 + 0.98 * pow(1.0 - abs(dot(normal, ray)), 5.0);
    color = mix(color, sky(reflect(ray, normal)), fresnel);
    fragColor = vec4(pow(1.0 - exp(-1.3 * color), vec3(0.6)), 1.0);
}
