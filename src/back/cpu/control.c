/* Functions, regions and calls. After predication all lanes follow one path, so regions are plain
 * branches and their results phis. */
#include "back/cpu/codegen.h"

typedef struct {
    LLVMBasicBlockRef after; /* NULL when nothing reaches it */
    LLVMBasicBlockRef other; /* an if's second arm, or a loop's head */
} Region;

static void add_attribute(const Codegen *g, LLVMValueRef function, LLVMAttributeIndex index, const char *name,
                          uint64_t value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, index, LLVMCreateEnumAttribute(g->context, kind, value));
}

LLVMValueRef gen_add_function(const Codegen *g, const char *name, LLVMTypeRef type)
{
    const Function *setup = g->module->setup;
    LLVMValueRef function = LLVMAddFunction(g->output, name, type);
    add_attribute(g, function, LLVMAttributeFunctionIndex, "nounwind", 0);
    /* LLVM learns of spills too late to align them, and one that straddles two cache lines is slow. */
    add_attribute(g, function, LLVMAttributeFunctionIndex, "alignstack", 64);
    add_attribute(g, function, 1 + ARGUMENT_SCRATCH, "noalias", 0);
    /* A load that is known to be safe can be repeated where it is needed instead of being spilled. */
    add_attribute(g, function, 1 + ARGUMENT_INPUTS, "dereferenceable", sizeof(RunInputs));
    add_attribute(g, function, 1 + ARGUMENT_HOISTED, "dereferenceable",
                  sizeof(uint32_t) * (1 + (setup ? setup->insts.count - ir_first_return(setup) : 0)));
    LLVMAddTargetDependentFunctionAttr(function, "denormal-fp-math", "preserve-sign,preserve-sign");
    LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", "512");
    LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", "512");
    return function;
}

static LLVMBasicBlockRef new_block(const Codegen *g)
{
    return LLVMAppendBasicBlockInContext(g->context, g->current, "");
}

static void continue_in(const Codegen *g, LLVMBasicBlockRef block)
{
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(g->builder));
    LLVMPositionBuilderAtEnd(g->builder, block);
}

LLVMBasicBlockRef gen_next_block(const Codegen *g)
{
    LLVMBasicBlockRef block = new_block(g);
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(g->builder));
    return block;
}

void gen_start_function(Codegen *g, uint32_t index, LLVMValueRef function)
{
    g->function = g->module->functions.items[index];
    g->function_index = index;
    g->current = function;
    g->values =
        (LLVMValueRef *)arena_array(g->arena, void *, (size_t)g->function->insts.count * g->tile.parts);
    g->is_emitted = arena_array(g->arena, bool, g->function->insts.count);
    LLVMBasicBlockRef entry = new_block(g);
    LLVMTypeRef returned = LLVMGetReturnType(LLVMGlobalGetValueType(function));
    g->cancelled = new_block(g);
    LLVMPositionBuilderAtEnd(g->builder, g->cancelled);
    LLVMBuildRet(g->builder, LLVMGetTypeKind(returned) == LLVMVoidTypeKind ? NULL : LLVMConstNull(returned));
    LLVMPositionBuilderAtEnd(g->builder, entry);
}

/* How a parameter or a result is carried: as its distinct parts, or packed. */

typedef struct {
    Axes axes;
    LLVMTypeRef type;
    bool is_wide, is_packed;
} Carrier;

static Carrier carrier_of(const Codegen *g, uint32_t function, Value value)
{
    Axes axes = axes_in(g, function, value);
    Type type = ir_inst(g->module->functions.items[function], value)->type;
    if (axes && type == TYPE_B && g->tile.parts > 1 && g->target->has_mask_registers)
        return (Carrier){0, gen_bits_type(g), false, true};
    return (Carrier){axes, gen_type(g, type, axes), axes, false};
}

static Axes carried_axes(const Codegen *g, Value value)
{
    return carrier_of(g, g->function_index, value).axes;
}

static LLVMValueRef carry(const Codegen *g, const Carrier *carrier, Value at, uint32_t index, uint32_t part)
{
    Value value = ir_operands(g->function, at)[index];
    return carrier->is_packed ? gen_pack(g, value) : gen_value(g, value, part, carrier->is_wide);
}

/* Phis */

