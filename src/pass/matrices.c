/* Cooperative matrices as ordinary arithmetic. For a product, each subgroup lays its two factors out in
 * shared memory, and each lane then sums its own elements of the result, in 32 bits and in order of k. */
#include "pass/groups.h"

#include "ir/elements.h"
#include "ir/emit.h"
#include "ir/resource.h"
#include "ir/rewrite.h"

enum { WORD = 4 };

typedef struct {
    NativeTest *is_native;
    const void *target;
    uint32_t staging, staged_words; /* the memory, and each subgroup's share of it */
} Lowering;

typedef struct {
    Value row, column, exists;
} Position;

static Value by_constant(Builder *b, Op op, Value x, uint32_t constant)
{
    return ir_op2(b, op, x, ir_int(b, constant));
}

static Value invocation(Builder *b)
{
    return ir_emit(b, OP_builtin, TYPE_I, BUILTIN_INVOCATION, NULL, 0);
}

/* Where a lane's value lies. It is spelled so that values in one row or column share their arithmetic. */
static Position position_of(Builder *b, uint32_t rows, uint32_t columns, uint32_t value)
{
    uint32_t lanes = b->module->compute.matrix_lanes, first = value * lanes;
    Value lane = by_constant(b, OP_urem, invocation(b), lanes),
          element = by_constant(b, OP_iadd, lane, first);
    bool is_regular = lanes % columns == 0 || columns % lanes == 0;
    Value moving = is_regular ? lane : element;
    first = is_regular ? first : 0;
    Position at;
    at.row = by_constant(b, OP_iadd, by_constant(b, OP_udiv, moving, columns), first / columns);
    at.column = by_constant(b, OP_iadd, by_constant(b, OP_urem, moving, columns), first % columns);
    at.exists = by_constant(b, OP_ult, element, rows * columns);
    return at;
}

static void check_bounds(Builder *b, const MatrixForm *form, Value address, Value exists)
{
    Module *module = b->module;
    const Memory *memory = &module->compute.memories.items[form->memory];
    uint32_t bytes = ir_elements[form->result].bytes;
    list_push(&module->arena, &module->names, memory_name(memory));
    Value extent = ir_emit(b, OP_extent, TYPE_I, form->memory, NULL, 0), operands[2];
    operands[0] = by_constant(b, OP_sdiv, ir_select(b, exists, address, ir_int(b, 0)), bytes);
    operands[1] = by_constant(b, OP_udiv, extent, bytes);
    ir_emit(b, OP_bounds, TYPE_V, module->names.count - 1, operands, 2);
}

/* Every lane must name the same matrix. */
static Value check_uniform(Builder *b, Value x)
{
    Value operands[] = {x, ir_int(b, 0), ir_bool(b, true)};
    operands[1] = ir_not(b, ir_ieq(b, x, ir_emit(b, OP_shuffle, TYPE_I, SHUFFLE_INDEX, operands, 3)));
    operands[2] = ir_int(b, 0);
    return ir_emit(b, OP_doubt, TYPE_I, DOUBT_IMM(DOUBT_MATRIX_ADDRESS, 0), operands, 3);
}

static void lower_transfer(Rewrite *r, Value at, const MatrixForm *form)
{
    Builder *b = r->b;
    Value *given = rewrite_operands(r, at, 0), first = b->function->insts.count;
    for (uint32_t i = MATRIX_ADDRESS; i <= MATRIX_STRIDE && b->module->compute.is_checked; i++)
        given[i] = check_uniform(b, given[i]);
    uint32_t bytes = ir_elements[form->result].bytes;
    Value limit = by_constant(b, OP_isub, by_constant(b, OP_umax, given[MATRIX_END], bytes - 1), bytes - 1);
    for (uint32_t i = 0; i < matrix_values(&b->module->compute, form->rows, form->columns); i++) {
        Position place = position_of(b, form->rows, form->columns, i);
        Value line = ir_imul(b, form->is_column_major ? place.column : place.row, given[MATRIX_STRIDE]);
        Value along = by_constant(b, OP_imul, form->is_column_major ? place.row : place.column, bytes);
        Value address = ir_iadd(b, ir_iadd(b, given[MATRIX_ADDRESS], line), along);
        Value is_inside = ir_and(b, place.exists, ir_ult(b, address, limit));
        if (b->module->compute.is_checked)
            check_bounds(b, form, address, place.exists);
        if (ir_inst(r->from, at)->op == OP_matrix_load)
            r->map[at + 1 + i] = ir_read_element(b, form->memory, form->result, address, is_inside, false);
        else
            ir_write_element(b, form->memory, form->result, address, is_inside, given[MATRIX_VALUES + i]);
    }
    ir_give_manner(b, first, form->memory, form->manner);
}

