/* The mpv host: one hook for each node of the fused graph, working at the video's own size.
 *
 * That is possible when nothing in the network depends on where a pixel is or on how many there are. */
#include <stdlib.h>
#include <string.h>

#include "bake/hosts/mpv/mpv.h"
#include "bake/vision/vision.h"

/* Before mpv 0.36, --vo=gpu-next overruns a table of 64 passes, of which some are its own. */
enum { OLD_GPU_NEXT_PASSES = 52 };

/* Far more than mpv could run. Within these, the size of every table fits in 32 bits. */
enum { MAX_AXIS = 1 << 16, MAX_LAYER_WEIGHTS = 1 << 25 };

typedef struct {
    Hooks hooks;
    Arena *arena;
    TiledSheet **sheets; /* by node; those that only move values get one when it is needed */
    ShoalError *error;
} MpvBake;

static TiledSheet *refuse(MpvBake *mpv, const Node *node, const char *reason)
{
    fail(of_kind(UNSUPPORTED, mpv->error), "mpv needs a network that works at any size, but %s (%s) %s",
         graph_safe_name(mpv->arena, node->name), shape_text(mpv->arena, node->shape), reason);
    return NULL;
}

static bool is_planar(const Node *node)
{
    return node->shape.rank == 4 && node->shape.sizes[0] == 1;
}

static uint64_t count_weights(const Node *node)
{
    if (node->kind != NODE_CONV)
        return 0;
    return (uint64_t)node->shape.sizes[1] * (node->inputs.items[0]->shape.sizes[1] / node->conv.groups) *
           node->conv.windows[0].size * node->conv.windows[1].size;
}

static bool is_too_large(const Node *node)
{
    const int *sizes = node->shape.sizes;
    return MAX(sizes[1], MAX(sizes[2], sizes[3])) > MAX_AXIS || count_weights(node) > MAX_LAYER_WEIGHTS;
}

/* Moving values. */

/* Which of a source's quads each quad of the result reads. */
static const bool *gather_uses(MpvBake *mpv, const TiledSheet *layout, const Gather *gather, int source)
{
    size_t quads = (size_t)sheet_quads(gather->sources[source].sheet);
    size_t phases = (size_t)gather->periods[0] * gather->periods[1];
    bool *uses = arena_array(mpv->arena, bool, sheet_quads(layout) * quads);
    for (size_t i = 0; i < layout->channels * phases; i++)
        if ((int)gather->table[i][0] == source)
            uses[i / phases / 4 * quads + (size_t)gather->table[i][1] / 4] = true;
    return uses;
}

static TiledSheet *add_gather(MpvBake *mpv, TiledSheet layout, const Gather *gather)
{
    Hook hook = hook_begin(&mpv->hooks, "gather", layout);
    Text tries = {.arena = mpv->arena};
    text_print(&tries, "#define TRY_SOURCES");
    for (int i = 0; i < gather->source_count; i++) {
        const GatherSource *source = &gather->sources[i];
        hook_read(&hook, arena_format(mpv->arena, "SOURCE_%d", i), source->sheet,
                  gather_uses(mpv, &layout, gather, i));
        text_print(&tries, " TRY(%d, SOURCE_%d, SOURCE_%d_SIZE, ivec2(%d, %d))", i, i, i, source->steps[1],
                   source->steps[0]);
        for (int axis = 0; axis < 2; axis++)
            if (source->steps[axis] && !hook.sheet.extents[axis].numerator)
                hook_scale(&hook, axis, source->sheet, gather->periods[axis], source->steps[axis]);
    }
    size_t entries = (size_t)layout.channels * gather->periods[0] * gather->periods[1];
    hook_define_pair(&hook, "PERIOD", gather->periods[0], gather->periods[1]);
    text_print(&hook.code, "#define TABLE %d\n#define FILL %s\n",
               hook_add_table(&hook, gather->table, entries), formula_literal(mpv->arena, gather->fill));
    text_print(&hook.code, "#define FILLS bool(%d)\n#define REFLECTS bool(%d)\n%s\n",
               gather->border == BORDER_FILL, gather->border == BORDER_REFLECT, tries.data);
    return hook_end(&hook);
}

