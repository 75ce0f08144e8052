/* The JSON report. A machine's entry is that of its costliest pass, with totals over all passes in place of
 * the figures that add up. docs/guides/analyze.md lists the keys. */
#include "analyze/analysis.h"

#include <math.h>

static const char *const unit_names[LIMITS] = {"alu",           "transcendental",  "scalar",        "texture",
                                               "render output", "bandwidth",       "too few waves", "matrix",
                                               "local memory",  "loads and stores"};

static void set_count(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_integer((json_int_t)fmin(value, 0x1p62)));
}

static json_t *describe_occupancy(const ShoalOccupancy *occupancy)
{
    return json_pack("{sf sf ss si si si}", "waves", occupancy->waves, "max_waves", occupancy->max_waves,
                     "limit", occupancy->limit, "excess_registers", occupancy->excess_registers,
                     "excess_scalar_registers", occupancy->excess_scalar_registers, "excess_local_bytes",
                     occupancy->excess_local_bytes);
}

static void describe_gpu(json_t *entry, const Machine *machine, const Cost *cost)
{
    set_count(entry, "instructions", cost->instructions);
    set_count(entry, "wave_size", cost->needs.wave_size);
    set_count(entry, "registers", cost->needs.registers);
    set_count(entry, "scratch_bytes", cost->scratch_bytes);
    json_object_set_new(entry, "occupancy", describe_occupancy(&cost->occupancy));
    document_set_number(entry, "vector_instructions_per_wave", cost->vector_instructions);
    if (module_is_compute(cost->work->original)) {
        set_count(entry, "group_size", cost->needs.group_size);
        set_count(entry, "local_bytes", cost->needs.local_bytes);
        document_set_number(entry, "matrix_instructions_per_wave", cost->matrix_instructions);
    }
    if (machine->family == FAMILY_VLIW) {
        document_set_number(entry, "bundles_per_wave", cost->bundles);
        document_set_number(entry, "transcendental_bundles_per_wave", cost->transcendental_bundles);
        document_set_number(entry, "slot_fill", cost->slot_fill);
        document_set_number(entry, "slot_fill_bound", cost->slot_fill_bound);
    } else if (machine->family == FAMILY_GCN || machine->family == FAMILY_RDNA) {
        set_count(entry, "scalar_registers", cost->needs.scalar_registers);
        document_set_number(entry, "scalar_instructions_per_wave", cost->scalar_instructions);
        document_set_number(entry, "paired_share", cost->packed_share);
    } else if (machine->family == FAMILY_INTEL) {
        document_set_number(entry, "native_math_ms", 1e3 * cost->native_seconds);
        document_set_number(entry, "precise_math_ms", 1e3 * cost->precise_seconds);
    }
}

static void describe_time(json_t *entry, const Cost *cost)
{
    json_t *units = json_object();
    bool is_compute = module_is_compute(cost->work->original);
    for (int unit = 0; unit < LIMITS; unit++)
        if (is_compute ? unit != LIMIT_TEXTURE && unit != LIMIT_OUTPUT : unit < LIMIT_MATRIX)
            document_set_number(units, unit_names[unit], 1e3 * cost->unit_seconds[unit]);
    document_set_number(entry, "overhead_ms", 1e3 * cost->start_seconds);
    document_set_number(entry, "tail_ms", 1e3 * cost->tail_seconds);
    document_set_number(entry, "copy_ms", 1e3 * cost->copy_seconds);
    document_set_number(entry, "gflops", 1e-9 * cost->flops / (cost->seconds + cost->copy_seconds));
    document_set_number(entry, "lane_utilization", cost->lane_utilization);
    json_object_set_new(entry, "bottleneck", json_string(unit_names[cost->bottleneck]));
    json_object_set_new(entry, "unit_ms", units);
}

static void describe_code(json_t *entry, const Machine *machine, const Cost *cost)
{
    if (machine->family == FAMILY_MNCORE) {
        set_count(entry, "steps", cost->steps);
        set_count(entry, "mau_ops", cost->mau_ops);
        set_count(entry, "alu_ops", cost->alu_ops);
    } else {
        describe_gpu(entry, machine, cost);
    }
}

/* The measured shaders fill their cards, read no textures and have a compiler's code. Others are known less.
 */
static double spread_of(const Machine *machine, const Cost *cost)
{
    bool is_like_measured = cost->is_compiled && !module_is_compute(cost->work->original) &&
                            cost->fill >= 1 && 4 * cost->unit_seconds[LIMIT_TEXTURE] < cost->seconds &&
                            !cost->scratch_bytes;
    return is_like_measured ? machine->spread : fmax(machine->spread, UNMEASURED_SPREAD);
}

