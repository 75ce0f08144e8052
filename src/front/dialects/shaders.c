/* The render passes that shoal adds to a project. */
#include "front/dialects/dialects.h"

const char dialect_show_buffer[] = "void mainImage(out vec4 color, vec2 position) {\n"
                                   "    color = texelFetch(iChannel0, ivec2(position), 0);\n"
                                   "}\n";

const char dialect_show_panorama[] =
    "void mainImage(out vec4 color, vec2 position) {\n"
    "    vec2 a = (position / iResolution.xy - .5) * radians(vec2(360, 180));\n"
    "    vec3 ray = vec3(sin(a.x) * cos(a.y), sin(a.y), cos(a.x) * cos(a.y));\n"
    "    color = textureLod(iChannel0, ray, 0.);\n"
    "}\n";

const char dialect_show_stretched[] = "void mainImage(out vec4 color, vec2 position) {\n"
                                      "    color = texture(iChannel0, position / iResolution.xy);\n"
                                      "}\n";

#define SHOW_ROW(v)                                                                           \
    "void mainImage(out vec4 color, vec2 position) {\n"                                       \
    "    color = vec4(texture(iChannel0, vec2(position.x / iResolution.x, " v ")).xxx, 1);\n" \
    "}\n"

const char dialect_show_spectrum[] = SHOW_ROW(".25"), dialect_show_waveform[] = SHOW_ROW(".75");

const char dialect_test_card[] =
    "void mainImage(out vec4 color, vec2 position) {\n"
    "    vec2 uv = position / iResolution.xy, p = (position - .5 * iResolution.xy) / iResolution.y;\n"
    "    float bar = floor(8. * (mod(number, 2.) == 0. ? uv.x : uv.y)) / 8. + .4 * number;\n"
    "    vec3 c = (.5 + .5 * cos(6.2832 * (bar - vec3(0, 1, 2) / 3.))) * (.3 + .7 * uv.y);\n"
    "    c = uv.y < .15 ? vec3(uv.x) : c;\n"
    "    vec2 q = p - .2 * vec2(cos(iTime + 2. * number), sin(iTime + 2. * number));\n"
    "    float square = mod(dot(floor(q * 12.), vec2(1)), 2.);\n"
    "    color = vec4(length(q) < .22 ? vec3(.05 + .9 * square) : c, 1);\n"
    "}\n";
