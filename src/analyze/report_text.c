/* The report for a terminal: a row for each machine, then what to edit, and then details. With many machines,
 * only one is followed into the source. */
#include "analyze/analysis.h"

#include <math.h>

enum { MOST_DETAILED_MACHINES = 3, MOST_LINES = 8, MOST_ACCESSES = 12, DEEPEST_INDENT = 12 };
enum { LINE_BYTES = 60, NAME_BYTES = 28, PAGE_WIDTH = 110 };
static const double least_share_of_a_call = 0.02;

void report_plainly(Text *text, const char *words, size_t most_bytes)
{
    size_t length = strnlen(words, most_bytes);
    while (length && ((unsigned char)words[length] & 0xc0) == 0x80)
        length--;
    for (size_t i = 0; i < length; i++)
        text_append(text, (unsigned char)words[i] < ' ' || words[i] == 0x7f ? " " : words + i, 1);
}

static void print_padded(Text *text, const char *words, size_t width)
{
    size_t start = text->length;
    report_plainly(text, words, width);
    text_print(text, "%*s", (int)(width + 1 - (text->length - start)), "");
}

static const char *mark(const json_t *machine, const char *key)
{
    return strcmp(document_text(json_object_get(machine, "basis"), key), "modelled") == 0 ? "~" : "";
}

/* A kernel may take less than a microsecond. */
static int decimals_of(double ms)
{
    return ms >= 0.01 ? 3 : 5;
}

static double bound_of(const json_t *machine, size_t side)
{
    return json_number_value(json_array_get(json_object_get(machine, "frame_ms_range"), side));
}

/* To two figures. */
static const char *roughly(double ms, Arena *arena)
{
    return arena_format(arena, "%.*f", (int)fmax(0, 1 - floor(log10(ms))), ms);
}

static void print_row(Text *text, const char *name, const json_t *machine)
{
    const json_t *occupancy = json_object_get(machine, "occupancy");
    const char *registers = "-", *waves = "-";
    if (occupancy) {
        registers = arena_format(text->arena, "%s%.0f", mark(machine, "registers"),
                                 document_number(machine, "registers"));
        waves = arena_format(text->arena, "%g/%g", document_number(occupancy, "waves"),
                             document_number(occupancy, "max_waves"));
    }
    print_padded(text, name, 12);
    double ms = document_number(machine, "frame_ms"), fps = document_number(machine, "fps");
    text_print(text, "%9.*f %17s %8.*f %7.0f %7.0f %5.0f%% %5s %7s  %s\n", decimals_of(ms), ms,
               arena_format(text->arena, "%s to %s", roughly(bound_of(machine, 0), text->arena),
                            roughly(bound_of(machine, 1), text->arena)),
               fps < 1e5 ? 1 : 0, fps, document_number(machine, "gflops"),
               document_number(machine, "peak_gflops"), 100 * document_number(machine, "lane_utilization"),
               registers, waves, document_limit(machine));
}

static void print_code(Text *text, const json_t *m)
{
    if (json_object_get(m, "steps"))
        text_print(text, "%s%.0f steps a tile, with %.0f MAU and %.0f ALU operations", mark(m, "steps"),
                   document_number(m, "steps"), document_number(m, "mau_ops"), document_number(m, "alu_ops"));
    else
        text_print(text, "a wave of %.0f runs %s%.0f vector instructions", document_number(m, "wave_size"),
                   mark(m, "instructions"), document_number(m, "vector_instructions_per_wave"));
    if (json_object_get(m, "slot_fill"))
        text_print(text,
                   " in %.0f bundles,\n  %.0f of them with a transcendental; slots are %.0f%% full, and "
                   "dependences allow %.0f%%",
                   document_number(m, "bundles_per_wave"),
                   document_number(m, "transcendental_bundles_per_wave"),
                   100 * document_number(m, "slot_fill"), 100 * document_number(m, "slot_fill_bound"));
    if (document_number(m, "paired_share") > 0)
        text_print(text, " (%.0f%% are pairs)", 100 * document_number(m, "paired_share"));
    if (document_number(m, "scalar_instructions_per_wave") > 0)
        text_print(text, " and %.0f scalar ones", document_number(m, "scalar_instructions_per_wave"));
    if (document_number(m, "matrix_instructions_per_wave") > 0)
        text_print(text, "\n  it also runs %.0f matrix instructions",
                   document_number(m, "matrix_instructions_per_wave"));
    if (document_number(m, "local_bytes") > 0)
        text_print(text, "\n  a work group of %.0f holds %.0f bytes of local memory",
                   document_number(m, "group_size"), document_number(m, "local_bytes"));
    if (document_number(m, "native_math_ms") != document_number(m, "precise_math_ms"))
        text_print(text, "\n  %.3f ms with native maths, %.3f ms with precise",
                   document_number(m, "native_math_ms"), document_number(m, "precise_math_ms"));
    if (document_number(m, "scratch_bytes") > 0)
        text_print(text, "\n  %.0f bytes of each lane are in scratch memory",
                   document_number(m, "scratch_bytes"));
    text_print(text, "\n");
}

