/* The ways in which Unity can hand a plan's buffer from one step to the next, and what each costs. */
#ifndef SHOAL_BAKE_HOSTS_UNITY_CHAIN_H
#define SHOAL_BAKE_HOSTS_UNITY_CHAIN_H

#include "bake/plan/plan.h"

/* Steps that one camera, or one Custom Render Texture, draws with one material. The first of them reads the
 * previous stage's texture, and each of the others a copy of this stage's. */
typedef struct {
    uint32_t first_step, end_step;
    uint32_t texture;
    uint32_t carried_from, carried_to; /* rows that are first copied from the previous stage's texture */
} ChainStage;

typedef struct {
    ShoalChain kind;
    LIST(ChainStage) stages;
    LIST(uint32_t) heights; /* of the textures, which are as wide as the plan */
} Chain;

Chain chain_create(const Plan *plan, ShoalChain kind);

/* Appends a table of every chain's memory and overhead. */
void chain_compare(Text *notes, const Plan *plan, ShoalChain chosen);

#endif
