/* Fusion: doing element-wise arithmetic inside a neighbouring node, so that it needs no render pass of its
 * own.
 *
 * The importer gives one node for each addition, product and so on, each with a formula of one operator. A
 * node whose only reader is another formula is pasted into that formula. This goes from the outputs backward,
 * so that a formula which uses a value twice, as SiLU does, ends as that value's only reader. Then each
 * formula moves into the node that feeds it, such as a convolution, which applies it just before it stores
 * its result. */
#include "bake/graph/build.h"

#include <string.h>

enum { MAX_TERMS = 48, MAX_OPERANDS = 6 };

typedef struct {
    Graph *graph;
    uint32_t *uses; /* by node index: mentions in the inputs and operands of live nodes, and as an output */
    bool *owns_weights; /* by node index: they are a copy, which may be changed */
} Fusion;

static void count_mentions(uint32_t *uses, NodeList nodes)
{
    for (uint32_t i = 0; i < nodes.count; i++)
        uses[nodes.items[i]->index]++;
}

static void count_uses(Fusion *fusion)
{
    const Graph *graph = fusion->graph;
    memset(fusion->uses, 0, graph->nodes.count * sizeof *fusion->uses);
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        fusion->uses[graph->outputs.items[i].node->index]++;
    for (uint32_t i = graph->nodes.count; i-- > 0;) {
        if (fusion->uses[i]) {
            count_mentions(fusion->uses, graph->nodes.items[i]->inputs);
            count_mentions(fusion->uses, graph->nodes.items[i]->operands);
        }
    }
}

/* Whether `source` has the node's shape and no other reader. */
static bool is_private(const Fusion *fusion, const Node *node, const Node *source)
{
    uint32_t mentions = 0;
    for (uint32_t i = 0; i < node->operands.count; i++)
        mentions += node->operands.items[i] == source;
    return mentions == fusion->uses[source->index] && shape_equal(source->shape, node->shape);
}

/* The node takes over the work of `source`, which it alone read. It keeps its own place and formula. */
static void take_over(Fusion *fusion, Node *node, const Node *source)
{
    Node merged = *source;
    merged.type = node->type;
    merged.index = node->index;
    merged.is_precise = node->is_precise;
    merged.formula = node->formula;
    merged.operands = node->operands;
    *node = merged;
    fusion->uses[source->index] = 0;
}

/* Scales and shifts of a convolution's channels. */

static bool is_per_channel(const Node *node)
{
    return node->kind == NODE_CONSTANT && shape_count(node->shape) == node->shape.sizes[1];
}

static double channel_factor(const Node *node, const Term *term, int channel)
{
    return term->kind == TERM_NUMBER ? term->number
                                     : node_value(node->operands.items[term->arguments[0]], channel);
}

static void scale_and_shift(Fusion *fusion, const Node *node, const Term *factor, Node *conv)
{
    Arena *arena = fusion->graph->arena;
    bool is_owned = fusion->owns_weights[node->index] = fusion->owns_weights[conv->index];
    Operator op = node->formula.items[2].op;
    int channels = conv->shape.sizes[1];
    float *biases = arena_array(arena, float, channels);
    for (int c = 0; c < channels; c++)
        biases[c] = (float)operator_evaluate(op, conv->conv.biases[c], channel_factor(node, factor, c), 0);
    conv->conv.biases = biases;
    if (op == OPERATOR_add || op == OPERATOR_sub)
        return;
    size_t taps = (size_t)conv->inputs.items[0]->shape.sizes[1] / conv->conv.groups *
                  conv->conv.windows[0].size * conv->conv.windows[1].size;
    float *weights = is_owned ? (float *)conv->conv.weights : arena_array(arena, float, (channels * taps));
    for (int c = 0; c < channels; c++) {
        double scale = operator_evaluate(op, 1, channel_factor(node, factor, c), 0);
        for (size_t i = c * taps; i < (c + 1) * taps; i++)
            weights[i] = (float)(conv->conv.weights[i] * scale);
    }
    conv->conv.weights = weights;
    fusion->owns_weights[node->index] = true;
}

