/* A frame's inputs must depend on its number alone, whichever frames were run before it: feedback runs them
 * all, and a node of a cluster starts in the middle. So the cues are played in order up to the frame, which
 * costs little going forward, and going back starts them again from the caller's own settings. */
#include "runtime/animation.h"

#include "runtime/script.h"

#include <math.h>

/* A name that cues set: a uniform, or a part of one. */
typedef struct {
    const char *name;
    size_t count;
    bool *is_whole; /* for each number, whether it goes to an integer or a bool */
    double *now;
} Track;

typedef struct {
    const Cue *cue;
    uint32_t track;
} Playing;

/* What the caller set. The entry is kept when the setting is undone, so that memory does not grow. */
typedef struct {
    const char *name;
    double *values;
    size_t count;
    bool holds;
} OwnSetting;

struct Animation {
    Script script;
    LIST(Track) tracks;
    uint32_t *track_of; /* for each of the script's cues */
    LIST(Cue) ramps;
    bool has_span;
    LIST(OwnSetting) own;

    uint32_t frame, played; /* the cues before `played` have begun */
    LIST(Playing) playing;  /* the latest cue of each track, in the order that they began */
    const Cue *move;
    Controls controls;
    bool has_controls; /* a cue has begun, and `controls` has taken over from the pipeline's */
};

/* Loading. */

static void find_whole_numbers(const Pipeline *pipeline, Track *track, const double *values)
{
    Arena arena = {0};
    for (uint32_t i = 0; i < pipeline->project->passes.count; i++) {
        const Module *module = pipeline->project->passes.items[i]->module;
        UniformSettings parts = {0};
        if (module)
            uniforms_match(&arena, module, track->name, values, track->count, &parts, &(ShoalError){0});
        bool *is_whole = track->is_whole;
        for (uint32_t j = 0; j < parts.count; j++) {
            const Uniform *uniform = module->uniforms.items;
            while (uniform->name != parts.items[j].name)
                uniform++;
            for (uint32_t k = 0; k < parts.items[j].count; k++)
                *is_whole++ |= uniform->kind != SCALAR_FLOAT;
        }
    }
    arena_free(&arena);
}

static uint32_t find_track(const Animation *animation, const char *name)
{
    uint32_t index = 0;
    while (index < animation->tracks.count && strcmp(animation->tracks.items[index].name, name) != 0)
        index++;
    return index;
}

/* Setting a uniform is what checks a name and its numbers. */
static bool add_track(Pipeline *pipeline, const Cue *cue, ShoalError *error)
{
    Animation *animation = pipeline->animation;
    if (!pipeline_set_uniform(pipeline, cue->name, cue->start, cue->count, error) ||
        (cue->end != cue->start && !pipeline_set_uniform(pipeline, cue->name, cue->end, cue->count, error)))
        return false;
    if (find_track(animation, cue->name) < animation->tracks.count)
        return true;
    Track track = {cue->name, cue->count, arena_array(&pipeline->arena, bool, cue->count),
                   arena_array(&pipeline->arena, double, cue->count)};
    find_whole_numbers(pipeline, &track, cue->start);
    list_push(&pipeline->arena, &animation->tracks, track);
    return true;
}

static bool load_script(Pipeline *pipeline, const ShoalAnimation *given, ShoalError *error)
{
    Animation *animation = pipeline->animation;
    Script *script = &animation->script;
    if (!script_read(&pipeline->arena, given->script ? given->script : "script", given->script_text, script,
                     error))
        return false;
    animation->track_of = arena_array(&pipeline->arena, uint32_t, script->cues.count);
    ShoalError refusal = {0};
    for (uint32_t i = 0; i < script->cues.count && !*pipeline->cancel; i++) {
        const Cue *cue = &script->cues.items[i];
        if (cue->kind != CUE_SET)
            continue;
        if (!add_track(pipeline, cue, &refusal))
            return fail_in(error, &script->file, cue->line, cue->column, "%s", refusal.message);
        animation->track_of[i] = find_track(animation, cue->name);
    }
    return true;
}

