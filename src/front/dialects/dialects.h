/* A dialect is what one host, such as Shadertoy, adds to GLSL. Each is a row of the table in table.c, and
 * this folder alone spells the names of uniforms and channels. The rest of shoal asks what a name means: the
 * runtime knows how to work out HOST_TIME, but not that one host calls it `iTime` and another `u_time`. */
#ifndef SHOAL_FRONT_DIALECTS_DIALECTS_H
#define SHOAL_FRONT_DIALECTS_DIALECTS_H

#include "ir/ir.h"
#include "ir/texture.h"

enum { DIALECT_CHANNEL_COUNT = 10 };

/* What the runtime puts in a uniform. runtime/uniforms.c works each out. */
typedef enum {
    HOST_NOTHING,
    HOST_CONSTANT, /* the name's `numbers` */
    HOST_PROGRESS, /* of a transition, which only the user can give */
    HOST_RESOLUTION,
    HOST_TIME,
    HOST_DELTA,
    HOST_DELTA_FROM_ZERO, /* 0 in the first frame */
    HOST_FRAME,
    HOST_FRAME_FROM_ONE,
    HOST_FRAME_RATE,
    HOST_DATE,
    HOST_CALENDAR,       /* the date with months counted from 1 */
    HOST_MOUSE,          /* with where the button was pressed */
    HOST_POINTER,        /* in pixels */
    HOST_UNIT_POINTER,   /* from 0 to 1, and at first in the middle */
    HOST_CORNER_POINTER, /* the same, but at first at 0 */
    HOST_CURSOR,         /* a terminal's: its top left corner and its size */
    HOST_LAST_CURSOR,
    HOST_CURSOR_TIME,  /* when it last moved */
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
    float numbers[4];
    bool is_output;       /* ShoalOptions.target may name it */
    bool is_interpolated; /* a vec2 that a vertex shader sets */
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

/* A sampler that the host fills, in one of three ways, unless the user gives it a channel. */
typedef struct {
    const char *name;
    const char *address; /* "self", or a stock medium that stands in for the host's picture */
    const char *output;  /* it reads the last frame of this other output */
    const char
        *sound;     /* a shader that makes one row of texels from channel 0's sound and channel 1, itself */
    uint32_t width; /* of that row */
    bool repeats, holds_bytes;
} HostSampler;

/* A dialect whose files describe their own render passes has a reader, which project/load.c calls. */
typedef enum { READER_NONE, READER_ISF, READER_MPV } DialectReader;

/* Each list ends with zeros, and any but `names` may be left out. */
typedef struct {
    const char *name;    /* as in docs/reference/shaders.md */
    const char *example; /* a shader that must be told as this dialect and compile, for the tests */

    /* A row with a reader is told by this alone, from the file's text as it stands. */
    bool (*has_header)(const char *text);
    DialectReader reader;

    /* Any other shader is in the first dialect of which it defines an entry point or declares one of the
     * uniforms in `signs`, which may give a type too. The last row has neither, and takes the rest. */
    const EntryPoint *entries;
    const char *signs[4];
    const char *also; /* a uniform that it must declare as well as a sign */
    bool is_body;     /* it is told by being statements that set an output, and becomes the body of `main` */
    bool
        is_told_by_use; /* it takes a shader that failed as another for using one of these names undeclared */
    int version;        /* of GLSL ES, when there is no #version */

    const HostName *names;
    const char *channel;    /* with a number after it, the sampler of that channel */
    bool declares_channels; /* each as the kind of sampler that suits what it is given */
    bool is_shared;         /* its names and render passes serve every dialect, as people mix them */

    bool wraps_main;             /* the host's `main` clears the colour, and calls the author's */
    bool has_commented_defaults; /* see glsl/defaults.c */
    bool converts_to_unsigned;   /* an int may stand for a uint, as from GLSL 4.00 */
    bool has_rows;               /* its sampler1D is read as a picture of one row */
    const char *images[2];       /* the image inputs that come before any that the author declares */
    const char *progress;        /* a transition's uniform */

    const HostSampler *samplers; /* in a shared row, only for a shader that has one of its signs */
    MacroBuffer buffers[3];
    const char *last_frame; /* the sampler that reads the previous frame */
} Dialect;

extern const Dialect dialects[];

/* Shaders that show channel 0: a buffer as it is or stretched to fit, a cube as a panorama, and one row of
 * a sound's texture in grey. */
extern const char dialect_show_buffer[], dialect_show_stretched[], dialect_show_panorama[],
    dialect_show_spectrum[], dialect_show_waveform[];

/* A shader that draws a picture with edges, colours and motion, which differs with the float `number`. */
extern const char dialect_test_card[];

/* The JSON in an ISF file's first comments, up to that comment's end; or NULL. */
const char *dialect_isf_header(const char *text, size_t *length);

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
