/* Each generation's instructions, made from the few rules that its vendor's list follows. */
#include "matrix/matrix.h"

#include "base/prefix.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    uint32_t bits;
} numbers[NUMBER_KINDS] = {
    [NUMBER_F64] = {"f64", 64},   [NUMBER_F32] = {"f32", 32}, [NUMBER_XF32] = {"xf32", 32},
    [NUMBER_TF32] = {"tf32", 32}, [NUMBER_F16] = {"f16", 16}, [NUMBER_PSEUDO_F32] = {"pf32", 32},
    [NUMBER_BF16] = {"bf16", 16}, [NUMBER_FP8] = {"fp8", 8},  [NUMBER_BF8] = {"bf8", 8},
    [NUMBER_I32] = {"i32", 32},   [NUMBER_I8] = {"i8", 8},    [NUMBER_U8] = {"u8", 8},
    [NUMBER_IU8] = {"iu8", 8},    [NUMBER_I4] = {"i4", 4},    [NUMBER_U4] = {"u4", 4},
    [NUMBER_IU4] = {"iu4", 4},    [NUMBER_IU2] = {"iu2", 2},  [NUMBER_B1] = {"b1", 1},
};

const char *matrix_number_name(MatrixNumber number)
{
    return numbers[number].name;
}

uint32_t matrix_number_bits(MatrixNumber number)
{
    return numbers[number].bits;
}

static MatrixNumber widest_sum(MatrixNumber input)
{
    return input == NUMBER_F64 ? NUMBER_F64 : input >= NUMBER_I32 ? NUMBER_I32 : NUMBER_F32;
}

MatrixGeneration matrix_generation(const char *processor)
{
    if (starts_with(processor, "sm_")) {
        long capability = strtol(processor + 3, NULL, 10);
        return capability >= 90   ? UNIT_HOPPER
               : capability >= 80 ? UNIT_AMPERE
               : capability >= 75 ? UNIT_TURING
                                  : UNIT_NONE;
    }
    return strcmp(processor, "gfx908") == 0   ? UNIT_CDNA1
           : strcmp(processor, "gfx90a") == 0 ? UNIT_CDNA2
           : starts_with(processor, "gfx94")  ? UNIT_CDNA3
           : starts_with(processor, "gfx11")  ? UNIT_RDNA3
                                              : UNIT_NONE;
}

typedef struct {
    const MatrixUnit *unit;
    Arena *arena;
    UnitForms forms;
} Catalogue;

static void add(Catalogue *c, UnitForm form)
{
    form.wave = c->unit->wave;
    form.blocks += !form.blocks;
    list_push(c->arena, &c->forms, form);
}

/* CDNA */

enum { CDNA1 = 1 << UNIT_CDNA1, CDNA2 = 1 << UNIT_CDNA2, CDNA3 = 1 << UNIT_CDNA3 };

/* The 16x16 and 32x32 forms of one type, and those with several blocks. */
typedef struct {
    unsigned whole_in, blocks_in; /* generations */
    MatrixNumber a, b;
    uint32_t inputs; /* that a lane holds of B */
    bool is_sparse;
} MfmaFamily;