/* A move that only renames whole textures, as a small network's concatenations often do, needs no pass. */
static TiledSheet *try_renaming(MpvBake *mpv, TiledSheet layout, const Gather *gather)
{
    const TiledSheet *first = gather->sources[0].sheet;
    if (!first || gather->periods[0] * gather->periods[1] > 1)
        return NULL;
    int tiles = sheet_tiles(&mpv->hooks, &layout), per_texture = 4 * tiles;
    for (int i = 0; i < gather->source_count; i++) {
        const GatherSource *source = &gather->sources[i];
        if (source->steps[0] != 1 || source->steps[1] != 1 ||
            sheet_tiles(&mpv->hooks, source->sheet) != tiles ||
            memcmp(source->sheet->sizes, layout.sizes, sizeof layout.sizes) != 0 ||
            memcmp(source->sheet->extents, first->extents, sizeof first->extents) != 0)
            return NULL;
    }
    layout.textures = arena_array(mpv->arena, const char *, sheet_quads(&layout));
    for (int channel = 0; channel < layout.channels; channel++) {
        const float *entry = gather->table[channel], *leader = gather->table[channel - channel % per_texture];
        if (entry[0] < 0 || entry[0] != leader[0] || (int)leader[1] % per_texture ||
            (int)(entry[1] - leader[1]) != channel % per_texture || entry[2] != 0 || entry[3] != 0)
            return NULL;
        layout.textures[channel / per_texture] =
            gather->sources[(int)entry[0]].sheet->textures[(int)entry[1] / per_texture];
    }
    memcpy(layout.extents, first->extents, sizeof layout.extents);
    return arena_copy(mpv->arena, &layout, sizeof layout);
}

static TiledSheet *try_gather(MpvBake *mpv, const Node *node, bool channels_last)
{
    TiledSheet layout = sheet_of_shape(node->shape, channels_last);
    Gather gather;
    if (!is_planar(node) || is_too_large(node) ||
        !gather_find(mpv->arena, node, &layout, mpv->sheets, &gather))
        return NULL;
    TiledSheet *renamed = try_renaming(mpv, layout, &gather);
    return mpv->sheets[node->index] = renamed ? renamed : add_gather(mpv, layout, &gather);
}

/* Several moves are one pass where one rule fits them all. Otherwise the earlier ones get their own. */
static void gather_inputs(MpvBake *mpv, const Node *node, bool *is_tried)
{
    for (uint32_t i = 0; i < node->inputs.count; i++) {
        const Node *input = node->inputs.items[i];
        if (!node_moves(input) || mpv->sheets[input->index] || is_tried[input->index])
            continue;
        is_tried[input->index] = true;
        if (try_gather(mpv, input, false))
            continue;
        gather_inputs(mpv, input, is_tried);
        try_gather(mpv, input, false);
    }
}

static TiledSheet *sheet_of(MpvBake *mpv, const Node *node, bool channels_last)
{
    TiledSheet *sheet = mpv->sheets[node->index];
    if ((sheet && sheet->channels_last == channels_last) || (sheet = try_gather(mpv, node, channels_last)))
        return sheet;
    gather_inputs(mpv, node, arena_array(mpv->arena, bool, mpv->hooks.bake->graph->nodes.count));
    sheet = try_gather(mpv, node, channels_last);
    return sheet ? sheet : refuse(mpv, node, "depends on the picture's size or on the place in it");
}

static bool has_channels_last(const MpvBake *mpv, const Node *node)
{
    return mpv->sheets[node->index] && mpv->sheets[node->index]->channels_last;
}

/* Formulas. */

/* An expression for one quad of an operand, or NULL. Reads are clamped, which broadcasts over pixels. */
static const char *read_operand(MpvBake *mpv, Hook *hook, const Node *operand, uint32_t number)
{
    TiledSheet layout = sheet_of_shape(operand->shape, hook->sheet.channels_last);
    const char *quad = layout.channels > 1 ? "quad" : "0", *spread = layout.channels > 1 ? "" : ".xxxx";
    if (operand->kind == NODE_CONSTANT && shape_count(operand->shape) == layout.channels) {
        float *values = arena_array(mpv->arena, float, 4 * (size_t)sheet_quads(&layout));
        for (int channel = 0; channel < layout.channels; channel++)
            values[channel] = (float)node_value(operand, channel);
        int address = hook_add_table(hook, values, (size_t)sheet_quads(&layout));
        return arena_format(mpv->arena, "read_weights(%d + %s)%s", address, quad, spread);
    }
    const TiledSheet *sheet = sheet_of(mpv, operand, layout.channels_last);
    if (!sheet)
        return NULL;
    const char *name = arena_format(mpv->arena, "OPERAND_%u", number);
    hook_read(hook, name, sheet, NULL);
    for (int axis = 0; axis < 2; axis++) {
        VideoExtent *extent = &hook->sheet.extents[axis];
        if (sheet->sizes[axis] == hook->sheet.sizes[axis] && !extent->numerator)
            *extent = sheet->extents[axis];
    }
    return arena_format(mpv->arena, "%s(%s, pixel)%s", name, quad, spread);
}

