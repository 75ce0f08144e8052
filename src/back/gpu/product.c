#include "back/gpu/product.h"

const char *fragment_type(LlvmWriter *w, const UnitForm *form, MatrixOperand operand)
{
    return arena_format(w->arena, "<%u x i32>", matrix_fragment(form, operand).registers);
}

/* AMD's intrinsics take each operand as one vector. */

typedef struct {
    const char *type, *suffix;
} Spelling;

static Spelling amd_spelling(LlvmWriter *w, const UnitForm *form, MatrixOperand operand)
{
    MatrixNumber number = form->numbers[operand];
    uint32_t words = matrix_fragment(form, operand).registers, bits = matrix_number_bits(number);
    Spelling one = number == NUMBER_F64                            ? (Spelling){"double", "f64"}
                   : number == NUMBER_F32 || number == NUMBER_XF32 ? (Spelling){"float", "f32"}
                   : number == NUMBER_F16                          ? (Spelling){"half", "f16"}
                   : number == NUMBER_BF16                         ? (Spelling){"i16", "i16"}
                                                                   : (Spelling){"i32", "i32"};
    uint32_t count = bits < 16 ? words : words * 32 / bits;
    if (form->kind == FORM_MFMA && bits == 8 && words == 2)
        return (Spelling){"i64", "i64"};
    return count == 1 ? one
                      : (Spelling){arena_format(w->arena, "<%u x %s>", count, one.type),
                                   arena_format(w->arena, "v%u%s", count, one.suffix)};
}

static const char *amd_product(LlvmWriter *w, const UnitForm *form, ProductFlags flags, const char *const *x)
{
    const char *typed[3], *name = form->intrinsic, *last = ", i32 0, i32 0, i32 0";
    bool has_signs = form->kind == FORM_AMD_WMMA && form->numbers[OPERAND_D] == NUMBER_I32;
    for (MatrixOperand i = OPERAND_A; i <= OPERAND_D; i++) {
        const char *type = amd_spelling(w, form, i).type;
        const char *sign = !has_signs || i == OPERAND_D ? "" : flags.is_unsigned[i] ? "i1 0, " : "i1 1, ";
        typed[i] = arena_format(w->arena, "%s%s %s", sign, type,
                                write_value(w, "bitcast %s %s to %s", fragment_type(w, form, i), x[i], type));
    }
    Spelling sum = amd_spelling(w, form, OPERAND_D);
    if (form->kind == FORM_AMD_WMMA) {
        name = arena_format(w->arena, "%s.%s.%s", name, sum.suffix, amd_spelling(w, form, OPERAND_A).suffix);
        /* The last flag clamps integers, or picks the high half for 16-bit results. */
        last = form->numbers[OPERAND_D] == NUMBER_F32 ? ""
               : has_signs && flags.saturates         ? ", i1 1"
                                                      : ", i1 0";
    }
    const char *result = write_call(w, sum.type, name, "%s, %s, %s%s", typed[0], typed[1], typed[2], last);
    return write_value(w, "bitcast %s %s to %s", sum.type, result, fragment_type(w, form, OPERAND_D));
}

/* NVIDIA's take a register at a time, and return a struct of them. */

typedef struct {
    const char *type;         /* of one register */
    const char *held, *whole; /* one register as a vector's element, and that vector */
    const char *returned;
    uint32_t count;
} Registers;

static Registers ptx_registers(LlvmWriter *w, const UnitForm *form, MatrixOperand operand)
{
    MatrixNumber number = form->numbers[operand];
    Registers r = {number == NUMBER_F64   ? "double"
                   : number == NUMBER_F32 ? "float"
                   : number == NUMBER_F16 ? "<2 x half>"
                                          : "i32",
                   number == NUMBER_F64 ? "i64" : "i32",
                   .count = matrix_fragment(form, operand).registers / (number == NUMBER_F64 ? 2 : 1)};
    Text fields = {.arena = w->arena};
    for (uint32_t i = 0; i < r.count; i++)
        text_print(&fields, "%s%s", i ? ", " : "", r.type);
    r.whole = arena_format(w->arena, "<%u x %s>", r.count, r.held);
    r.returned = r.count == 1 ? r.type : arena_format(w->arena, "{%s}", fields.data);
    return r;
}

