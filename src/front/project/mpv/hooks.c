/* Runs the hooks of one point, in the order of the file. A hook is passed over when its WHEN is 0, or when it
 * names a texture that has not been saved, which is how a chain of hooks is switched off by its first. */
#include "front/project/mpv/plan.h"

#include <math.h>

enum { MAX_SIDE = 16384 };

/* One hook at one point. */
typedef struct {
    Plan *plan;
    const Hook *hook;
    const char *point;
    Image hooked;
    const char *missing; /* the name that an expression did not find */
} Turn;

#define refuse(plan, line, ...) fail_in((plan)->error, &(plan)->file.source, line, 0, __VA_ARGS__)

static bool has_name(const Mentions *mentions, const char *name)
{
    for (uint32_t i = 0; i < mentions->count; i++)
        if (strcmp(mentions->items[i].name, name) == 0)
            return true;
    return false;
}

bool plan_hooks(const Plan *plan, const char *name)
{
    for (uint32_t i = 0; i < plan->file.hooks.count; i++)
        if (has_name(&plan->file.hooks.items[i].points, name))
            return true;
    return false;
}

bool plan_needs(const Plan *plan, const char *name)
{
    for (uint32_t i = 0; i < plan->file.hooks.count; i++)
        if (has_name(&plan->file.hooks.items[i].binds, name))
            return true;
    return plan_hooks(plan, name);
}

static const Image *find_among(const Images *images, const char *name)
{
    for (uint32_t i = images->count; i-- > 0;)
        if (strcmp(images->items[i].name, name) == 0)
            return &images->items[i];
    return NULL;
}

const Image *plan_saved(const Plan *plan, const char *name)
{
    return find_among(&plan->saved, name);
}

static const Image *find_image(const Turn *turn, const char *name)
{
    return strcmp(name, "HOOKED") == 0 ? &turn->hooked : plan_saved(turn->plan, name);
}

/* Under a name that the list lacks. */
static void add_once(Arena *arena, Images *images, Image image, const char *name)
{
    image.name = name;
    if (!find_among(images, name))
        list_push(arena, images, image);
}

static void save(Plan *plan, Image image, const char *name)
{
    image.name = name;
    list_push(plan->arena, &plan->saved, image);
}

/* Expressions */

static bool look_up(void *context, const Term *term, float *value)
{
    Turn *turn = context;
    const Plan *plan = turn->plan;
    bool axis = term->kind == TERM_HEIGHT;
    const Image *image = find_image(turn, term->text);
    const HookParameter *parameter = hook_file_parameter(&plan->file, term->text, turn->hook->line);
    if (term->kind == TERM_PARAMETER)
        *value = (float)(parameter ? parameter->value : hook_file_choice(&plan->file, term->text));
    else if (strcmp(term->text, "OUTPUT") == 0)
        *value = (float)plan->window[axis];
    else if (strcmp(term->text, "NATIVE_CROPPED") == 0)
        *value = (float)(axis ? plan->format.height : plan->format.width) * plan->placement.scale[axis];
    else if (image)
        *value = (float)image->size[axis];
    else
        turn->missing = term->text;
    return !turn->missing;
}

/* Returns false. */
static bool pass_over(const Turn *turn, const char *why)
{
    if (!turn->plan->why_idle)
        turn->plan->why_idle = why;
    return false;
}

static bool pass_over_missing(const Turn *turn, uint32_t line, const char *name)
{
    return pass_over(turn, arena_format(turn->plan->arena, "line %u names %s, which does not exist at %s",
                                        line, name, turn->point));
}

static bool is_wanted(Turn *turn)
{
    const Plan *plan = turn->plan;
    const Expression *when = &turn->hook->when;
    float truth = when->terms.count ? expression_evaluate(when, look_up, turn) : 1;
    if (turn->missing)
        return pass_over_missing(turn, when->line, turn->missing);
    return fabsf(truth) > 0 ||
           pass_over(turn,
                     arena_format(plan->arena,
                                  "the WHEN of line %u is false for a %ux%u video in a %ux%u window; see "
                                  "ShoalOptions.width",
                                  when->line, plan->format.width, plan->format.height, plan->window[0],
                                  plan->window[1]));
}

/* Before it is rounded. */
static bool find_size(Turn *turn, float size[2])
{
    for (int axis = 0; axis < 2; axis++) {
        const Expression *expression = &turn->hook->size[axis];
        size[axis] = expression->terms.count ? expression_evaluate(expression, look_up, turn)
                                             : (float)turn->hooked.size[axis];
        if (turn->missing)
            return refuse(turn->plan, expression->line, "there is no texture %s at %s", turn->missing,
                          turn->point);
        if (roundf(size[axis]) > MAX_SIDE)
            of_kind(LIMIT, turn->plan->error);
        if (!(roundf(size[axis]) >= 1 && roundf(size[axis]) <= MAX_SIDE))
            return refuse(turn->plan, expression->line ? expression->line : turn->hook->line,
                          "the %s comes to %g for a %ux%u video, but must be from 1 to %d",
                          axis ? "height" : "width", size[axis], turn->plan->format.width,
                          turn->plan->format.height, MAX_SIDE);
    }
    return true;
}

