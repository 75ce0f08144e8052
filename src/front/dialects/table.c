/* The dialects, one row each at the end of this file. dialects.h says what the fields mean. */
#include "front/dialects/rows.h"

#include "front/spirv/import.h"

/* clang-format off */
/* Shadertoy's structs that repeat the other uniforms. */
#define CHANNEL_STRUCT(n) \
    {"iCh" #n, .then = {".", "sampler"}, .spelling = "iChannel" #n}, \
    {"iCh" #n, .then = {".", "time"}, .spelling = "iChannelTime[" #n "]"}, \
    {"iCh" #n, .then = {".", "size"}, .spelling = "iChannelResolution[" #n "]"}, \
    {"iCh" #n, .then = {".", "loaded"}, .spelling = "int(iChannelResolution[" #n "].x > 0.)"}
#define AT_CENTROID(type) type " shoal_at_centroid(" type " v) { return v; }"
#define AT_SAMPLE(type) type " shoal_at_sample(" type " v, int n) { return v; }"
#define AT_OFFSET(type) type " shoal_at_offset(" type " v, vec2 d) { return v + dFdx(v) * d.x + dFdy(v) * d.y; }"
#define CONSTANT(glsl_type, name, ...) {name, HOST_CONSTANT, .type = (glsl_type), .numbers = {__VA_ARGS__}}
/* A function of a sampler1D, for one that is a picture's row. See rewrite_rows. */
#define ROW(name, parameters, call) \
    {"shoal_row_" name, .declaration = "vec4 shoal_row_" name "(sampler2D row, " parameters ") { return " call "; }"}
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

static const HostName viewer_names[] = {
    {"u_resolution", .value = HOST_RESOLUTION},
    {"u_time", .value = HOST_TIME},
    {"u_delta", .value = HOST_DELTA},
    {"u_frame", .value = HOST_FRAME},
    {"u_date", .value = HOST_DATE},
    {"u_mouse", .value = HOST_POINTER},
    /* A camera that looks at the origin from above and to one side, and a white light. */
    {"u_camera", HOST_CONSTANT, .numbers = {30, 25, 40}},
    {"u_cameraDistance", HOST_CONSTANT, .numbers = {55.9017F}},
    {"u_cameraNearClip", HOST_CONSTANT, .numbers = {.01F}},
    {"u_cameraFarClip", HOST_CONSTANT, .numbers = {1000}},
    {"u_cameraAperture", HOST_CONSTANT, .numbers = {16}},
    {"u_cameraShutterSpeed", HOST_CONSTANT, .numbers = {1.F / 125}},
    {"u_cameraSensitivity", HOST_CONSTANT, .numbers = {100}},
    {"u_cameraEv100", HOST_CONSTANT, .numbers = {14.9658F}},
    {"u_cameraExposure", HOST_CONSTANT, .numbers = {1.F / 38400}},
    {"u_iblLuminance", HOST_CONSTANT, .numbers = {30000.F / 38400}},
    {"u_light", HOST_CONSTANT, .numbers = {0, 10, 10}},
    {"u_lightColor", HOST_CONSTANT, .numbers = {1, 1, 1, 1}},
    {"u_lightIntensity", HOST_CONSTANT, .numbers = {1}},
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

static const HostName transition_names[] = {
    UNIFORM("float", "progress", HOST_PROGRESS),
    UNIFORM("float", "ratio", HOST_SURFACE_SIZE),
    {"from", .declaration = "uniform sampler2D from;"},
    {"to", .declaration = "uniform sampler2D to;"},
    {"getFromColor", .declaration = "vec4 getFromColor(vec2 uv) { return texture(from, uv); }"},
    {"getToColor", .declaration = "vec4 getToColor(vec2 uv) { return texture(to, uv); }"},
    {0},
};

static const EntryPoint transition_entries[] = {
    {"transition", GLSL_PASS_IMAGE, 1, "vec2 shoal_p = shoal_varying.xy; shoal_color = transition(shoal_p);",
     "vec4 transition(vec2 shoal_p) { return", "transition(shoal_p)", "must be vec4 transition(vec2 uv)"},
    {0},
};

static const HostName ghostty_names[] = {
    UNIFORM("vec4", "iCurrentCursor", HOST_CURSOR),
    UNIFORM("vec4", "iPreviousCursor", HOST_LAST_CURSOR),
    UNIFORM("float", "iTimeCursorChange", HOST_CURSOR_TIME),
    CONSTANT("vec4", "iCurrentCursorColor", 1, .75F, .25F, 1),
    CONSTANT("vec4", "iPreviousCursorColor", 1, .75F, .25F, 1),
    CONSTANT("int", "iCurrentCursorStyle", 0),
    CONSTANT("int", "iPreviousCursorStyle", 0),
    CONSTANT("int", "iCursorVisible", 1),
    CONSTANT("int", "iFocus", 1),
    CONSTANT("float", "iTimeFocus", 0),
    CONSTANT("vec3", "iBackgroundColor", 0, 0, 0),
    CONSTANT("vec3", "iForegroundColor", 1, 1, 1),
    CONSTANT("vec3", "iCursorColor", 1, .75F, .25F),
    CONSTANT("vec3", "iCursorText", 0, 0, 0),
    CONSTANT("vec3", "iSelectionForegroundColor", 0, 0, 0),
    CONSTANT("vec3", "iSelectionBackgroundColor", 1, 1, 1),
    {"iPalette", .declaration = "uniform vec3 iPalette[256];"},
    {"CURSORSTYLE_BLOCK", .spelling = "0"},
    {"CURSORSTYLE_BLOCK_HOLLOW", .spelling = "1"},
    {"CURSORSTYLE_BAR", .spelling = "2"},
    {"CURSORSTYLE_UNDERLINE", .spelling = "3"},
    {"CURSORSTYLE_LOCK", .spelling = "4"},
    {0},
};

static const HostName bonzomatic_names[] = {
    {"v2Resolution", .value = HOST_RESOLUTION},
    {"fGlobalTime", .value = HOST_TIME},
    {"fFrameTime", .value = HOST_DELTA},
    {0},
};

/* Its 1,024 bins hold amplitudes up to 22 kHz. A channel's 512 reach half as far, and hold -100 to -30
 * decibels of what a window has made a fifth as large. */
#define AMPLITUDES(result)                                                                            \
    "void mainImage(out vec4 color, vec2 position) {\n"                                               \
    "    float level = texelFetch(iChannel0, ivec2(min(position.x, 511.), 0), 0).x;\n"                \
    "    float amplitude = level > 0. && position.x < 512. ? 5. * pow(10., 3.5 * level - 5.) : 0.;\n" \
    "    color = vec4(" result ", 0, 0, 1);\n"                                                        \
    "}\n"

static const HostSampler bonzomatic_samplers[] = {
    {"texFFT", .sound = AMPLITUDES("amplitude"), .width = 1024, .repeats = true},
    {"texFFTSmoothed", .sound = AMPLITUDES("amplitude"), .width = 1024, .repeats = true},
    {"texFFTIntegrated", .sound = AMPLITUDES("amplitude + texelFetch(iChannel1, ivec2(position), 0).x"),
     .width = 1024, .repeats = true},
    {"texPreviousFrame", .address = "self", .holds_bytes = true},
    {"texChecker", .address = "stock:bayer"},
    {"texNoise", .address = "stock:pebbles"},
    {"texTex1", .address = "stock:abstract-1"},
    {"texTex2", .address = "stock:organic-1"},
    {"texTex3", .address = "stock:rock-tiles"},
    {"texTex4", .address = "stock:wood"},
    {0},
};

/* What later versions of GLSL dropped, what a vertex shader would give, and what shoal's own code reads. */
static const HostName plain_names[] = {
    UNIFORM("vec2", SPIRV_RESOLUTION_UNIFORM, HOST_RESOLUTION),
    {"shoal_jitter", .value = HOST_JITTER}, /* DEVICE_JITTER_UNIFORM */
    {"*Size", .value = HOST_CHANNEL_SIZE},  /* which #pragma map declares */
    {"shoal_color", .declaration = "layout(location = 0) out vec4 shoal_color;"},
    {"gl_FragColor", .spelling = "shoal_color", .is_output = true},
    {"gl_FragData", .then = {"[", "0", "]"}, .spelling = "shoal_color"},
    {"gl_FragData", .spelling = "shoal_other_targets", .declaration = "vec4 shoal_other_targets[8];",
     .is_output = true},
    {"shoal_varying",
     .declaration = "vec4 shoal_varying = vec4(gl_FragCoord.xy / " SPIRV_RESOLUTION_UNIFORM ", 0, 1);"},
    {"gl_TexCoord", .spelling = "shoal_coordinates",
     .declaration = "vec4 shoal_coordinates[2] = vec4[2](shoal_varying, shoal_varying);"},
    {"shoal_widen", .declaration = "vec4 shoal_widen(float x) { return vec4(x, 0, 0, 1); }"
                                   "vec4 shoal_widen(vec2 x) { return vec4(x, 0, 1); }"
                                   "vec4 shoal_widen(vec3 x) { return vec4(x, 1); }"
                                   "vec4 shoal_widen(vec4 x) { return x; }"},
    /* For glsl/vertex.c. The weights of a triangle's corners are those that add their (x, y, w) up to a point
     * on the pixel's ray. They are all 0 where it misses, or the triangle is too near or too far. */
    {"shoal_corner", .declaration = "vec2 shoal_corner = vec2(0);"},
    {"shoal_position", .declaration = "vec4 shoal_position = vec4(0);"},
    {"shoal_cover",
     .declaration =
         "vec3 shoal_weigh(vec4 u, vec4 v, vec4 w) {"
         " mat3 sides = mat3(cross(v.xyw, w.xyw), cross(w.xyw, u.xyw), cross(u.xyw, v.xyw));"
         " vec3 k = vec3(2. * shoal_varying.xy - 1., 1) * (sides / dot(u.xyw, sides[0]));"
         " bool hits = all(greaterThan(k, vec3(-1e-6))) && abs(dot(k, vec3(u.z, v.z, w.z))) < 1.0001;"
         " return hits ? k / (k.x + k.y + k.z) : vec3(0);"
         "}"
         "vec4 shoal_cover(vec4 p0, vec4 p1, vec4 p2, vec4 p3) {"
         " vec3 upper = shoal_weigh(p1, p2, p3);"
         " return upper != vec3(0) ? vec4(0, upper) : vec4(shoal_weigh(p0, p1, p2), 0);"
         "}"},
    ROW("texture", "float x", "texture(row, vec2(x, .5))"),
    ROW("textureLod", "float x, float level", "textureLod(row, vec2(x, .5), level)"),
    ROW("texelFetch", "int x, int level", "texelFetch(row, ivec2(x, 0), level)"),
    {"shoal_row_texture1D", .spelling = "shoal_row_texture"},
    {"shoal_row_textureSize", .declaration = "int shoal_row_textureSize(sampler2D row, int level) {"
                                             " return textureSize(row, level).x;"
                                             "}"},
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
    {"Ghostty", "void mainImage(out vec4 c, vec2 p) { c = iCurrentCursorColor; }",
     .entries = shadertoy_entries, .is_told_by_use = true, .version = 300, .names = ghostty_names,
     .channel = "iChannel", .declares_channels = true},
    {"ISF", "/*{ \"ISFVSN\": \"2\" }*/ void main() { gl_FragColor = vec4(TIME); }",
     .has_header = isf_has_header, .reader = READER_ISF, .version = 100, .names = isf_names,
     .converts_to_unsigned = true, .wraps_main = true},
    {"mpv", "//!HOOK MAIN\n//!BIND HOOKED\nvec4 hook() { return HOOKED_tex(HOOKED_pos); }",
     .has_header = mpv_has_header, .reader = READER_MPV, .version = 300, .names = mpv_names},
    {"gl-transitions", "vec4 transition(vec2 uv) { return mix(getFromColor(uv), getToColor(uv), progress); }",
     .entries = transition_entries, .version = 100, .names = transition_names, .has_commented_defaults = true,
     .images = {"from", "to"}, .progress = "progress"},
    {"Bonzomatic", "uniform float fGlobalTime; out vec4 c; void main() { c = vec4(fGlobalTime); }",
     .signs = {"v2Resolution", "fGlobalTime"}, .version = 100, .names = bonzomatic_names, .is_shared = true,
     .has_rows = true, .samplers = bonzomatic_samplers},
    {"twigl classic",
     "uniform vec2 resolution; uniform float frame; void main() { gl_FragColor = vec4(frame); }",
     .signs = {"float frame", "float sound", "backbuffer0", "backbuffer1"}, .also = "resolution",
     .version = 100, .names = twigl_classic_names, .samplers = twigl_classic_samplers},
    {"GLSL Sandbox", "uniform vec2 resolution; void main() { gl_FragColor = resolution.xyxy; }",
     .signs = {"resolution", "surfaceSize"}, .version = 100, .names = sandbox_names, .is_shared = true,
     .last_frame = "backbuffer"},
    {"glslViewer", "uniform float u_time; void main() { gl_FragColor = vec4(u_time); }",
     .signs = {"u_resolution", "u_time"}, .version = 100, .names = viewer_names, .channel = "u_tex",
     .is_shared = true, .buffers = {{"BUFFER_", "u_buffer"}, {"DOUBLE_BUFFER_", "u_doubleBuffer"}}},
    {"twigl geek", "uniform vec2 r; void main() { gl_FragColor = r.xyxy; }", .signs = {"vec2 r"},
     .version = 100, .names = twigl_short_names, .samplers = twigl_short_samplers},
    {"twigl geeker", "void main() { o = vec4(r, t, 1); }", .is_told_by_use = true, .version = 300,
     .names = twigl_short_names, .wraps_main = true, .samplers = twigl_short_samplers},
    {"twigl geekest", "o.rgb = hsv(FC.x / r.x, 1., snoise2D(FC.xy));", .is_body = true, .version = 300,
     .names = twigl_library_names, .wraps_main = true, .samplers = twigl_short_samplers},
    {"plain GLSL", "void main() { gl_FragColor = vec4(1); }", .version = 100, .names = plain_names,
     .is_shared = true},
    {0},
};
