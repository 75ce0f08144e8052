/* docs/reference/matrix.md lists the keys. */
#include "analyze/matrix_report.h"

#include <math.h>

enum { MATRIX_REPORT_VERSION = 1 };

static const char *const operand_keys[] = {"a", "b", "d", "index"};

static const struct {
    const char *name, *note;
} generations[] = {
    [UNIT_NONE] = {NULL, NULL},
    [UNIT_CDNA1] = {"cdna1", "C and D must be in AccVGPRs, a file of 256 apart from the 256 VGPRs."},
    [UNIT_CDNA2] = {"cdna2", "VGPRs and AccVGPRs share one file of 512, and any operand may be in either."},
    [UNIT_CDNA3] = {"cdna3", "VGPRs and AccVGPRs share one file of 512, and any operand may be in either."},
    [UNIT_RDNA3] = {"rdna3", "Every 16 lanes hold a whole copy of A and of B. There is no accumulator file."},
    [UNIT_TURING] = {"turing", "NVIDIA does not specify WMMA's layouts; those of mma.sync are drawn."},
    [UNIT_AMPERE] = {"ampere", "NVIDIA does not specify WMMA's layouts; those of mma.sync are drawn."},
    [UNIT_HOPPER] = {"hopper",
                     "NVIDIA does not specify WMMA's layouts; those of mma.sync are drawn. The rates "
                     "are the unit's, which only wgmma reaches; these instructions get about 60% of them."},
    [UNIT_XE] = {"xe", "A lane is a 32-bit channel of a register. In DPASW, lanes 8 to 15 of A are the fused "
                       "partner thread's."},
    [UNIT_MNCORE2] = {"mncore2",
                      "A is in a matrix register and each column of B lies across four PEs. Inputs "
                      "are block floats; pf32 keeps 18 bits of fraction."},
};

static uint32_t operand_count(const UnitForm *form)
{
    return form->kind == FORM_SPARSE_MFMA ? 4 : 3;
}

static json_t *known(double value)
{
    return isfinite(value) && value > 0 ? json_real(value) : json_null();
}

static json_t *empty_arrays(const uint32_t *counts, uint32_t depth)
{
    json_t *array = json_array();
    for (uint32_t i = 0; depth && i < *counts; i++)
        json_array_append_new(array, empty_arrays(counts + 1, depth - 1));
    return array;
}

/* By block, row and column, the list of each element's lane, register and lowest bit. */
static json_t *describe_layout(const UnitForm *form, MatrixOperand operand)
{
    MatrixFragment f = matrix_fragment(form, operand);
    json_t *blocks = empty_arrays((const uint32_t[]){form->blocks, f.rows, f.columns}, 3);
    for (uint32_t lane = 0; lane < f.lanes; lane++)
        for (uint32_t slot = 0; slot < f.slots; slot++) {
            MatrixCell cell = matrix_cell(form, operand, lane, slot);
            json_t *row = json_array_get(json_array_get(blocks, cell.block), cell.row);
            uint32_t bit = slot / f.sharing * f.stride;
            json_array_append_new(json_array_get(row, cell.column),
                                  json_pack("[iii]", lane, bit / 32, bit % 32));
        }
    return json_pack("{si so}", "bits", f.bits, "places", blocks);
}

static json_t *describe_layouts(const UnitForm *form)
{
    if (!matrix_has_layout(form))
        return json_null();
    json_t *layouts = json_object();
    for (MatrixOperand i = OPERAND_A; i < operand_count(form); i++)
        json_object_set_new(layouts, operand_keys[i], describe_layout(form, i));
    return layouts;
}

static json_t *describe_registers(const UnitForm *form)
{
    if (form->kind == FORM_MNCORE)
        return json_null();
    json_t *registers = json_object();
    for (MatrixOperand i = OPERAND_A; i < operand_count(form); i++)
        json_object_set_new(registers, operand_keys[i], json_integer(matrix_fragment(form, i).registers));
    return registers;
}

static json_t *describe_cost(const Machine *machine, const UnitForm *form, const uint32_t *size)
{
    double m = size[0], n = size[1], k = size[2], count = matrix_instruction_count(form, m, n, k);
    double input_bytes = (m + n) * k * matrix_number_bits(form->numbers[OPERAND_A]) / 8;
    double bytes = input_bytes + 2 * m * n * matrix_number_bits(form->numbers[OPERAND_D]) / 8;
    return json_pack("{s[iii] sI sf so so}", "size", size[0], size[1], size[2], "instructions",
                     (json_int_t)count, "useful_share", 2 * m * n * k / (count * matrix_operations(form)),
                     "matrix_ms", known(1e3 * count * form->cycles / machine_matrix_clocks(machine)),
                     "memory_ms", known(1e-6 * bytes / machine->bandwidth_gbs));
}

static json_t *describe_form(const Machine *machine, const UnitForm *form)
{
    double rate = matrix_operations(form) / form->cycles;
    return json_pack(
        "{ss si si si si ss ss ss sb so so so so so sb}", "name", form->name, "m", form->m, "n", form->n, "k",
        form->k, "blocks", form->blocks, "a_type", matrix_number_name(form->numbers[OPERAND_A]), "b_type",
        matrix_number_name(form->numbers[OPERAND_B]), "d_type", matrix_number_name(form->numbers[OPERAND_D]),
        "sparse", form->kind == FORM_SPARSE_MFMA, "registers", describe_registers(form), "cycles",
        known(form->cycles), "alu_blocked_cycles", known(form->alu_cycles), "ops_per_clock",
        known(rate * fmax(1, machine->simds)), "peak_tops",
        known(1e-12 * rate * machine_matrix_clocks(machine)), "emitted", form->intrinsic != NULL);
}

static json_t *describe_machine(const Machine *machine)
{
    MatrixUnit unit = machine_matrix_unit(machine);
    return json_pack("{si so so ss? si}", "version", MATRIX_REPORT_VERSION, "machine",
                     document_string(machine->name), "title", document_string(machine->title), "unit",
                     generations[unit.generation].name, "wave_size", unit.wave);
}

json_t *matrix_describe(const Machine *machine, const UnitForm *forms, uint32_t count, const uint32_t *size,
                        bool with_layouts)
{
    json_t *report = describe_machine(machine), *list = json_array();
    for (uint32_t i = 0; i < count; i++) {
        json_t *entry = describe_form(machine, &forms[i]);
        if (size[0])
            json_object_set_new(entry, "cost", describe_cost(machine, &forms[i], size));
        if (with_layouts)
            json_object_set_new(entry, "layout", describe_layouts(&forms[i]));
        json_array_append_new(list, entry);
    }
    const char *note = generations[machine_matrix_unit(machine).generation].note;
    json_object_set_new(report, "notes", json_pack("[s*]", note));
    json_object_set_new(report, "forms", list);
    return report;
}

json_t *matrix_describe_gemm(const Machine *machine, const Gemm *gemm, const GpuCode *code,
                             const char *assembly)
{
    GemmTiling tiling = gemm_tiling(gemm);
    json_t *report = describe_machine(machine);
    json_object_update_new(
        report,
        json_pack("{so so ss s[iii] s[iii] si so ss}", "form", describe_form(machine, gemm->form), "cost",
                  describe_cost(machine, gemm->form, (const uint32_t[]){gemm->m, gemm->n, gemm->k}), "kernel",
                  "gemm", "tile", tiling.edge, tiling.edge, tiling.depth, "groups", tiling.groups[0],
                  tiling.groups[1], 1, "group_size", tiling.group_size, "registers",
                  code->registers ? json_integer(code->registers) : json_null(), "assembly", assembly));
    return report;
}
