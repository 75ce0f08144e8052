/* Gathers pure work that depends on only a few values into batches, so that a pass can put each batch behind
 * one test, or keep its results in a memo. In `hash(floor(p))` the few values are the two floors, and the
 * batch is the hash.
 *
 * The pass names those values, the "keys", and the "members", which vary only through keys. Members that feed
 * each other within straight-line code form a group. A group is held back until something else needs one of
 * its members, so that the batch is as large as it can be. */
#ifndef SHOAL_PASS_BATCHES_H
#define SHOAL_PASS_BATCHES_H

#include "ir/rewrite.h"

/* A member may also read a SETTING, which does not join it to the setting's other readers. */
typedef enum { SETTING, KEY, MEMBER, OUTSIDE } Role;

typedef LIST(Value) ValueList;

/* In the old function. Results are the members that something else reads. */
typedef struct {
    ValueList members, results, keys;
    ValueList settings; /* those that may change within a frame */
} Batch;

/* Emits a batch and maps its results, or returns false to have it copied as it is. */
typedef bool BatchRule(Rewrite *r, const Batch *batch);

/* Groups that cost less than `least_cost` are not offered to the rule. */
void rewrite_batches(Module *module, Function **slot, const uint8_t *roles, uint32_t least_cost,
                     BatchRule *rule, void *pass);

uint32_t batch_cost(const Function *function, const Batch *batch, uint32_t cost_of_texel);

/* Any value as an integer that tells it from every other. */
Value batch_bits(Builder *b, Value value);

/* Looks the inputs up in a table of 2^`bits` entries that lasts for a draw, and computes the batch only when
 * they are not there. `r` maps every input to a uniform value, and then the results too. */
void batch_memoize(Rewrite *r, const Batch *batch, uint32_t bits);

#endif
