/* The way of a frame through mpv's renderer, with the points at which it can be hooked:
 *
 *     LUMA, CHROMA, ALPHA, or RGB    the planes as they are stored
 *     CHROMA_SCALED, ALPHA_SCALED    those that had to be brought to luma's size
 *     NATIVE                         all together, still as luma and chroma
 *     MAINPRESUB, MAIN               as RGB
 *     LINEAR, SIGMOID, PREKERNEL     ready to be scaled
 *     POSTKERNEL, SCALED, OUTPUT     at the window's size
 *
 * Each step between two points is a hook of shoal's own, and is left out where it would change nothing or
 * where no hook could tell. Hooks may enlarge an image and move the video within it, so every image has a
 * Placement, and each scaling reads from where the video has got to. All scaling is bilinear. */
#include "front/project/mpv/plan.h"

#include "os/file.h"

#include <math.h>

/* mpv's default curve for SIGMOID. */
#define SIGMOID_CENTRE 0.75
#define SIGMOID_SLOPE 6.5

static const Placement unmoved = {.scale = {1, 1}};

typedef struct {
    Image image; /* no source where the video has no such plane */
    Placement placement;
} Plane;

enum { LUMA, CHROMA, ALPHA, PLANE_COUNT };

static Drawing own_drawing(Plan *plan, const char *name, const uint32_t size[2], uint32_t components)
{
    return (Drawing){arena_format(plan->arena, "to %s", name), .size = {size[0], size[1]}, components};
}

static Image draw(Plan *plan, Drawing *drawing, const char *colour)
{
    Hook *hook = arena_new(plan->arena, Hook);
    hook->body = arena_format(plan->arena, "vec4 hook() { %s; }\n", colour);
    drawing->hook = hook;
    return plan_draw(plan, drawing);
}

/* Binds an image, and returns GLSL that reads it at the drawing's pixel. The placements say where the video
 * lies in each. */
static const char *read_placed(Plan *plan, Drawing *drawing, Image image, const Placement *from,
                               const Placement *to)
{
    image.name = arena_format(plan->arena, "INPUT%u", drawing->bound.count);
    list_push(plan->arena, &drawing->bound, image);
    double scale[2], offset[2];
    bool is_aligned = true;
    for (int axis = 0; axis < 2; axis++) {
        scale[axis] = (double)from->scale[axis] / to->scale[axis];
        offset[axis] = from->offset[axis] - to->offset[axis] * scale[axis];
        is_aligned &= scale[axis] == 1 && offset[axis] == 0 && image.size[axis] == drawing->size[axis];
    }
    if (is_aligned)
        return arena_format(plan->arena, "%s_texOff(0)", image.name);
    return arena_format(plan->arena, "%s_tex((shoal_pixel * vec2(%.9g, %.9g) + vec2(%.9g, %.9g)) / %s_size)",
                        image.name, scale[0], scale[1], offset[0], offset[1], image.name);
}

/* Draws `formula`, in which c is the image's colour. */
static Image convert(Plan *plan, const char *name, Image image, uint32_t components, const char *formula)
{
    Drawing drawing = own_drawing(plan, name, image.size, components);
    const char *colour = read_placed(plan, &drawing, image, &unmoved, &unmoved);
    return draw(plan, &drawing, arena_format(plan->arena, "vec4 c = %s; return %s", colour, formula));
}

static const char *times_matrix(Plan *plan, ColourMatrix matrix)
{
    Text text = {.arena = plan->arena};
    for (int i = 0; i < 12; i++)
        text_print(&text, "%s%.9g", i ? ", " : "(vec4(c.rgb, 1) * mat3x4(", matrix.rows[i / 4][i % 4]);
    text_print(&text, "))");
    return text.data;
}

/* The planes */

