#include "analyze/document.h"
#include "pass/runner.h"

char *shoal_compiler_pass_ir(const ShoalCompilerPass *pass, ShoalError *error)
{
    Text text = {.arena = &(Arena){0}};
    ir_print(runner_reported_module(pass), &text);
    return document_release(&text, true, error);
}