/* Running */

/* HOOKED also goes by the name of the point. */
static bool find_bound(const Turn *turn, const Image *stand_in, Images *bound)
{
    Plan *plan = turn->plan;
    const Mentions *binds = &turn->hook->binds;
    if (has_name(binds, "HOOKED"))
        add_once(plan->arena, bound, turn->hooked, turn->point);
    for (uint32_t i = 0; i < binds->count; i++) {
        const Mention *bind = &binds->items[i];
        if (hook_file_texture(&plan->file, bind->name, bind->line))
            continue;
        const Image *image = stand_in ? stand_in : find_image(turn, bind->name);
        if (!image)
            return pass_over_missing(turn, bind->line, bind->name);
        add_once(plan->arena, bound, *image, bind->name);
    }
    return true;
}

static bool is_taken(const Project *project, const char *name)
{
    for (uint32_t i = 0; i < project->passes.count; i++)
        if (strcmp(project->passes.items[i]->name, name) == 0)
            return true;
    return false;
}

/* After what it saves, with its line where that would not tell it apart. */
static const char *name_of(const Turn *turn)
{
    const Hook *hook = turn->hook;
    Arena *arena = turn->plan->arena;
    const char *name = hook->saved_as ? hook->saved_as : turn->point;
    return is_taken(turn->plan->project, name) ? arena_format(arena, "%s.%u", name, hook->line) : name;
}

/* Where the video lies in what the hook drew. */
static bool move(const Turn *turn, const float size[2], Placement *placement)
{
    const Hook *hook = turn->hook;
    for (int axis = 0; axis < 2; axis++) {
        float scale = size[axis] / (float)turn->hooked.size[axis];
        if (!placement && (scale != 1 || hook->offset[axis] != 0))
            return refuse(
                turn->plan, hook->line,
                "a hook cannot resize or move %s; only the planes, NATIVE, MAINPRESUB and MAIN allow that",
                turn->point);
        if (!placement)
            continue;
        placement->scale[axis] *= scale;
        placement->offset[axis] = hook->aligns ? 0 : placement->offset[axis] * scale + hook->offset[axis];
    }
    return true;
}

/* Returns whether the hook ran. */
static bool run_hook(Turn *turn, Image *image, Placement *placement)
{
    const Hook *hook = turn->hook;
    bool replaces = !hook->saved_as || strcmp(hook->saved_as, turn->point) == 0;
    if (replaces && hook->aligns && placement)
        memcpy(turn->hooked.shift, placement->offset, sizeof turn->hooked.shift);
    Drawing drawing = {name_of(turn), hook,
                       .components = hook->components ? hook->components : image->components};
    float size[2] = {0};
    if (!is_wanted(turn) || !find_bound(turn, NULL, &drawing.bound) || !find_size(turn, size))
        return false;
    for (int axis = 0; axis < 2; axis++)
        drawing.size[axis] = (uint32_t)lroundf(size[axis]);
    Image drawn = plan_draw(turn->plan, &drawing);
    save(turn->plan, drawn, replaces ? turn->point : hook->saved_as);
    if (replaces && move(turn, size, placement))
        *image = drawn;
    return true;
}

Image plan_run_hooks(Plan *plan, const char *point, Image image, Placement *placement)
{
    save(plan, image, point);
    for (uint32_t i = 0; i < plan->file.hooks.count && !plan->error->failed; i++) {
        Turn turn = {plan, &plan->file.hooks.items[i], point, .hooked = image};
        if (has_name(&turn.hook->points, point))
            plan->has_run[i] |= run_hook(&turn, &image, placement);
    }
    return image;
}

void plan_idle_hooks(Plan *plan)
{
    enum { SIDE = 64 };
    Source nothing = {.kind = SOURCE_BUFFER, .format = TEXELS_RGBA32F, .width = SIDE, .height = SIDE};
    Image stand_in = {"", project_source(plan->project, nothing), {SIDE, SIDE}, 4, .multiplier = 1};
    for (uint32_t i = 0; i < plan->file.hooks.count; i++) {
        const Hook *hook = &plan->file.hooks.items[i];
        if (plan->has_run[i])
            continue;
        Turn turn = {plan, hook, hook->points.items[0].name, .hooked = stand_in};
        Drawing drawing = {
            arena_format(plan->arena, "idle.%u", hook->line), hook, {SIDE, SIDE}, .components = 4};
        find_bound(&turn, &stand_in, &drawing.bound);
        plan_draw(plan, &drawing);
    }
}