static TiledSheet *end_with_formula(MpvBake *mpv, Hook *hook, const Node *node)
{
    const char **operands = arena_array(mpv->arena, const char *, node->operands.count);
    for (uint32_t i = 0; i < node->operands.count; i++)
        if (!(operands[i] = read_operand(mpv, hook, node->operands.items[i], i)))
            return NULL;
    if (node->formula.count) {
        FormulaNames names = {"vec4", "term", "layer(quad, pixel)", operands, 4};
        const char *result = formula_print(&hook->finish, &node->formula, &names);
        text_print(&hook->finish, "    return %s;\n", result);
    }
    return hook_end(hook);
}

static TiledSheet *add_map(MpvBake *mpv, const Node *node)
{
    bool channels_last = false;
    for (uint32_t i = 0; i < node->operands.count; i++)
        channels_last |= has_channels_last(mpv, node->operands.items[i]);
    Hook hook = hook_begin(&mpv->hooks, "map", sheet_of_shape(node->shape, channels_last));
    hook.has_own_layer = true;
    return end_with_formula(mpv, &hook, node);
}

/* Windows. */

static TiledSheet *add_conv(MpvBake *mpv, const Node *node, const TiledSheet *source)
{
    Hook hook = conv_begin(&mpv->hooks, node, source);
    return end_with_formula(mpv, &hook, node);
}

static void define_pool_kind(Hook *hook, PoolKind kind)
{
    text_print(&hook->code, "#define TAKES_LARGEST bool(%d)\n#define COUNTS_PADDING bool(%d)\n",
               kind == POOL_MAX, kind == POOL_MEAN_WITH_PADDING);
}

static TiledSheet *add_pool(MpvBake *mpv, const Node *node, TiledSheet layout, const TiledSheet *source)
{
    Hook hook = hook_begin_windowed(&mpv->hooks, "pool", layout, source, node->pool.windows);
    hook_read(&hook, "SOURCE", source, NULL);
    hook_define_pair(&hook, "WINDOW", node->pool.windows[0].size, node->pool.windows[1].size);
    define_pool_kind(&hook, node->pool.kind);
    return end_with_formula(mpv, &hook, node);
}

/* A pool whose window is a whole row or column. */
static Hook begin_reduction(MpvBake *mpv, const Node *node, const TiledSheet *source, int axis)
{
    static const Window points[2] = {{1, 1, 1, 0, 0}, {1, 1, 1, 0, 0}};
    Hook hook = hook_begin_windowed(&mpv->hooks, "pool", *source, source, points);
    hook_read(&hook, "SOURCE", source, NULL);
    hook.sheet.sizes[axis] = 1;
    hook.sheet.extents[axis] = (VideoExtent){0, 1, 1};
    text_print(&hook.code, "#define WINDOW ivec2(%s)\n", axis ? "SOURCE_SIZE.x, 1" : "1, SOURCE_SIZE.y");
    define_pool_kind(&hook, node->reduce.kind == REDUCE_MAX ? POOL_MAX : POOL_MEAN);
    return hook;
}

static TiledSheet *reduce_channels(MpvBake *mpv, const Node *node, const TiledSheet *source)
{
    static const char *const statistics[] = {[REDUCE_SUM] = "sum",
                                             [REDUCE_MEAN] = "mean",
                                             [REDUCE_MAX] = "peak",
                                             [REDUCE_VARIANCE] = "variance",
                                             [REDUCE_EXPONENTIALS] = "total"};
    if (node->reduce.kind >= COUNT_OF(statistics) || !statistics[node->reduce.kind])
        return refuse(mpv, node, "is a product or a search over channels");
    TiledSheet layout = *source;
    layout.channels = 1;
    Hook hook = hook_begin(&mpv->hooks, "channels", layout);
    bool *uses = arena_array(mpv->arena, bool, sheet_quads(source));
    memset(uses, true, (size_t)sheet_quads(source));
    hook_read(&hook, "SOURCE", source, uses);
    text_print(&hook.code, "#define SOURCE_CHANNELS %d\n#define STATISTIC %s\n", source->channels,
               statistics[node->reduce.kind]);
    return end_with_formula(mpv, &hook, node);
}

