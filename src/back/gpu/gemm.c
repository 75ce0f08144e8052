/* D = A B + C, written straight as LLVM's text. A work group makes one square of D, and keeps its sums in
 * registers. It goes along K in steps: all lanes copy the next strip of A and of B into "panels" in local
 * memory, and then each of four waves, two by two, multiplies the panels' halves into its quarter of the
 * square.
 *
 * Both panels run along K, as matrix units want, and hold zeros beyond the operands' edges, so only C and
 * D need further care there. */
#include "back/gpu/gemm.h"

#include "back/gpu/product.h"

enum { WAVES = 4, MAX_PRODUCTS = 16, WIDEST_LOAD = 16 };

/* An operand in global memory, as lines that run along K. */
typedef struct {
    const char *base, *panel, *first_line;
    uint32_t lines, row_bytes;
    bool is_along_rows;
} Source;

typedef struct {
    LlvmWriter w;
    const Gemm *gemm;
    const UnitForm *form;
    GemmTiling tiling;
    uint32_t bits, pitch;  /* of an input, and in bytes of a panel's line */
    uint32_t down, across; /* a wave's instruction tiles */
    Source sources[2];
    const char *wave_line[2]; /* where this wave's part of each panel starts */
    Position corner;          /* of this lane's part of D */
    const char *scratch;      /* the wave's own, through which PTX's WMMA passes C and D */
} GemmWriter;

GemmTiling gemm_tiling(const Gemm *gemm)
{
    const UnitForm *form = gemm->form;
    uint32_t bits = matrix_number_bits(form->numbers[OPERAND_A]);
    uint32_t edge = matrix_tile_rows(form) >= 32 && matrix_tile_columns(form) >= 32 ? 128 : 64;
    return (GemmTiling){edge,
                        (bits < 8 ? 256 : 512) / bits,
                        WAVES * form->wave,
                        {(gemm->n + edge - 1) / edge, (gemm->m + edge - 1) / edge}};
}

static const char *plus(LlvmWriter *w, const char *x, uint32_t y)
{
    return y ? write_value(w, "add i32 %s, %u", x, y) : x;
}

static const char *scaled_sum(LlvmWriter *w, const char *x, uint32_t scale, const char *y)
{
    return write_value(w, "add i32 %s, %s", write_value(w, "mul i32 %s, %u", x, scale), y);
}

static const char *bytes_of(LlvmWriter *w, const char *elements, uint32_t bits)
{
    return bits < 8 ? write_value(w, "udiv i32 %s, %u", elements, 8 / bits)
                    : write_value(w, "mul i32 %s, %u", elements, bits / 8);
}

static const char *global_address(LlvmWriter *w, const char *base, const char *offset)
{
    return write_value(w, "getelementptr i8, ptr addrspace(1) %s, i64 %s", base,
                       write_value(w, "zext i32 %s to i64", offset));
}

static const char *local_address(LlvmWriter *w, const char *base, const char *offset)
{
    return write_value(w, "getelementptr inbounds i8, ptr addrspace(3) %s, i32 %s", base, offset);
}

static WmmaPlace local_place(LlvmWriter *w, const char *address, uint32_t stride, bool is_column_major)
{
    return (WmmaPlace){arena_format(w->arena, "ptr addrspace(3) %s", address),
                       arena_format(w->arena, "%u", stride), 3, is_column_major};
}

/* Adds a test to `condition`, unless whole tiles cover `size` exactly. */
static const char *and_within(LlvmWriter *w, const char *condition, const char *index, uint32_t size,
                              uint32_t tile)
{
    return size % tile ? write_value(w, "and i1 %s, %s", condition,
                                     write_value(w, "icmp ult i32 %s, %u", index, size))
                       : condition;
}

/* Zero unless `is_inside`. The first bytes are read in that case, which needs no branch. */
static const char *load_if(LlvmWriter *w, const char *is_inside, const char *base, const char *offset,
                           uint32_t bits)
{
    const char *address =
        global_address(w, base, write_value(w, "select i1 %s, i32 %s, i32 0", is_inside, offset));
    const char *value = write_value(w, "load i%u, ptr addrspace(1) %s, align %u", bits, address, bits / 8);
    return write_value(w, "select i1 %s, i%u %s, i%u 0", is_inside, bits, value, bits);
}

