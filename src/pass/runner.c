#include "pass/runner.h"

#include "os/cancel.h"
#include "os/system.h"

#include <stdio.h>

typedef struct {
    ShoalCompilerPass pass;
    const Module *module;
} PassReport;

/* The setup function counts as the one after the entry. */
static const Function *function_at(const Module *module, uint32_t index)
{
    uint32_t count = module->functions.count;
    return index < count ? module->functions.items[index] : index == count ? module->setup : NULL;
}

bool runner_enter(Runner *runner)
{
    if (runner->error->failed || !cancel_check(runner->options->cancel, runner->error))
        return false;
    runner->float_mode = float_mode_enter();
    runner->started = system_seconds();
    return true;
}

static void report(const Runner *runner, const char *name)
{
    const Module *module = runner->module;
    PassReport made = {{runner->target, name, .seconds = system_seconds() - runner->started}, module};
    for (uint32_t i = 0; function_at(module, i); i++)
        made.pass.instructions += function_at(module, i)->insts.count;
    runner->options->on_compiler_pass(runner->options->user, &made.pass);
}

/* The report comes first, so that the IR of a faulty pass can be seen. */
void runner_leave(Runner *runner, const char *name)
{
    float_mode_leave(runner->float_mode);
    if (runner->error->failed || !cancel_check(runner->options->cancel, runner->error))
        return;
    if (runner->options->on_compiler_pass)
        report(runner, name);
    if (ir_verify(runner->module, runner->error))
        return;
    char *message = runner->error->message;
    size_t length = strlen(message);
    snprintf(message + length, sizeof runner->error->message - length, ", after the %s pass '%s'",
             runner->target, name);
}

bool runner_finish(const Runner *runner, bool (*accepts)(Op op))
{
    const Function *function;
    for (uint32_t i = 0; !runner->error->failed && (function = function_at(runner->module, i)); i++)
        for (const Inst *inst = function->insts.items; inst < ir_inst(function, function->insts.count);
             inst++)
            if (!accepts(inst->op))
                return ir_fail_op(runner->module, inst, runner->target, runner->error);
    return !runner->error->failed;
}

const Module *runner_reported_module(const ShoalCompilerPass *pass)
{
    return ((const PassReport *)pass)->module;
}
