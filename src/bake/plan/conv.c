/* A convolution's pass: the choice among its three shaders, and its weights in the order that each reads
 * them.
 *
 * Two of the shaders compute a block of 2x2 pixels at once, so that each texel that they read serves several
 * sums: conv_point for 1x1 layers, and conv_window, whose reads are listed here. conv_plain takes the rest, a
 * value at a time.
 *
 * The weights follow the input's planes to wherever they lie, so a dense layer reads any Concat, Split or
 * shuffle in place. */
#include "bake/plan/lowering.h"

#include "base/bits.h"

#include <math.h>

enum {
    MAX_WHOLE_TAPS = 25,       /* a larger kernel is cut into strips */
    MAX_LISTED_TAPS = 32,      /* in one strip */
    MAX_LISTED_BLOCKS = 40,    /* that one strip reads */
    EXPONENT_BIAS = 0x00800000 /* see layers/storage.glsl */
};

typedef struct {
    Lowering *lowering;
    PlanPass *pass;
    const Convolution *conv;
    Grid input, output;
    int group_inputs, group_outputs; /* planes */
    int taps;
    const float *weights; /* [output][place within the group][tap] */
    bool is_depthwise;
    int span; /* input sheets that an output sheet reads */
} Layer;

Sheets conv_prepare_input(Lowering *lowering, const Node *node)
{
    const Node *input = node->inputs.items[0];
    Sheets sheets;
    while (!sheets_find(lowering, input, node->conv.groups > 1, &sheets))
        lowering_store_blocks(lowering, input);
    return sheets;
}

/* Weights. */

static void follow_places(Layer *layer, const Sheets *input)
{
    int planes = layer->input.planes, places = (int)input->list.count * layer->lowering->depth;
    bool is_in_order = true;
    for (int plane = 0; plane < planes; plane++)
        is_in_order &= input->places[plane] == plane;
    if (is_in_order)
        return;
    size_t taps = (size_t)layer->taps;
    float *weights =
        arena_array(layer->lowering->arena, float, ((size_t)layer->output.planes * places * taps));
    for (size_t output = 0; output < (size_t)layer->output.planes; output++)
        for (int plane = 0; plane < planes; plane++)
            for (size_t tap = 0; input->places[plane] >= 0 && tap < taps; tap++)
                weights[(output * places + input->places[plane]) * taps + tap] +=
                    layer->weights[(output * planes + plane) * taps + tap];
    layer->weights = weights;
    layer->group_inputs = places;
}

/* 0 for whatever lies outside the layer. */
static float weight(const Layer *layer, int output, int place, int tap)
{
    place -= output / layer->group_outputs * layer->group_inputs;
    if (output >= layer->output.planes || place < 0 || place >= layer->group_inputs || tap >= layer->taps)
        return 0;
    return layer->weights[((size_t)output * layer->group_inputs + place) * layer->taps + tap];
}

/* A power of two that brings an output's largest weight to about 1024. */
static float weight_scale(const Layer *layer, int output)
{
    size_t count = (size_t)layer->group_inputs * layer->taps;
    float largest = 0;
    for (size_t i = 0; output < layer->output.planes && i < count; i++)
        largest = fmaxf(largest, fabsf(layer->weights[output * count + i]));
    return layer->lowering->depth == 2 && largest > 1e-30F && isfinite(largest)
               ? ldexpf(1, ilogbf(largest) - 10)
               : 1;
}

/* Never infinite. */
static uint32_t to_half(float value)
{
    return half_from_float(float_bits(fminf(fabsf(value), 65504))) | (value < 0 ? 0x8000 : 0);
}

/* The factors from one input plane to a sheet's planes; for a depthwise layer, from each to itself. */
static void push_pixel(const Layer *layer, int sheet, int place, int tap, const float *scales)
{
    Plan *plan = layer->lowering->plan;
    uint32_t word;
    if (layer->lowering->depth == 2) {
        word = to_half(weight(layer, 2 * sheet, place, tap) / scales[0]) + EXPONENT_BIAS +
               (to_half(weight(layer, 2 * sheet + 1, place + layer->is_depthwise, tap) / scales[1]) << 16);
    } else {
        word = float_bits(weight(layer, sheet, place, tap));
    }
    list_push(plan->arena, &plan->weights, word);
}

static int first_input_sheet(const Layer *layer, int output)
{
    return output / layer->group_outputs * layer->group_inputs / layer->lowering->depth;
}

static int find_span(const Layer *layer)
{
    int depth = layer->lowering->depth, span = 1;
    for (int output = 0; output < layer->output.planes; output++) {
        int end = ((output / layer->group_outputs + 1) * layer->group_inputs + depth - 1) / depth;
        int reach = end - first_input_sheet(layer, output - output % depth);
        span = reach > span ? reach : span;
    }
    return span;
}

static int pixels_per_tap(const Layer *layer)
{
    return layer->is_depthwise ? 1 : layer->lowering->depth;
}

