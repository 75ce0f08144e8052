/* Texel loads. A gather instruction costs about a cycle for each word, whereas a plain load fetches a whole
 * float texel, or two neighbouring byte ones, in the same time. So the words that lie side by side are
 * copied lane by lane in a short loop, and then sorted into vectors. */
#include "back/cpu/codegen.h"

#include "ir/builder.h"

enum { MAX_WORDS = 4, SEARCHED_INSTS = 128, LANES_PER_TURN = 8, WORD = 4, INDEX_BYTES = 64 * WORD };

typedef struct {
    Value base;
    int32_t offset;
} Address;

/* Loads of one texture from `base` plus offsets that lie within MAX_WORDS of each other. */
typedef struct {
    Value base, members[MAX_WORDS];
    uint32_t count;
    int32_t lowest, highest;
} Group;

static Address address_of(const Function *function, Value load)
{
    Value index = ir_operands(function, load)[0];
    uint32_t offset;
    if (ir_inst(function, index)->op == OP_iadd &&
        ir_is_const(function, ir_operands(function, index)[1], &offset))
        return (Address){ir_operands(function, index)[0], (int32_t)offset};
    return (Address){index, 0};
}

static Group find_group(const Codegen *g, Value first)
{
    const Function *function = g->function;
    Address start = address_of(function, first);
    Group group = {start.base, {first}, 1, start.offset, start.offset};
    for (Value at = first + 1; at < first + SEARCHED_INSTS && group.count < MAX_WORDS; at++) {
        if (ir_has(function, at, OPENS | CLOSES))
            break;
        if (ir_inst(function, at)->op != OP_word ||
            ir_inst(function, at)->imm != ir_inst(function, first)->imm)
            continue;
        Address address = address_of(function, at);
        int32_t lowest = address.offset < group.lowest ? address.offset : group.lowest;
        int32_t highest = address.offset > group.highest ? address.offset : group.highest;
        if (g->is_emitted[at] || address.base != group.base || (int64_t)highest - lowest >= MAX_WORDS)
            continue;
        group.members[group.count++] = at;
        group.lowest = lowest;
        group.highest = highest;
    }
    return group;
}

static LLVMValueRef element_at(const Codegen *g, LLVMTypeRef type, LLVMValueRef base, LLVMValueRef index)
{
    return LLVMBuildGEP2(g->builder, type, base, &index, 1, "");
}

/* The stores are volatile so that LLVM does not merge them into vectors, built by slow inserts. */
static void copy_lanes(const Codegen *g, LLVMValueRef source, uint32_t lanes, uint32_t words)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef indices = LLVMGetParam(g->current, ARGUMENT_SCRATCH),
                 copies = gen_offset(g, indices, INDEX_BYTES);
    LLVMTypeRef texel = words == 1 ? g->i32 : words == 2 ? g->i64 : LLVMVectorType(g->i32, words);
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b), after = gen_next_block(g), body = gen_next_block(g);
    LLVMBuildBr(b, body);
    LLVMPositionBuilderAtEnd(b, body);
    LLVMValueRef first = LLVMBuildPhi(b, g->i64, ""), next = LLVMConstNull(g->i64);
    LLVMAddIncoming(first, &next, &before, 1);
    uint32_t step = lanes < LANES_PER_TURN ? lanes : LANES_PER_TURN;
    for (uint32_t i = 0; i < step; i++) {
        LLVMValueRef lane = LLVMBuildAdd(b, first, LLVMConstInt(g->i64, i, false), "");
        LLVMValueRef index = LLVMBuildLoad2(b, g->i32, element_at(g, g->i32, indices, lane), "");
        LLVMValueRef copy = LLVMBuildLoad2(b, texel, element_at(g, g->i32, source, index), "");
        LLVMSetAlignment(copy, WORD);
        LLVMSetVolatile(LLVMBuildStore(b, copy, element_at(g, texel, copies, lane)), true);
    }
    next = LLVMBuildAdd(b, first, LLVMConstInt(g->i64, step, false), "");
    LLVMAddIncoming(first, &next, &body, 1);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntNE, next, LLVMConstInt(g->i64, lanes, false), ""), body,
                    after);
    LLVMPositionBuilderAtEnd(b, after);
}

/* Every `words`-th word of `words` vectors, starting with `word`, by halving. */
static LLVMValueRef deinterleave(const Codegen *g, LLVMValueRef address, uint32_t words, uint32_t word)
{
    uint32_t count = g->tile.vector_lanes, sources[MAX_VECTOR_LANES], half = words / 2;
    if (words == 1)
        return LLVMBuildLoad2(g->builder, gen_type(g, TYPE_I, true), address, "");
    for (uint32_t lane = 0; lane < count; lane++)
        sources[lane] = 2 * lane + word / half;
    LLVMValueRef low = deinterleave(g, address, half, word % half);
    LLVMValueRef high =
        deinterleave(g, gen_offset(g, address, (size_t)half * count * WORD), half, word % half);
    return LLVMBuildShuffleVector(g->builder, low, high, gen_int_vector(g, sources, count), "");
}

bool gen_gather_texels(const Codegen *g, Value at, LLVMValueRef texture)
{
    Group group = find_group(g, at);
    if (group.count == 1 && g->target->has_mask_registers)
        return false;
    /* Three words are copied as four. The one before them exists, since a texture starts with its header. */
    uint32_t span = (uint32_t)(group.highest - group.lowest) + 1, words = span == 3 ? 4 : span, lanes = 0;
    int32_t first = group.highest + 1 - (int32_t)words;
    LLVMValueRef scratch = LLVMGetParam(g->current, ARGUMENT_SCRATCH);
    FOR_EACH_PART (part, g, axes_of(g, at)) {
        LLVMBuildStore(g->builder, gen_value(g, group.base, part, true),
                       gen_offset(g, scratch, (size_t)lanes * WORD));
        lanes += g->tile.vector_lanes;
    }
    copy_lanes(g, element_at(g, g->i32, texture, gen_int(g, (uint32_t)first, false)), lanes, words);

    size_t offset = INDEX_BYTES;
    FOR_EACH_PART (part, g, axes_of(g, at)) {
        for (const Value *member = group.members; member < group.members + group.count; member++) {
            uint32_t word = (uint32_t)(address_of(g->function, *member).offset - first);
            gen_slot(g, *member)[part] =
                LLVMBuildBitCast(g->builder, deinterleave(g, gen_offset(g, scratch, offset), words, word),
                                 gen_type(g, ir_inst(g->function, *member)->type, true), "");
            g->is_emitted[*member] = true;
        }
        offset += (size_t)words * g->tile.vector_lanes * WORD;
    }
    return true;
}
