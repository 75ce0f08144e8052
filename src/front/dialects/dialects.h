/* A dialect is what one host, such as Shadertoy, adds to GLSL. Each is a row of the table in table.c, which
 * alone spells the names of uniforms and channels. The rest of shoal asks what a name means: the runtime
 * knows how to work out HOST_TIME, but not that one host calls it `iTime` and another `u_time`. */
#ifndef SHOAL_FRONT_DIALECTS_DIALECTS_H
#define SHOAL_FRONT_DIALECTS_DIALECTS_H

#include "ir/ir.h"
#include "ir/texture.h"

enum { DIALECT_CHANNEL_COUNT = 10 };

/* What the runtime puts in a uniform. runtime/uniforms.c works each out. */
typedef enum {
    HOST_NOTHING,
    HOST_RESOLUTION,
    HOST_TIME,
    HOST_DELTA,
    HOST_FRAME,
    HOST_FRAME_RATE,
    HOST_DATE,
    HOST_MOUSE,        /* with where the button was pressed */
    HOST_POINTER,      /* in pixels */
    HOST_UNIT_POINTER, /* from 0 to 1 */
    HOST_SURFACE_SIZE, /* the aspect ratio, and 1 */
    HOST_SAMPLE_RATE,
    HOST_FIRST_SAMPLE, /* of a sound pass, whose pixel (x, y) is the sample 512 y + x after it */
    HOST_FIRST_SAMPLE_TIME,
    HOST_FACE, /* of a cube, from 0 to 5 */
    HOST_JITTER,
    HOST_CHANNEL_SIZE, /* these two are of one sampler, or are arrays with an element for each channel */
    HOST_CHANNEL_TIME
} HostValue;

/* A name with a `type`, a `spelling` or a `declaration` is supplied to a shader that uses it without
 * declaring it, and so in turn is any name in that text. The declarations of the names in use are the
 * shader's prelude. */
typedef struct {
    const char *name;        /* "*Size" is any sampler's name followed by Size */
    HostValue value;         /* for a uniform of this name */
    const char *type;        /* of the uniform that the host declares */
    const char *spelling;    /* what is written in its place */
    const char *declaration; /* which may use the names above it */
    const char *epilogue;    /* ends the host's `main` in a render pass that draws */
    const char *varying;     /* the vec4 that the author's varying of this name reads */
    const char *then[3];     /* tokens that must follow the name, and are replaced with it */
} HostName;

typedef enum {
    GLSL_PASS_AUTO, /* that of the dialect's first entry point that the shader has */
    GLSL_PASS_IMAGE,
    GLSL_PASS_BUFFER, /* has an image's entry point */
    GLSL_PASS_CUBEMAP,
    GLSL_PASS_SOUND,
} RenderPassKind;

/* A function that the author writes in place of `main`. */
typedef struct {
    const char *name;
    RenderPassKind pass;
    uint32_t parameter_count;
    const char *main; /* the body of the host's `main`, which sets shoal_color */
    const char *head,
        *call; /* when the author wrote a macro: the function's start, and a call of the macro */
    const char *requirement; /* what an author who declares it wrongly is told */
} EntryPoint;

/* A render pass that is the same file compiled again, when it tests `macro` N. `sampler` N reads it. */
typedef struct {
    const char *macro, *sampler;
} MacroBuffer;

/* A dialect whose files describe their own render passes has a reader, which project/load.c calls. */
typedef enum { READER_NONE } DialectReader;

/* Each list ends with zeros, and any but `names` may be left out. */
typedef struct {
    const char *name;    /* as in docs/shaders.md */
    const char *example; /* a shader that must be told as this dialect and compile, for the tests */

    /* A row with a reader is told by this alone, from the file's text as it stands. */
    bool (*has_header)(const char *text);
    DialectReader reader;

    /* Any other shader is in the first dialect of which it defines an entry point or declares one of the
     * uniforms in `signs`. The last row has neither, and takes the rest. */
    const EntryPoint *entries;
    const char *signs[4];
    int version; /* of GLSL ES, when there is no #version */

    const HostName *names;
    const char *channel;    /* with a number after it, the sampler of that channel */
    bool declares_channels; /* each as the kind of sampler that suits what it is given */
    bool is_shared;         /* its names and render passes serve every dialect, as people mix them */

    MacroBuffer buffers[3];
    const char *last_frame; /* the sampler that reads the previous frame */
} Dialect;

extern const Dialect dialects[];

/* Shaders that show channel 0: a buffer as it is, and a cube as a panorama. */
extern const char dialect_show_buffer[], dialect_show_panorama[];

/* The row whose header this text has, or NULL. */
const Dialect *dialect_of_header(const char *text);

/* Below, `own` is the shader's dialect, or NULL when it has none, as in SPIR-V. */

/* The rows that serve a shader: the shared ones, and then its own. Start with NULL; NULL ends them. */
const Dialect *dialect_next(const Dialect *own, const Dialect *row);

/* What a name means, by the last row that has it. The result is all zeros when none does. */
const HostName *dialect_find(const Dialect *own, const char *name);

/* The name that replaced a retired uniform, or else the name itself. */
const char *dialect_current_name(const Dialect *own, const char *name);

/* The uniform that the host declares under this name. Its `count` is 0 when there is none. */
Uniform dialect_uniform(const HostName *entry);

/* What a uniform tells of a sampler, if anything, and in which of its elements. */
HostValue dialect_channel_value(const Dialect *own, const char *uniform, const char *sampler,
                                uint32_t *element);

/* What the samplers that the host declares start with; and N when a sampler is that and the digit N, or -1.
 */
const char *dialect_channel_stem(const Dialect *own);
int dialect_declared_channel(const Dialect *own, const char *sampler);

/* The channel that a sampler's name stands for in any dialect, whoever declares it, or that a number does; or
 * -1. */
int dialect_channel_number(const char *sampler);

#endif
