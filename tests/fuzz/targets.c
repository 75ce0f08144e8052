#include "targets.h"

#include "confine.h"

#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const FuzzTarget targets[] = {
    {"glsl", fuzz_glsl},   {"shadertoy", fuzz_shadertoy},
    {"spirv", fuzz_spirv}, {"onnx", fuzz_onnx},
    {"vsm", fuzz_vsm},     {"npy", fuzz_npy},
    {"ir", fuzz_ir},
};

const FuzzTarget *fuzz_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
    fprintf(stderr, "there is no fuzz target '%s'\n", name);
    exit(2);
}

ShoalError fuzz_run(const FuzzTarget *target, FuzzInput input)
{
    ShoalError error = {0};
    confine_begin();
    target->run(input, &error);
    confine_end();
    if (error.failed && (!*error.message || strstr(error.message, "internal error: ") == error.message)) {
        fprintf(stderr, "not a proper refusal: '%s'\n", error.message);
        abort();
    }
    return error;
}
