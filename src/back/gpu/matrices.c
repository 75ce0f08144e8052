/* Cooperative matrices on a matrix unit. The IR deals a matrix's elements to the lanes in turn, and
 * multiplies any shape. A unit multiplies one shape, and wants each element in a particular lane and
 * "slot" of its registers: its "layout". So D = A B + C of 32x32x32, on a unit of 16x16x16, becomes four
 * parts of D with two instructions each, the second adding to what the first gave.
 *
 * Moving elements between lanes is slow, so the sums, C and D, stay in the unit's layout from their load
 * to their store. A factor, A or B, that comes straight from a load is read in the unit's layout there;
 * any other goes through local memory.
 *
 * Where a work group has been repeated to fill a wave, each of its lanes holds the slots of all of its
 * copies, one copy after another. */
#include "back/gpu/groups.h"

#include "ir/elements.h"
#include "pass/groups.h"

typedef struct {
    Value *words;
    bool is_column_major;
} Factor;

typedef struct {
    const MatrixPlan *plan;
    Factor (*factors)[2];           /* by product */
    uint32_t staging, staged_bytes; /* the memory, and each wave's share of it */
} Products;

static MatrixForm form_of(const Module *module, const Function *function, Value at)
{
    return module->compute.matrix_forms.items[ir_inst(function, at)->imm];
}

static const UnitForm *unit_of(const Products *p, const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    return inst->op == OP_matrix_mad ? p->plan->chosen[inst->imm] : NULL;
}

static MatrixForm factor_form(const MatrixForm *product, MatrixOperand operand)
{
    return operand == OPERAND_A ? (MatrixForm){product->rows, product->depth, .result = product->a}
                                : (MatrixForm){product->depth, product->columns, .result = product->b};
}

static uint32_t first_operand(const Module *module, const MatrixForm *product, MatrixOperand operand)
{
    uint32_t a = matrix_values(&module->compute, product->rows, product->depth);
    uint32_t b = matrix_values(&module->compute, product->depth, product->columns);
    return operand == OPERAND_A ? 0 : operand == OPERAND_B ? a : a + b;
}

/* The load whose results are just this factor, or 0. */
static Value find_load(const Module *module, const Function *function, Value at, MatrixOperand operand)
{
    MatrixForm product = form_of(module, function, at), wanted = factor_form(&product, operand);
    const Value *values = ir_operands(function, at) + first_operand(module, &product, operand);
    Value load = values[0] - 1;
    if (ir_inst(function, load)->op != OP_matrix_load)
        return 0;
    MatrixForm loaded = form_of(module, function, load);
    if (loaded.rows != wanted.rows || loaded.columns != wanted.columns ||
        ir_elements[loaded.result].bytes != ir_elements[wanted.result].bytes)
        return 0;
    for (uint32_t i = 0; i < ir_result_count(function, load); i++)
        if (values[i] != load + 1 + i)
            return 0;
    return load;
}

static StoredMatrix stored_at(const Rewrite *r, Value at)
{
    uint32_t end;
    StoredMatrix matrix = {form_of(r->b->module, r->from, at), rewrite_operand(r, at, MATRIX_ADDRESS),
                           rewrite_operand(r, at, MATRIX_STRIDE), rewrite_operand(r, at, MATRIX_END)};
    if (ir_is_const(r->b->function, matrix.end, &end) && end == UINT32_MAX)
        matrix.end = 0;
    return matrix;
}

/* Memory may change before a product is reached, so its factor is read here. */
static void load_factors(Rewrite *r, Value load)
{
    Products *p = r->pass;
    const Module *module = r->b->module;
    StoredMatrix matrix = stored_at(r, load);
    for (MatrixOperand operand = OPERAND_A; operand <= OPERAND_B; operand++) {
        const UnitForm *last = NULL;
        Value *words = NULL;
        for (Value at = load; at < r->from->insts.count; at++) {
            const UnitForm *unit = unit_of(p, r->from, at);
            if (!unit || find_load(module, r->from, at, operand) != load)
                continue;
            MatrixForm product = form_of(module, r->from, at);
            words = unit == last ? words : emit_factor(r->b, unit, &product, operand, &matrix, r->arena);
            last = unit;
            p->factors[at][operand] = (Factor){words, matrix.form.is_column_major};
        }
    }
}