static const MfmaFamily mfma_families[] = {
    {CDNA1 | CDNA2 | CDNA3, CDNA1 | CDNA2 | CDNA3, NUMBER_F16, NUMBER_F16, 4, false},
    {CDNA2 | CDNA3, CDNA2 | CDNA3, NUMBER_BF16, NUMBER_BF16, 4, false},
    {CDNA1 | CDNA2, CDNA1 | CDNA2, NUMBER_BF16, NUMBER_BF16, 2, false},
    {CDNA1 | CDNA2 | CDNA3, CDNA1 | CDNA2 | CDNA3, NUMBER_F32, NUMBER_F32, 1, false},
    {CDNA3, 0, NUMBER_XF32, NUMBER_XF32, 2, false},
    {CDNA2 | CDNA3, CDNA2 | CDNA3, NUMBER_F64, NUMBER_F64, 1, false},
    {CDNA3, 0, NUMBER_I8, NUMBER_I8, 8, false},
    {CDNA1 | CDNA2, CDNA1 | CDNA2 | CDNA3, NUMBER_I8, NUMBER_I8, 4, false},
    {CDNA3, 0, NUMBER_FP8, NUMBER_FP8, 8, false},
    {CDNA3, 0, NUMBER_FP8, NUMBER_BF8, 8, false},
    {CDNA3, 0, NUMBER_BF8, NUMBER_BF8, 8, false},
    {CDNA3, 0, NUMBER_BF8, NUMBER_FP8, 8, false},
    {CDNA3, 0, NUMBER_F16, NUMBER_F16, 8, true},
    {CDNA3, 0, NUMBER_BF16, NUMBER_BF16, 8, true},
    {CDNA3, 0, NUMBER_I8, NUMBER_I8, 16, true},
    {CDNA3, 0, NUMBER_FP8, NUMBER_FP8, 16, true},
    {CDNA3, 0, NUMBER_FP8, NUMBER_BF8, 16, true},
    {CDNA3, 0, NUMBER_BF8, NUMBER_BF8, 16, true},
    {CDNA3, 0, NUMBER_BF8, NUMBER_FP8, 16, true},
};

/* CDNA 3 renamed every instruction, but LLVM's intrinsics keep the spelling that they first had. */
static void name_mfma(Catalogue *c, const MfmaFamily *family, UnitForm *form)
{
    const char *a = numbers[family->a].name, *d = numbers[form->numbers[OPERAND_D]].name;
    const char *shape = arena_format(c->arena, "%ux%ux%u", form->m, form->n, form->k);
    bool is_pair = family->a == NUMBER_FP8 || family->a == NUMBER_BF8;
    bool is_1k = family->a == NUMBER_BF16 && family->inputs == 4;
    const char *b = is_pair ? numbers[family->b].name : "";
    if (c->unit->generation == UNIT_CDNA3)
        form->name = arena_format(c->arena, "v_%s_%s_%s%s_%s%s%s", family->is_sparse ? "smfmac" : "mfma", d,
                                  shape, form->blocks > 1 ? arena_format(c->arena, "_%ub", form->blocks) : "",
                                  a, is_pair ? "_" : "", b);
    else
        form->name = arena_format(c->arena, "v_mfma_%s_%s%s%s", d, shape, a, is_1k ? "_1k" : "");
    if (!family->is_sparse)
        form->intrinsic = arena_format(c->arena, "amdgcn.mfma.%s.%s%s%s%s%s", d, shape,
                                       family->whole_in == CDNA3 ? "." : "", a, is_pair || is_1k ? "." : "",
                                       is_1k ? "1k" : b);
}

static void add_mfma(Catalogue *c, const MfmaFamily *family, uint32_t size, uint32_t blocks)
{
    MatrixGeneration generation = c->unit->generation;
    bool is_double = family->a == NUMBER_F64, is_single = family->a == NUMBER_F32;
    UnitForm form = {.kind = family->is_sparse ? FORM_SPARSE_MFMA : FORM_MFMA,
                     .numbers = {family->a, family->b, widest_sum(family->a)},
                     .m = size,
                     .n = size,
                     .k = family->inputs * 64 / (size * blocks),
                     .blocks = blocks};
    bool is_doubled = generation == UNIT_CDNA3 && blocks == 1 && !is_double && !is_single;
    form.cycles = is_doubled ? size : is_double && blocks > 1 ? 16 : 2 * size;
    form.alu_cycles = is_double || (is_single && generation == UNIT_CDNA3) ? form.cycles
                      : generation == UNIT_CDNA1 || family->is_sparse      ? 8
                                                                           : 4;
    name_mfma(c, family, &form);
    add(c, form);
}

