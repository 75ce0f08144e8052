/* The public calls that read and print IR as text. */
#include "base/attempt.h"
#include "base/encoding.h"
#include "ir/parse.h"
#include "os/file.h"
#include "pass/runner.h"

enum { MAX_BYTES = 1 << 28 };

static bool check_ir(const char *path, ShoalError *error)
{
    Arena arena = {0};
    size_t size;
    const char *bytes = file_read_into(&arena, path, MAX_BYTES, &size, error);
    IrText text = {.file = {path, bytes ? encoding_to_utf8(&arena, bytes, size, NULL) : ""}};
    do
        module_destroy(ir_parse(&text, error));
    while (!error->failed && !ir_text_is_finished(&text));
    arena_free(&arena);
    return !error->failed;
}

bool shoal_check_ir(const char *path, ShoalError *error)
{
    return ATTEMPT(NULL, error, check_ir(path, error));
}

char *shoal_compiler_pass_ir(const ShoalCompilerPass *pass, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    return ATTEMPT_TEXT(&text, NULL, error, (ir_print(runner_reported_module(pass), &text), true));
}
