/* A shader's instructions as ONNX nodes, with every call inlined.
 *
 * Integers are int32, which wraps, and are cast only for the ops that need them unsigned. What ONNX or its
 * runtime lacks is first rewritten in the IR (graph_expand.c), so that most of the rest is one node for one
 * instruction. */
#include "back/tensor/dataflow.h"

#include "ir/builder.h"
#include "pass/rates.h"
#include "pass/runner.h"

#include <math.h>
#include <sys/param.h>

/* How many operations after a sine its last bit can still turn into a jump. */
enum { HASH_DEPTH = 4 };

/* For each value, whether a jump or an exact comparison follows within so many operations. */
static uint8_t *find_sensitive_values(const Function *function, Arena *arena)
{
    uint8_t *reach = arena_array(arena, uint8_t, function->insts.count);
    for (Value at = function->insts.count; at-- > 0;) {
        const Inst *inst = ir_inst(function, at);
        const Value *x = ir_operands(function, at);
        bool jumps = inst->op == OP_floor || inst->op == OP_asint || (inst->op == OP_feq && x[0] != x[1]);
        bool passes_on =
            (op_has(inst->op, FOUR_RULES) || inst->op == OP_fneg || inst->op == OP_fabs) && reach[at];
        uint8_t given = jumps ? HASH_DEPTH : passes_on ? reach[at] - 1 : 0;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            reach[x[i]] = MAX(reach[x[i]], given);
    }
    return reach;
}

/* Arithmetic does not promise to keep a NaN's bits, so only floats that are merely moved can carry them. */
static void find_kept_bits(const Function *function, Dataflow *flow)
{
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Op source = ir_inst(function, ir_operands(function, at)[i])->op;
            flow->keeps_bits |=
                source == OP_asfloat && (inst->op == OP_select || op_has(inst->op, CONTROL_FLOW));
            flow->reads_kept_bits |= inst->op == OP_asint && (source == OP_select || source == OP_word ||
                                                              source == OP_param || source == OP_result);
        }
    }
}

/* Instructions */

typedef struct {
    GraphScope *scope;
    Dataflow *flow;
    const Module *module;
    const Function *function;
    const bool *is_varying;
    const uint8_t *is_sensitive;
    Extent lanes;
    Wire *wires;  /* by value */
    Wire *tables; /* by variable */
    ShoalError *error;
} Translator;

static const Element elements[] = {[TYPE_F] = AS_FLOAT, [TYPE_I] = AS_INT32, [TYPE_B] = AS_BOOL};

/* clang-format off */
static const char *const node_ops[OP_COUNT] = {
    [OP_fadd] = "Add", [OP_fsub] = "Sub", [OP_fmul] = "Mul", [OP_fdiv] = "Div", [OP_fneg] = "Neg",
    [OP_fabs] = "Abs", [OP_fmin] = "Min", [OP_fmax] = "Max", [OP_sqrt] = "Sqrt",
    [OP_floor] = "Floor", [OP_ceil] = "Ceil", [OP_round] = "Round",
    [OP_sin] = "Sin", [OP_cos] = "Cos", [OP_tan] = "Tan", [OP_asin] = "Asin", [OP_acos] = "Acos",
    [OP_atan] = "Atan", [OP_sinh] = "Sinh", [OP_cosh] = "Cosh", [OP_tanh] = "Tanh", [OP_asinh] = "Asinh",
    [OP_acosh] = "Acosh", [OP_atanh] = "Atanh", [OP_exp] = "Exp", [OP_log] = "Log", [OP_pow] = "Pow",
    [OP_iadd] = "Add", [OP_isub] = "Sub", [OP_imul] = "Mul", [OP_sdiv] = "Div", [OP_smin] = "Min", [OP_smax] = "Max",
    [OP_iand] = "BitwiseAnd", [OP_ior] = "BitwiseOr", [OP_ixor] = "BitwiseXor",
    [OP_feq] = "Equal", [OP_flt] = "Less", [OP_fle] = "LessOrEqual", [OP_ieq] = "Equal", [OP_slt] = "Less",
    [OP_and] = "And", [OP_or] = "Or", [OP_xor] = "Xor", [OP_not] = "Not", [OP_select] = "Where",
};
/* clang-format on */

