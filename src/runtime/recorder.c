/* For a probe, the interpreter reports every store to a named variable. Those of one variable on one line
 * make a history, such as the values that `t += d` takes round a loop. Stores that follow one another into
 * different components are joined into one assignment, and a history keeps only its first assignments and its
 * last. */
#include "runtime/recorder.h"

#include "base/prefix.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_SCALARS = 256, DEFAULT_VALUES = 32, MAX_SHOWN_LINE = 400 };

typedef struct {
    uint32_t index, bits;
} Cell;

typedef struct {
    uint64_t iteration;
    LIST(Cell) cells;
    bool is_cut_short;
} Assignment;

typedef struct History {
    const TracePoint *point;
    SourcePlace place;
    uint32_t order;
    bool is_wanted;
    uint64_t count;
    LIST(Assignment) kept;
    Assignment *last;
    struct History *next; /* of the same variable */
} History;

struct Recorder {
    Arena *arena;
    const Module *module;
    ShoalProbeOptions options;
    History **by_point;
    LIST(History *) wanted;
    History *latest; /* of the last assignment to any variable */
    ShoalFault faults[2];
    size_t fault_count;
    uint32_t discard; /* its place */
};

Recorder *recorder_create(Arena *arena, const Module *module, const ShoalProbeOptions *options)
{
    Recorder *recorder = arena_new(arena, Recorder);
    *recorder = (Recorder){arena, module, *options,
                           .by_point = arena_array(arena, History *, module->trace_points.count)};
    if (options->max_values < 2)
        recorder->options.max_values = options->max_values ? 2 : DEFAULT_VALUES;
    return recorder;
}

static const SourceFile *file_of(const SourceMap *map, SourcePlace place)
{
    static const SourceFile unknown = {"", NULL};
    return place.file < map->files.count ? &map->files.items[place.file] : &unknown;
}

ShoalPlace recorder_place(Arena *arena, const SourceMap *map, SourcePlace place)
{
    const SourceFile *file = file_of(map, place);
    size_t length;
    const char *text = source_line(file, place.line, &length);
    size_t shown = length < MAX_SHOWN_LINE ? length : MAX_SHOWN_LINE;
    while (shown && shown < length && (text[shown] & 0xc0) == 0x80) /* not within a character */
        shown--;
    return (ShoalPlace){arena_strdup(arena, file->name), place.line, arena_string(arena, text, shown)};
}

static ShoalPlace describe_place(Recorder *recorder, SourcePlace place)
{
    return recorder_place(recorder->arena, &recorder->module->source, place);
}

/* Recording. */

static void note_fault(Recorder *recorder, uint32_t place, float value)
{
    bool is_new = recorder->fault_count == 0 ||
                  (recorder->fault_count == 1 && !isnan(recorder->faults[0].value) != !isnan(value));
    if (!isfinite(value) && is_new)
        recorder->faults[recorder->fault_count++] =
            (ShoalFault){describe_place(recorder, source_place(&recorder->module->source, place)), value};
}

static bool ends_with(const char *name, size_t length, const char *end, const char *after_one_of)
{
    size_t size = strlen(end);
    return length >= size && strncasecmp(name + length - size, end, size) == 0 &&
           (length == size || strchr(after_one_of, name[length - size - 1]));
}

/* A JSON project's files are called "project.json (Common)". */
static bool is_file(const char *name, const char *wanted)
{
    size_t length = strlen(name);
    return ends_with(name, length, wanted, "/") ||
           (length && name[length - 1] == ')' && ends_with(name, length - 1, wanted, "("));
}

static bool is_wanted(const Recorder *recorder, const TracePoint *point, SourcePlace place)
{
    const ShoalProbeOptions *options = &recorder->options;
    const SourceFile *file = file_of(&recorder->module->source, place);
    bool is_hosts = place.line == 0 && file->text;
    return !is_hosts && (!options->line || options->line == place.line) &&
           (!options->variable || strcmp(options->variable, point->name) == 0) &&
           (!options->file || is_file(file->name, options->file));
}

static History *find_history(Recorder *recorder, const TracePoint *point, SourcePlace place)
{
    History **first = &recorder->by_point[point - recorder->module->trace_points.items];
    for (History *history = *first; history; history = history->next)
        if (history->place.line == place.line && history->place.file == place.file)
            return history;
    History *history = arena_new(recorder->arena, History);
    *history =
        (History){point, place, recorder->wanted.count, is_wanted(recorder, point, place), .next = *first};
    if (history->is_wanted)
        list_push(recorder->arena, &recorder->wanted, history);
    return *first = history;
}

/* `v.xy = ...` arrives as one store for each component. */
static bool continues(const Assignment *last, uint32_t first)
{
    for (uint32_t i = 0; i < last->cells.count; i++)
        if (last->cells.items[i].index == first)
            return false;
    return !last->is_cut_short;
}

/* Once the history is full, its last entry is used over and over. */
static Assignment *start_assignment(Recorder *recorder, History *history)
{
    if (!history->last || history->kept.count < recorder->options.max_values)
        list_push(recorder->arena, &history->kept, (Assignment){0});
    Assignment *assignment = &history->kept.items[history->kept.count - 1];
    assignment->iteration = history->count++;
    assignment->cells.count = 0;
    return assignment;
}

