/* One fuzz target for each parser. A target may refuse its input, but must not crash, leak, or report a fault
 * of shoal's own. */
#ifndef SHOAL_TESTS_FUZZ_TARGETS_H
#define SHOAL_TESTS_FUZZ_TARGETS_H

#include "shoal.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool is_thorough; /* also run the later stages that are too slow for every input */
} FuzzInput;

typedef void FuzzFunction(FuzzInput input, ShoalError *error);
FuzzFunction fuzz_glsl, fuzz_shadertoy, fuzz_spirv, fuzz_onnx, fuzz_vsm, fuzz_npy, fuzz_ir;

typedef struct {
    const char *name;
    FuzzFunction *run;
} FuzzTarget;

/* Exits when there is none of that name. */
const FuzzTarget *fuzz_find(const char *name);

/* Returns why the input was refused, if it was. */
ShoalError fuzz_run(const FuzzTarget *target, FuzzInput input);

#endif
