#include "targets.h"

#include "confine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const FuzzTarget targets[] = {
    {"glsl", fuzz_glsl},           {"project", fuzz_project}, {"spirv", fuzz_spirv}, {"onnx", fuzz_onnx},
    {"bake", fuzz_bake},           {"vsm", fuzz_vsm},         {"ir", fuzz_ir},       {"media", fuzz_media},
    {"documents", fuzz_documents}, {"options", fuzz_options},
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
    if (error.failed && (!*error.message || error.kind == SHOAL_ERROR_INTERNAL)) {
        fprintf(stderr, "not a proper refusal: '%s'\n", error.message);
        abort();
    }
    return error;
}

FuzzInput fuzz_take(FuzzInput *input, char separator)
{
    const uint8_t *end = memchr(input->bytes, separator, input->size);
    FuzzInput start = {input->bytes, end ? (size_t)(end - input->bytes) : input->size, input->is_thorough};
    size_t taken = start.size + (end != NULL);
    input->bytes += taken;
    input->size -= taken;
    return start;
}

bool fuzz_starts_with(FuzzInput input, const char *start)
{
    return input.size >= strlen(start) && memcmp(input.bytes, start, strlen(start)) == 0;
}

char *fuzz_text(Arena *arena, FuzzInput input)
{
    return arena_string(arena, (const char *)input.bytes, input.size);
}
