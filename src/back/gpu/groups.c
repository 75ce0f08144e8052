/* The ops that only a lowered compute kernel has, and the kernel around them. */
#include "back/gpu/groups.h"
#include "back/gpu/product.h"

enum { MAX_OFFSET = 4096 }; /* about what an instruction can add to an address */

static const Memory *memory_at(const LlvmWriter *w, uint32_t index)
{
    return &w->module->compute.memories.items[index];
}

static uint32_t space_of(const LlvmWriter *w, uint32_t memory)
{
    return memory_at(w, memory)->kind == MEMORY_SHARED ? 3 : 1;
}

static const char *base_of(const LlvmWriter *w, uint32_t index)
{
    const Memory *memory = memory_at(w, index);
    return arena_format(w->arena, "%cmemory%u",
                        memory->kind == MEMORY_SHARED || memory->is_internal ? '@' : '%', index);
}

/* A constant is split off, so that LLVM sees which accesses are neighbours. What is left may be negative.
 * Unless `condition` holds, the address is one in the memory's first element; NULL always holds. */
static const char *write_address(LlvmWriter *w, uint32_t index, Value address, const char *condition)
{
    const Memory *memory = memory_at(w, index);
    uint32_t offset = 0,
             room = memory->array_stride ? memory->array_offset + memory->array_stride : memory->size;
    const Value *terms = ir_operands(w->function, address);
    if (ir_inst(w->function, address)->op == OP_iadd && ir_is_const(w->function, terms[1], &offset) &&
        offset < MAX_OFFSET && (!condition || offset + 4 <= room))
        address = terms[0];
    else
        offset = 0;
    const char *moving = writer_name(w, address);
    if (condition)
        moving = write_value(w, "select i1 %s, i32 %s, i32 0", condition, moving);
    uint32_t space = space_of(w, index);
    const char *pointer =
        write_value(w, "getelementptr i8, ptr addrspace(%u) %s, i32 %s", space, base_of(w, index), moving);
    return arena_format(
        w->arena, "ptr addrspace(%u) %s", space,
        write_value(w, "getelementptr i8, ptr addrspace(%u) %s, i32 %u", space, pointer, offset));
}

static void write_read(LlvmWriter *w, Value at)
{
    const Inst *inst = ir_inst(w->function, at);
    const Value *operands = ir_operands(w->function, at);
    uint32_t bytes = ACCESS_BYTES(inst->imm), holds;
    const char *condition =
        ir_is_const(w->function, operands[1], &holds) && holds ? NULL : writer_name(w, operands[1]);
    const char *word = write_value(w, "load %si%u, %s, align %u%s",
                                   ACCESS_HOW(inst->imm) == ACCESS_VOLATILE ? "volatile " : "", 8 * bytes,
                                   write_address(w, ACCESS_MEMORY(inst->imm), operands[0], condition), bytes,
                                   inst->op == OP_fetch ? ", !invariant.load !{}" : "");
    if (bytes < 4)
        word = write_value(w, "zext i%u %s to i32", 8 * bytes, word);
    write_from_word(w, at, condition ? write_value(w, "select i1 %s, i32 %s, i32 0", condition, word) : word);
}

static void write_write(LlvmWriter *w, Value at)
{
    uint32_t imm = ir_inst(w->function, at)->imm, bytes = ACCESS_BYTES(imm);
    const Value *operands = ir_operands(w->function, at);
    const char *word = write_as_word(w, operands[1]);
    if (bytes < 4)
        word = write_value(w, "trunc i32 %s to i%u", word, 8 * bytes);
    write_effect(w, "store i%u %s, %s, align %u", 8 * bytes, word,
                 write_address(w, ACCESS_MEMORY(imm), operands[0], NULL), bytes);
}

