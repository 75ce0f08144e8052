/* Puts the project together: finds the video, has the plan made, and says what the user would not expect. */
#include "front/project/mpv/mpv.h"

#include "front/project/mpv/plan.h"
#include "front/project/readers.h"
#include "os/file.h"

enum { MAX_RENDER_PASSES = 4096, STAND_IN_WIDTH = 640, STAND_IN_HEIGHT = 360 };

/* The video */

static FrameFormat picture_format(uint32_t width, uint32_t height)
{
    return (FrameFormat){width, height, FRAME_RGBA, .depth = 8, .has_alpha = true};
}

static bool take_channel(Plan *plan, const ShoalChannel *channel, ShoalError *error)
{
    if (strcmp(channel->name, "0") != 0 && strcmp(channel->name, "HOOKED") != 0)
        return fail_file(of_kind(ARGUMENT, error), plan->project->name,
                         "an mpv user shader has only the channel 0, and no '%s'", channel->name);
    if ((channel->filter && channel->filter != SHOAL_LINEAR) ||
        (channel->wrap && channel->wrap != SHOAL_CLAMP) || channel->flip == SHOAL_NO_FLIP)
        return fail_file(of_kind(ARGUMENT, error), plan->project->name,
                         "mpv reads its video upright, with a linear filter and clamped edges, so the "
                         "channel can have no other filter, wrap or vflip");
    plan->video = (Source){.kind = SOURCE_PIXELS, .pixels = channel};
    if (!channel->path)
        return true;
    Clip *clip = clip_open(channel->path, error);
    if (!clip)
        return false;
    const ClipInfo *info = clip_info(clip);
    plan->video = (Source){.kind = info->kind == MEDIA_PICTURE ? SOURCE_PICTURE : SOURCE_VIDEO,
                           .paths = {channel->path}};
    plan->format = picture_format(info->format.width, info->format.height);
    bool is_sound = info->kind == MEDIA_AUDIO;
    clip_close(clip);
    return !is_sound ||
           fail_file(of_kind(ARGUMENT, error), channel->path, "this is a sound, where a picture is needed");
}

static bool find_video(Plan *plan, ShoalError *error)
{
    const Project *project = plan->project;
    const ShoalOptions *options = project->options;
    const ClipInfo *first = project->footage ? footage_first(project->footage) : NULL;
    if (project->footage && (!first || options->channel_count))
        return fail_file(of_kind(ARGUMENT, error), project->name,
                         "an mpv user shader filters one picture or clip, and takes no channel beside it");
    if (first) {
        plan->format = first->format;
        plan->video = (Source){.kind = SOURCE_INPUT};
        while (clip_info(project->footage->inputs[plan->video.input]) != first)
            plan->video.input++;
        return true;
    }
    plan->format = picture_format(STAND_IN_WIDTH, STAND_IN_HEIGHT);
    plan->video = (Source){.kind = SOURCE_VIDEO};
    for (size_t i = 0; i < options->channel_count; i++)
        if (!take_channel(plan, &options->channels[i], error))
            return false;
    return true;
}

/* What the file says */

static bool is_point(const char *name)
{
    static const char *const points[] = {"RGB",           "LUMA",         "CHROMA",    "ALPHA",      "XYZ",
                                         "CHROMA_SCALED", "ALPHA_SCALED", "NATIVE",    "MAINPRESUB", "MAIN",
                                         "LINEAR",        "SIGMOID",      "PREKERNEL", "POSTKERNEL", "SCALED",
                                         "PRE_OUTPUT",    "OUTPUT"};
    for (size_t i = 0; i < COUNT_OF(points); i++)
        if (strcmp(points[i], name) == 0)
            return true;
    return false;
}

static bool can_exist(const HookFile *file, const char *name)
{
    for (uint32_t i = 0; i < file->hooks.count; i++)
        if (file->hooks.items[i].saved_as && strcmp(file->hooks.items[i].saved_as, name) == 0)
            return true;
    return strcmp(name, "HOOKED") == 0 || is_point(name) || hook_file_texture(file, name, 0);
}

static bool check_expression(Plan *plan, const Hook *hook, const Expression *expression, ShoalError *error)
{
    HookFile *file = &plan->file;
    for (uint32_t i = 0; i < expression->terms.count; i++) {
        const Term *term = &expression->terms.items[i];
        if (term->kind != TERM_PARAMETER)
            continue;
        HookParameter *parameter = hook_file_parameter(file, term->text, hook->line);
        if (!parameter && hook_file_choice(file, term->text) < 0)
            return fail_in(error, &file->source, expression->line, 0,
                           "'%s' is not a number, an operator, a parameter, or a size such as HOOKED.w",
                           term->text);
        if (parameter)
            parameter->is_in_expression = true;
    }
    return true;
}

/* mpv passes over these faults in silence. A texture may come from another file, so its lack is no error. */
static bool check_names(Plan *plan, const Hook *hook, ShoalError *error)
{
    for (const Mention *point = hook->points.items; point < hook->points.items + hook->points.count; point++)
        if (!is_point(point->name))
            return fail_in(error, &plan->file.source, point->line, 0,
                           "mpv has no hook point %s; the usual ones are LUMA, CHROMA, MAIN and OUTPUT",
                           point->name);
    for (uint32_t i = 0; i < hook->binds.count; i++)
        if (!can_exist(&plan->file, hook->binds.items[i].name))
            project_note(plan->project, &plan->project->warnings,
                         arena_format(plan->arena,
                                      "line %u binds %s, which nothing saves, so that hook never runs",
                                      hook->binds.items[i].line, hook->binds.items[i].name));
    return check_expression(plan, hook, &hook->size[0], error) &&
           check_expression(plan, hook, &hook->size[1], error) &&
           check_expression(plan, hook, &hook->when, error);
}

