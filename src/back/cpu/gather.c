/* Loads from textures and long tables. A gather instruction costs about a cycle for each word, so it is
 * avoided in two ways.
 *
 * A row of pixels often reads one short stretch of a row of texels. When every row of the tile does, those
 * stretches, the "windows", are loaded whole and their words are permuted into place. Otherwise the windows
 * are made in scratch, lane by lane, with one plain load for all the words that lie side by side. */
#include "back/cpu/codegen.h"

enum { LANES_PER_TURN = 8, INDEX_BYTES = MAX_LLVM_LANES * WORD };

/* Where the two rows of a part find their words. */
typedef struct {
    LLVMValueRef rows[2];
    LLVMValueRef places; /* of each lane's first word within its window, where that may be chosen */
} Windows;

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
        LLVMValueRef index = LLVMBuildLoad2(b, g->i32, gen_element(g, g->i32, indices, lane), "");
        LLVMValueRef copy = LLVMBuildLoad2(b, texel, gen_element(g, g->i32, source, index), "");
        LLVMSetAlignment(copy, WORD);
        LLVMSetVolatile(LLVMBuildStore(b, copy, gen_element(g, texel, copies, lane)), true);
    }
    next = LLVMBuildAdd(b, first, LLVMConstInt(g->i64, step, false), "");
    LLVMAddIncoming(first, &next, &body, 1);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntNE, next, LLVMConstInt(g->i64, lanes, false), ""), body,
                    after);
    LLVMPositionBuilderAtEnd(b, after);
}

static bool can_permute(const Codegen *g, uint32_t words)
{
    return gen_can_permute(g) && words < MAX_NEIGHBOURS;
}

/* A vector of `step` times each lane's place in its row, plus `upper` in the second row. */
static LLVMValueRef row_pattern(const Codegen *g, uint32_t first, uint32_t step, uint32_t upper)
{
    uint32_t across = g->tile.vector_lanes / 2, values[MAX_VECTOR_LANES];
    for (uint32_t lane = 0; lane < 2 * across; lane++)
        values[lane] = first + lane % across * step + lane / across * upper;
    return gen_int_vector(g, values, 2 * across);
}

static LLVMValueRef from_column(const Codegen *g, LLVMValueRef x, uint32_t column)
{
    return LLVMBuildShuffleVector(g->builder, x, x, row_pattern(g, column, 0, g->tile.vector_lanes / 2), "");
}

/* Windows in the texture itself. Returns the lanes that lie outside them. */
static LLVMValueRef place_windows(const Codegen *g, LLVMValueRef index, uint32_t words, LLVMValueRef *starts,
                                  LLVMValueRef *places)
{
    LLVMBuilderRef b = g->builder;
    uint32_t count = g->tile.vector_lanes;
    *starts = from_column(g, index, 0);
    if (!can_permute(g, words))
        return LLVMBuildICmp(b, LLVMIntNE, LLVMBuildSub(b, index, *starts, ""), row_pattern(g, 0, words, 0),
                             "");
    *starts =
        gen_intrinsic(g, "llvm.smin", (LLVMValueRef[]){*starts, from_column(g, index, count / 2 - 1)}, 2);
    /* Lone words are often table entries, such as a mip level's offset, which do not rise along a row. */
    if (words == 1)
        *starts = LLVMBuildSub(b, *starts, gen_int(g, 1, true), "");
    *places = LLVMBuildSub(b, index, *starts, "");
    return LLVMBuildICmp(b, LLVMIntUGT, *places, gen_int(g, count - words, true), "");
}

/* Loads that are being emitted. */
typedef struct {
    Axes axes;
    Value base;
    LLVMValueRef source; /* what `base` is added to */
    uint32_t words;
    LLVMBasicBlockRef other_way, after, arms[2];
} Loads;

static void copy_to_windows(const Codegen *g, const Loads *loads, Windows *windows)
{
    LLVMValueRef scratch = LLVMGetParam(g->current, ARGUMENT_SCRATCH);
    uint32_t lanes = 0, count = g->tile.vector_lanes;
    FOR_EACH_PART (part, g, loads->axes) {
        for (uint32_t row = 0; row < 2; row++)
            windows[part].rows[row] =
                gen_offset(g, scratch, INDEX_BYTES + (size_t)(lanes + row * count / 2) * loads->words * WORD);
        windows[part].places = row_pattern(g, 0, loads->words, 0);
        LLVMBuildStore(g->builder, gen_value(g, loads->base, part, true),
                       gen_offset(g, scratch, (size_t)lanes * WORD));
        lanes += count;
    }
    copy_lanes(g, loads->source, lanes, loads->words);
}

