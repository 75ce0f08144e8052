/* Which element each slot of each lane holds. It is stated in that direction because an element may be held
 * several times. B lies as A does, with rows and columns exchanged, except on Intel's machines and NVIDIA's.
 */
#include "matrix/matrix.h"

#include <assert.h>

bool matrix_has_layout(const UnitForm *form)
{
    return form->kind != FORM_PTX_WMMA && form->kind != FORM_MNCORE;
}

MatrixFragment matrix_fragment(const UnitForm *form, MatrixOperand operand)
{
    bool is_sum = operand == OPERAND_D;
    MatrixNumber number = form->numbers[operand == OPERAND_INDEX ? OPERAND_A : operand];
    MatrixFragment f = {.rows = operand == OPERAND_B ? form->k : form->m,
                        .columns = is_sum || operand == OPERAND_B ? form->n : form->k,
                        .lanes = form->wave,
                        .bits = matrix_number_bits(number),
                        .sharing = 1};
    if (form->kind == FORM_MNCORE)
        return f;
    /* Each thread of a fused pair brings half of A. */
    if (form->kind == FORM_DPASW && operand == OPERAND_A)
        f.lanes *= 2;
    f.slots = f.rows * f.columns * form->blocks / f.lanes;
    if (!is_sum && (form->kind == FORM_AMD_WMMA || (form->kind == FORM_PTX_WMMA && number == NUMBER_F16)))
        f.slots = 16;
    if (form->kind == FORM_SPARSE_MFMA && (operand == OPERAND_A || operand == OPERAND_INDEX)) {
        f.sharing = 4;
        f.bits = operand == OPERAND_INDEX ? 4 : 2 * f.bits;
    }
    f.stride = form->kind == FORM_AMD_WMMA && is_sum ? 32 : f.bits;
    f.registers = (f.slots / f.sharing * f.stride + 31) / 32;
    return f;
}

/* A lane holds a few rows of one column at a time. Blocks too small to fill the lanes lie side by side. */
static MatrixCell mfma_sum(const UnitForm *form, uint32_t lane, uint32_t slot)
{
    uint32_t run = form->numbers[OPERAND_D] == NUMBER_F64 ? 1 : 4;
    uint32_t abreast = form->m == 4 ? form->blocks : 1, bands = 64 / (form->n * abreast);
    uint32_t slots = form->m / bands, band = lane / (form->n * abreast);
    return (MatrixCell){lane / form->n % abreast + slot / slots,
                        slot % run + run * (band + bands * (slot % slots / run)), lane % form->n};
}

static MatrixCell amd_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot)
{
    bool is_wmma = form->kind == FORM_AMD_WMMA;
    if (operand == OPERAND_D)
        return is_wmma ? (MatrixCell){0, slot * form->wave / 16 + lane / 16, lane % 16}
                       : mfma_sum(form, lane, slot);
    uint32_t block = lane / form->m % form->blocks, line = lane % form->m, depth = slot;
    if (!is_wmma)
        depth += lane / (form->m * form->blocks) * matrix_fragment(form, operand).slots;
    return operand == OPERAND_B ? (MatrixCell){block, depth, line} : (MatrixCell){block, line, depth};
}

/* Four neighbouring lanes share a row, a word each. */
static MatrixCell nvidia_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot)
{
    if (operand == OPERAND_D)
        return (MatrixCell){0, lane / 4 + 8 * (slot / 2), 2 * (lane % 4) + slot % 2};
    uint32_t packed = 32 / matrix_number_bits(form->numbers[operand]), word = slot / packed;
    uint32_t depth = lane % 4 * packed + slot % packed;
    if (operand == OPERAND_B)
        return (MatrixCell){0, depth + 4 * packed * word, lane / 4};
    return (MatrixCell){0, lane / 4 + 8 * (word % 2), depth + 4 * packed * (word / 2)};
}

/* A lane is a 32-bit channel of a register. A is packed row after row, whatever the channels. */
static MatrixCell intel_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot)
{
    if (operand != OPERAND_A)
        return (MatrixCell){0, slot, lane};
    MatrixFragment f = matrix_fragment(form, operand);
    uint32_t packed = 32 / f.bits, thread = lane / form->wave;
    uint32_t word = (thread * f.registers + slot / packed) * form->wave + lane % form->wave;
    uint32_t index = word * packed + slot % packed;
    return (MatrixCell){0, index / form->k, index % form->k};
}

MatrixCell matrix_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot)
{
    assert(matrix_has_layout(form));
    switch (form->kind) {
    case FORM_PTX_MMA: return nvidia_cell(form, operand, lane, slot);
    case FORM_DPAS:
    case FORM_DPASW: return intel_cell(form, operand, lane, slot);
    default: return amd_cell(form, operand, lane, slot);
    }
}

MatrixCell matrix_tile_cell(const UnitForm *form, MatrixOperand operand, uint32_t lane, uint32_t slot)
{
    if (!matrix_has_layout(form)) {
        uint32_t index = slot * form->wave + lane, columns = matrix_fragment(form, operand).columns;
        return (MatrixCell){0, index / columns, index % columns};
    }
    MatrixCell cell = matrix_cell(form, operand, lane, slot);
    uint32_t across = matrix_tile_columns(form) / form->n;
    cell.row += operand == OPERAND_B ? 0 : cell.block / across * form->m;
    cell.column += operand == OPERAND_A ? 0 : cell.block % across * form->n;
    return cell;
}

LaneFields matrix_lane_fields(const UnitForm *form, MatrixOperand operand, bool is_column)
{
    LaneFields fields = {0};
    for (uint32_t bit = 0, below = 0; 1U << bit < form->wave; bit++) {
        MatrixCell cell = matrix_tile_cell(form, operand, 1U << bit, 0);
        uint32_t weight = is_column ? cell.column : cell.row;
        if (weight && weight == 2 * below)
            fields.items[fields.count - 1].mask = 2 * fields.items[fields.count - 1].mask + 1;
        else if (weight)
            fields.items[fields.count++] = (LaneField){bit, 1, weight};
        below = weight;
    }
    return fields;
}
