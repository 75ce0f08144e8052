/* run_passes FILE.ir [PASS...]: reads IR text, runs those passes in turn, and prints the result. */
#include "ir/parse.h"
#include "ir/rewrite.h"
#include "os/file.h"
#include "pass/pass.h"
#include "pass/runner.h"

#include <stdio.h>

enum { MAX_BYTES = 1 << 28, BUDGET = 1000 };

static void fold(Module *module)
{
    for (uint32_t i = 0; i < module->functions.count; i++)
        rewrite_function(module, &module->functions.items[i], rewrite_copy, NULL);
}

static void promote(Module *module)
{
    pass_promote(module, (SelectLimits){.with_uniform_index = 4, .with_varying_index = 4});
}

static void inline_calls(Module *module)
{
    pass_inline(module, BUDGET, false);
}

static void unroll(Module *module)
{
    pass_unroll(module, &(UnrollLimits){BUDGET, BUDGET, BUDGET, 0});
}

static void predicate(Module *module)
{
    pass_predicate(module, PREDICATE_VARYING);
    pass_make_values(module);
}

static const struct {
    const char *name;
    void (*run)(Module *module);
} passes[] = {
    {"fold", fold},
    {"simplify", pass_simplify},
    {"promote", promote},
    {"rounding", pass_choose_rounding},
    {"inline", inline_calls},
    {"unroll", unroll},
    {"widen", pass_widen_loops},
    {"tables", pass_make_tables},
    {"math", pass_lower_math},
    {"hoist-frame", pass_hoist_frame},
    {"hoist-loops", pass_hoist_loops},
    {"predicate", predicate},
};

static bool run_pass(const char *name, Module *module, ShoalError *error)
{
    Text known = {.arena = &module->arena};
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        text_print(&known, " %s", passes[i].name);
        if (strcmp(name, passes[i].name) != 0)
            continue;
        Runner runner = runner_start("test", module, &(ShoalOptions){0}, error);
        RUN_PASS(&runner, name, passes[i].run(module));
        return !error->failed;
    }
    return fail(error, "there is no pass '%s', only:%s", name, known.data);
}

int main(int count, char **arguments)
{
    if (count < 2) {
        fputs("usage: run_passes FILE.ir [PASS...]\n", stderr);
        return 2;
    }
    Arena arena = {0};
    ShoalError error = {0};
    IrText text = {.file = {arguments[1], file_read_into(&arena, arguments[1], MAX_BYTES, NULL, &error)}};
    for (bool more = !error.failed; more; more = !error.failed && !ir_text_is_finished(&text)) {
        Module *module = ir_parse(&text, &error);
        for (int i = 2; i < count && !error.failed; i++)
            run_pass(arguments[i], module, &error);
        if (!error.failed) {
            Text printed = {.arena = &arena};
            ir_print(module, &printed);
            fputs(printed.data, stdout);
        }
        module_destroy(module);
    }
    arena_free(&arena);
    if (error.failed)
        fputs(shoal_error_text(&error, (char[SHOAL_ERROR_TEXT_SIZE]){0}), stderr);
    return error.failed;
}
