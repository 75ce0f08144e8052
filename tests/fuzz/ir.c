#include "targets.h"

#include "ir/parse.h"

#include <stdio.h>
#include <stdlib.h>

static const char *reprint(IrText *text, Arena *arena, ShoalError *error)
{
    Module *module = ir_parse(text, error);
    Text printed = {.arena = arena};
    if (module)
        ir_print(module, &printed);
    module_destroy(module);
    return printed.data;
}

static const char *reprint_own(const char *printed, Arena *arena)
{
    ShoalError error = {0};
    const char *again = reprint(&(IrText){.file = {"printed.ir", printed}}, arena, &error);
    if (!again) {
        fprintf(stderr, "%s\ncannot be read back, at line %u: %s\n", printed, error.line, error.message);
        abort();
    }
    return again;
}

/* What is accepted prints as text that is accepted too. That may drop unused variables, and is then settled.
 */
void fuzz_ir(FuzzInput input, ShoalError *error)
{
    Arena arena = {0};
    IrText text = {.file = {"input.ir", fuzz_text(&arena, input)}};
    do {
        const char *printed = reprint(&text, &arena, error);
        const char *settled = printed ? reprint_own(printed, &arena) : NULL;
        if (settled && input.is_thorough && strcmp(settled, reprint_own(settled, &arena)) != 0)
            abort();
    } while (!error->failed && !ir_text_is_finished(&text));
    arena_free(&arena);
}
