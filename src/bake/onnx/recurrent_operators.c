/* LSTM, GRU and RNN, unrolled in time. One product gives the inputs' share of the gates for all times, and
 * then each time has a product of its own for the state's share. States are floats at any precision, since
 * their errors would add up. */
#include "bake/onnx/importer.h"

/* By the number of their gates. */
typedef enum { RNN = 1, GRU = 3, LSTM = 4 } CellKind;

enum { INPUT, WEIGHTS, RECURRENCE, BIASES, LENGTHS, FIRST_HIDDEN, FIRST_MEMORY, PEEPHOLES };
enum { MAX_TIMES = 2048, MAX_ACTIVATIONS = 3 };

typedef struct {
    const char *name;
    int parameters; /* alpha, or alpha and beta */
    float defaults[2];
} ActivationKind;

typedef struct {
    const char *name;
    float alpha, beta;
} Activation;

/* One direction. Its values at one time are [1, batch, size]. */
typedef struct {
    Call *call;
    int size;
    Activation activations[MAX_ACTIVATIONS];
    Node *recurrence[2]; /* [1, size, gates * size]; a GRU's last gate is apart, in the second */
    Node *late_bias;     /* a GRU's, which the reset gate may scale */
    Node *peepholes;
} Cell;

typedef struct {
    Node *hidden, *memory;
} State;

/* Activations. */

static const ActivationKind *find_activation(Graph *graph, ProtobufCBinaryData given)
{
    static const ActivationKind kinds[] = {
        {"Sigmoid", 0, {0}},         {"Tanh", 0, {0}},         {"Relu", 0, {0}},
        {"Softsign", 0, {0}},        {"Softplus", 0, {0}},     {"LeakyRelu", 1, {0.01F}},
        {"ThresholdedRelu", 1, {1}}, {"Elu", 1, {1}},          {"HardSigmoid", 2, {0.2F, 0.5F}},
        {"Affine", 2, {1, 0}},       {"ScaledTanh", 2, {1, 1}}};
    const char *name = given.len ? arena_string(graph->arena, (const char *)given.data, given.len) : "";
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(name, kinds[i].name) == 0)
            return &kinds[i];
    graph_lacks(graph, "the activation '%s' is not supported", graph_safe_name(graph->arena, name));
}

/* The alphas and the betas go in turn to those that take one. */
static void read_activations(Cell *cell, int direction, int directions)
{
    const Call *call = cell->call;
    size_t count = call->variant == RNN ? 1 : (size_t)call->variant - 1, first = (size_t)direction * count,
           used[2] = {0};
    const Onnx__AttributeProto *names = call_attribute(call, "activations");
    const Onnx__AttributeProto *lists[] = {call_attribute(call, "activation_alpha"),
                                           call_attribute(call, "activation_beta")};
    for (size_t i = 0; i < MAX_ACTIVATIONS; i++)
        cell->activations[i].name = i || call->variant == RNN ? "Tanh" : "Sigmoid";
    if (names && names->n_strings < (size_t)directions * count)
        graph_refuse(call->graph, "it needs %zu activations, but has %zu", (size_t)directions * count,
                     names->n_strings);
    for (size_t i = 0; names && i < first + count; i++) {
        const ActivationKind *kind = find_activation(call->graph, names->strings[i]);
        float values[2] = {kind->defaults[0], kind->defaults[1]};
        for (int j = 0; j < 2; j++)
            if (j < kind->parameters && lists[j] && used[j] < lists[j]->n_floats)
                values[j] = lists[j]->floats[used[j]++];
        cell->activations[i % count] = (Activation){kind->name, values[0], values[1]};
    }
}

static Node *activate(const Cell *cell, int which, Node *x)
{
    Graph *graph = cell->call->graph;
    Activation activation = cell->activations[which];
    if (strcmp(activation.name, "Affine") == 0)
        return WITH_NUMBER(graph, add, WITH_NUMBER(graph, mul, x, activation.alpha), activation.beta);
    if (strcmp(activation.name, "ScaledTanh") == 0)
        return WITH_NUMBER(graph, mul, UNARY(graph, tanh, WITH_NUMBER(graph, mul, x, activation.beta)),
                           activation.alpha);
    Onnx__AttributeProto alpha = {.name = (char *)"alpha", .f = activation.alpha},
                         beta = {.name = (char *)"beta", .f = activation.beta};
    Onnx__NodeProto proto = {.n_attribute = 2, .attribute = (Onnx__AttributeProto *[]){&alpha, &beta}};
    return CALL_AS(&((Call){graph, &proto, .opset = cell->call->opset}), activation.name, x);
}

static Node *gate(const Cell *cell, int which, Node *sums)
{
    float clip = call_float(cell->call, "clip", 0);
    return activate(cell, which, clip > 0 ? onnx_clamp(cell->call->graph, sums, -clip, clip) : sums);
}

/* One time. `given` is the input's share of the gates, with the biases. */

