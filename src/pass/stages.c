/* Sequences of passes that every back end starts with. */
#include "pass/pass.h"

enum { MAX_UNROLL_ROUNDS = 8 };

void pass_make_values(Module *module)
{
    pass_promote(module, (SelectLimits){0});
    pass_simplify(module);
}

void pass_fix_meaning(Module *module)
{
    pass_make_values(module);
    pass_choose_rounding(module);
    pass_simplify(module);
}

void pass_specialize(Module *module, SpecializeLimits limits)
{
    pass_make_tables(module);
    pass_inline(module, limits.inline_budget, limits.unroll.setup_growth > 0);
    pass_make_values(module);
    for (int round = 0; round < MAX_UNROLL_ROUNDS && pass_unroll(module, &limits.unroll); round++)
        pass_make_values(module);
    pass_make_tables(module);
    pass_promote(module, limits.selects);
    pass_simplify(module);
}