static Factor stage_factor(Rewrite *r, Value at, MatrixOperand operand)
{
    const Products *p = r->pass;
    Builder *b = r->b;
    const UnitForm *unit = unit_of(p, r->from, at);
    MatrixForm product = form_of(b->module, r->from, at), form = factor_form(&product, operand);
    form.memory = p->staging;
    form.is_column_major = operand == OPERAND_B;
    uint32_t count = matrix_values(&b->module->compute, form.rows, form.columns);
    Value *operands = arena_array(r->arena, Value, MATRIX_VALUES + count);
    Value wave = emit_with_constant(b, OP_udiv, emit_invocation(b), unit->wave);
    operands[MATRIX_ADDRESS] = emit_with_constant(b, OP_imul, wave, p->staged_bytes);
    operands[MATRIX_STRIDE] = ir_int(b, product.depth * ir_elements[form.result].bytes);
    operands[MATRIX_END] = ir_int(b, UINT32_MAX);
    for (uint32_t i = 0; i < count; i++)
        operands[MATRIX_VALUES + i] = rewrite_operand(r, at, first_operand(b->module, &product, operand) + i);
    ir_emit(b, OP_matrix_store, TYPE_V, add_form(b->module, form), operands, MATRIX_VALUES + count);
    ir_emit(b, OP_barrier, TYPE_V, BARRIER_SUBGROUP, NULL, 0);
    StoredMatrix matrix = {form, operands[MATRIX_ADDRESS], operands[MATRIX_STRIDE], 0};
    Factor factor = {emit_factor(b, unit, &product, operand, &matrix, r->arena), form.is_column_major};
    ir_emit(b, OP_barrier, TYPE_V, BARRIER_SUBGROUP, NULL, 0);
    return factor;
}

/* One slot of C, as this lane's own: `values` holds it for each copy, `apart` values apart. */
static Value own_slot(Builder *b, const Value *values, uint32_t apart)
{
    const Compute *compute = &b->module->compute;
    Value x = values[0];
    for (uint32_t lane = compute->matrix_lanes; lane < compute->subgroup_size;
         lane += compute->matrix_lanes) {
        values += apart;
        x = ir_select(b, emit_with_constant(b, OP_ult, emit_invocation(b), lane), x, *values);
    }
    return x;
}

static void share_slot(Builder *b, Value x, Value *values, uint32_t apart)
{
    const Compute *compute = &b->module->compute;
    uint32_t lanes = compute->matrix_lanes;
    Value own = emit_with_constant(b, OP_iand, emit_invocation(b), lanes - 1);
    for (uint32_t lane = 0; lane < compute->subgroup_size; lane += lanes, values += apart)
        *values = lanes == compute->subgroup_size
                      ? x
                      : emit_shuffle(b, x, emit_with_constant(b, OP_ior, own, lane));
}

static void pack_sum(Builder *b, const MatrixFragment *shape, Numeric from, Numeric to, const Value *values,
                     uint32_t apart, Value *words)
{
    for (uint32_t slot = 0, bit = 0; slot < shape->slots; slot++, bit += shape->stride) {
        Value x = own_slot(b, values + slot, apart);
        x = ir_elements[from].is_signed ? ir_element_extend(b, from, x) : x;
        x = to == NUMERIC_F32 ? ir_asint(b, x) : ir_element_to_bits(b, to, x);
        words[bit / 32] =
            bit % 32 ? ir_ior(b, words[bit / 32], emit_with_constant(b, OP_shl, x, bit % 32)) : x;
    }
}

static void unpack_sum(Builder *b, const MatrixFragment *shape, Numeric from, Numeric to, const Value *words,
                       uint32_t apart, Value *values)
{
    for (uint32_t slot = 0, bit = 0; slot < shape->slots; slot++, bit += shape->stride) {
        Value x = emit_with_constant(b, OP_ushr, words[bit / 32], bit % 32);
        x = emit_with_constant(b, OP_iand, x, UINT32_MAX >> (32 - shape->bits));
        x = from == NUMERIC_F32 ? ir_asfloat(b, x) : ir_element_from_bits(b, from, x);
        share_slot(b, from == to ? x : ir_element_narrow(b, to, x), values + slot, apart);
    }
}