static void print_occupancy(Text *text, const json_t *occupancy)
{
    static const char *const excesses[][2] = {{"excess_registers", "registers"},
                                              {"excess_scalar_registers", "scalar registers"},
                                              {"excess_local_bytes", "bytes of local memory"}};
    if (!occupancy || strcmp(document_text(occupancy, "limit"), "none") == 0)
        return;
    text_print(text, "  occupancy is limited by %s", document_text(occupancy, "limit"));
    for (size_t i = 0; i < COUNT_OF(excesses); i++)
        if (document_number(occupancy, excesses[i][0]) > 0)
            text_print(text, "; giving up %.0f of the %s would gain a wave",
                       document_number(occupancy, excesses[i][0]), excesses[i][1]);
    text_print(text, "\n");
}

static void print_savings(Text *text, const json_t *savings)
{
    if (savings)
        text_print(text,
                   "  matrix units could save up to %.3g ms: convolutions take %.3g ms, and would take\n"
                   "  at least %.3g ms on them, or %.3g ms on the vector units\n",
                   document_number(savings, "saved_ms"), document_number(savings, "convolution_ms"),
                   document_number(savings, "matrix_ms"), document_number(savings, "vector_ms"));
}

static bool is_common(const json_t *machines, const json_t *note)
{
    const char *name;
    json_t *machine, *other;
    size_t index, count = 0;
    json_object_foreach((json_t *)machines, name, machine)
    {
        json_array_foreach(json_object_get(machine, "notes"), index, other) count +=
            json_equal(note, other) != 0;
    }
    return count > 1 && count == json_object_size(machines);
}

static void print_notes(Text *text, const json_t *machines, const json_t *machine, bool are_common)
{
    const json_t *notes = json_object_get(machine, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        if (is_common(machines, json_array_get(notes, i)) != are_common)
            continue;
        text_print(text, are_common ? "On every machine: " : "  ");
        report_plainly(text, json_string_value(json_array_get(notes, i)), SIZE_MAX);
        text_print(text, are_common ? "\n\n" : "\n");
    }
}

static void print_summary(Text *text, const json_t *machines, const char *name, const json_t *machine)
{
    report_plainly(text, name, NAME_BYTES);
    text_print(text, ": ");
    report_plainly(text, document_text(machine, "title"), LINE_BYTES);
    text_print(text, "\n  ");
    print_code(text, machine);
    print_occupancy(text, json_object_get(machine, "occupancy"));
    if (document_number(machine, "frame_ms") > 1.05 * document_number(machine, "busy_ms"))
        text_print(text, "  it starts so short a frame at its idle clock; kept busy, it would take %.3g ms\n",
                   document_number(machine, "busy_ms"));
    print_savings(text, json_object_get(machine, "matrix_savings"));
    print_notes(text, machines, machine, false);
}

static void print_heading(Text *text, const char *what, const char *name)
{
    text_print(text, "\n%s on ", what);
    report_plainly(text, name, NAME_BYTES);
    text_print(text, "\n");
}

static const char *place_of(const json_t *entry, Arena *arena)
{
    return json_object_get(entry, "line")
               ? arena_format(arena, "%.22s:%.0f", path_name(document_text(entry, "file")),
                              document_number(entry, "line"))
               : "";
}

static void print_share(Text *text, const json_t *entry)
{
    text_print(text, "%6.1f%%  ", 100 * document_number(entry, "share"));
}

