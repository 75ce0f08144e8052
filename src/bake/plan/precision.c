/* Where halves are not enough.
 *
 * A half has 11 bits, and runs from about 0.0001 to 65504. Most layers average its rounding away, but some
 * uses of a value magnify it:
 *
 *   - An angle of 300 is rounded to the nearest quarter, so its sine is noise.
 *   - A logarithm makes a faint band of a spectrum count as much as a loud one, whose rounding drowns it.
 *   - A memory that gains a little in each frame stops growing once that is under half a step.
 *
 * The error of an early layer is magnified just as that of the last, so the need is followed all the way back
 * to the inputs. A marked node is "wide": it has floats for its weights and its result, as in an fp32 plan.
 */
#include "bake/plan/precision.h"

#include <sys/param.h>

typedef enum { NEEDS_NOTHING, NEEDS_FOR_LOGARITHM, NEEDS_FOR_ANGLE } Need;

/* What an operator asks of its arguments, given what is asked of it. */
static Need need_of_arguments(Operator op, Need need)
{
    if (op == OPERATOR_sin || op == OPERATOR_cos)
        return NEEDS_FOR_ANGLE;
    if (op == OPERATOR_log)
        return MAX(need, NEEDS_FOR_LOGARITHM);
    /* A logarithm only undoes these, so a classifier that ends in LogSoftmax keeps its halves. */
    bool is_exponential = op == OPERATOR_exp || op == OPERATOR_sigmoid || op == OPERATOR_softplus;
    return is_exponential && need == NEEDS_FOR_LOGARITHM ? NEEDS_NOTHING : need;
}

static void raise_need(Need *need, Need to)
{
    *need = MAX(*need, to);
}

/* Hands a node's need on to all that it reads. Returns whether any part of the node has one. */
static bool pass_need_back(Arena *arena, const Node *node, Need *needs)
{
    uint32_t count = node->formula.count;
    Need *terms = arena_array(arena, Need, count + 1), own = count ? NEEDS_NOTHING : needs[node->index];
    bool is_needed = needs[node->index];
    terms[count ? count - 1 : 0] = needs[node->index];
    for (uint32_t i = count; i-- > 0;) {
        const Term *term = &node->formula.items[i];
        is_needed |= terms[i] != NEEDS_NOTHING;
        if (term->kind == TERM_OWN)
            raise_need(&own, terms[i]);
        if (term->kind == TERM_OPERAND)
            raise_need(&needs[node->operands.items[term->arguments[0]]->index], terms[i]);
        for (uint32_t j = 0; term->kind == TERM_OPERATOR && j < operator_arity(term->op); j++)
            raise_need(&terms[term->arguments[j]], need_of_arguments(term->op, terms[i]));
    }
    if (node->kind == NODE_REDUCE && node->reduce.kind == REDUCE_EXPONENTIALS)
        own = need_of_arguments(OPERATOR_exp, own);
    for (uint32_t i = 0; i < node->inputs.count; i++)
        raise_need(&needs[node->inputs.items[i]->index], own);
    return is_needed;
}

static bool any_marked(NodeList nodes, const bool *marks)
{
    for (uint32_t i = 0; i < nodes.count; i++)
        if (marks[nodes.items[i]->index])
            return true;
    return false;
}

/* What a node takes value by value, rather than through a layer. */
static NodeList direct_sources(const Node *node)
{
    return node_moves(node) ? node->inputs : node->operands;
}

/* Marks the way from a state's input to its output that passes through no layer. */
static void mark_memory(const Graph *graph, const PlanState *state, bool *is_wide)
{
    bool *is_after = arena_array(graph->arena, bool, graph->nodes.count);
    bool *is_before = arena_array(graph->arena, bool, graph->nodes.count);
    is_after[graph->inputs.items[state->input].node->index] = true;
    is_before[state->output.node->index] = true;
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        is_after[i] |= any_marked(direct_sources(graph->nodes.items[i]), is_after);
    for (uint32_t i = graph->nodes.count; i-- > 0;) {
        NodeList sources = direct_sources(graph->nodes.items[i]);
        for (uint32_t j = 0; j < sources.count; j++)
            is_before[sources.items[j]->index] |= is_before[i];
        is_wide[i] |= is_before[i] && is_after[i];
    }
}

/* Marks what the importer asked for. A convolution reads its input in its own precision, so a formula that is
 * stored for a wide one is wide too, and needs no second copy. */
static void mark_precise(const Graph *graph, bool *is_wide)
{
    for (uint32_t i = graph->nodes.count; i-- > 0;) {
        const Node *node = graph->nodes.items[i];
        is_wide[i] |= node->is_precise;
        for (uint32_t j = 0;
             is_wide[i] && (node->kind == NODE_CONV || node_moves(node)) && j < node->inputs.count; j++)
            is_wide[node->inputs.items[j]->index] |= node->inputs.items[j]->kind <= NODE_MAP;
    }
}

