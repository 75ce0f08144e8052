/* What the web page reads from a model to make its form. */
#include "confine.h"

#include "page/describe.c" /* NOLINT(bugprone-suspicious-include): the function that takes an arena is private */

#include <stdlib.h>

static FuzzInput model;
static Arena *json_arena;

OnnxFile page_read_model(Arena *arena, const char *name)
{
    (void)arena, (void)name;
    return (OnnxFile){model.bytes, .size = model.size};
}

/* The page frees nothing, since it throws its memory away after each job. */
static void *allocate(size_t size)
{
    return arena_alloc(json_arena, size);
}

static void keep(void *memory)
{
    (void)memory;
}

void fuzz_page(FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    model = input;
    json_arena = &arena;
    json_set_alloc_funcs(allocate, keep);
    confine_silence();
    describe(&arena, "input.onnx", error);
    json_set_alloc_funcs(malloc, free);
    json_arena = NULL;
    arena_free(&arena);
}