static void print_lines(Text *text, const char *name, const json_t *lines)
{
    if (json_array_size(lines))
        print_heading(text, "Costliest lines", name);
    for (size_t i = 0; i < json_array_size(lines) && i < MOST_LINES; i++) {
        const json_t *line = json_array_get(lines, i);
        const char *source = document_text(line, "text"), *cause = document_text(line, "cause");
        print_share(text, line);
        print_padded(text, place_of(line, text->arena), NAME_BYTES);
        report_plainly(text, source + strspn(source, " \t"), LINE_BYTES);
        if (strcmp(cause, cause_names[CAUSE_ARITHMETIC]) != 0)
            text_print(text, "  <- %s", cause);
        text_print(text, "\n");
    }
}

static void print_wrapped(Text *text, const char *words, int indent)
{
    for (size_t length, column = PAGE_WIDTH; *words; words += length + strspn(words + length, " ")) {
        length = strcspn(words, " ");
        if (column + length >= PAGE_WIDTH) {
            text_print(text, "\n%*s", indent - 1, "");
            column = (size_t)indent;
        }
        text_print(text, " ");
        report_plainly(text, words, length);
        column += length + 1;
    }
    text_print(text, "\n");
}

static void print_advice(Text *text, const char *name, const json_t *list)
{
    if (json_array_size(list))
        print_heading(text, "What to change", name);
    for (size_t i = 0; i < json_array_size(list) && i < MOST_LINES; i++) {
        const json_t *advice = json_array_get(list, i);
        print_share(text, advice);
        text_print(text, "%s%s", document_text(advice, "cause"),
                   json_object_get(advice, "line") ? ", at " : "");
        report_plainly(text, place_of(advice, text->arena), SIZE_MAX);
        print_wrapped(text, document_text(advice, "text"), 9);
    }
}

static void print_calls(Text *text, const char *name, const json_t *calls)
{
    size_t index, nested = 0;
    json_t *call;
    json_array_foreach(calls, index, call) nested +=
        json_object_get(call, "line") && document_number(call, "share") >= least_share_of_a_call;
    if (!nested)
        return;
    print_heading(text, "Calls", name);
    text_print(text, "%7s  %6s  %-*s %s\n", "total", "own", LINE_BYTES - DEEPEST_INDENT, "function",
               "called at");
    json_array_foreach(calls, index, call)
    {
        if (document_number(call, "share") < least_share_of_a_call)
            continue;
        int indent = 2 * (int)fmin(DEEPEST_INDENT, document_number(call, "depth"));
        const char *label = arena_format(text->arena, "%*s%s", indent, "", document_text(call, "function"));
        print_share(text, call);
        text_print(text, "%5.1f%%  ", 100 * document_number(call, "own_share"));
        if (json_object_get(call, "line"))
            print_padded(text, label, LINE_BYTES - DEEPEST_INDENT);
        report_plainly(text, json_object_get(call, "line") ? place_of(call, text->arena) : label, LINE_BYTES);
        text_print(text, "\n");
    }
}

static void print_loops(Text *text, const char *name, const json_t *loops)
{
    if (!json_array_size(loops))
        return;
    print_heading(text, "Loops", name);
    text_print(text, "%7s  %-*s %8s %10s %6s  %s\n", "total", NAME_BYTES, "loop", "trips", "of a wave",
               "lanes", "within");
    for (size_t i = 0; i < json_array_size(loops) && i < MOST_LINES; i++) {
        const json_t *loop = json_array_get(loops, i), *within = json_object_get(loop, "within");
        print_share(text, loop);
        print_padded(text, place_of(loop, text->arena), NAME_BYTES);
        text_print(text, "%8.1f %10.1f %5.0f%%", document_number(loop, "trips"),
                   document_number(loop, "wave_trips"), 100 * document_number(loop, "lane_utilization"));
        for (size_t count = json_array_size(within), first = count > 3 ? count - 3 : 0, at = first;
             at < count; at++) {
            text_print(text, at == first ? "  " : " > ");
            report_plainly(text, json_string_value(json_array_get(within, at)), NAME_BYTES);
        }
        text_print(text, "\n");
    }
}

