/* The JSON report. A machine's entry is that of its costliest pass, with totals over all passes in place of
 * the figures that add up. docs/analyze.md lists the keys. */
#include "analyze/analysis.h"

#include <math.h>
#include <stdlib.h>

static const char *const unit_names[LIMITS] = {"alu",           "transcendental",  "scalar",        "texture",
                                               "render output", "bandwidth",       "too few waves", "matrix",
                                               "local memory",  "loads and stores"};
static const double least_share_of_a_line = 0.001;

static void set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, json_real(isfinite(value) ? value : 0));
}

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
    set_number(entry, "vector_instructions_per_wave", cost->vector_instructions);
    if (module_is_compute(cost->work->original)) {
        set_count(entry, "group_size", cost->needs.group_size);
        set_count(entry, "local_bytes", cost->needs.local_bytes);
        set_number(entry, "matrix_instructions_per_wave", cost->matrix_instructions);
    }
    if (machine->family == FAMILY_VLIW) {
        set_number(entry, "bundles_per_wave", cost->bundles);
        set_number(entry, "transcendental_bundles_per_wave", cost->transcendental_bundles);
        set_number(entry, "slot_fill", cost->slot_fill);
        set_number(entry, "slot_fill_bound", cost->slot_fill_bound);
    } else if (machine->family == FAMILY_GCN || machine->family == FAMILY_RDNA) {
        set_count(entry, "scalar_registers", cost->needs.scalar_registers);
        set_number(entry, "scalar_instructions_per_wave", cost->scalar_instructions);
        set_number(entry, "paired_share", cost->packed_share);
    } else if (machine->family == FAMILY_INTEL) {
        set_number(entry, "native_math_ms", 1e3 * cost->native_seconds);
        set_number(entry, "precise_math_ms", 1e3 * cost->precise_seconds);
    }
}

