// A sunlit arcade, by marching a signed distance field.
// One scene function serves the view, the normals, soft shadows, occlusion and a reflection, so a
// compiler that inlines it sees it many times over.

const float BAY = 2.6;        // metres between columns
const float PENUMBRA = 22.0;  // larger gives harder shadows
const vec3 PLASTER = vec3(0.80, 0.42, 0.27);
const vec3 SUNLIGHT = vec3(3.8, 2.9, 1.9);

const float WALL = 0.0, STONE = 1.0, FLOOR = 2.0, GOLD = 3.0;

vec3 sun() { return normalize(vec3(1.0, 0.95 + 0.15 * sin(0.2 * iTime), -0.25)); }

float box(vec3 p, vec3 size) {
    vec3 d = abs(p) - size;
    return length(max(d, 0.0)) + min(max(d.x, max(d.y, d.z)), 0.0);
}

// Negative inside an opening with straight sides and a round top that starts at `spring`.
float arch(float across, float up, float spring, float radius) {
    return length(vec2(across, max(up - spring, 0.0))) - radius;
}

mat2 turn(float angle) { return mat2(cos(angle), sin(angle), -sin(angle), cos(angle)); }

// Three rings that tumble around a ball.
float orrery(vec3 p) {
    float bound = length(p) - 0.9;
    if (bound > 0.6) return bound;
    float d = length(p) - 0.33;
    for (int i = 0; i < 3; i++) {
        p.xy *= turn(0.25 * iTime + 0.9);
        p.yz *= turn(1.1);
        d = min(d, length(vec2(length(p.xz) - 0.82 + 0.15 * float(i), p.y)) - 0.04);
    }
    return d;
}

vec2 nearer(vec2 a, vec2 b) { return a.x < b.x ? a : b; }

// The distance to the nearest surface, and its material.
vec2 scene(vec3 p) {
    // Fold space so that one column and one arch stand for all of them.
    vec3 q = vec3(abs(p.x) - 2.1, p.y, mod(p.z + 0.5 * BAY, BAY) - 0.5 * BAY);
    float radius = length(q.xz);
    float shaft = max(radius - 0.2 + 0.012 * p.y, p.y - 2.4);
    float ends = abs(p.y - 1.2);
    float collar = length(vec2(radius - 0.19, ends - 0.98)) - 0.055;
    float block = box(vec3(q.x, ends - 1.13, q.z), vec3(0.28, 0.07, 0.28)) - 0.015;

    float sides = max(max(abs(q.x) - 0.25, 2.4 - p.y), -arch(0.5 * BAY - abs(q.z), p.y, 2.4, 0.5 * BAY - 0.25));
    float ribs = max(max(abs(q.z) - 0.25, q.x), -arch(p.x, p.y, 2.4, 1.85));
    float walls = max(min(sides, max(ribs, 2.4 - p.y)), max(p.y - 4.7, p.z - 7.1 * BAY));

    vec3 centre = p - vec3(0.0, 1.45, 1.6 * BAY);
    float plinth = max(length(centre.xz) - 0.5 + 0.35 * p.y, p.y - 0.42) - 0.02;
    float stone = min(max(min(shaft, min(collar, block)), p.z - 7.2 * BAY), plinth);
    return nearer(nearer(vec2(p.y, FLOOR), vec2(walls, WALL)), nearer(vec2(stone, STONE), vec2(orrery(centre), GOLD)));
}

// The distance along the ray and the material, which is negative for the sky.
vec2 march(vec3 origin, vec3 ray) {
    float t = 0.02;
    for (int i = 0; i < 140 && t < 60.0; i++) {
        vec2 near = scene(origin + t * ray);
        if (near.x < 0.0006 * t) return vec2(t, near.y);
        t += near.x;
    }
    return vec2(t, -1.0);
}

vec3 normalAt(vec3 p) {
    vec2 e = vec2(0.002, 0.0);
    return normalize(vec3(scene(p + e.xyy).x, scene(p + e.yxy).x, scene(p + e.yyx).x) - scene(p).x);
}

