/* Running compute kernels on the CPU. shoal.h includes this file.
 *
 *     ShoalKernel *kernel = shoal_kernel_open("sum.comp", NULL, NULL, &error);
 *     bool ok = kernel && shoal_kernel_load(kernel, "0", "x.npy", &error) &&
 *               shoal_kernel_bind(kernel, "1", &(ShoalArray){.rank = 1, .shape = {64}}, &error) &&
 *               shoal_kernel_dispatch(kernel, 64, 1, 1, &error) &&
 *               shoal_kernel_save(kernel, "out.npz", &error);
 *     shoal_kernel_close(kernel);
 *
 * A binding is named by its number, as "2"; with its set, as "1.2"; or by the name of its block or variable.
 * An element of an array of buffers or images has a subscript, as "2[0]". A buffer that references point to
 * is named by the constant that holds its address, or is one of "@1", "@2" and so on. */
#ifndef SHOAL_COMPUTE_H
#define SHOAL_COMPUTE_H

#include "shoal_bake.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalError;
struct ShoalOptions;

/* With SHOAL_EVERY_SUBGROUP_SIZE each dispatch is interpreted at every size, and a result that depends on the
 * size is a finding. The buffers are left as the default size leaves them. */
enum { SHOAL_DEFAULT_SUBGROUP_SIZE = 32, SHOAL_EVERY_SUBGROUP_SIZE = INT32_MAX };

/* A specialisation constant, by name or by number; a push constant; or a uniform. Matrices go by column, and
 * arrays are flattened. */
typedef struct ShoalConstant {
    const char *name;
    const double *values;
    size_t count;
} ShoalConstant;

/* The buffer that is bound as "@n" lies at this address. */
#define SHOAL_REFERENCE(n) ((uint64_t)(n) << 32)
enum { SHOAL_MAX_REFERENCED = 2047 };

/* How a texture is read. By default it is filtered linearly, and clamped at its edges. */
typedef struct ShoalSampler {
    const char *binding; /* of a sampler, or of a texture; one without a subscript stands for a whole array */
    uint32_t filter;     /* a ShoalFilter */
    uint32_t wrap;       /* a ShoalWrap */
    uint64_t reserved[4];
} ShoalSampler;

typedef struct ShoalKernelOptions {
    uint32_t subgroup_size; /* a power of two from 4 to 128, or SHOAL_EVERY_SUBGROUP_SIZE */
    bool check;             /* interpret, and look for the faults that shoal_kernel_findings lists */
    const ShoalConstant *constants;
    size_t constant_count;
    /* Findings to leave out. Each is a kind's name and then a line, a file and a line, or a variable:
     * "race:12", "race:tile.glsl:12" or "race:flags". The name alone leaves out the whole kind. */
    const char *const *ignored;
    size_t ignored_count;
    const ShoalSampler *samplers;
    size_t sampler_count;
    const char *entry; /* which entry point of a SPIR-V module; by default the first */
    uint64_t reserved[3];
} ShoalKernelOptions;

typedef struct ShoalKernel ShoalKernel;

/* Whether a file holds a compute kernel rather than a fragment shader. */
bool shoal_is_kernel(const char *path);
/* The same for GLSL or SPIR-V in memory, where `name` stands for its file. */
bool shoal_is_kernel_source(const char *name, const void *source, size_t size);
/* The same under the defines and include folders of `options`, which may be NULL. With no `source`, it reads
 * the file. */
bool shoal_is_kernel_with(const char *name, const void *source, size_t size,
                          const struct ShoalOptions *options);

/* Reads GLSL or SPIR-V, and compiles it for the CPU or the interpreter. Either struct may be NULL. Of
 * `options`, the defines, the include folders, `confine_dir`, `device`, `precise`, `threads`, `lanes`, `cpu`,
 * `unoptimized`, `cancel` and the callbacks apply. */
ShoalKernel *shoal_kernel_open(const char *path, const ShoalKernelOptions *kernel_options,
                               const struct ShoalOptions *options, struct ShoalError *error);
/* The same from memory. Messages use `name`, and includes start from its folder. */
ShoalKernel *shoal_kernel_open_source(const char *name, const void *source, size_t size,
                                      const ShoalKernelOptions *kernel_options,
                                      const struct ShoalOptions *options, struct ShoalError *error);
void shoal_kernel_close(ShoalKernel *kernel); /* accepts NULL */