/* The node's formula is still one operator. */
static void fold_into_weights(Fusion *fusion, Node *node)
{
    const Term *terms = node->formula.items;
    if (node->formula.count != 3 || terms[2].op > OPERATOR_div)
        return;
    bool commutes = terms[2].op == OPERATOR_add || terms[2].op == OPERATOR_mul;
    for (int side = 0; side < (commutes ? 2 : 1); side++) {
        const Term *factor = &terms[!side];
        Node *conv = terms[side].kind == TERM_OPERAND ? node->operands.items[terms[side].arguments[0]] : NULL;
        if (!conv || conv->kind != NODE_CONV || !is_private(fusion, node, conv) ||
            (factor->kind == TERM_OPERAND && !is_per_channel(node->operands.items[factor->arguments[0]])))
            continue;
        scale_and_shift(fusion, node, factor, conv);
        take_over(fusion, node, conv);
        node->formula = (Formula){0};
        node->operands = (NodeList){0};
        return;
    }
}

/* Joining formulas. */

typedef struct {
    Arena *arena;
    Formula formula;
    NodeList operands;
} Joined;

static uint32_t add_term(Joined *joined, Term term)
{
    for (uint32_t i = 0; i < joined->formula.count; i++) {
        const Term *other = &joined->formula.items[i];
        if (other->kind == term.kind && other->op == term.op && other->number == term.number &&
            memcmp(other->arguments, term.arguments, sizeof term.arguments) == 0)
            return i;
    }
    list_push(joined->arena, &joined->formula, term);
    return joined->formula.count - 1;
}

static uint32_t add_operand(Joined *joined, Node *operand)
{
    uint32_t index = 0;
    while (index < joined->operands.count && joined->operands.items[index] != operand)
        index++;
    if (index == joined->operands.count)
        list_push(joined->arena, &joined->operands, operand);
    return add_term(joined, (Term){TERM_OPERAND, .arguments = {index}});
}

/* Appends the node's formula, with the term `replacement` in place of the operand `replaced`. */
static uint32_t append_formula(Joined *joined, const Node *node, const Node *replaced, uint32_t replacement)
{
    uint32_t places[MAX_TERMS] = {0};
    for (uint32_t i = 0; i < node->formula.count; i++) {
        Term term = node->formula.items[i];
        if (term.kind == TERM_OPERAND) {
            Node *operand = node->operands.items[term.arguments[0]];
            places[i] = operand == replaced ? replacement : add_operand(joined, operand);
            continue;
        }
        for (uint32_t j = 0; term.kind == TERM_OPERATOR && j < COUNT_OF(term.arguments); j++)
            term.arguments[j] = j < operator_arity(term.op) ? places[term.arguments[j]] : 0;
        places[i] = add_term(joined, term);
    }
    return places[node->formula.count - 1];
}

static void release_operands(Fusion *fusion, const Node *node)
{
    for (uint32_t i = 0; i < node->operands.count; i++)
        fusion->uses[node->operands.items[i]->index]--;
}

/* `source` is a map, whose formula is pasted in, or else the node whose own value the formula will take. */
static void absorb(Fusion *fusion, Node *node, const Node *source)
{
    Joined joined = {.arena = fusion->graph->arena};
    uint32_t value = source->kind == NODE_MAP ? append_formula(&joined, source, NULL, 0)
                                              : add_term(&joined, (Term){.kind = TERM_OWN});
    append_formula(&joined, node, source, value);
    release_operands(fusion, node);
    release_operands(fusion, source);
    node->formula = joined.formula;
    node->operands = joined.operands;
    count_mentions(fusion->uses, node->operands);
}

static void join_formulas(Fusion *fusion, Node *node)
{
    for (uint32_t i = 0; i < node->operands.count;) {
        const Node *source = node->operands.items[i++];
        if (source->kind == NODE_MAP && is_private(fusion, node, source) &&
            node->formula.count + source->formula.count <= MAX_TERMS &&
            node->operands.count + source->operands.count <= MAX_OPERANDS) {
            absorb(fusion, node, source);
            i = 0;
        }
    }
}

/* Of two candidates, as where a residual branch meets its shortcut, the later one has less to wait for. */
static void fuse_into_producer(Fusion *fusion, Node *node, const uint32_t *depths)
{
    const Node *best = NULL;
    for (uint32_t i = 0; i < node->operands.count; i++) {
        const Node *source = node->operands.items[i];
        if (source->kind > NODE_MAP && !source->formula.count && is_private(fusion, node, source) &&
            (!best || depths[source->index] > depths[best->index]))
            best = source;
    }
    if (best) {
        absorb(fusion, node, best);
        take_over(fusion, node, best);
    }
}