/* A hook for video's planes would never run on an RGB picture, which is not what its user means. */
static bool needs_planes(const Plan *plan)
{
    static const char *const names[] = {"LUMA", "CHROMA", "CHROMA_SCALED"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (plan_needs(plan, names[i]))
            return !plan_hooks(plan, "RGB");
    return false;
}

static bool keeps_alpha(const Plan *plan)
{
    return plan->format.has_alpha && plan->project->options->alpha;
}

static bool is_full_range(const FrameFormat *format)
{
    return frame_from_rgb(format).rows[0][3] == 0; /* black's luma */
}

static Plane whole_plane(const Plan *plan, FramePart part, uint32_t components)
{
    Source pattern = plan->video;
    pattern.part = part;
    Source *source = project_source(plan->project, pattern);
    return (Plane){{"", source, {plan->format.width, plan->format.height}, components, .multiplier = 1},
                   unmoved};
}

/* As JPEG does it. Returns the format that the planes are then in. */
static FrameFormat split_picture(Plan *plan, Image picture, Plane *planes)
{
    FrameFormat format = {
        .model = FRAME_YUV, .depth = 8, .tags.range = "pc", .matrix = frame_guess_matrix(1, 1)};
    const char *yuv = times_matrix(plan, frame_from_rgb(&format));
    planes[LUMA] =
        (Plane){convert(plan, "LUMA", picture, 1, arena_format(plan->arena, "%s.xxxx", yuv)), unmoved};
    planes[CHROMA] =
        (Plane){convert(plan, "CHROMA", picture, 2, arena_format(plan->arena, "%s.yzzz", yuv)), unmoved};
    return format;
}

/* Hooks see video of limited range on the scale of 8 bits, where white is 235 / 255 at any depth. Returns the
 * format that says so. */
static FrameFormat take_planes(const Plan *plan, Plane *planes)
{
    FrameFormat format = plan->format;
    planes[LUMA] = whole_plane(plan, PART_LUMA, 1);
    if (format.model == FRAME_YUV)
        planes[CHROMA] = whole_plane(plan, PART_CHROMA, 2);
    Plane *chroma = &planes[CHROMA];
    chroma->image.size[0] = frame_chroma_width(&format);
    chroma->image.size[1] = frame_chroma_height(&format);
    float siting[2];
    plan_chroma_siting(&format, siting);
    for (int axis = 0; axis < 2; axis++)
        if (axis ? format.shift_y : format.shift_x) {
            chroma->placement.scale[axis] = .5F;
            chroma->placement.offset[axis] = -.5F * siting[axis];
        }
    if (!is_full_range(&format)) {
        planes[LUMA].image.multiplier = chroma->image.multiplier =
            (float)((1U << format.depth) - 1) / (float)(255U << (format.depth - 8));
        format.depth = 8;
    }
    return format;
}

void plan_chroma_siting(const FrameFormat *format, float siting[2])
{
    ChromaSiting tag = format->tags.siting;
    bool is_centred = tag == SITING_CENTRE || (tag == SITING_UNKNOWN && is_full_range(format));
    siting[0] = is_centred || !format->shift_x ? 0 : -.5F;
    siting[1] = tag == SITING_TOP_LEFT && format->shift_y ? -.5F : 0;
}

static void hook_scaled_plane(Plan *plan, const char *point, Plane *plane, const Plane *luma)
{
    bool is_aligned = true;
    for (int axis = 0; axis < 2; axis++)
        is_aligned &= plane->placement.scale[axis] == luma->placement.scale[axis] &&
                      plane->placement.offset[axis] == luma->placement.offset[axis];
    if (!plane->image.source || is_aligned || !plan_needs(plan, point))
        return;
    Drawing drawing = own_drawing(plan, point, luma->image.size, plane->image.components);
    const char *colour = read_placed(plan, &drawing, plane->image, &plane->placement, &luma->placement);
    Image scaled = draw(plan, &drawing, arena_format(plan->arena, "return %s", colour));
    *plane = (Plane){plan_run_hooks(plan, point, scaled, NULL), luma->placement};
}

/* The first plane is luma or RGB. The formula is of c, which holds them all. */
static Image join(Plan *plan, const char *name, const Plane *planes, bool is_rgb, const char *formula)
{
    const char *colours[] = {"", "vec4(0.5)", "vec4(1)"};
    Drawing drawing = own_drawing(plan, name, planes->image.size, planes[ALPHA].image.source ? 4 : 3);
    for (int i = 0; i < PLANE_COUNT; i++)
        if (planes[i].image.source)
            colours[i] =
                read_placed(plan, &drawing, planes[i].image, &planes[i].placement, &planes->placement);
    const char *body = is_rgb ? arena_format(plan->arena, "%s.rgb", colours[LUMA])
                              : arena_format(plan->arena, "%s.x, %s.xy", colours[LUMA], colours[CHROMA]);
    return draw(
        plan, &drawing,
        arena_format(plan->arena, "vec4 c = vec4(%s, %s.x); return %s", body, colours[ALPHA], formula));
}

static void hook_planes(Plan *plan, Plane *planes, bool is_rgb)
{
    const char *const points[] = {is_rgb ? "RGB" : "LUMA", "CHROMA", "ALPHA"};
    for (int i = 0; i < PLANE_COUNT; i++) {
        if (planes[i].image.source)
            planes[i].image = plan_run_hooks(plan, points[i], planes[i].image, &planes[i].placement);
        plan->placement = planes->placement;
    }
    hook_scaled_plane(plan, "CHROMA_SCALED", &planes[CHROMA], planes);
    hook_scaled_plane(plan, "ALPHA_SCALED", &planes[ALPHA], planes);
}

/* From the video to RGB, which is multiplied by alpha where that is kept. */
static Image decode(Plan *plan)
{
    Plane planes[PLANE_COUNT] = {whole_plane(plan, PART_RGBA, 3)};
    bool has_alpha = keeps_alpha(plan);
    if (has_alpha)
        planes[ALPHA] = (Plane){convert(plan, "ALPHA", planes->image, 1, "c.aaaa"), unmoved};
    bool has_planes = plan->format.model == FRAME_YUV || plan->format.model == FRAME_GREY;
    bool is_rgb = !has_planes && !needs_planes(plan);
    const char *rgb = "c.rgb";
    if (!is_rgb) {
        FrameFormat format =
            has_planes ? take_planes(plan, planes) : split_picture(plan, planes->image, planes);
        rgb = times_matrix(plan, frame_to_rgb(&format));
    }
    hook_planes(plan, planes, is_rgb);

    const char *formula = arena_format(plan->arena, has_alpha ? "vec4(%s * c.a, c.a)" : "vec4(%s, 1)", rgb);
    if (!plan_needs(plan, "NATIVE")) {
        plan_run_hooks(plan, "NATIVE", planes->image, NULL); /* whose size can still be asked */
        return join(plan, "MAIN", planes, is_rgb, formula);
    }
    Image native =
        plan_run_hooks(plan, "NATIVE", join(plan, "NATIVE", planes, is_rgb, "c"), &plan->placement);
    return convert(plan, "MAIN", native, has_alpha ? 4 : 3, formula);
}

/* The window */

/* Returns the scaled colour. At the same size mpv moves by whole pixels only, which keeps the picture sharp.
 */
static const char *read_scaled(Plan *plan, Drawing *drawing, Image image)
{
    const uint32_t video[] = {plan->format.width, plan->format.height};
    Placement from = plan->placement, to = unmoved;
    bool is_same_size = memcmp(image.size, plan->window, sizeof image.size) == 0;
    for (int axis = 0; axis < 2; axis++) {
        to.scale[axis] = is_same_size ? from.scale[axis] : (float)plan->window[axis] / (float)video[axis];
        from.offset[axis] = is_same_size ? roundf(from.offset[axis]) : from.offset[axis];
    }
    return read_placed(plan, drawing, image, &from, &to);
}

static const char *sigmoid(Plan *plan, bool is_undone)
{
    double low = 1 / (1 + exp(SIGMOID_SLOPE * SIGMOID_CENTRE));
    double span = 1 / (1 + exp(SIGMOID_SLOPE * (SIGMOID_CENTRE - 1))) - low;
    if (is_undone)
        return arena_format(
            plan->arena, "vec4((1.0 / (1.0 + exp(%g * (%g - clamp(c.rgb, 0.0, 1.0)))) - %.9g) / %.9g, c.a)",
            SIGMOID_SLOPE, SIGMOID_CENTRE, low, span);
    return arena_format(plan->arena,
                        "vec4(%g - log(1.0 / (clamp(c.rgb, 0.0, 1.0) * %.9g + %.9g) - 1.0) / %g, c.a)",
                        SIGMOID_CENTRE, span, low, SIGMOID_SLOPE);
}

/* From the picture to the window's size, and through the last hooks. */
static Image scale_and_hook(Plan *plan, Image image, bool is_linear, bool is_sigmoid)
{
    Drawing drawing = own_drawing(plan, "POSTKERNEL", plan->window, image.components);
    image = draw(plan, &drawing, arena_format(plan->arena, "return %s", read_scaled(plan, &drawing, image)));
    image = plan_run_hooks(plan, "POSTKERNEL", image, NULL);
    if (is_sigmoid)
        image = convert(plan, "SCALED", image, image.components, sigmoid(plan, true));
    image = plan_run_hooks(plan, "SCALED", image, NULL);
    if (is_linear)
        image = convert(plan, "OUTPUT", image, image.components, "shoal_from_light(c)");
    return plan_run_hooks(plan, "OUTPUT", plan_run_hooks(plan, "PRE_OUTPUT", image, NULL), NULL);
}

/* Any saved image, stretched to fill the window. */
static const char *read_target(Plan *plan, Drawing *window, const char *name)
{
    const Image *image = plan_saved(plan, name);
    if (!image) {
        fail_file(of_kind(ARGUMENT, plan->error), plan->project->name, "no hook that runs saves '%s'", name);
        return "";
    }
    Placement stretched = unmoved;
    for (int axis = 0; axis < 2; axis++)
        stretched.scale[axis] = (float)window->size[axis] / (float)image->size[axis];
    return read_placed(plan, window, *image, &unmoved, &stretched);
}

void plan_video(Plan *plan)
{
    plan->placement = unmoved;
    Image image = plan_run_hooks(plan, "MAINPRESUB", decode(plan), &plan->placement);
    image = plan_run_hooks(plan, "MAIN", image, &plan->placement);
    memcpy(plan->enlarged, image.size, sizeof image.size);

    bool is_sigmoid = plan_needs(plan, "SIGMOID"), is_linear = is_sigmoid || plan_needs(plan, "LINEAR");
    if (is_linear)
        image = plan_run_hooks(plan, "LINEAR",
                               convert(plan, "LINEAR", image, image.components, "shoal_to_light(c)"), NULL);
    if (is_sigmoid)
        image = plan_run_hooks(plan, "SIGMOID",
                               convert(plan, "SIGMOID", image, image.components, sigmoid(plan, false)), NULL);
    image = plan_run_hooks(plan, "PREKERNEL", image, NULL);

    bool is_hooked_later = is_linear || plan_hooks(plan, "POSTKERNEL") || plan_hooks(plan, "SCALED") ||
                           plan_hooks(plan, "PRE_OUTPUT") || plan_hooks(plan, "OUTPUT");
    if (is_hooked_later)
        image = scale_and_hook(plan, image, is_linear, is_sigmoid);

    Drawing window = {"Image", .size = {plan->window[0], plan->window[1]}, 4, .is_shown = true};
    const char *target = plan->project->options->target;
    const char *colour = target            ? read_target(plan, &window, target)
                         : is_hooked_later ? read_placed(plan, &window, image, &unmoved, &unmoved)
                                           : read_scaled(plan, &window, image);
    const char *formula = target              ? "c"
                          : keeps_alpha(plan) ? "vec4(c.a > 0.0 ? c.rgb / min(c.a, 1.0) : c.rgb, c.a)"
                                              : "vec4(c.rgb, 1)";
    draw(plan, &window, arena_format(plan->arena, "vec4 c = %s; return %s", colour, formula));
}
