/* Opcodes and steps are counted in the parsed text, so they describe what was written. */
#include "back/mncore/mncore.h"

#include <jansson.h>
#include <stdlib.h>

enum { MANIFEST_VERSION = 1, MV_LONGS_PER_CYCLE = 8, LONG_BYTES = 8 };

ShoalEmulation mncore_count(const VsmProgram *program)
{
    ShoalEmulation counts = {0};
    for (uint32_t i = 0; i < program->statements.count; i++)
        counts.steps += vsm_steps(program, &program->statements.items[i]);
    for (uint32_t i = 0; i < program->expressions.count; i++) {
        counts.mau_ops += vsm_opcodes[program->expressions.items[i].opcode].unit == UNIT_MAU;
        counts.alu_ops += vsm_opcodes[program->expressions.items[i].opcode].unit == UNIT_ALU;
    }
    return counts;
}

static int compare_opcodes(const void *first, const void *second)
{
    const ShoalVsmOpcode *a = first, *b = second;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static void count_opcodes(const VsmProgram *program, ShoalVsm *vsm, Arena *arena)
{
    LIST(ShoalVsmOpcode) opcodes = {0};
    LIST(VsmExpression) examples = {0};
    for (uint32_t i = 0; i < program->expressions.count; i++) {
        const VsmExpression *expression = &program->expressions.items[i];
        uint32_t at = 0;
        while (at < examples.count && (examples.items[at].opcode != expression->opcode ||
                                       examples.items[at].flags != expression->flags ||
                                       examples.items[at].precision != expression->precision))
            at++;
        if (at == examples.count) {
            const VsmOpcodeInfo *info = &vsm_opcodes[expression->opcode];
            const char *name =
                arena_format(arena, "%s%.*s%s", expression->flags & EXPRESSION_UNSIGNED ? "u" : "",
                             *info->precisions != 0, &expression->precision, info->name);
            list_push(arena, &examples, *expression);
            list_push(arena, &opcodes, (ShoalVsmOpcode){name, 0});
        }
        opcodes.items[at].count += expression->opcode == VSM_nop ? expression->argument : 1;
        vsm->flops += expression->opcode == VSM_vfma
                          ? 2
                          : expression->opcode == VSM_vmul || expression->opcode == VSM_vadd;
    }
    if (opcodes.count)
        qsort(opcodes.items, opcodes.count, sizeof *opcodes.items, compare_opcodes);
    vsm->opcodes = opcodes.items;
    vsm->opcode_count = opcodes.count;
}

static int compare_positions(const void *first, const void *second)
{
    const ShoalVsmLine *a = first, *b = second;
    return a->line != b->line ? (a->line < b->line ? -1 : 1) : strcmp(a->file, b->file);
}

static int compare_costs(const void *first, const void *second)
{
    const ShoalVsmLine *a = first, *b = second;
    return a->steps != b->steps ? (a->steps < b->steps ? 1 : -1) : compare_positions(a, b);
}

static ShoalVsmLine describe_place(const SourceMap *source, uint32_t index, uint32_t steps, Arena *arena)
{
    SourcePlace place = source_place(source, index);
    if (!place.line)
        return (ShoalVsmLine){"", 0, "", steps};
    const SourceFile *file = &source->files.items[place.file];
    size_t length;
    const char *text = source_line(file, place.line, &length);
    return (ShoalVsmLine){arena_strdup(arena, file->name), place.line, arena_string(arena, text, length),
                          steps};
}

static void count_lines(const MncoreProgram *program, ShoalVsm *vsm, Arena *arena)
{
    const SourceMap *source = &program->module->source;
    ShoalVsmLine *lines = arena_array(arena, ShoalVsmLine, source->places.count + 1);
    size_t count = 0;
    for (uint32_t place = 0; place <= source->places.count; place++)
        if (program->steps_by_place[place])
            lines[count++] = describe_place(source, place, program->steps_by_place[place], arena);
    qsort(lines, count, sizeof *lines, compare_positions);
    for (size_t i = 0; i < count; i++) {
        vsm->shader_steps += lines[i].steps;
        if (vsm->line_count && compare_positions(&lines[vsm->line_count - 1], &lines[i]) == 0)
            lines[vsm->line_count - 1].steps += lines[i].steps;
        else
            lines[vsm->line_count++] = lines[i];
    }
    qsort(lines, vsm->line_count, sizeof *lines, compare_costs);
    vsm->lines = lines;
}

void mncore_measure(const MncoreProgram *program, ShoalVsm *vsm, Arena *arena)
{
    ShoalEmulation counts = mncore_count(&program->parsed);
    uint32_t longs = program->input_longs + program->planes * MNCORE_PLANE_LONGS;
    *vsm = (ShoalVsm){.steps = (uint32_t)counts.steps,
                      .literal_steps = program->literal_steps,
                      .transfer_steps = program->input_steps + program->output_steps,
                      .mau_ops = (uint32_t)counts.mau_ops,
                      .alu_ops = (uint32_t)counts.alu_ops,
                      .mv_bytes = longs * LONG_BYTES,
                      .mv_steps = longs / MV_LONGS_PER_CYCLE / VSM_CYCLES};
    count_opcodes(&program->parsed, vsm, arena);
    count_lines(program, vsm, arena);
}

ShoalVsmRate shoal_vsm_rate(const ShoalVsm *vsm, uint32_t width, uint32_t height)
{
    const double step_seconds = (double)VSM_CYCLES / MNCORE_CLOCK_HZ;
    uint64_t blocks = (width + 1ULL) / 2 * ((height + 1ULL) / 2);
    ShoalVsmRate rate = {.tile_seconds = vsm->steps * step_seconds,
                         .whole_tiles = (uint32_t)((blocks + MNCORE_TILE_BLOCKS - 1) / MNCORE_TILE_BLOCKS)};
    rate.fps = VSM_LANES / ((double)width * height * rate.tile_seconds);
    rate.whole_tile_fps = 1 / (rate.whole_tiles * rate.tile_seconds);
    rate.fps_with_mv = 1 / (rate.whole_tiles * (rate.tile_seconds + vsm->mv_steps * step_seconds));
    return rate;
}

/* The manifest */

static json_t *describe_uniforms(const Module *module)
{
    static const char *const kinds[] = {"float", "int", "uint", "bool"};
    json_t *list = json_array();
    for (const Uniform *u = module->uniforms.items; u && u < module->uniforms.items + module->uniforms.count;
         u++)
        if (u->is_used)
            json_array_append_new(list, json_pack("{ss ss si si si si}", "name", u->name, "type",
                                                  kinds[u->kind], "rows", u->rows, "columns", u->columns,
                                                  "first_word", u->offset, "words", u->count));
    return list;
}

static json_t *describe_input(const MncoreProgram *program, const uint32_t *uniforms, uint32_t width,
                              Arena *arena)
{
    uint32_t *words = arena_array(arena, uint32_t, program->input_count + 1);
    mncore_run_setup(program, uniforms, words);
    mncore_place_tile(width, 0, words);
    json_t *values = json_array();
    for (uint32_t i = 0; i < program->input_count; i++)
        json_array_append_new(values, json_sprintf("%08x%08x", words[i], words[i]));
    return json_pack("{ss si si s[ssss] so}", "memory", "PDM 0", "address", MNCORE_PDM_INPUT, "long_words",
                     program->input_longs, "tile_words", "first_block_column", "first_block_row",
                     "block_columns", "inverse_block_columns", "first_tile", values);
}

static json_t *describe_output(const MncoreProgram *program)
{
    json_t *bits = json_array();
    for (uint32_t bit = 0; bit < MNCORE_ADDRESS_BITS; bit++)
        json_array_append_new(bits, json_integer(mncore_address_bits[bit]));
    json_t *planes = program->planes - program->discards == 1
                         ? json_pack("[s]", "rgba8")
                         : json_pack("[ssss]", "red", "green", "blue", "alpha");
    if (program->discards)
        json_array_append_new(planes, json_string("discarded"));
    return json_pack("{ss si si so so}", "memory", "PDM 0", "address", MNCORE_PDM_OUTPUT,
                     "long_words_per_plane", MNCORE_PLANE_LONGS, "planes", planes, "address_bits", bits);
}

static json_t *describe_statistics(const ShoalVsm *vsm, ShoalVsmRate rate)
{
    json_t *opcodes = json_object(), *lines = json_array();
    for (size_t i = 0; i < vsm->opcode_count; i++)
        json_object_set_new(opcodes, vsm->opcodes[i].name, json_integer(vsm->opcodes[i].count));
    /* A file name that is not UTF-8 has no JSON form, and becomes null. */
    for (const ShoalVsmLine *line = vsm->lines; line < vsm->lines + vsm->line_count; line++)
        json_array_append_new(lines, json_pack("{so? si si}", "file", json_string(line->file), "line",
                                               line->line, "steps", line->steps));
    return json_pack("{si si si si si si sf sf si si sf sf si sf sf so so}", "steps", vsm->steps,
                     "shader_steps", vsm->shader_steps, "literal_steps", vsm->literal_steps, "transfer_steps",
                     vsm->transfer_steps, "mau_ops", vsm->mau_ops, "alu_ops", vsm->alu_ops, "mau_occupancy",
                     (double)vsm->mau_ops / vsm->steps, "alu_occupancy", (double)vsm->alu_ops / vsm->steps,
                     "mv_bytes", vsm->mv_bytes, "mv_steps", vsm->mv_steps, "tile_us", rate.tile_seconds * 1e6,
                     "fps", rate.fps, "whole_tiles", rate.whole_tiles, "whole_tile_fps", rate.whole_tile_fps,
                     "fps_with_mv", rate.fps_with_mv, "opcodes", opcodes, "lines", lines);
}

char *mncore_manifest(const MncoreProgram *program, const ShoalVsm *vsm, const uint32_t *uniforms,
                      uint32_t width, uint32_t height, Arena *arena)
{
    json_t *manifest = json_pack(
        "{ss si si si si so so so so}", "format", "shoal-vsm", "version", MANIFEST_VERSION, "width", width,
        "height", height, "tile_blocks", MNCORE_TILE_BLOCKS, "uniforms", describe_uniforms(program->module),
        "input", describe_input(program, uniforms, width, arena), "output", describe_output(program),
        "statistics", describe_statistics(vsm, shoal_vsm_rate(vsm, width, height)));
    char *text = json_dumps(manifest, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    char *copy = text ? arena_format(arena, "%s\n", text) : NULL;
    free(text);
    json_decref(manifest);
    return copy;
}
