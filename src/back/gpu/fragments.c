/* Moving matrices between memory and the layouts of a matrix unit. Each lane holds a few elements, its
 * "fragment". An element's row and column are the sum of two things: a part made from the bits of the
 * lane's number, and a constant for the slot. In AMD's 16x16 MFMA, for example, slot s of lane l holds the
 * sum at row 4 (l / 16) + s and column l % 16. So each lane works out one address, and the rest are
 * offsets from it.
 *
 * PTX does not say where WMMA keeps an element. Where that matters, the kernel finds out as it runs, by
 * loading a matrix whose elements are their own numbers. */
#include "back/gpu/groups.h"

#include "ir/elements.h"

enum { WMMA_SIDE = 16, MAX_PLAIN_STRIDE = 1 << 24, ALIGNMENT_DEPTH = 6 };

/* One instruction's part of an operand, as it lies in a stored matrix. */
typedef struct {
    Builder *b;
    Arena *arena;
    const UnitForm *unit;
    MatrixForm instruction;
    MatrixOperand operand;
    MatrixFragment shape;
    const StoredMatrix *matrix;
    uint32_t bytes;
} Part;

/* A matrix lies in lines: its rows, or its columns. */
typedef struct {
    Value line, along;
    uint32_t more_lines, more_along;
} Spot;

static Value emit_wmma_load(const Part *p, uint32_t memory, bool is_column_major, Value address, Value stride)
{
    MatrixForm form = p->instruction;
    form.memory = memory;
    form.is_column_major = is_column_major;
    uint8_t *types = memset(arena_alloc(p->arena, p->shape.registers), TYPE_I, p->shape.registers);
    return ir_emit_with_results(p->b, OP_matrix_load, add_form(p->b->module, form),
                                (Value[]){address, stride, ir_int(p->b, p->operand)}, 3, types,
                                p->shape.registers);
}

static uint32_t numbered_matrix(Module *module, uint32_t bytes)
{
    Compute *compute = &module->compute;
    uint32_t size = WMMA_SIDE * WMMA_SIDE * bytes;
    for (uint32_t i = 0; i < compute->memories.count; i++)
        if (compute->memories.items[i].is_internal && compute->memories.items[i].initial &&
            compute->memories.items[i].size == size)
            return i;
    uint8_t *numbers = arena_alloc(&module->arena, size);
    for (uint32_t i = 0; i < size; i += bytes)
        numbers[i] = (uint8_t)(i / bytes);
    Memory table = {
        "numbers",         "", MEMORY_CONSTANTS, .size = size, .is_used = true, .is_internal = true,
        .initial = numbers};
    list_push(&module->arena, &compute->memories, table);
    return compute->memories.count - 1;
}

static Value emit_lane_offset(const Part *p, Value lane, bool is_column)
{
    LaneFields fields = matrix_lane_fields(p->unit, p->operand, is_column);
    Value sum = ir_int(p->b, 0);
    for (const LaneField *field = fields.items; field < fields.items + fields.count; field++) {
        Value bits = emit_with_constant(p->b, OP_iand, emit_with_constant(p->b, OP_ushr, lane, field->shift),
                                        field->mask);
        sum = ir_iadd(p->b, sum, emit_with_constant(p->b, OP_imul, bits, field->weight));
    }
    return sum;
}

/* Of each slot. */
static Spot *find_spots(const Part *p, Value lane)
{
    Builder *b = p->b;
    bool is_turned = p->matrix->form.is_column_major;
    Spot *spots = arena_array(p->arena, Spot, p->shape.slots);
    if (matrix_has_layout(p->unit)) {
        Value line = emit_lane_offset(p, lane, is_turned), along = emit_lane_offset(p, lane, !is_turned);
        for (uint32_t slot = 0; slot < p->shape.slots; slot++) {
            MatrixCell cell = matrix_tile_cell(p->unit, p->operand, 0, slot);
            spots[slot] =
                (Spot){line, along, is_turned ? cell.column : cell.row, is_turned ? cell.row : cell.column};
        }
        return spots;
    }
    /* A factor's layout may depend on which way it was loaded, but a sum's may not. */
    bool is_sum = p->operand == OPERAND_D;
    Value zero = ir_int(b, 0), stride = ir_int(b, WMMA_SIDE * p->shape.bits / 8);
    Value words =
        emit_wmma_load(p, numbered_matrix(b->module, p->shape.bits / 8), is_turned && !is_sum, zero, stride);
    for (uint32_t slot = 0, bit = 0; slot < p->shape.slots; slot++, bit += p->shape.stride) {
        Value number = emit_with_constant(b, OP_ushr, words + bit / 32, bit % 32);
        Value high = emit_with_constant(b, OP_iand, emit_with_constant(b, OP_ushr, number, 4), WMMA_SIDE - 1);
        Value low = emit_with_constant(b, OP_iand, number, WMMA_SIDE - 1);
        spots[slot] = is_turned && is_sum ? (Spot){low, high, 0, 0} : (Spot){high, low, 0, 0};
    }
    return spots;
}

