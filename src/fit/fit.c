#include "fit/fit.h"

#include "base/attempt.h"
#include "base/prefix.h"
#include "os/cancel.h"
#include "os/file.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_TARGET_PIXELS = 4096 * 4096,
    MAX_SEARCH_PIXELS = 70000, /* a larger target is first matched at a smaller size */
    LEAST_DRAWS = 4000,
    DRAWS_PER_NUMBER = 2000,
    MOST_DRAWS = 24000
};
static const float BRIGHTEST = 1e6f;

typedef struct {
    ShoalFitResult result;
    Arena arena;
} OwnedResult;

/* The names */

static bool list_names(Fit *fit)
{
    const ShoalOptions *options = &fit->shader->options;
    fit->names = arena_array(&fit->arena, FreeName, options->free_count);
    for (size_t i = 0; i < options->free_count; i++) {
        const char *name = options->free_names[i];
        ShoalUniformShape shape;
        if (!shoal_uniform_shape(fit->shader, name, &shape, fit->error))
            return false;
        if (!shape.is_float)
            return fail(of_kind(ARGUMENT, fit->error), "'%s' cannot be fitted: it is not made of floats",
                        name);
        bool is_repeated = false;
        for (size_t j = 0; j < fit->name_count; j++) {
            const char *other = fit->names[j].name;
            is_repeated |= strcmp(name, other) == 0;
            if (!is_repeated &&
                (name_is_within(name, other, strlen(other)) || name_is_within(other, name, strlen(name))))
                return fail(of_kind(ARGUMENT, fit->error), "'%s' and '%s' overlap; free only one", other,
                            name);
        }
        if (is_repeated)
            continue;
        size_t vector = shape.rank > 1 ? shape.count / shape.shape[0] : shape.count <= 4 ? shape.count : 1;
        fit->names[fit->name_count++] = (FreeName){name, fit->count, shape.count, vector, false};
        fit->count += shape.count;
    }
    return true;
}

static bool read_bounds(Fit *fit, const ShoalBounds *bounds)
{
    const FreeName *name = fit->names;
    while (name < fit->names + fit->name_count && strcmp(name->name, bounds->name) != 0)
        name++;
    if (name == fit->names + fit->name_count)
        return fail(of_kind(ARGUMENT, fit->error),
                    "'%s' has bounds, but is not among ShoalOptions.free_names", bounds->name);
    if (bounds->count != 1 && bounds->count != name->count)
        return fail(of_kind(ARGUMENT, fit->error), "'%s' has %zu number%s, but its bounds have %zu",
                    name->name, name->count, name->count == 1 ? "" : "s", bounds->count);
    for (size_t i = 0; i < name->count; i++) {
        double least = bounds->least[i % bounds->count], most = bounds->most[i % bounds->count];
        if (!(least <= most && least <= FLT_MAX && most >= -FLT_MAX))
            return fail(of_kind(ARGUMENT, fit->error), "no value of '%s' lies between the bounds %g and %g",
                        name->name, least, most);
        fit->numbers[name->first + i].least = fmax(least, -FLT_MAX);
        fit->numbers[name->first + i].most = fmin(most, FLT_MAX);
    }
    return true;
}

/* A number that starts near 0 may grow as large as the others of its name. */
static void guess_sizes(Fit *fit, const FreeName *name)
{
    const double *start = fit->start + name->first;
    double squares = 0;
    for (size_t i = 0; i < name->count; i++)
        squares += start[i] * start[i];
    for (size_t i = 0; i < name->count; i++) {
        Number *number = &fit->numbers[name->first + i];
        double room = number->most - number->least,
               size = fmax(fabs(start[i]), sqrt(squares / (double)name->count) / 2);
        number->size = room > 0 && room < 1000 * fmax(size, 1) ? room : size > 0 ? size : 1;
    }
}

