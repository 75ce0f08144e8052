#include "bake/hosts/mpv/mpv.h"

#include <math.h>
#include <stdlib.h>

#include "bake/graph/build.h"

enum { MAX_PERIOD = 8, MAX_RESAMPLING_PERIOD = 32 };

typedef struct {
    const TiledSheet *sheet; /* NULL for a constant */
    Place place;
    float value;
} Origin;

typedef struct {
    const Node *node;
    const TiledSheet *result;
    TiledSheet *const *sheets;
} View;

static Origin trace(const View *view, Place place)
{
    int last = view->result->channels_last, position[GRAPH_MAX_RANK] = {0};
    position[last ? 3 : 1] = place.channel;
    position[2 - last] = place.at[0];
    position[3 - last] = place.at[1];
    const Node *node = view->node;
    while (!view->sheets[node->index]) {
        if (node->kind == NODE_CONSTANT)
            return (Origin){.value = (float)node_value(node, shape_flatten(node->shape, position))};
        const Node *input = node_step_back(node, position);
        if (!input)
            return (Origin){.value = node->take.fill};
        node = input;
    }
    const TiledSheet *sheet = view->sheets[node->index];
    last = sheet->channels_last;
    return (Origin){sheet, {position[last ? 3 : 1], {position[2 - last], position[3 - last]}}, 0};
}

static float *entry_at(const Gather *gather, Place place)
{
    const int *periods = gather->periods;
    return gather->table[(place.channel * periods[0] + place.at[0] % periods[0]) * periods[1] +
                         place.at[1] % periods[1]];
}

/* The source's number, after measuring its steps if it is new; -1 when there are too many. */
static int find_source(const View *view, Gather *gather, Place place, Origin origin)
{
    for (int i = 0; i < gather->source_count; i++)
        if (gather->sources[i].sheet == origin.sheet)
            return i;
    if (gather->source_count == GATHER_MAX_SOURCES)
        return -1;
    GatherSource source = {origin.sheet, {0, 0}};
    for (int axis = 0; axis < 2; axis++) {
        Place next = place;
        next.at[axis] += gather->periods[axis];
        if (next.at[axis] < view->result->sizes[axis])
            source.steps[axis] = MAX(trace(view, next).place.at[axis] - origin.place.at[axis], 0);
    }
    gather->sources[gather->source_count] = source;
    return gather->source_count++;
}

static bool read_entry(const View *view, Gather *gather, Place place)
{
    Origin origin = trace(view, place);
    float *entry = entry_at(gather, place);
    int source = origin.sheet ? find_source(view, gather, place, origin) : -1;
    entry[0] = (float)source;
    entry[1] = origin.sheet ? (float)origin.place.channel : origin.value;
    for (int axis = 0; source >= 0 && axis < 2; axis++) {
        int block = place.at[axis] / gather->periods[axis];
        entry[3 - axis] = (float)(origin.place.at[axis] - block * gather->sources[source].steps[axis]);
    }
    return source >= 0 || !origin.sheet;
}

static int middle_block(int size, int period)
{
    return (size / period - 1) / 2 * period;
}

static bool read_middle(const View *view, Gather *gather)
{
    const int *periods = gather->periods, *sizes = view->result->sizes;
    int top = middle_block(sizes[0], periods[0]), left = middle_block(sizes[1], periods[1]);
    for (int channel = 0; channel < view->result->channels; channel++)
        for (int i = 0; i < periods[0] * periods[1]; i++)
            if (!read_entry(view, gather, (Place){channel, {top + i / periods[1], left + i % periods[1]}}))
                return false;
    return true;
}