static Wire operand(const Translator *t, Value at, uint32_t index)
{
    Value value = ir_operands(t->function, at)[index];
    const Inst *inst = ir_inst(t->function, value);
    return inst->op == OP_const ? dataflow_scalar(t->flow, elements[inst->type], inst->imm) : t->wires[value];
}

static Wire unsigned_operand(const Translator *t, Value at, uint32_t index, Element element)
{
    uint32_t bits;
    if (ir_is_const(t->function, ir_operands(t->function, at)[index], &bits))
        return dataflow_scalar(t->flow, element, bits);
    return dataflow_cast(t->flow, dataflow_cast(t->flow, operand(t, at, index), AS_UINT32), element);
}

static Wire unsigned_op(const Translator *t, Value at, const char *op, Element operands, Element result,
                        Attribute attribute)
{
    Wire x = unsigned_operand(t, at, 0, operands), y = unsigned_operand(t, at, 1, operands);
    return dataflow_with(t->flow, op, result, (Wire[]){x, y}, 2, attribute);
}

static Wire shift(const Translator *t, Value at, const char *direction)
{
    return dataflow_cast(
        t->flow,
        unsigned_op(t, at, "BitShift", AS_UINT32, AS_UINT32, (Attribute){"direction", .text = direction}),
        AS_INT32);
}

static Wire read_uniform(const Translator *t, Value at)
{
    const Inst *inst = ir_inst(t->function, at);
    const TensorInput *input = &t->scope->program->inputs.items[inst->imm];
    uint32_t element = ir_inst(t->function, ir_operands(t->function, at)[0])->imm,
             stride = tensor_input_size(input);
    Dataflow *flow = t->flow;
    Wire *known = &t->scope->elements[inst->imm][element];
    if (*known)
        return *known;
    DataflowBlock *current = flow->current;
    flow->current = &flow->root;
    *known = t->scope->inputs[inst->imm];
    for (uint32_t axis = 0; axis < input->rank; axis++) {
        stride /= input->shape[axis];
        *known = dataflow_gather(flow, *known,
                                 dataflow_scalar(flow, AS_INT64, element / stride % input->shape[axis]), 0);
    }
    *known = dataflow_cast(flow, *known, elements[inst->type]);
    flow->current = current;
    return *known;
}

static Wire look_up(const Translator *t, Wire memory, Wire index)
{
    Wire value = dataflow_gather(t->flow, memory, index, 0);
    dataflow_tensor(t->flow, value)->is_wide = dataflow_tensor(t->flow, index)->is_wide;
    return value;
}

static Wire read_table(const Translator *t, Value at)
{
    const Inst *inst = ir_inst(t->function, at);
    const Variable *table = &t->module->variables.items[inst->imm];
    Wire *wire = &t->tables[2 * inst->imm + (inst->type == TYPE_F)];
    if (!*wire)
        *wire = dataflow_constant(t->flow, inst->type == TYPE_F ? AS_FLOAT : AS_INT32,
                                  (Extent){1, {table->size}}, table->contents);
    return dataflow_cast(t->flow, look_up(t, *wire, operand(t, at, 0)), elements[inst->type]);
}

