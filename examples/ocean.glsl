// An open sea at sunset, by tracing a height field.
// Nearly all of the time goes into sines and exponentials, and neighbouring pixels take similar paths.

const float WAVE_HEIGHT = 0.62;  // metres, for the longest wave
const float WIND_SPREAD = 1.15;  // radians that a wave may stray from the wind
const float SUN_HEIGHT = 0.085;  // 0 is the horizon
const int SHAPE_WAVES = 9;       // enough to find where a ray meets the water
const int DETAIL_WAVES = 30;     // for lighting

vec3 sun() { return normalize(vec3(0.32, SUN_HEIGHT, 1.0)); }

float random(ivec2 cell) {
    uint h = uint(cell.x) * 0x9e3779b1u ^ uint(cell.y) * 0x7f4a7c15u;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    return float((h ^ h >> 13) & 0xffffu) / 65535.0;
}

float noise(vec2 p) {
    ivec2 cell = ivec2(floor(p));
    vec2 f = smoothstep(0.0, 1.0, fract(p));
    return mix(mix(random(cell), random(cell + ivec2(1, 0)), f.x),
               mix(random(cell + ivec2(0, 1)), random(cell + 1), f.x), f.y);
}

// The water's slope (xy) and height (z). Waves narrower than `blur` metres fade out.
vec3 waves(vec2 p, int count, float blur) {
    vec3 sum = vec3(0);
    float k = 0.36, amplitude = WAVE_HEIGHT;
    for (int i = 0; i < count; i++) {
        float angle = 0.4 + (WIND_SPREAD + 0.05 * float(i)) * sin(2.4 * float(i));
        vec2 heading = vec2(sin(angle), cos(angle));
        // In deep water a wave's frequency is sqrt(g k), so long waves overtake short ones.
        float phase = k * dot(p, heading) + 0.6 * sqrt(9.8 * k) * iTime + 1.9 * float(i * i);
        float crest = amplitude * exp(1.3 * (sin(phase) - 1.0));
        vec2 slope = heading * (1.3 * k * crest * cos(phase));
        sum += vec3(slope / (1.0 + k * blur), crest - 0.4 * amplitude);
        p -= slope * (0.9 / k);  // shorter waves bunch up on the crests of longer ones
        k *= 1.21;
        amplitude *= 0.79;
    }
    return sum;
}

// Steps down from the highest possible crest, each time by the height that is left.
float trace(vec3 eye, vec3 ray) {
    float t = (eye.y - 2.2 * WAVE_HEIGHT) / -ray.y;
    for (int i = 0; i < 48; i++) {
        vec3 p = eye + t * ray;
        float gap = p.y - waves(p.xz, SHAPE_WAVES, 0.0).z;
        t += gap / (0.3 - ray.y);
        if (gap < 0.001 * t) break;
    }
    return t;
}

vec3 clearSky(vec3 ray) {
    float up = max(ray.y, 0.0), toSun = max(dot(ray, sun()), 0.0);
    vec3 color = mix(vec3(0.42, 0.36, 0.44), vec3(0.03, 0.13, 0.32), 1.0 - exp(-5.5 * up));
    color += vec3(1.25, 0.36, 0.05) * exp(-11.0 * up) * (0.12 + pow(toSun, 7.0));
    return color + vec3(1.0, 0.5, 0.16) * (0.35 * pow(toSun, 40.0) + 1.5 * pow(toSun, 700.0));
}

vec3 sky(vec3 ray) {
    vec2 p = ray.xz / (ray.y + 0.09) * vec2(0.55, 1.2) + vec2(0.03 * iTime, 3.0);
    float cover = 0.0;
    for (float weight = 0.5; weight > 0.01; weight *= 0.5) {
        cover += weight * noise(p);
        p = mat2(1.7, 1.1, -1.1, 1.7) * p + 5.0;
    }
    float toSun = max(dot(ray, sun()), 0.0);
    vec3 lit = vec3(0.75, 0.33, 0.27) + vec3(1.6, 0.75, 0.1) * pow(toSun, 14.0);
    vec3 cloud = mix(lit, vec3(0.13, 0.11, 0.19) + 0.12 * lit, smoothstep(0.52, 0.72, cover));
    vec3 color = clearSky(ray) + vec3(30, 18, 7) * smoothstep(0.99975, 0.99985, toSun);
    return mix(color, cloud, smoothstep(0.46, 0.62, cover) * smoothstep(0.03, 0.16, ray.y));
}

vec3 water(vec3 eye, vec3 ray) {
    float t = trace(eye, ray);
    vec3 surface = waves((eye + t * ray).xz, DETAIL_WAVES, t * t * 0.05 / iResolution.y);
    vec3 normal = normalize(vec3(-surface.x, 1.0, -surface.y));
    vec3 bounce = reflect(ray, normal);
    bounce.y = abs(bounce.y);

    // Light that enters the back of a crest comes out green.
    float thin = smoothstep(-0.3, 1.1, surface.z / WAVE_HEIGHT * 0.6);
    vec3 body = vec3(0.002, 0.018, 0.036) + vec3(0.01, 0.2, 0.17) * thin * max(-2.2 * dot(normal, ray), 0.0);
    float fresnel = 0.02 + 0.98 * pow(1.0 - clamp(-dot(normal, ray), 0.0, 1.0), 5.0);
    vec3 glitter = vec3(22, 10, 3) * pow(max(dot(bounce, sun()), 0.0), 600.0);
    vec3 color = mix(body, clearSky(bounce) + glitter, fresnel);
    return mix(color, clearSky(ray), 0.8 - 0.8 * exp(-0.002 * t));
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 view = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    view.y += 0.012 * sin(0.5 * iTime) * view.x - 0.25;  // the boat rolls
    vec3 eye = vec3(0.0, 2.9 + 0.2 * sin(0.7 * iTime), 0.8 * iTime);
    vec3 ray = normalize(vec3(view, 2.0));

    vec3 color = ray.y < -0.001 ? water(eye, ray) : sky(ray);
    fragColor = vec4(pow(1.0 - exp(-1.5 * color), vec3(0.52)), 1.0);
}
