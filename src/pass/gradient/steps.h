/* What the passes in this folder share. */
#ifndef SHOAL_PASS_GRADIENT_STEPS_H
#define SHOAL_PASS_GRADIENT_STEPS_H

#include "ir/emit.h"
#include "ir/fold.h"
#include "ir/rewrite.h"
#include "pass/gradient/gradient.h"

/* activity.c. A float is "active" if it may change smoothly with what is wanted. So is a call or a sample
 * whose results may. */
typedef struct {
    bool **values; /* by function */
    bool *variables;
    bool *reads, *writes; /* by function: it reads something active; it writes an active global */
} Activity;

/* So many of the entry's first parameters are wanted too. */
Activity activity_of(const Module *module, const GradientRequest *request, uint32_t params, Arena *arena);
/* Leaves active only what can change the results smoothly in turn. */
void activity_keep_useful(const Module *module, Activity *activity, Arena *arena);

/* decisions.c: makes the entry take the fields of a point before its size, and return the number that marks
 * an edge. Returns false if nothing that is wanted could move one. */
bool pass_measure_edges(Module *module, const GradientRequest *request);

/* reverse.c: makes the entry collect the derivatives of its results, each times a seed. Its parameters become
 * the first fields of a point. Its colour is the adjoints of the first `params` of them. Returns false if no
 * result is active. */
bool pass_reverse(Module *module, const GradientRequest *request, uint32_t params);

/* passes.c: in an entry whose parameters are the lane's position. */
Value emit_point_field(Builder *b, PointField field);

#endif