static LLVMBasicBlockRef block_with_phis(const Codegen *g, Value owner, uint32_t count)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(g->builder), block = new_block(g);
    LLVMPositionBuilderAtEnd(g->builder, block);
    for (Value at = owner + 1; at <= owner + count; at++)
        FOR_EACH_PART (part, g, carried_axes(g, at))
            gen_slot(g, at)[part] = LLVMBuildPhi(g->builder, carrier_of(g, g->function_index, at).type, "");
    LLVMPositionBuilderAtEnd(g->builder, here);
    return block;
}

/* Gives the operands of `source` to the phis that receive them, for a branch from the current block. */
static void feed_phis(const Codegen *g, Value source)
{
    Value owner = operands_destination(g->function, source);
    LLVMBasicBlockRef here = LLVMGetInsertBlock(g->builder);
    for (uint32_t i = 0; i < ir_inst(g->function, source)->operand_count; i++) {
        Carrier carrier = carrier_of(g, g->function_index, owner + 1 + i);
        FOR_EACH_PART (part, g, carrier.axes) {
            LLVMValueRef value = carry(g, &carrier, source, i, part);
            LLVMAddIncoming(gen_slot(g, owner + 1 + i)[part], &value, &here, 1);
        }
    }
}

/* Regions */

static void branch_unless_cancelled(const Codegen *g, LLVMBasicBlockRef next)
{
    LLVMValueRef flag =
        gen_load_fixed(g, g->pointer, LLVMGetParam(g->current, ARGUMENT_INPUTS), offsetof(RunInputs, cancel));
    LLVMValueRef is_set = LLVMBuildLoad2(g->builder, g->i32, flag, "");
    LLVMSetOrdering(is_set, LLVMAtomicOrderingMonotonic);
    LLVMValueRef branch =
        LLVMBuildCondBr(g->builder, LLVMBuildIsNull(g->builder, is_set, ""), next, g->cancelled);
    LLVMMetadataRef weights[] = {
        LLVMMDStringInContext2(g->context, "branch_weights", strlen("branch_weights")),
        LLVMValueAsMetadata(gen_int(g, 1 << 20, false)), LLVMValueAsMetadata(gen_int(g, 1, false))};
    LLVMSetMetadata(
        branch, LLVMGetMDKindIDInContext(g->context, "prof", strlen("prof")),
        LLVMMetadataAsValue(g->context, LLVMMDNodeInContext2(g->context, weights, COUNT_OF(weights))));
}

static void open_region(const Codegen *g, Region *region, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    if (gen_regions(g)->first_arrival[at])
        region->after = block_with_phis(g, inst->imm, ir_result_count(g->function, inst->imm));
    if (inst->op == OP_if) {
        LLVMBasicBlockRef first = new_block(g);
        region->other = new_block(g);
        LLVMBuildCondBr(g->builder, gen_operand(g, at, 0, 0, false), first, region->other);
        continue_in(g, first);
    } else if (inst->op == OP_loop) {
        region->other = block_with_phis(g, at, inst->operand_count);
        feed_phis(g, at);
        LLVMBuildBr(g->builder, region->other);
        continue_in(g, region->other);
    }
}

/* An exit, else or end. */
static void leave_arm(const Codegen *g, const Region *region, Value at)
{
    const Inst *inst = ir_inst(g->function, at), *opener = ir_inst(g->function, inst->imm);
    bool is_reached = !(inst->flags & INST_UNREACHED), repeats = inst->op == OP_end && opener->op == OP_loop;
    if (is_reached)
        feed_phis(g, at);
    if (is_reached && repeats)
        branch_unless_cancelled(g, region->other);
    else if (is_reached)
        LLVMBuildBr(g->builder, region->after);
    LLVMBasicBlockRef next = inst->op == OP_else ? region->other : inst->op == OP_end ? region->after : NULL;
    if (next)
        continue_in(g, next);
}

/* Calls. Arguments and the members of the returned struct are the parts of each value in turn. */

static uint32_t list_types(const Codegen *g, Value first, uint32_t count, LLVMTypeRef *types)
{
    uint32_t listed = 0;
    for (Value at = first; at < first + count; at++)
        FOR_EACH_PART (part, g, carried_axes(g, at))
            types[listed++] = carrier_of(g, g->function_index, at).type;
    return listed;
}