static Wire derivative(const Translator *t, Value at)
{
    const Inst *inst = ir_inst(t->function, at);
    Dataflow *flow = t->flow;
    Wire x = operand(t, at, 0), sides[2];
    if (!dataflow_tensor(flow, x)->is_wide)
        return dataflow_scalar(flow, AS_FLOAT, 0);
    x = dataflow_reshape(flow, x, (Extent){2, {-1, 4}});
    int64_t step = inst->op == OP_ddx ? 1 : 2, corners[4];
    for (int64_t side = 0; side < 2; side++) {
        for (int64_t lane = 0; lane < 4; lane++)
            corners[lane] = (inst->imm & DERIVATIVE_COARSE ? 0 : lane & (3 - step)) + side * step;
        sides[side] =
            dataflow_gather(flow, x, dataflow_constant(flow, AS_INT64, (Extent){1, {4}}, corners), 1);
    }
    return dataflow_reshape(flow, dataflow_binary(flow, "Sub", sides[1], sides[0]), (Extent){1, {-1}});
}

static Wire any_lane(const Translator *t, Wire mask)
{
    Dataflow *flow = t->flow;
    if (!dataflow_tensor(flow, mask)->is_wide)
        return mask;
    Wire most = dataflow_with(flow, "ReduceMax", AS_INT32, (Wire[]){dataflow_cast(flow, mask, AS_INT32)}, 1,
                              (Attribute){"keepdims", .number = 0});
    dataflow_tensor(flow, most)->is_wide = false;
    return dataflow_cast(flow, most, AS_BOOL);
}

static Wire double_scalar(Dataflow *flow, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return dataflow_scalar(flow, AS_DOUBLE, bits);
}

/* Doubles make it exact at powers of two. */
static Wire logarithm2(Dataflow *flow, Wire x)
{
    Wire natural = dataflow_unary(flow, "Log", dataflow_cast(flow, x, AS_DOUBLE));
    return dataflow_cast(flow, dataflow_binary(flow, "Mul", natural, double_scalar(flow, M_LOG2E)), AS_FLOAT);
}

/* ONNX Runtime's last bit depends on where in a tensor a float lies, and a hash would magnify it. Old ones
 * have no Cos for doubles, so that is 1 - 2 sin(x / 2)^2. */
static Wire steady_wave(Dataflow *flow, Op op, Wire x)
{
    x = dataflow_cast(flow, x, AS_DOUBLE);
    if (op == OP_sin)
        return dataflow_cast(flow, dataflow_unary(flow, "Sin", x), AS_FLOAT);
    Wire sine = dataflow_unary(flow, "Sin", dataflow_binary(flow, "Mul", x, double_scalar(flow, .5)));
    Wire twice = dataflow_binary(flow, "Mul", sine, dataflow_binary(flow, "Add", sine, sine));
    return dataflow_cast(flow, dataflow_binary(flow, "Sub", double_scalar(flow, 1), twice), AS_FLOAT);
}

/* Old runtimes refine an estimate, which makes a NaN of infinity and can fall just short of a whole root. */
static Wire square_root(const Translator *t, Value at)
{
    Dataflow *flow = t->flow;
    Wire x = operand(t, at, 0), infinity = dataflow_scalar(flow, AS_FLOAT, float_bits(INFINITY));
    if (t->is_sensitive[at] && !t->scope->program->options.lower_math)
        return dataflow_cast(flow, dataflow_unary(flow, "Sqrt", dataflow_cast(flow, x, AS_DOUBLE)), AS_FLOAT);
    Wire is_infinite = dataflow_add(flow, "Equal", AS_BOOL, (Wire[]){x, infinity}, 2)->output;
    Wire choice[] = {is_infinite, infinity, dataflow_unary(flow, "Sqrt", x)};
    return dataflow_add(flow, "Where", AS_FLOAT, choice, 3)->output;
}

static Wire cast_bits(const Translator *t, Value at)
{
    Dataflow *flow = t->flow;
    Element element = elements[ir_inst(t->function, at)->type];
    Wire x = operand(t, at, 0);
    if (!t->scope->program->options.bit_cast)
        return element == AS_FLOAT ? tensor_graph_from_bits(flow, x) : tensor_graph_to_bits(flow, x);
    flow->opset = MAX(flow->opset, OPSET_BIT_CAST);
    return dataflow_with(flow, "BitCast", element, &x, 1, (Attribute){"to", .number = element});
}