/* Opens the arm where the windows are in the source itself. */
static void if_windows_fit(const Codegen *g, Loads *loads, Windows *windows)
{
    LLVMBuilderRef b = g->builder;
    LLVMValueRef starts[MAX_PARTS], strays = NULL;
    FOR_EACH_PART (part, g, loads->axes) {
        LLVMValueRef outside = place_windows(g, gen_value(g, loads->base, part, true), loads->words,
                                             &starts[part], &windows[part].places);
        strays = strays ? LLVMBuildOr(b, strays, outside, "") : outside;
    }
    loads->after = gen_next_block(g);
    loads->other_way = gen_next_block(g);
    LLVMBasicBlockRef direct = gen_next_block(g);
    LLVMBuildCondBr(b, gen_any(g, strays), loads->other_way, direct);
    LLVMPositionBuilderAtEnd(b, direct);
    FOR_EACH_PART (part, g, loads->axes) {
        for (uint32_t row = 0; row < 2; row++) {
            LLVMValueRef lane = gen_int(g, row * g->tile.vector_lanes / 2, false);
            windows[part].rows[row] =
                gen_element(g, g->i32, loads->source, LLVMBuildExtractElement(b, starts[part], lane, ""));
        }
    }
}

static void end_arm(const Codegen *g, Loads *loads, uint32_t arm)
{
    loads->arms[arm] = LLVMGetInsertBlock(g->builder);
    LLVMBuildBr(g->builder, loads->after);
    LLVMPositionBuilderAtEnd(g->builder, arm ? loads->after : loads->other_way);
}

static LLVMValueRef merge(const Codegen *g, Loads *loads, LLVMValueRef x, LLVMValueRef y)
{
    LLVMValueRef phi = LLVMBuildPhi(g->builder, LLVMTypeOf(x), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){x, y}, loads->arms, 2);
    return phi;
}

static void find_windows(const Codegen *g, Loads *loads, Windows *windows)
{
    Windows direct[MAX_PARTS] = {0};
    if_windows_fit(g, loads, direct);
    end_arm(g, loads, 0);
    copy_to_windows(g, loads, windows);
    end_arm(g, loads, 1);
    FOR_EACH_PART (part, g, loads->axes) {
        for (uint32_t row = 0; row < 2; row++)
            windows[part].rows[row] = merge(g, loads, direct[part].rows[row], windows[part].rows[row]);
        if (can_permute(g, loads->words))
            windows[part].places = merge(g, loads, direct[part].places, windows[part].places);
    }
}

static LLVMValueRef load_vector(const Codegen *g, LLVMValueRef address, uint32_t index)
{
    address = gen_offset(g, address, (size_t)index * g->tile.vector_lanes * WORD);
    LLVMValueRef vector = LLVMBuildLoad2(g->builder, gen_type(g, TYPE_I, true), address, "");
    LLVMSetAlignment(vector, WORD);
    return vector;
}

static LLVMValueRef permute(const Codegen *g, const LLVMValueRef *rows, LLVMValueRef places, uint32_t word)
{
    LLVMBuilderRef b = g->builder;
    uint32_t count = g->tile.vector_lanes;
    if (count == 16) {
        places = LLVMBuildAdd(b, places, row_pattern(g, word, 0, count), "");
        return gen_permute(g, rows[0], rows[1], places);
    }
    LLVMValueRef picked[2];
    places = word ? LLVMBuildAdd(b, places, gen_int(g, word, true), "") : places;
    for (uint32_t row = 0; row < 2; row++)
        picked[row] = gen_permute(g, rows[row], NULL, places);
    return LLVMBuildShuffleVector(b, picked[0], picked[1], row_pattern(g, 0, 1, count + count / 2), "");
}

static LLVMValueRef every_other(const Codegen *g, LLVMValueRef x, LLVMValueRef y, uint32_t first)
{
    return LLVMBuildShuffleVector(g->builder, x, y, row_pattern(g, first, 2, g->tile.vector_lanes), "");
}

/* AVX moves words between the halves of a register slowly. So each row's texels are loaded into the half
 * where they belong, and the halves are then transposed side by side. */