static TiledSheet *add_reduce(MpvBake *mpv, const Node *node, const TiledSheet *source)
{
    enum { CHANNELS = 1 << 1, DOWN = 1 << 2, ACROSS = 1 << 3 };
    uint32_t axes = node->reduce.axes;
    if (source->channels_last)
        axes = (axes << 1 & (DOWN | ACROSS)) | (axes >> 2 & CHANNELS);
    if (axes == CHANNELS)
        return reduce_channels(mpv, node, source);
    if ((axes & ~(uint32_t)(DOWN | ACROSS)) ||
        (node->reduce.kind != REDUCE_MEAN && node->reduce.kind != REDUCE_MAX))
        return refuse(mpv, node, "is a reduction over pixels other than their mean or maximum");
    Hook hook = begin_reduction(mpv, node, source, axes != DOWN);
    if (axes == (DOWN | ACROSS))
        hook = begin_reduction(mpv, node, hook_end(&hook), 0);
    return end_with_formula(mpv, &hook, node);
}

static TiledSheet *add_resample(MpvBake *mpv, const Node *node, TiledSheet layout, const TiledSheet *source)
{
    Hook hook = hook_begin(&mpv->hooks, "resample", layout);
    Resampling rules[2];
    int tables[2];
    for (int axis = 0; axis < 2; axis++) {
        const Filter *filter = &node->filters[axis];
        if (!resampling_find(mpv->arena, filter, source->sizes[axis], layout.sizes[axis], &rules[axis]))
            return refuse(mpv, node, "resizes with aligned corners, or by no simple ratio");
        tables[axis] = hook_add_table(&hook, rules[axis].table, (size_t)rules[axis].period * filter->taps);
        hook_scale(&hook, axis, source, rules[axis].period, rules[axis].step);
    }
    hook_read(&hook, "SOURCE", source, NULL);
    hook_define_pair(&hook, "TABLES", tables[0], tables[1]);
    hook_define_pair(&hook, "PERIOD", rules[0].period, rules[1].period);
    hook_define_pair(&hook, "STEP", rules[0].step, rules[1].step);
    hook_define_pair(&hook, "TAPS", node->filters[0].taps, node->filters[1].taps);
    return end_with_formula(mpv, &hook, node);
}

/* The network. */

static TiledSheet *add_node(MpvBake *mpv, const Node *node)
{
    const TiledSheet *source = NULL;
    if (node->kind == NODE_LOOKUP)
        return refuse(mpv, node, "reads places that are chosen at run time");
    PictureShape video = mpv->hooks.bake->pictures->input;
    if (!is_planar(node) && node->kind == NODE_REDUCE && MAX(video.width, video.height) > GRAPH_MAX_REDUCTION)
        return refuse(mpv, node,
                      "is a long reduction, which is cut to suit this size; give a smaller one as "
                      "ShoalBakeOptions.shapes, such as 256x256");
    if (!is_planar(node) || node->kind == NODE_MATMUL)
        return refuse(mpv, node, "is not a stack of pictures");
    if (is_too_large(node)) {
        fail(of_kind(LIMIT, mpv->error),
             "%s (%s) is too large for mpv: an axis may have %d places, and a layer %d weights",
             graph_safe_name(mpv->arena, node->name), shape_text(mpv->arena, node->shape), MAX_AXIS,
             MAX_LAYER_WEIGHTS);
        return NULL;
    }
    if (node->kind != NODE_INPUT && node->kind != NODE_MAP) {
        const Node *input = node->inputs.items[0];
        if (!(source = sheet_of(mpv, input, node->kind == NODE_REDUCE && has_channels_last(mpv, input))))
            return NULL;
    }
    TiledSheet layout = sheet_of_shape(node->shape, false);
    switch (node->kind) {
    case NODE_INPUT: return video_add_input(&mpv->hooks, node);
    case NODE_MAP: return add_map(mpv, node);
    case NODE_CONV: return add_conv(mpv, node, source);
    case NODE_POOL: return add_pool(mpv, node, layout, source);
    case NODE_RESAMPLE: return add_resample(mpv, node, layout, source);
    case NODE_REDUCE: return add_reduce(mpv, node, source);
    case NODE_CONSTANT:
    case NODE_RESHAPE:
    case NODE_TRANSPOSE:
    case NODE_TAKE:
    case NODE_CONCAT:
    case NODE_LOOKUP:
    case NODE_MERGE:
    case NODE_GREEDY:
    case NODE_MATMUL: break;
    }
    abort(); /* these never get here */
}

