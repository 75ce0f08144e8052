// Glass, metal and lacquer under a soft lamp, by path tracing.
// Every pixel's paths go their own way, through structs, a table and an integer random generator.
// For a cleaner picture, render with -D PATHS=512.

#ifndef PATHS
#define PATHS 24
#endif
const int BOUNCES = 6;
const float APERTURE = 0.09;  // the radius of the lens; 0 keeps everything sharp

const int LACQUER = 0, METAL = 1, GLASS = 2, GLOW = 3;

struct Ball {
    vec3 centre;
    float radius;
    vec3 color;
    int material;
};

const int BALL_COUNT = 9;
const Ball BALLS[BALL_COUNT] = Ball[](
    Ball(vec3(0.0, 1.0, 0.0), 1.0, vec3(0.93, 0.99, 0.98), GLASS),
    Ball(vec3(-2.25, 1.0, 0.9), 1.0, vec3(0.75, 0.04, 0.03), LACQUER),
    Ball(vec3(2.25, 1.0, 0.7), 1.0, vec3(1.0, 0.72, 0.32), METAL),
    Ball(vec3(-1.35, 0.36, -1.35), 0.36, vec3(0.9, 0.9, 0.92), METAL),
    Ball(vec3(1.25, 0.4, -1.5), 0.4, vec3(0.01, 0.3, 0.42), LACQUER),
    Ball(vec3(-2.7, 0.28, -1.0), 0.28, vec3(0.95, 0.55, 0.03), LACQUER),
    Ball(vec3(2.6, 0.3, -1.2), 0.3, vec3(1.0, 0.55, 0.65), GLASS),
    Ball(vec3(1.6, 1.4, 5.0), 1.4, vec3(0.04, 0.12, 0.5), LACQUER),
    Ball(vec3(-4.5, 6.5, -1.0), 2.4, vec3(15.0, 12.5, 9.5), GLOW));
const int LAMP = BALL_COUNT - 1;

struct Hit {
    float t;
    vec3 normal, color;
    int material;
};

uint seed;

float random() {
    seed = seed * 1664525u + 1013904223u;
    uint h = (seed ^ seed >> 16) * 0x2c1b3c6du;
    return float((h ^ h >> 15) >> 8) / 16777216.0;
}

vec3 randomDirection() {
    float z = 2.0 * random() - 1.0, angle = 6.2831853 * random();
    return vec3(sqrt(1.0 - z * z) * vec2(cos(angle), sin(angle)), z);
}

bool intersect(vec3 origin, vec3 ray, out Hit hit) {
    hit = Hit(ray.y < 0.0 ? -origin.y / ray.y : 1e9, vec3(0, 1, 0), vec3(0), LACQUER);
    int nearest = -1;
    for (int i = 0; i < BALL_COUNT; i++) {
        vec3 to = BALLS[i].centre - origin;
        float along = dot(to, ray);
        float chord = BALLS[i].radius * BALLS[i].radius - dot(to, to) + along * along;
        if (chord < 0.0) continue;
        chord = sqrt(chord);
        float t = along - chord > 1e-3 ? along - chord : along + chord;
        if (t > 1e-3 && t < hit.t) {
            hit.t = t;
            nearest = i;
        }
    }
    if (hit.t > 200.0) return false;

    vec3 p = origin + hit.t * ray;
    if (nearest >= 0) {
        Ball ball = BALLS[nearest];
        hit = Hit(hit.t, normalize(p - ball.centre), ball.color, ball.material);
    } else {
        hit.color = mod(floor(p.x) + floor(p.z), 2.0) == 0.0 ? vec3(0.62, 0.6, 0.56) : vec3(0.05, 0.055, 0.07);
    }
    return true;
}

// The light that a white matt surface takes straight from a random point of the lamp.
vec3 lamplight(vec3 p, vec3 normal) {
    Ball lamp = BALLS[LAMP];
    vec3 to = lamp.centre - p, ray = normalize(to + 0.9 * lamp.radius * randomDirection());
    Hit hit;
    if (!intersect(p, ray, hit) || hit.material != GLOW) return vec3(0);
    return lamp.color * max(dot(normal, ray), 0.0) * lamp.radius * lamp.radius / dot(to, to);
}

vec3 sky(vec3 ray) { return mix(vec3(0.03, 0.05, 0.1), vec3(0.12, 0.22, 0.42), sqrt(max(ray.y, 0.0))); }

vec3 radiance(vec3 origin, vec3 ray) {
    vec3 light = vec3(0), carried = vec3(1);
    bool sampledLamp = false;  // then meeting the lamp by chance would count it twice
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        Hit hit;
        if (!intersect(origin, ray, hit)) return light + carried * sky(ray);
        if (hit.material == GLOW) return sampledLamp ? light : light + carried * hit.color;

        bool inside = dot(ray, hit.normal) > 0.0;
        vec3 normal = inside ? -hit.normal : hit.normal;
        float fresnel = 0.04 + 0.96 * pow(max(1.0 + dot(ray, normal), 0.0), 5.0);
        origin += hit.t * ray;

        if (hit.material == METAL) {
            ray = normalize(reflect(ray, normal) + 0.04 * randomDirection());
            carried *= hit.color;
        } else if (random() < fresnel) {
            ray = reflect(ray, normal);
        } else if (hit.material == GLASS) {
            vec3 bent = refract(ray, normal, inside ? 1.5 : 1.0 / 1.5);
            ray = bent == vec3(0) ? reflect(ray, normal) : bent;
            carried *= hit.color;
            sampledLamp = false;  // the shadow ray was stopped by this glass, so light through it is new
        } else {
            carried *= hit.color;
            light += carried * lamplight(origin + 1e-3 * normal, normal);
            ray = normalize(normal + 0.999 * randomDirection());
            sampledLamp = true;
        }
        origin += 1e-3 * ray;
    }
    return light;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    seed = uint(fragCoord.x) * 0x9e3779b1u ^ uint(fragCoord.y) * 0x7f4a7c15u ^ uint(iFrame) * 0x632be5abu;
    float orbit = 0.5 * sin(0.3 * iTime);
    vec3 eye = vec3(8.0 * sin(orbit), 2.6, -8.0 * cos(orbit)), target = vec3(0.0, 0.85, 0.0);
    vec3 forward = normalize(target - eye), right = normalize(cross(vec3(0, 1, 0), forward));
    mat3 camera = mat3(right, cross(forward, right), forward);
    float focus = distance(eye, target) - 0.6;

    vec3 color = vec3(0);
    for (int i = 0; i < PATHS; i++) {
        vec2 view = 2.0 * fragCoord - iResolution.xy - 1.0;
        view.x += 2.0 * random();
        view.y += 2.0 * random();
        vec3 lens = vec3(APERTURE * randomDirection().xy, 0.0);
        vec3 ray = normalize(focus * vec3(view / iResolution.y / 3.7, 1.0) - lens);
        color += min(radiance(eye + camera * lens, camera * ray), 12.0);
    }
    fragColor = vec4(pow(1.0 - exp(-1.5 * color / float(PATHS)), vec3(0.52)), 1.0);
}