static void write_atomic(LlvmWriter *w, Value at)
{
    static const char *const names[] = {
        [OP_fadd] = "fadd", [OP_fmin] = "fmin", [OP_fmax] = "fmax", [OP_iadd] = "add",
        [OP_smin] = "min",  [OP_smax] = "max",  [OP_umin] = "umin", [OP_umax] = "umax",
        [OP_iand] = "and",  [OP_ior] = "or",    [OP_ixor] = "xor"};
    const Inst *inst = ir_inst(w->function, at);
    const Value *operands = ir_operands(w->function, at);
    uint32_t how = ACCESS_HOW(inst->imm), memory = ACCESS_MEMORY(inst->imm);
    const char *address = write_address(w, memory, operands[0], NULL), *word = write_as_word(w, operands[1]);
    const char *scope = w->target->architecture != GPU_AMDGCN ? ""
                        : space_of(w, memory) == 3            ? "syncscope(\"workgroup\") "
                                                              : "syncscope(\"agent\") ";
    if (how == ATOMIC_COMPARE) {
        const char *pair = write_value(w, "cmpxchg %s, i32 %s, i32 %s %smonotonic monotonic", address,
                                       write_as_word(w, operands[2]), word, scope);
        write_from_word(w, at, write_value(w, "extractvalue {i32, i1} %s, 0", pair));
    } else if (how == ATOMIC_EXCHANGE) {
        write_from_word(w, at, write_value(w, "atomicrmw xchg %s, i32 %s %smonotonic", address, word, scope));
    } else {
        write_effect(w, "%%v%u = atomicrmw %s %s, %s %s %smonotonic", at, names[how], address,
                     writer_type(inst->type), writer_name(w, operands[1]), scope);
    }
}

static void write_wait(LlvmWriter *w, BarrierKind kind)
{
    if (kind == BARRIER_GROUP)
        write_barrier(w);
    else if (kind == BARRIER_SUBGROUP)
        write_wave_barrier(w);
    else if (w->target->architecture == GPU_AMDGCN)
        write_effect(w, "fence syncscope(\"agent\") acq_rel");
    else if (w->target->architecture == GPU_NVPTX)
        write_call(w, "void", "nvvm.membar.gl", "%s", "");
}

static const char *write_ballot(LlvmWriter *w, const char *vote, uint32_t word)
{
    if (w->target->architecture == GPU_NVPTX)
        return write_call(w, "i32", "nvvm.vote.ballot.sync", "i32 %s, i1 %s", write_warp_mask(w), vote);
    if (w->target->wave == 32)
        return write_call(w, "i32", "amdgcn.ballot.i32", "i1 %s", vote);
    const char *both = write_call(w, "i64", "amdgcn.ballot.i64", "i1 %s", vote);
    return write_value(w, "trunc i64 %s to i32", write_value(w, "lshr i64 %s, %u", both, 32 * word));
}

static const char *write_shuffle(LlvmWriter *w, const char *word, const char *lane)
{
    if (w->target->architecture == GPU_NVPTX)
        return write_call(w, "i32", "nvvm.shfl.sync.idx.i32", "i32 %s, i32 %s, i32 %s, i32 31",
                          write_warp_mask(w), word, lane);
    return write_call(w, "i32", "amdgcn.ds.bpermute", "i32 %s, i32 %s", write_value(w, "shl i32 %s, 2", lane),
                      word);
}

static const char *write_opaque(LlvmWriter *w, const char *word)
{
    return w->target->architecture == GPU_AMDGCN
               ? write_value(w, "call i32 asm sideeffect \"\", \"=v,0\"(i32 %s)", word)
               : word;
}

static const char *write_builtin(LlvmWriter *w, Builtin builtin)
{
    const char *const groups[] = {w->names->group_x, w->names->group_y, w->names->group_z};
    if (builtin == BUILTIN_INVOCATION)
        return "%lane";
    return builtin < BUILTIN_GROUP_COUNT
               ? write_call(w, "i32", groups[builtin], "%s", "")
               : arena_format(w->arena, "%%groups%u", builtin - BUILTIN_GROUP_COUNT);
}

