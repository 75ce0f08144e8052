/* Telling what an Ultralytics model gives, from its outputs' shapes and its metadata.
 *
 * The first output has two forms. YOLOv8 and 11 give 1 x (4 + classes + extras) x candidates, which still
 * need their overlaps suppressed. An end-to-end head gives 1 x boxes x (6 + extras). The extras are a pose's
 * key points, or the factors by which a mask is mixed from the planes of the second output. */
#include "bake/vision/decoding.h"

#include <stdlib.h>
#include <string.h>

enum { COCO_POINTS = 17, MAX_POINTS = 1024, BOX = 4, FINISHED_BOX = 6 };

enum { LONG_ESCAPE_DIGITS = 8 };

/* JSON spells the character of Python's \U0001f600 as a UTF-16 pair. Returns the last digit. */
static const char *print_surrogates(Text *json, const char *digits)
{
    unsigned long beyond = strtoul(arena_string(json->arena, digits, LONG_ESCAPE_DIGITS), NULL, 16) - 0x10000;
    text_print(json, "\\u%04lx\\u%04lx", 0xd800 + (beyond >> 10 & 0x3ff), 0xdc00 + (beyond & 0x3ff));
    return digits + LONG_ESCAPE_DIGITS - 1;
}

/* Reads a string as Python prints it, by spelling it in JSON, and moves past it. NULL if it is neither's. */
static const char *read_string(Arena *arena, const char **text)
{
    const char *at = *text + 1;
    Text json = {.arena = arena};
    text_print(&json, "\"");
    for (; *at && *at != **text; at++) {
        bool is_escape = *at == '\\' && at[1];
        at += is_escape;
        if (is_escape && *at == 'x')
            text_print(&json, "\\u00");
        else if (is_escape && *at == 'U' && strspn(at + 1, "0123456789abcdefABCDEF") >= LONG_ESCAPE_DIGITS)
            at = print_surrogates(&json, at + 1);
        else
            text_print(&json, *at == '"' || (is_escape && strchr("\\bfnrtu", *at)) ? "\\%c" : "%c", *at);
    }
    text_print(&json, "\"");
    *text = at + (*at != '\0');
    json_t *value = json_loads(json.data, JSON_DECODE_ANY, NULL);
    const char *string = arena_strdup(arena, json_string_value(value));
    json_decref(value);
    return string;
}

/* As in {0: 'person', 1: "baker's van"}. */
static void read_names(Arena *arena, const char *text, Detector *detector)
{
    while (*(text += strcspn(text, "'\""))) {
        const char *name = read_string(arena, &text);
        name = name ? name : arena_format(arena, "class %u", detector->labels.count);
        if (text[strspn(text, " ")] != ':')
            list_push(arena, &detector->labels, name);
    }
}

static bool check_task(const Graph *graph, ShoalError *error)
{
    const char *task = graph_property(graph, "task"), *description = graph_property(graph, "description");
    if (strstr(description, "rtdetr") || strstr(description, "RT-DETR"))
        task = "RT-DETR";
    return !*task || strcmp(task, "detect") == 0 || strcmp(task, "pose") == 0 ||
           strcmp(task, "segment") == 0 ||
           fail(of_kind(UNSUPPORTED, error),
                "the model is for '%s', but only YOLO's boxes, poses and masks are decoded; bake it without "
                "ShoalBakeOptions.detect",
                task);
}

static void find_prototypes(Decoding *decoding)
{
    const Plan *plan = decoding->bake->plan;
    const PlanOutput *output = &plan->outputs.items[plan->outputs.count > 1];
    const char *task = graph_property(plan->graph, "task");
    if (output->shape.rank != 4 || output->shape.sizes[0] != 1 || !shape_count(output->shape) ||
        (*task && strcmp(task, "segment") != 0))
        return;
    for (uint32_t i = 0; i < plan->states.count; i++)
        if (plan->states.items[i].pass == output->pass)
            return;
    decoding->prototypes = output->pass;
    decoding->prototype_count = output->shape.sizes[1];
    decoding->detector->mask_height = output->shape.sizes[2];
    decoding->detector->mask_width = output->shape.sizes[3];
}

