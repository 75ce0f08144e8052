/* Reads, writes and atomics on a compute kernel's memories.
 *
 * Where a vector's addresses are equal or a small step apart, it is read with one plain load, which may run
 * into the padding around the memory; otherwise it is gathered, unless records.c can do better. Adjacent
 * addresses are written with one masked store. All other writes, and atomics, take the active lanes one after
 * another. */
#include "back/cpu/waves.h"

enum { MAX_STEP_ELEMENTS = 4, MAX_LOADED_BYTES = 256, SCALAR_DEPTH = 4, MAX_OFFSET = 1 << 24 };
enum { PREFETCH_AHEAD_BYTES = 512 };
enum { ROW_ADDRESS, ROW_VALUE, ROW_EXPECTED, ROW_RESULT };

typedef struct {
    const Inst *inst;
    Value address, condition;
    uint32_t bytes;
    Stride stride;
    bool is_unconditional;
    LLVMValueRef base;
} Access;

static Access describe(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    const Value *operands = ir_operands(g->function, at);
    Access access = {inst, operands[0], operands[inst->operand_count - 1], ACCESS_BYTES(inst->imm),
                     .stride = g->waves->strides[g->function_index][operands[0]]};
    uint32_t is_on;
    access.is_unconditional = ir_is_const(g->function, access.condition, &is_on) && is_on;
    LLVMValueRef table = gen_load_fixed(g, g->pointer, LLVMGetParam(g->current, ARGUMENT_INPUTS),
                                        offsetof(GroupInputs, memories));
    access.base = gen_load_fixed(g, g->pointer, table, ACCESS_MEMORY(inst->imm) * sizeof(void *));
    return access;
}

static LLVMTypeRef stored_type(const Codegen *g, const Access *access)
{
    return LLVMIntTypeInContext(g->context, 8 * access->bytes);
}

/* Computed in scalar registers as far as that is cheap, so that the vectors often need not be. */
static LLVMValueRef first_lane(const Codegen *g, Value value, uint32_t part, int depth)
{
    Op op = ir_inst(g->function, value)->op;
    const Value *x = ir_operands(g->function, value);
    if (!is_varying(g, value))
        return gen_value(g, value, part, false);
    if (depth == 0 || (op != OP_iadd && op != OP_isub && op != OP_imul))
        return LLVMBuildExtractElement(g->builder, gen_value(g, value, part, true), gen_int(g, 0, false), "");
    LLVMValueRef left = first_lane(g, x[0], part, depth - 1), right = first_lane(g, x[1], part, depth - 1);
    return LLVMBuildBinOp(g->builder,
                          op == OP_iadd   ? LLVMAdd
                          : op == OP_isub ? LLVMSub
                                          : LLVMMul,
                          left, right, "");
}

/* Of the first lane. A constant is added last, where it costs nothing. */
static LLVMValueRef pointer_to(const Codegen *g, const Access *access, uint32_t part)
{
    const Value *x = ir_operands(g->function, access->address);
    uint32_t offset;
    if (ir_inst(g->function, access->address)->op != OP_iadd || !ir_is_const(g->function, x[1], &offset) ||
        offset > MAX_OFFSET)
        return gen_element(g, g->i8, access->base, first_lane(g, access->address, part, SCALAR_DEPTH));
    return gen_element(g, g->i8, gen_element(g, g->i8, access->base, first_lane(g, x[0], part, SCALAR_DEPTH)),
                       gen_int(g, offset, false));
}

/* Reading */

/* Later waves will read what follows this one's part of a buffer. A loop that strides over the whole grid
 * hides that from the processor, and every read would wait for memory. A prefetch never faults. */
static void prefetch_for_later_waves(const Codegen *g, const Access *access, LLVMValueRef pointer)
{
    enum { FOR_READING = 0, INTO_NEAREST_CACHE = 3, AS_DATA = 1 };
    const Memory *memory = &g->module->compute.memories.items[ACCESS_MEMORY(access->inst->imm)];
    if (memory->kind != MEMORY_STORAGE || !access->stride.step)
        return;
    LLVMValueRef arguments[] = {gen_element(g, g->i8, pointer, gen_int(g, PREFETCH_AHEAD_BYTES, false)),
                                gen_int(g, FOR_READING, false), gen_int(g, INTO_NEAREST_CACHE, false),
                                gen_int(g, AS_DATA, false)};
    gen_intrinsic(g, "llvm.prefetch", arguments, COUNT_OF(arguments));
}

