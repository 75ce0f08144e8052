/* Uniforms, tables, textures and per-lane arrays. Every element is a 32-bit word. An array whose lanes
 * differ is stored element by element, all lanes together, so that a uniform index needs no gather. */
#include "back/cpu/codegen.h"
#include "back/cpu/cpu.h"

enum { SCRATCH_ALIGNMENT = 64, TABLE_MARGIN = MAX_VECTOR_LANES };

/* A word of scratch that is 0 until the retained variables have been cleared for this draw. */
enum { WARM_FLAG_OFFSET = GATHER_SCRATCH_BYTES };

static uint32_t all_lanes(const Codegen *g)
{
    return g->tile.vector_lanes * g->tile.parts;
}

static bool is_per_lane(const Codegen *g, uint32_t variable)
{
    return variable_is_per_lane(g->along, variable);
}

static size_t variable_bytes(const Codegen *g, uint32_t variable)
{
    size_t lanes = is_per_lane(g, variable) ? all_lanes(g) : 1;
    return g->module->variables.items[variable].size * lanes * WORD;
}

/* With a margin at each end, so that a vector can be loaded from around any entry. */
static LLVMValueRef add_table(const Codegen *g, const Variable *variable)
{
    size_t size = (size_t)variable->size + 2 * TABLE_MARGIN;
    uint32_t *words = arena_array(g->arena, uint32_t, size);
    memcpy(words + TABLE_MARGIN, variable->contents, (size_t)variable->size * WORD);
    LLVMValueRef bytes = LLVMConstStringInContext2(g->context, (const char *)words, size * WORD, true);
    LLVMValueRef table = LLVMAddGlobal(g->output, LLVMTypeOf(bytes), "table");
    LLVMSetInitializer(table, bytes);
    LLVMSetGlobalConstant(table, true);
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMSetAlignment(table, SCRATCH_ALIGNMENT);
    return table;
}

