/* shoal: a compiler between shaders and tensor programs.
 *
 *     ShoalError error = {0};
 *     ShoalShader *shader = shoal_open("sea.glsl", &(ShoalOptions){.width = 640, .height = 360}, &error);
 *     if (!shader || !shoal_seek(shader, 0, &error) || !shoal_draw(shader, &(ShoalRows){rgba}, &error))
 *         puts(error.message);
 *     shoal_close(shader);
 *
 * The library never prints or exits, and lack of memory is an error. A call that can fail returns false
 * or NULL and describes the cause in the ShoalError that it was given, which must start zeroed. In
 * every struct of options, zero asks for the default, which a field's comment gives, as in "1280 by 720".
 * One thread at a time may use a shader; different shaders are independent. Positions are in pixels from the
 * bottom left, as a shader sees them, while pictures in memory hold the top row first, as files do.
 *
 * Structs keep their size from release to release: new fields take the place of `reserved`, which must be
 * zero, as an initialiser leaves it. A struct that the library allocates and returns may grow at its end,
 * unless it is an element of an array. */
#ifndef SHOAL_H
#define SHOAL_H

#include "shoal_analyze.h"
#include "shoal_bake.h"
#include "shoal_compare.h"
#include "shoal_compute.h"
#include "shoal_fit.h"
#include "shoal_gradient.h"
#include "shoal_matrix.h"
#include "shoal_media.h"
#include "shoal_mncore.h"
#include "shoal_tensor.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SHOAL_DEFAULT_WIDTH = 1280, SHOAL_DEFAULT_HEIGHT = 720, SHOAL_DEFAULT_FPS = 60 };

enum {
    SHOAL_MAX_SIZE = 32768, /* pixels on a side of the picture */
    SHOAL_MAX_THREADS = 1024,
    SHOAL_MAX_SAMPLES = 4096,
    SHOAL_SAMPLE_RATE = 44100,
    SHOAL_SOUND_SECONDS = 180 /* the length of a Shadertoy piece */
};

/* Why a call failed, for a program to act on. A later release may add kinds. */
typedef enum {
    SHOAL_ERROR_NONE,
    SHOAL_ERROR_INPUT,       /* a shader, a model or another file is malformed */
    SHOAL_ERROR_ARGUMENT,    /* an argument or an option is wrong, or does not suit the input */
    SHOAL_ERROR_UNSUPPORTED, /* the input is valid, but shoal or the chosen target lacks what it uses */
    SHOAL_ERROR_LIMIT,       /* the job is past one of the stated limits */
    SHOAL_ERROR_FILE,        /* a file could not be found, read or written */
    SHOAL_ERROR_SYSTEM,      /* a program, a driver or a service that shoal needs is missing or failed */
    SHOAL_ERROR_MEMORY,      /* there is not enough */
    SHOAL_ERROR_INTERRUPTED, /* by shoal_cancel_request */
    SHOAL_ERROR_TIMED_OUT,   /* by shoal_cancel_after */
    SHOAL_ERROR_INTERNAL,    /* a fault in shoal */
    SHOAL_ERROR_ASSERTION    /* with ShoalOptions.asserts: an st_assert failed, or a pixel is NaN */
} ShoalErrorKind;

/* A message that points to an option names its field, as in "give it with ShoalBakeOptions.shapes". */
typedef struct ShoalError {
    bool failed;
    char message[1024];
    char file[1024];       /* empty when no file is at fault */
    uint32_t line, column; /* from 1; 0 when unknown */
    char source_line[512]; /* the text of that line, when there is one */
    uint64_t kind;         /* a ShoalErrorKind */
    uint64_t reserved[3];
} ShoalError;

enum { SHOAL_ERROR_TEXT_SIZE = 4096 };

/* "file:line:column: message", then the source line and a caret, each ending in a newline. Control
 * characters are blanked. Returns `text`. */
const char *shoal_error_text(const ShoalError *error, char text[SHOAL_ERROR_TEXT_SIZE]);

const char *shoal_version(void);

/* Stopping work. Calls on a shader that was opened with a ShoalCancel fail soon after it fires, even in
 * an endless loop, and compiling stops too. A cancelled shoal_open may leave a brief step to end on another
 * thread, within a second unless it is an OpenGL driver's. Until shoal_cancel_wait says that it has, a
 * program that ends should use _exit, which runs no destructors. */

