/* Moves work to where it runs less often, or "hoists" it. In `p.x * cos(iTime)` the cosine is the same for
 * every pixel, so it goes to a "setup" function that runs once a frame. Likewise, what is the same on
 * every trip of a loop goes in front of it. Pure ops have a result for every input, so they may be taken
 * out of conditions too. */
#include "pass/pass.h"

#include "ir/regions.h"
#include "ir/rewrite.h"

/* Per frame */

/* A loop under a condition is hoisted only when it is sure to end soon. */
enum { MAX_SPECULATED_TRIPS = 1024 };

typedef struct {
    Rewrite setup; /* its map says which values are the same all frame */
    Regions regions;
    Value **arguments; /* by function and parameter: the setup value that every call passes, or MIXED */
} FrameHoist;

enum { MIXED = INT32_MAX };

static bool has_hoisted_operands(const FrameHoist *h, Value at, Value defined_from)
{
    const Function *function = h->setup.from;
    for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++) {
        Value operand = ir_operands(function, at)[i];
        if (operand < defined_from && !h->setup.map[operand])
            return false;
    }
    return true;
}

static bool is_sure_to_run(const FrameHoist *h, Value opener)
{
    return h->regions.parent[opener] == 0 && h->regions.first_arrival[0] == ir_inst(h->setup.from, 0)->imm &&
           h->setup.from == module_entry(h->setup.b->module);
}

static bool is_hoistable_region(const FrameHoist *h, Value opener)
{
    const Function *function = h->setup.from;
    Value end = ir_inst(function, opener)->imm;
    if (h->regions.outermost_exit[opener] < opener || !h->regions.first_arrival[opener])
        return false;
    for (Value at = opener; at <= end; at++) {
        bool has_effect =
            ir_has(function, at, READS_LANES | WRITES | HAS_RESULTS) || ir_inst(function, at)->op == OP_load;
        if (has_effect || !has_hoisted_operands(h, at, opener))
            return false;
    }
    /* Only a bounded loop is hoisted where the user might have guarded against an endless one. */
    for (Value at = opener; at <= end && !is_sure_to_run(h, opener); at++)
        if (ir_inst(function, at)->op == OP_loop && !loop_trip_bound(function, at, MAX_SPECULATED_TRIPS))
            return false;
    return true;
}

/* Until the slots are numbered, `hoisted` names a value of the setup function. */
static void read_hoisted(Rewrite *r, Value at)
{
    const FrameHoist *h = r->pass;
    const Inst *computed = ir_inst(h->setup.b->function, h->setup.map[at]);
    r->map[at] = computed->op == OP_const
                     ? ir_const(r->b, computed->type, computed->imm)
                     : ir_emit(r->b, OP_hoisted, computed->type, h->setup.map[at], NULL, 0);
}

static void note_arguments(const FrameHoist *h, Value call)
{
    const Inst *inst = ir_inst(h->setup.from, call);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *known = &h->arguments[inst->imm][i], given = rewrite_operand(&h->setup, call, i);
        *known = given && (!*known || *known == given) ? given : MIXED;
    }
}

static void hoist_frame_inst(Rewrite *r, Value at)
{
    FrameHoist *h = r->pass;
    if (ir_has(r->from, at, PURE) && has_hoisted_operands(h, at, at)) {
        rewrite_inst(&h->setup, at);
        read_hoisted(r, at);
    } else if (ir_has(r->from, at, OPENS) && is_hoistable_region(h, at)) {
        rewrite_inst(&h->setup, at);
        for (Value result = ir_inst(r->from, at)->imm + 1, after = ir_skip(r->from, at); result < after;
             result++)
            read_hoisted(r, result);
    } else {
        if (ir_inst(r->from, at)->op == OP_call)
            note_arguments(h, at);
        rewrite_copy(r, at);
    }
}

static void hoist_from_function(Builder *setup, uint32_t index, Value **arguments)
{
    Arena arena = {0};
    Function **slot = &setup->module->functions.items[index];
    FrameHoist h = {rewrite_start(setup, *slot, rewrite_copy, NULL, &arena), regions_of(*slot, &arena),
                    arguments};
    Builder b;
    Rewrite r = rewrite_start_function(&b, setup->module, *slot, hoist_frame_inst, &h, &arena);
    for (Value param = 1, last = ir_param_count(*slot, 0); param <= last; param++) {
        h.setup.map[param] = arguments[index][param - 1] == MIXED ? 0 : arguments[index][param - 1];
        if (h.setup.map[param])
            read_hoisted(&r, param);
    }
    replace_function(slot, rewrite_finish_function(&r));
    arena_free(&arena);
}

static Function *finish_setup(Module *module, Builder *setup, Arena *arena)
{
    uint32_t size = setup->function->insts.count, count = 0;
    uint32_t *slots = arena_array(arena, uint32_t, size); /* plus one */
    Value *results = arena_array(arena, Value, size);
    uint8_t *types = arena_array(arena, uint8_t, size);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        Function *function = module->functions.items[i];
        for (Inst *inst = function->insts.items; inst < function->insts.items + function->insts.count;
             inst++) {
            if (inst->op != OP_hoisted)
                continue;
            if (!slots[inst->imm]) {
                results[count] = inst->imm;
                types[count] = inst->type;
                slots[inst->imm] = ++count;
            }
            inst->imm = slots[inst->imm] - 1;
        }
    }
    return builder_finish(setup, results, types, count);
}

void pass_hoist_frame(Module *module)
{
    Arena arena = {0};
    Builder setup;
    builder_start(&setup, module, "frame", NULL, 0);
    Value **arguments = (Value **)arena_array(&arena, void *, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        arguments[i] = arena_array(&arena, Value, ir_param_count(module->functions.items[i], 0));
    for (uint32_t i = module->functions.count; i-- > 0;)
        hoist_from_function(&setup, i, arguments);
    pass_simplify(module);
    module->setup = finish_setup(module, &setup, &arena);
    arena_free(&arena);
}

/* Out of loops */

/* An arm that ends by leaving runs at most once for each lane, so nothing is gained by emptying it. */
static bool is_leaving_arm(const Function *function, Value at, Value loop)
{
    if (ir_inst(function, at)->op != OP_if)
        return false;
    const Inst *last = ir_inst(function, ir_else_of(function, at) - 1);
    return last->op == OP_exit && last->imm <= loop;
}

/* The invariant code is emitted before the loop, where the copy of the body then finds it. */
static void hoist_loop_inst(Rewrite *r, Value loop)
{
    const Function *function = r->from;
    if (ir_inst(function, loop)->op != OP_loop) {
        rewrite_copy(r, loop);
        return;
    }
    Value end = ir_inst(function, loop)->imm;
    bool *is_invariant = arena_array(r->arena, bool, end - loop);
    for (Value at = loop + 1; at < end; at++) {
        if (is_leaving_arm(function, at, loop))
            at = ir_else_of(function, at);
        bool moves = ir_has(function, at, PURE | READS_LANES);
        for (uint32_t i = 0; moves && i < ir_inst(function, at)->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            moves = operand < loop || is_invariant[operand - loop];
        }
        is_invariant[at - loop] = moves;
        if (moves)
            rewrite_inst(r, at);
    }
    r->b->place = ir_inst(function, loop)->place;
    rewrite_copy(r, loop);
}

void pass_hoist_loops(Module *module)
{
    rewrite_module(module, hoist_loop_inst, NULL);
}