/* Other outputs than the first are not shown. */
static const bool *nodes_behind(const Graph *graph, const Node *output)
{
    bool *is_needed = arena_array(graph->arena, bool, graph->nodes.count);
    is_needed[output->index] = true;
    for (uint32_t i = graph->nodes.count; i-- > 0;) {
        const Node *node = graph->nodes.items[i];
        for (uint32_t j = 0; is_needed[i] && j < node->inputs.count; j++)
            is_needed[node->inputs.items[j]->index] = true;
        for (uint32_t j = 0; is_needed[i] && j < node->operands.count; j++)
            is_needed[node->operands.items[j]->index] = true;
    }
    return is_needed;
}

/* Such weights take about 13 bytes of code each, and a driver some seconds to compile. */
static bool has_few_weights(const Graph *graph, const bool *is_needed)
{
    enum { MAX_WEIGHTS = 1 << 17 };
    uint64_t weights = 0;
    for (uint32_t i = 0; i < graph->nodes.count; i++)
        weights += is_needed[i] ? count_weights(graph->nodes.items[i]) : 0;
    return weights <= MAX_WEIGHTS;
}

/* The result is in the arena, since each hook points back to it. NULL if the network is refused. */
static Hooks *lay_out(Bake *bake, const bool *is_needed, int max_tiles, ShoalError *error)
{
    const Graph *graph = bake->graph;
    MpvBake *mpv = arena_new(bake->arena, MpvBake);
    *mpv = (MpvBake){{bake, .max_tiles = max_tiles},
                     bake->arena,
                     arena_array(bake->arena, TiledSheet *, graph->nodes.count),
                     error};
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if ((is_needed[i] || node->kind == NODE_INPUT) && node->kind != NODE_CONSTANT && !node_moves(node) &&
            !(mpv->sheets[i] = add_node(mpv, node)))
            return NULL;
    }
    const TiledSheet *result =
        sheet_of(mpv, graph->outputs.items[0].node, bake->pictures->result.channels_last);
    if (!result)
        return NULL;
    video_add_output(&mpv->hooks, result);
    return &mpv->hooks;
}

/* Takes as few tiles to a texture as will fit, unless so many passes would crash an mpv that `large` would
 * not. Returns `large` if none fit. */
static Hooks *with_weights_in_code(Hooks *large, const bool *is_needed)
{
    enum { MAX_PASSES = 256, MAX_TILES = 4 };
    uint32_t max_passes = large->pass_count <= OLD_GPU_NEXT_PASSES ? OLD_GPU_NEXT_PASSES : MAX_PASSES;
    for (int tiles = 1; tiles <= MAX_TILES; tiles *= 2) {
        Hooks *small = lay_out(large->bake, is_needed, tiles, &(ShoalError){0});
        if (small && small->pass_count <= max_passes && hooks_fit(small))
            return small;
    }
    return large;
}

static void summarise(Bake *bake, const Hooks *hooks)
{
    bake->summary = (ShoalBakeSummary){.passes = hooks->pass_count,
                                       .shaders = hooks->pass_count,
                                       .buffer_bytes = hooks->buffer_bytes,
                                       .weight_bytes = hooks->weight_bytes,
                                       .multiply_adds = hooks->multiply_adds,
                                       .texel_reads = hooks->texel_reads};
    text_print(&bake->notes, "Its weights are %s.\n",
               hooks_are_small(hooks) ? "in the code"
                                      : "in a texture, which is slower than code but holds more");
    text_print(&bake->notes, "It works at the video's size; these figures are for %dx%d.\n",
               bake->pictures->input.width, bake->pictures->input.height);
    if (hooks->pass_count > OLD_GPU_NEXT_PASSES)
        text_print(&bake->notes,
                   "So many passes may crash --vo=gpu-next before mpv 0.36; --vo=gpu takes them.\n");
}

bool host_mpv(Bake *bake, ShoalError *error)
{
    const Graph *graph = bake->graph;
    if (graph->inputs.count > 1)
        return fail(of_kind(UNSUPPORTED, error), "mpv has one picture to give, but the model has %u inputs",
                    graph->inputs.count);
    if (!video_check(bake, error))
        return false;

    const bool *is_needed = nodes_behind(graph, graph->outputs.items[0].node);
    Hooks *hooks = lay_out(bake, is_needed, ALL_TILES, error);
    if (!hooks)
        return false;
    if (has_few_weights(graph, is_needed))
        hooks = with_weights_in_code(hooks, is_needed);
    const char *text = video_print_shader(hooks);
    bake_add_file(bake, arena_format(bake->arena, "%s.glsl", bake->name), text, strlen(text));
    summarise(bake, hooks);
    return true;
}