static Node *part(const Cell *cell, Node *gates, int first, int count)
{
    return build_slice(cell->call->graph, gates, gates->shape.rank - 1, first * cell->size,
                       count * cell->size, 1);
}

/* `sums` plus a state's share of some gates. */
static Node *add_share(const Cell *cell, Node *sums, Node *hidden, int which)
{
    Graph *graph = cell->call->graph;
    if (constant_is(hidden, 0))
        return sums;
    return BINARY(graph, add, build_precise_matmul(graph, hidden, cell->recurrence[which]), sums);
}

static Node *lstm_gate(const Cell *cell, Node *sums, int index, Node *memory)
{
    Graph *graph = cell->call->graph;
    sums = part(cell, sums, index, 1);
    return gate(cell, 0,
                cell->peepholes ? BINARY(graph, add, sums,
                                         BINARY(graph, mul, memory, part(cell, cell->peepholes, index, 1)))
                                : sums);
}

static State step_lstm(const Cell *cell, Node *given, State state)
{
    enum { IN, OUT, FORGET, CANDIDATE };
    Graph *graph = cell->call->graph;
    Node *sums = add_share(cell, given, state.hidden, 0), *in = lstm_gate(cell, sums, IN, state.memory);
    Node *forget = call_integer(cell->call, "input_forget", 0)
                       ? BINARY(graph, sub, build_number(graph, 1), in)
                       : lstm_gate(cell, sums, FORGET, state.memory);
    Node *memory = BINARY(graph, add, BINARY(graph, mul, forget, state.memory),
                          BINARY(graph, mul, in, gate(cell, 1, part(cell, sums, CANDIDATE, 1))));
    return (State){BINARY(graph, mul, lstm_gate(cell, sums, OUT, memory), activate(cell, 2, memory)), memory};
}

static State step_gru(const Cell *cell, Node *given, State state)
{
    Graph *graph = cell->call->graph;
    Node *gates = gate(cell, 0, add_share(cell, part(cell, given, 0, 2), state.hidden, 0));
    Node *update = part(cell, gates, 0, 1), *reset = part(cell, gates, 1, 1);
    Node *share = call_integer(cell->call, "linear_before_reset", 0)
                      ? BINARY(graph, mul, add_share(cell, cell->late_bias, state.hidden, 1), reset)
                      : add_share(cell, cell->late_bias, BINARY(graph, mul, reset, state.hidden), 1);
    Node *candidate = gate(cell, 1, BINARY(graph, add, share, part(cell, given, 2, 1)));
    return (State){BINARY(graph, add, candidate,
                          BINARY(graph, mul, update, BINARY(graph, sub, state.hidden, candidate))),
                   state.memory};
}

static State step(const Cell *cell, Node *given, State state)
{
    if (cell->call->variant == RNN)
        return (State){gate(cell, 0, add_share(cell, given, state.hidden, 0)), state.memory};
    return cell->call->variant == GRU ? step_gru(cell, given, state) : step_lstm(cell, given, state);
}

/* One direction. */

typedef struct {
    Node *x; /* [times, batch, inputs] */
    int directions, size;
    bool is_batch_first;
} Sequence;

/* One direction's part of an input whose first axis is the direction; zeros if it is left out. */
static Node *own_part(const Call *call, size_t index, Shape shape, int axis, int direction, const char *what)
{
    Graph *graph = call->graph;
    Node *whole = index > RECURRENCE && !call_optional(call, index)
                      ? build_constant(graph, shape, ELEMENT_FLOAT)
                      : call_shaped(call, index, shape, what);
    return build_slice(graph, build_move_axis(graph, whole, axis, 0), 0, direction, 1, 1);
}

/* Returns the inputs' share of the gates at all times. */
static Node *prepare_cell(Cell *cell, const Sequence *sequence, int direction)
{
    const Call *call = cell->call;
    Graph *graph = call->graph;
    int gates = call->variant, directions = sequence->directions, inputs = sequence->x->shape.sizes[2];
    int64_t width = (int64_t)gates * cell->size;
    Node *weights = own_part(call, WEIGHTS, SHAPE(graph, directions, width, inputs), 0, direction, "weights");
    Node *recurrence = own_part(call, RECURRENCE, SHAPE(graph, directions, width, cell->size), 0, direction,
                                "recurrent weights");
    Node *biases = own_part(call, BIASES, SHAPE(graph, directions, 2 * width), 0, direction, "biases");
    Node *late = part(cell, biases, gates, gates);
    cell->recurrence[0] = recurrence = build_move_axis(graph, recurrence, 2, 1);
    if (gates == GRU) {
        cell->recurrence[0] = part(cell, recurrence, 0, 2);
        cell->recurrence[1] = part(cell, recurrence, 2, 1);
        cell->late_bias = part(cell, late, 2, 1);
        late = build_pad(graph, part(cell, late, 0, 2), 1, 0, cell->size, PAD_FILL, 0);
    }
    if (gates == LSTM && call_optional(call, PEEPHOLES))
        cell->peepholes = own_part(call, PEEPHOLES, SHAPE(graph, directions, 3 * (int64_t)cell->size), 0,
                                   direction, "peepholes");
    read_activations(cell, direction, directions);
    weights = build_move_axis(graph, build_reshape(graph, weights, SHAPE(graph, width, inputs)), 1, 0);
    return BINARY(graph, add, build_matmul(graph, sequence->x, weights),
                  BINARY(graph, add, part(cell, biases, 0, gates), late));
}