static const char *ptx_arguments(LlvmWriter *w, const UnitForm *form, MatrixOperand operand,
                                 const char *words)
{
    Registers r = ptx_registers(w, form, operand);
    const char *whole =
        write_value(w, "bitcast %s %s to %s", fragment_type(w, form, operand), words, r.whole);
    Text list = {.arena = w->arena};
    for (uint32_t i = 0; i < r.count; i++) {
        const char *held = write_value(w, "extractelement %s %s, i32 %u", r.whole, whole, i);
        text_print(&list, "%s%s %s", i ? ", " : "", r.type,
                   write_value(w, "bitcast %s %s to %s", r.held, held, r.type));
    }
    return list.data;
}

static const char *ptx_call(LlvmWriter *w, const UnitForm *form, MatrixOperand operand, const char *intrinsic,
                            const char *arguments)
{
    Registers r = ptx_registers(w, form, operand);
    const char *result = write_call(w, r.returned, intrinsic, "%s", arguments), *whole = "poison";
    for (uint32_t i = 0; i < r.count; i++) {
        const char *field =
            r.count == 1 ? result : write_value(w, "extractvalue %s %s, %u", r.returned, result, i);
        whole = write_value(w, "insertelement %s %s, %s %s, i32 %u", r.whole, whole, r.held,
                            write_value(w, "bitcast %s %s to %s", r.type, field, r.held), i);
    }
    return write_value(w, "bitcast %s %s to %s", r.whole, whole, fragment_type(w, form, operand));
}

static const char *ptx_intrinsic(LlvmWriter *w, const UnitForm *form, ProductFlags flags)
{
    static const char usual[] = "row.col";
    const char *name = form->intrinsic, *layouts = strstr(name, usual), *types = layouts + strlen(usual);
    const char *clamp = flags.saturates ? ".satfinite" : "";
    if (form->kind == FORM_PTX_MMA)
        return arena_format(w->arena, "%.*s%s%s", (int)(types - name), name, clamp, types);
    return arena_format(w->arena, "%.*s%s.%s%s%s", (int)(layouts - name), name,
                        flags.is_across[0] ? "col" : "row", flags.is_across[1] ? "row" : "col", types, clamp);
}

const char *write_product(LlvmWriter *w, const UnitForm *form, ProductFlags flags, const char *const *x)
{
    if (w->target->architecture == GPU_AMDGCN)
        return amd_product(w, form, flags, x);
    const char *typed[3];
    for (MatrixOperand i = OPERAND_A; i <= OPERAND_D; i++)
        typed[i] = ptx_arguments(w, form, i, x[i]);
    return ptx_call(w, form, OPERAND_D, ptx_intrinsic(w, form, flags),
                    arena_format(w->arena, "%s, %s, %s", typed[0], typed[1], typed[2]));
}

static const char *wmma_move(LlvmWriter *w, const UnitForm *form, MatrixOperand operand, const char *action,
                             WmmaPlace place)
{
    return arena_format(w->arena, "nvvm.wmma.m%un%uk%u.%s.%s.stride.%s.p%u", form->m, form->n, form->k,
                        action, place.is_column_major ? "col" : "row",
                        matrix_ptx_type(form->numbers[operand]), place.space);
}

const char *write_wmma_load(LlvmWriter *w, const UnitForm *form, MatrixOperand operand, WmmaPlace place)
{
    static const char *const actions[] = {"load.a", "load.b", "load.c"};
    return ptx_call(w, form, operand, wmma_move(w, form, operand, actions[operand], place),
                    arena_format(w->arena, "%s, i32 %s", place.address, place.stride));
}

void write_wmma_store(LlvmWriter *w, const UnitForm *form, WmmaPlace place, const char *words)
{
    write_call(w, "void", wmma_move(w, form, OPERAND_D, "store.d", place), "%s, %s, i32 %s", place.address,
               ptx_arguments(w, form, OPERAND_D, words), place.stride);
}

/* Where elements lie */

static const char *write_lane_offset(LlvmWriter *w, LaneFields fields, const char *lane)
{
    const char *sum = "0";
    for (const LaneField *field = fields.items; field < fields.items + fields.count; field++) {
        const char *bits = write_value(w, "and i32 %s, %u",
                                       write_value(w, "lshr i32 %s, %u", lane, field->shift), field->mask);
        sum = write_value(w, "or i32 %s, %s", sum, write_value(w, "mul i32 %s, %u", bits, field->weight));
    }
    return sum;
}

Position write_lane_position(LlvmWriter *w, const UnitForm *form, MatrixOperand operand, const char *lane)
{
    const char *row = write_lane_offset(w, matrix_lane_fields(form, operand, false), lane);
    return (Position){row, write_lane_offset(w, matrix_lane_fields(form, operand, true), lane)};
}