static Wire plain_node(const Translator *t, Value at)
{
    const Inst *inst = ir_inst(t->function, at);
    if (!node_ops[inst->op]) {
        ir_fail_op(t->module, inst, "ONNX", t->error);
        return dataflow_scalar(t->flow, elements[inst->type], 0);
    }
    Wire inputs[3];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        inputs[i] = operand(t, at, i);
    return dataflow_add(t->flow, node_ops[inst->op], elements[inst->type], inputs, inst->operand_count)
        ->output;
}

static Wire bitwise(const Translator *t, Value at)
{
    uint32_t mask;
    bool keeps_low_bits = ir_inst(t->function, at)->op == OP_iand &&
                          ir_is_const(t->function, ir_operands(t->function, at)[1], &mask) &&
                          !(mask & (mask + 1));
    if (keeps_low_bits) {
        Wire divisor = dataflow_scalar(t->flow, AS_UINT32, mask + 1);
        return dataflow_cast(t->flow,
                             dataflow_binary(t->flow, "Mod", unsigned_operand(t, at, 0, AS_UINT32), divisor),
                             AS_INT32);
    }
    t->flow->opset = MAX(t->flow->opset, OPSET_BITWISE);
    return plain_node(t, at);
}

static Wire translate_inst(const Translator *t, Value at)
{
    const Inst *inst = ir_inst(t->function, at);
    Dataflow *flow = t->flow;
    Element element = elements[inst->type];
    switch (inst->op) {
    case OP_uniform: return read_uniform(t, at);
    case OP_table: return read_table(t, at);
    case OP_word: return look_up(t, t->scope->memories[inst->imm], operand(t, at, 0));
    case OP_sin:
    case OP_cos:
        return t->is_sensitive[at] ? steady_wave(flow, inst->op, operand(t, at, 0)) : plain_node(t, at);
    case OP_sqrt: return square_root(t, at);
    case OP_log2: return logarithm2(flow, operand(t, at, 0));
    case OP_udiv:
        return dataflow_cast(flow, unsigned_op(t, at, "Div", AS_INT64, AS_INT64, (Attribute){0}), AS_INT32);
    case OP_ult: return unsigned_op(t, at, "Less", AS_INT64, AS_BOOL, (Attribute){0});
    case OP_shl: return shift(t, at, "LEFT");
    case OP_ushr: return shift(t, at, "RIGHT");
    case OP_iand:
    case OP_ior:
    case OP_ixor: return bitwise(t, at);
    case OP_stof:
    case OP_ftos: return dataflow_cast(flow, operand(t, at, 0), element);
    case OP_utof: return dataflow_cast(flow, unsigned_operand(t, at, 0, AS_UINT32), element);
    case OP_asfloat:
    case OP_asint: return cast_bits(t, at);
    case OP_ddx:
    case OP_ddy: return derivative(t, at);
    case OP_any: return any_lane(t, operand(t, at, 0));
    default: return plain_node(t, at);
    }
}

static void translate_loop(const Translator *t, Value loop);

static void translate_range(const Translator *t, Value first, Value last)
{
    for (Value at = first; at < last; at = ir_skip(t->function, at)) {
        const Inst *inst = ir_inst(t->function, at);
        if (inst->op == OP_loop) {
            translate_loop(t, at);
        } else if (inst->op != OP_const && inst->op != OP_param) {
            t->wires[at] = translate_inst(t, at);
            DataflowTensor *tensor = dataflow_tensor(t->flow, t->wires[at]);
            if (inst->name && !tensor->name && tensor->block)
                tensor->name = t->module->names.items[inst->name];
        }
    }
}

/* Loops. ONNX tests before the first turn and after each one. A test near the top of the body is moved there
 * by repeating the code before it. With a test at the bottom, the results are carried along as well. */