/* Products */

static Value widened(Builder *b, Numeric element, Value x)
{
    return ir_elements[element].is_signed ? ir_element_extend(b, element, x) : x;
}

static void stage(const Rewrite *r, Value first, Numeric element, const Value *values, uint32_t count)
{
    Builder *b = r->b;
    uint32_t lanes = b->module->compute.matrix_lanes,
             imm = ACCESS_IMM(((Lowering *)r->pass)->staging, WORD, 0);
    Value own =
        ir_iadd(b, first, by_constant(b, OP_imul, by_constant(b, OP_urem, invocation(b), lanes), WORD));
    for (uint32_t i = 0; i < count; i++) {
        Value address = by_constant(b, OP_iadd, own, i * lanes * WORD),
              value = widened(b, element, values[i]);
        ir_emit(b, OP_write, TYPE_V, imm, (Value[]){address, value, ir_bool(b, true)}, 3);
    }
}

static Value add_saturating(Builder *b, Numeric element, Value sum, Value c)
{
    const NumericInfo *info = &ir_elements[element];
    uint32_t most = UINT32_MAX >> (32 - 8 * info->bytes + info->is_signed);
    if (!info->is_signed)
        return ir_iadd(b, c, ir_umin(b, sum, ir_isub(b, ir_int(b, most), c)));
    Value positive = by_constant(b, OP_smax, c, 0), negative = by_constant(b, OP_smin, c, 0);
    Value high = ir_isub(b, ir_int(b, most), info->bytes == 4 ? positive : c);
    Value low = ir_isub(b, ir_int(b, ~most), info->bytes == 4 ? negative : c);
    return ir_iadd(b, c, ir_clamp_int(b, sum, low, high));
}

typedef struct {
    Value address, value;
} Factor;

/* Reads are never merged, so those of one turn of the loop are remembered. */
static Value read_factor(const Rewrite *r, Factor *known, Type type, Value address, Value exists)
{
    while (known->address && known->address != address)
        known++;
    uint32_t imm = ACCESS_IMM(((Lowering *)r->pass)->staging, WORD, 0);
    if (!known->address)
        *known = (Factor){address, ir_emit(r->b, OP_read, type, imm, (Value[]){address, exists}, 2)};
    return known->value;
}

/* `sums` holds a counter and then the first values. Returns the first result. */
static Value sum_products(const Rewrite *r, const MatrixForm *form, const Value starts[2], Value *sums,
                          uint32_t count)
{
    Builder *b = r->b;
    Type type = element_type(form->result);
    Position *places = arena_array(r->arena, Position, count);
    Factor *known = arena_array(r->arena, Factor, 2 * count + 1);
    uint8_t *types = memset(arena_array(r->arena, uint8_t, count), type, count);
    for (uint32_t i = 0; i < count; i++)
        places[i] = position_of(b, form->rows, form->columns, i);
    Value loop = ir_loop(b, sums, count + 1), k = loop + 1;
    for (uint32_t i = 0; i < count; i++) {
        Value a = ir_iadd(b, starts[0], by_constant(b, OP_imul, places[i].row, form->depth * WORD));
        a = read_factor(r, known, type, ir_iadd(b, a, by_constant(b, OP_imul, k, WORD)), places[i].exists);
        Value other = ir_iadd(b, starts[1], by_constant(b, OP_imul, places[i].column, WORD));
        other = ir_iadd(b, other, by_constant(b, OP_imul, k, form->columns * WORD));
        other = read_factor(r, known, type, other, ir_bool(b, true));
        sums[1 + i] =
            type == TYPE_F ? ir_mad(b, a, other, k + 1 + i) : ir_iadd(b, k + 1 + i, ir_imul(b, a, other));
    }
    sums[0] = by_constant(b, OP_iadd, k, 1);
    ir_if(b, by_constant(b, OP_ieq, sums[0], form->depth));
    ir_exit(b, loop, sums + 1, count);
    ir_close(b);
    return ir_end(b, sums, count + 1, types, count);
}