/* mpv itself fills in parameters of these names. */
static void offer_parameters(Plan *plan)
{
    float siting[2];
    plan_chroma_siting(&plan->format, siting);
    for (uint32_t i = 0; i < plan->file.parameters.count; i++) {
        HookParameter *parameter = &plan->file.parameters.items[i];
        for (int axis = 0; axis < 2; axis++)
            if (strcmp(parameter->name, axis ? "chroma_offset_y" : "chroma_offset_x") == 0)
                parameter->initial = siting[axis];
        parameter->value = parameter->initial;
        list_push(plan->arena, &plan->project->parameters,
                  (ProjectParameter){parameter->name, parameter->value});
    }
}

/* The plan */

static const char *find_surprise(const Plan *plan)
{
    const Project *project = plan->project;
    const uint32_t *made = plan->enlarged, *window = plan->window;
    if (plan->video.kind == SOURCE_VIDEO && !plan->video.paths[0])
        return "this mpv user shader is shown on a stand-in; give it a picture or a clip with "
               "ShoalOptions.inputs";
    if (!memchr(plan->has_run, true, plan->file.hooks.count))
        return arena_format(plan->arena, "no hook ran, so the picture is unfiltered: %s",
                            plan->why_idle ? plan->why_idle
                                           : "this video has none of the points that they hook");
    if (project->footage && !project->footage->has_size && (made[0] > window[0] || made[1] > window[1]))
        return arena_format(
            plan->arena,
            "the hooks enlarge the picture to %ux%u, but it is scaled back to the window's %ux%u; "
            "see ShoalOptions.width",
            made[0], made[1], window[0], window[1]);
    return NULL;
}

static bool make_plan(Plan *plan, ShoalError *error)
{
    const Source *video = &plan->video;
    if (video->kind == SOURCE_PIXELS)
        plan->format = picture_format(video->pixels->width, video->pixels->height);
    plan->error = error;
    plan->saved.count = 0;
    plan->why_idle = NULL;
    memset(plan->has_run, 0, plan->file.hooks.count * sizeof *plan->has_run);
    plan_video(plan);
    buffers_share(plan->project);
    plan_idle_hooks(plan);
    plan->warning = find_surprise(plan);
    return !error->failed;
}

bool mpv_read(Project *project, const Dialect *dialect, const char *text, ShoalError *error)
{
    Plan *plan = project->hooks = arena_new(&project->arena, Plan);
    *plan = (Plan){project, &project->arena, .dialect = dialect, .file.source = {project->name, text},
                   .window = {project->options->width, project->options->height}};
    project->max_passes = MAX_RENDER_PASSES;
    if (!hook_file_parse(plan->arena, &plan->file, error))
        return false;
    if (!plan->file.hooks.count)
        return fail_file(error, project->name, "this mpv user shader has no //!HOOK block");
    for (uint32_t i = 0; i < plan->file.hooks.count; i++)
        if (!check_names(plan, &plan->file.hooks.items[i], error))
            return false;
    if (!find_video(plan, error))
        return false;
    offer_parameters(plan);
    plan->has_run = arena_array(plan->arena, bool, plan->file.hooks.count);
    return make_plan(plan, error);
}

bool mpv_check_setting(const Project *project, const char *name, const double *values, size_t count,
                       ShoalError *error)
{
    const Plan *plan = project->hooks;
    for (uint32_t i = 0; i < plan->file.parameters.count; i++) {
        const HookParameter *parameter = &plan->file.parameters.items[i];
        if (strcmp(parameter->name, name) != 0)
            continue;
        const char *objection =
            count == 1 ? hook_parameter_objection(plan->arena, parameter, *values)
                       : arena_format(plan->arena, "the parameter '%s' takes 1 value, not %zu", name, count);
        if (objection)
            return fail(of_kind(ARGUMENT, error), "%s", objection);
    }
    return true;
}

bool mpv_plan_suits(const Project *project, const uint32_t window[2], const double *parameters)
{
    const Plan *plan = project->hooks;
    const ShoalChannel *pixels = plan->video.pixels;
    for (uint32_t i = 0; i < plan->file.parameters.count; i++) {
        const HookParameter *parameter = &plan->file.parameters.items[i];
        if ((parameter->is_in_expression || parameter->form != PARAMETER_UNIFORM) &&
            parameter->value != parameters[i])
            return false;
    }
    return project->image && memcmp(plan->window, window, sizeof plan->window) == 0 &&
           (!pixels || (pixels->width == plan->format.width && pixels->height == plan->format.height));
}

bool mpv_plan_again(Project *project, const uint32_t window[2], const double *parameters, ShoalError *error)
{
    Plan *plan = project->hooks;
    project_clear(project);
    memcpy(plan->window, window, sizeof plan->window);
    for (uint32_t i = 0; i < plan->file.parameters.count; i++)
        plan->file.parameters.items[i].value = parameters[i];
    return make_plan(plan, error);
}

const char *mpv_plan_warning(const Project *project)
{
    return project->hooks->warning;
}

bool mpv_check_fragments_only(const Project *project, ShoalError *error)
{
    const HookFile *file = project->hooks ? &project->hooks->file : NULL;
    for (uint32_t i = 0; file && i < file->hooks.count; i++)
        if (file->hooks.items[i].block[0])
            return fail_in(of_kind(UNSUPPORTED, error), &file->source, file->hooks.items[i].line, 0,
                           "a COMPUTE hook can be run, but not exported or analysed");
    return true;
}
