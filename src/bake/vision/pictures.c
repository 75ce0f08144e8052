#include "bake/vision/vision.h"

#include <math.h>

#include "base/embedded.h"

static PictureShape picture_shape(Shape shape)
{
    const int *sizes = shape.sizes;
    if (shape.rank != 4 || sizes[0] != 1)
        return (PictureShape){0};
    if ((sizes[1] == 1 || sizes[1] == 3) && sizes[2] > 1 && sizes[3] > 1)
        return (PictureShape){sizes[3], sizes[2], sizes[1], false};
    if ((sizes[3] == 1 || sizes[3] == 3) && sizes[1] > 1 && sizes[2] > 1)
        return (PictureShape){sizes[2], sizes[1], sizes[3], true};
    return (PictureShape){0};
}

static bool asks_for_picture(const ShoalBakeOptions *bake)
{
    const ShoalPictureOptions *options = &bake->picture;
    bool asks = bake->host == SHOAL_HOST_MPV || bake->detect.kind || options->fit || options->order ||
                options->linear || options->has_pad || options->result_range[0] != options->result_range[1];
    for (int i = 0; i < 3; i++)
        asks |= options->mean[i] != 0 || options->scale[i] != 0;
    return asks;
}

/* Both detectors were trained on OpenCV's pictures, as they are read. */
static ShoalPictureOptions with_defaults(ShoalPictureOptions options, ShoalDetectorKind detector)
{
    if (!options.fit)
        options.fit = detector ? SHOAL_FIT_LETTERBOX : SHOAL_FIT_STRETCH;
    if (!options.order)
        options.order = detector ? SHOAL_ORDER_BGR : SHOAL_ORDER_RGB;
    if (!options.has_pad)
        options.pad = detector == SHOAL_DETECT_YOLOX ? 114 : 0;
    for (int i = 0; i < 3; i++)
        if (options.scale[i] == 0)
            options.scale[i] = detector ? 1 : 1 / 255.0f;
    return options;
}

/* A result like the input is taken to be in the input's range, and any other to run from 0 to 1. */
static void choose_result_range(Pictures *pictures)
{
    const ShoalPictureOptions *options = &pictures->options;
    bool is_given = options->result_range[0] != options->result_range[1];
    bool is_alike = pictures->result.channels == pictures->input.channels;
    for (int i = 0; i < 3; i++) {
        float black = is_alike ? (0 - options->mean[i]) * options->scale[i] : 0;
        float white = is_alike ? (255 - options->mean[i]) * options->scale[i] : 1;
        pictures->black[i] = is_given ? options->result_range[0] : black;
        pictures->white[i] = is_given ? options->result_range[1] : white;
    }
}

static void define_vector(Text *code, const char *name, const float values[3])
{
    text_print(code, "#define %s vec3(%s, %s, %s)\n", name, formula_literal(code->arena, values[0]),
               formula_literal(code->arena, values[1]), formula_literal(code->arena, values[2]));
}

static void define_shape(Text *code, const char *prefix, PictureShape shape)
{
    text_print(code, "#define %s_WIDTH %d\n#define %s_HEIGHT %d\n", prefix, shape.width, prefix,
               shape.height);
    text_print(code, "#define %s_CHANNELS %d\n", prefix, shape.channels);
    text_print(code, "#define %s_CHANNELS_LAST %d\n", prefix, shape.channels_last);
}

const char *pictures_defines(Arena *arena, const Pictures *pictures)
{
    static const char *const fits[] = {NULL, "STRETCH", "LETTERBOX", "CENTRE", "CROP"};
    const ShoalPictureOptions *options = &pictures->options;
    bool is_reversed = options->order == SHOAL_ORDER_BGR && pictures->input.channels == 3;
    Text code = {.arena = arena};
    define_shape(&code, "PICTURE", pictures->input);
    text_print(&code, "#define PICTURE_FIT %s\n", fits[options->fit]);
    text_print(&code, "#define PICTURE_PAD %s\n", formula_literal(arena, options->pad / 255));
    text_print(&code, "#define PICTURE_ORDER %s\n", is_reversed ? "bgr" : "rgb");
    text_print(&code, "#define PICTURE_LINEAR %d\n", options->linear);
    define_vector(&code, "PICTURE_MEAN", options->mean);
    define_vector(&code, "PICTURE_SCALE", options->scale);
    if (pictures->result.channels) {
        define_shape(&code, "RESULT", pictures->result);
        define_vector(&code, "RESULT_BLACK", pictures->black);
        define_vector(&code, "RESULT_WHITE", pictures->white);
    }
    return code.data;
}