static void sort_texels_in_halves(const Codegen *g, const Windows *windows, LLVMValueRef *sorted)
{
    static const uint32_t mixes[2][8] = {{0, 8, 1, 9, 4, 12, 5, 13}, {2, 10, 3, 11, 6, 14, 7, 15}};
    static const uint32_t joins[2][8] = {{0, 1, 8, 9, 4, 5, 12, 13}, {2, 3, 10, 11, 6, 7, 14, 15}};
    LLVMBuilderRef b = g->builder;
    LLVMValueRef texels[4], mixed[2][2];
    for (size_t column = 0; column < 4; column++) {
        LLVMValueRef halves[2];
        for (uint32_t row = 0; row < 2; row++) {
            LLVMValueRef address = gen_offset(g, windows->rows[row], column * MAX_NEIGHBOURS * WORD);
            halves[row] = LLVMBuildLoad2(b, LLVMVectorType(g->f32, MAX_NEIGHBOURS), address, "");
            LLVMSetAlignment(halves[row], WORD);
        }
        texels[column] = LLVMBuildShuffleVector(b, halves[0], halves[1], gen_range(g, 0, 8), "");
    }
    for (size_t i = 0; i < 4; i++)
        mixed[i / 2][i % 2] = LLVMBuildShuffleVector(b, texels[i % 2 * 2], texels[i % 2 * 2 + 1],
                                                     gen_int_vector(g, mixes[i / 2], 8), "");
    for (size_t word = 0; word < MAX_NEIGHBOURS; word++) {
        sorted[word] = LLVMBuildShuffleVector(b, mixed[word / 2][0], mixed[word / 2][1],
                                              gen_int_vector(g, joins[word % 2], 8), "");
        sorted[word] = LLVMBuildBitCast(b, sorted[word], gen_type(g, TYPE_I, true), "");
    }
}

/* One vector for each of the words that the lanes read. */
static void sort_words(const Codegen *g, const Windows *windows, uint32_t words, LLVMValueRef *sorted)
{
    if (words == MAX_NEIGHBOURS && g->tile.vector_lanes == 8) {
        sort_texels_in_halves(g, windows, sorted);
        return;
    }
    LLVMValueRef rows[2], pairs[2][2];
    for (uint32_t row = 0; row < 2; row++) {
        rows[row] = load_vector(g, windows->rows[row], 0);
        LLVMValueRef rest = words == MAX_NEIGHBOURS ? load_vector(g, windows->rows[row], 1) : NULL;
        for (uint32_t odd = 0; rest && odd < 2; odd++)
            pairs[odd][row] = every_other(g, rows[row], rest, odd);
    }
    for (uint32_t word = 0; word < words; word++) {
        if (words == MAX_NEIGHBOURS)
            sorted[word] = every_other(g, pairs[word % 2][0], pairs[word % 2][1], word / 2);
        else if (can_permute(g, words))
            sorted[word] = permute(g, rows, windows->places, word);
        else
            sorted[word] = words == 2 ? every_other(g, rows[0], rows[1], word) : rows[0];
    }
}

/* Processors with AVX-512 gather lone words faster than they can copy them. */
static void permute_or_gather(const Codegen *g, Loads *loads, LLVMValueRef (*sorted)[MAX_NEIGHBOURS])
{
    Windows direct[MAX_PARTS] = {0};
    LLVMValueRef gathered[MAX_PARTS];
    if_windows_fit(g, loads, direct);
    FOR_EACH_PART (part, g, loads->axes)
        sort_words(g, &direct[part], 1, sorted[part]);
    end_arm(g, loads, 0);
    FOR_EACH_PART (part, g, loads->axes) {
        LLVMValueRef index = gen_value(g, loads->base, part, true);
        gathered[part] = gen_gather(g, LLVMTypeOf(index), gen_element(g, g->i32, loads->source, index), WORD);
    }
    end_arm(g, loads, 1);
    FOR_EACH_PART (part, g, loads->axes)
        sorted[part][0] = merge(g, loads, sorted[part][0], gathered[part]);
}

static void load_words(const Codegen *g, Loads *loads, LLVMValueRef (*sorted)[MAX_NEIGHBOURS])
{
    if (loads->words == 1 && can_permute(g, 1) && g->target->has_mask_registers) {
        permute_or_gather(g, loads, sorted);
        return;
    }
    Windows windows[MAX_PARTS];
    if (loads->words == MAX_NEIGHBOURS || can_permute(g, loads->words))
        find_windows(g, loads, windows);
    else
        copy_to_windows(g, loads, windows);
    FOR_EACH_PART (part, g, loads->axes)
        sort_words(g, &windows[part], loads->words, sorted[part]);
}

bool gen_gather_neighbours(const Codegen *g, Value at, LLVMValueRef memory)
{
    Neighbours group = neighbours_of(g->function, at, g->is_emitted);
    uint32_t words = group.words;
    if (words == 1 && ir_inst(g->function, at)->op == OP_table)
        return false;
    Loads loads = {axes_of(g, at), group.base,
                   gen_element(g, g->i32, memory, gen_int(g, (uint32_t)group.first, false)), .words = words};
    LLVMValueRef sorted[MAX_PARTS][MAX_NEIGHBOURS];
    load_words(g, &loads, sorted);
    for (const Value *member = group.members; member < group.members + group.count; member++) {
        int32_t word = sum_of(g->function, ir_operands(g->function, *member)[0]).offset - group.first;
        FOR_EACH_PART (part, g, loads.axes)
            gen_slot(g, *member)[part] =
                gen_from_word(g, sorted[part][word], ir_inst(g->function, *member)->type);
        g->is_emitted[*member] = true;
    }
    return true;
}
