/* Reads of a compute kernel that take neighbouring words from scattered places, as that of a vec4 does. One
 * load for each lane and a few shuffles serve them all, in less time than one gather. */
#include "back/cpu/waves.h"

#include <sys/param.h>

enum { MOST_WORDS = 4, MOST_BYTES = MOST_WORDS * WORD, SEARCHED_INSTS = 64, SEARCH_DEPTH = 4 };

/* `root * scale + offset`, wrapping as the arithmetic does. */
typedef struct {
    Value root;
    uint32_t scale, offset;
} Linear;

typedef struct {
    Value members[MOST_WORDS]; /* by word; 0 for none */
    uint32_t words;
} Record;

typedef struct {
    LLVMValueRef base, records[MAX_VECTOR_LANES]; /* by lane, once loaded */
    uint32_t words, ignored;                      /* see Stride */
} Loads;

static Linear linear_address(const Function *function, Value read)
{
    Linear sum = {ir_operands(function, read)[0], 1, 0};
    for (uint32_t depth = 0, bits; depth < SEARCH_DEPTH; depth++) {
        Op op = ir_inst(function, sum.root)->op;
        const Value *x = ir_operands(function, sum.root);
        if ((op != OP_iadd && op != OP_imul) || !ir_is_const(function, x[1], &bits))
            break;
        sum = op == OP_iadd ? (Linear){x[0], sum.scale, sum.offset + sum.scale * bits}
                            : (Linear){x[0], sum.scale * bits, sum.offset};
    }
    return sum;
}

static Record record_from(const Codegen *g, Value first)
{
    const Function *function = g->function;
    const Inst *inst = ir_inst(function, first);
    Linear start = linear_address(function, first);
    Record record = {{first}, 1};
    for (Value at = first + 1; at < first + SEARCHED_INSTS; at++) {
        if (ir_has(function, at, CONTROL_FLOW | WRITES | HAS_RESULTS))
            break;
        if (ir_inst(function, at)->op != inst->op || ir_inst(function, at)->imm != inst->imm ||
            axes_of(g, at) != axes_of(g, first))
            continue;
        Linear other = linear_address(function, at);
        uint32_t distance = other.offset - start.offset, word = distance / WORD;
        if (other.root != start.root || other.scale != start.scale || distance % WORD || word >= MOST_WORDS ||
            record.members[word])
            continue;
        record.members[word] = at;
        record.words = MAX(record.words, word < 2 ? 2 : MOST_WORDS);
    }
    return record;
}

/* Within each four lanes, `picks` counts through those of x and then those of y. */
static LLVMValueRef shuffle_quarters(const Codegen *g, LLVMValueRef x, LLVMValueRef y, const uint8_t picks[4])
{
    uint32_t count = g->tile.vector_lanes, sources[MAX_VECTOR_LANES];
    for (uint32_t i = 0; i < count; i++)
        sources[i] = (i & ~3U) + picks[i % 4] % 4 + picks[i % 4] / 4 * count;
    return LLVMBuildShuffleVector(g->builder, x, y, gen_int_vector(g, sources, count), "");
}

/* Turns vectors of whole records into a vector for each word. */
static void transpose(const Codegen *g, LLVMValueRef *vectors, uint32_t words)
{
    static const uint8_t picks[2][4] = {{0, 2, 4, 6}, {1, 3, 5, 7}};
    for (uint32_t round = 1; round < words; round *= 2) {
        LLVMValueRef dealt[MOST_WORDS];
        for (uint32_t i = 0; i < words; i++) {
            const LLVMValueRef *pair = vectors + (size_t)2 * (i % (words / 2));
            dealt[i] = shuffle_quarters(g, pair[0], pair[1], picks[i / (words / 2)]);
        }
        memcpy((void *)vectors, (const void *)dealt, words * sizeof *dealt);
    }
}

/* The address comes through memory, which is quicker than out of a vector. Only a volatile load stays one. */
static LLVMValueRef load_lane(const Codegen *g, Loads *loads, uint32_t lane)
{
    LLVMBuilderRef b = g->builder;
    lane &= ~loads->ignored;
    if (loads->records[lane])
        return loads->records[lane];
    LLVMValueRef address = LLVMBuildLoad2(b, g->i32, gen_offset(g, gen_row(g, 0), (size_t)lane * WORD), "");
    LLVMSetVolatile(address, true);
    LLVMValueRef pointer = gen_element(g, g->i8, loads->base, LLVMBuildZExt(b, address, g->i64, ""));
    loads->records[lane] = LLVMBuildLoad2(b, LLVMVectorType(g->f32, loads->words), pointer, "");
    LLVMSetAlignment(loads->records[lane], 1);
    return loads->records[lane];
}

/* The records of `count` lanes. Each quarter of the result takes its own from a different four. */
static LLVMValueRef load_lanes(const Codegen *g, Loads *loads, uint32_t lane, uint32_t count)
{
    if (count == 1)
        return load_lane(g, loads, lane);
    uint32_t half = count / 2 * loads->words;
    LLVMValueRef low = load_lanes(g, loads, lane, count / 2);
    LLVMValueRef high = load_lanes(g, loads, lane + (half < 4 ? 1 : half), count / 2);
    return LLVMBuildShuffleVector(g->builder, low, high, gen_range(g, 0, 2 * half), "");
}

/* A record that lies partly outside its memory is read from the padding, and one wholly outside from the end.
 */
void gen_read_record(const Codegen *g, Value at, LLVMValueRef base, uint32_t ignored)
{
    Record record = record_from(g, at);
    if (record.words == 1)
        return;
    LLVMBuilderRef b = g->builder;
    LLVMValueRef extent = gen_extent(g, ACCESS_MEMORY(ir_inst(g->function, at)->imm));
    LLVMValueRef limit = gen_splat(g, LLVMBuildAdd(b, extent, gen_int(g, MOST_BYTES, false), ""));
    base = gen_element(g, g->i8, base, gen_int(g, 0 - (uint32_t)MOST_BYTES, false));
    FOR_EACH_PART (part, g, axes_of(g, at)) {
        LLVMValueRef raised =
            LLVMBuildAdd(b, gen_operand(g, at, 0, part, true), gen_int(g, MOST_BYTES, true), "");
        LLVMValueRef addresses = gen_intrinsic(g, "llvm.umin", (LLVMValueRef[]){raised, limit}, 2);
        LLVMSetVolatile(LLVMBuildStore(b, addresses, gen_row(g, 0)), true);
        Loads loads = {base, .words = record.words, .ignored = ignored};
        LLVMValueRef vectors[MOST_WORDS];
        for (uint32_t i = 0; i < record.words; i++)
            vectors[i] = load_lanes(g, &loads, i * (4 / record.words), g->tile.vector_lanes / record.words);
        transpose(g, vectors, record.words);
        for (uint32_t i = 0; i < record.words; i++)
            if (record.members[i])
                gen_slot(g, record.members[i])[part] = vectors[i];
    }
}
