/* From a detector's thousands of candidate boxes to its few best, in fragment shaders, which can neither sort
 * nor append to a list.
 *
 * Four render passes do it. `score` gives each candidate its score. `rank` counts, for each that passes the
 * threshold, those that beat it, which is its place in the order. `sort` has each place look for the
 * candidate of that rank. `suppress` goes down the sorted boxes, and keeps each that overlaps no kept one too
 * much. For a model that gives masks, a fifth mixes those of the boxes that are left. */
#include "bake/vision/decoding.h"

#include <ctype.h>
#include <string.h>

#include "base/embedded.h"

enum { DEFAULT_BOXES = 16, MAX_GRIDS = 4 };

static bool find_yolox_heads(Decoding *decoding, ShoalError *error)
{
    Bake *bake = decoding->bake;
    const PlanOutput *output = &bake->plan->outputs.items[0];
    Shape shape = output->shape;
    while (decoding->grids < MAX_GRIDS && decoding->candidates < shape.sizes[1])
        decoding->candidates += cells_in_grid(decoding, decoding->grids++);
    if (shape.rank != 3 || shape.sizes[0] != 1 || shape.sizes[1] != decoding->candidates ||
        shape.sizes[2] < 6)
        return fail(of_kind(ARGUMENT, error),
                    "this is not YOLOX: the first output is %s, but should be 1x%dx(5 + classes)",
                    shape_text(bake->arena, shape),
                    cells_in_grid(decoding, 0) + cells_in_grid(decoding, 1) + cells_in_grid(decoding, 2));
    list_push(bake->arena, &decoding->heads, (Head){"ROWS", output->pass});
    decoding->decoder = "vision/yolox.glsl";
    decoding->detector->classes = shape.sizes[2] - 5;
    decoding->threshold = 0.3f;
    decoding->overlap = 0.45f;
    return true;
}

static bool find_yunet_head(Decoding *decoding, const char *kind, int grid, int columns, ShoalError *error)
{
    Bake *bake = decoding->bake;
    char *name = arena_format(bake->arena, "%s_%d", kind, 8 << grid);
    Shape shape = {3, {1, cells_in_grid(decoding, grid), columns}};
    PictureShape input = bake->pictures->input;
    for (uint32_t i = 0; i < bake->plan->outputs.count; i++) {
        const PlanOutput *output = &bake->plan->outputs.items[i];
        if (strcmp(output->name, name) != 0)
            continue;
        if (!shape_equal(output->shape, shape)) {
            if (input.width % DETECTOR_STRIDE || input.height % DETECTOR_STRIDE)
                return fail(of_kind(ARGUMENT, error),
                            "YuNet's width and height must be multiples of %d, unlike %dx%d", DETECTOR_STRIDE,
                            input.width, input.height);
            continue;
        }
        for (char *letter = name; *letter; letter++)
            *letter = (char)toupper(*letter);
        list_push(bake->arena, &decoding->heads, (Head){name, output->pass});
        return true;
    }
    return fail(of_kind(ARGUMENT, error), "this is not YuNet: there is no output %s of shape %s", name,
                shape_text(bake->arena, shape));
}

static bool find_yunet_heads(Decoding *decoding, ShoalError *error)
{
    decoding->decoder = "vision/yunet.glsl";
    decoding->detector->classes = 1;
    decoding->detector->key_points = 5;
    decoding->threshold = 0.5f;
    decoding->overlap = 0.3f;
    for (decoding->grids = 0; decoding->grids < 3; decoding->grids++) {
        int grid = decoding->grids;
        decoding->candidates += cells_in_grid(decoding, grid);
        if (!find_yunet_head(decoding, "cls", grid, 1, error) ||
            !find_yunet_head(decoding, "obj", grid, 1, error) ||
            !find_yunet_head(decoding, "bbox", grid, 4, error) ||
            !find_yunet_head(decoding, "kps", grid, 10, error))
            return false;
    }
    return true;
}

static void split_labels(Arena *arena, Detector *detector, const char *text)
{
    for (const char *line = text; *(line += strspn(line, " \t\n"));) {
        size_t length = strcspn(line, "\n"), kept = length;
        while (line[kept - 1] == ' ' || line[kept - 1] == '\t')
            kept--;
        const char *label = arena_string(arena, line, kept);
        list_push(arena, &detector->labels, label);
        line += length;
    }
}

static bool check_labels(const Detector *detector, bool are_given, const char *path, ShoalError *error)
{
    return detector->labels.count == (uint32_t)detector->classes || (!are_given && !detector->labels.count) ||
           fail_in(of_kind(ARGUMENT, error), &(SourceFile){.name = path ? path : ""}, 0, 0,
                   "there are %u labels, but the model has %d classes", detector->labels.count,
                   detector->classes);
}