static void store_if(LlvmWriter *w, const char *is_inside, const char *base, const char *offset,
                     uint32_t bits, const char *value)
{
    bool is_guarded = strcmp(is_inside, "true") != 0;
    uint32_t label = ++w->labels;
    if (is_guarded)
        text_print(&w->body, "  br i1 %s, label %%guarded%u, label %%past%u\nguarded%u:\n", is_inside, label,
                   label, label);
    write_effect(w, "store i%u %s, ptr addrspace(1) %s", bits, value, global_address(w, base, offset));
    if (is_guarded)
        text_print(&w->body, "  br label %%past%u\npast%u:\n", label, label);
}

/* Filling the panels */

/* The most bits along K that one load can fetch without crossing the end of a row. */
static uint32_t piece_bits(const GemmWriter *g, const Source *source, uint32_t most)
{
    uint32_t bits = g->bits;
    while (source->is_along_rows && bits < most && (uint64_t)g->gemm->k * g->bits % (2 * bits) == 0)
        bits *= 2;
    return bits;
}

static const char *load_piece(GemmWriter *g, const Source *source, const char *line, const char *k,
                              uint32_t bits)
{
    LlvmWriter *w = &g->w;
    const char *is_inside = and_within(w, "true", line, source->lines, g->tiling.edge);
    is_inside = and_within(w, is_inside, k, g->gemm->k, g->tiling.depth);
    const char *row = source->is_along_rows ? line : k, *column = source->is_along_rows ? k : line;
    const char *offset = scaled_sum(w, row, source->row_bytes, bytes_of(w, column, g->bits));
    const char *value = load_if(w, is_inside, source->base, offset, bits < 8 ? 8 : bits);
    if (bits >= 8)
        return value;
    const char *shift = write_value(w, "and i32 %s, 7", write_value(w, "mul i32 %s, %u", column, g->bits));
    value = write_value(w, "lshr i8 %s, %s", value, write_value(w, "trunc i32 %s to i8", shift));
    return write_value(w, "trunc i8 %s to i%u", value, bits);
}

/* NVIDIA's unit would cut the low bits off. */
static const char *round_to_tf32(LlvmWriter *w, const char *word)
{
    return write_call(w, "i32", "nvvm.f2tf32.rna", "float %s",
                      write_value(w, "bitcast i32 %s to float", word));
}

static const char *load_chunk(GemmWriter *g, const Source *source, const char *line, const char *k,
                              uint32_t bits)
{
    LlvmWriter *w = &g->w;
    bool is_tf32 = g->form->numbers[OPERAND_A] == NUMBER_TF32;
    uint32_t piece = piece_bits(g, source, is_tf32 ? 32 : bits), part = piece < 32 ? 32 : piece;
    const char *parts = "poison", *value = "0";
    for (uint32_t at = 0; at < bits; at += piece) {
        const char *loaded = load_piece(g, source, line, plus(w, k, at / g->bits), piece);
        if (piece < part) {
            loaded = write_value(w, "shl i32 %s, %u", write_value(w, "zext i%u %s to i32", piece, loaded),
                                 at % 32);
            loaded = at % 32 ? write_value(w, "or i32 %s, %s", value, loaded) : loaded;
        }
        value = is_tf32 ? round_to_tf32(w, loaded) : loaded;
        if ((at + piece) % part == 0)
            parts = write_value(w, "insertelement <%u x i%u> %s, i%u %s, i32 %u", bits / part, part, parts,
                                part, value, at / part);
    }
    return write_value(w, "bitcast <%u x i%u> %s to <%u x i32>", bits / part, part, parts, bits / 32);
}

/* Neighbouring lanes read neighbouring addresses, whichever way the operand lies. */
static void fill_panel(GemmWriter *g, const Source *source)
{
    LlvmWriter *w = &g->w;
    uint32_t edge = g->tiling.edge, line_bytes = g->tiling.depth * g->bits / 8;
    uint32_t own = edge * line_bytes / g->tiling.group_size, bytes = own < WIDEST_LOAD ? own : WIDEST_LOAD;
    uint32_t run = source->is_along_rows ? line_bytes / bytes : edge;
    for (uint32_t i = 0; i < own / bytes; i++) {
        const char *index = plus(w, "%thread", i * g->tiling.group_size);
        const char *fast = write_value(w, "urem i32 %s, %u", index, run);
        const char *slow = write_value(w, "udiv i32 %s, %u", index, run);
        const char *line = source->is_along_rows ? slow : fast, *chunk = source->is_along_rows ? fast : slow;
        const char *k = scaled_sum(w, chunk, 8 * bytes / g->bits, "%k");
        const char *words =
            load_chunk(g, source, write_value(w, "add i32 %s, %s", source->first_line, line), k, 8 * bytes);
        const char *offset = scaled_sum(w, line, g->pitch, write_value(w, "mul i32 %s, %u", chunk, bytes));
        write_effect(w, "store <%u x i32> %s, ptr addrspace(3) %s, align %u", bytes / 4, words,
                     local_address(w, source->panel, offset), bytes);
    }
}

