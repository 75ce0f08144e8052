/* The passes that back ends share. Each rewrites the module in place, between float_mode_enter and
 * float_mode_leave. In precise mode none but the lowerings changes a result. */
#ifndef SHOAL_PASS_PASS_H
#define SHOAL_PASS_PASS_H

#include "ir/kernel.h"

/* An array that is indexed at run time becomes selects when it has at most this many scalars. */
typedef struct {
    uint32_t with_uniform_index, with_varying_index;
} SelectLimits;

/* Turns variables into values. Globals become parameters and results of the functions that use them. */
void pass_promote(Module *module, SelectLimits limits);

/* Removes dead code and functions, results and parameters that never change, and needless regions. */
void pass_simplify(Module *module);

/* Decides, once for each function, which multiplies fuse with their adds, and removes the UNROUNDED
 * ops. It comes before inlining so that a function rounds the same way at every call site. */
void pass_choose_rounding(Module *module);

/* Inlines until the cost of the code reaches the budget; the functions that would add most stay calls. */
void pass_inline(Module *module, uint32_t budget);

/* Limits on the cost of a loop once unrolled. */
typedef struct {
    uint32_t any_loop;
    uint32_t rewarding_loop; /* one whose counter indexes memory, or feeds much work that will fold */
    uint32_t total_growth;
} UnrollLimits;

/* Unrolls the innermost loops that have a constant bound and fit. Returns whether it found any. */
bool pass_unroll(Module *module, UnrollLimits *limits);

/* Turns arrays that are filled once, with constants, into tables. */
void pass_make_tables(Module *module);

/* Replaces `sample` by arithmetic and `word`. There is one state for each of the module's samplers. */
void pass_lower_textures(Module *module, const SamplerState *samplers);

/* Replaces the MATH ops by polynomials. */
void pass_lower_math(Module *module);

/* Makes the entry return the words of a stored pixel, and then whether it was discarded. */
void pass_lower_pixels(Module *module, PixelFormat format, bool opaque);

/* Moves what is the same for every pixel of a frame into the module's setup function. */
void pass_hoist_frame(Module *module);

/* Moves what is the same on every iteration out of its loop. */
void pass_hoist_loops(Module *module);

typedef enum {
    /* Uniform branches stay, and arms that no lane takes are skipped. */
    PREDICATE_VARYING,
    /* For machines that do not branch: the only `if`s left are a loop's tests for `any` active lane. */
    PREDICATE_ALL
} PredicateMode;

/* Replaces control flow on which lanes may disagree by masks and selects, so that a group of lanes
 * follows one path. Run pass_make_values next. */
void pass_predicate(Module *module, PredicateMode mode);

/* Stages */

/* Promotes the variables that have constant indices, and simplifies. */
void pass_make_values(Module *module);

/* The first stage for an imported module, once its `is_precise` and `has_fma` are set. */
void pass_fix_meaning(Module *module);

typedef struct {
    uint32_t inline_budget;
    UnrollLimits unroll;
    SelectLimits selects;
} SpecializeLimits;

/* Inlines and unrolls, and removes the arrays that this makes unnecessary. */
void pass_specialize(Module *module, SpecializeLimits limits);

#endif
