/* The report for a terminal: a row for each machine, and then details. With many machines, only the last
 * one's lines and passes are listed. */
#include "analyze/analysis.h"

enum { MOST_DETAILED_MACHINES = 3, MOST_LINES = 8, LINE_BYTES = 60, NAME_BYTES = 28 };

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
    text_print(text, "%9.*f %8.*f %7.0f %7.0f %5.0f%% %5s %7s  %s\n", decimals_of(ms), ms, fps < 1e5 ? 1 : 0,
               fps, document_number(machine, "gflops"), document_number(machine, "peak_gflops"),
               100 * document_number(machine, "lane_utilization"), registers, waves,
               document_text(machine, "bottleneck"));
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
        report_plainly(text, json_string_value(json_array_get(notes, i)), sizeof(ShoalError));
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
    print_savings(text, json_object_get(machine, "matrix_savings"));
    print_notes(text, machines, machine, false);
}

static void print_heading(Text *text, const char *what, const char *name)
{
    text_print(text, "\n%s on ", what);
    report_plainly(text, name, NAME_BYTES);
    text_print(text, "\n");
}

static void print_lines(Text *text, const char *name, const json_t *lines)
{
    if (json_array_size(lines))
        print_heading(text, "Costliest lines", name);
    for (size_t i = 0; i < json_array_size(lines) && i < MOST_LINES; i++) {
        const json_t *line = json_array_get(lines, i);
        const char *source = document_text(line, "text");
        text_print(text, "%6.1f%%  ", 100 * document_number(line, "share"));
        print_padded(text,
                     arena_format(text->arena, "%.22s:%.0f", path_name(document_text(line, "file")),
                                  document_number(line, "line")),
                     NAME_BYTES);
        report_plainly(text, source + strspn(source, " \t"), LINE_BYTES);
        text_print(text, "\n");
    }
}

static void print_passes(Text *text, const char *name, const json_t *passes)
{
    if (json_array_size(passes) < 2)
        return;
    print_heading(text, "Passes", name);
    text_print(text, "%-28s %11s %9s %9s %6s %5s  %s\n", "pass", "size", "draw ms", "copy ms", "lanes",
               "regs", "limit");
    for (size_t i = 0; i < json_array_size(passes); i++) {
        const json_t *pass = json_array_get(passes, i);
        print_padded(text, document_text(pass, "name"), NAME_BYTES);
        text_print(text, "%11s %9.4f %9.4f %5.0f%% %5.0f  %s",
                   arena_format(text->arena, "%.0fx%.0f", document_number(pass, "width"),
                                document_number(pass, "height")),
                   document_number(pass, "draw_ms"), document_number(pass, "copy_ms"),
                   100 * document_number(pass, "lane_utilization"), document_number(pass, "registers"),
                   document_text(pass, "bottleneck"));
        if (json_is_true(json_object_get(pass, "too_small")))
            text_print(text, " (fills %.2g%% of the machine)", 100 * document_number(pass, "fill"));
        text_print(text, "\n");
    }
}

void report_text(const json_t *machines, Text *text)
{
    const char *name;
    json_t *machine;
    text_print(text, "%-12s %9s %8s %7s %7s %6s %5s %7s  %s\n", "machine", "frame ms", "fps", "GFLOPS",
               "peak", "lanes", "regs", "waves", "limit");
    json_object_foreach((json_t *)machines, name, machine) print_row(text, name, machine);
    text_print(text, "\nLanes and instruction counts are measured by running; registers and steps are the\n"
                     "compiler's; ~ marks an estimate in their place. The rest is modelled.\n\n");
    print_notes(text, machines, json_object_iter_value(json_object_iter((json_t *)machines)), true);
    json_object_foreach((json_t *)machines, name, machine) print_summary(text, machines, name, machine);
    size_t left = json_object_size(machines), shown = left > MOST_DETAILED_MACHINES ? 1 : left;
    json_object_foreach((json_t *)machines, name, machine)
    {
        if (left-- > shown)
            continue;
        print_passes(text, name, json_object_get(machine, "passes"));
        print_lines(text, name, json_object_get(machine, "lines"));
    }
}