static Extent extent_of(const Translator *t, Value value)
{
    return t->is_varying[value] ? t->lanes : (Extent){0};
}

/* A carried tensor must have the same shape on every turn. */
static Wire conform(const Translator *t, Wire wire, Value value)
{
    if (!t->is_varying[value] || dataflow_tensor(t->flow, wire)->is_wide)
        return wire;
    wire = dataflow_binary(t->flow, "Expand", wire, dataflow_sizes(t->flow, t->lanes));
    dataflow_tensor(t->flow, wire)->is_wide = true;
    return wire;
}

typedef struct {
    Value value; /* the parameter or result that it stands for */
    Value user;  /* its next value is an operand of this, */
    uint32_t operand;
} Carried;

typedef struct {
    Value loop, test, exit, end;
    bool tests_last;
    LIST(Carried) carried;
    uint32_t *sources; /* with a test at the bottom, the carried tensor that holds each result */
} LoopShape;

static LoopShape shape_of(const Translator *t, Value loop)
{
    const Function *function = t->function;
    LoopShape shape = {loop, tensor_loop_test(function, loop), .end = ir_inst(function, loop)->imm,
                       .tests_last = true};
    shape.exit = loop_next_exit(function, loop, shape.test);
    for (Value at = ir_skip(function, shape.test); at < shape.end; at++)
        shape.tests_last &= ir_inst(function, at)->op == OP_const;
    uint32_t params = ir_inst(function, loop)->operand_count,
             results = ir_inst(function, shape.exit)->operand_count;
    for (uint32_t i = 0; i < params; i++)
        list_push(&t->flow->arena, &shape.carried, (Carried){loop + 1 + i, shape.end, i});
    shape.sources = arena_array(&t->flow->arena, uint32_t, results);
    for (uint32_t i = 0; shape.tests_last && i < results; i++) {
        uint32_t same = 0;
        while (same < params &&
               (ir_operands(function, shape.end)[same] != ir_operands(function, shape.exit)[i] ||
                t->is_varying[loop + 1 + same] != t->is_varying[shape.end + 1 + i]))
            same++;
        shape.sources[i] = same < params ? same : shape.carried.count;
        if (same == params)
            list_push(&t->flow->arena, &shape.carried, (Carried){shape.end + 1 + i, shape.exit, i});
    }
    return shape;
}

static void run_to_test(const Translator *t, const LoopShape *shape, const Wire *carried)
{
    memcpy(t->wires + shape->loop + 1, carried,
           ir_inst(t->function, shape->loop)->operand_count * sizeof *carried);
    translate_range(t, shape->loop + 1, shape->test);
}

static Wire goes_on(const Translator *t, const LoopShape *shape)
{
    Value is_idle = ir_operands(t->function, shape->test)[0];
    return ir_inst(t->function, is_idle)->op == OP_not ? operand(t, is_idle, 0)
                                                       : dataflow_unary(t->flow, "Not", t->wires[is_idle]);
}

static DataflowBlock *translate_body(const Translator *t, const LoopShape *shape)
{
    Dataflow *flow = t->flow;
    DataflowBlock *outer = flow->current, *body = flow->current = arena_new(&flow->arena, DataflowBlock);
    Wire *carried = arena_array(&flow->arena, Wire, shape->carried.count);
    dataflow_input(flow, "turn", AS_INT64, (Extent){0});
    dataflow_input(flow, "goes_on", AS_BOOL, (Extent){0});
    for (uint32_t i = 0; i < shape->carried.count; i++) {
        Value value = shape->carried.items[i].value;
        const Inst *inst = ir_inst(t->function, value);
        carried[i] = dataflow_input(flow, t->module->names.items[inst->name], elements[inst->type],
                                    extent_of(t, value));
    }
    run_to_test(t, shape, carried);
    translate_range(t, ir_skip(t->function, shape->test), shape->end);
    for (uint32_t i = 0; i < shape->carried.count; i++) {
        Carried next = shape->carried.items[i];
        carried[i] = conform(t, operand(t, next.user, next.operand), next.value);
    }
    if (!shape->tests_last)
        run_to_test(t, shape, carried);
    dataflow_output(flow, goes_on(t, shape), NULL, (Extent){0});
    for (uint32_t i = 0; i < shape->carried.count; i++)
        dataflow_output(flow, carried[i], NULL, extent_of(t, shape->carried.items[i].value));
    flow->current = outer;
    return body;
}