/* `during` while a sequence lasts, and `after` once it has ended. */
static Node *until_end(const Call *call, int time, Node *during, Node *after)
{
    Graph *graph = call->graph;
    if (!call_optional(call, LENGTHS))
        return during;
    int batch = during->shape.sizes[1];
    Node *lengths = build_reshape(graph, call_shaped(call, LENGTHS, SHAPE(graph, batch), "lengths"),
                                  SHAPE(graph, batch, 1));
    Node *lasts = BINARY(graph, less, build_number(graph, time), lengths);
    return constant_is(lasts, 1) ? during : SELECT(graph, lasts, during, after);
}

/* Gives [times, 1, batch, size], and the last state. */
static Node *run_direction(Call *call, const Sequence *sequence, int direction, bool is_reversed,
                           State *state)
{
    Graph *graph = call->graph;
    Cell cell = {call, .size = sequence->size};
    int times = sequence->x->shape.sizes[0], batch = sequence->x->shape.sizes[1],
        axis = sequence->is_batch_first;
    Shape first = axis ? SHAPE(graph, batch, sequence->directions, cell.size)
                       : SHAPE(graph, sequence->directions, batch, cell.size);
    Node *given = prepare_cell(&cell, sequence, direction), **outputs = graph_array(graph, Node *, times);
    *state = (State){own_part(call, FIRST_HIDDEN, first, axis, direction, "first states"),
                     own_part(call, FIRST_MEMORY, first, axis, direction, "first states")};
    for (int i = 0; i < times; i++) {
        int time = is_reversed ? times - 1 - i : i;
        State next = step(&cell, build_slice(graph, given, 0, time, 1, 1), *state);
        outputs[time] = until_end(call, time, next.hidden, build_number(graph, 0));
        state->hidden = graph_keep_precise(graph, until_end(call, time, next.hidden, state->hidden));
        state->memory = graph_keep_precise(graph, until_end(call, time, next.memory, state->memory));
    }
    /* As in ONNX Runtime, an empty sequence leaves zeros, and not its first state. */
    state->hidden = until_end(call, 0, state->hidden, build_number(graph, 0));
    state->memory = until_end(call, 0, state->memory, build_number(graph, 0));
    return build_reshape(graph, build_concat(graph, outputs, (uint32_t)times, 0),
                         SHAPE(graph, times, 1, batch, cell.size));
}

static Node *recurrent(Call *call)
{
    enum { FORWARD, REVERSE, BOTH };
    Graph *graph = call->graph;
    int way = CALL_CHOICE(call, "direction", "forward", "reverse", "bidirectional"),
        batch_axis = !call_integer(call, "layout", 0);
    Sequence sequence = {build_move_axis(graph, call_ranked(call, INPUT, 3), batch_axis, 1),
                         way == BOTH ? 2 : 1,
                         graph_size(graph, call_integer(call, "hidden_size",
                                                        call_ranked(call, RECURRENCE, 3)->shape.sizes[2])),
                         !batch_axis};
    if (!shape_count(sequence.x->shape) || !sequence.size)
        graph_refuse(graph, "its sequence or its state is empty");
    if (sequence.x->shape.sizes[0] > MAX_TIMES)
        graph_exceeds(graph,
                      "a sequence of %d is too long to unroll: the limit is %d. Feed it in parts, with "
                      "ShoalBakeOptions.states",
                      sequence.x->shape.sizes[0], MAX_TIMES);
    Node *outputs[2], *hidden[2], *memory[2];
    uint32_t count = (uint32_t)sequence.directions;
    for (int i = 0; i < sequence.directions; i++) {
        State last;
        outputs[i] = run_direction(call, &sequence, i, way == REVERSE || i, &last);
        hidden[i] = last.hidden;
        memory[i] = last.memory;
    }
    call_give(call, 1, build_move_axis(graph, build_concat(graph, hidden, count, 0), 1, batch_axis), 0);
    if (call->variant == LSTM)
        call_give(call, 2, build_move_axis(graph, build_concat(graph, memory, count, 0), 1, batch_axis), 0);
    return build_move_axis(graph, build_concat(graph, outputs, count, 1), 2, 2 * batch_axis);
}

const OnnxOperator onnx_recurrent_operators[] = {
    {"GRU", recurrent, GRU}, {"LSTM", recurrent, LSTM}, {"RNN", recurrent, RNN}, {0}};