/* Multiplying */

static uint32_t panel_offset(const GemmWriter *g, MatrixOperand operand, MatrixCell cell)
{
    return operand == OPERAND_A ? cell.row * g->pitch + cell.column * g->bits / 8
                                : cell.column * g->pitch + cell.row * g->bits / 8;
}

/* Where the lane's first slot is, or for PTX's WMMA the wave's. */
static const char *fragment_start(GemmWriter *g, MatrixOperand operand)
{
    LlvmWriter *w = &g->w;
    const char *offset = write_value(w, "mul i32 %s, %u", g->wave_line[operand], g->pitch);
    if (matrix_has_layout(g->form)) {
        Position at = write_lane_position(w, g->form, operand, "%lane");
        const char *depth = bytes_of(w, operand == OPERAND_A ? at.column : at.row, g->bits);
        offset = scaled_sum(w, operand == OPERAND_A ? at.row : at.column, g->pitch,
                            write_value(w, "add i32 %s, %s", offset, depth));
    }
    return local_address(w, g->sources[operand].panel, offset);
}

static const char *load_fragment(GemmWriter *g, MatrixOperand operand, const char *start, uint32_t offset)
{
    LlvmWriter *w = &g->w;
    const UnitForm *form = g->form;
    const char *type = fragment_type(w, form, operand), *words = "poison";
    const char *address = local_address(w, start, arena_format(w->arena, "%u", offset));
    uint32_t count = matrix_fragment(form, operand).registers;
    if (form->kind == FORM_PTX_WMMA)
        return write_wmma_load(w, form, operand,
                               local_place(w, address, 8 * g->pitch / g->bits, operand == OPERAND_B));
    /* AMD's slots follow each other along K. */
    if (form->kind != FORM_PTX_MMA)
        return write_value(w, "load %s, ptr addrspace(3) %s, align %u", type, address,
                           4 * count < WIDEST_LOAD ? 4 * count : WIDEST_LOAD);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t apart = panel_offset(g, operand, matrix_tile_cell(form, operand, 0, 32 * i / g->bits));
        const char *word = write_value(w, "load i32, ptr addrspace(3) %s",
                                       local_address(w, address, arena_format(w->arena, "%u", apart)));
        words = write_value(w, "insertelement %s %s, i32 %s, i32 %u", type, words, word, i);
    }
    return words;
}

static void multiply_panels(GemmWriter *g, const char *const *starts, const char **sums)
{
    uint32_t rows = matrix_tile_rows(g->form), columns = matrix_tile_columns(g->form);
    for (uint32_t k = 0; k < g->tiling.depth && k < g->gemm->k; k += g->form->k) {
        const char *a[MAX_PRODUCTS] = {0}, *b[MAX_PRODUCTS] = {0};
        for (uint32_t i = 0; i < g->down; i++)
            a[i] = load_fragment(g, OPERAND_A, starts[0],
                                 panel_offset(g, OPERAND_A, (MatrixCell){0, i * rows, k}));
        for (uint32_t j = 0; j < g->across; j++)
            b[j] = load_fragment(g, OPERAND_B, starts[1],
                                 panel_offset(g, OPERAND_B, (MatrixCell){0, k, j * columns}));
        for (uint32_t i = 0; i < g->down * g->across; i++)
            sums[i] = write_product(&g->w, g->form, g->gemm->flags,
                                    (const char *const[]){a[i / g->across], b[i % g->across], sums[i]});
    }
}

/* C and D */

typedef struct {
    const char *is_inside, *offset;
} Element;