static void call(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    LLVMValueRef callee = g->functions[inst->imm];
    LLVMValueRef *arguments = (LLVMValueRef *)arena_array(g->arena, void *, LLVMCountParams(callee));
    uint32_t count = 0;
    for (; count < CONTEXT_ARGUMENTS; count++)
        arguments[count] = LLVMGetParam(g->current, count);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Carrier carrier = carrier_of(g, inst->imm, 1 + i);
        FOR_EACH_PART (part, g, carrier.axes)
            arguments[count++] = carry(g, &carrier, at, i, part);
    }
    LLVMValueRef returned =
        LLVMBuildCall2(g->builder, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
    LLVMSetInstructionCallConv(returned, LLVMFastCallConv);
    count = 0;
    for (Value result = at + 1, after = ir_skip(g->function, at); result < after; result++)
        FOR_EACH_PART (part, g, carried_axes(g, result))
            gen_slot(g, result)[part] = LLVMBuildExtractValue(g->builder, returned, count++, "");
    /* A tree of calls can run for ever with no loop in it. */
    LLVMBasicBlockRef next = new_block(g);
    branch_unless_cancelled(g, next);
    continue_in(g, next);
}

void gen_inst(const Codegen *g, Value at)
{
    if (g->is_emitted[at])
        return;
    g->is_emitted[at] = true;
    switch (ir_inst(g->function, at)->op) {
    case OP_const:
    case OP_hoisted:
    case OP_param:
    case OP_result:
    case OP_trace: break;
    case OP_uniform:
    case OP_table:
    case OP_word:
    case OP_load:
    case OP_store:
    case OP_clear: gen_memory(g, at); break;
    case OP_collect: gen_collect(g, at); break;
    default: gen_compute(g, at);
    }
}

bool gen_body(Codegen *g)
{
    Region *regions = arena_array(g->arena, Region, g->function->insts.count);
    for (Value at = 0; at < g->function->insts.count; at++) {
        const Inst *inst = ir_inst(g->function, at);
        if (ir_has(g->function, at, OPENS))
            open_region(g, &regions[at], at);
        else if (ir_has(g->function, at, CLOSES) || inst->op == OP_exit)
            leave_arm(g, &regions[inst->imm], at);
        else if (inst->op == OP_call)
            call(g, at);
        else
            at = gen_stretch(g, at) - 1;
    }
    return regions[0].after != NULL;
}

static LLVMTypeRef callee_type(Codegen *g, uint32_t index)
{
    g->function = g->module->functions.items[index];
    g->function_index = index;
    Value first = ir_first_return(g->function);
    uint32_t params = ir_param_count(g->function, 0), results = g->function->insts.count - first;
    LLVMTypeRef *types =
        (LLVMTypeRef *)arena_array(g->arena, void *, CONTEXT_ARGUMENTS + (params + results) * g->tile.parts);
    LLVMTypeRef returned =
        LLVMStructTypeInContext(g->context, types, list_types(g, first, results, types), false);
    for (uint32_t i = 0; i < CONTEXT_ARGUMENTS; i++)
        types[i] = g->pointer;
    return LLVMFunctionType(returned, types,
                            CONTEXT_ARGUMENTS + list_types(g, 1, params, types + CONTEXT_ARGUMENTS), false);
}

void gen_callee(Codegen *g, uint32_t index)
{
    LLVMTypeRef type = callee_type(g, index);
    LLVMValueRef function = g->functions[index] = gen_add_function(g, "callee", type);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMSetFunctionCallConv(function, LLVMFastCallConv);
    gen_start_function(g, index, function);

    uint32_t count = CONTEXT_ARGUMENTS;
    for (Value at = 1, last = ir_param_count(g->function, 0); at <= last; at++)
        FOR_EACH_PART (part, g, carried_axes(g, at))
            gen_slot(g, at)[part] = LLVMGetParam(function, count++);
    if (!gen_body(g))
        return;
    LLVMValueRef returned = LLVMGetPoison(LLVMGetReturnType(type));
    count = 0;
    for (Value at = ir_first_return(g->function); at < g->function->insts.count; at++)
        FOR_EACH_PART (part, g, carried_axes(g, at))
            returned = LLVMBuildInsertValue(g->builder, returned, gen_slot(g, at)[part], count++, "");
    LLVMBuildRet(g->builder, returned);
}