/* What one turn of a shader's loop covers. Its weights fill whole texels. */
typedef struct {
    int sheets, taps;
    int strips; /* turns for the same sheets */
} Turn;

static int turn_texels(const Layer *layer, Turn turn)
{
    return (turn.sheets * turn.taps * pixels_per_tap(layer) + 3) / 4;
}

static void push_sheet_weights(const Layer *layer, int sheet, Turn turn, int turns)
{
    int depth = layer->lowering->depth, per_tap = pixels_per_tap(layer), output = sheet * depth;
    float head[4] = {layer->conv->biases[output], 0, weight_scale(layer, output),
                     weight_scale(layer, output + 1)};
    head[1] = output + 1 < layer->output.planes ? layer->conv->biases[output + 1] : 0;
    plan_add_floats(layer->lowering->plan, head, COUNT_OF(head));
    for (int i = 0; i < turns; i++) {
        int first = first_input_sheet(layer, output) + i / turn.strips * turn.sheets;
        for (int pixel = 0; pixel < 4 * turn_texels(layer, turn); pixel++) {
            int item = pixel / per_tap, place = (first + item / turn.taps) * depth + pixel % per_tap;
            int tap =
                item < turn.sheets * turn.taps ? i % turn.strips * turn.taps + item % turn.taps : layer->taps;
            push_pixel(layer, sheet, place, tap, head + 2);
        }
    }
}

static void add_block_weights(const Layer *layer, Turn turn, int reads_per_turn)
{
    Plan *plan = layer->lowering->plan;
    int64_t turns = (int64_t)(layer->span + turn.sheets - 1) / turn.sheets * turn.strips;
    int64_t stride = 1 + turns * turn_texels(layer, turn);
    if (!lowering_has_room(layer->lowering, stride * layer->output.sheets))
        return;
    plan_argument(layer->pass, "WEIGHTS", (int)(plan->weights.count / 4));
    plan_argument(layer->pass, "WEIGHTS_STRIDE", (int)stride);
    for (int sheet = 0; sheet < layer->output.sheets; sheet++)
        push_sheet_weights(layer, sheet, turn, (int)turns);
    layer->pass->texel_reads += (uint64_t)layer->pass->texels * (uint64_t)(stride + turns * reads_per_turn);
}

/* The list in the macro WINDOW. */

typedef struct {
    Text text;
    int blocks[4 * MAX_LISTED_TAPS][2];
    int block_count;
} WindowMacro;

/* Names the pixel at an offset from the first of a block, and reads its own block if that is new. */
static const char *list_pixel(WindowMacro *macro, int y, int x)
{
    int row = (y - (y & 1)) / 2, column = (x - (x & 1)) / 2, i = 0;
    while (i < macro->block_count && (macro->blocks[i][0] != row || macro->blocks[i][1] != column))
        i++;
    if (i == macro->block_count) {
        macro->blocks[i][0] = row;
        macro->blocks[i][1] = column;
        macro->block_count++;
        text_print(&macro->text, "READ(s%d, %d, %d) ", i, row, column);
    }
    return arena_format(macro->text.arena, "s%d.%c", i, "abcd"[(y & 1) * 2 + (x & 1)]);
}

static void list_window(const Layer *layer, int taps, WindowMacro *macro)
{
    const Window *rows = &layer->conv->windows[0], *columns = &layer->conv->windows[1];
    int per_tap = pixels_per_tap(layer);
    for (int tap = 0; tap < taps; tap++) {
        int y = tap / columns->size * rows->dilation - rows->before;
        int x = tap % columns->size * columns->dilation - columns->before;
        int texel = tap * per_tap / 4, pixel = tap * per_tap % 4;
        text_print(&macro->text, "\\\n    ");
        if (pixel == 0)
            text_print(&macro->text, "WEIGH(w%d) ", texel);
        const char *names[4];
        for (int i = 0; i < 4; i++)
            names[i] = list_pixel(macro, y + i / 2 * rows->stride, x + i % 2 * columns->stride);
        text_print(&macro->text, "TAP(%s, %s, %s, %s, w%d.%c, w%d.%c)%s", names[0], names[1], names[2],
                   names[3], texel, "abcd"[pixel], texel, "abcd"[pixel + per_tap - 1],
                   tap + 1 < taps ? " " : "");
    }
}

/* The three shaders. */

static void add_block_parts(const Layer *layer, const char *file)
{
    plan_define(layer->pass, "DEPTHWISE", "%d", layer->is_depthwise);
    plan_define(layer->pass, "GROUPED", "%d", layer->conv->groups > 1);
    plan_add_library(layer->pass, "conv.glsl");
    plan_add_library(layer->pass, file);
}

