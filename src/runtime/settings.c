/* Uniforms that the user sets. They are checked against what the passes declare, used or not, so a name
 * is accepted or refused alike on every device. */
#include "runtime/pipeline.h"

#include "base/prefix.h"
#include "front/project/mpv/mpv.h"
#include "os/file.h"

static bool fail_unknown(const Project *project, Arena *arena, const char *name, ShoalError *error)
{
    Text names = {.arena = arena};
    text_print(&names, ",");
    for (uint32_t i = 0; i < project->passes.count; i++) {
        const Module *module = project->passes.items[i]->module;
        if (render_pass_sampler(project->passes.items[i], name))
            return fail_file(of_kind(ARGUMENT, error), project->name,
                             "'%s' is a sampler, which takes a channel, not numbers", name);
        for (uint32_t j = 0; module && j < module->uniforms.count; j++) {
            const char *other = module->uniforms.items[j].name;
            if (!starts_with(other, "shoal_") && !strstr(names.data, arena_format(arena, " %s,", other)))
                text_print(&names, " %s,", other);
        }
    }
    return fail_file(of_kind(ARGUMENT, error), project->name, "the shader has no uniform '%s'%s%.*s", name,
                     names.length > 1 ? "; it has:" : "", names.length > 1 ? (int)names.length - 2 : 0,
                     names.data + 1);
}

/* The front end declares only those that the text mentions. */
static void match_host(Arena *arena, const Dialect *dialect, const char *name, const double *values,
                       size_t count, UniformSettings *matches, ShoalError *error)
{
    Module host = {0};
    for (const HostName *entry = dialect->names; entry->name; entry++)
        if (entry->type && !starts_with(entry->name, "shoal_"))
            list_push(arena, &host.uniforms, dialect_uniform(entry));
    uniforms_match(arena, &host, dialect_current_name(dialect, name), values, count, matches, error);
}

static void give(Stage *stage, UniformSetting setting)
{
    if (stage->program) {
        uniforms_apply(&stage->uniforms, &setting);
        return;
    }
    /* A uniform that is set in every frame must not make the list grow. */
    size_t bytes = setting.count * sizeof *setting.values;
    uint32_t kept = 0;
    double *room = NULL;
    for (uint32_t i = 0; i < stage->settings.count; i++) {
        UniformSetting old = stage->settings.items[i];
        if (old.name == setting.name && old.first == setting.first && old.count == setting.count)
            room = old.values;
        else
            stage->settings.items[kept++] = old;
    }
    stage->settings.count = kept;
    setting.values = memcpy(room ? room : arena_alloc(&stage->pass->arena, bytes), setting.values, bytes);
    list_push(&stage->pass->arena, &stage->settings, setting);
}

static bool set(Pipeline *pipeline, Arena *arena, const char *name, const double *values, size_t count,
                ShoalError *error)
{
    const Project *project = pipeline->project;
    if (project->hooks && !mpv_check_setting(project, name, values, count, error))
        return false;
    UniformSettings *matches = arena_array(arena, UniformSettings, project->passes.count);
    bool found = false;
    for (uint32_t i = 0; i < project->passes.count; i++) {
        RenderPass *pass = project->passes.items[i];
        /* A pass that does not compile has its say when it is needed. */
        if (!render_pass_import(pass, pipeline->stages[i].program ? error : &(ShoalError){0}))
            continue;
        uniforms_match(arena, pass->module, name, values, count, &matches[i], error);
        if (!matches[i].count && pass->glsl.dialect)
            match_host(arena, pass->glsl.dialect, name, values, count, &matches[i], error);
        found |= matches[i].count > 0;
    }
    for (uint32_t i = 0; i < project->parameters.count && count == 1 && !error->failed; i++) {
        if (strcmp(project->parameters.items[i].name, name) == 0) {
            pipeline->parameters[i] = *values;
            found = true;
        }
    }
    if (error->failed || !found)
        return fail_unknown(project, arena, name, error);
    for (uint32_t i = 0; i < project->passes.count; i++)
        for (uint32_t j = 0; j < matches[i].count; j++)
            give(&pipeline->stages[i], matches[i].items[j]);
    return true;
}

bool pipeline_set_uniform(Pipeline *pipeline, const char *name, const double *values, size_t count,
                          ShoalError *error)
{
    Arena arena = {0};
    bool ok = set(pipeline, &arena, name, values, count, error);
    arena_free(&arena);
    return ok;
}

void pipeline_reset_uniforms(Pipeline *pipeline)
{
    for (uint32_t i = 0; i < pipeline->project->parameters.count; i++)
        pipeline->parameters[i] = pipeline->project->parameters.items[i].value;
    for (uint32_t i = 0; i < pipeline->project->passes.count; i++) {
        Stage *stage = &pipeline->stages[i];
        stage->settings.count = 0;
        if (stage->program)
            uniforms_reset(&stage->uniforms);
    }
}