typedef struct ShoalCancel ShoalCancel;
typedef enum { SHOAL_RUNNING, SHOAL_INTERRUPTED, SHOAL_TIMED_OUT } ShoalCancelState;

ShoalCancel *shoal_cancel_create(ShoalError *error);
void shoal_cancel_destroy(ShoalCancel *cancel); /* accepts NULL */
/* Fires now. Safe from any thread and from a signal handler. */
void shoal_cancel_request(ShoalCancel *cancel);
/* Fires after this time, in place of any earlier deadline; 0 removes the deadline. */
void shoal_cancel_after(ShoalCancel *cancel, double seconds);
/* Makes it usable again, with no deadline. No call that it governs may be running. */
void shoal_cancel_reset(ShoalCancel *cancel);
ShoalCancelState shoal_cancel_state(const ShoalCancel *cancel);
/* Waits up to `seconds` for the steps that it left to end. Returns whether none is left. */
bool shoal_cancel_wait(ShoalCancel *cancel, double seconds);

/* Opening a shader. */

typedef enum { SHOAL_DEVICE_CPU, SHOAL_DEVICE_INTERP, SHOAL_DEVICE_GL, SHOAL_DEVICE_MNCORE2 } ShoalDevice;

typedef enum {
    SHOAL_RGBA8,   /* four bytes: clamped and rounded, NaN as 0 */
    SHOAL_RGBA32F, /* four floats, as the shader gave them */
    /* For ShoalOptions.format: floats if the first input has more than 8 bits, and else bytes. */
    SHOAL_FORMAT_OF_INPUT
} ShoalFormat;

/* Defaults: what a project says of the input that is replaced; otherwise mipmap, repeat and flipped. */
typedef enum { SHOAL_FILTER_DEFAULT, SHOAL_NEAREST, SHOAL_LINEAR, SHOAL_MIPMAP } ShoalFilter;
typedef enum { SHOAL_WRAP_DEFAULT, SHOAL_REPEAT, SHOAL_CLAMP, SHOAL_MIRROR } ShoalWrap;
typedef enum { SHOAL_FLIP_DEFAULT, SHOAL_FLIP, SHOAL_NO_FLIP } ShoalFlip; /* flipped: top row at v = 1 */

typedef struct {
    /* A number or a sampler's name, after an optional "PASS:", as in "0", "u_noise" or "Buffer A:1". */
    const char *name;
    const char *path; /* a picture, a volume, a video or a sound; NULL to give pixels instead */
    ShoalFilter filter;
    ShoalWrap wrap;
    ShoalFlip flip;
    const void *pixels; /* top row first; copied */
    uint32_t width, height;
    ShoalFormat format;
    uint64_t reserved[4];
} ShoalChannel;

typedef struct {
    int year, month, day; /* month and day from 1; all 0 for 2000-01-01 */
    double seconds;       /* since midnight */
} ShoalDate;

/* For work on the compiler: a compiler pass that has just run. */
typedef struct ShoalCompilerPass {
    const char *target, *name; /* such as "cpu" and "predicate"; they may change from release to release */
    double seconds;
    uint64_t instructions; /* in the IR afterwards */
} ShoalCompilerPass;

/* The IR as the pass left it, to be released with shoal_free. Only on_compiler_pass may call this. */
char *shoal_compiler_pass_ir(const ShoalCompilerPass *pass, ShoalError *error);

/* A uniform that goes linearly from one value to another. Integers and bools are rounded. */
typedef struct {
    const char *name;
    const double *start, *end; /* `count` of each, as for shoal_set_uniform */
    size_t count;
} ShoalRamp;

/* Inputs that follow the frame's number. They outrank shoal_set_uniform, and the script outranks a ramp. */
typedef struct {
    const char *script;      /* optional: a file of inputs by frame; see docs/guides/animation.md */
    const char *script_text; /* optional: its text, so that `script` is only a name for messages */
    const ShoalRamp *ramps;
    size_t ramp_count;
    /* The frames that the ramps span. With a count of 0, they are those that each shoal_render writes. */
    uint32_t first_frame, frame_count;
    uint64_t reserved[4];
} ShoalAnimation;