static uint32_t count_parts(const Part *p)
{
    return p->matrix->form.rows / p->shape.rows * (p->matrix->form.columns / p->shape.columns);
}

/* What is constant is added last, where it can become an instruction's offset. */
static Value find_address(const Part *p, uint32_t part, Spot spot)
{
    Builder *b = p->b;
    const StoredMatrix *matrix = p->matrix;
    uint32_t across = matrix->form.columns / p->shape.columns;
    uint32_t row = part / across * p->shape.rows, column = part % across * p->shape.columns;
    bool is_turned = matrix->form.is_column_major;
    Value address = ir_iadd(b, matrix->address, ir_imul(b, spot.line, matrix->stride));
    address = ir_iadd(b, address, emit_with_constant(b, OP_imul, spot.along, p->bytes));
    address =
        ir_iadd(b, address,
                emit_with_constant(b, OP_imul, matrix->stride, spot.more_lines + (is_turned ? column : row)));
    return emit_with_constant(b, OP_iadd, address, (spot.more_along + (is_turned ? row : column)) * p->bytes);
}

static Value is_inside(const Part *p, Value address)
{
    if (!p->matrix->end)
        return ir_bool(p->b, true);
    Value end = emit_with_constant(p->b, OP_umax, p->matrix->end, p->bytes - 1);
    return ir_ult(p->b, address, emit_with_constant(p->b, OP_isub, end, p->bytes - 1));
}

static Part start_part(Builder *b, const UnitForm *unit, const MatrixForm *product, MatrixOperand operand,
                       const StoredMatrix *matrix, Arena *arena)
{
    return (Part){b,       arena,
                  unit,    instruction_form(unit, product),
                  operand, matrix_fragment(unit, operand),
                  matrix,  ir_elements[matrix->form.result].bytes};
}

/* Factors */

/* Whether a word of the operand is a word of memory. */
static bool lies_along_depth(const Part *p)
{
    return p->matrix->form.is_column_major == (p->operand == OPERAND_B);
}

static void read_elements(const Part *p, bool is_checked, Value *words)
{
    Builder *b = p->b;
    /* Otherwise LLVM hoists the rare arm's addresses out of the loop, where they crowd out the sums. */
    Value lane = is_checked ? emit_opaque(b, emit_invocation(b)) : emit_invocation(b);
    const Spot *spots = find_spots(p, lane);
    uint32_t bytes = !is_checked && lies_along_depth(p) ? 4 : p->bytes;
    Numeric number = bytes == 4 ? NUMERIC_U32 : bytes == 2 ? NUMERIC_U16 : NUMERIC_U8;
    for (uint32_t part = 0; part < count_parts(p); part++)
        for (uint32_t byte = 0; byte < 4 * p->shape.registers; byte += bytes) {
            Value address = find_address(p, part, spots[byte / p->bytes]);
            Value condition = is_checked ? is_inside(p, address) : ir_bool(b, true);
            Value bits = ir_read_element(b, p->matrix->form.memory, number, address, condition, false);
            Value *word = &words[part * p->shape.registers + byte / 4];
            *word = byte % 4 ? ir_ior(b, *word, emit_with_constant(b, OP_shl, bits, 8 * (byte % 4))) : bits;
        }
}

static void read_whole(const Part *p, Value *words)
{
    if (matrix_has_layout(p->unit)) {
        read_elements(p, false, words);
        return;
    }
    const StoredMatrix *matrix = p->matrix;
    Value zero = ir_int(p->b, 0);
    for (uint32_t part = 0; part < count_parts(p); part++) {
        Value address = find_address(p, part, (Spot){zero, zero, 0, 0});
        Value first =
            emit_wmma_load(p, matrix->form.memory, matrix->form.is_column_major, address, matrix->stride);
        for (uint32_t i = 0; i < p->shape.registers; i++)
            words[part * p->shape.registers + i] = first + i;
    }
}