/* It reaches down to a card that is at its full clock from the start. */
static json_t *describe_range(double seconds, double spread, double ramp)
{
    return json_pack("[ff]", 1e3 * seconds / ramp / spread, 1e3 * seconds * spread);
}

static json_t *describe_pass(const Machine *machine, const Cost *cost, double start, double ramp)
{
    const Workload *work = cost->work;
    json_t *entry = json_pack("{so si si sf sf sf sb}", "name", document_string(work->name), "width",
                              work->width, "height", work->height, "start_ms", 1e3 * start, "draw_ms",
                              1e3 * cost->seconds, "fill", cost->fill, "too_small", cost->fill < 1);
    json_object_set_new(entry, "draw_ms_range",
                        describe_range(cost->seconds, spread_of(machine, cost), ramp));
    describe_time(entry, cost);
    describe_code(entry, machine, cost);
    if (cost->on_matrix_units.form) {
        document_set_number(entry, "matrix_ms", 1e3 * cost->on_matrix_units.seconds);
        json_object_set_new(entry, "matrix_form", json_string(cost->on_matrix_units.form));
    }
    return entry;
}

/* Machines */

/* Says of each figure whether a compiler gave it, a run measured it or the model worked it out. */
static json_t *describe_basis(json_t *entry, const Cost *cost)
{
    static const char compiled[] =
        " instructions group_size local_bytes scalar_registers steps mau_ops alu_ops ",
                      counted[] = " registers scratch_bytes ";
    static const char measured[] = " lane_utilization flops ";
    static const char weighted[] =
        " vector_instructions_per_wave scalar_instructions_per_wave paired_share "
        "matrix_instructions_per_wave bundles_per_wave transcendental_bundles_per_wave slot_fill ";
    json_t *basis = json_object(), *value;
    const char *key;
    json_object_foreach(entry, key, value)
    {
        char word[64];
        snprintf(word, sizeof word, " %s ", key);
        bool is_read = (cost->is_compiled && strstr(compiled, word)) ||
                       (cost->has_counted_registers && strstr(counted, word));
        bool is_measured = strstr(measured, word) || (cost->is_compiled && strstr(weighted, word));
        json_object_set_new(basis, key,
                            json_string(is_read       ? "compiler"
                                        : is_measured ? "measured"
                                                      : "modelled"));
    }
    return basis;
}

static void add_note(json_t *notes, const char *note)
{
    if (!note)
        return;
    json_t *text = document_string(note), *earlier;
    size_t index;
    bool is_new = true;
    json_array_foreach(notes, index, earlier) is_new &= !json_equal(earlier, text);
    if (is_new)
        json_array_append(notes, text);
    json_decref(text);
}

/* The lane utilisation is weighted by time until the last pass has been added. */
static void add_cost(Cost *total, double *seconds_by_bottleneck, const Cost *cost)
{
    total->seconds += cost->seconds;
    total->start_seconds += cost->start_seconds;
    total->tail_seconds += cost->tail_seconds;
    total->copy_seconds += cost->copy_seconds;
    total->native_seconds += cost->native_seconds + cost->copy_seconds;
    total->precise_seconds += cost->precise_seconds + cost->copy_seconds;
    total->flops += cost->flops;
    total->lane_utilization += cost->lane_utilization * cost->seconds;
    seconds_by_bottleneck[cost->bottleneck] += cost->seconds;
    seconds_by_bottleneck[LIMIT_BANDWIDTH] += cost->copy_seconds;
    for (int unit = 0; unit < LIMITS; unit++) {
        total->unit_seconds[unit] += cost->unit_seconds[unit];
        if (seconds_by_bottleneck[unit] > seconds_by_bottleneck[total->bottleneck])
            total->bottleneck = (Bottleneck)unit;
    }
}

static json_t *describe_frame(const Machine *machine, const Cost *total, Cost costliest, double spread,
                              double ramp)
{
    double seconds = total->seconds + total->copy_seconds;
    json_t *entry =
        json_pack("{sf sf sf sf}", "frame_ms", 1e3 * seconds, "fps", 1 / seconds, "flops", total->flops,
                  "peak_gflops", fmax(machine_peak_gflops(machine), costliest.matrix_peak_gflops));
    json_object_set_new(entry, "frame_ms_range", describe_range(seconds, spread, ramp));
    document_set_number(entry, "busy_ms", 1e3 * seconds / ramp);
    costliest.native_seconds = total->native_seconds;
    costliest.precise_seconds = total->precise_seconds;
    describe_time(entry, total);
    describe_code(entry, machine, &costliest);
    json_object_set_new(entry, "basis", describe_basis(entry, &costliest));
    return entry;
}