// How narrowly a ray to the sun misses things decides how much of the sun is seen.
float shadow(vec3 p) {
    float light = 1.0, t = 0.03;
    for (int i = 0; i < 48 && t < 9.0 && light > 0.01; i++) {
        float d = scene(p + t * sun()).x;
        light = min(light, PENUMBRA * d / t);
        t += clamp(d, 0.03, 0.5);
    }
    return smoothstep(0.01, 1.0, light);
}

float openness(vec3 p, vec3 normal) {
    float open = 0.0;
    for (float reach = 0.06; reach < 0.6; reach *= 2.0) open += clamp(scene(p + reach * normal).x / reach, 0.0, 1.0);
    return open * open / 16.0;
}

vec3 sky(vec3 ray) { return mix(vec3(1.1, 1.0, 0.9), vec3(0.1, 0.36, 0.95), sqrt(clamp(2.0 * ray.y, 0.0, 1.0))); }

vec3 paint(vec3 p, float material, float blur) {
    if (material == GOLD) return vec3(1.0, 0.66, 0.2);
    if (material == STONE) return vec3(0.8, 0.74, 0.64);
    if (material == WALL) {
        // Wedges of brick and stone take turns around each arch.
        bool side = abs(p.x) > 1.84 && abs(mod(p.z, BAY) - 0.5 * BAY) < 0.5 * BAY - 0.24;
        vec2 from = vec2(side ? mod(p.z, BAY) - 0.5 * BAY : p.x, p.y - 2.4);
        float wedge = smoothstep(-0.1, 0.1, cos(atan(from.x, from.y + 1e-3) * (side ? 14.0 : 22.0)));
        bool ring = length(from) < (side ? 0.5 * BAY + 0.1 : 2.25);
        return ring ? mix(vec3(0.8, 0.72, 0.6), vec3(0.55, 0.11, 0.06), wedge) : PLASTER;
    }
    vec2 tile = sin(p.xz * turn(0.7854) * 5.127);
    return mix(vec3(0.03, 0.13, 0.16), vec3(0.7, 0.66, 0.58), smoothstep(-blur, blur, tile.x * tile.y));
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 view = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 origin = vec3(0.6 + 0.35 * sin(0.3 * iTime), 1.35, -0.4);
    vec3 ray = normalize(vec3(view.x, view.y + 0.2, 1.7));
    ray.xz *= turn(-0.05);

    vec3 color = vec3(0), filtered = vec3(1);
    for (int bounce = 0; bounce < 2; bounce++) {
        vec2 hit = march(origin, ray);
        if (hit.y < 0.0) {
            color += filtered * sky(ray);
            break;
        }
        vec3 p = origin + hit.x * ray, normal = normalAt(p);
        vec3 albedo = paint(p, hit.y, hit.x * hit.x * 1.5 / iResolution.y);
        vec3 direct = SUNLIGHT * max(dot(normal, sun()), 0.0) * shadow(p + 0.004 * normal);
        vec3 ambient = mix(vec3(0.5, 0.28, 0.14), vec3(0.07, 0.14, 0.3), 0.5 + 0.5 * normal.y);
        vec3 lit = albedo * (direct + ambient * openness(p, normal)) * (hit.y == GOLD ? 0.35 : 1.0);
        float haze = 1.0 - exp(-0.0005 * hit.x * hit.x);
        color += filtered * mix(lit, vec3(1.1, 1.0, 0.9), haze);

        if (hit.y < FLOOR) break;
        float fresnel = 0.06 + 0.6 * pow(1.0 - abs(dot(normal, ray)), 5.0);
        filtered *= (hit.y == GOLD ? 0.8 * albedo : vec3(fresnel)) * (1.0 - haze);
        origin = p + 0.004 * normal;
        ray = reflect(ray, normal);
    }
    fragColor = vec4(pow(1.0 - exp(-1.1 * color), vec3(0.56)), 1.0);
}
