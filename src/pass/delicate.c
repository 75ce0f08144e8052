/* Finds the values whose last bit shows, because they go on to be rounded, compared for equality or hashed.
 *
 * The search goes back from each of those through arithmetic, choices, calls and arrays. Into an earlier trip
 * of a loop it follows only copies. A ray's length is a sum over all its trips, and somewhere it is nearly
 * always rounded, so otherwise nothing would be left. */
#include "pass/pass.h"

#include "ir/regions.h"

typedef enum { HIDDEN, COPIES_SHOW, ALL_SHOWS } Showing;

typedef enum { COPIED, COMPUTED, CARRIED } Way;

typedef struct {
    uint32_t node;
    uint32_t next; /* of the same node's sources, plus one */
    Way way;
} Source;

/* A node is one of the module's variables, or after those a value of one of its functions. */
typedef struct {
    const Module *module;
    Arena *arena;
    uint32_t *first_nodes; /* by function */
    uint8_t *showing;
    uint32_t *first_sources; /* plus one */
    LIST(Source) sources;
    LIST(uint32_t) waiting;
} Search;

static void show(Search *s, uint32_t node, Showing showing)
{
    if (showing <= s->showing[node])
        return;
    s->showing[node] = showing;
    list_push(s->arena, &s->waiting, node);
}

static void add_source(Search *s, uint32_t node, uint32_t source, Way way)
{
    list_push(s->arena, &s->sources, (Source){source, s->first_sources[node], way});
    s->first_sources[node] = s->sources.count;
}

static bool shows_last_bit(Op op)
{
    return op == OP_floor || op == OP_ceil || op == OP_trunc || op == OP_round || op == OP_fract ||
           op == OP_feq || op_has(op, CONVERTS);
}

static bool copies_operand(Op op)
{
    return op == OP_fneg || op == OP_fabs || op == OP_fmin || op == OP_fmax || op == OP_select;
}

/* `depths` are of loops, and count an opener as outside its region. */
static void link_operand(Search *s, uint32_t index, const uint32_t *depths, Value at, uint32_t i)
{
    const Function *function = s->module->functions.items[index];
    const Inst *inst = ir_inst(function, at);
    uint32_t first = s->first_nodes[index], operand = first + ir_operands(function, at)[i];
    if (shows_last_bit(inst->op)) {
        show(s, operand, ALL_SHOWS);
    } else if (op_has(inst->op, FOUR_RULES) || copies_operand(inst->op)) {
        add_source(s, first + at, operand, copies_operand(inst->op) ? COPIED : COMPUTED);
    } else if (inst->op == OP_store) {
        add_source(s, inst->imm, operand, COPIED);
    } else if (inst->op == OP_call || inst->op == OP_loop) {
        add_source(s, (inst->op == OP_call ? s->first_nodes[inst->imm] : first + at) + 1 + i, operand,
                   COPIED);
    } else if (inst->op == OP_exit || op_has(inst->op, CLOSES)) {
        add_source(s, first + operands_destination(function, at) + 1 + i, operand,
                   depths[at] > depths[inst->imm] ? CARRIED : COPIED);
    }
}

static void link_function(Search *s, uint32_t index, const bool *feeds_hash)
{
    const Function *function = s->module->functions.items[index];
    uint32_t first = s->first_nodes[index], *depths = arena_array(s->arena, uint32_t, function->insts.count);
    for (uint32_t at = 0, depth = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        depths[at] = depth;
        depth += inst->op == OP_loop;
        depth -= inst->op == OP_end && ir_inst(function, inst->imm)->op == OP_loop;
        show(s, first + at, feeds_hash[at] ? ALL_SHOWS : HIDDEN);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            link_operand(s, index, depths, at, i);
        if (inst->op == OP_load)
            add_source(s, first + at, inst->imm, COPIED);
        if (inst->op != OP_call)
            continue;
        uint32_t returned =
            s->first_nodes[inst->imm] + ir_first_return(s->module->functions.items[inst->imm]);
        for (uint32_t i = 0, count = ir_result_count(function, at); i < count; i++)
            add_source(s, first + at + 1 + i, returned + i, COPIED);
    }
}

static void spread(Search *s)
{
    while (s->waiting.count) {
        uint32_t node = s->waiting.items[--s->waiting.count];
        for (uint32_t next = s->first_sources[node]; next; next = s->sources.items[next - 1].next) {
            const Source *source = &s->sources.items[next - 1];
            if (source->way != COMPUTED || s->showing[node] == ALL_SHOWS)
                show(s, source->node, source->way == CARRIED ? COPIES_SHOW : s->showing[node]);
        }
    }
}

bool **module_delicate_values(const Module *module, Arena *arena)
{
    Search s = {module, arena, .first_nodes = arena_array(arena, uint32_t, module->functions.count)};
    uint32_t count = module->variables.count;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        s.first_nodes[i] = count;
        count += module->functions.items[i]->insts.count;
    }
    s.showing = arena_array(arena, uint8_t, count);
    s.first_sources = arena_array(arena, uint32_t, count);
    bool **delicate = module_hash_inputs(module, arena);
    for (uint32_t i = 0; i < module->functions.count; i++)
        link_function(&s, i, delicate[i]);
    spread(&s);
    for (uint32_t i = 0; i < module->functions.count; i++)
        for (Value at = 0; at < module->functions.items[i]->insts.count; at++)
            delicate[i][at] = s.showing[s.first_nodes[i] + at] != HIDDEN;
    return delicate;
}