static LLVMValueRef load_near(const Codegen *g, const Access *access, uint32_t part, LLVMTypeRef type)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef pointer;
    if (access->is_unconditional) {
        pointer = pointer_to(g, access, part);
    } else { /* if the first lane is far outside, so are all */
        LLVMValueRef address = first_lane(g, access->address, part, SCALAR_DEPTH),
                     reach = gen_int(g, MAX_LOADED_BYTES, false);
        LLVMValueRef limit = LLVMBuildAdd(b, gen_extent(g, ACCESS_MEMORY(access->inst->imm)), reach, "");
        LLVMValueRef is_near = LLVMBuildICmp(b, LLVMIntULE, LLVMBuildAdd(b, address, reach, ""), limit, "");
        pointer = gen_element(g, g->i8, access->base,
                              LLVMBuildSelect(b, is_near, address, gen_int(g, 0, false), ""));
    }
    prefetch_for_later_waves(g, access, pointer);
    LLVMValueRef load = LLVMBuildLoad2(b, type, pointer, "");
    LLVMSetAlignment(load, 1);
    LLVMSetVolatile(load, ACCESS_HOW(access->inst->imm) == ACCESS_VOLATILE);
    return load;
}

static LLVMValueRef gather(const Codegen *g, const Access *access, uint32_t part)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef is_inside = gen_condition(g, gen_value(g, access->condition, part, true));
    LLVMValueRef addresses =
        LLVMBuildSelect(b, is_inside, gen_value(g, access->address, part, true), gen_int(g, 0, true), "");
    LLVMValueRef words =
        gen_gather(g, LLVMTypeOf(addresses), gen_element(g, g->i8, access->base, addresses), 1);
    return LLVMBuildAnd(b, words, gen_int(g, UINT32_MAX >> (32 - 8 * access->bytes), true), "");
}

static bool is_scattered(const Access *access)
{
    return !access->stride.is_known || access->stride.step % access->bytes ||
           access->stride.step / access->bytes > MAX_STEP_ELEMENTS;
}

static LLVMValueRef read_part(const Codegen *g, const Access *access, uint32_t part, bool is_wide)
{
    LLVMBuilderRef b = g->builder;
    LLVMTypeRef element = stored_type(g, access);
    uint32_t step = access->stride.step / access->bytes, count = g->tile.vector_lanes,
             picks[MAX_VECTOR_LANES];
    if (is_scattered(access))
        return gather(g, access, part);
    if (step == 0) {
        LLVMValueRef one = LLVMBuildZExtOrBitCast(b, load_near(g, access, part, element), g->i32, "");
        return is_wide ? gen_splat(g, one) : one;
    }
    LLVMValueRef run = load_near(g, access, part, LLVMVectorType(element, step * count));
    for (uint32_t lane = 0; lane < count; lane++)
        picks[lane] = lane * step;
    run = LLVMBuildShuffleVector(b, run, run, gen_int_vector(g, picks, count), "");
    return LLVMBuildZExtOrBitCast(b, run, gen_type(g, TYPE_I, true), "");
}

void gen_read(const Codegen *g, Value at)
{
    Access access = describe(g, at);
    bool is_wide = is_varying(g, at);
    LLVMTypeRef type = gen_type(g, access.inst->type, is_wide);
    if (!gen_slot(g, at)[0] && is_scattered(&access) && access.bytes == WORD &&
        ACCESS_HOW(access.inst->imm) != ACCESS_VOLATILE)
        gen_read_record(g, at, access.base, access.stride.ignored);
    FOR_EACH_PART (part, g, axes_of(g, at)) {
        LLVMValueRef value = gen_slot(g, at)[part];
        value = LLVMBuildBitCast(g->builder, value ? value : read_part(g, &access, part, is_wide), type, "");
        if (!access.is_unconditional)
            value =
                LLVMBuildSelect(g->builder, gen_condition(g, gen_value(g, access.condition, part, is_wide)),
                                value, LLVMConstNull(type), "");
        gen_slot(g, at)[part] = value;
    }
}

/* One lane at a time */

