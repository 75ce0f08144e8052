/* Attention, and what comes with it. Attention and RotaryEmbedding work on [batch, heads, tokens, size]. */
#include "bake/onnx/importer.h"

#include <float.h>
#include <math.h>

/* Heads. */

/* An input of three axes has its heads side by side in the last, and an attribute says how many. */
static Node *split_heads(const Call *call, size_t index, const char *attribute)
{
    Graph *graph = call->graph;
    if (call_input(call, 0)->shape.rank != 3)
        return call_ranked(call, index, 4);
    Node *x = call_ranked(call, index, 3);
    const int *sizes = x->shape.sizes;
    int64_t heads = call_integer(call, attribute, 0);
    if (heads < 1 || sizes[2] % heads)
        graph_refuse(graph, "'%s' is %lld, which does not divide %d channels into heads", attribute,
                     (long long)heads, sizes[2]);
    return build_move_axis(
        graph, build_reshape(graph, x, SHAPE(graph, sizes[0], sizes[1], heads, sizes[2] / heads)), 2, 1);
}

static Node *join_heads(const Call *call, Node *y)
{
    Graph *graph = call->graph;
    const int *sizes = y->shape.sizes;
    if (call_input(call, 0)->shape.rank != 3)
        return y;
    return build_reshape(graph, build_move_axis(graph, y, 1, 2),
                         SHAPE(graph, sizes[0], sizes[2], sizes[1] * sizes[3]));
}

/* Attention. */

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };

/* The keys or the values, after those of the past, and with each head as often as queries share it. */
static Node *cached(Call *call, size_t index, Shape queries)
{
    Graph *graph = call->graph;
    Node *x = split_heads(call, index, "kv_num_heads"), *past = call_optional(call, index - KEYS + PAST_KEYS);
    x = call_give(
        call, index,
        past ? build_concat(graph, (Node *[]){call_ranked(call, index - KEYS + PAST_KEYS, 4), x}, 2, 2) : x,
        0);
    int heads = x->shape.sizes[1], *indices = graph_array(graph, int, queries.sizes[1]);
    if (!heads || queries.sizes[1] % heads || x->shape.sizes[0] != queries.sizes[0])
        graph_refuse(graph, "queries of %s cannot share keys or values of %s",
                     shape_text(graph->arena, queries), shape_text(graph->arena, x->shape));
    for (int i = 0; i < queries.sizes[1]; i++)
        indices[i] = i / (queries.sizes[1] / heads);
    return build_take(graph, x, 1, indices, queries.sizes[1], 0);
}

static Node *both(Graph *graph, Node *a, Node *b)
{
    return a ? BINARY(graph, mul, a, b) : b;
}

/* Which keys each query may see, by their places alone; NULL for all. */
static Node *visible_keys(const Call *call, Shape scores)
{
    Graph *graph = call->graph;
    Node *keys = build_count(graph, scores.sizes[3], 3, 4), *visible = NULL,
         *past = call_optional(call, PAST_KEYS);
    /* The first query's place among the keys. */
    Node *first = build_number(graph, past ? past->shape.sizes[2] : 0);
    if (call_optional(call, KEY_COUNTS)) {
        Node *counts = call_shaped(call, KEY_COUNTS, SHAPE(graph, scores.sizes[0]), "counts of keys");
        counts = build_reshape(graph, counts, SHAPE(graph, scores.sizes[0], 1, 1, 1));
        visible = BINARY(graph, less, keys, counts);
        first = past ? first : WITH_NUMBER(graph, sub, counts, scores.sizes[2]);
    }
    int64_t behind = call_integer(call, "left_window_size", -1);
    int64_t ahead = call_integer(call, "is_causal", 0) ? 0 : call_integer(call, "right_window_size", -1);
    if (behind < 0 && ahead < 0)
        return visible;
    Node *lead =
        BINARY(graph, sub, keys, BINARY(graph, add, first, build_count(graph, scores.sizes[2], 2, 4)));
    graph_keep_precise(graph, lead);
    visible = ahead < 0 ? visible : both(graph, visible, WITH_NUMBER(graph, less, lead, (double)ahead + 1));
    return behind < 0
               ? visible
               : both(graph, visible, BINARY(graph, less, build_number(graph, -(double)behind - 1), lead));
}

/* What is added to the scores, or NULL. Keys past the end of a short mask are hidden. `sees_any` is for each
 * query. */