static void describe_time(json_t *entry, const Cost *cost)
{
    json_t *units = json_object();
    bool is_compute = module_is_compute(cost->work->original);
    for (int unit = 0; unit < LIMITS; unit++)
        if (is_compute ? unit != LIMIT_TEXTURE && unit != LIMIT_OUTPUT : unit < LIMIT_MATRIX)
            set_number(units, unit_names[unit], 1e3 * cost->unit_seconds[unit]);
    set_number(entry, "copy_ms", 1e3 * cost->copy_seconds);
    set_number(entry, "gflops", 1e-9 * cost->flops / (cost->seconds + cost->copy_seconds));
    set_number(entry, "lane_utilization", cost->lane_utilization);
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

static json_t *describe_pass(const Machine *machine, const Workload *work, const Cost *cost, double start)
{
    json_t *entry = json_pack("{so si si sf sf sf sb}", "name", document_string(work->name), "width",
                              work->width, "height", work->height, "start_ms", 1e3 * start, "draw_ms",
                              1e3 * cost->seconds, "fill", cost->fill, "too_small", cost->fill < 1);
    describe_time(entry, cost);
    describe_code(entry, machine, cost);
    if (cost->on_matrix_units.form) {
        set_number(entry, "matrix_ms", 1e3 * cost->on_matrix_units.seconds);
        json_object_set_new(entry, "matrix_form", json_string(cost->on_matrix_units.form));
    }
    return entry;
}

/* Source lines */

typedef struct {
    const SourceFile *file;
    uint32_t line;
    double seconds;
} LineCost;

static int by_position(const void *a, const void *b)
{
    const LineCost *x = a, *y = b;
    int order = strcmp(x->file->name, y->file->name);
    return order ? order : (x->line > y->line) - (x->line < y->line);
}

static int by_cost(const void *a, const void *b)
{
    const LineCost *x = a, *y = b;
    return x->seconds != y->seconds ? (x->seconds < y->seconds) - (x->seconds > y->seconds)
                                    : by_position(a, b);
}

typedef LIST(LineCost) LineCosts;

/* A pass's time is divided among its lines as the clocks of their instructions are. */
static void gather_lines(const Workload *work, const Cost *cost, Arena *arena, LineCosts *lines)
{
    const SourceMap *source = &work->original->source;
    double total = 0;
    for (uint32_t place = 0; place < source->places.count; place++)
        total += cost->by_place[place];
    for (uint32_t place = 0; place < source->places.count; place++) {
        SourcePlace at = source_place(source, place);
        if (at.line && cost->by_place[place] > 0)
            list_push(arena, lines,
                      (LineCost){&source->files.items[at.file], at.line,
                                 cost->seconds * cost->by_place[place] / total});
    }
}

static json_t *describe_lines(LineCosts *lines, double seconds, Arena *arena)
{
    json_t *list = json_array();
    if (!lines->count)
        return list;
    qsort(lines->items, lines->count, sizeof *lines->items, by_position);
    LineCost *last = lines->items;
    for (const LineCost *next = last + 1; next < lines->items + lines->count; next++)
        if (by_position(last, next) == 0)
            last->seconds += next->seconds;
        else
            *++last = *next;
    qsort(lines->items, (size_t)(last + 1 - lines->items), sizeof *last, by_cost);
    for (const LineCost *line = lines->items;
         line <= last && line->seconds >= least_share_of_a_line * seconds; line++) {
        size_t length;
        const char *text = source_line(line->file, line->line, &length);
        json_array_append_new(list, json_pack("{so si so sf sf}", "file", document_string(line->file->name),
                                              "line", line->line, "text",
                                              document_string(arena_string(arena, text, length)), "ms",
                                              1e3 * line->seconds, "share", line->seconds / seconds));
    }
    return list;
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

static json_t *describe_frame(const Machine *machine, const Cost *total, Cost costliest)
{
    double seconds = total->seconds + total->copy_seconds;
    json_t *entry =
        json_pack("{sf sf sf sf}", "frame_ms", 1e3 * seconds, "fps", 1 / seconds, "flops", total->flops,
                  "peak_gflops", fmax(machine_peak_gflops(machine), costliest.matrix_peak_gflops));
    costliest.native_seconds = total->native_seconds;
    costliest.precise_seconds = total->precise_seconds;
    describe_time(entry, total);
    describe_code(entry, machine, &costliest);
    json_object_set_new(entry, "basis", describe_basis(entry, &costliest));
    return entry;
}

/* A layer that the matrix units would not speed up stays as it is. */
static void describe_savings(json_t *entry, const Analyzer *analyzer, uint32_t index)
{
    double now = 0, on_matrix = 0, on_vector = 0;
    for (uint32_t i = 0; i < analyzer->draws.count; i++) {
        const Cost *cost = &analyzer->draws.items[i].costs[index];
        if (!cost->on_matrix_units.form)
            continue;
        now += 1e3 * cost->seconds;
        on_matrix += 1e3 * fmin(cost->seconds, cost->on_matrix_units.seconds);
        on_vector += 1e3 * fmin(cost->seconds, cost->on_matrix_units.vector_seconds);
    }
    if (!now)
        return;
    json_object_set_new(entry, "matrix_savings",
                        json_pack("{sf sf sf sf sf}", "convolution_ms", now, "matrix_ms", on_matrix,
                                  "vector_ms", on_vector, "saved_ms", now - on_matrix, "frame_ms",
                                  document_number(entry, "frame_ms") - now + on_matrix));
    json_object_set_new(json_object_get(entry, "basis"), "matrix_savings", json_string("modelled"));
}

static json_t *describe_machine(Analyzer *analyzer, uint32_t index)
{
    const Machine *machine = &analyzer->machines.items[index];
    const AnalyzedDraw *draws = analyzer->draws.items;
    const Cost *costliest = &draws->costs[index];
    json_t *passes = json_array(), *notes = json_array();
    Cost total = {.work = costliest->work};
    double seconds_by_bottleneck[LIMITS] = {0};
    LineCosts lines = {0};
    for (const AnalyzedDraw *draw = draws; draw < draws + analyzer->draws.count; draw++) {
        const Cost *cost = &draw->costs[index];
        json_array_append_new(passes,
                              describe_pass(machine, cost->work, cost, total.seconds + total.copy_seconds));
        gather_lines(cost->work, cost, &analyzer->arena, &lines);
        add_cost(&total, seconds_by_bottleneck, cost);
        costliest = cost->seconds > costliest->seconds ? cost : costliest;
        add_note(notes, cost->work->note);
        add_note(notes, cost->note);
        add_note(notes, cost->matrix_note);
    }
    add_note(notes, analyzer->note);
    total.lane_utilization /= total.seconds;
    json_t *entry = json_pack("{si so ss}", "version", REPORT_VERSION, "title",
                              document_string(machine->title), "family", family_names[machine->family]);
    json_object_update_new(entry, describe_frame(machine, &total, *costliest));
    describe_savings(entry, analyzer, index);
    json_object_set_new(entry, "notes", notes);
    json_object_set_new(entry, "lines",
                        describe_lines(&lines, total.seconds + total.copy_seconds, &analyzer->arena));
    json_object_set_new(entry, "passes", passes);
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