static void translate_loop(const Translator *t, Value loop)
{
    Dataflow *flow = t->flow;
    LoopShape shape = shape_of(t, loop);
    uint32_t count = shape.carried.count;
    Wire *inputs = arena_array(&flow->arena, Wire, 2 + count), *carried = inputs + 2;
    for (uint32_t i = 0; i < count; i++) {
        Value value = shape.carried.items[i].value;
        Wire first = value < shape.end
                         ? operand(t, loop, i)
                         : dataflow_scalar(flow, elements[ir_inst(t->function, value)->type], 0);
        carried[i] = conform(t, first, value);
    }
    if (!shape.tests_last)
        run_to_test(t, &shape, carried);
    inputs[1] = shape.tests_last ? dataflow_scalar(flow, AS_BOOL, true) : goes_on(t, &shape);

    DataflowBlock *body = translate_body(t, &shape);
    DataflowNode *node = dataflow_add(flow, "Loop", AS_BOOL, inputs, 2 + count);
    node->body = body;
    node->output_count = count;
    flow->tensors.count = node->output;
    for (uint32_t i = 0; i < count; i++) {
        DataflowTensor output = *dataflow_tensor(flow, body->inputs.items[2 + i]);
        output.block = flow->current;
        carried[i] = flow->tensors.count;
        list_push(&flow->arena, &flow->tensors, output);
    }
    if (!shape.tests_last)
        run_to_test(t, &shape, carried);
    for (uint32_t i = 0; i < ir_inst(t->function, shape.exit)->operand_count; i++)
        t->wires[shape.end + 1 + i] =
            shape.tests_last ? carried[shape.sources[i]] : operand(t, shape.exit, i);
}

static Wire *translate(GraphScope *scope, const Module *module, Wire lanes, ShoalError *error)
{
    Arena arena = {0};
    const Function *function = module_entry(module);
    Translator t = {scope,
                    scope->flow,
                    module,
                    function,
                    rates_of(module, &arena).functions[0].is_varying,
                    find_sensitive_values(function, &arena),
                    dataflow_tensor(scope->flow, lanes)->extent,
                    arena_array(&arena, Wire, function->insts.count),
                    arena_array(&arena, Wire, 2 * module->variables.count),
                    error};
    find_kept_bits(function, scope->flow);
    t.wires[1] = lanes;
    Value end = ir_inst(function, 0)->imm;
    translate_range(&t, 1, end);
    Wire *results = arena_array(&scope->flow->arena, Wire, ir_inst(function, end)->operand_count);
    for (uint32_t i = 0; i < ir_inst(function, end)->operand_count; i++)
        results[i] = operand(&t, end, i);
    arena_free(&arena);
    return error->failed ? NULL : results;
}

Wire *tensor_graph_run(GraphScope *scope, const Module *original, Wire lanes, ShoalError *error)
{
    Module *module = module_clone(original);
    Runner runner = runner_start("onnx", module, scope->program->shader_options, error);
    RUN_PASS(&runner, "inline", pass_inline(module, UINT32_MAX, false), pass_simplify(module));
    RUN_PASS(&runner, "expand", tensor_graph_expand(module), pass_simplify(module),
             tensor_check_loops(module, error));
    Wire *results = error->failed ? NULL : translate(scope, module, lanes, error);
    module_destroy(module);
    return results;
}
