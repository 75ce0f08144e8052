// A spiral on the edge of the Mandelbrot set, lit as if it were embossed in metal.
// The loop is tiny, and neighbouring pixels leave it at very different times.

const vec2 CENTRE = vec2(-0.761574, -0.0847596);
const float RADIUS = 0.0011;  // half the height of the view
const int ITERATIONS = 600;
const int SAMPLES = 2;        // on each side of a pixel
const float STRIPES = 5.0;

vec2 times(vec2 a, vec2 b) { return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// A loop of five colours.
vec3 palette(float position) {
    const vec3 stops[5] = vec3[](vec3(0.004, 0.012, 0.06), vec3(0.0, 0.2, 0.36), vec3(0.8, 0.85, 0.75),
                                 vec3(1.0, 0.42, 0.03), vec3(0.22, 0.012, 0.04));
    int stop = int(mod(position, 5.0));
    return mix(stops[stop % 5], stops[(stop + 1) % 5], smoothstep(0.0, 1.0, fract(position)));
}

vec3 shade(vec2 c, float pixel) {
    const float ESCAPE = 1e4;
    vec2 z = c, slope = vec2(pixel, 0);  // slope is how far z moves when c moves by a pixel
    float stripe = 0.0, previous = 0.0;
    int n = 0;
    for (; n < ITERATIONS && dot(z, z) < ESCAPE; n++) {
        slope = 2.0 * times(z, slope) + vec2(pixel, 0);
        z = times(z, z) + c;
        // A fading average of where the orbit points draws streaks that flow away from the set.
        previous = stripe;
        stripe = mix(stripe, z.x * z.y / dot(z, z), 0.3);
    }
    if (n == ITERATIONS) return vec3(0);

    // How far the last step overshot turns the whole count of steps into a smooth one.
    float overshoot = log2(log(dot(z, z)) / log(ESCAPE));
    float steps = float(n) - overshoot;
    float streak = mix(stripe, previous, overshoot);
    float pixelsAway = 0.5 * length(z) * log(dot(z, z)) / length(slope);

    vec2 downhill = normalize(times(z, vec2(slope.x, -slope.y)));
    vec3 normal = normalize(vec3(downhill * (0.45 + STRIPES * streak * 0.3), 1.0));
    vec3 light = normalize(vec3(cos(0.4 * iTime - 1.8), sin(0.4 * iTime - 1.8), 0.9));
    float facing = max(dot(normal, light), 0.0);

    vec3 color = palette(2.6 * log(steps) + 0.1 * STRIPES * streak + 0.02 * iTime - 0.3);
    color = color * (0.15 + 1.15 * facing * facing) + 0.22 * pow(facing, 40.0);
    return color * smoothstep(-0.02, 0.06, pixelsAway);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    float pixel = 2.0 * RADIUS * exp(0.8 * sin(0.314 * iTime)) / iResolution.y;
    vec2 spin = vec2(cos(0.03 * iTime), sin(0.03 * iTime));
    vec3 color = vec3(0);
    for (int i = 0; i < SAMPLES * SAMPLES; i++) {
        vec2 within = (vec2(i % SAMPLES, i / SAMPLES) + 0.5) / float(SAMPLES) - 0.5;
        color += shade(CENTRE + pixel * times(fragCoord + within - 0.5 * iResolution.xy, spin), pixel);
    }
    fragColor = vec4(pow(color / float(SAMPLES * SAMPLES), vec3(0.4545)), 1.0);
}
