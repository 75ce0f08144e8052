/* The lists of a project: its passes, sources, files and warnings. */
#include "front/project/project.h"

#include "os/file.h"

#include <ctype.h>

bool name_is_listed(const NameList *list, const char *name)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], name) == 0)
            return true;
    return false;
}

void project_note(Project *project, NameList *list, const char *name)
{
    if (!name_is_listed(list, name))
        list_push(&project->arena, list, name);
}

void project_list_files(Project *project)
{
    const ShoalAnimation *animation = project->options->animation;
    if (animation && animation->script && !animation->script_text)
        project_note(project, &project->files, animation->script);
    for (uint32_t i = 0; i < project->passes.count; i++) {
        const GlslShader *glsl = &project->passes.items[i]->glsl;
        for (uint32_t j = 0; j < glsl->files.count; j++)
            project_note(project, &project->files, glsl->files.items[j]);
    }
    for (uint32_t i = 0; i < project->sources.count; i++) {
        const Source *source = project->sources.items[i];
        for (size_t j = 0; j < COUNT_OF(source->paths) && source->paths[j]; j++)
            project_note(project, &project->files, source->paths[j]);
    }
}

NameList project_copy_files(Project *project, Arena *arena)
{
    NameList copies = {0};
    project_list_files(project);
    for (uint32_t i = 0; i < project->files.count; i++)
        list_push(arena, &copies, arena_strdup(arena, project->files.items[i]));
    return copies;
}

RenderPass *project_new_pass(Project *project, const char *name, RenderPassKind kind, GlslText text,
                             ShoalError *error)
{
    uint32_t limit = project->max_passes ? project->max_passes : PROJECT_MAX_PASSES;
    if (project->passes.count == limit) {
        fail_file(of_kind(LIMIT, error), project->name, "the project is over the limit of %u passes", limit);
        return NULL;
    }
    RenderPass *pass = arena_new(&project->arena, RenderPass);
    pass->name = name;
    pass->kind = kind;
    pass->text = glsl_input(text, project->options);
    pass->text.pass = kind;
    list_push(&project->arena, &project->passes, pass);
    return pass;
}

RenderPass *project_own_pass(Project *project, const char *name, RenderPassKind kind, const char *code,
                             ShoalError *error)
{
    RenderPass *pass =
        project_new_pass(project, name, kind, (GlslText){project->name, code, strlen(code)}, error);
    if (pass)
        pass->text.define_count = pass->text.free_count = 0;
    return pass;
}

void project_move_before(Project *project, RenderPass *pass, const RenderPass *other)
{
    project_move_last(project, pass);
    RenderPass **at = &project->passes.items[project->passes.count - 1];
    for (; at > project->passes.items; at--) {
        at[0] = at[-1];
        at[-1] = pass;
        if (at[0] == other)
            break;
    }
}

void project_move_last(Project *project, RenderPass *pass)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < project->passes.count; i++)
        if (project->passes.items[i] != pass)
            project->passes.items[kept++] = project->passes.items[i];
    project->passes.items[kept] = pass;
}

static bool same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool same_source(const Source *a, const Source *b)
{
    for (size_t i = 0; i < COUNT_OF(a->paths); i++)
        if (!same_text(a->paths[i], b->paths[i]))
            return false;
    return a->kind == b->kind && a->texture == b->texture && a->flip == b->flip && a->stock == b->stock &&
           same_text(a->id, b->id) && a->pixels == b->pixels && a->picture == b->picture &&
           a->input == b->input && a->part == b->part && a->writer == b->writer &&
           same_text(a->stands_for, b->stands_for);
}

Source *project_source(Project *project, Source source)
{
    for (uint32_t i = 0; i < project->sources.count; i++)
        if (same_source(project->sources.items[i], &source))
            return project->sources.items[i];
    source.index = project->sources.count;
    Source *added = arena_copy(&project->arena, &source, sizeof source);
    list_push(&project->arena, &project->sources, added);
    return added;
}

Source *project_target(Project *project, RenderPass *pass)
{
    Source target = {.kind = SOURCE_BUFFER, .writer = pass, .format = TEXELS_RGBA32F, .scale = 1};
    if (pass->kind == GLSL_PASS_CUBEMAP) {
        target.texture = TEXTURE_CUBE;
        target.width = target.height = PROJECT_CUBE_SIZE;
    }
    pass->target = project_source(project, target);
    return pass->target;
}

static bool same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " _-");
        b += strspn(b, " _-");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

RenderPass *project_find_pass(Project *project, const char *name, ShoalError *error)
{
    if (project->shown && same_name(name, "Image"))
        return project->shown;
    const char *as_buffer = arena_format(&project->arena, "Buffer %s", name);
    Text names = {.arena = &project->arena};
    for (uint32_t i = 0; i < project->passes.count; i++) {
        RenderPass *pass = project->passes.items[i];
        if (pass == project->image && pass != project->shown)
            continue;
        if (same_name(pass->name, name) || same_name(pass->name, as_buffer))
            return pass;
        text_print(&names, "%s%s", names.length ? ", " : "", pass->name);
    }
    fail_file(of_kind(ARGUMENT, error), project->name, "there is no pass '%s'; the passes are: %s", name,
              names.data);
    return NULL;
}

void project_clear(Project *project)
{
    for (uint32_t i = 0; i < project->passes.count; i++) {
        RenderPass *pass = project->passes.items[i];
        if (pass->module)
            module_destroy(pass->module);
        arena_free(&pass->arena);
    }
    project->passes.count = project->sources.count = 0;
    project->image = project->shown = project->sound = NULL;
}

void project_free(Project *project)
{
    project_clear(project);
    arena_free(&project->arena);
}
