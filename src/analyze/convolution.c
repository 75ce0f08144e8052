/* What a network's layer would take as a matrix product on the machine's matrix units, with halves for its
 * inputs and floats for its sums. It is a bound: the units never wait, and each number is moved once. */
#include "analyze/cost.h"

#include <math.h>

enum { HALF_BYTES = 2 };

/* The tiles of the result are shared out whole, and each is summed by one SIMD. */
static double product_seconds(const Machine *machine, const UnitForm *form, double products, double rows,
                              double columns, double depth)
{
    double hertz = machine->clock_ghz * 1e9, units = machine_matrix_clocks(machine) / hertz;
    double tiles = products * matrix_instruction_count(form, rows, columns, 1);
    return ceil(tiles / units) * ceil(depth / form->k) * form->cycles / hertz;
}

MatrixEstimate cost_on_matrix_units(const LayerShape *layer, const Machine *machine, Arena *arena)
{
    MatrixUnit unit = machine_matrix_unit(machine);
    UnitForms forms = matrix_forms(&unit, arena);
    MatrixEstimate best = {0};
    double products = (double)layer->products, rows = (double)layer->rows, columns = (double)layer->columns,
           depth = (double)layer->depth;
    for (const UnitForm *form = forms.items; form && form < forms.items + forms.count; form++) {
        if (form->numbers[OPERAND_A] != NUMBER_F16 || form->numbers[OPERAND_D] != NUMBER_F32 ||
            form->kind == FORM_SPARSE_MFMA || !form->cycles)
            continue;
        double seconds = fmin(product_seconds(machine, form, products, rows, columns, depth),
                              product_seconds(machine, form, products, layer->columns, layer->rows, depth));
        if (!best.form || seconds < best.seconds)
            best = (MatrixEstimate){.form = form->name, .seconds = seconds};
    }
    double numbers = (double)layer->inputs + products * columns * (depth + rows);
    double moving = machine->bandwidth_gbs ? HALF_BYTES * numbers / (machine->bandwidth_gbs * 1e9) : 0;
    best.seconds = fmax(best.seconds, moving);
    best.vector_seconds =
        fmax(2 * products * rows * columns * depth / (1e9 * machine_peak_gflops(machine)), moving);
    return best;
}
