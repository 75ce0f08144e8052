#include "front/glsl/host.h"

#include "front/spirv/import.h"

typedef struct {
    const char *name;
    const char *spelling;    /* when it is not the name */
    const char *declaration; /* after those of the entries above it */
    const char *needs[2];
} HostName;

/* clang-format off */
#define UNIFORM(type, name) {name, .declaration = "uniform " type " " name ";"}
#define RETIRED(name, successor) {name, successor, .needs = {successor}}
#define FOR_FLOATS(function) function("float") function("vec2") function("vec3") function("vec4")
#define AT_CENTROID(type) type " shoal_at_centroid(" type " v) { return v; }"
#define AT_SAMPLE(type) type " shoal_at_sample(" type " v, int n) { return v; }"
#define AT_OFFSET(type) type " shoal_at_offset(" type " v, vec2 d) { return v + dFdx(v) * d.x + dFdy(v) * d.y; }"
/* clang-format on */

static const HostName host_names[] = {
    UNIFORM("vec3", "iResolution"),
    UNIFORM("float", "iTime"),
    UNIFORM("float", "iTimeDelta"),
    UNIFORM("int", "iFrame"),
    UNIFORM("float", "iFrameRate"),
    UNIFORM("vec4", "iMouse"),
    UNIFORM("vec4", "iDate"),
    UNIFORM("float", "iSampleRate"),
    UNIFORM("int", "iSampleOffset"),
    {"iChannelResolution", .declaration = "uniform vec3 iChannelResolution[4];"},
    {"iChannelTime", .declaration = "uniform float iChannelTime[4];"},
    {"iTimeOffset", .declaration = "float iTimeOffset = float(iSampleOffset) / iSampleRate;",
     .needs = {"iSampleOffset", "iSampleRate"}},
    {"st_assert", .declaration = "vec4 shoal_failure = vec4(0);"
                                 "void st_assert(bool holds, int n) {"
                                 " if (!holds && shoal_failure.a == 0.)"
                                 "  shoal_failure = vec4(n != 1 && n != 2, n != 0 && n != 2, n == 2, 1);"
                                 "}"
                                 "void st_assert(bool holds) { st_assert(holds, 0); }"},

    {"gl_FragColor", "shoal_color", .declaration = "layout(location = 0) out vec4 shoal_color;"},
    {"gl_FragData", "shoal_other_targets", .declaration = "vec4 shoal_other_targets[8];"},
    {"shoal_varying", .declaration =
                          "uniform vec2 " SPIRV_RESOLUTION_UNIFORM ";"
                          "vec4 shoal_varying = vec4(gl_FragCoord.xy / " SPIRV_RESOLUTION_UNIFORM ", 0, 1);"},
    {"gl_TexCoord", "shoal_coordinates", "vec4 shoal_coordinates[2] = vec4[2](shoal_varying, shoal_varying);",
     .needs = {"shoal_varying"}},
    /* A pixel has one sample, at its centre, and every varying is linear across the picture. */
    {"interpolateAtCentroid", "shoal_at_centroid", .declaration = FOR_FLOATS(AT_CENTROID)},
    {"interpolateAtSample", "shoal_at_sample", .declaration = FOR_FLOATS(AT_SAMPLE)},
    {"interpolateAtOffset", "shoal_at_offset", .declaration = FOR_FLOATS(AT_OFFSET)},
    {"gl_Color", .spelling = "vec4(1)"},
    {"gl_DepthRange", "shoal_depth_range",
     .declaration =
         "struct shoal_range { float near, far, diff; } shoal_depth_range = shoal_range(0., 1., 1.);"},
    {"shoal_ray", .declaration =
                      "uniform int shoal_face;"
                      "vec3 shoal_ray() {"
                      " vec2 p = gl_FragCoord.xy / vec2(iResolution.xy) * 2. - 1.;"
                      " float side = (shoal_face & 1) == 0 ? 1. : -1.;"
                      " return normalize(shoal_face < 2 ? vec3(side, -p.y, -side * p.x)"
                      "  : shoal_face < 4 ? vec3(p.x, side, side * p.y) : vec3(side * p.x, -p.y, side));"
                      "}"},

    RETIRED("iGlobalTime", "iTime"),
    RETIRED("iGlobalDelta", "iTimeDelta"),
    RETIRED("iGlobalFrame", "iFrame"),
    RETIRED("iBlockOffset", "iTimeOffset"),
    RETIRED("gl_FragDepthEXT", "gl_FragDepth"),
    RETIRED("texture1D", "texture"),
    RETIRED("texture2D", "texture"),
    RETIRED("texture3D", "texture"),
    RETIRED("textureCube", "texture"),
    RETIRED("texture2DRect", "texture"),
    RETIRED("texture2DProj", "textureProj"),
    RETIRED("texture3DProj", "textureProj"),
    RETIRED("texture2DLod", "textureLod"),
    RETIRED("texture3DLod", "textureLod"),
    RETIRED("textureCubeLod", "textureLod"),
    RETIRED("texture2DLodEXT", "textureLod"),
    RETIRED("textureCubeLodEXT", "textureLod"),
    RETIRED("texture2DProjLod", "textureProjLod"),
    RETIRED("texture3DProjLod", "textureProjLod"),
    RETIRED("texture2DProjLodEXT", "textureProjLod"),
    RETIRED("texture2DGradEXT", "textureGrad"),
    RETIRED("texture2DGradARB", "textureGrad"),
    RETIRED("textureCubeGradEXT", "textureGrad"),
    RETIRED("textureCubeGradARB", "textureGrad"),
    RETIRED("texture2DProjGradEXT", "textureProjGrad"),
    RETIRED("texture2DProjGradARB", "textureProjGrad"),
    RETIRED("texelFetch2D", "texelFetch"),
    RETIRED("textureSize2D", "textureSize"),
};