typedef struct ShoalOptions {
    uint32_t width, height; /* 1280 by 720 */
    ShoalFormat format;     /* of the pixels that shoal_draw writes */
    bool alpha;             /* keep the shader's alpha, rather than writing 1 */
    uint32_t samples;       /* positions averaged in each pixel of the final pass; 1 */

    double time;    /* the clock at frame 0, in seconds */
    double fps;     /* 60 */
    ShoalDate date; /* when the clock reads 0 */
    bool real_date; /* use the system's local date instead */

    const ShoalChannel *channels;
    size_t channel_count;
    const char *const *defines; /* "NAME" or "NAME=VALUE" */
    size_t define_count;
    const char *const *include_dirs;
    size_t include_dir_count;
    const char *media_dir; /* where Shadertoy's stock media are looked for */

    ShoalDevice device;
    bool precise;            /* maths within a few ulp, rather than as a GPU has it */
    uint32_t threads;        /* every core that the process may use */
    uint32_t lanes;          /* for tests and tuning: pixels at a time, a power of two from 4 to 128 */
    const char *cpu;         /* for tests and tuning: an LLVM processor name that this machine can run */
    bool unoptimized;        /* for tests and tuning: run only the compiler passes that the device needs */
    uint32_t max_iterations; /* where loops must be unrolled, ends those with no bound; 0 refuses them */

    ShoalCancel *cancel; /* optional */

    /* Both are optional, and are called on the caller's thread, even when opening then fails. */
    void (*on_warning)(void *user, const char *message); /* once for each distinct message */
    void (*on_file)(void *user, const char *path);       /* once for each file that the shader is made of */
    void *user;
    /* Optional, and called on the threads that compile, perhaps on several at once. */
    void (*on_compiler_pass)(void *user, const ShoalCompilerPass *pass);

    /* Optional. The shader's own text may name only files that lie, once links are followed, in this folder,
     * in an include folder or in the media folder. Paths in these options are the caller's, and are free. */
    const char *confine_dir;
    bool force; /* shoal_vsm_save may replace files beside the program that shoal did not write */
    /* What the picture shows in place of the shader's colour: one of its output variables, or a pass. */
    const char *target;
    const ShoalAnimation *animation; /* optional */
    /* On cpu and interp: a frame fails, naming the line, when an st_assert fails or a pass draws a NaN. */
    bool asserts;
    bool allows_library; /* GLSL with no entry point is taken for a library, and every function is compiled */
    /* For tests and timing: 1 does only the quick compile, and 2 only the thorough one. By default, unless
     * `lanes` is given, the quick one comes first, and the other follows if the shader draws for long. */
    uint32_t tier;

    /* These make the shader a filter. Each is a picture, a sequence such as "in%04d.png", a clip, a sound, or
     * a pipe of Y4M or PPM frames, and they go to its image inputs in order. A size or an fps of 0 then
     * follows the first, as alpha does if that has any; shoal_info tells the outcome. */
    const char *const *inputs;
    size_t input_count;
    /* Seconds for which a transition's two inputs overlap (1); for another filter, the most that it lasts. */
    double duration;

    /* Each is a float `const`, global or macro, or a vector, matrix or array of floats. It becomes a uniform
     * whose default is its value. A name that is a uniform already stays as it is. */
    const char *const *free_names;
    size_t free_count;
    uint64_t reserved[5];
} ShoalOptions;

typedef struct ShoalShader ShoalShader;

/* Reads GLSL, SPIR-V or a Shadertoy project, and compiles what the picture needs. `options` may be NULL,
 * and what it points to is copied. */
ShoalShader *shoal_open(const char *path, const ShoalOptions *options, ShoalError *error);
/* The same from memory. Messages use `name`, and relative paths start from its folder. */
ShoalShader *shoal_open_source(const char *name, const void *source, size_t size, const ShoalOptions *options,
                               ShoalError *error);
void shoal_close(ShoalShader *shader); /* accepts NULL */

/* Tells `on_file` what a shader is made of, as opening would, but makes no code and decodes no picture.
 * With a `source`, this is like shoal_open_source; with NULL, `name` is read. */
bool shoal_list_files(const char *name, const void *source, size_t size, const ShoalOptions *options,
                      ShoalError *error);

/* Compiles the passes that the picture does not need, such as Sound, to find their errors too. */
bool shoal_check(ShoalShader *shader, ShoalError *error);