static void record(Recorder *recorder, History *history, uint32_t first, const uint32_t *values,
                   uint32_t count)
{
    if (recorder->latest != history || !history->last || !continues(history->last, first))
        history->last = start_assignment(recorder, history);
    Assignment *assignment = history->last;
    assignment->is_cut_short = assignment->cells.count + count > MAX_SCALARS;
    for (uint32_t i = 0; i < count && assignment->cells.count < MAX_SCALARS; i++)
        list_push(recorder->arena, &assignment->cells, (Cell){first + i, values[i]});
}

void recorder_trace(Recorder *recorder, const TracePoint *point, uint32_t place, const uint32_t *operands,
                    uint32_t operand_count)
{
    if (!point->name) {
        if (!operand_count)
            recorder->discard = place;
        for (uint32_t i = 0; i < point->size; i++)
            note_fault(recorder, place, bits_float(operands[i]));
        return;
    }
    uint32_t first = operands[0], count = operand_count - 1;
    for (uint32_t i = 0; i < count; i++)
        if (point->kinds[first + i] == SCALAR_FLOAT)
            note_fault(recorder, place, bits_float(operands[1 + i]));
    History *history = find_history(recorder, point, source_place(&recorder->module->source, place));
    if (history->is_wanted)
        record(recorder, history, first, operands + 1, count);
    recorder->latest = history;
}

/* The results. */

ShoalScalar recorder_scalar(const char *member, ScalarKind kind, uint32_t bits)
{
    switch (kind) {
    case SCALAR_FLOAT: return (ShoalScalar){member, SHOAL_FLOAT, bits_float(bits)};
    case SCALAR_INT: return (ShoalScalar){member, SHOAL_INT, (int32_t)bits};
    case SCALAR_UINT: return (ShoalScalar){member, SHOAL_UINT, bits};
    case SCALAR_BOOL: break;
    }
    return (ShoalScalar){member, SHOAL_BOOL, bits != 0};
}

static ShoalScalar describe_scalar(Recorder *recorder, const TracePoint *point, Cell cell)
{
    return recorder_scalar(arena_strdup(recorder->arena, point->members[cell.index]),
                           point->kinds[cell.index], cell.bits);
}

/* The longest path that holds every scalar, and then a swizzle unless they are all that it holds. */
static const char *describe_part(Recorder *recorder, const TracePoint *point, const ShoalValue *value)
{
    const char *path = value->scalars[0].member;
    size_t length = strlen(path), inside = 0;
    if (value->scalar_count == point->size)
        return "";
    for (size_t i = 0; i < value->scalar_count; i++)
        while (length && !name_is_within(value->scalars[i].member, path, length))
            length--;
    for (uint32_t i = 0; i < point->size; i++)
        inside += name_is_within(point->members[i], path, length);
    Text part = {.arena = recorder->arena};
    text_print(&part, "%.*s", (int)length, path);
    for (size_t i = 0; inside != value->scalar_count && !value->is_cut_short && i < value->scalar_count;
         i++) {
        const char *rest = value->scalars[i].member + length;
        bool is_component = strlen(rest) == 2;
        text_print(&part, "%s%s", i && !is_component ? "," : "", i && is_component ? rest + 1 : rest);
    }
    return part.data;
}

static int compare_cells(const void *left, const void *right)
{
    uint32_t a = ((const Cell *)left)->index, b = ((const Cell *)right)->index;
    return a < b ? -1 : a > b;
}

static ShoalHistory describe_history(Recorder *recorder, const History *history)
{
    ShoalValue *values = arena_array(recorder->arena, ShoalValue, history->kept.count);
    for (uint32_t i = 0; i < history->kept.count; i++) {
        const Assignment *assignment = &history->kept.items[i];
        if (assignment->cells.count > 1)
            qsort(assignment->cells.items, assignment->cells.count, sizeof(Cell), compare_cells);
        ShoalScalar *scalars = arena_array(recorder->arena, ShoalScalar, assignment->cells.count);
        for (uint32_t j = 0; j < assignment->cells.count; j++)
            scalars[j] = describe_scalar(recorder, history->point, assignment->cells.items[j]);
        values[i] = (ShoalValue){assignment->iteration, "", scalars, assignment->cells.count,
                                 assignment->is_cut_short};
        if (assignment->cells.count)
            values[i].part = describe_part(recorder, history->point, &values[i]);
    }
    return (ShoalHistory){describe_place(recorder, history->place),
                          arena_strdup(recorder->arena, history->point->name), history->count, values,
                          history->kept.count};
}

/* File 0 is the pass's own, which reads best after what it includes. */
static int compare_histories(const void *left, const void *right)
{
    const History *a = *(History *const *)left, *b = *(History *const *)right;
    if (a->place.file != b->place.file)
        return a->place.file - 1 < b->place.file - 1 ? -1 : 1;
    if (a->place.line != b->place.line)
        return a->place.line < b->place.line ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

void recorder_finish(Recorder *recorder, ShoalProbe *probe)
{
    uint32_t count = recorder->wanted.count;
    if (count)
        qsort((void *)recorder->wanted.items, count, sizeof(History *), compare_histories);
    ShoalHistory *histories = arena_array(recorder->arena, ShoalHistory, count);
    for (uint32_t i = 0; i < count; i++)
        histories[i] = describe_history(recorder, recorder->wanted.items[i]);
    probe->histories = histories;
    probe->history_count = count;
    probe->discard = describe_place(recorder, source_place(&recorder->module->source, recorder->discard));
    memcpy(probe->faults, recorder->faults, sizeof probe->faults);
    probe->fault_count = recorder->fault_count;
}
