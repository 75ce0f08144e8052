/* twigl's names, and the library of its briefest mode.
 *
 * The noise is simplex noise, as McEwan, Sheets, Gustavson and Richardson describe it in "Efficient
 * computational noise in GLSL" (2012). Space is skewed so that its simplices become parts of cubes. Sorting
 * the point's offsets within its cube tells the order in which the simplex's corners step along the axes.
 * Each corner is hashed, with the polynomial 34 x^2 + x that permutes the numbers below 289, to a gradient on
 * a cross-polytope, and adds a ramp in that direction which fades with distance. The constants must be the
 * paper's, or a shader's clouds would lie elsewhere than its author saw them. */
#include "front/dialects/rows.h"

const HostName twigl_classic_names[] = {
    {"frame", .value = HOST_FRAME_FROM_ONE},
    {"sound", .value = HOST_CONSTANT},
    {0},
};

const HostSampler twigl_classic_samplers[] = {
    {"backbuffer", .address = "self"},
    {"backbuffer0", .address = "self"},
    {"backbuffer1", .output = "outColor1"},
    {0},
};

const HostSampler twigl_short_samplers[] = {
    {"b", .address = "self"},
    {"b0", .address = "self"},
    {"b1", .output = "o1"},
    {0},
};

/* clang-format off */
#define SHORT_NAMES \
    UNIFORM("vec2", "r", HOST_RESOLUTION), \
    UNIFORM("vec2", "m", HOST_CORNER_POINTER), \
    UNIFORM("float", "t", HOST_TIME), \
    UNIFORM("float", "f", HOST_FRAME_FROM_ONE), \
    UNIFORM("float", "s", HOST_CONSTANT), \
    {"b", .declaration = "uniform sampler2D b;"}, \
    {"b0", .declaration = "uniform sampler2D b0;"}, \
    {"b1", .declaration = "uniform sampler2D b1;"}, \
    {"o", .spelling = "shoal_color", .is_output = true}, \
    {"o0", .spelling = "shoal_color", .is_output = true}, \
    {"o1", .declaration = "vec4 o1 = vec4(0);", .is_output = true}
#define MOD_289(type) type " mod289(" type " x) { return x - 289. * floor(x * (1. / 289.)); }"
#define PERMUTE(type) type " permute(" type " x) { return mod289(x * (34. * x + 1.)); }"
#define INVERSE_ROOT(type) type " taylorInvSqrt(" type " x) { return 1.79284291400159 - .85373472095314 * x; }"
#define RAMP(type) \
    "float shoal_ramp(" type " gradient, " type " away, float reach) {" \
    " float fade = max(reach - dot(away, away), 0.);" \
    " fade *= fade;" \
    " return fade * fade * taylorInvSqrt(dot(gradient, gradient)) * dot(gradient, away);" \
    "}"
/* clang-format on */

const HostName twigl_short_names[] = {SHORT_NAMES, {0}};