/* A layer that the matrix units would not speed up stays as it is. */
static void describe_savings(json_t *entry, const Cost *costs, uint32_t count)
{
    double now = 0, on_matrix = 0, on_vector = 0;
    for (const Cost *cost = costs; cost < costs + count; cost++) {
        if (!cost->on_matrix_units.form)
            continue;
        now += 1e3 * cost->seconds;
        on_matrix += 1e3 * fmin(cost->seconds, cost->start_seconds + cost->on_matrix_units.seconds);
        on_vector += 1e3 * fmin(cost->seconds, cost->start_seconds + cost->on_matrix_units.vector_seconds);
    }
    if (!now)
        return;
    json_object_set_new(entry, "matrix_savings",
                        json_pack("{sf sf sf sf sf}", "convolution_ms", now, "matrix_ms", on_matrix,
                                  "vector_ms", on_vector, "saved_ms", now - on_matrix, "frame_ms",
                                  document_number(entry, "frame_ms") - now + on_matrix));
    json_object_set_new(json_object_get(entry, "basis"), "matrix_savings", json_string("modelled"));
}

/* Slows a frame's costs to the clock that the card has while it draws them, and returns by how much. */
static double apply_ramp(const Machine *machine, Cost *costs, uint32_t count)
{
    double busy = 0;
    for (const Cost *cost = costs; cost < costs + count; cost++)
        busy += cost->seconds + cost->copy_seconds;
    double ramp = timing_ramp(machine, busy);
    for (Cost *cost = costs; cost < costs + count; cost++) {
        double *times[] = {&cost->seconds,
                           &cost->copy_seconds,
                           &cost->start_seconds,
                           &cost->tail_seconds,
                           &cost->native_seconds,
                           &cost->precise_seconds,
                           &cost->on_matrix_units.seconds,
                           &cost->on_matrix_units.vector_seconds};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            *times[i] *= ramp;
        for (int unit = 0; unit < LIMITS; unit++)
            cost->unit_seconds[unit] *= ramp;
    }
    return ramp;
}

static json_t *describe_machine(Analyzer *analyzer, uint32_t index)
{
    const Machine *machine = &analyzer->machines.items[index];
    uint32_t count = analyzer->draws.count;
    Cost *costs = arena_array(&analyzer->arena, Cost, count);
    for (uint32_t i = 0; i < count; i++)
        costs[i] = analyzer->draws.items[i].costs[index];
    double ramp = apply_ramp(machine, costs, count), spread = 0, seconds_by_bottleneck[LIMITS] = {0};
    const Cost *costliest = costs;
    json_t *passes = json_array(), *notes = json_array();
    Cost total = {.work = costliest->work};
    for (const Cost *cost = costs; cost < costs + count; cost++) {
        json_array_append_new(passes, describe_pass(machine, cost, total.seconds + total.copy_seconds, ramp));
        add_cost(&total, seconds_by_bottleneck, cost);
        spread += spread_of(machine, cost) * cost->seconds;
        costliest = cost->seconds > costliest->seconds ? cost : costliest;
        add_note(notes, cost->work->note);
        add_note(notes, cost->note);
        add_note(notes, cost->matrix_note);
    }
    add_note(notes, analyzer->note);
    total.lane_utilization /= total.seconds;
    json_t *entry =
        json_pack("{si si so ss sb sf}", "version", REPORT_VERSION, "model", MODEL_VERSION, "title",
                  document_string(machine->title), "family", family_names[machine->family],
                  "is_graphics_card", machine->pixels_per_clock > 0, "spread", machine->spread);
    json_object_update_new(entry, describe_frame(machine, &total, *costliest, spread / total.seconds, ramp));
    describe_savings(entry, costs, count);
    json_object_set_new(entry, "notes", notes);
    json_object_set_new(entry, "passes", passes);
    report_source(entry, machine, costs, count, !analyzer->is_network, &analyzer->arena);
    json_object_set_new(entry, "advice", report_advice(entry, !analyzer->is_network, &analyzer->arena));
    return entry;
}

json_t *report_machines(Analyzer *analyzer)
{
    json_t *machines = json_object();
    for (uint32_t i = 0; i < analyzer->machines.count; i++) {
        json_t *name = document_string(analyzer->machines.items[i].name);
        json_object_set_new(machines, json_string_value(name), describe_machine(analyzer, i));
        json_decref(name);
    }
    return machines;
}

const char *report_featured(const json_t *machines)
{
    const char *name, *featured = NULL;
    double least = INFINITY;
    json_t *entry;
    json_object_foreach((json_t *)machines, name, entry)
    {
        bool draws = json_object_get(json_object_get(entry, "unit_ms"), "texture") != NULL;
        bool suits = !draws || json_is_true(json_object_get(entry, "is_graphics_card"));
        double doubt = suits ? document_number(entry, "spread") : INFINITY;
        if (doubt <= least) {
            featured = name;
            least = doubt;
        }
    }
    return featured;
}