static void set_span(Animation *animation, uint32_t first, uint32_t count)
{
    animation->has_span = count > 0;
    for (uint32_t i = 0; i < animation->ramps.count; i++) {
        animation->ramps.items[i].first = first;
        animation->ramps.items[i].last = first + count - (count > 0);
    }
}

bool animation_load(Pipeline *pipeline, ShoalError *error)
{
    const ShoalAnimation *given = pipeline->options->animation;
    if (!given)
        return true;
    Animation *animation = pipeline->animation = arena_new(&pipeline->arena, Animation);
    for (const ShoalRamp *ramp = given->ramps; ramp < given->ramps + given->ramp_count; ramp++) {
        Cue cue = {CUE_SET, .name = ramp->name, .start = ramp->start, .end = ramp->end, .count = ramp->count};
        list_push(&pipeline->arena, &animation->ramps, cue);
        if (!add_track(pipeline, &cue, error))
            return false;
    }
    set_span(animation, given->first_frame, given->frame_count);
    bool ok = !(given->script || given->script_text) || load_script(pipeline, given, error);
    pipeline_reset_uniforms(pipeline);
    return ok;
}

void animation_span(Pipeline *pipeline, uint32_t first, uint32_t count)
{
    Animation *animation = pipeline->animation;
    if (!animation || !animation->ramps.count || pipeline->options->animation->frame_count)
        return;
    pipeline->needs_restart = true;
    set_span(animation, first, count);
}

bool animation_sets(const Pipeline *pipeline, const char *uniform)
{
    for (uint32_t i = 0; pipeline->animation && i < pipeline->animation->tracks.count; i++) {
        const char *name = pipeline->animation->tracks.items[i].name, *other = uniform;
        for (; *name && *name == *other; name++)
            other++;
        if ((!*name && strchr(".[", *other)) || (!*other && *name == '['))
            return true;
    }
    return false;
}

void animation_adopt_orphans(const Pipeline *pipeline, Uniforms *uniforms)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < uniforms->orphans.count; i++)
        if (!animation_sets(pipeline, uniforms->orphans.items[i]->name))
            uniforms->orphans.items[kept++] = uniforms->orphans.items[i];
    uniforms->orphans.count = kept;
}

/* The caller's own settings. */

void animation_remember(Pipeline *pipeline, const char *name, const double *values, size_t count)
{
    Animation *animation = pipeline->animation;
    if (!animation)
        return;
    OwnSetting setting = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < animation->own.count; i++) {
        if (strcmp(animation->own.items[i].name, name) == 0 && animation->own.items[i].count == count)
            setting = animation->own.items[i];
        else
            animation->own.items[kept++] = animation->own.items[i];
    }
    animation->own.count = kept;
    if (!setting.name)
        setting = (OwnSetting){arena_strdup(&pipeline->arena, name),
                               arena_array(&pipeline->arena, double, count), .count = count};
    memcpy(setting.values, values, count * sizeof *values);
    setting.holds = true;
    list_push(&pipeline->arena, &animation->own, setting);
}

void animation_forget(Pipeline *pipeline)
{
    for (uint32_t i = 0; pipeline->animation && i < pipeline->animation->own.count; i++)
        pipeline->animation->own.items[i].holds = false;
}

/* Playing. */

static bool rewind_cues(Pipeline *pipeline, ShoalError *error)
{
    Animation *animation = pipeline->animation;
    animation->played = animation->playing.count = 0;
    animation->move = NULL;
    animation->has_controls = false;
    pipeline_reset_uniforms(pipeline);
    for (uint32_t i = 0; i < animation->own.count; i++) {
        const OwnSetting *own = &animation->own.items[i];
        if (own->holds && !pipeline_set_uniform(pipeline, own->name, own->values, own->count, error))
            return false;
    }
    return true;
}