static void lower_product(Rewrite *r, Value at, const UnitForm *unit)
{
    const Products *p = r->pass;
    Builder *b = r->b;
    MatrixForm product = form_of(b->module, r->from, at), instruction = instruction_form(unit, &product);
    Factor *factors = p->factors[at];
    for (MatrixOperand operand = OPERAND_A; operand <= OPERAND_B; operand++)
        if (!factors[operand].words)
            factors[operand] = stage_factor(r, at, operand);

    MatrixFragment sum = matrix_fragment(unit, OPERAND_D);
    uint32_t a = matrix_fragment(unit, OPERAND_A).registers,
             other = matrix_fragment(unit, OPERAND_B).registers;
    uint32_t across = product.columns / unit->n, parts = product.rows / unit->m * across;
    uint32_t steps = product.depth / unit->k, count = a + other + sum.registers + 1,
             form = add_form(b->module, instruction);
    const Value *c = rewrite_operands(r, at, 0) + first_operand(b->module, &product, OPERAND_D);
    Value *operands = arena_array(r->arena, Value, count), *words = operands + a + other;
    uint8_t *types = memset(arena_alloc(r->arena, sum.registers), TYPE_I, sum.registers);
    operands[count - 1] = ir_int(b, factors[0].is_column_major | factors[1].is_column_major << 1);
    for (uint32_t part = 0; part < parts; part++) {
        pack_sum(b, &sum, product.c, instruction.result, c + part * sum.slots, parts * sum.slots, words);
        for (uint32_t step = 0; step < steps; step++) {
            memcpy(operands, factors[0].words + (part / across * steps + step) * a, a * sizeof *operands);
            memcpy(operands + a, factors[1].words + (step * across + part % across) * other,
                   other * sizeof *operands);
            Value first = ir_emit_with_results(b, OP_matrix_mad, form, operands, count, types, sum.registers);
            for (uint32_t i = 0; i < sum.registers; i++)
                words[i] = first + i;
        }
        unpack_sum(b, &sum, instruction.result, product.result, words, parts * sum.slots,
                   r->map + at + 1 + part * sum.slots);
    }
}

static void lower_products(Rewrite *r, Value at)
{
    const UnitForm *unit = unit_of(r->pass, r->from, at);
    if (ir_inst(r->from, at)->op == OP_matrix_load)
        load_factors(r, at);
    if (unit)
        lower_product(r, at, unit);
    else
        rewrite_copy(r, at);
}

static void add_staging(Module *module, Products *p)
{
    const Function *function = module_entry(module);
    for (Value at = 0; at < function->insts.count; at++)
        for (MatrixOperand operand = OPERAND_A; operand <= OPERAND_B && unit_of(p, function, at); operand++) {
            MatrixForm product = form_of(module, function, at), form = factor_form(&product, operand);
            uint32_t bytes = form.rows * form.columns * ir_elements[form.result].bytes;
            if (!find_load(module, function, at, operand) && bytes > p->staged_bytes)
                p->staged_bytes = bytes;
        }
    Compute *compute = &module->compute;
    Memory staging = {"matrix factors",
                      "",
                      MEMORY_SHARED,
                      .size = compute_invocations(compute) / compute->subgroup_size * p->staged_bytes,
                      .is_used = p->staged_bytes > 0,
                      .is_writable = true,
                      .is_internal = true};
    p->staging = compute->memories.count;
    list_push(&module->arena, &compute->memories, staging);
}

static void lower_transfers(Rewrite *r, Value at)
{
    const Products *p = r->pass;
    Op op = ir_inst(r->from, at)->op;
    MatrixForm form =
        op == OP_matrix_load || op == OP_matrix_store ? form_of(r->b->module, r->from, at) : (MatrixForm){0};
    const UnitForm *unit = form.depth ? NULL : planned_layout(p->plan, form.rows, form.columns);
    if (!unit) {
        rewrite_copy(r, at);
        return;
    }
    StoredMatrix matrix = stored_at(r, at);
    Value *values = op == OP_matrix_load ? r->map + at + 1 : rewrite_operands(r, at, 0) + MATRIX_VALUES;
    emit_transfer(r->b, unit, &matrix, values, op == OP_matrix_store, r->arena);
}

/* Only what was made here has both a new form and a depth. */
typedef struct {
    const Module *module;
    uint32_t first_form;
} Made;

static bool is_instruction(const Function *function, Value at, const void *target)
{
    const Made *made = target;
    return ir_inst(function, at)->imm >= made->first_form && form_of(made->module, function, at).depth;
}

static bool has_half_sums(const Compute *compute, uint32_t first_form)
{
    for (uint32_t i = first_form; i < compute->matrix_forms.count; i++)
        if (compute->matrix_forms.items[i].depth && compute->matrix_forms.items[i].result == NUMERIC_F16)
            return true;
    return false;
}

void lower_matrices(Module *module, const MatrixPlan *plan)
{
    Made made = {module, module->compute.matrix_forms.count};
    if (plan->uses_unit) {
        Arena arena = {0};
        Products p = {.plan = plan,
                      .factors = arena_alloc(&arena, module_entry(module)->insts.count * sizeof *p.factors)};
        add_staging(module, &p);
        rewrite_module(module, lower_products, &p);
        pass_simplify(module);
        rewrite_module(module, lower_transfers, &p);
        if (has_half_sums(&module->compute, made.first_form))
            carry_halves_as_bits(module);
        arena_free(&arena);
    }
    pass_lower_matrices(module, is_instruction, &made);
}
