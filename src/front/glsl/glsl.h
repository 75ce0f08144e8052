/* GLSL of any dialect to SPIR-V, or to text for an OpenGL driver.
 *
 * There are two steps, because a shader's own directives can decide the kinds of its channels:
 * glsl_read preprocesses and tells the dialect, then glsl_compile or glsl_for_opengl translates.
 * Everything lives in the caller's arena. Different shaders may be handled on different threads.
 *
 * What the host's code declares, for the runtime to fill:
 *   Shadertoy     its usual uniforms under their usual names (`iGlobalTime` becomes `iTime`), and
 *                 colour at location 0, with alpha as the shader left it
 *   Cube A        `int shoal_face`, 0 to 5; the face's size is iResolution.xy
 *   Sound         `int iSampleOffset`: pixel (x, y) is sample iSampleOffset + 512 y + x, written as
 *                 left and right in red and green; the time comes from iSampleRate
 *   plain `main`  `vec2 shoal_resolution`, the target's size, when the shader reads a varying */
#ifndef SHOAL_FRONT_GLSL_GLSL_H
#define SHOAL_FRONT_GLSL_GLSL_H

#include "base/source.h"
#include "shoal.h"

enum { GLSL_CHANNEL_COUNT = 10 }; /* iChannel0 to iChannel9 */

typedef enum {
    GLSL_PASS_AUTO, /* image, unless the only entry point is mainSound or mainCubemap */
    GLSL_PASS_IMAGE,
    GLSL_PASS_BUFFER,
    GLSL_PASS_CUBEMAP,
    GLSL_PASS_SOUND,
} GlslPass;

typedef enum { GLSL_SAMPLER_2D, GLSL_SAMPLER_CUBE, GLSL_SAMPLER_3D } GlslSampler;

typedef enum {
    GLSL_DIALECT_SHADERTOY, /* mainImage, mainCubemap or mainSound; an Image pass's alpha means nothing */
    GLSL_DIALECT_PLAIN,     /* the author's own `main` */
} GlslDialect;

typedef struct {
    const char *name;  /* shown in messages; also the path to read, and the base of relative includes */
    const char *bytes; /* in any encoding; NULL reads the file `name` */
    size_t size;
} GlslText;

typedef struct {
    GlslText text;
    GlslText common; /* pasted before `text`; no name means that there is none */
    GlslPass pass;
    const char *const *defines; /* NAME or NAME=VALUE */
    size_t define_count;
    const char *const *include_folders;
    size_t include_folder_count;
    /* The text came inside a downloaded project: #include and directives that name files are refused. */
    bool untrusted;
} GlslInput;

typedef enum {
    GLSL_DIRECTIVE_CHANNEL,  /* #iChannel0 "file://a.png"        value: file://a.png, or self */
    GLSL_DIRECTIVE_OPTION,   /* #iChannel0::WrapMode "Repeat"    key: WrapMode, value: Repeat */
    GLSL_DIRECTIVE_KEYBOARD, /* #iKeyboard                       name: the sampler that isKeyDown reads */
    GLSL_DIRECTIVE_UNIFORM,  /* #iUniform vec2 a = vec2(1, 2)    key: vec2, numbers: the default */
    GLSL_DIRECTIVE_MAP,      /* #pragma map a=image:b.png        key: image, value: b.png */
} GlslDirectiveKind;

/* The front end declares what a directive names. The default of an #iUniform is also the uniform's
 * initialiser in the translation. `#pragma map a` declares `sampler2D a` and `vec3 aSize`. */
typedef struct {
    GlslDirectiveKind kind;
    const char *name;        /* of the uniform: iChannel0, a */
    int channel;             /* N when the name is iChannelN, otherwise -1 */
    const char *key, *value; /* without quotes; empty when the kind has none */
    float numbers[4];
    uint32_t number_count;
    uint32_t place; /* in `source`; a path is relative to that place's file */
} GlslDirective;

typedef struct GlslProgram GlslProgram;

typedef struct {
    SourceMap source; /* file 0 is the pass's own text */
    GlslDialect dialect;
    GlslPass pass; /* never GLSL_PASS_AUTO */
    int version;   /* 100, 300, 450...: as declared, or as assumed */
    bool es;
    LIST(GlslDirective) directives; /* in the order met, without those that #if skipped */
    LIST(const char *) files;       /* every path read from disk, also when reading failed later */
    GlslProgram *program;
} GlslShader;

typedef struct {
    const uint32_t *words; /* OpLine's numbers are places in the shader's `source` */
    size_t word_count;
} GlslSpirv;

bool glsl_read(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error);

/* The first step for a compute kernel, which has no dialect and no channels. */
bool glsl_read_kernel(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error);

/* Whether a kernel declares a specialisation constant of this name. glslang drops one that is not used. */
bool glsl_declares_constant(const GlslShader *shader, const char *name);

/* Where a name or keyword first stands in the preprocessed text, counted in tokens; UINT32_MAX if nowhere. */
uint32_t glsl_first_mention(const GlslShader *shader, const char *word);

/* Adds places to `shader->source`. */
bool glsl_compile(Arena *arena, GlslShader *shader, const GlslSampler channels[GLSL_CHANNEL_COUNT],
                  GlslSpirv *spirv, ShoalError *error);

/* A complete fragment shader for a core OpenGL context of the given GLSL version (330 or later), with
 * the same uniforms and the same promises. It reads no varying, so any vertex shader will do. A
 * uniform whose name had to change has SPIRV_RENAMED_PREFIX. Line N of it is place N in `shader->source`
 * counted from `*first_place`, which may be NULL. */
const char *glsl_for_opengl(Arena *arena, GlslShader *shader, const GlslSampler channels[GLSL_CHANNEL_COUNT],
                            int driver_version, uint32_t *first_place, ShoalError *error);

#endif