typedef struct {
    uint32_t width, height;
    uint32_t frame; /* the current frame, */
    double time;    /* and its clock */
    bool has_image, has_sound, has_keyboard;
    bool has_feedback;  /* a frame depends on earlier ones */
    const char *device; /* such as "cpu, 8 threads", or the OpenGL renderer's name */
    bool is_library;    /* see ShoalOptions.allows_library */
    bool alpha;         /* these three are the options', once they have followed any inputs */
    ShoalFormat format;
    double fps;
    uint64_t frame_count; /* of a filter; 0 for stills, and for a stream until it has ended */
    uint64_t reserved[5];
} ShoalInfo;

ShoalInfo shoal_info(const ShoalShader *shader);

/* Inputs. Each takes effect from the next shoal_seek or shoal_step. */

/* Fixes any uniform, in every pass that declares it. Matrices go by column, and arrays are flattened. */
bool shoal_set_uniform(ShoalShader *shader, const char *name, const double *values, size_t count,
                       ShoalError *error);

typedef struct {
    size_t count;
    uint32_t rank;   /* 0 for a scalar, and 1 for a struct, whose members are flattened */
    size_t shape[3]; /* an array's length, a matrix's columns and a vector's length, of those that it has */
    bool is_float;
    uint64_t reserved[4];
} ShoalUniformShape;

bool shoal_uniform_shape(ShoalShader *shader, const char *name, ShoalUniformShape *shape, ShoalError *error);
/* What was set, or else the default, or the host's value at the current frame. It fails if passes differ. */
bool shoal_get_uniform(ShoalShader *shader, const char *name, double *values, size_t count,
                       ShoalError *error);
/* Undoes every shoal_set_uniform. */
void shoal_reset_uniforms(ShoalShader *shader);
/* Gives new pixels, of any size, to a channel that was opened with pixels of the same format. Only `name`,
 * `pixels`, `width`, `height` and `format` are read. */
bool shoal_set_channel(ShoalShader *shader, const ShoalChannel *channel, ShoalError *error);
/* Replaces the options' `time`. If that is a change, the next seek starts any feedback again. */
bool shoal_set_time(ShoalShader *shader, double time, ShoalError *error);
/* Where the pointer is and whether its button is down. Each dialect's own rules are applied to that. */
void shoal_set_mouse(ShoalShader *shader, double x, double y, bool down);
/* `key` is a browser's legacy key code: 'A' to 'Z', '0' to '9', 32 for space, 37 to 40 for the arrows. */
void shoal_set_key(ShoalShader *shader, uint8_t key, bool down);
/* Buffers keep their bottom left corner, and the frame count goes on. Seek or step before drawing. */
bool shoal_resize(ShoalShader *shader, uint32_t width, uint32_t height, ShoalError *error);

/* Frames. Seek or step to a frame, which runs its buffers, then draw it whole or in bands. */

/* Goes to a frame whose clock is time + frame / fps. Earlier frames are run only when there is feedback,
 * and then a seek that does not go forward starts again from frame 0. */
bool shoal_seek(ShoalShader *shader, uint32_t frame, ShoalError *error);
/* Goes to the next frame (at first, frame 0) with the clock at `time`. To pause, repeat the time. */
bool shoal_step(ShoalShader *shader, double time, ShoalError *error);

typedef struct {
    /* The first of the rows. On OpenGL, NULL draws and waits, but reads nothing back. */
    void *pixels;
    uint32_t first; /* from the top of the picture */
    uint32_t count; /* all the rest */
    size_t stride;  /* bytes from a row to the one below; packed */
} ShoalRows;

/* Any bands give the same pixels as the whole. Those that end a multiple of 8 rows from the bottom are
 * fastest. */
bool shoal_draw(ShoalShader *shader, const ShoalRows *rows, ShoalError *error);

/* Runs the Sound pass for `count` samples from `first`, and writes left and right in turn, within -1 to 1. */
bool shoal_sound(ShoalShader *shader, uint32_t first, uint32_t count, float *samples, ShoalError *error);

/* The optimised IR of every pass, as text to be released with shoal_free. */
char *shoal_export_ir(ShoalShader *shader, ShoalError *error);
/* Reads a file of such text, perhaps edited, and checks its syntax, types and structure. */
bool shoal_check_ir(const char *path, ShoalError *error);
void shoal_free(void *memory);

/* Probing: one pixel of one pass is run again in the interpreter, and what it does is written down. */