static void lower_product(Rewrite *r, Value at, const MatrixForm *form)
{
    const Lowering *lowering = r->pass;
    Builder *b = r->b;
    const Compute *compute = &b->module->compute;
    uint32_t a_count = matrix_values(compute, form->rows, form->depth);
    uint32_t b_count = matrix_values(compute, form->depth, form->columns),
             count = ir_result_count(r->from, at);
    const Value *given = rewrite_operands(r, at, 0), *c = given + a_count + b_count;
    Value subgroup = by_constant(b, OP_udiv, invocation(b), compute->matrix_lanes), starts[2];
    starts[0] = by_constant(b, OP_imul, subgroup, lowering->staged_words * WORD);
    starts[1] = by_constant(b, OP_iadd, starts[0], a_count * compute->matrix_lanes * WORD);
    stage(r, starts[0], form->a, given, a_count);
    stage(r, starts[1], form->b, given + a_count, b_count);
    ir_emit(b, OP_barrier, TYPE_V, BARRIER_SUBGROUP, NULL, 0);

    Value *sums = arena_array(r->arena, Value, count + 1);
    sums[0] = ir_int(b, 0);
    for (uint32_t i = 0; i < count; i++)
        sums[1 + i] = form->saturates ? sums[0] : widened(b, form->c, c[i]);
    Value first = sum_products(r, form, starts, sums, count);
    ir_emit(b, OP_barrier, TYPE_V, BARRIER_SUBGROUP, NULL, 0);
    for (uint32_t i = 0; i < count; i++) {
        Value sum = form->saturates ? add_saturating(b, form->result, first + i, widened(b, form->c, c[i]))
                                    : first + i;
        r->map[at + 1 + i] = ir_element_narrow(b, form->result, sum);
    }
}

static bool is_lowered(const Lowering *lowering, const Function *function, Value at)
{
    return ir_has(function, at, MATRIX_OP) &&
           !(lowering->is_native && lowering->is_native(function, at, lowering->target));
}

static void lower_inst(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    if (!is_lowered(r->pass, r->from, at))
        rewrite_copy(r, at);
    else if (inst->op == OP_matrix_mad)
        lower_product(r, at, &r->b->module->compute.matrix_forms.items[inst->imm]);
    else
        lower_transfer(r, at, &r->b->module->compute.matrix_forms.items[inst->imm]);
}

void pass_lower_matrices(Module *module, NativeTest *is_native, const void *target)
{
    Compute *compute = &module->compute;
    Lowering lowering = {is_native, target, compute->memories.count, 0};
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            if (ir_inst(function, at)->op != OP_matrix_mad || !is_lowered(&lowering, function, at))
                continue;
            uint32_t words = (ir_inst(function, at)->operand_count - ir_result_count(function, at)) *
                             compute->matrix_lanes;
            lowering.staged_words = words > lowering.staged_words ? words : lowering.staged_words;
        }
    }
    if (lowering.staged_words) {
        Memory staging = {"matrix factors",   "", MEMORY_SHARED, .is_used = true, .is_writable = true,
                          .is_internal = true};
        staging.size = compute_invocations(compute) / compute->matrix_lanes * lowering.staged_words * WORD;
        list_push(&module->arena, &compute->memories, staging);
    }
    for (uint32_t i = 0; i < module->functions.count && compute->matrix_forms.count; i++)
        rewrite_function(module, &module->functions.items[i], lower_inst, &lowering);
}
