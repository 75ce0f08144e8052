// A sunset over hills and a lake. Every edge is soft, so each uniform has a gradient that fit.py can follow.
uniform vec2 sun = vec2(.1, .3);
uniform float sunSize = .08;
uniform vec3 zenith = vec3(.4, .5, .7);
uniform vec3 horizon = vec3(.7, .7, .7);
uniform float hillHeight = .05;
uniform float ripple = .002;

float ridge(float x, float seed) {
    return .6 + .25 * sin(3. * x + seed) + .15 * sin(7.3 * x + 2. * seed) + .04 * sin(19. * x + seed);
}

vec3 landscape(vec2 p) {
    vec3 color = mix(horizon, zenith, smoothstep(-.05, .55, p.y));
    float away = length(p - sun) / sunSize;
    color += vec3(1., .6, .25) * (.5 / (1. + .3 * away * away) + .7 * smoothstep(1.1, .9, away));
    for (int i = 0; i < 3; i++) {
        float depth = float(i);
        float top = hillHeight * (1. - .3 * depth) * ridge(p.x, 2.1 * depth + 1.);
        vec3 hill = mix(horizon * zenith, vec3(.03, .04, .08), .3 + .3 * depth);
        color = mix(hill, color, smoothstep(-.005, .005, p.y - top));
    }
    return color;
}

void mainImage(out vec4 color, in vec2 pixel) {
    vec2 p = (pixel - iResolution.xy * vec2(.5, .35)) / iResolution.y;
    float shade = 1.;
    if (p.y < 0.) {
        float near = sqrt(-p.y);
        p = vec2(p.x + 4. * ripple * near * sin(70. * near), -p.y);
        shade = 1. - .6 * near;
    }
    color = vec4(landscape(p) * shade, 1);
}