static Element find_element(GemmWriter *g, uint32_t tile, uint32_t slot)
{
    LlvmWriter *w = &g->w;
    MatrixCell cell = matrix_tile_cell(g->form, OPERAND_D, 0, slot);
    const char *row = plus(w, g->corner.row, tile / g->across * matrix_tile_rows(g->form) + cell.row);
    const char *column =
        plus(w, g->corner.column, tile % g->across * matrix_tile_columns(g->form) + cell.column);
    const char *is_inside = and_within(w, "true", row, g->gemm->m, g->tiling.edge);
    is_inside = and_within(w, is_inside, column, g->gemm->n, g->tiling.edge);
    return (Element){is_inside, bytes_of(w, scaled_sum(w, row, g->gemm->n, column),
                                         matrix_number_bits(g->form->numbers[OPERAND_D]))};
}

static const char *scratch_slot(GemmWriter *g, uint32_t slot, uint32_t bits)
{
    return local_address(&g->w, g->scratch,
                         bytes_of(&g->w, plus(&g->w, "%lane", slot * g->form->wave), bits));
}

static const char *slots_type(GemmWriter *g, const MatrixFragment *f)
{
    return arena_format(g->w.arena, "<%u x i%u>", 32 * f->registers / f->bits, f->bits);
}

static const char *load_sum(GemmWriter *g, uint32_t tile)
{
    LlvmWriter *w = &g->w;
    MatrixFragment f = matrix_fragment(g->form, OPERAND_D);
    const char *type = slots_type(g, &f), *slots = "zeroinitializer";
    for (uint32_t slot = 0; slot < f.slots; slot++) {
        Element element = find_element(g, tile, slot);
        const char *value = load_if(w, element.is_inside, "%c", element.offset, f.bits);
        if (g->scratch)
            write_effect(w, "store i%u %s, ptr addrspace(3) %s", f.bits, value,
                         scratch_slot(g, slot, f.bits));
        else
            slots = write_value(w, "insertelement %s %s, i%u %s, i32 %u", type, slots, f.bits, value,
                                slot * f.stride / f.bits);
    }
    if (!g->scratch)
        return write_value(w, "bitcast %s %s to %s", type, slots, fragment_type(w, g->form, OPERAND_D));
    write_wave_barrier(w);
    slots = write_wmma_load(w, g->form, OPERAND_D, local_place(w, g->scratch, g->form->n, false));
    write_wave_barrier(w);
    return slots;
}

static void store_sum(GemmWriter *g, uint32_t tile, const char *words)
{
    LlvmWriter *w = &g->w;
    MatrixFragment f = matrix_fragment(g->form, OPERAND_D);
    const char *type = slots_type(g, &f);
    const char *slots =
        write_value(w, "bitcast %s %s to %s", fragment_type(w, g->form, OPERAND_D), words, type);
    if (g->scratch) {
        write_wave_barrier(w);
        write_wmma_store(w, g->form, local_place(w, g->scratch, g->form->n, false), words);
        write_wave_barrier(w);
    }
    for (uint32_t slot = 0; slot < f.slots; slot++) {
        Element element = find_element(g, tile, slot);
        const char *value =
            g->scratch
                ? write_value(w, "load i%u, ptr addrspace(3) %s", f.bits, scratch_slot(g, slot, f.bits))
                : write_value(w, "extractelement %s %s, i32 %u", type, slots, slot * f.stride / f.bits);
        store_if(w, element.is_inside, "%d", element.offset, f.bits, value);
    }
}

/* The kernel */