typedef struct {
    LLVMBasicBlockRef body, after;
    LLVMValueRef remaining, lane, pointer;
} LaneLoop;

static LLVMValueRef in_row(const Codegen *g, const LaneLoop *loop, uint32_t row)
{
    return gen_element(g, g->i32, gen_row(g, row), loop->lane);
}

static LLVMValueRef lane_word(const Codegen *g, const LaneLoop *loop, uint32_t row)
{
    return LLVMBuildLoad2(g->builder, g->i32, in_row(g, loop, row), "");
}

/* The first `rows` operands go to the rows of those numbers. */
static LaneLoop start_lanes(const Codegen *g, Value at, const Access *access, uint32_t rows)
{
    LLVMBuilderRef b = g->builder;
    for (uint32_t row = 0; row < rows; row++)
        for (uint32_t part = 0; part < g->tile.parts; part++)
            gen_store_row(g, row, part, gen_operand(g, at, row, part, true));
    LLVMValueRef lanes = gen_lane_bits(g, access->condition);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b);
    LaneLoop loop = {.after = gen_next_block(g)};
    loop.body = gen_next_block(g);
    LLVMBuildCondBr(b, LLVMBuildIsNull(b, lanes, ""), loop.after, loop.body);
    LLVMPositionBuilderAtEnd(b, loop.body);
    loop.remaining = LLVMBuildPhi(b, g->i64, "");
    LLVMAddIncoming(loop.remaining, &lanes, &before, 1);
    loop.lane = gen_intrinsic(g, "llvm.cttz", (LLVMValueRef[]){loop.remaining, LLVMConstAllOnes(g->i1)}, 2);
    loop.pointer = gen_element(g, g->i8, access->base, lane_word(g, &loop, ROW_ADDRESS));
    return loop;
}

static void end_lanes(const Codegen *g, const LaneLoop *loop)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef rest =
        LLVMBuildAnd(b, loop->remaining, LLVMBuildAdd(b, loop->remaining, LLVMConstAllOnes(g->i64), ""), "");
    LLVMBasicBlockRef last = LLVMGetInsertBlock(b);
    LLVMAddIncoming(loop->remaining, &rest, &last, 1);
    LLVMBuildCondBr(b, LLVMBuildIsNull(b, rest, ""), loop->after, loop->body);
    LLVMPositionBuilderAtEnd(b, loop->after);
}

void gen_write(const Codegen *g, Value at)
{
    LLVMBuilderRef b = g->builder;
    Access access = describe(g, at);
    bool has_masked_store = access.bytes == WORD || access.is_unconditional || g->target->has_mask_registers;
    if (!access.stride.is_known || access.stride.step != access.bytes || !has_masked_store) {
        LaneLoop loop = start_lanes(g, at, &access, ROW_VALUE + 1);
        LLVMValueRef value =
            LLVMBuildTruncOrBitCast(b, lane_word(g, &loop, ROW_VALUE), stored_type(g, &access), "");
        LLVMSetAlignment(LLVMBuildStore(b, value, loop.pointer), 1);
        end_lanes(g, &loop);
        return;
    }
    LLVMTypeRef type = LLVMVectorType(stored_type(g, &access), g->tile.vector_lanes);
    for (uint32_t part = 0; part < g->tile.parts; part++) {
        LLVMValueRef value = LLVMBuildTruncOrBitCast(b, gen_operand(g, at, 1, part, true), type, "");
        LLVMValueRef pointer = pointer_to(g, &access, part);
        LLVMValueRef writes = gen_condition(g, gen_value(g, access.condition, part, true));
        gen_masked(g, "llvm.masked.store", type,
                   (LLVMValueRef[]){value, pointer, gen_int(g, 1, false), writes}, 2);
    }
}

/* Atomics */

static LLVMValueRef combine_floats(const Codegen *g, Op op, LLVMValueRef old, LLVMValueRef value)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef x = LLVMBuildBitCast(b, old, g->f32, ""), y = LLVMBuildBitCast(b, value, g->f32, "");
    if (op == OP_fadd)
        return LLVMBuildBitCast(b, LLVMBuildFAdd(b, x, y, ""), g->i32, "");
    LLVMValueRef is_better = LLVMBuildFCmp(b, op == OP_fmin ? LLVMRealOLT : LLVMRealOGT, x, y, "");
    return LLVMBuildSelect(b, LLVMBuildOr(b, is_better, LLVMBuildFCmp(b, LLVMRealUNO, y, y, ""), ""), old,
                           value, "");
}