/* Returns the values that the names have now, or NULL. */
static double *read_numbers(Fit *fit)
{
    double *given = arena_array(&fit->arena, double, fit->count);
    fit->numbers = arena_array(&fit->arena, Number, fit->count);
    for (FreeName *name = fit->names; name < fit->names + fit->name_count; name++) {
        if (!shoal_get_uniform(fit->shader, name->name, given + name->first, name->count, fit->error))
            return NULL;
        for (size_t i = name->first; i < name->first + name->count; i++) {
            fit->numbers[i] = (Number){name, -FLT_MAX, FLT_MAX, .size = 1};
            if (!isfinite(given[i]))
                fail(of_kind(ARGUMENT, fit->error), "'%s' cannot start at %g", name->name, given[i]);
        }
    }
    for (size_t i = 0; i < fit->options->bounds_count; i++)
        read_bounds(fit, &fit->options->bounds[i]);
    fit->start = fit_new_point(fit, given);
    for (size_t i = 0; i < fit->count; i++)
        fit->start[i] = number_clamp(&fit->numbers[i], given[i]);
    for (size_t i = 0; i < fit->name_count; i++)
        guess_sizes(fit, &fit->names[i]);
    fit->best = fit_new_point(fit, fit->start);
    fit->scratch = fit_new_point(fit, fit->start);
    return fit->error->failed ? NULL : given;
}

/* The target */

static const Picture *read_still(Clip *clip, const char *path, ShoalError *error)
{
    const ClipInfo *info = clip_info(clip);
    bool exists = false;
    if (info->kind == MEDIA_AUDIO || info->kind == MEDIA_VOLUME || info->frame_count > 1)
        fail_file(of_kind(ARGUMENT, error), path, "a target must be one picture, and this is a %s",
                  info->kind == MEDIA_AUDIO    ? "sound"
                  : info->kind == MEDIA_VOLUME ? "volume"
                                               : "clip");
    else if (clip_seek(clip, 0, &exists, error) && !exists)
        fail_file(error, path, "there is no picture in it");
    return error->failed ? NULL : clip_picture(clip, PART_RGBA, NULL, error);
}

static bool take_target(Fit *fit, const Picture *picture, Level *target)
{
    size_t pixels = (size_t)picture->width * picture->height;
    if (pixels > MAX_TARGET_PIXELS || MAX(picture->width, picture->height) > SHOAL_MAX_SIZE)
        return fail(of_kind(LIMIT, fit->error),
                    "a target of %ux%u is over the limit of %d pixels, or %d a side", picture->width,
                    picture->height, MAX_TARGET_PIXELS, SHOAL_MAX_SIZE);
    *target =
        (Level){picture->width, picture->height, 4 * pixels, arena_array(&fit->arena, float, 4 * pixels)};
    bool is_clamped = fit->has_bytes = true;
    for (size_t i = 0; i < target->count; i++) {
        float value = i % 4 == 3 && !fit->shader->options.alpha ? 1 : picture_value(picture, i);
        if (!isfinite(value))
            return fail(fit->error, "the target has %s at pixel %zu,%zu",
                        isnan(value) ? "a NaN" : "an infinity", i / 4 % target->width,
                        target->height - 1 - i / 4 / target->width);
        is_clamped &= value >= 0 && value <= 1;
        fit->has_bytes &= fabsf(255 * value - rintf(255 * value)) < 1e-3f;
        target->values[i] = fminf(fmaxf(value, -BRIGHTEST), BRIGHTEST);
    }
    fit->darkest = is_clamped ? 0 : -BRIGHTEST;
    fit->brightest = is_clamped ? 1 : BRIGHTEST;
    return true;
}

/* Looking */