static int score_texels(const Decoding *decoding)
{
    return (decoding->candidates + 3) / 4;
}

/* `name` is also that of the pass's file. */
static PlanPass *add_pass(const Decoding *decoding, const char *name, int texels, bool reads_heads)
{
    Plan *plan = decoding->bake->plan;
    PictureShape input = decoding->bake->pictures->input;
    PlanPass *pass = plan_add_pass(plan, name, "decode", (uint32_t)texels);
    pass->is_decoding = true;
    pass->texel_reads = (uint64_t)texels * (reads_heads ? 4 : 1); /* roughly, when nothing is found */
    plan_define(pass, "INPUT_WIDTH", "%d", input.width);
    plan_define(pass, "INPUT_HEIGHT", "%d", input.height);
    plan_define(pass, "CANDIDATES", "%d", decoding->candidates);
    plan_define(pass, "SCORE_TEXELS", "%d", score_texels(decoding));
    plan_define(pass, "KEY_POINTS", "%d", decoding->detector->key_points);
    if (reads_heads) {
        plan_define(pass, "GRIDS", "%d", decoding->grids);
        plan_define(pass, "CLASSES", "%d", decoding->detector->classes);
        plan_define(pass, "THRESHOLD", "%s", formula_literal(plan->arena, decoding->threshold));
        for (uint32_t i = 0; i < decoding->heads.count; i++)
            plan_read(pass, decoding->heads.items[i].macro, decoding->heads.items[i].pass, 0);
        text_append(&pass->defines, decoding->defines.data, decoding->defines.length);
        if (decoding->grids)
            plan_add_library(pass, "vision/grids.glsl");
        plan_add_library(pass, decoding->decoder);
    }
    plan_add_library(pass, arena_format(plan->arena, "vision/%s.glsl", name));
    return pass;
}

static PlanPass *add_passes(const Decoding *decoding)
{
    Plan *plan = decoding->bake->plan;
    const Detector *detector = decoding->detector;
    PlanPass *scores = add_pass(decoding, "score", score_texels(decoding), true);

    PlanPass *ranks = add_pass(decoding, "rank", score_texels(decoding) + 1, false);
    plan_read(ranks, "SCORES", scores, 0);

    PlanPass *sorted = add_pass(decoding, "sort", 2 * decoding->candidates, true);
    plan_read(sorted, "RANKS", ranks, 0);

    PlanPass *boxes =
        add_pass(decoding, "suppress", detector->max_boxes * detector->box_texels, detector->key_points > 0);
    plan_read(boxes, "RANKS", ranks, 0);
    plan_read(boxes, "SORTED", sorted, 0);
    plan_define(boxes, "OVERLAP", "%s", formula_literal(plan->arena, decoding->overlap));
    plan_define(boxes, "MAX_BOXES", "%d", detector->max_boxes);
    plan_define(boxes, "BOX_TEXELS", "%d", detector->box_texels);
    plan_define(boxes, "POINT_SCORES", "%d", detector->has_point_scores);
    plan_define(boxes, "HAS_MASKS", "%d", decoding->prototypes != NULL);
    plan_define(boxes, "CLIPS", "%d", decoding->clips);
    boxes->inputs = 1; /* for the picture's size */
    boxes->is_kept = true;
    return boxes;
}

static PlanPass *add_masks(const Decoding *decoding)
{
    const Detector *detector = decoding->detector;
    int area = detector->mask_width * detector->mask_height;
    PlanPass *masks = add_pass(decoding, "masks", (detector->max_boxes * area + 3) / 4, true);
    plan_read(masks, "BOXES", detector->boxes, 0);
    plan_read(masks, "PROTOTYPES", decoding->prototypes, 0);
    plan_argument(masks, "PROTOTYPE_COUNT", decoding->prototype_count);
    plan_define(masks, "MASK_AREA", "%d", area);
    plan_define(masks, "MAX_BOXES", "%d", detector->max_boxes);
    plan_define(masks, "BOX_TEXELS", "%d", detector->box_texels);
    masks->is_kept = true;
    return masks;
}

static const char *unused_output_name(const Plan *plan, const char *name)
{
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        if (strcmp(plan->outputs.items[i].name, name) == 0)
            return unused_output_name(plan, arena_format(plan->arena, "%s_", name));
    return name;
}