static void add_cdna(Catalogue *c)
{
    for (const MfmaFamily *family = mfma_families; family < mfma_families + COUNT_OF(mfma_families);
         family++) {
        bool is_double = family->a == NUMBER_F64;
        if (family->whole_in >> c->unit->generation & 1) {
            add_mfma(c, family, 16, 1);
            if (!is_double)
                add_mfma(c, family, 32, 1);
        }
        if (family->blocks_in >> c->unit->generation & 1) {
            if (!is_double) {
                add_mfma(c, family, 32, 2);
                add_mfma(c, family, 16, 4);
            }
            add_mfma(c, family, 4, is_double ? 4 : 16);
        }
    }
}

/* RDNA */

static void add_rdna(Catalogue *c)
{
    static const MatrixNumber pairs[][2] = {{NUMBER_F16, NUMBER_F32}, {NUMBER_BF16, NUMBER_F32},
                                            {NUMBER_F16, NUMBER_F16}, {NUMBER_BF16, NUMBER_BF16},
                                            {NUMBER_IU8, NUMBER_I32}, {NUMBER_IU4, NUMBER_I32}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        MatrixNumber input = pairs[i][0], sum = pairs[i][1];
        const char *a = numbers[input].name, *d = numbers[sum].name;
        double cycles = input == NUMBER_IU4 ? 16 : 32;
        add(c, (UnitForm){arena_format(c->arena, "v_wmma_%s_16x16x16_%s", d, a),
                          arena_format(c->arena, "amdgcn.wmma.%s.16x16x16.%s", d, a),
                          FORM_AMD_WMMA,
                          {input, input, sum},
                          16,
                          16,
                          16,
                          .cycles = cycles,
                          .alu_cycles = cycles});
    }
}

/* NVIDIA and Intel, whose rates differ between parts of one generation */

/* Hopper still takes 4-bit and exclusive-or forms, but has no hardware for them and no published rate. */
static void add_rated(Catalogue *c, UnitForm form)
{
    const MatrixUnit *unit = c->unit;
    uint32_t bits = numbers[form.numbers[OPERAND_A]].bits;
    MatrixNumber sum = form.numbers[OPERAND_D];
    double rate = sum == NUMBER_F64   ? unit->f64_rate
                  : sum == NUMBER_F32 ? unit->f32_rate * 16 / bits
                  : bits == 2         ? unit->f16_rate * 4
                                      : unit->f16_rate * 16 / bits;
    form.blocks = 1;
    if (rate > 0 && (unit->generation != UNIT_HOPPER || bits >= 8))
        form.cycles = matrix_operations(&form) / rate;
    add(c, form);
}

const char *matrix_ptx_type(MatrixNumber number)
{
    return number == NUMBER_I32  ? "s32"
           : number == NUMBER_I8 ? "s8"
           : number == NUMBER_I4 ? "s4"
                                 : numbers[number].name;
}

/* A is taken by rows and B by columns, which every type allows. */
static void add_ptx(Catalogue *c, MatrixKind kind, MatrixNumber input, MatrixNumber sum,
                    const uint32_t *shape)
{
    const char *a = matrix_ptx_type(input), *d = matrix_ptx_type(sum);
    const char *geometry = arena_format(c->arena, "m%un%uk%u", shape[0], shape[1], shape[2]);
    const char *all = arena_format(c->arena, "%s.%s.%s.%s", d, a, a, d);
    const char *brief = input == NUMBER_F16 ? arena_format(c->arena, "%s.%s", d, d) : a;
    const char *count = input == NUMBER_B1 ? ".xor.popc" : "";
    UnitForm form = {
        .kind = kind, .numbers = {input, input, sum}, .m = shape[0], .n = shape[1], .k = shape[2]};
    if (kind == FORM_PTX_MMA) {
        form.name = arena_format(c->arena, "mma.sync.aligned.%s.row.col.%s", geometry, all);
        form.intrinsic = arena_format(c->arena, "nvvm.mma.%s.row.col.%s", geometry, brief);
    } else {
        form.name = arena_format(c->arena, "wmma.mma%s.sync.aligned.row.col.%s.%s", count, geometry,
                                 input == NUMBER_F16 ? brief : all);
        form.intrinsic = arena_format(c->arena, "nvvm.wmma.%s.mma%s.row.col.%s", geometry, count, brief);
    }
    add_rated(c, form);
}