typedef struct ShoalBinding {
    const char *key;  /* "2", or "1.2" outside set 0 */
    const char *name; /* of the block; may be empty */
    uint32_t set, binding;
    const char *type;    /* of all that it holds; NULL when it mixes several */
    size_t fixed_size;   /* the least that it may have, in bytes */
    size_t element_size; /* of its array of unknown length, in bytes; 0 for none */
    bool is_uniform, is_writable, is_used;
    const char *kind;   /* "buffer", "counters", "image", "texture", "sampler" or "referenced" */
    const char *format; /* of an image, such as "rgba8"; NULL when the kernel does not say */
    size_t length;      /* the most elements that an array of them may have; 0 for one that is no array */
    uint64_t reserved[1];
} ShoalBinding;

typedef struct ShoalKernelInfo {
    uint32_t group_size[3], subgroup_size;
    size_t shared_bytes;
    const ShoalBinding *bindings;
    size_t binding_count;
    const char *device; /* such as "cpu, 8 threads" */
    uint64_t reserved[8];
} ShoalKernelInfo;

ShoalKernelInfo shoal_kernel_info(const ShoalKernel *kernel);

/* Sets a push constant or a uniform. A uniform block keeps what is set until an array is bound to it. */
bool shoal_kernel_set(ShoalKernel *kernel, const char *name, const double *values, size_t count,
                      struct ShoalError *error);

/* Sets all the push constants from their bytes, as vkCmdPushConstants does. Spare bytes are unused. */
bool shoal_kernel_push(ShoalKernel *kernel, const void *bytes, size_t size, struct ShoalError *error);
/* The same from a file of just those bytes, or from the items of a .npy file. */
bool shoal_kernel_load_push(ShoalKernel *kernel, const char *path, struct ShoalError *error);

typedef struct ShoalArray {
    /* As NumPy names it, from "int8" to "float64"; "bytes" suits any buffer; NULL takes the buffer's own. */
    const char *type;
    uint32_t rank;
    size_t shape[SHOAL_MAX_RANK];
    const void *data; /* row-major; NULL for zeros */
    size_t size;      /* in bytes; set by shoal_kernel_array, and otherwise ignored */
    uint64_t reserved[4];
} ShoalArray;

/* Copies an array into a buffer, an image or a texture. It fails if the type or the size does not suit. A 2D
 * image's shape is [height, width, channels]. The channels may be left out if there is one, or if there are
 * no data, which gives it those of its format. */
bool shoal_kernel_bind(ShoalKernel *kernel, const char *binding, const ShoalArray *array,
                       struct ShoalError *error);
/* The same from a .npy file, which may also hold a structured array. An image also takes a picture. */
bool shoal_kernel_load(ShoalKernel *kernel, const char *binding, const char *path, struct ShoalError *error);

/* Runs that many work groups, and waits for them. Buffers keep their contents between dispatches. */
bool shoal_kernel_dispatch(ShoalKernel *kernel, uint32_t x, uint32_t y, uint32_t z, struct ShoalError *error);

/* What a buffer or an image holds now. `array->data` is valid until the binding is bound again. Elements of
 * arrays and referenced buffers share their memory, so binding any of them moves all at the next dispatch. */
bool shoal_kernel_array(const ShoalKernel *kernel, const char *binding, ShoalArray *array,
                        struct ShoalError *error);
/* Writes every bound array to a .npz file, under its binding's key, with its own type and shape. */
bool shoal_kernel_save(ShoalKernel *kernel, const char *path, struct ShoalError *error);
/* Writes one of them to a .npy file or, if it has an image's shape, to a picture. */
bool shoal_kernel_save_binding(ShoalKernel *kernel, const char *binding, const char *path,
                               struct ShoalError *error);

typedef enum {
    SHOAL_OUT_OF_RANGE,
    SHOAL_DIVERGENT_BARRIER,
    SHOAL_RACE,
    /* These three are values that a GPU leaves undefined, and that the kernel goes on to use. */
    SHOAL_UNINITIALIZED,
    SHOAL_UNDEFINED_SHUFFLE,
    SHOAL_UNDEFINED_SHIFT,
    SHOAL_DIVERGENT_MATRIX,
    SHOAL_SUBGROUP_SIZE
} ShoalFindingKind;

/* One kind of fault on one line. The message describes the first time that it happened. */
typedef struct ShoalFinding {
    ShoalFindingKind kind;
    const char *message;
    const char *file;
    uint32_t line;           /* 0 when unknown */
    const char *source_line; /* may be empty */
    uint64_t count;
    const char *kind_name; /* "out_of_range" for SHOAL_OUT_OF_RANGE, and so on */
    uint64_t reserved[3];
} ShoalFinding;

/* What `check` and SHOAL_EVERY_SUBGROUP_SIZE have found so far, in the order met. They last until the next
 * dispatch. */
const ShoalFinding *shoal_kernel_findings(const ShoalKernel *kernel, size_t *count);

/* The IR that runs, as text to be released with shoal_free. */
char *shoal_kernel_export_ir(const ShoalKernel *kernel, struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