static Node *score_bias(const Call *call, Shape scores, Node **sees_any)
{
    Graph *graph = call->graph;
    Node *mask = call_optional(call, MASK), *visible = visible_keys(call, scores),
         *bias = build_number(graph, 0);
    if (mask) {
        mask = build_reshape(graph, mask, shape_with_rank(mask->shape, 4));
        int last = mask->shape.rank - 1, missing = scores.sizes[3] - mask->shape.sizes[last];
        if (missing > 0 && (call->opset >= 24 || mask->shape.sizes[last] > 1)) {
            Node *is_given =
                WITH_NUMBER(graph, less, build_count(graph, scores.sizes[3], 3, 4), mask->shape.sizes[last]);
            visible = both(graph, visible, is_given);
            mask = build_pad(graph, mask, last, 0, missing, PAD_FILL, 0);
        }
        call_check_fit(call, mask->shape, scores, "masks");
        bias = mask->type == ELEMENT_BOOL ? bias : build_retype(graph, mask, ELEMENT_FLOAT);
        visible = both(
            graph, visible,
            mask->type == ELEMENT_BOOL ? mask : UNARY(graph, not, WITH_NUMBER(graph, less, bias, -FLT_MAX)));
    }
    if (!visible)
        return NULL;
    *sees_any = build_reduce(graph, visible, REDUCE_MAX, 1U << 3);
    return SELECT(graph, visible, bias, build_number(graph, -FLT_MAX));
}

/* The fourth output, which is one of the scores' stages. */
static void give_scores(Call *call, Node *const stages[4], bool has_bias)
{
    Graph *graph = call->graph;
    int64_t stage = call_integer(call, "qk_matmul_output_mode", 0);
    if (call->proto->n_output < 4 || !*call->proto->output[3])
        return;
    if (stage < 0 || stage > 3)
        graph_refuse(graph, "there is no qk_matmul_output_mode %lld", (long long)stage);
    if ((stage == 1 || stage == 2) && call->opset < 25 &&
        (has_bias || (stage == 1 && stages[1] != stages[0])))
        graph_lacks(graph, "releases of ONNX disagree on qk_matmul_output_mode %lld before opset 25",
                    (long long)stage);
    call_give(call, 3, stages[stage], 0);
}

/* A query that may see no key gives zeros. */
static Node *unless_blind(Graph *graph, Node *x, Node *sees_any)
{
    return !sees_any || constant_is(sees_any, 1) ? x : SELECT(graph, sees_any, x, build_number(graph, 0));
}

static Node *attention(Call *call)
{
    Graph *graph = call->graph;
    if (!call_optional(call, PAST_KEYS) != !call_optional(call, PAST_VALUES))
        graph_refuse(graph, "past keys and past values must come together");
    Node *queries = split_heads(call, QUERIES, "q_num_heads"), *sees_any = NULL, *stages[4];
    Node *keys = cached(call, KEYS, queries->shape), *values = cached(call, VALUES, queries->shape);
    float scale = call_float(call, "scale", 1 / sqrtf(fmaxf((float)queries->shape.sizes[3], 1))),
          cap = call_float(call, "softcap", 0);
    stages[0] =
        WITH_NUMBER(graph, mul, build_matmul(graph, queries, build_move_axis(graph, keys, 3, 2)), scale);
    stages[1] =
        cap > 0 ? WITH_NUMBER(graph, mul, UNARY(graph, tanh, WITH_NUMBER(graph, div, stages[0], cap)), cap)
                : stages[0];
    Node *bias = score_bias(call, stages[0]->shape, &sees_any);
    stages[2] = bias ? BINARY(graph, add, stages[1], bias) : stages[1];
    Node *weights = onnx_softmax(graph, stages[2], 1U << 3);
    stages[3] = unless_blind(graph, weights, sees_any);
    give_scores(call, stages, bias);
    return join_heads(call, unless_blind(graph, build_matmul(graph, weights, values), sees_any));
}

/* IsNaN. PyTorch's exports ask it of attention's softmax, so that a query that may see no key gives zeros.
 * Shaders keep neither NaN nor infinity, so the answer is worked out from the mask, and is usually a
 * constant. */

static Node *map_argument(Graph *graph, const Node *map, uint32_t index)
{
    const Term *term = &map->formula.items[index];
    return term->kind == TERM_OPERAND ? map->operands.items[term->arguments[0]]
                                      : build_number(graph, term->number);
}

/* Where scores are minus infinity. Only a mask makes them so; a product never does. */
static Node *hidden_scores(Graph *graph, Node *scores, int depth);

static Node *hidden_argument(Graph *graph, const Node *map, uint32_t index, int depth)
{
    return hidden_scores(graph, map_argument(graph, map, index), depth - 1);
}

static Node *hidden_in_map(Graph *graph, const Node *map, int depth)
{
    const Formula *formula = &map->formula;
    if (formula_ends_in(formula, OPERATOR_select))
        return SELECT(graph, map_argument(graph, map, 0), hidden_argument(graph, map, 1, depth),
                      hidden_argument(graph, map, 2, depth));
    if (formula_ends_in(formula, OPERATOR_add) || formula_ends_in(formula, OPERATOR_mul))
        return BINARY(graph, max, hidden_argument(graph, map, 0, depth),
                      hidden_argument(graph, map, 1, depth));
    if (formula_ends_in(formula, OPERATOR_sub) || formula_ends_in(formula, OPERATOR_div))
        return hidden_argument(graph, map, 0, depth);
    return build_number(graph, 0);
}