void gen_lay_out_memory(Codegen *g)
{
    uint32_t count = g->module->variables.count;
    const bool *is_used = module_used_variables(g->module, g->arena);
    g->tables = (LLVMValueRef *)arena_array(g->arena, void *, count);
    g->scratch_size = WARM_FLAG_OFFSET + SCRATCH_ALIGNMENT;
    g->variable_offsets = arena_array(g->arena, size_t, count);
    for (uint32_t i = 0; i < count; i++) {
        g->variable_offsets[i] = g->scratch_size;
        if (is_used[i] && g->module->variables.items[i].contents)
            g->tables[i] = add_table(g, &g->module->variables.items[i]);
        else if (is_used[i])
            g->scratch_size +=
                (variable_bytes(g, i) + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    }
}

static LLVMValueRef base_of(const Codegen *g, const Inst *inst)
{
    LLVMValueRef inputs = LLVMGetParam(g->current, ARGUMENT_INPUTS);
    switch (inst->op) {
    case OP_uniform: return gen_load_fixed(g, g->pointer, inputs, offsetof(RunInputs, uniforms));
    case OP_table: return gen_offset(g, g->tables[inst->imm], (size_t)TABLE_MARGIN * WORD);
    case OP_word:
        return gen_load_fixed(g, g->pointer,
                              gen_load_fixed(g, g->pointer, inputs, offsetof(RunInputs, textures)),
                              inst->imm * sizeof(void *));
    default: return gen_offset(g, LLVMGetParam(g->current, ARGUMENT_SCRATCH), g->variable_offsets[inst->imm]);
    }
}

/* A pointer to the element, to one part's lanes of it, or a vector with a pointer for each lane. */
static LLVMValueRef address_of(const Codegen *g, Value at, uint32_t part)
{
    const Inst *inst = ir_inst(g->function, at);
    LLVMValueRef index = gen_operand(g, at, 0, part, false);
    if (op_has(inst->op, PRIVATE_MEMORY) && is_per_lane(g, inst->imm)) {
        uint32_t count = g->tile.vector_lanes, first = part * count;
        LLVMValueRef lane = is_vector(index) ? gen_range(g, first, count) : gen_int(g, first, false);
        index = LLVMBuildNSWMul(g->builder, index, gen_int(g, all_lanes(g), is_vector(index)), "");
        index = LLVMBuildNSWAdd(g->builder, index, lane, "");
    }
    return LLVMBuildInBoundsGEP2(g->builder, g->i32, base_of(g, inst), &index, 1, "");
}

LLVMValueRef gen_masked(const Codegen *g, const char *name, LLVMTypeRef type, LLVMValueRef arguments[4],
                        uint32_t alignment_at)
{
    LLVMTypeRef types[] = {type, LLVMTypeOf(arguments[alignment_at - 1])};
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(g->output, LLVMLookupIntrinsicID(name, strlen(name)), types, 2);
    uint32_t count = LLVMCountParams(function);
    for (uint32_t i = alignment_at; count < 4 && i < count; i++)
        arguments[i] = arguments[i + 1];
    return LLVMBuildCall2(g->builder, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

LLVMValueRef gen_gather(const Codegen *g, LLVMTypeRef type, LLVMValueRef addresses, uint32_t alignment)
{
    LLVMValueRef everywhere = LLVMConstAllOnes(gen_shape_like(g, g->i1, addresses));
    return gen_masked(
        g, "llvm.masked.gather", type,
        (LLVMValueRef[]){addresses, gen_int(g, alignment, false), everywhere, LLVMGetPoison(type)}, 1);
}

LLVMValueRef gen_from_word(const Codegen *g, LLVMValueRef word, Type type)
{
    if (type == TYPE_B)
        return gen_mask(g, LLVMBuildIsNotNull(g->builder, word, ""));
    return LLVMBuildBitCast(g->builder, word, gen_type(g, type, is_vector(word)), "");
}

static LLVMValueRef load(const Codegen *g, Value at, uint32_t part)
{
    const Inst *inst = ir_inst(g->function, at);
    LLVMTypeRef type = gen_type(g, inst->type == TYPE_B ? TYPE_I : inst->type, is_varying(g, at));
    LLVMValueRef address = address_of(g, at, part);
    LLVMValueRef word = is_vector(address) ? gen_gather(g, type, address, WORD)
                                           : LLVMBuildLoad2(g->builder, type, address, "");
    return gen_from_word(g, word, inst->type);
}

static void store(const Codegen *g, Value at, uint32_t part, bool is_wide)
{
    LLVMValueRef address = address_of(g, at, part), word = gen_operand(g, at, 1, part, is_wide);
    LLVMValueRef writes = gen_condition(g, gen_operand(g, at, 2, part, is_wide));
    if (ir_inst(g->function, ir_operands(g->function, at)[1])->type == TYPE_B)
        word = LLVMBuildSExtOrBitCast(g->builder, word, gen_type(g, TYPE_I, is_wide), "");
    if (is_vector(address)) {
        gen_masked(g, "llvm.masked.scatter", LLVMTypeOf(word),
                   (LLVMValueRef[]){word, address, gen_int(g, WORD, false), writes}, 2);
        return;
    }
    if (writes != LLVMConstAllOnes(LLVMTypeOf(writes)))
        word = LLVMBuildSelect(g->builder, writes, word,
                               LLVMBuildLoad2(g->builder, LLVMTypeOf(word), address, ""), "");
    LLVMBuildStore(g->builder, word, address);
}

static void clear(const Codegen *g, uint32_t variable)
{
    LLVMBuildMemSet(g->builder, base_of(g, &(Inst){.op = OP_clear, .imm = variable}), LLVMConstNull(g->i8),
                    LLVMConstInt(g->i64, variable_bytes(g, variable), false), SCRATCH_ALIGNMENT);
}

/* The operands go to the start of scratch, which a gather needs only while it lasts. */
void gen_collect(const Codegen *g, Value at)
{
    _Static_assert(sizeof(Collected) <= GATHER_SCRATCH_BYTES, "the operands must fit");
    static const size_t rows[] = {offsetof(Collected, indices), offsetof(Collected, values),
                                  offsetof(Collected, sizes)};
    LLVMBuilderRef b = g->builder;
    LLVMValueRef scratch = LLVMGetParam(g->current, ARGUMENT_SCRATCH);
    FOR_EACH_PART (part, g, ALONG_BOTH) {
        for (uint32_t i = 0; i < COUNT_OF(rows); i++) {
            LLVMValueRef words = gen_operand(g, at, i, part, true);
            if (rows[i] == offsetof(Collected, values))
                words = LLVMBuildSelect(b, gen_condition(g, gen_operand(g, at, 3, part, true)), words,
                                        LLVMConstNull(LLVMTypeOf(words)), "");
            LLVMBuildStore(b, words,
                           gen_offset(g, scratch, rows[i] + (size_t)part * g->tile.vector_lanes * WORD));
        }
    }
    LLVMValueRef inputs = LLVMGetParam(g->current, ARGUMENT_INPUTS);
    LLVMTypeRef types[] = {g->pointer, g->i32, g->pointer, g->i32};
    LLVMValueRef arguments[] = {gen_load_fixed(g, g->pointer, inputs, offsetof(RunInputs, collect_user)),
                                gen_int(g, ir_inst(g->function, at)->imm, false), scratch,
                                gen_int(g, all_lanes(g), false)};
    LLVMBuildCall2(b, LLVMFunctionType(LLVMVoidTypeInContext(g->context), types, COUNT_OF(types), false),
                   gen_load_fixed(g, g->pointer, inputs, offsetof(RunInputs, collect)), arguments,
                   COUNT_OF(arguments), "");
}

void gen_forget(void *scratch)
{
    memset((char *)scratch + WARM_FLAG_OFFSET, 0, WORD);
}

void gen_clear_retained(const Codegen *g)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef flag = gen_offset(g, LLVMGetParam(g->current, ARGUMENT_SCRATCH), WARM_FLAG_OFFSET);
    LLVMBasicBlockRef warm = gen_next_block(g), cold = gen_next_block(g);
    LLVMBuildCondBr(b, LLVMBuildIsNull(b, LLVMBuildLoad2(b, g->i32, flag, ""), ""), cold, warm);
    LLVMPositionBuilderAtEnd(b, cold);
    const bool *is_used = module_used_variables(g->module, g->arena);
    for (uint32_t i = 0; i < g->module->variables.count; i++)
        if (is_used[i] && g->module->variables.items[i].is_retained)
            clear(g, i);
    LLVMBuildStore(b, gen_int(g, 1, false), flag);
    LLVMBuildBr(b, warm);
    LLVMPositionBuilderAtEnd(b, warm);
}

void gen_memory(const Codegen *g, Value at)
{
    const Inst *inst = ir_inst(g->function, at);
    if (inst->op == OP_clear) {
        clear(g, inst->imm);
        return;
    }
    if (inst->op == OP_load && is_varying(g, at) && !is_per_lane(g, inst->imm) &&
        gen_look_up_shared(g, at, base_of(g, inst)))
        return;
    if (inst->op == OP_table && is_varying(g, at) && gen_look_up(g, at))
        return;
    if ((inst->op == OP_word || inst->op == OP_table) && is_varying(g, at) &&
        gen_gather_neighbours(g, at, base_of(g, inst)))
        return;
    Axes axes = inst->op != OP_store ? axes_of(g, at) : is_per_lane(g, inst->imm) ? ALONG_BOTH : 0;
    FOR_EACH_PART (part, g, axes) {
        if (inst->op == OP_store)
            store(g, at, part, axes != 0);
        else
            gen_slot(g, at)[part] = load(g, at, part);
    }
}
