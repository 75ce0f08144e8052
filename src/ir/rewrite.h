/* How passes change code. A function is never edited: it is copied through a builder, and a "rule" may put
 * something else in an instruction's place. A rule that turns `x / 2` into `x * .5` makes the product, and
 * notes in `map` that it stands for the quotient, so that later copies use it. */
#ifndef SHOAL_IR_REWRITE_H
#define SHOAL_IR_REWRITE_H

#include "ir/builder.h"

typedef struct Rewrite Rewrite;

/* Rewrites the instruction `at`, and with it its results and any region that it opens. It maps what
 * they define, and calls rewrite_copy for whatever it leaves alone. */
typedef void RewriteRule(Rewrite *r, Value at);

struct Rewrite {
    Builder *b;
    const Function *from;
    Value *map; /* from old values and labels to new */
    RewriteRule *rule;
    void *pass;
    Arena *arena; /* scratch */
};

Rewrite rewrite_start(Builder *b, const Function *from, RewriteRule *rule, void *pass, Arena *arena);

/* Applies the rule to one instruction, with its place, flags and name. */
void rewrite_inst(Rewrite *r, Value at);
/* Applies the rule from `first` to the end of its arm, and returns the arm's closer. */
Value rewrite_arm(Rewrite *r, Value first);
/* The rule that changes nothing, except that an `if` on a constant becomes its live arm. */
void rewrite_copy(Rewrite *r, Value at);

/* The mapped operands of an instruction, with room for `extra` more. */
Value *rewrite_operands(const Rewrite *r, Value at, uint32_t extra);
/* The types of the `count` instructions after `owner`, with room for `extra` more. */
uint8_t *follower_types(const Function *function, Value owner, uint32_t count, uint32_t extra, Arena *arena);
/* Maps the results (or the parameters) after `owner` to consecutive new values. */
void rewrite_map_followers(Rewrite *r, Value owner, uint32_t count, Value first);
/* Maps a region's results to what its arm yields, for an arm that was copied in line. */
void rewrite_forward_results(Rewrite *r, Value closer);
/* Ends the innermost new region as the old `end` does, and maps its results. */
void rewrite_end(Rewrite *r, Value end);

/* Starts a builder on a function with the name and parameters of `from`, and maps them. */
Rewrite rewrite_start_function(Builder *b, Module *module, const Function *from, RewriteRule *rule,
                               void *pass, Arena *arena);
/* Rewrites the body, returns the same results, and ends the builder. */
Function *rewrite_finish_function(Rewrite *r);
/* Rewrites the body as a block, so that more code can follow it, and returns its results. */
Value *rewrite_body(Rewrite *r);
/* Frees the function in `slot`, or the module's entry, and puts another there. */
void replace_function(Function **slot, Function *function);
void replace_entry(Module *module, Function *function);
/* Replaces a function by its rewrite, with the same signature. */
void rewrite_function(Module *module, Function **slot, RewriteRule *rule, void *pass);
/* The same for each function but the setup. */
void rewrite_module(Module *module, RewriteRule *rule, void *pass);

static inline Value rewrite_operand(const Rewrite *r, Value at, uint32_t index)
{
    return r->map[ir_operands(r->from, at)[index]];
}

#endif