typedef struct {
    uint32_t x, y, frame;
    const char *pass; /* "Buffer A", "A", "blur.glsl"; by default the one that is shown */
    uint32_t face;    /* of a cubemap pass: 0 to 5 for +X -X +Y -Y +Z -Z */

    const char *variable; /* each of these three narrows the histories */
    const char *file;     /* the end of a file's name, or in a JSON project a pass's name, such as "Common" */
    uint32_t line;
    uint32_t max_values; /* kept in a history: the first ones and the last; 32, and at least 2 */
    uint64_t reserved[4];
} ShoalProbeOptions;

typedef struct {
    const char *file;
    uint32_t line;    /* 0 when unknown */
    const char *text; /* of that line */
} ShoalPlace;

typedef enum { SHOAL_FLOAT, SHOAL_INT, SHOAL_UINT, SHOAL_BOOL } ShoalScalarType;

typedef struct {
    const char *member; /* its path within the variable: "", ".x", "[2].position.y" */
    ShoalScalarType type;
    double value;
} ShoalScalar;

typedef struct {
    uint64_t iteration; /* how often the line had assigned to the variable before */
    const char *part;   /* what was assigned: "" for the whole variable, ".xy", "[2]" */
    const ShoalScalar *scalars;
    size_t scalar_count;
    bool is_cut_short; /* there were more than the first 256 scalars */
} ShoalValue;

/* What one line assigned to one variable. */
typedef struct {
    ShoalPlace place;
    const char *variable;
    uint64_t count; /* of assignments, kept or not */
    const ShoalValue *values;
    size_t value_count;
} ShoalHistory;

typedef struct {
    ShoalPlace place;
    double value;
} ShoalFault;

/* A uniform that something depends on. */
typedef struct {
    const char *name;
    ShoalValue value;
    ShoalPlace place; /* where the pixel first read it */
    bool is_unset;    /* neither the caller, the host nor the shader's own text gave it a value */
    bool only_steers; /* it is no part of the value, but decided a branch on the way; listed only if unset */
} ShoalDependency;

typedef struct {
    const char *function;
    ShoalPlace place; /* of the call */
} ShoalCall;

typedef enum { SHOAL_CAUSE_NAN, SHOAL_CAUSE_INFINITY, SHOAL_CAUSE_ASSERTION } ShoalCauseKind;

/* An operation that made a NaN or an infinity, rather than passing one on; or an st_assert that failed. */
typedef struct {
    ShoalCauseKind kind;
    ShoalPlace place;
    const char *operation; /* "sqrt", "/"; "uniform" or "constant" for a value that was given so */
    const ShoalValue *operands;
    size_t operand_count;
    ShoalValue result;
    const char *text;       /* those three as one formula: "sqrt(-2) = NaN" */
    const ShoalCall *calls; /* that led there, the innermost first */
    size_t call_count;
    const ShoalDependency *uniforms; /* that the operands depend on, the unset ones first */
    size_t uniform_count;
    bool is_first;      /* of its kind in the pixel's run */
    bool reaches_color; /* the colour is computed from it, even if a clamp has made that finite */
    uint64_t reserved[4];
} ShoalCause;

typedef struct {
    const char *pass;
    float color[4]; /* as the shader gave it */
    bool is_discarded;
    ShoalPlace discard;            /* where, if so */
    const ShoalHistory *histories; /* by file and line, then as first assigned */
    size_t history_count;
    ShoalFault faults[2]; /* the first NaN and the first infinity, in the order that they were made */
    size_t fault_count;
    uint32_t x, y, frame;
    /* A failed assertion; what spoils the colour, and the infinity that this was made from; and the first NaN
     * and the first infinity. Each is listed once, and in that order. */
    const ShoalCause *causes;
    size_t cause_count;
    const ShoalDependency *uniforms; /* that the colour depends on, the unset ones first */
    size_t uniform_count;
} ShoalProbe;

/* Not on OpenGL. The shader is left within the frame, so seek before drawing again. */
ShoalProbe *shoal_probe(ShoalShader *shader, const ShoalProbeOptions *options, ShoalError *error);
/* As docs/guides/probe.md describes, to be released with shoal_free. */
char *shoal_probe_json(const ShoalProbe *probe, ShoalError *error);
void shoal_probe_free(ShoalProbe *probe); /* accepts NULL */

#ifdef __cplusplus
}
#endif

#endif