static Node *hidden_scores(Graph *graph, Node *scores, int depth)
{
    if (scores->kind == NODE_MATMUL || scores->kind == NODE_CONV)
        return build_number(graph, 0);
    if (scores->kind == NODE_MAP && depth)
        return hidden_in_map(graph, scores, depth);
    if ((scores->kind != NODE_RESHAPE && scores->kind != NODE_TRANSPOSE && scores->kind != NODE_TAKE) ||
        !depth)
        return WITH_NUMBER(graph, less, scores, -FLT_MAX);
    Node *input = scores->inputs.items[0], *hidden = hidden_scores(graph, input, depth - 1);
    if (constant_is_uniform(hidden) && (scores->kind != NODE_TAKE || isfinite(scores->take.fill)))
        return build_number(graph, node_value(hidden, 0));
    hidden = build_expand(graph, hidden, input->shape);
    if (scores->kind == NODE_TAKE)
        return build_take(graph, hidden, scores->take.axis, scores->take.indices,
                          scores->shape.sizes[scores->take.axis], scores->take.fill < -FLT_MAX);
    return scores->kind == NODE_RESHAPE ? build_reshape(graph, hidden, scores->shape)
                                        : build_transpose(graph, hidden, scores->permutation);
}

static Node *is_not_a_number(Call *call)
{
    enum { MAX_DEPTH = 10 };
    Graph *graph = call->graph;
    Node *x = call_input(call, 0);
    const TensorFacts *facts = &call->input_facts[0];
    if (x->kind == NODE_CONSTANT || !facts->scores)
        return UNARY(graph, is_nan, x);
    Node *visible = UNARY(graph, not, hidden_scores(graph, facts->scores, MAX_DEPTH));
    visible = build_reshape(graph, visible, shape_with_rank(visible->shape, x->shape.rank));
    return build_expand(graph, UNARY(graph, not, build_reduce(graph, visible, REDUCE_MAX, facts->score_axes)),
                        x->shape);
}

/* RotaryEmbedding. */

/* [batch or 1, 1, tokens, pairs]: the cosines or the sines. */
static Node *rotations(const Call *call, size_t index, Shape x, int pairs)
{
    Graph *graph = call->graph;
    Node *positions = call_optional(call, 3), *table = call_ranked(call, index, positions ? 2 : 3);
    if (positions)
        table = call_as(&(Call){graph, &(Onnx__NodeProto){.n_attribute = 0}, .opset = call->opset}, "Gather",
                        (Node *[]){table, call_ranked(call, 3, 2)}, 2);
    const int *sizes = table->shape.sizes;
    if ((sizes[0] != 1 && sizes[0] != x.sizes[0]) || sizes[1] != x.sizes[2] || sizes[2] != pairs)
        graph_refuse(graph, "it needs %dx%dx%d cosines and sines, not %s", x.sizes[0], x.sizes[2], pairs,
                     shape_text(graph->arena, table->shape));
    return build_reshape(graph, table, SHAPE(graph, sizes[0], 1, sizes[1], pairs));
}

/* Each channel becomes itself times a cosine, plus its partner times a sine. Past those that turn, the
 * cosine is 1 and the sine 0. */
static Node *rotary_embedding(Call *call)
{
    Graph *graph = call->graph;
    Node *x = split_heads(call, 0, "num_heads");
    int size = x->shape.sizes[3];
    int64_t given = call_integer(call, "rotary_embedding_dim", 0), turned = given ? given : size;
    if (turned < 2 || turned > size || turned % 2)
        graph_refuse(graph, "it cannot turn %lld of a head's %d channels in pairs", (long long)turned, size);
    bool is_interleaved = call_integer(call, "interleaved", 0);
    int pairs = (int)turned / 2, *partners = graph_array(graph, int, size),
        *angles = graph_array(graph, int, size);
    Node *signs = build_constant(graph, SHAPE(graph, size), ELEMENT_FLOAT);
    for (int i = 0; i < size; i++) {
        partners[i] = i >= turned ? i : is_interleaved ? i ^ 1 : (i + pairs) % (2 * pairs);
        angles[i] = i >= turned ? TAKE_FILL : is_interleaved ? i / 2 : i % pairs;
        constant_set(signs, i, partners[i] > i ? -1 : 1);
    }
    Node *cosines = build_take(graph, rotations(call, 1, x->shape, pairs), 3, angles, size, 1);
    Node *sines =
        BINARY(graph, mul, build_take(graph, rotations(call, 2, x->shape, pairs), 3, angles, size, 0), signs);
    Node *crossed = BINARY(graph, mul, build_take(graph, x, 3, partners, size, 0), sines);
    return join_heads(call, BINARY(graph, add, BINARY(graph, mul, x, cosines), crossed));
}

const OnnxOperator onnx_attention_operators[] = {{"Attention", attention, 0},
                                                 {"IsNaN", is_not_a_number, 0},
                                                 {"RotaryEmbedding", rotary_embedding, 0},
                                                 {0}};