/* For each node, whether anything is computed from it. */
static bool *find_inner_nodes(const Fusion *fusion)
{
    const NodeList *nodes = &fusion->graph->nodes;
    bool *is_inner = arena_array(fusion->graph->arena, bool, nodes->count);
    for (uint32_t i = nodes->count; i-- > 0;) {
        const Node *node = nodes->items[i];
        for (uint32_t j = 0; fusion->uses[i] && j < node->inputs.count; j++)
            is_inner[node->inputs.items[j]->index] |= is_inner[i] || !node_moves(node);
        for (uint32_t j = 0; fusion->uses[i] && j < node->operands.count; j++)
            is_inner[node->operands.items[j]->index] = true;
    }
    return is_inner;
}

/* An exponential can be too large for a half, so it is left to a pass that writes floats. A probability can
 * be too small, and at an output there is such a pass anyway. */
static bool needs_floats(const Node *node, bool is_inner)
{
    return formula_ends_in(&node->formula, OPERATOR_exp) ||
           (!is_inner && formula_ends_in(&node->formula, OPERATOR_sigmoid));
}

static uint32_t deepest(const uint32_t *depths, NodeList nodes, uint32_t depth)
{
    for (uint32_t i = 0; i < nodes.count; i++)
        depth = depths[nodes.items[i]->index] > depth ? depths[nodes.items[i]->index] : depth;
    return depth;
}

static void drop_unused(Fusion *fusion)
{
    NodeList *nodes = &fusion->graph->nodes;
    uint32_t count = 0;
    count_uses(fusion);
    for (uint32_t i = 0; i < nodes->count; i++) {
        Node *node = nodes->items[i];
        if (fusion->uses[i] || node->kind == NODE_INPUT)
            nodes->items[node->index = count++] = node;
    }
    nodes->count = count;
}

/* Appends a node after all that it reads. `visits` is by node index: 1 + the sources that are done. */
static void append_with_sources(Arena *arena, Node *root, uint32_t *visits, NodeList *ordered)
{
    NodeList path = {0};
    if (!visits[root->index]++)
        list_push(arena, &path, root);
    while (path.count) {
        Node *node = path.items[path.count - 1];
        NodeList sources = node_sources(node);
        uint32_t next = visits[node->index]++ - 1;
        if (next == sources.count) {
            list_push(arena, ordered, node);
            path.count--;
        } else if (!visits[sources.items[next]->index]++) {
            list_push(arena, &path, sources.items[next]);
        }
    }
}

/* The importer builds nodes within the arguments of calls, which each C compiler evaluates in its own order.
 * Passes and weights follow the nodes, so a walk from the outputs gives every build the same bytes. */
static void put_in_order(Graph *graph)
{
    uint32_t *visits = arena_array(graph->arena, uint32_t, graph->nodes.count);
    graph->nodes.count = 0;
    for (uint32_t i = 0; i < graph->inputs.count; i++)
        append_with_sources(graph->arena, graph->inputs.items[i].node, visits, &graph->nodes);
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        append_with_sources(graph->arena, graph->outputs.items[i].node, visits, &graph->nodes);
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->index = i;
}

void graph_fuse(Graph *graph)
{
    put_in_order(graph);
    Node **nodes = graph->nodes.items;
    uint32_t count = graph->nodes.count, *depths = arena_array(graph->arena, uint32_t, count);
    Fusion fusion = {graph, arena_array(graph->arena, uint32_t, count),
                     arena_array(graph->arena, bool, count)};
    count_uses(&fusion);
    for (uint32_t i = 0; i < count; i++)
        if (fusion.uses[i] && nodes[i]->kind == NODE_MAP)
            fold_into_weights(&fusion, nodes[i]);
    count_uses(&fusion);
    for (uint32_t i = count; i-- > 0;)
        if (fusion.uses[i] && nodes[i]->kind == NODE_MAP)
            join_formulas(&fusion, nodes[i]);
    const bool *is_inner = find_inner_nodes(&fusion);
    for (uint32_t i = 0; i < count; i++) {
        if (fusion.uses[i] && nodes[i]->kind == NODE_MAP && !needs_floats(nodes[i], is_inner[i]))
            fuse_into_producer(&fusion, nodes[i], depths);
        depths[i] = deepest(depths, nodes[i]->operands, deepest(depths, nodes[i]->inputs, 0)) +
                    (nodes[i]->kind > NODE_MAP);
    }
    drop_unused(&fusion);
}
