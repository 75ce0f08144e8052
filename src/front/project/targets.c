/* Showing something other than the shader's colour: another of its outputs, or an earlier pass. A device
 * draws one output, so a shader is compiled anew for each that is wanted. */
#include "front/project/readers.h"

#include "os/file.h"

RenderPass *targets_add_output(Project *project, const char *output, ShoalError *error)
{
    RenderPass *shown = project->shown;
    RenderPass *pass = project_new_pass(project, output, GLSL_PASS_BUFFER, shown->text.text, error);
    if (!pass)
        return NULL;
    pass->text = shown->text;
    pass->text.output = output;
    pass->is_spirv = shown->is_spirv;
    pass->spirv = shown->is_spirv ? shown->spirv : (GlslSpirv){0};
    for (uint32_t i = 0; i < shown->inputs.count; i++)
        render_pass_bind(pass, shown->inputs.items[i]);
    Source *target = project_target(project, pass);
    if (shown->target) {
        target->width_rule = shown->target->width_rule;
        target->height_rule = shown->target->height_rule;
    }
    /* It must see the shader's own buffer before that is drawn again. */
    project_move_before(project, pass, shown);
    return render_pass_read(pass, error) ? pass : NULL;
}

static bool show_output(Project *project, const char *output, ShoalError *error)
{
    RenderPass *pass = project->shown;
    if (pass->target) {
        project->shown = targets_add_output(project, output, error);
        return project->shown;
    }
    if (pass->module)
        module_destroy(pass->module);
    pass->module = NULL;
    pass->spirv = pass->is_spirv ? pass->spirv : (GlslSpirv){0};
    pass->is_read = false;
    pass->text.output = output;
    return render_pass_read(pass, error);
}

bool targets_apply(Project *project, ShoalError *error)
{
    const char *name = project->options->target;
    RenderPass *shown = project->shown;
    if (!name || !shown)
        return !name || fail_file(of_kind(ARGUMENT, error), project->name,
                                  "the shader makes sound, so it has no ShoalOptions.target");
    if (!render_pass_read(shown, error))
        return false;
    Text outputs = {.arena = &project->arena};
    const char *stem = arena_string(&project->arena, name, strcspn(name, "["));
    for (uint32_t i = 0; i < shown->glsl.outputs.count; i++) {
        if (strcmp(shown->glsl.outputs.items[i], stem) == 0)
            return show_output(project, name, error);
        text_print(&outputs, "%s%s", i ? ", " : "; the outputs are: ", shown->glsl.outputs.items[i]);
    }
    ShoalError missing = {0};
    RenderPass *pass = project_find_pass(project, name, &missing);
    if (!pass && shown->is_spirv)
        return show_output(project, name, error);
    if (!pass)
        return fail_file(of_kind(ARGUMENT, error), project->name, "%s%s", missing.message,
                         outputs.length ? outputs.data : "");
    if (pass->kind == GLSL_PASS_SOUND)
        return fail_file(of_kind(ARGUMENT, error), project->name, "the pass '%s' makes sound, not a picture",
                         pass->name);
    project->shown = pass;
    return true;
}