static void add_nvidia(Catalogue *c)
{
    static const struct {
        MatrixGeneration since;
        MatrixKind kind;
        MatrixNumber input, sum;
        uint32_t shape[3];
    } rows[] = {
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_F16, NUMBER_F32, {16, 16, 16}},
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_F16, NUMBER_F16, {16, 16, 16}},
        {UNIT_AMPERE, FORM_PTX_WMMA, NUMBER_BF16, NUMBER_F32, {16, 16, 16}},
        {UNIT_AMPERE, FORM_PTX_WMMA, NUMBER_TF32, NUMBER_F32, {16, 16, 8}},
        {UNIT_AMPERE, FORM_PTX_WMMA, NUMBER_F64, NUMBER_F64, {8, 8, 4}},
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_I8, NUMBER_I32, {16, 16, 16}},
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_U8, NUMBER_I32, {16, 16, 16}},
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_I4, NUMBER_I32, {8, 8, 32}},
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_U4, NUMBER_I32, {8, 8, 32}},
        {UNIT_TURING, FORM_PTX_WMMA, NUMBER_B1, NUMBER_I32, {8, 8, 128}},
        {UNIT_AMPERE, FORM_PTX_MMA, NUMBER_F16, NUMBER_F32, {16, 8, 16}},
        {UNIT_TURING, FORM_PTX_MMA, NUMBER_F16, NUMBER_F32, {16, 8, 8}},
        {UNIT_AMPERE, FORM_PTX_MMA, NUMBER_F16, NUMBER_F16, {16, 8, 16}},
        {UNIT_TURING, FORM_PTX_MMA, NUMBER_F16, NUMBER_F16, {16, 8, 8}},
        {UNIT_AMPERE, FORM_PTX_MMA, NUMBER_BF16, NUMBER_F32, {16, 8, 16}},
        {UNIT_AMPERE, FORM_PTX_MMA, NUMBER_TF32, NUMBER_F32, {16, 8, 8}},
        {UNIT_AMPERE, FORM_PTX_MMA, NUMBER_I8, NUMBER_I32, {16, 8, 32}},
    };
    static const uint32_t oblongs[][3] = {{32, 8, 16}, {8, 32, 16}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (c->unit->generation < rows[i].since)
            continue;
        add_ptx(c, rows[i].kind, rows[i].input, rows[i].sum, rows[i].shape);
        for (size_t j = 0; j < COUNT_OF(oblongs) && rows[i].shape[1] == 16 && rows[i].shape[2] == 16; j++)
            add_ptx(c, rows[i].kind, rows[i].input, rows[i].sum, oblongs[j]);
    }
}

/* Eight lanes are Xe-HPG, whose engines come in fused pairs. Sixteen are Xe-HPC, which has tf32 instead. */
static void add_intel(Catalogue *c)
{
    static const MatrixNumber inputs[] = {NUMBER_F16, NUMBER_BF16, NUMBER_TF32,
                                          NUMBER_IU8, NUMBER_IU4,  NUMBER_IU2};
    uint32_t lanes = c->unit->wave;
    for (MatrixKind kind = FORM_DPAS; kind <= (lanes == 8 ? FORM_DPASW : FORM_DPAS); kind++)
        for (size_t i = 0; i < COUNT_OF(inputs); i++) {
            MatrixNumber input = inputs[i];
            uint32_t bits = numbers[input].bits;
            const char *name = arena_format(c->arena, "%s.8x8.%s", kind == FORM_DPAS ? "dpas" : "dpasw",
                                            numbers[input].name);
            if (input != NUMBER_TF32 || lanes != 8)
                add_rated(c, (UnitForm){name,
                                        NULL,
                                        kind,
                                        {input, input, widest_sum(input)},
                                        8,
                                        lanes,
                                        .k = bits < 8 ? 64 : 256 / bits});
        }
}