void precision_by_rule(const Graph *graph, PlanStates states, bool *is_wide)
{
    Need *needs = arena_array(graph->arena, Need, graph->nodes.count);
    for (uint32_t i = graph->nodes.count; i-- > 0;)
        is_wide[i] |= pass_need_back(graph->arena, graph->nodes.items[i], needs);
    mark_precise(graph, is_wide);
    for (uint32_t i = 0; i < states.count; i++)
        mark_memory(graph, &states.items[i], is_wide);
}

/* Other inputs may give four times the samples' values, and a GPU may flush the halves under 2^-14 to zero.
 */
static bool fits_halves(float largest)
{
    return largest == 0 || (largest >= 0x1p-10F && largest <= 0x1p14F);
}

void precision_by_range(const Plan *plan, const float *largest, bool *is_wide)
{
    const NodeList *nodes = &plan->graph->nodes;
    bool *is_measured = arena_array(plan->arena, bool, nodes->count);
    bool *is_unfit = arena_array(plan->arena, bool, nodes->count);
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        const Node *node = plan->passes.items[i]->node;
        if (node) {
            is_measured[node->index] = true;
            is_unfit[node->index] |= !fits_halves(largest[i]);
        }
    }
    for (uint32_t i = 0; i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        is_unfit[i] |= !is_measured[i] && any_marked(direct_sources(node), is_unfit);
        /* A convolution reads its input in its own precision. */
        is_wide[i] |= is_unfit[i] || (node->kind == NODE_CONV && any_marked(node->inputs, is_unfit));
    }
}

/* Scores. Each node and term gathers the ways in which it is read. */

enum { READ_AS_EXPONENT = 1, READ_OTHERWISE = 2 };

static unsigned reading_of_argument(Operator op, uint32_t index, unsigned reading)
{
    bool stays_lowest =
        op == OPERATOR_add || (op == OPERATOR_sub && index == 0) || (op == OPERATOR_select && index > 0);
    return op == OPERATOR_exp ? READ_AS_EXPONENT : stays_lowest ? reading : READ_OTHERWISE;
}

/* A softmax also takes its scores' maximum, which counts neither way. */
static unsigned reading_of_input(const Node *node, uint32_t index, unsigned reading)
{
    if (node->kind == NODE_REDUCE && node->reduce.kind == REDUCE_MAX)
        return 0;
    if ((node->kind == NODE_REDUCE && node->reduce.kind == REDUCE_EXPONENTIALS) ||
        (node->kind == NODE_MATMUL && node->softmax == (index ? SOFTMAX_RIGHT : SOFTMAX_LEFT)))
        return READ_AS_EXPONENT;
    return node_moves(node) ? reading : READ_OTHERWISE;
}

static void pass_reading_back(Arena *arena, const Node *node, unsigned *readings)
{
    uint32_t count = node->formula.count;
    unsigned *terms = arena_array(arena, unsigned, count + 1);
    terms[count ? count - 1 : 0] = readings[node->index];
    for (uint32_t i = count; i-- > 0;) {
        const Term *term = &node->formula.items[i];
        if (term->kind == TERM_OPERAND)
            readings[node->operands.items[term->arguments[0]]->index] |= terms[i];
        for (uint32_t j = 0; term->kind == TERM_OPERATOR && j < operator_arity(term->op); j++)
            terms[term->arguments[j]] |= reading_of_argument(term->op, j, terms[i]);
    }
    for (uint32_t i = 0; i < node->inputs.count; i++)
        readings[node->inputs.items[i]->index] |= reading_of_input(node, i, readings[node->index]);
}

const bool *precision_find_scores(const Graph *graph)
{
    unsigned *readings = arena_array(graph->arena, unsigned, graph->nodes.count);
    bool *is_scores = arena_array(graph->arena, bool, graph->nodes.count);
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        readings[graph->outputs.items[i].node->index] = READ_OTHERWISE;
    for (uint32_t i = graph->nodes.count; i-- > 0;) {
        is_scores[i] = readings[i] == READ_AS_EXPONENT;
        /* A maximum that is nobody's softmax must be right, and so must all that leads to it. But a long
         * maximum first pads and reshapes its values, and those moves count as little as it does. */
        if (!is_scores[i] && (readings[i] || !node_moves(graph->nodes.items[i])))
            readings[i] = READ_OTHERWISE;
        pass_reading_back(graph->arena, graph->nodes.items[i], readings);
    }
    return is_scores;
}