/* Where there are many, only those at fault. */
static void print_accesses(Text *text, const char *name, const json_t *accesses)
{
    size_t index, shown = 0;
    json_t *access;
    json_array_foreach(accesses, index, access)
    {
        const char *cause = document_text(access, "cause");
        if (shown == MOST_ACCESSES || (!*cause && json_array_size(accesses) > MOST_ACCESSES))
            continue;
        if (!shown++) {
            print_heading(text, "Accesses", name);
            text_print(text, "%-*s %-*s %12s %7s\n", NAME_BYTES, "line", NAME_BYTES, "of", "transactions",
                       "fewest");
        }
        print_padded(text, place_of(access, text->arena), NAME_BYTES);
        print_padded(text,
                     arena_format(text->arena, "%s %s %s", document_text(access, "kind"),
                                  document_text(access, "memory"), document_text(access, "name")),
                     NAME_BYTES);
        text_print(text, "%12.1f %7.1f%s%s\n", document_number(access, "transactions"),
                   document_number(access, "fewest"), *cause ? "  " : "", cause);
    }
}

/* How busy the unit that works hardest is, as a profiler's "speed of light" has it. */
static void print_busiest(Text *text, const json_t *pass)
{
    const char *unit, *busiest = "";
    json_t *ms;
    double most = 0;
    json_object_foreach(json_object_get(pass, "unit_ms"), unit, ms)
    {
        if (json_number_value(ms) > most && strcmp(unit, "too few waves") != 0) {
            busiest = unit;
            most = json_number_value(ms);
        }
    }
    text_print(text, "%3.0f%% %-14s ", 100 * most / document_number(pass, "draw_ms"), busiest);
}

static void print_passes(Text *text, const char *name, const json_t *passes)
{
    if (json_array_size(passes) < 2)
        return;
    print_heading(text, "Passes", name);
    text_print(text, "%-28s %11s %9s %9s %6s %5s  %-19s %s\n", "pass", "size", "draw ms", "copy ms", "lanes",
               "regs", "busiest unit", "limit");
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        print_padded(text, document_text(pass, "name"), NAME_BYTES);
        text_print(text, "%11s %9.4f %9.4f %5.0f%% %5.0f  ",
                   arena_format(text->arena, "%.0fx%.0f", document_number(pass, "width"),
                                document_number(pass, "height")),
                   document_number(pass, "draw_ms"), document_number(pass, "copy_ms"),
                   100 * document_number(pass, "lane_utilization"), document_number(pass, "registers"));
        print_busiest(text, pass);
        text_print(text, "%s", document_limit(pass));
        if (json_is_true(json_object_get(pass, "too_small")))
            text_print(text, " (fills %.2g%% of the machine)", 100 * document_number(pass, "fill"));
        text_print(text, "\n");
    }
}

static void print_source(Text *text, const char *name, const json_t *machine)
{
    print_lines(text, name, json_object_get(machine, "lines"));
    print_advice(text, name, json_object_get(machine, "advice"));
    print_calls(text, name, json_object_get(machine, "calls"));
    print_loops(text, name, json_object_get(machine, "loops"));
    print_accesses(text, name, json_object_get(machine, "accesses"));
    print_passes(text, name, json_object_get(machine, "passes"));
}

void report_text(const json_t *machines, Text *text)
{
    const char *name, *featured = report_featured(machines);
    json_t *machine;
    text_print(text, "%-12s %9s %17s %8s %7s %7s %6s %5s %7s  %s\n", "machine", "frame ms", "likely range",
               "fps", "GFLOPS", "peak", "lanes", "regs", "waves", "limit");
    json_object_foreach((json_t *)machines, name, machine) print_row(text, name, machine);
    json_object_foreach((json_t *)machines, name, machine)
    {
        if (json_object_size(machines) <= MOST_DETAILED_MACHINES || strcmp(name, featured) == 0)
            print_source(text, name, machine);
    }
    text_print(text,
               "\nLanes, trips and instruction counts are measured by running; registers and steps are the\n"
               "compiler's; ~ marks an estimate in their place. The rest is modelled.\n\n");
    print_notes(text, machines, json_object_iter_value(json_object_iter((json_t *)machines)), true);
    json_object_foreach((json_t *)machines, name, machine) print_summary(text, machines, name, machine);
}