static json_t *describe_vector(const float values[3])
{
    return json_pack("[fff]", values[0], values[1], values[2]);
}

static json_t *describe_shape(PictureShape shape)
{
    return json_pack("{si si si sb}", "width", shape.width, "height", shape.height, "channels",
                     shape.channels, "channels_last", shape.channels_last);
}

static void describe(json_t *manifest, const Pictures *pictures)
{
    static const char *const fits[] = {NULL, "stretch", "letterbox", "centre", "crop"};
    const ShoalPictureOptions *options = &pictures->options;
    json_t *input = describe_shape(pictures->input);
    json_object_update_new(
        input, json_pack("{ss sf ss sb so so}", "fit", fits[options->fit], "pad", options->pad, "order",
                         options->order == SHOAL_ORDER_BGR ? "bgr" : "rgb", "linear", options->linear, "mean",
                         describe_vector(options->mean), "scale", describe_vector(options->scale)));
    json_object_set_new(manifest, "picture", input);
    if (!pictures->result.channels)
        return;
    json_t *result = describe_shape(pictures->result);
    json_object_set_new(result, "black", describe_vector(pictures->black));
    json_object_set_new(result, "white", describe_vector(pictures->white));
    json_object_set_new(manifest, "result_picture", result);
}

static bool are_valid(const ShoalPictureOptions *options)
{
    bool finite = isfinite(options->pad + options->result_range[0] + options->result_range[1]);
    for (int i = 0; i < 3; i++)
        finite &= isfinite((255 + fabsf(options->mean[i])) * options->scale[i]);
    return finite && options->fit <= SHOAL_FIT_CROP && options->order <= SHOAL_ORDER_BGR;
}

bool pictures_add(Bake *bake, ShoalError *error)
{
    const Graph *graph = bake->graph;
    Shape input = graph->inputs.count ? graph->inputs.items[0].node->shape : (Shape){0};
    if (!picture_shape(input).channels)
        return !asks_for_picture(bake->options) ||
               fail(of_kind(ARGUMENT, error),
                    "the first input is %s, but a picture is 1xCxHxW or 1xHxWxC, with 1 or 3 channels",
                    shape_text(bake->arena, input));
    if (!are_valid(&bake->options->picture))
        return fail(of_kind(ARGUMENT, error), "an option for the picture is out of range");

    Pictures *pictures = arena_new(bake->arena, Pictures);
    pictures->input = picture_shape(input);
    if (!bake->options->detect.kind)
        pictures->result = picture_shape(graph->outputs.items[0].node->shape);
    pictures->options = with_defaults(bake->options->picture, bake->options->detect.kind);
    choose_result_range(pictures);
    bake->pictures = pictures;
    if (!bake->plan)
        return true;

    PlanPart parts[] = {{.text = pictures_defines(bake->arena, pictures)},
                        plan_library("vision/srgb.glsl"),
                        plan_library("vision/color.glsl"),
                        plan_library("vision/picture.glsl")};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        list_push(bake->arena, &bake->plan->picture, parts[i]);
    bake->picture_glsl = embedded_text("bake/vision/picture_sampler.glsl");
    describe(bake->description, pictures);
    return true;
}

void pictures_print_storage(Text *code, const Plan *plan, const PlanStyle *style)
{
    text_print(code, "#define BUFFER_SHIFT %d\n", __builtin_ctz(plan->width));
    text_print(code, "#define WEIGHTS_SHIFT 0\n#define DEPTH 1\n#define SIDE 1\n");
    plan_print_part(code, plan_library("storage.glsl"), style);
}

void pictures_print_result(Text *code, const Plan *plan, const PlanStyle *style)
{
    text_print(code, "#define RESULT %u\n", plan->outputs.items[0].pass->first_row * plan->width);
    pictures_print_storage(code, plan, style);
    for (uint32_t i = 0; i < plan->picture.count; i++)
        plan_print_part(code, plan->picture.items[i], style);
    plan_print_part(code, plan_library("vision/result.glsl"), style);
}
