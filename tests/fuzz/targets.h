/* One fuzz target for each parser, or for a family of small ones. A target may refuse its input, but must not
 * crash, leak, or report a fault of shoal's own. */
#ifndef SHOAL_TESTS_FUZZ_TARGETS_H
#define SHOAL_TESTS_FUZZ_TARGETS_H

#include "base/arena.h"
#include "shoal.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool is_thorough; /* also run the later stages that are too slow for every input */
} FuzzInput;

typedef void FuzzFunction(FuzzInput input, ShoalError *error);
FuzzFunction fuzz_glsl, fuzz_project, fuzz_spirv, fuzz_onnx, fuzz_bake, fuzz_vsm, fuzz_ir, fuzz_media,
    fuzz_documents, fuzz_options;
FuzzFunction fuzz_network, fuzz_page; /* parts of `documents` and of `bake` */

enum { FUZZ_BAKE_PARTS = 5 }; /* before the model */

typedef struct {
    const char *name;
    FuzzFunction *run;
} FuzzTarget;

/* Exits when there is none of that name. */
const FuzzTarget *fuzz_find(const char *name);

/* Returns why the input was refused, if it was. */
ShoalError fuzz_run(const FuzzTarget *target, FuzzInput input);

/* Removes the start of the input, up to and with a separator. Returns it without. */
FuzzInput fuzz_take(FuzzInput *input, char separator);

bool fuzz_starts_with(FuzzInput input, const char *start);
char *fuzz_text(Arena *arena, FuzzInput input);

#endif