/* False for a shader that counts in pixels, or has detail that a small picture loses. */
static bool draws_alike(Fit *fit, const View *whole, const View *small)
{
    const Pyramid *sampled = &small->ahead, *drawn = &small->here;
    fit_use_view(fit, whole);
    fit_draw(fit, fit->best, whole->here.levels);
    view_sample(whole->here.levels, sampled->levels);
    fit_use_view(fit, small);
    fit_draw(fit, fit->best, drawn->levels);
    level_subtract(drawn->levels, sampled->levels);
    pyramid_reduce(sampled);
    pyramid_reduce(drawn);
    const Level *blurred = &sampled->levels[MIN(2, sampled->top)];
    return level_mean_square(&drawn->levels[MIN(2, drawn->top)]) <=
           0.02 * level_covariance(blurred, blurred) + 1e-6;
}

static void look(Fit *fit, const View *whole)
{
    const Level *levels = whole->target.levels;
    uint32_t shift = 0;
    while (levels[shift].count > 4 * (size_t)MAX_SEARCH_PIXELS)
        shift++;
    View *small = arena_new(&fit->arena, View);
    if (shift)
        *small = view_create(&fit->arena, levels, shift);
    if (shift && draws_alike(fit, whole, small)) {
        uint64_t kept = fit->max_draws / 16;
        fit->max_draws -= kept;
        fit_explore(fit);
        fit->max_draws = MAX(fit->max_draws, fit->draws) + kept;
        if (draws_alike(fit, whole, small)) {
            fit_use_view(fit, whole);
            fit_polish(fit, shift);
            return;
        }
    }
    fit_use_view(fit, whole);
    fit_explore(fit);
}

/* The result */

static void warn(const Fit *fit, const char *message)
{
    const ShoalOptions *options = &fit->shader->options;
    if (options->on_warning)
        options->on_warning(options->user, message);
}

static bool is_at_bound(const Fit *fit, const FreeName *name)
{
    for (size_t i = name->first; i < name->first + name->count; i++) {
        const Number *number = &fit->numbers[i];
        if (number->least < number->most && (fit->best[i] == number->least || fit->best[i] == number->most))
            return true;
    }
    return false;
}

static bool tell_outcome(Fit *fit, const ShoalFitResult *result)
{
    Arena *arena = &fit->arena;
    Text idle = {.arena = arena}, bounded = {.arena = arena};
    size_t idle_count = 0;
    for (const FreeName *name = fit->names; name < fit->names + fit->name_count; name++)
        if (!name->has_effect)
            text_print(&idle, "%s'%s'", idle_count++ ? ", " : "", name->name);
        else if (is_at_bound(fit, name))
            text_print(&bounded, "; '%s' has stopped at a bound", name->name);
    const char *verb = idle_count > 1 ? "have" : "has";
    if (idle_count == fit->name_count)
        return fail_file(of_kind(ARGUMENT, fit->error), fit->shader->project.name,
                         "%s %s no effect on the picture, so there is nothing to fit", idle.data, verb);
    if (idle_count)
        warn(fit, arena_format(arena, "%s %s no effect on the picture, and %s not fitted", idle.data, verb,
                               idle_count > 1 ? "were" : "was"));
    if (!result->converged)
        warn(fit,
             arena_format(arena,
                          "the fit did not converge on the target: the best of %llu pictures is within "
                          "%.1f dB of it%s. Try other starting values, ShoalFitOptions.bounds, more free "
                          "names or a larger ShoalFitOptions.max_draws",
                          (unsigned long long)result->draws, -10 * log10(result->loss),
                          bounded.length ? bounded.data : ""));
    return true;
}

static void paste(float *strip, size_t place, const Level *picture)
{
    size_t row = 4 * (size_t)picture->width;
    for (size_t y = 0; y < picture->height; y++)
        memcpy(strip + (3 * y + place) * row, picture->values + y * row, row * sizeof(float));
}

/* Also returns the point's loss. The point may lie outside the bounds, so it is not tried. */
static double paste_drawing(Fit *fit, const double *point, float *strip, size_t place)
{
    const Level *picture = fit->view->here.levels;
    fit_draw(fit, point, picture);
    paste(strip, place, picture);
    return fit_compare(fit, &fit->view->here);
}