/* In the four cycles of a step, the matrix multiplies four vectors. */
static void add_mncore(Catalogue *c)
{
    static const struct {
        const char *name;
        MatrixNumber input;
        uint32_t m, k;
    } rows[] = {{"hmfma", NUMBER_F16, 16, 16},
                {"gmfma", NUMBER_PSEUDO_F32, 8, 8},
                {"fmfma", NUMBER_F32, 8, 4},
                {"dmfmau", NUMBER_F64, 2, 4},
                {"dmfmad", NUMBER_F64, 2, 4}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        add(c, (UnitForm){rows[i].name,
                          NULL,
                          FORM_MNCORE,
                          {rows[i].input, rows[i].input, widest_sum(rows[i].input)},
                          rows[i].m,
                          4,
                          rows[i].k,
                          .cycles = 4,
                          .alu_cycles = 4});
}

UnitForms matrix_forms(const MatrixUnit *unit, Arena *arena)
{
    Catalogue catalogue = {.unit = unit, .arena = arena};
    switch (unit->generation) {
    case UNIT_NONE: break;
    case UNIT_CDNA1:
    case UNIT_CDNA2:
    case UNIT_CDNA3: add_cdna(&catalogue); break;
    case UNIT_RDNA3: add_rdna(&catalogue); break;
    case UNIT_TURING:
    case UNIT_AMPERE:
    case UNIT_HOPPER: add_nvidia(&catalogue); break;
    case UNIT_XE: add_intel(&catalogue); break;
    case UNIT_MNCORE2: add_mncore(&catalogue); break;
    }
    return catalogue.forms;
}

/* Finding a form */

/* The generations of CDNA differ in where they put underscores. */
static bool is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "_");
        b += strspn(b, "_");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static bool is_number(const char *text, size_t length, MatrixNumber number)
{
    MatrixNumber when_signed = number == NUMBER_IU8 ? NUMBER_I8 : number == NUMBER_IU4 ? NUMBER_I4 : number;
    return is_word(text, length, numbers[number].name) || is_word(text, length, numbers[when_signed].name) ||
           is_word(text, length, matrix_ptx_type(when_signed));
}

/* The word that starts an instruction's name, such as wmma, smfmac or dpasw. */
static bool is_kind(const char *text, size_t length, const UnitForm *form)
{
    const char *name = form->name + (starts_with(form->name, "v_") ? 2 : 0);
    return strcspn(name, "._") == length && strncasecmp(text, name, length) == 0;
}

/* The first type that is named is A's, and the second D's. */
static bool fits(const UnitForm *form, const char *wanted)
{
    char shape[48], ptx_shape[48];
    snprintf(shape, sizeof shape, "%ux%ux%u", form->m, form->n, form->k);
    snprintf(ptx_shape, sizeof ptx_shape, "m%un%uk%u", form->m, form->n, form->k);
    for (uint32_t types = 0;; wanted++) {
        size_t length = strcspn(wanted, ":,");
        bool is_no_type = is_word(wanted, length, shape) || is_word(wanted, length, ptx_shape) ||
                          is_kind(wanted, length, form);
        if (!is_no_type &&
            (types == 2 || !is_number(wanted, length, form->numbers[types ? OPERAND_D : OPERAND_A])))
            return false;
        types += !is_no_type;
        wanted += length;
        if (!*wanted)
            return true;
    }
}

const UnitForm *matrix_find(const UnitForms *forms, const char *wanted)
{
    for (uint32_t i = 0; i < forms->count; i++)
        if (is_same_name(forms->items[i].name, wanted) || fits(&forms->items[i], wanted))
            return &forms->items[i];
    return NULL;
}

/* Tiles */

static uint32_t blocks_across(const UnitForm *form)
{
    return form->blocks == 16 ? 4 : form->blocks == 4 ? 2 : 1;
}

uint32_t matrix_tile_rows(const UnitForm *form)
{
    return form->m * form->blocks / blocks_across(form);
}

uint32_t matrix_tile_columns(const UnitForm *form)
{
    return form->n * blocks_across(form);
}

double matrix_instruction_count(const UnitForm *form, double m, double n, double k)
{
    return ceil(m / matrix_tile_rows(form)) * ceil(n / matrix_tile_columns(form)) * ceil(k / form->k);
}
