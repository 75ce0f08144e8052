/* One run of glslang, through its C interface. Safe on several threads at once. */
#ifndef SHOAL_FRONT_GLSL_GLSLANG_H
#define SHOAL_FRONT_GLSL_GLSLANG_H

#include "base/arena.h"

#include <stdbool.h>

typedef struct {
    uint32_t *words; /* SPIR-V, unoptimised, with names and lines; NULL on failure */
    size_t word_count;
    const char *log; /* on failure */
} Compilation;

typedef enum { STAGE_FRAGMENT, STAGE_VULKAN_KERNEL, STAGE_OPENGL_KERNEL } Stage;

/* Compiles a shader whose #version is `version`, and whose largest type has `most_values` scalars. Lack of
 * memory or a cancellation leaves the enclosing attempt. With `needs_numbering`, glslang gives a location or
 * a binding to whatever lacks one, in a time that is quadratic in the globals. */
Compilation run_glslang(Arena *arena, const char *text, int version, Stage stage, uint32_t most_values,
                        bool needs_numbering);

#endif