static const char *const opaque_types[] = {
    "float", "vec2",   "vec3",   "vec4",   "int",    "ivec2",  "ivec3",  "ivec4", "uint",
    "uvec2", "uvec3",  "uvec4",  "bool",   "bvec2",  "bvec3",  "bvec4",  "mat2",  "mat3",
    "mat4",  "mat2x3", "mat2x4", "mat3x2", "mat3x4", "mat4x2", "mat4x3",
};

static Name *channel_name(Names *names, const char *stem, int channel)
{
    return names_get(names, arena_format(names->arena, "%s%d", stem, channel));
}

void host_register(Names *names)
{
    for (size_t i = 0; i < COUNT_OF(host_names); i++)
        names_get(names, host_names[i].name)->word.kind = WORD_HOST;
    for (int channel = 0; channel < GLSL_CHANNEL_COUNT; channel++)
        channel_name(names, "iChannel", channel)->word.kind = WORD_HOST;
    for (int channel = 0; channel < 4; channel++)
        channel_name(names, "iCh", channel)->word.kind = WORD_HOST;
}

static const HostName *find(const Name *name)
{
    for (size_t i = 0; i < COUNT_OF(host_names); i++)
        if (strcmp(host_names[i].name, name->text) == 0)
            return &host_names[i];
    return NULL;
}

static const char *use(Names *names, const char *name)
{
    return host_use(names, names_get(names, name));
}

const char *host_use(Names *names, Name *name)
{
    const HostName *entry = find(name);
    name->used = true;
    for (size_t i = 0; entry && i < COUNT_OF(entry->needs) && entry->needs[i]; i++)
        use(names, entry->needs[i]);
    return entry && entry->spelling ? entry->spelling : name->text;
}

/* Shadertoy's iCh0 to iCh3 are structs that repeat the other uniforms. */
static const char *use_channel_field(Names *names, int channel, const Token *field)
{
    if (token_is(field, "sampler"))
        return host_use(names, channel_name(names, "iChannel", channel));
    if (token_is(field, "time"))
        return arena_format(names->arena, "%s[%d]", use(names, "iChannelTime"), channel);
    if (token_is(field, "size"))
        return arena_format(names->arena, "%s[%d]", use(names, "iChannelResolution"), channel);
    if (token_is(field, "loaded"))
        return arena_format(names->arena, "int(%s[%d].x > 0.)", use(names, "iChannelResolution"), channel);
    return NULL;
}

