/* What is to be run, whatever it was written as: passes in order, and the sources that their samplers read.
 *
 * A lone shader, a Shadertoy JSON file and GLSL files joined by channel directives all become a Project.
 * It knows no device and holds no texels. The picture always comes from an Image pass that nothing reads,
 * so a shader that reads its own last frame is a buffer, followed by a generated pass that shows it. */
#ifndef SHOAL_FRONT_PROJECT_PROJECT_H
#define SHOAL_FRONT_PROJECT_PROJECT_H

#include "front/glsl/glsl.h"
#include "front/project/sizes.h"
#include "ir/ir.h"
#include "media/footage.h"
#include "media/stock.h"

enum {
    PROJECT_MAX_PASSES = 256,
    PROJECT_MAX_MIB = 64, /* of a JSON or SPIR-V file */
    PROJECT_CUBE_SIZE = 1024,
    PROJECT_SOUND_WIDTH = 512
};

/* The storage image into which a render pass that is a compute kernel draws. */
#define RENDER_PASS_IMAGE "out_image"

typedef struct RenderPass RenderPass;

typedef enum {
    SOURCE_BUFFER, /* what `writer` last drew; zeros when there is none */
    SOURCE_PICTURE,
    SOURCE_PIXELS,
    SOURCE_EMBEDDED, /* texels from the shader's own file */
    SOURCE_INPUT,    /* a filter's */
    SOURCE_STOCK,
    SOURCE_VIDEO, /* without a path, these two are stand-ins */
    SOURCE_AUDIO,
    SOURCE_WEBCAM,
    SOURCE_MICROPHONE,
    SOURCE_KEYBOARD
} SourceKind;

typedef struct Source {
    SourceKind kind;
    TextureKind texture;
    bool flip;            /* the top row goes to v = 1 */
    const char *paths[6]; /* one file, or a cube's faces */
    const StockMedium *stock;
    const char *id; /* which stand-in video */
    const ShoalChannel *pixels;
    const Picture *picture; /* that is embedded */
    uint32_t input;         /* which of the footage's, */
    FramePart part;         /* and what of it */
    const char *stands_for; /* what the user is to be told is missing, should the source be needed */

    RenderPass *writer;
    TexelFormat format;     /* of a buffer, as are the next three */
    uint32_t width, height; /* 0 for the picture's size times `scale` */
    double scale;
    SizeRule width_rule, height_rule; /* one that has steps takes the place of the picture's side */

    uint32_t index; /* in the project */
} Source;

typedef struct {
    const char *sampler; /* iChannel0, u_noise */
    Source *source;
    TextureFilter filter;
    TextureWrap wrap;
} ChannelInput;

struct RenderPass {
    Arena arena; /* its own, so that passes can be compiled in parallel */
    const char *name;
    RenderPassKind kind;
    LIST(ChannelInput) inputs;
    LIST(RenderPass *) writers; /* of inputs that several render passes draw in turn, those that it reads */
    Source *target;             /* NULL for Image and Sound */
    uint32_t block[2];          /* of a compute kernel, the pixels that a work group covers; otherwise 0 */

    GlslInput text;  /* only its name when the pass came as SPIR-V */
    GlslShader glsl; /* after render_pass_read */
    GlslSpirv spirv; /* after render_pass_import, */
    Module *module;  /* as is this */
    bool is_read, is_spirv;
};

typedef LIST(const char *) NameList;

/* A number that a file's header offers the user, who sets it as a uniform. Buffers' sizes may follow it. */
typedef struct {
    const char *name;
    double value; /* its default */
} ProjectParameter;

typedef struct {
    Arena arena;
    const char *name;
    const void *bytes; /* of that file, as they were saved */
    size_t size;
    const ShoalOptions *options;
    Footage *footage;          /* a filter's inputs, given before it is loaded; otherwise NULL */
    uint32_t width, height;    /* of the picture, if the project decides that itself; otherwise 0 */
    LIST(RenderPass *) passes; /* buffers and cubes in the order that they run; the others anywhere */
    uint32_t max_passes;       /* 0 for PROJECT_MAX_PASSES */
    LIST(Source *) sources;
    RenderPass *image, *sound; /* either may be NULL */
    RenderPass *shown;         /* the author's pass whose result is the picture */
    NameList files, warnings, stand_ins;
    NameList images;            /* the image inputs, in a dialect that lists them; see project_image_inputs */
    NameList sounds;            /* inputs that take the channel numbers after those */
    LIST(HostSampler) samplers; /* those that the host fills */
    const char *progress;       /* in a transition, the uniform that goes from 0 to 1; otherwise NULL */
    LIST(ProjectParameter) parameters;
    struct Plan *hooks; /* of an mpv user shader, for mpv/mpv.h; otherwise NULL */
} Project;