static void write_matrix(LlvmWriter *w, Value at)
{
    const Inst *inst = ir_inst(w->function, at);
    const MatrixForm *form = &w->module->compute.matrix_forms.items[inst->imm];
    const UnitForm *unit = gpu_find_instruction(&w->forms, form);
    const Value *operands = ir_operands(w->function, at);
    uint32_t last = ir_inst(w->function, operands[inst->operand_count - 1])->imm;
    MatrixOperand result = inst->op == OP_matrix_load ? last : OPERAND_D;
    const char *words;
    if (inst->op == OP_matrix_load) {
        const char *stride = write_value(w, "udiv i32 %s, %u", writer_name(w, operands[MATRIX_STRIDE]),
                                         matrix_fragment(unit, result).bits / 8);
        WmmaPlace place = {write_address(w, form->memory, operands[MATRIX_ADDRESS], NULL), stride,
                           space_of(w, form->memory), form->is_column_major};
        words = write_wmma_load(w, unit, result, place);
    } else {
        const char *x[] = {"poison", "poison", "poison"};
        for (MatrixOperand i = OPERAND_A; i <= OPERAND_D; i++)
            for (uint32_t word = 0; word < matrix_fragment(unit, i).registers; word++)
                x[i] = write_value(w, "insertelement %s %s, i32 %s, i32 %u", fragment_type(w, unit, i), x[i],
                                   writer_name(w, *operands++), word);
        ProductFlags flags = {
            {form->a == NUMERIC_U8, form->b == NUMERIC_U8}, form->saturates, {last & 1, !(last & 2)}};
        words = write_product(w, unit, flags, x);
    }
    for (uint32_t i = 0; i < ir_result_count(w->function, at); i++)
        write_effect(w, "%%v%u = extractelement %s %s, i32 %u", at + 1 + i, fragment_type(w, unit, result),
                     words, i);
}

void write_compute(LlvmWriter *w, Value at)
{
    const Inst *inst = ir_inst(w->function, at);
    const Value *operands = ir_operands(w->function, at);
    w->is_converged = is_converged(w->module, w->rates, at);
    switch (inst->op) {
    case OP_builtin: write_result(w, at, write_builtin(w, inst->imm)); break;
    case OP_extent: write_result(w, at, arena_format(w->arena, "%%size%u", inst->imm)); break;
    case OP_fetch:
    case OP_read: write_read(w, at); break;
    case OP_write: write_write(w, at); break;
    case OP_atomic: write_atomic(w, at); break;
    case OP_barrier: write_wait(w, inst->imm); break;
    case OP_ballot: write_result(w, at, write_ballot(w, writer_name(w, operands[0]), inst->imm)); break;
    case OP_shuffle:
        write_from_word(w, at,
                        inst->imm == SHUFFLE_INDEX
                            ? write_shuffle(w, write_as_word(w, operands[0]), writer_name(w, operands[1]))
                            : write_opaque(w, write_as_word(w, operands[0])));
        break;
    case OP_matrix_load:
    case OP_matrix_mad: write_matrix(w, at); break;
    case OP_wide: write_wide(w, at); break;
    default: write_arithmetic(w, at);
    }
}

static void declare_memories(LlvmWriter *w)
{
    for (uint32_t i = 0; i < w->module->compute.memories.count; i++) {
        const Memory *memory = memory_at(w, i);
        if (memory->is_used && memory->kind == MEMORY_SHARED)
            declare_local(w, base_of(w, i), memory->size);
        if (!memory->is_internal || !memory->initial)
            continue;
        text_print(&w->declarations, "%s = internal addrspace(1) constant [%u x i8] c\"", base_of(w, i),
                   memory->size);
        for (uint32_t byte = 0; byte < memory->size; byte++)
            text_print(&w->declarations, "\\%02X", memory->initial[byte]);
        text_print(&w->declarations, "\", align 32\n");
    }
}

const char *finish_compute(LlvmWriter *w)
{
    Arguments arguments = compute_arguments(w->module, w->arena);
    uint32_t lanes = compute_invocations(&w->module->compute);
    Text list = {.arena = w->arena};
    /* With noalias, LLVM would assume that no other lane writes, even across a barrier. */
    for (uint32_t i = 0; i < arguments.count; i++)
        text_print(&list, "ptr addrspace(1) %salign 32 %%memory%u, ",
                   memory_at(w, arguments.items[i])->is_writable ? "" : "noalias ", arguments.items[i]);
    for (uint32_t i = 0; i < arguments.count; i++)
        text_print(&list, "i32 %%size%u, ", arguments.items[i]);
    text_print(&list, "i32 %%groups0, i32 %%groups1, i32 %%groups2");
    declare_memories(w);
    if (w->target->architecture == GPU_NVPTX)
        text_print(&w->declarations, "!nvvm.annotations = !{!9}\n!9 = !{ptr @shade, !\"reqntidx\", i32 %u}\n",
                   lanes);
    bool has_mfma = strstr(w->body.data, "@llvm.amdgcn.mfma");
    return writer_finish(w, "shade", list.data, lanes,
                         !has_mfma                                         ? "\"amdgpu-no-agpr\""
                         : w->target->matrix_unit.generation == UNIT_CDNA1 ? ""
                                                                           : SUMS_IN_VGPRS);
}