static bool add_point(const Layer *layer)
{
    if (layer->taps > 1 || layer->is_depthwise)
        return false;
    for (const Window *window = layer->conv->windows; window < layer->conv->windows + 2; window++)
        if (window->stride > 1 || window->before || window->after)
            return false;
    int sheets = 4 / layer->lowering->depth;
    add_block_weights(layer, (Turn){sheets, 1, 1}, sheets);
    add_block_parts(layer, "conv_point.glsl");
    return true;
}

static bool add_window(const Layer *layer, bool whole)
{
    const Window *rows = &layer->conv->windows[0], *columns = &layer->conv->windows[1];
    Turn turn = whole ? (Turn){1, layer->taps, 1} : (Turn){1, 2 * columns->size, (rows->size + 1) / 2};
    if (turn.taps > (whole && rows->size > 1 ? MAX_WHOLE_TAPS : MAX_LISTED_TAPS))
        return false;
    WindowMacro macro = {.text = {.arena = layer->lowering->arena}};
    list_window(layer, turn.taps, &macro);
    if (macro.block_count > MAX_LISTED_BLOCKS)
        return false;
    lowering_define_windows(layer->pass, layer->conv->windows);
    plan_define(layer->pass, "STRIPS", "%d", turn.strips);
    plan_define(layer->pass, "WINDOW", "%s", macro.text.data);
    plan_argument(layer->pass, "SPAN", layer->span);
    add_block_weights(layer, turn, macro.block_count);
    add_block_parts(layer, "conv_window.glsl");
    return true;
}

static void add_plain(const Layer *layer)
{
    Plan *plan = layer->lowering->plan;
    int chunk = layer->group_inputs < 4 ? 1 : 4, span = (layer->group_inputs + chunk - 1) / chunk * chunk;
    int64_t count = (int64_t)layer->taps * span, stride = 1 + (count + 3) / 4;
    if (!lowering_has_room(layer->lowering, stride * layer->output.planes))
        return;
    plan_argument(layer->pass, "WEIGHTS", (int)(plan->weights.count / 4));
    plan_argument(layer->pass, "WEIGHTS_STRIDE", (int)stride);
    plan_argument(layer->pass, "SPAN", span);
    plan_argument(layer->pass, "INPUT_ROWS", layer->input.rows);
    plan_argument(layer->pass, "INPUT_COLUMNS", layer->input.columns);
    plan_define(layer->pass, "CHUNK", "%d", chunk);
    lowering_define_windows(layer->pass, layer->conv->windows);
    plan_add_library(layer->pass, "conv_plain.glsl");

    float *values = arena_array(plan->arena, float, 4 * stride);
    for (int output = 0; output < layer->output.planes; output++) {
        values[0] = layer->conv->biases[output];
        int first = output / layer->group_outputs * layer->group_inputs;
        for (int i = 0; i < count; i++)
            values[4 + i] = weight(layer, output, first + i % span, i / span);
        plan_add_floats(plan, values, (size_t)(4 * stride));
    }
    layer->pass->texel_reads += (uint64_t)layer->output.planes * layer->output.rows * layer->output.columns *
                                (uint64_t)(1 + count + count / chunk);
}

bool conv_add_layer(Lowering *lowering, PlanPass *pass, const Node *node, const Sheets *input)
{
    const Convolution *conv = &node->conv;
    Layer layer = {lowering,
                   pass,
                   conv,
                   lowering_grid(lowering, node->inputs.items[0]->shape),
                   lowering_grid(lowering, node->shape),
                   .taps = conv->windows[0].size * conv->windows[1].size,
                   .weights = conv->weights};
    layer.group_inputs = layer.input.planes / conv->groups;
    layer.group_outputs = layer.output.planes / conv->groups;
    layer.is_depthwise = conv->groups > 1 && layer.group_inputs == 1 && layer.group_outputs == 1;
    pass->multiply_adds = (uint64_t)shape_count(node->shape) * layer.group_inputs * layer.taps;
    pass->product = (LayerShape){conv->groups, shape_count(node->shape) / conv->groups / layer.group_outputs,
                                 layer.group_outputs, (int64_t)layer.group_inputs * layer.taps,
                                 shape_count(node->inputs.items[0]->shape)};
    pass->kind = arena_format(lowering->arena, "%s %dx%d", layer.is_depthwise ? "depthwise" : "conv",
                              conv->windows[0].size, conv->windows[1].size);
    if (conv->groups == 1)
        follow_places(&layer, input);
    layer.span = find_span(&layer);

    sheets_add_function(pass, "input_sheet", input, layer.input);
    plan_argument(pass, "INPUT_SHEETS", (int)input->list.count);
    plan_argument(pass, "INPUT_DOWN", layer.input.down);
    plan_argument(pass, "INPUT_ACROSS", layer.input.across);
    plan_argument(pass, "GROUP_INPUTS", layer.group_inputs);
    plan_argument(pass, "GROUP_OUTPUTS", layer.group_outputs);
    if (lowering->side == 2 && (add_point(&layer) || add_window(&layer, true) || add_window(&layer, false)))
        return true;
    add_plain(&layer);
    return false;
}