static void describe(Fit *fit, const double *given, OwnedResult *owned)
{
    Arena *arena = &owned->arena;
    const View *view = fit->view;
    const Level *target = view->target.levels;
    ShoalFitted *names = arena_array(arena, ShoalFitted, fit->name_count);
    for (size_t i = 0; i < fit->name_count; i++) {
        const FreeName *name = &fit->names[i];
        size_t size = name->count * sizeof(double);
        names[i] = (ShoalFitted){
            arena_strdup(arena, name->name), arena_copy(arena, given + name->first, size),
            arena_copy(arena, fit->best + name->first, size), name->count, .has_effect = name->has_effect};
    }
    float *strip = arena_array(arena, float, 3 * target->count);
    ShoalFitResult *result = &owned->result;
    *result = (ShoalFitResult){
        names,         fit->name_count, .draws = fit->draws, .width = target->width, .height = target->height,
        .strip = strip};
    result->start_loss = paste_drawing(fit, given, strip, 0);
    result->loss = paste_drawing(fit, fit->best, strip, 1);
    result->converged = fit_judge(fit) != MATCH_NONE;
    paste(strip, 2, target);
}

static bool fit_to(Fit *fit, const Picture *picture, OwnedResult *owned)
{
    const ShoalFitOptions *options = fit->options;
    Level target = {0};
    /* A host's uniform, such as the time, starts from its value in the frame. */
    if (!take_target(fit, picture, &target) ||
        !shoal_resize(fit->shader, target.width, target.height, fit->error) ||
        !shoal_seek(fit->shader, options->frame, fit->error) || !list_names(fit))
        return false;
    const double *given = read_numbers(fit);
    if (!given)
        return false;
    if (options->method == SHOAL_METHOD_SEARCH && fit->count > NEWTON_MAX_NUMBERS)
        return fail(of_kind(LIMIT, fit->error),
                    "a search without derivatives takes at most %d numbers, not %zu", NEWTON_MAX_NUMBERS,
                    fit->count);
    fit->max_draws = options->max_draws ? options->max_draws
                                        : MIN(LEAST_DRAWS + DRAWS_PER_NUMBER * fit->count, MOST_DRAWS);
    View whole = view_create(&fit->arena, &target, 0);
    look(fit, &whole);
    fit_look_for_effects(fit);
    fit_settle(fit);
    describe(fit, given, owned);
    return !fit->error->failed && tell_outcome(fit, &owned->result);
}

static bool fit_to_target(Fit *fit, OwnedResult *owned)
{
    const ShoalFitOptions *options = fit->options;
    const Picture given = {options->width, options->height, 1,
                           options->floats ? TEXELS_RGBA32F : TEXELS_RGBA8, (void *)options->pixels};
    if (!options->target)
        return fit_to(fit, &given, owned);
    fit->clip = clip_open(options->target, fit->error);
    const Picture *picture = fit->clip ? read_still(fit->clip, options->target, fit->error) : NULL;
    return picture && fit_to(fit, picture, owned);
}

ShoalFitResult *fit_run(ShoalShader *shader, const ShoalFitOptions *options, ShoalError *error)
{
    Fit fit = {.shader = shader, .options = options, .error = error};
    fit.watchdog = cancel_create_child(shader->options.cancel, error);
    if (!fit.watchdog)
        return NULL;
    OwnedResult *owned = calloc(1, sizeof *owned);
    bool ok = owned ? SHELTER(NULL, error, fit_to_target(&fit, owned)) : fail_memory(error);
    clip_close(fit.clip);
    shoal_cancel_destroy(fit.watchdog);
    arena_free(&fit.arena);
    if (!ok)
        fit_free_result((ShoalFitResult *)owned);
    return ok ? &owned->result : NULL;
}

void fit_free_result(ShoalFitResult *result)
{
    if (result)
        arena_free(&((OwnedResult *)result)->arena);
    free(result);
}
