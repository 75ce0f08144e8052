/* The one way to run passes. A target's list of passes is an ordinary function, in its passes.c:
 *
 *     Runner runner = runner_start("cpu", module, options, error);
 *     RUN_PASS(&runner, "fix-meaning", pass_fix_meaning(module));
 *     if (!options->unoptimized)
 *         RUN_PASS(&runner, "hoist", pass_hoist_loops(module), pass_simplify(module));
 *     return runner_finish(&runner, cpu_accepts);
 *
 * Around each named pass the runner checks for a cancellation, sets the float mode that the folder needs,
 * verifies the result, and reports it to ShoalOptions.on_compiler_pass. Once `error` has failed, for whatever
 * reason, the rest of the list does nothing. */
#ifndef SHOAL_PASS_RUNNER_H
#define SHOAL_PASS_RUNNER_H

#include "ir/eval.h"

typedef struct {
    const char *target;
    Module *module; /* a pass may put another in its place */
    const ShoalOptions *options;
    ShoalError *error;
    FloatMode float_mode;
    double started;
} Runner;

static inline Runner runner_start(const char *target, Module *module, const ShoalOptions *options,
                                  ShoalError *error)
{
    return (Runner){target, module, options, .error = error};
}

/* What follows the name are the calls that make up the pass. They fail by setting the runner's error. */
#define RUN_PASS(runner, name, ...) \
    (runner_enter(runner) ? ((void)(__VA_ARGS__), runner_leave(runner, name)) : (void)0)
bool runner_enter(Runner *runner);
void runner_leave(Runner *runner, const char *name);

/* Whether all has gone well, and only ops that the target accepts are left. Any other is an internal error,
 * so an op that a target has never heard of cannot draw a wrong picture. */
bool runner_finish(const Runner *runner, bool (*accepts)(Op op));

/* The module of a report that on_compiler_pass is being given. */
const Module *runner_reported_module(const ShoalCompilerPass *pass);

#endif