/* Whether gather.glsl would read what the graph does. The first filling that is met sets the gather's. */
static bool predicts(const View *view, Gather *gather, Place place)
{
    const float *entry = entry_at(gather, place);
    Origin origin = trace(view, place);
    if (entry[0] < 0)
        return !origin.sheet && origin.value == entry[1];
    const GatherSource *source = &gather->sources[(int)entry[0]];
    bool matches = origin.sheet == source->sheet && origin.place.channel == (int)entry[1];
    for (int axis = 0; axis < 2; axis++) {
        int last = source->sheet->sizes[axis] - 1;
        int at = place.at[axis] / gather->periods[axis] * source->steps[axis] + (int)entry[3 - axis];
        if (gather->border == BORDER_FILL && (at < 0 || at > last)) {
            gather->fill = isnan(gather->fill) ? origin.value : gather->fill;
            return !origin.sheet && origin.value == gather->fill;
        }
        at = gather->border == BORDER_REFLECT ? last - abs(last - abs(at)) : at;
        matches &= origin.place.at[axis] == MIN(MAX(at, 0), last);
    }
    return matches;
}

/* Tables work on one axis at a time, so both diagonals and a cross through the middle meet every entry. */
static bool predicts_all(const View *view, Gather *gather)
{
    int height = view->result->sizes[0], width = view->result->sizes[1];
    gather->fill = NAN;
    for (int channel = 0; channel < view->result->channels; channel++) {
        for (int i = 0; i < MAX(height, width); i++) {
            int y = i % height, x = i % width;
            const int samples[][2] = {{y, x}, {height - 1 - y, x}, {y, width / 2}, {height / 2, x}};
            for (size_t j = 0; j < COUNT_OF(samples); j++)
                if (!predicts(view, gather, (Place){channel, {samples[j][0], samples[j][1]}}))
                    return false;
        }
    }
    return true;
}

/* A rule that is seen to repeat only once would fit any table. */
static bool repeats(int size, int period)
{
    return period == 1 || 2 * period <= size;
}

bool gather_find(Arena *arena, const Node *node, const TiledSheet *result, TiledSheet *const *sheets,
                 Gather *gather)
{
    View view = {node, result, sheets};
    float(*table)[4] = arena_alloc(arena, sizeof *table * result->channels * MAX_PERIOD * MAX_PERIOD);
    for (int i = 0; i < MAX_PERIOD * MAX_PERIOD; i++) {
        *gather = (Gather){.periods = {1 + i / MAX_PERIOD, 1 + i % MAX_PERIOD}, .table = table};
        if (!repeats(result->sizes[0], gather->periods[0]) ||
            !repeats(result->sizes[1], gather->periods[1]) || !read_middle(&view, gather))
            continue;
        /* Clamping comes first: where nothing is read outside, it also mends a video of odd size. */
        for (gather->border = BORDER_CLAMP; gather->border <= BORDER_REFLECT; gather->border++)
            if (predicts_all(&view, gather))
                return true;
    }
    return false;
}

/* Taps may be listed in other ways near an edge, so the two are compared by what they do to a rough signal.
 */
static bool resamples_alike(const Filter *filter, const Resampling *resampling, int inputs, int output)
{
    double difference = 0;
    for (int tap = 0; tap < filter->taps; tap++) {
        const float *entry = resampling->table[output % resampling->period * filter->taps + tap];
        int at = output / resampling->period * resampling->step + (int)entry[0],
            i = output * filter->taps + tap;
        if (at < 0 || at >= inputs)
            return true;
        difference += entry[1] * sin(2.0 * at) - filter->weights[i] * sin(2.0 * filter->indices[i]);
    }
    return fabs(difference) < 1e-3;
}

bool resampling_find(Arena *arena, const Filter *filter, int inputs, int outputs, Resampling *resampling)
{
    int period = 1, taps = filter->taps;
    while ((int64_t)period * inputs % outputs)
        period++;
    if (period > MAX_RESAMPLING_PERIOD || !repeats(outputs, period))
        return false;
    *resampling = (Resampling){period, (int)((int64_t)period * inputs / outputs),
                               arena_alloc(arena, sizeof *resampling->table * period * taps)};
    int first = middle_block(outputs, period), start = first / period * resampling->step;
    for (int i = 0; i < period * taps; i++) {
        resampling->table[i][0] = (float)(filter->indices[first * taps + i] - start);
        resampling->table[i][1] = filter->weights[first * taps + i];
    }
    for (int output = 0; output < outputs; output++)
        if (!resamples_alike(filter, resampling, inputs, output))
            return false;
    return true;
}
