// A flight over cumulus in the evening, by marching through a volume.
// The time goes into three-dimensional noise: integer hashes and blends, in loops that end early.

const float COVER = 0.5;     // 0 is a clear sky, 1 is overcast
const float DENSITY = 9.0;
const float SPEED = 0.25;
const float CEILING = 1.7;   // no cloud is higher
const vec3 SUN = vec3(-0.6794, 0.1299, 0.7222);
const vec3 SUNLIGHT = vec3(2.9, 1.5, 0.65);

vec4 scramble(uvec4 h) {
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return vec4(ivec4(h >> 8)) / 16777216.0;
}

float noise(vec3 p) {
    const uvec3 STRIDE = uvec3(0x9e3779b1u, 0x7f4a7c15u, 0x632be5abu);
    uvec3 cell = uvec3(ivec3(floor(p))) * STRIDE;
    vec3 f = smoothstep(0.0, 1.0, fract(p));
    uvec4 corners = cell.x + cell.y + cell.z + uvec4(0u, STRIDE.x, STRIDE.y, STRIDE.x + STRIDE.y);
    vec4 face = mix(scramble(corners), scramble(corners + STRIDE.z), f.z);
    vec2 edge = mix(face.xy, face.zw, f.y);
    return mix(edge.x, edge.y, f.x);
}

// Roughly how far inside a cloud a point is; negative in clear air.
float depth(vec3 p, int octaves) {
    const mat3 TWIST = mat3(0.36, 0.48, -0.8, -0.8, 0.6, 0.0, 0.48, 0.64, 0.6);
    vec3 q = 0.55 * p + vec3(3.1, 0.0, 7.7);
    float inside = 2.3 * noise(q) + 2.0 * COVER - 1.95 - 0.8 * p.y, weight = 0.62;
    for (int i = 0; i < octaves && inside > -weight; i++) {
        q = 2.45 * (TWIST * q) + 0.03 * iTime;
        inside += weight * (abs(2.0 * noise(q) - 1.0) - 0.4);  // the fold makes round billows with creases
        weight *= 0.47;
    }
    return inside;
}

vec3 sky(vec3 ray) {
    float up = max(ray.y, 0.0), toSun = max(dot(ray, SUN), 0.0);
    vec3 color = mix(vec3(0.8, 0.44, 0.3), vec3(0.05, 0.19, 0.52), 1.0 - exp(-8.0 * up));
    return color + SUNLIGHT * (0.16 * pow(toSun, 8.0) + 0.3 * pow(toSun, 120.0) + 6.0 * pow(toSun, 5000.0));
}

vec3 illuminate(vec3 p, float inside, float forward) {
    float shade = 0.35 * max(inside, 0.0) + 0.6 * max(depth(p + 0.09 * SUN, 4), 0.0) +
                  0.8 * max(depth(p + 0.35 * SUN, 2), 0.0) + 0.9 * max(depth(p + 1.1 * SUN, 1), 0.0);
    // The slower exponential stands for light that has scattered many times.
    float sunlight = forward * exp(-DENSITY * shade) + 0.14 * exp(-0.25 * DENSITY * shade);
    vec3 ambient = mix(vec3(0.03, 0.05, 0.12), vec3(0.13, 0.19, 0.38), smoothstep(-1.0, 1.4, p.y));
    return SUNLIGHT * sunlight + ambient;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 view = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 eye = vec3(0.0, CEILING + 0.1, SPEED * iTime);
    vec3 ray = normalize(vec3(view.x - 0.45, view.y - 0.38, 1.8));
    float forward = 0.55 + 0.9 * pow(max(dot(ray, SUN), 0.0), 5.0);
    vec3 background = sky(ray);

    vec3 color = vec3(0);
    float clear = 1.0;  // how much of what lies further on can still be seen
    if (ray.y < 0.0) {
        // Each pixel starts a little differently, which trades bands for fine grain.
        float t = (CEILING - eye.y) / ray.y + 0.03 * fract(dot(fragCoord, vec2(0.7549, 0.5698)));
        for (int i = 0; i < 160 && t < 45.0 && clear > 0.02; i++) {
            vec3 p = eye + t * ray;
            float inside = depth(p, 5), stride = 0.015 + 0.005 * t;
            if (inside > 0.0) {
                float absorbed = clear * (1.0 - exp(-DENSITY * min(8.0 * inside, 2.0) * stride));
                color += absorbed * mix(background, illuminate(p, inside, forward), exp(-0.003 * t * t));
                clear -= absorbed;
            }
            t += max(stride, -0.45 * inside);
        }
    }
    color += clear * background;
    fragColor = vec4(pow(1.0 - exp(-1.35 * color), vec3(0.58)), 1.0);
}