/* Returns the numbers in one point. With no metadata, COCO's pose is told by its size. */
static int find_points(Decoding *decoding, Shape shape)
{
    Detector *detector = decoding->detector;
    const Graph *graph = decoding->bake->graph;
    const char *text = graph_property(graph, "kpt_shape"), *task = graph_property(graph, "task");
    long sizes[2];
    for (int i = 0; i < 2; i++) {
        char *end;
        sizes[i] = strtol(text + strcspn(text, "0123456789"), &end, 10);
        text = end;
    }
    if (sizes[0] > 0 && sizes[0] <= MAX_POINTS && (sizes[1] == 2 || sizes[1] == 3)) {
        detector->key_points = (int)sizes[0];
        return (int)sizes[1];
    }
    int classes = detector->labels.count ? (int)detector->labels.count : 1;
    if (!decoding->prototypes && (!*task || strcmp(task, "pose") == 0) &&
        (shape.sizes[1] == BOX + classes + 3 * COCO_POINTS ||
         shape.sizes[2] == FINISHED_BOX + 3 * COCO_POINTS))
        detector->key_points = COCO_POINTS;
    return 3;
}

/* Whether some grids of neighbouring strides have so many cells. */
static bool is_cell_count(const Decoding *decoding, int count)
{
    for (int first = -1; first <= 1; first++)
        for (int grid = first, cells = 0; grid <= 3; grid++)
            if ((cells += cells_in_grid(decoding, grid)) == count && grid > first)
                return true;
    return false;
}

static void define_head(Decoding *decoding, Shape shape, bool is_finished, int point_size)
{
    text_print(
        &decoding->defines,
        "#define IS_FINISHED %d\n#define CANDIDATE_STEP %d\n#define FIELD_STEP %d\n#define POINT_SIZE %d\n"
        "#define EXTRAS %d\n",
        is_finished, is_finished ? shape.sizes[2] : 1, is_finished ? 1 : shape.sizes[2], point_size,
        is_finished ? FINISHED_BOX : BOX + decoding->detector->classes);
    list_push(decoding->bake->arena, &decoding->heads,
              (Head){"HEAD", decoding->bake->plan->outputs.items[0].pass});
    decoding->decoder = "vision/yolo.glsl";
    decoding->candidates = shape.sizes[is_finished ? 1 : 2];
    decoding->threshold = 0.25f;
    decoding->overlap = is_finished ? 2 : 0.7f; /* no two boxes overlap by 2 */
    decoding->clips = true;
}

static void note_findings(Bake *bake, const Detector *detector, bool is_finished)
{
    text_print(&bake->notes, "The head gives %s", is_finished ? "finished boxes" : "candidate boxes");
    if (detector->classes)
        text_print(&bake->notes, " of %d class%s", detector->classes, detector->classes == 1 ? "" : "es");
    if (detector->key_points)
        text_print(&bake->notes, ", with %d key points", detector->key_points);
    text_print(&bake->notes, "%s.\n", detector->mask_width ? ", with masks" : "");
}

bool find_yolo_heads(Decoding *decoding, ShoalError *error)
{
    Bake *bake = decoding->bake;
    Detector *detector = decoding->detector;
    Shape shape = bake->plan->outputs.items[0].shape;
    if (!check_task(bake->graph, error))
        return false;
    if (!detector->labels.count)
        read_names(bake->arena, graph_property(bake->graph, "names"), detector);
    find_prototypes(decoding);
    int point_size = find_points(decoding, shape), down = shape.sizes[1], across = shape.sizes[2];
    int extras = decoding->prototype_count + detector->key_points * point_size;
    /* The first YOLOv5 has three rows for each cell, and with one class they are six long too. */
    bool is_old = down > 300 && down % 3 == 0 && is_cell_count(decoding, down / 3);
    bool is_finished = across == FINISHED_BOX + extras && !is_old;
    bool is_raw = down > BOX + extras && (across > down || is_cell_count(decoding, across));
    if (shape.rank != 3 || shape.sizes[0] != 1 || !shape_count(shape) || !(is_finished || is_raw))
        return fail(of_kind(ARGUMENT, error),
                    "this is not a YOLO of Ultralytics' present kind: the first output is %s, but should be "
                    "1x(%d + classes)xN, or 1xNx%d",
                    shape_text(bake->arena, shape), BOX + extras, FINISHED_BOX + extras);
    detector->classes = is_finished ? (int)detector->labels.count : down - BOX - extras;
    detector->has_point_scores = detector->key_points && point_size == 3;
    define_head(decoding, shape, is_finished, point_size);
    note_findings(bake, detector, is_finished);
    return true;
}
