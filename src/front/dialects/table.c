/* The dialects, one row each at the end of this file. dialects.h says what the fields mean. */
#include "front/dialects/dialects.h"

#include "front/spirv/import.h"

/* clang-format off */
#define UNIFORM(glsl_type, name, value) {name, value, .type = (glsl_type)}
/* Shadertoy's structs that repeat the other uniforms. */
#define CHANNEL_STRUCT(n) \
    {"iCh" #n, .then = {".", "sampler"}, .spelling = "iChannel" #n}, \
    {"iCh" #n, .then = {".", "time"}, .spelling = "iChannelTime[" #n "]"}, \
    {"iCh" #n, .then = {".", "size"}, .spelling = "iChannelResolution[" #n "]"}, \
    {"iCh" #n, .then = {".", "loaded"}, .spelling = "int(iChannelResolution[" #n "].x > 0.)"}
#define FOR_FLOATS(function) function("float") function("vec2") function("vec3") function("vec4")
#define AT_CENTROID(type) type " shoal_at_centroid(" type " v) { return v; }"
#define AT_SAMPLE(type) type " shoal_at_sample(" type " v, int n) { return v; }"
#define AT_OFFSET(type) type " shoal_at_offset(" type " v, vec2 d) { return v + dFdx(v) * d.x + dFdy(v) * d.y; }"
/* clang-format on */

static const HostName shadertoy_names[] = {
    UNIFORM("vec3", "iResolution", HOST_RESOLUTION),
    UNIFORM("float", "iTime", HOST_TIME),
    UNIFORM("float", "iTimeDelta", HOST_DELTA),
    UNIFORM("int", "iFrame", HOST_FRAME),
    UNIFORM("float", "iFrameRate", HOST_FRAME_RATE),
    UNIFORM("vec4", "iMouse", HOST_MOUSE),
    UNIFORM("vec4", "iDate", HOST_DATE),
    UNIFORM("float", "iSampleRate", HOST_SAMPLE_RATE),
    UNIFORM("int", "iSampleOffset", HOST_FIRST_SAMPLE),
    UNIFORM("vec3", "iChannelResolution", HOST_CHANNEL_SIZE),
    UNIFORM("float", "iChannelTime", HOST_CHANNEL_TIME),
    {"iTimeOffset", HOST_FIRST_SAMPLE_TIME,
     .declaration = "float iTimeOffset = float(iSampleOffset) / iSampleRate;"},
    {"iGlobalTime", HOST_TIME, .spelling = "iTime"},
    {"iGlobalDelta", .spelling = "iTimeDelta"},
    {"iGlobalFrame", .spelling = "iFrame"},
    {"iBlockOffset", .spelling = "iTimeOffset"},
    CHANNEL_STRUCT(0),
    CHANNEL_STRUCT(1),
    CHANNEL_STRUCT(2),
    CHANNEL_STRUCT(3),
    {"st_assert",
     .declaration = "vec4 shoal_failure = vec4(0);"
                    "void st_assert(bool holds, int n) {"
                    " if (!holds && shoal_failure.a == 0.)"
                    "  shoal_failure = vec4(n != 1 && n != 2, n != 0 && n != 2, n == 2, 1);"
                    "}"
                    "void st_assert(bool holds) { st_assert(holds, 0); }",
     .epilogue = "shoal_color = shoal_failure.a > 0. ? shoal_failure : shoal_color;"},
    UNIFORM("int", "shoal_face", HOST_FACE),
    {"shoal_ray", .declaration =

                      "vec3 shoal_ray() {"
                      " vec2 p = gl_FragCoord.xy / vec2(iResolution.xy) * 2. - 1.;"
                      " float side = (shoal_face & 1) == 0 ? 1. : -1.;"
                      " return normalize(shoal_face < 2 ? vec3(side, -p.y, -side * p.x)"
                      "  : shoal_face < 4 ? vec3(p.x, side, side * p.y) : vec3(side * p.x, -p.y, side));"
                      "}"},
    {0},
};

/* The position is a variable, since some authors declare its parameter inout. */
#define DRAW(call) "vec4 shoal_c = vec4(0); vec2 shoal_p = gl_FragCoord.xy;" call "; shoal_color = shoal_c;"
#define PLAY(sample)                                                                      \
    "int shoal_s = int(iSampleOffset) + 512 * int(gl_FragCoord.y) + int(gl_FragCoord.x);" \
    "shoal_color = vec4(mainSound(" sample "float(shoal_s) / float(iSampleRate)), 0, 1);"

static const EntryPoint shadertoy_entries[] = {
    {"mainImage", GLSL_PASS_IMAGE, 2, DRAW("mainImage(shoal_c, shoal_p)"),
     "void mainImage(out vec4 shoal_c, vec2 shoal_p) {", "mainImage(shoal_c, shoal_p)",
     "must take (out vec4 color, in vec2 pixel)"},
    {"mainSound", GLSL_PASS_SOUND, 2, PLAY("shoal_s, "),
     "vec2 mainSound(int shoal_s, float shoal_t) { return", "mainSound(shoal_s, shoal_t)",
     "must be vec2 mainSound(int sample, float time)"},
    {"mainSound", GLSL_PASS_SOUND, 1, PLAY(""), "vec2 mainSound(float shoal_t) { return",
     "mainSound(shoal_t)", "must be vec2 mainSound(int sample, float time)"},
    {"mainCubemap", GLSL_PASS_CUBEMAP, 4, DRAW("mainCubemap(shoal_c, shoal_p, vec3(0), shoal_ray())"),
     "void mainCubemap(out vec4 shoal_c, vec2 shoal_p, vec3 shoal_o, vec3 shoal_d) {",
     "mainCubemap(shoal_c, shoal_p, shoal_o, shoal_d)",
     "must take (out vec4 color, in vec2 pixel, in vec3 origin, in vec3 direction)"},
    {0},
};

const char dialect_show_buffer[] = "void mainImage(out vec4 color, vec2 position) {\n"
                                   "    color = texelFetch(iChannel0, ivec2(position), 0);\n"
                                   "}\n";

const char dialect_show_panorama[] =
    "void mainImage(out vec4 color, vec2 position) {\n"
    "    vec2 a = (position / iResolution.xy - .5) * radians(vec2(360, 180));\n"
    "    vec3 ray = vec3(sin(a.x) * cos(a.y), sin(a.y), cos(a.x) * cos(a.y));\n"
    "    color = textureLod(iChannel0, ray, 0.);\n"
    "}\n";

static const HostName viewer_names[] = {
    {"u_resolution", .value = HOST_RESOLUTION},
    {"u_time", .value = HOST_TIME},
    {"u_delta", .value = HOST_DELTA},
    {"u_frame", .value = HOST_FRAME},
    {"u_date", .value = HOST_DATE},
    {"u_mouse", .value = HOST_POINTER},
    {"*Resolution", .value = HOST_CHANNEL_SIZE},
    {"*Time", .value = HOST_CHANNEL_TIME},
    {0},
};

static const HostName sandbox_names[] = {
    {"resolution", .value = HOST_RESOLUTION},
    {"time", .value = HOST_TIME},
    {"mouse", .value = HOST_UNIT_POINTER},
    {"surfaceSize", .value = HOST_SURFACE_SIZE},
    {"surfacePosition", /* centred, and one unit high */
     .varying = "vec4((gl_FragCoord.xy - .5 * " SPIRV_RESOLUTION_UNIFORM ") / " SPIRV_RESOLUTION_UNIFORM
                ".y, 0, 1)"},
    {0},
};

/* What later versions of GLSL dropped, what a vertex shader would give, and what shoal's own code reads. */
static const HostName plain_names[] = {
    UNIFORM("vec2", SPIRV_RESOLUTION_UNIFORM, HOST_RESOLUTION),
    {"shoal_jitter", .value = HOST_JITTER}, /* DEVICE_JITTER_UNIFORM */
    {"*Size", .value = HOST_CHANNEL_SIZE},  /* which #pragma map declares */
    {"shoal_color", .declaration = "layout(location = 0) out vec4 shoal_color;"},
    {"gl_FragColor", .spelling = "shoal_color"},
    {"gl_FragData", .then = {"[", "0", "]"}, .spelling = "shoal_color"},
    {"gl_FragData", .spelling = "shoal_other_targets", .declaration = "vec4 shoal_other_targets[8];"},
    {"shoal_varying",
     .declaration = "vec4 shoal_varying = vec4(gl_FragCoord.xy / " SPIRV_RESOLUTION_UNIFORM ", 0, 1);"},
    {"gl_TexCoord", .spelling = "shoal_coordinates",
     .declaration = "vec4 shoal_coordinates[2] = vec4[2](shoal_varying, shoal_varying);"},
    /* A pixel has one sample, at its centre, and every varying is linear across the picture. */
    {"interpolateAtCentroid", .spelling = "shoal_at_centroid", .declaration = FOR_FLOATS(AT_CENTROID)},
    {"interpolateAtSample", .spelling = "shoal_at_sample", .declaration = FOR_FLOATS(AT_SAMPLE)},
    {"interpolateAtOffset", .spelling = "shoal_at_offset", .declaration = FOR_FLOATS(AT_OFFSET)},
    {"gl_Color", .spelling = "vec4(1)"},
    {"gl_DepthRange", .spelling = "shoal_depth_range",
     .declaration =
         "struct shoal_range { float near, far, diff; } shoal_depth_range = shoal_range(0., 1., 1.);"},
    {"gl_FragDepthEXT", .spelling = "gl_FragDepth"},
    {"texture1D", .spelling = "texture"},
    {"texture2D", .spelling = "texture"},
    {"texture3D", .spelling = "texture"},
    {"textureCube", .spelling = "texture"},
    {"texture2DRect", .spelling = "texture"},
    {"texture2DProj", .spelling = "textureProj"},
    {"texture3DProj", .spelling = "textureProj"},
    {"texture2DLod", .spelling = "textureLod"},
    {"texture3DLod", .spelling = "textureLod"},
    {"textureCubeLod", .spelling = "textureLod"},
    {"texture2DLodEXT", .spelling = "textureLod"},
    {"textureCubeLodEXT", .spelling = "textureLod"},
    {"texture2DProjLod", .spelling = "textureProjLod"},
    {"texture3DProjLod", .spelling = "textureProjLod"},
    {"texture2DProjLodEXT", .spelling = "textureProjLod"},
    {"texture2DGradEXT", .spelling = "textureGrad"},
    {"texture2DGradARB", .spelling = "textureGrad"},
    {"textureCubeGradEXT", .spelling = "textureGrad"},
    {"textureCubeGradARB", .spelling = "textureGrad"},
    {"texture2DProjGradEXT", .spelling = "textureProjGrad"},
    {"texture2DProjGradARB", .spelling = "textureProjGrad"},
    {"texelFetch2D", .spelling = "texelFetch"},
    {"textureSize2D", .spelling = "textureSize"},
    {0},
};

const Dialect dialects[] = {
    {"Shadertoy", "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p / iResolution.xy); }",
     .entries = shadertoy_entries, .version = 300, .names = shadertoy_names, .channel = "iChannel",
     .declares_channels = true, .is_shared = true},
    {"GLSL Sandbox", "uniform vec2 resolution; void main() { gl_FragColor = resolution.xyxy; }",
     .signs = {"resolution", "surfaceSize"}, .version = 100, .names = sandbox_names, .is_shared = true,
     .last_frame = "backbuffer"},
    {"glslViewer", "uniform float u_time; void main() { gl_FragColor = vec4(u_time); }",
     .signs = {"u_resolution", "u_time"}, .version = 100, .names = viewer_names, .channel = "u_tex",
     .is_shared = true, .buffers = {{"BUFFER_", "u_buffer"}, {"DOUBLE_BUFFER_", "u_doubleBuffer"}}},
    {"plain GLSL", "void main() { gl_FragColor = vec4(1); }", .version = 100, .names = plain_names,
     .is_shared = true},
    {0},
};