/* Exact at both ends. */
static double value_at(const Cue *cue, size_t index, uint32_t frame)
{
    double start = cue->start[index], end = cue->end[index];
    if (frame <= cue->first || cue->first == cue->last || start == end)
        return start;
    return frame >= cue->last ? end : start + (end - start) * (frame - cue->first) / (cue->last - cue->first);
}

static void move_mouse(Animation *animation, uint32_t frame, bool is_down)
{
    const Cue *move = animation->move;
    const double *pointer = animation->controls.pointer;
    controls_set_mouse(&animation->controls, move ? value_at(move, 0, frame) : pointer[0],
                       move ? value_at(move, 1, frame) : pointer[1], is_down, frame);
}

static void begin_setting(Pipeline *pipeline, const Cue *cue, uint32_t track)
{
    Animation *animation = pipeline->animation;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < animation->playing.count; i++)
        if (animation->playing.items[i].track != track)
            animation->playing.items[kept++] = animation->playing.items[i];
    animation->playing.count = kept;
    list_push(&pipeline->arena, &animation->playing, (Playing){cue, track});
}

static void begin_control(Pipeline *pipeline, const Cue *cue)
{
    Animation *animation = pipeline->animation;
    if (!animation->has_controls)
        animation->controls = pipeline->controls;
    animation->has_controls = true;
    /* A drag ends where the mouse was in the frame before, whether or not that was run. */
    if (animation->move && animation->move->first < cue->first && cue->kind != CUE_KEY)
        move_mouse(animation, cue->first - 1, animation->controls.is_down);
    if (cue->kind == CUE_MOVE)
        animation->move = cue;
    else if (cue->kind == CUE_BUTTON)
        move_mouse(animation, cue->first, cue->is_down);
    else
        controls_set_key(&animation->controls, cue->key, cue->is_down, cue->first);
}

static bool set_track(Pipeline *pipeline, const Cue *cue, uint32_t index, uint32_t frame, ShoalError *error)
{
    const Track *track = &pipeline->animation->tracks.items[index];
    for (size_t i = 0; i < track->count; i++)
        track->now[i] = track->is_whole[i] ? round(value_at(cue, i, frame)) : value_at(cue, i, frame);
    return pipeline_set_uniform(pipeline, track->name, track->now, track->count, error);
}

static bool set_uniforms(Pipeline *pipeline, uint32_t frame, ShoalError *error)
{
    const Animation *animation = pipeline->animation;
    for (uint32_t i = 0; i < animation->ramps.count; i++) {
        const Cue *ramp = &animation->ramps.items[i];
        if (!animation->has_span && frame > 0)
            return fail(
                of_kind(ARGUMENT, error),
                "it is not known how many frames the ramp of '%s' spans; give ShoalAnimation.frame_count",
                ramp->name);
        if (!set_track(pipeline, ramp, find_track(animation, ramp->name), frame, error))
            return false;
    }
    for (uint32_t i = 0; i < animation->playing.count; i++)
        if (!set_track(pipeline, animation->playing.items[i].cue, animation->playing.items[i].track, frame,
                       error))
            return false;
    return true;
}

const Controls *animation_apply(Pipeline *pipeline, uint32_t frame, ShoalError *error)
{
    Animation *animation = pipeline->animation;
    if (!animation)
        return &pipeline->controls;
    if (frame < animation->frame && !rewind_cues(pipeline, error))
        return NULL;
    animation->frame = frame;
    for (; animation->played < animation->script.cues.count; animation->played++) {
        const Cue *cue = &animation->script.cues.items[animation->played];
        if (cue->first > frame)
            break;
        if (cue->kind == CUE_SET)
            begin_setting(pipeline, cue, animation->track_of[animation->played]);
        else
            begin_control(pipeline, cue);
    }
    if (animation->move)
        move_mouse(animation, frame, animation->controls.is_down);
    if (!set_uniforms(pipeline, frame, error))
        return NULL;
    return animation->has_controls ? &animation->controls : &pipeline->controls;
}