const HostName twigl_library_names[] = {
    SHORT_NAMES,
    {"FC", .spelling = "gl_FragCoord"},
    {"PI", .spelling = "3.141592653589793"},
    {"PI2", .spelling = "6.283185307179586"},
    {"F4", .spelling = ".309016994374947451"},
    {"rotate2D", .declaration = "mat2 rotate2D(float angle) {"
                                " return mat2(cos(angle), sin(angle), -sin(angle), cos(angle));"
                                "}"},
    /* Rodrigues' formula. */
    {"rotate3D", .declaration = "mat3 rotate3D(float angle, vec3 axis) {"
                                " vec3 n = normalize(axis);"
                                " return mat3(cos(angle)) + (1. - cos(angle)) * outerProduct(n, n)"
                                "  + sin(angle) * mat3(0, n.z, -n.y, -n.z, 0, n.x, n.y, -n.x, 0);"
                                "}"},
    {"hsv", .declaration = "vec3 hsv(float hue, float saturation, float value) {"
                           " vec3 pure = abs(6. * fract(hue + vec3(3, 2, 1) / 3.) - 3.) - 1.;"
                           " return value * mix(vec3(1), clamp(pure, 0., 1.), saturation);"
                           "}"},
    {"fsnoise", .declaration = "float fsnoise(vec2 p) {"
                               " return fract(sin(dot(p, vec2(12.9898, 78.233))) * 43758.5453);"
                               "}"},
    {"fsnoiseDigits", .declaration = "float fsnoiseDigits(vec2 p) {"
                                     " return fract(sin(dot(p, vec2(.129898, .78233))) * 437.585453);"
                                     "}"},
    {"mod289", .declaration = FOR_FLOATS(MOD_289)},
    {"permute", .declaration = FOR_FLOATS(PERMUTE)},
    {"taylorInvSqrt", .declaration = FOR_FLOATS(INVERSE_ROOT)},
    {"shoal_ramp", .declaration = RAMP("vec2") RAMP("vec3") RAMP("vec4")},
    {"grad4", .declaration = "vec4 grad4(float hash, vec4 steps) {"
                             " vec3 p = floor(7. * fract(hash * steps.xyz)) * steps.z - 1.;"
                             " float height = 1.5 - dot(abs(p), vec3(1));"
                             " return vec4(height < 0. ? p + 1. - 2. * step(0., p) : p, height);"
                             "}"},
    {"snoise2D",
     .declaration =
         "float snoise2D(vec2 p) {"
         " const float skew = .366025403784439, unskew = .211324865405187;"
         " vec2 cell = floor(p + dot(p, vec2(skew))), within = p - cell + dot(cell, vec2(unskew));"
         " vec2 rank = within.x > within.y ? vec2(1, 0) : vec2(0, 1);"
         " float sum = 0.;"
         " for (float k = 0.; k < 3.; k++) {"
         "  vec2 corner = step(1.5 - k, rank), at = mod289(cell) + corner;"
         "  float x = 2. * fract(permute(permute(at.y) + at.x) * (1. / 41.)) - 1.;"
         "  sum += shoal_ramp(vec2(x - floor(x + .5), abs(x) - .5), within - corner + k * unskew, .5);"
         " }"
         " return 130. * sum;"
         "}"},
    {"snoise3D",
     .declaration =
         "float snoise3D(vec3 p) {"
         " vec3 cell = floor(p + dot(p, vec3(1. / 3.))), within = p - cell + dot(cell, vec3(1. / 6.));"
         " vec3 wins = step(within.yzx, within), rank = wins + 1. - wins.zxy;"
         " float sum = 0.;"
         " for (float k = 0.; k < 4.; k++) {"
         "  vec3 corner = step(2.5 - k, rank), at = mod289(cell) + corner;"
         "  float hash = permute(permute(permute(at.z) + at.y) + at.x) + .5;"
         "  vec2 square = (2. * floor(mod(vec2(hash / 7., hash), 7.)) + .5) / 7. - 1.;"
         "  float height = 1. - abs(square.x) - abs(square.y);"
         /* On the equator, the paper's rounding folds over only those at positive x. */
         "  square -= height > .01 * square.x ? vec2(0) : sign(square);"
         "  sum += shoal_ramp(vec3(square, height), within - corner + k / 6., .6);"
         " }"
         " return 42. * sum;"
         "}"},
    {"snoise4D",
     .declaration =
         "float snoise4D(vec4 p) {"
         " const float skew = .309016994374947451, unskew = .138196601125011;"
         " vec4 cell = floor(p + dot(p, vec4(skew))), within = p - cell + dot(cell, vec4(unskew));"
         " vec4 rank = vec4(0);"
         " for (int i = 0; i < 4; i++)"
         "  for (int j = i + 1; j < 4; j++) {"
         "   float wins = step(within[j], within[i]);"
         "   rank[i] += wins;"
         "   rank[j] += 1. - wins;"
         "  }"
         " float sum = 0.;"
         " for (float k = 0.; k < 5.; k++) {"
         "  vec4 corner = step(3.5 - k, rank), at = mod289(cell) + corner;"
         "  float hash = permute(permute(permute(permute(at.w) + at.z) + at.y) + at.x);"
         "  sum += shoal_ramp(grad4(hash, vec4(1. / vec3(294, 49, 7), 0)), within - corner + k * unskew, .6);"
         " }"
         " return 49. * sum;"
         "}"},
    {0},
};