/* With no `bytes`, reads the file `name`. The arguments must outlive the project, which starts zeroed
 * and must be freed even after a failure. */
bool project_load(Project *project, const char *name, const void *bytes, size_t size,
                  const ShoalOptions *options, ShoalError *error);
void project_free(Project *project);
/* Removes every pass and source. */
void project_clear(Project *project);

/* By name ("Buffer A", "blur.glsl"), ignoring case and spaces; a letter alone names a buffer. */
RenderPass *project_find_pass(Project *project, const char *name, ShoalError *error);

/* The samplers that take the user's pictures, in order, each as a ShoalChannel's name. Those to which the
 * project gives a picture of its own come last, and a transition's first two are its start and its end. Ask
 * it of a project that was loaded with no channels. The names last as long as the project. */
bool project_image_inputs(Project *project, NameList *names, ShoalError *error);

bool name_is_listed(const NameList *list, const char *name);

/* Adds a name unless the list has it. */
void project_note(Project *project, NameList *list, const char *name);

/* Completes `files` with those of the passes and the sources. The second is for what outlives the project. */
void project_list_files(Project *project);
NameList project_copy_files(Project *project, Arena *arena);

/* The values to write for a free name. See values.c. */
typedef struct {
    const char *name;
    const double *values;
    uint32_t count, rows, columns; /* of floats in all, and the shape of one element */
    bool is_array;
} SourceValue;

/* The project's file, with these values in place of those that it gives. The passes must have been read. */
bool project_write_values(const Project *project, const SourceValue *values, size_t count, Text *file,
                          ShoalError *error);

/* Each step does the ones before it, and nothing when it has been done. */
bool render_pass_read(RenderPass *pass, ShoalError *error);
bool render_pass_import(RenderPass *pass, ShoalError *error);

/* A new module, with `trace` instructions. */
Module *render_pass_import_traced(RenderPass *pass, ShoalError *error);

/* See glsl_for_opengl. */
const char *render_pass_for_opengl(RenderPass *pass, int driver_version, uint32_t *first_place,
                                   ShoalError *error);

/* The first token that is this word once the pass has been preprocessed, or UINT32_MAX. */
uint32_t render_pass_first_mention(const RenderPass *pass, const char *word);

/* Whether a pass that has been read may leave a pixel unwritten. */
bool render_pass_discards(const RenderPass *pass);

/* Whether a pass that has been read declares its own samplers, where others have the host's channels. */
bool render_pass_is_plain(const RenderPass *pass);

/* The name of the sampler that the host declares for a channel. */
const char *render_pass_channel(RenderPass *pass, int number);

/* NULL unless the pass has been imported, and has a sampler of this name. */
const Sampler *render_pass_sampler(const RenderPass *pass, const char *name);

/* NULL when that sampler is unbound. */
ChannelInput *render_pass_input(const RenderPass *pass, const char *sampler);

/* For the readers of each format. */

/* The path of a file that the shader's text names, starting from `folder`. Every such name must come through
 * here or address_bind, which apply ShoalOptions.confine_dir. A name that the user gave has the folder "". */
const char *project_resolve(Project *project, const char *folder, const char *name, ShoalError *error);

/* Adds a pass at the end of the order. */
RenderPass *project_new_pass(Project *project, const char *name, RenderPassKind kind, GlslText text,
                             ShoalError *error);
/* The same for code of shoal's own, which the user's definitions do not reach. */
RenderPass *project_own_pass(Project *project, const char *name, RenderPassKind kind, const char *code,
                             ShoalError *error);
void project_move_before(Project *project, RenderPass *pass, const RenderPass *other);
void project_move_last(Project *project, RenderPass *pass);
/* Returns the source like this one, which is added when there is none. */
Source *project_source(Project *project, Source source);
/* Gives the pass a buffer of floats, or a cube, unless it has one. */
Source *project_target(Project *project, RenderPass *pass);
/* Replaces any earlier input of that sampler. */
ChannelInput *render_pass_bind(RenderPass *pass, ChannelInput input);

#endif