const char *host_use_phrase(Names *names, const Token *tokens, uint32_t *length)
{
    const Name *name = tokens->name;
    if (token_is(tokens, "gl_FragData") && token_is(&tokens[1], "[") && token_is(&tokens[2], "0") &&
        token_is(&tokens[3], "]")) {
        *length = 4;
        return use(names, "gl_FragColor");
    }
    bool is_struct = name->length == 4 && strncmp(name->text, "iCh", 3) == 0 && token_is(&tokens[1], ".");
    const char *field = is_struct ? use_channel_field(names, name->text[3] - '0', &tokens[2]) : NULL;
    *length = field ? 3 : 1;
    return field ? field : host_use(names, tokens->name);
}

bool host_yields(const Name *name)
{
    if (name->word.kind != WORD_HOST)
        return true;
    const HostName *entry = find(name);
    bool is_retired_uniform = entry && entry->spelling && !entry->declaration && name->text[0] == 'i';
    return !is_retired_uniform && !name->used && !name->redeclared;
}

const char *host_varying(Names *names, const Name *name)
{
    const char *position = use(names, "shoal_varying");
    if (strcmp(name->text, "surfacePosition") != 0)
        return position;
    /* GLSL Sandbox's view is centred, and one unit high. */
    return "vec4((gl_FragCoord.xy - .5 * " SPIRV_RESOLUTION_UNIFORM ") / " SPIRV_RESOLUTION_UNIFORM
           ".y, 0, 1)";
}

void host_prepare_main(GlslShader *shader)
{
    Names *names = &shader->program->names;
    use(names, "gl_FragColor");
    if (shader->pass == GLSL_PASS_SOUND) {
        use(names, "iSampleOffset");
        use(names, "iSampleRate");
    } else if (shader->pass == GLSL_PASS_CUBEMAP) {
        use(names, "iResolution");
        use(names, "shoal_ray");
    }
}

static bool is_supplied(const Name *name)
{
    return name->used && !name->redeclared;
}

void host_write_prelude(Text *text, const GlslShader *shader, const EmitOptions *options)
{
    static const char *const samplers[] = {[GLSL_SAMPLER_2D] = "sampler2D",
                                           [GLSL_SAMPLER_CUBE] = "samplerCube",
                                           [GLSL_SAMPLER_3D] = "sampler3D"};
    GlslProgram *program = shader->program;
    for (size_t i = 0; i < COUNT_OF(host_names); i++)
        if (host_names[i].declaration && is_supplied(names_get(&program->names, host_names[i].name)))
            text_print(text, "%s ", host_names[i].declaration);
    for (int channel = 0; channel < GLSL_CHANNEL_COUNT; channel++)
        if (is_supplied(channel_name(&program->names, "iChannel", channel)))
            text_print(text, "uniform %s iChannel%d; ",
                       samplers[options->channels ? options->channels[channel] : GLSL_SAMPLER_2D], channel);
    for (size_t i = 0; i < COUNT_OF(opaque_types) && program->opaque & options->target; i++)
        text_print(text, "%s " SPIRV_OPAQUE_FUNCTION "(const %s x) { return x; } ", opaque_types[i],
                   opaque_types[i]);
}

void host_write_main(Text *text, const GlslShader *shader)
{
    GlslProgram *program = shader->program;
    text_print(text, "void main() { ");
    if (shader->pass == GLSL_PASS_SOUND) {
        text_print(text,
                   "int shoal_sample = int(iSampleOffset) + 512 * int(gl_FragCoord.y) + int(gl_FragCoord.x);"
                   "shoal_color = vec4(mainSound(%sfloat(shoal_sample) / float(iSampleRate)), 0, 1); }",
                   program->sound_takes_time_alone ? "" : "shoal_sample, ");
        return;
    }
    /* The position is a variable, since some authors declare its parameter inout. */
    text_print(
        text, "vec4 shoal_result = vec4(0); vec2 shoal_pixel = gl_FragCoord.xy; %s shoal_color = %s; }",
        shader->pass == GLSL_PASS_CUBEMAP ? "mainCubemap(shoal_result, shoal_pixel, vec3(0), shoal_ray());"
                                          : "mainImage(shoal_result, shoal_pixel);",
        names_get(&program->names, "st_assert")->used ? "shoal_failure.a > 0. ? shoal_failure : shoal_result"
                                                      : "shoal_result");
}