/* Only `infer` has a use for the model's own outputs once they are decoded. */
static void add_output(Bake *bake, const Detector *detector)
{
    Plan *plan = bake->plan;
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        plan->outputs.items[i].pass->is_kept = bake->options->host == SHOAL_HOST_GL;
    for (uint32_t i = 0; i < plan->states.count; i++)
        plan->states.items[i].pass->is_kept = true;
    if (detector->masks) {
        Shape shape = {3, {detector->max_boxes, detector->mask_height, detector->mask_width}};
        PlanOutput masks = {unused_output_name(plan, "masks"), shape, ELEMENT_FLOAT, .pass = detector->masks};
        list_push(bake->arena, &plan->outputs, masks);
    }
    PlanOutput output = {unused_output_name(plan, "detections"),
                         {3, {detector->max_boxes, detector->box_texels, 4}},
                         .type = ELEMENT_FLOAT,
                         detector->boxes};
    list_push(bake->arena, &plan->outputs, output);

    json_t *labels = json_array();
    for (uint32_t i = 0; i < detector->labels.count; i++)
        json_array_append_new(labels, json_string(detector->labels.items[i]));
    json_object_set_new(bake->description, "detector",
                        json_pack("{si sb sb so}", "key_points", detector->key_points, "point_scores",
                                  detector->has_point_scores, "masks", detector->masks != NULL, "labels",
                                  labels));
}

const char *detector_include(Arena *arena, const Detector *detector, const char *file)
{
    Text text = {.arena = arena};
    embedded_fill(&text, file,
                  (Blank[]){{"max_boxes", arena_format(arena, "%d", detector->max_boxes)},
                            {"key_points", arena_format(arena, "%d", detector->key_points)},
                            {"point_scores", detector->has_point_scores ? "1" : "0"},
                            {"box_texels", arena_format(arena, "%d", detector->box_texels)},
                            {"mask_width", arena_format(arena, "%d", detector->mask_width)},
                            {"mask_height", arena_format(arena, "%d", detector->mask_height)},
                            {0}});
    return text.data;
}

static bool check_options(const ShoalDetectOptions *options, bool has_plan, ShoalError *error)
{
    if (!has_plan)
        return fail(of_kind(ARGUMENT, error), "mpv shows pictures, so it cannot run a detector");
    if (options->max_boxes > SHOAL_MAX_BOXES)
        return fail(of_kind(ARGUMENT, error), "a detector keeps at most %d boxes", SHOAL_MAX_BOXES);
    return (options->threshold >= 0 && options->threshold <= 1 && options->overlap >= 0 &&
            options->overlap <= 1) ||
           fail(of_kind(ARGUMENT, error), "a detector's threshold and overlap must be between 0 and 1");
}

bool detector_add(Bake *bake, const char *labels, ShoalError *error)
{
    const ShoalDetectOptions *options = &bake->options->detect;
    if (!options->kind)
        return true;
    Detector *detector = arena_new(bake->arena, Detector);
    Decoding decoding = {.bake = bake, .detector = detector, .defines = {.arena = bake->arena}};
    static bool (*const find_heads[])(Decoding *, ShoalError *) = {[SHOAL_DETECT_YOLOX] = find_yolox_heads,
                                                                   [SHOAL_DETECT_YUNET] = find_yunet_heads,
                                                                   [SHOAL_DETECT_YOLO] = find_yolo_heads};
    text_append(&decoding.defines, "", 0);
    split_labels(bake->arena, detector, labels ? labels : options->kind == SHOAL_DETECT_YUNET ? "face" : "");
    if (!check_options(options, bake->plan, error) || !find_heads[options->kind](&decoding, error) ||
        !check_labels(detector, labels, labels ? options->labels : NULL, error))
        return false;
    if (options->threshold > 0)
        decoding.threshold = options->threshold;
    if (options->overlap > 0)
        decoding.overlap = options->overlap;

    detector->max_boxes = options->max_boxes ? (int)options->max_boxes : DEFAULT_BOXES;
    detector->box_texels = 2 + (detector->key_points + 1) / 2 +
                           (detector->has_point_scores ? (detector->key_points + 3) / 4 : 0) +
                           (decoding.prototypes != NULL);
    if ((int64_t)detector->max_boxes * detector->mask_width * detector->mask_height > GRAPH_MAX_ELEMENTS)
        return fail(of_kind(LIMIT, error), "the masks of %d boxes would have over %d values",
                    detector->max_boxes, GRAPH_MAX_ELEMENTS);
    detector->boxes = add_passes(&decoding);
    detector->masks = decoding.prototypes ? add_masks(&decoding) : NULL;
    add_output(bake, detector);
    bake->detector = detector;
    if (bake->options->host == SHOAL_HOST_GL) {
        const char *include = detector_include(bake->arena, detector, "bake/vision/detections.glsl");
        bake_add_file(bake, "detections.glsl", include, strlen(include));
    }
    return true;
}