/* How many of its low bits are certainly 0. */
static uint32_t low_zeros(const Function *function, Value value, int depth)
{
    const Inst *inst = ir_inst(function, value);
    const Value *x = ir_operands(function, value);
    if (inst->op == OP_const)
        return inst->imm ? (uint32_t)__builtin_ctz(inst->imm) : 32;
    if (!depth || (inst->op != OP_iadd && inst->op != OP_imul))
        return 0;
    uint32_t a = low_zeros(function, x[0], depth - 1), b = low_zeros(function, x[1], depth - 1);
    return inst->op == OP_imul ? a + b : a < b ? a : b;
}

static Value is_multiple(Builder *b, Value x, uint32_t step)
{
    if (low_zeros(b->function, x, ALIGNMENT_DEPTH) >= (uint32_t)__builtin_ctz(step))
        return ir_bool(b, true);
    return emit_with_constant(b, OP_ieq, emit_with_constant(b, OP_iand, x, step - 1), 0);
}

/* It is spelled so that it folds away for a tile in shared memory. */
static Value is_whole_and_aligned(const Part *p)
{
    Builder *b = p->b;
    const StoredMatrix *matrix = p->matrix;
    const MatrixForm *form = &matrix->form;
    uint32_t lines = form->is_column_major ? form->columns : form->rows;
    Value span = emit_with_constant(b, OP_imul, matrix->stride, lines - 1);
    span = emit_with_constant(b, OP_iadd, span, form->rows * form->columns / lines * p->bytes - 1);
    Value holds = ir_ult(b, matrix->address, ir_isub(b, ir_op2(b, OP_umax, matrix->end, span), span));
    holds = ir_and(b, holds, emit_with_constant(b, OP_ult, matrix->stride, MAX_PLAIN_STRIDE));
    bool is_wmma = !matrix_has_layout(p->unit);
    uint32_t line_step = is_wmma ? 16 : lies_along_depth(p) ? 4 : 1;
    holds = ir_and(b, holds, is_multiple(b, matrix->stride, line_step));
    return ir_and(b, holds, is_multiple(b, matrix->address, is_wmma ? 16 * p->bytes : line_step));
}

/* One test spares the usual matrix a check for each element. The analyser takes the first arm never to run.
 */
Value *emit_factor(Builder *b, const UnitForm *unit, const MatrixForm *product, MatrixOperand operand,
                   const StoredMatrix *matrix, Arena *arena)
{
    Part p = start_part(b, unit, product, operand, matrix, arena);
    uint32_t count = count_parts(&p) * p.shape.registers;
    Value *words = arena_array(arena, Value, count);
    if (!matrix->end) {
        read_whole(&p, words);
        return words;
    }
    ir_if(b, ir_not(b, is_whole_and_aligned(&p)));
    read_elements(&p, true, words);
    ir_else(b, words, count);
    read_whole(&p, words);
    Value first = ir_end(b, words, count, memset(arena_alloc(arena, count), TYPE_I, count), count);
    for (uint32_t i = 0; i < count; i++)
        words[i] = first + i;
    return words;
}

/* Sums */

void emit_transfer(Builder *b, const UnitForm *unit, const StoredMatrix *matrix, Value *values, bool is_store,
                   Arena *arena)
{
    const MatrixForm *form = &matrix->form;
    Numeric factor = unit->numbers[OPERAND_D] == NUMBER_I32 ? NUMERIC_I8 : NUMERIC_F16;
    Part p = start_part(b, unit, &(MatrixForm){.a = factor, .b = factor}, OPERAND_D, matrix, arena);
    uint32_t lanes = b->module->compute.matrix_lanes;
    Value lane = emit_with_constant(b, OP_iand, emit_invocation(b), lanes - 1);
    for (uint32_t first_lane = 0; first_lane < unit->wave; first_lane += lanes) {
        const Spot *spots = find_spots(&p, emit_with_constant(b, OP_ior, lane, first_lane));
        for (uint32_t i = 0; i < count_parts(&p) * p.shape.slots; i++, values++) {
            Spot spot = spots[i % p.shape.slots];
            /* WMMA told each lane only of its own slots. */
            if (!matrix_has_layout(unit) && lanes < unit->wave) {
                spot.line = emit_shuffle(b, spot.line, emit_with_constant(b, OP_ior, lane, first_lane));
                spot.along = emit_shuffle(b, spot.along, emit_with_constant(b, OP_ior, lane, first_lane));
            }
            Value address = find_address(&p, i / p.shape.slots, spot), condition = is_inside(&p, address);
            if (is_store)
                ir_write_element(b, form->memory, form->result, address, condition, *values);
            else
                *values = ir_read_element(b, form->memory, form->result, address, condition, false);
        }
    }
}
