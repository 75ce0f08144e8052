/* The function that runs a wave of a compute kernel. */
#include "back/cpu/waves.h"

void gen_prepare_waves(Codegen *g)
{
    uint32_t count = g->module->functions.count;
    g->waves = arena_new(g->arena, Waves);
    g->waves->strides = (Stride **)arena_array(g->arena, void *, count);
    for (uint32_t i = 0; i < count; i++)
        g->waves->strides[i] = strides_of(g->module, &g->along[0], i, g->tile.vector_lanes, g->arena);
    g->waves->rows = g->scratch_size;
    g->scratch_size += (size_t)LANE_ROWS * LANE_ROW_BYTES;
}

void gen_wave_function(Codegen *g)
{
    LLVMTypeRef params[] = {g->pointer, g->pointer, g->pointer, g->i32};
    LLVMTypeRef type = LLVMFunctionType(g->i32, params, COUNT_OF(params), false);
    gen_start_function(g, g->module->functions.count - 1, gen_add_function(g, DRAW_FUNCTION_NAME, type));
    LLVMBasicBlockRef start = gen_next_block(g);
    g->waves->resume = LLVMBuildSwitch(g->builder, LLVMGetParam(g->current, CONTEXT_ARGUMENTS), start, 0);
    LLVMPositionBuilderAtEnd(g->builder, start);
    if (gen_body(g))
        LLVMBuildRet(g->builder, gen_int(g, 0, false));
}

static void gen_barrier(const Codegen *g, BarrierKind kind)
{
    if (kind == BARRIER_MEMORY)
        LLVMBuildFence(g->builder, LLVMAtomicOrderingAcquireRelease, false, "");
    if (kind != BARRIER_GROUP)
        return;
    LLVMValueRef number = gen_int(g, ++g->waves->barriers, false);
    LLVMBasicBlockRef after = gen_next_block(g);
    LLVMBuildRet(g->builder, number);
    LLVMAddCase(g->waves->resume, number, after);
    LLVMPositionBuilderAtEnd(g->builder, after);
}

LLVMValueRef gen_extent(const Codegen *g, uint32_t memory)
{
    LLVMValueRef inputs = LLVMGetParam(g->current, ARGUMENT_INPUTS);
    return gen_load_fixed(g, g->i32, gen_load_fixed(g, g->pointer, inputs, offsetof(GroupInputs, sizes)),
                          memory * sizeof(uint32_t));
}

static void gen_builtin(const Codegen *g, Value at, uint32_t builtin)
{
    LLVMValueRef value = gen_load_fixed(g, g->i32, LLVMGetParam(g->current, ARGUMENT_INPUTS),
                                        offsetof(GroupInputs, builtins) + builtin * sizeof(uint32_t));
    gen_slot(g, at)[0] = value;
    for (uint32_t part = 0; builtin == BUILTIN_INVOCATION && part < g->tile.parts; part++) {
        LLVMValueRef lanes = gen_range(g, part * g->tile.vector_lanes, g->tile.vector_lanes);
        gen_slot(g, at)[part] = LLVMBuildAdd(g->builder, gen_splat(g, value), lanes, "");
    }
}

void gen_compute(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    switch (inst->op) {
    case OP_builtin: gen_builtin(g, at, inst->imm); break;
    case OP_extent: gen_slot(g, at)[0] = gen_extent(g, inst->imm); break;
    case OP_wide: gen_wide(g, at); break;
    case OP_fetch:
    case OP_read: gen_read(g, at); break;
    case OP_write: gen_write(g, at); break;
    case OP_atomic: gen_atomic(g, at); break;
    case OP_barrier: gen_barrier(g, inst->imm); break;
    case OP_ballot: gen_ballot(g, at); break;
    case OP_shuffle: gen_shuffle(g, at); break;
    default: gen_arithmetic(g, at);
    }
}