static void write_places(GemmWriter *g)
{
    LlvmWriter *w = &g->w;
    const Gemm *gemm = g->gemm;
    MatrixNumber input = g->form->numbers[OPERAND_A];
    uint32_t edge = g->tiling.edge, along = (uint32_t)gemm_row_bytes(input, gemm->k);
    write_effect(w, "%%thread = and i32 %s, %u", write_call(w, "i32", w->names->lane, "%s", ""),
                 g->tiling.group_size - 1);
    write_effect(w, "%%lane = urem i32 %%thread, %u", g->form->wave);
    const char *wave = write_value(w, "udiv i32 %%thread, %u", g->form->wave);
    g->sources[0] = (Source){"%a", "@panel_a", .lines = gemm->m, along, true};
    g->sources[1] = (Source){"%b", "@panel_b", .lines = gemm->n,
                             gemm->is_b_transposed ? along : (uint32_t)gemm_row_bytes(input, gemm->n),
                             gemm->is_b_transposed};
    Position at = write_lane_position(w, g->form, OPERAND_D, "%lane");
    for (int i = 0; i < 2; i++) {
        Source *source = &g->sources[i];
        const char *group = write_call(w, "i32", i ? w->names->group_x : w->names->group_y, "%s", "");
        source->first_line = write_value(w, "mul i32 %s, %u", group, edge);
        g->wave_line[i] = write_value(w, "mul i32 %s, %u",
                                      write_value(w, "%s i32 %s, 2", i ? "urem" : "udiv", wave), edge / 2);
        const char *line = write_value(w, "add i32 %s, %s", source->first_line, g->wave_line[i]);
        *(i ? &g->corner.column : &g->corner.row) =
            write_value(w, "add i32 %s, %s", line, i ? at.column : at.row);
        declare_local(w, source->panel, edge * g->pitch);
    }
    if (g->form->kind == FORM_PTX_WMMA) {
        uint32_t bytes = g->form->m * g->form->n * matrix_number_bits(g->form->numbers[OPERAND_D]) / 8;
        declare_local(w, "@scratch", WAVES * bytes);
        g->scratch = local_address(w, "@scratch", write_value(w, "mul i32 %s, %u", wave, bytes));
    }
}

static void write_gemm(GemmWriter *g)
{
    LlvmWriter *w = &g->w;
    const char *type = fragment_type(w, g->form, OPERAND_D), *sums[MAX_PRODUCTS] = {0};
    uint32_t count = g->down * g->across;
    write_places(g);
    const char *starts[] = {fragment_start(g, OPERAND_A), fragment_start(g, OPERAND_B)};
    for (uint32_t i = 0; i < count; i++)
        sums[i] = load_sum(g, i);
    text_print(&w->body, "  br label %%step\nstep:\n  %%k = phi i32 [0, %%b0], [%%next, %%step]\n");
    for (uint32_t i = 0; i < count; i++) {
        write_effect(w, "%%before%u = phi %s [%s, %%b0], [%%after%u, %%step]", i, type, sums[i], i);
        sums[i] = arena_format(w->arena, "%%before%u", i);
    }
    fill_panel(g, &g->sources[0]);
    fill_panel(g, &g->sources[1]);
    write_barrier(w);
    multiply_panels(g, starts, sums);
    write_barrier(w);
    for (uint32_t i = 0; i < count; i++)
        write_effect(w, "%%after%u = bitcast %s %s to %s", i, type, sums[i], type);
    write_effect(w, "%%next = add i32 %%k, %u", g->tiling.depth);
    write_effect(w, "br i1 %s, label %%step, label %%finish",
                 write_value(w, "icmp ult i32 %%next, %u", g->gemm->k));
    text_print(&w->body, "finish:\n");
    for (uint32_t i = 0; i < count; i++)
        store_sum(g, i, sums[i]);
    write_effect(w, "ret void");
}

bool gemm_compile(const Gemm *gemm, const GpuTarget *target, const atomic_int *cancel, Arena *arena,
                  GpuCode *code, ShoalError *error)
{
    const UnitForm *form = gemm->form;
    Arena scratch = {0};
    GemmWriter g = {writer_start(target, &scratch), gemm, form, gemm_tiling(gemm),
                    .bits = matrix_number_bits(form->numbers[OPERAND_A])};
    /* The padding spreads lines over the banks. PTX's WMMA wants each line on a multiple of 32 bytes. */
    g.pitch = g.tiling.depth * g.bits / 8 + (form->kind == FORM_PTX_WMMA ? 32 : 16);
    g.down = g.tiling.edge / 2 / matrix_tile_rows(form);
    g.across = g.tiling.edge / 2 / matrix_tile_columns(form);
    g.w.is_converged = true;
    write_gemm(&g);
    const char *llvm = writer_finish(
        &g.w, "gemm",
        "ptr addrspace(1) noalias %a, ptr addrspace(1) noalias %b, ptr addrspace(1) %c, ptr addrspace(1) %d",
        g.tiling.group_size,
        gemm->uses_accumulator_registers ? "\"amdgpu-no-workgroup-id-z\""
                                         : "\"amdgpu-no-workgroup-id-z\" " SUMS_IN_VGPRS);
    bool ok = gpu_compile_text(llvm, target, cancel, arena, code, error);
    arena_free(&scratch);
    return ok;
}