static LLVMValueRef combine(const Codegen *g, const LaneLoop *loop, uint32_t how, LLVMValueRef old)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef value = lane_word(g, loop, ROW_VALUE);
    switch (how) {
    case ATOMIC_EXCHANGE: return value;
    case ATOMIC_COMPARE:
        return LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntEQ, old, lane_word(g, loop, ROW_EXPECTED), ""),
                               value, old, "");
    case OP_iadd: return LLVMBuildAdd(b, old, value, "");
    case OP_iand: return LLVMBuildAnd(b, old, value, "");
    case OP_ior: return LLVMBuildOr(b, old, value, "");
    case OP_ixor: return LLVMBuildXor(b, old, value, "");
    case OP_fadd:
    case OP_fmin:
    case OP_fmax: return combine_floats(g, how, old, value);
    default:
        return gen_intrinsic(g, arena_format(g->arena, "llvm.%s", ir_ops[how].name),
                             (LLVMValueRef[]){old, value}, 2);
    }
}

/* Returns the old value. What has no instruction of its own is a loop, which writes nothing that would stay
 * the same, and so leaves a maximum that most lanes do not raise in every core's cache. */
static LLVMValueRef update_shared_by_threads(const Codegen *g, const LaneLoop *loop, uint32_t how)
{
    const LLVMAtomicOrdering order = LLVMAtomicOrderingSequentiallyConsistent;
    LLVMBuilderRef b = g->builder;
    if (how == OP_iadd || how == ATOMIC_EXCHANGE)
        return LLVMBuildAtomicRMW(b, how == OP_iadd ? LLVMAtomicRMWBinOpAdd : LLVMAtomicRMWBinOpXchg,
                                  loop->pointer, lane_word(g, loop, ROW_VALUE), order, false);
    LLVMBasicBlockRef done = gen_next_block(g), swap = gen_next_block(g), attempt = gen_next_block(g);
    LLVMBuildBr(b, attempt);
    LLVMPositionBuilderAtEnd(b, attempt);
    LLVMValueRef old = LLVMBuildLoad2(b, g->i32, loop->pointer, "");
    LLVMSetOrdering(old, order);
    LLVMValueRef next = combine(g, loop, how, old);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntEQ, old, next, ""), done, swap);
    LLVMPositionBuilderAtEnd(b, swap);
    LLVMValueRef outcome = LLVMBuildAtomicCmpXchg(b, loop->pointer, old, next, order, order, false);
    LLVMBuildCondBr(b, LLVMBuildExtractValue(b, outcome, 1, ""), done, attempt);
    LLVMPositionBuilderAtEnd(b, done);
    return old;
}

void gen_atomic(const Codegen *g, Value at)
{
    LLVMBuilderRef b = g->builder;
    Access access = describe(g, at);
    uint32_t how = ACCESS_HOW(access.inst->imm);
    LLVMTypeRef type = gen_type(g, access.inst->type, true);
    for (uint32_t part = 0; part < g->tile.parts; part++)
        gen_store_row(g, ROW_RESULT, part, LLVMConstNull(type));
    LaneLoop loop = start_lanes(g, at, &access, how == ATOMIC_COMPARE ? ROW_EXPECTED + 1 : ROW_VALUE + 1);
    LLVMValueRef old;
    if (g->module->compute.memories.items[ACCESS_MEMORY(access.inst->imm)].kind == MEMORY_SHARED) {
        old = LLVMBuildLoad2(b, g->i32, loop.pointer, ""); /* one thread runs the whole work group */
        LLVMBuildStore(b, combine(g, &loop, how, old), loop.pointer);
    } else {
        old = update_shared_by_threads(g, &loop, how);
    }
    LLVMBuildStore(b, old, in_row(g, &loop, ROW_RESULT));
    end_lanes(g, &loop);
    for (uint32_t part = 0; part < g->tile.parts; part++)
        gen_slot(g, at)[part] = LLVMBuildLoad2(
            b, type, gen_offset(g, gen_row(g, ROW_RESULT), (size_t)part * g->tile.vector_lanes * WORD), "");
}
