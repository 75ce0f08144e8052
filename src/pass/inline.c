/* Replaces a call by a copy of the function's body, or "inlines" it. The copy folds with its arguments, so
 * `rotate(p, 0.)` may come to nothing, but copies of copies can grow without bound. So the cost of the
 * result is estimated on the call graph first, and held to a budget by keeping some functions as calls. A
 * function is inlined at all of its call sites or at none. */
#include "pass/pass.h"

#include "ir/regions.h"
#include "ir/rewrite.h"

/* A call costs its arguments and a spill of every register, which a smaller function does not repay. */
enum { MIN_CALLED_COST = 100 };
/* Code that will fold or move to the setup still costs the passes before that a little. */
static const double share_of_per_frame_cost = 1. / 8;
/* Many constant arguments, such as a matrix, fold more than can be foreseen, through their zeros and ones. */
enum { MANY_CONSTANTS = 4 };
static const double share_of_specialized_cost = .5;
/* Those shares are guesses, so the undiscounted cost is held to this many budgets. */
enum { MAX_OVERDRAFT = 16 };

typedef struct {
    LIST(uint32_t) callees; /* once for each call */
    double own_cost;
    double cost;   /* with its inlined callees; doubles, since a call tree can be astronomically large */
    double copies; /* of its call, in the code that will exist */
    bool is_kept;
} Node;

static Node *call_graph(const Module *module, Arena *arena)
{
    Node *nodes = arena_array(arena, Node, module->functions.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        nodes[i].own_cost = ir_cost(function, 0, function->insts.count);
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_call)
                list_push(arena, &nodes[i].callees, ir_inst(function, at)->imm);
    }
    nodes[module->functions.count - 1].is_kept = true;
    return nodes;
}

/* Returns how many arguments may well be constants, once the calls that make them are inlined. */
static uint32_t pass_on_changes(const Function *caller, Value call, const bool *changes, bool *in_callee)
{
    uint32_t constants = 0;
    for (uint32_t i = 0; i < ir_inst(caller, call)->operand_count; i++) {
        Value argument = ir_operands(caller, call)[i];
        Op op = ir_inst(caller, argument)->op;
        in_callee[1 + i] |= changes[argument];
        constants += !changes[argument] && op != OP_param && op != OP_uniform;
    }
    return constants;
}

/* A function that does this may have other results though its arguments are the same. */
static bool reads_global(const Module *module, const Inst *inst)
{
    return inst->op == OP_load && module->variables.items[inst->imm].is_global;
}

/* Discounts what is the same all frame at every call. */
static void discount_per_frame_work(const Module *module, Node *nodes, Arena *arena)
{
    uint32_t count = module->functions.count;
    bool *is_specialized = arena_array(arena, bool, count);
    const bool *reads_state = module_functions_with(module, reads_global, arena);
    bool **all_changes = (bool **)arena_array(arena, void *, count);
    for (uint32_t i = 0; i < count; i++)
        all_changes[i] = arena_array(arena, bool, module->functions.items[i]->insts.count);
    for (uint32_t i = count; i-- > 0;) {
        const Function *function = module->functions.items[i];
        bool *changes = all_changes[i];
        for (Value at = i + 1 < count ? 1 + ir_param_count(function, 0) : 0; at < function->insts.count;
             at++) {
            const Inst *inst = ir_inst(function, at);
            bool is_call = inst->op == OP_call;
            changes[at] = inst->op == OP_result ? changes[inst->imm]
                          : is_call             ? reads_state[inst->imm]
                                                : !ir_has(function, at, PURE);
            for (uint32_t operand = 0; operand < inst->operand_count; operand++)
                changes[at] |= changes[ir_operands(function, at)[operand]];
            if (is_call && pass_on_changes(function, at, changes, all_changes[inst->imm]) >= MANY_CONSTANTS)
                is_specialized[inst->imm] = true;
            nodes[i].own_cost -= changes[at] ? 0 : (1 - share_of_per_frame_cost) * ir_ops[inst->op].cost;
        }
        nodes[i].own_cost *= is_specialized[i] ? share_of_specialized_cost : 1;
    }
}

/* Returns the cost of all the code that will exist. */
static double measure(Node *nodes, uint32_t count)
{
    double total = 0;
    for (uint32_t i = 0; i < count; i++) {
        nodes[i].cost = nodes[i].own_cost;
        nodes[i].copies = 0;
        for (uint32_t call = 0; call < nodes[i].callees.count; call++) {
            const Node *callee = &nodes[nodes[i].callees.items[call]];
            nodes[i].cost += callee->is_kept ? 0 : callee->cost;
        }
        total += nodes[i].is_kept ? nodes[i].cost : 0;
    }
    for (uint32_t i = count; i-- > 0;)
        for (uint32_t call = 0; call < nodes[i].callees.count; call++)
            nodes[nodes[i].callees.items[call]].copies += nodes[i].is_kept ? 1 : nodes[i].copies;
    return total;
}

static void choose_kept(Node *nodes, uint32_t count, uint32_t budget)
{
    while (measure(nodes, count) > budget) {
        Node *best = NULL;
        double best_saving = 0;
        for (Node *node = nodes; node < nodes + count; node++) {
            double saving = (node->copies - 1) * (node->cost - MIN_CALLED_COST);
            if (!node->is_kept && node->copies > 1 && saving > best_saving) {
                best = node;
                best_saving = saving;
            }
        }
        if (!best)
            return;
        best->is_kept = true;
    }
}

void pass_inline_call(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Arena arena = {0};
    const Function *callee = r->b->module->functions.items[inst->imm];
    Rewrite body = rewrite_start(r->b, callee, r->rule, r->pass, &arena);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        body.map[1 + i] = rewrite_operand(r, at, i);
    if (loop_next_exit(callee, 0, 0)) /* an early return */
        rewrite_body(&body);
    else
        rewrite_forward_results(&body, rewrite_arm(&body, 1));
    for (uint32_t i = 0, count = ir_result_count(r->from, at); i < count; i++) {
        r->map[at + 1 + i] = body.map[ir_first_return(callee) + i];
        ir_name(r->b, r->map[at + 1 + i], ir_inst(r->from, at + 1 + i)->name);
    }
    arena_free(&arena);
}

static void inline_inst(Rewrite *r, Value at)
{
    const bool *is_chosen = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    (inst->op == OP_call && is_chosen[inst->imm] ? pass_inline_call : rewrite_copy)(r, at);
}

void pass_inline_chosen(Module *module, const bool *is_chosen)
{
    for (uint32_t i = 0; i < module->functions.count; i++)
        if (!is_chosen[i] || i + 1 == module->functions.count)
            rewrite_function(module, &module->functions.items[i], inline_inst, (void *)is_chosen);
}

void pass_inline(Module *module, uint32_t budget, bool will_hoist)
{
    Arena arena = {0};
    Node *nodes = call_graph(module, &arena);
    uint32_t count = module->functions.count;
    if (will_hoist) {
        Node *discounted = call_graph(module, &arena);
        discount_per_frame_work(module, discounted, &arena);
        choose_kept(discounted, count, budget);
        for (uint32_t i = 0; i < count; i++)
            nodes[i].is_kept = discounted[i].is_kept;
    }
    choose_kept(nodes, count, will_hoist ? MAX_OVERDRAFT * budget : budget);
    bool *is_chosen = arena_array(&arena, bool, count);
    for (uint32_t i = 0; i < count; i++)
        is_chosen[i] = !nodes[i].is_kept;
    pass_inline_chosen(module, is_chosen);
    arena_free(&arena);
}
