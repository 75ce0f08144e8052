/* The samplers that a host fills of its own accord, once the user's channels have had their turn: a stand-in
 * for an image input, the last frame, and sound in the form that the host gives it. */
#include "front/project/readers.h"

static bool is_read_by(RenderPass *pass, const char *sampler, ShoalError *error)
{
    const Sampler *found = render_pass_import(pass, error) ? render_pass_sampler(pass, sampler) : NULL;
    return found && found->is_used && found->kind == TEXTURE_2D;
}

/* A buffer that shoal's own code draws before the author's passes. */
static RenderPass *add_first(Project *project, const char *name, const char *code, ShoalError *error)
{
    RenderPass *pass = project_own_pass(project, name, GLSL_PASS_BUFFER, code, error);
    if (pass) {
        project_target(project, pass);
        project_move_before(project, pass, project->passes.items[0]);
    }
    return pass;
}

/* It has the picture's size, as a host's input has. */
static Source *add_test_card(Project *project, uint32_t image, ShoalError *error)
{
    const char *name = project->images.items[image];
    RenderPass *pass =
        add_first(project, arena_format(&project->arena, "stand-in for %s", name), dialect_test_card, error);
    if (!pass)
        return NULL;
    pass->text.prelude = arena_format(&project->arena, "const float number = %u.;", image);
    pass->target->format = TEXELS_RGBA8;
    pass->target->stands_for = arena_format(&project->arena, "'%s'", name);
    return pass->target;
}

void samplers_add(Project *project, HostSampler sampler)
{
    list_push(&project->arena, &project->samplers, sampler);
    if (sampler.sound)
        project_source(project, (Source){SOURCE_AUDIO, .stands_for = "music"});
}

/* The sound that the user gave this sampler or any other, or else the generated music. */
static Source *find_sound(const Project *project, const ChannelInput *given)
{
    Source *found = given ? given->source : NULL;
    for (uint32_t i = 0; !given && i < project->sources.count; i++)
        if (project->sources.items[i]->kind == SOURCE_AUDIO && (!found || found->stands_for))
            found = project->sources.items[i];
    return found;
}

static Source *add_sound(Project *project, const HostSampler *sampler, const ChannelInput *given,
                         ShoalError *error)
{
    RenderPass *pass = add_first(project, sampler->name, sampler->sound, error);
    if (!pass)
        return NULL;
    pass->target->width = sampler->width;
    pass->target->height = 1;
    render_pass_bind(pass, (ChannelInput){render_pass_channel(pass, 0), find_sound(project, given),
                                          FILTER_LINEAR, WRAP_CLAMP});
    render_pass_bind(pass,
                     (ChannelInput){render_pass_channel(pass, 1), pass->target, FILTER_NEAREST, WRAP_CLAMP});
    return pass->target;
}

/* The shader draws its second output first, and a copy of that follows its first, so that both see only the
 * frame before. */
static Source *add_second_output(Project *project, const HostSampler *sampler, RenderPass **second,
                                 ShoalError *error)
{
    *second = targets_add_output(project, sampler->output, error);
    RenderPass *copy =
        *second ? project_own_pass(project, sampler->name, GLSL_PASS_BUFFER, dialect_show_buffer, error)
                : NULL;
    if (!copy)
        return NULL;
    project_target(project, project->shown);
    render_pass_bind(
        copy, (ChannelInput){render_pass_channel(copy, 0), (*second)->target, FILTER_NEAREST, WRAP_CLAMP});
    return project_target(project, copy);
}

typedef struct {
    RenderPass **items; /* the author's, as they were before any was added */
    uint32_t count;
    RenderPass *second; /* see add_second_output */
} Readers;

static bool fill_images(Project *project, const Readers *readers, ShoalError *error)
{
    for (uint32_t i = 0; i < project->images.count; i++) {
        ChannelInput input = {project->images.items[i], NULL, FILTER_LINEAR, WRAP_CLAMP};
        for (uint32_t j = 0; j < readers->count && !error->failed; j++) {
            RenderPass *pass = readers->items[j];
            if (render_pass_input(pass, input.sampler) || !is_read_by(pass, input.sampler, error))
                continue;
            input.source = input.source ? input.source : add_test_card(project, i, error);
            if (input.source)
                render_pass_bind(pass, input);
        }
    }
    return !error->failed;
}

static bool bind_address(Project *project, RenderPass *pass, const HostSampler *sampler, ShoalError *error)
{
    ChannelInput *input =
        address_bind(project, pass, sampler->name, (Request){sampler->address, .folder = ""}, error);
    if (input && input->source->kind != SOURCE_BUFFER) {
        Source source = *input->source;
        source.stands_for = arena_format(&project->arena, "'%s'", sampler->name);
        input->source = project_source(project, source);
    } else if (input && sampler->holds_bytes) {
        input->source->format = TEXELS_RGBA8;
    }
    return input;
}

static bool fill_sampler(Project *project, Readers *readers, const HostSampler *sampler, ShoalError *error)
{
    ChannelInput input = {sampler->name, NULL, FILTER_LINEAR, sampler->repeats ? WRAP_REPEAT : WRAP_CLAMP};
    for (uint32_t i = 0; i < readers->count && !error->failed; i++) {
        RenderPass *pass = readers->items[i];
        const ChannelInput *given = render_pass_input(pass, sampler->name);
        bool is_wanted = !given || (sampler->sound && given->source->kind == SOURCE_AUDIO);
        if (!is_wanted || !is_read_by(pass, sampler->name, error))
            continue;
        if (sampler->address)
            bind_address(project, pass, sampler, error);
        else if (!input.source)
            input.source = sampler->sound ? add_sound(project, sampler, given, error)
                                          : add_second_output(project, sampler, &readers->second, error);
        if (input.source)
            render_pass_bind(pass, input);
    }
    return !error->failed;
}

bool samplers_list(Project *project, ShoalError *error)
{
    RenderPass *pass = project->shown;
    const Dialect *own = pass->glsl.dialect;
    for (const Dialect *row = NULL; (row = dialect_next(own, row));)
        if (row == own || (row->samplers && glsl_has_sign(&pass->glsl, row)))
            for (const HostSampler *sampler = row->samplers; sampler && sampler->name; sampler++)
                samplers_add(project, *sampler);
    if (!own->images[0])
        return true;
    project->progress = own->progress;
    NameList others;
    if (!project_image_inputs(project, &others, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(own->images) && own->images[i]; i++)
        project_note(project, &project->images, own->images[i]);
    for (uint32_t i = 0; i < others.count; i++)
        project_note(project, &project->images, others.items[i]);
    return true;
}

bool samplers_fill(Project *project, ShoalError *error)
{
    Readers readers = {.items = arena_array(&project->arena, RenderPass *, project->passes.count)};
    for (uint32_t i = 0; i < project->passes.count; i++)
        if (project->passes.items[i]->is_read)
            readers.items[readers.count++] = project->passes.items[i];
    bool ok = fill_images(project, &readers, error);
    for (uint32_t i = 0; ok && i < project->samplers.count; i++)
        ok = fill_sampler(project, &readers, &project->samplers.items[i], error);
    for (uint32_t i = 0; ok && readers.second && i < project->shown->inputs.count; i++)
        render_pass_bind(readers.second, project->shown->inputs.items[i]);
    return ok;
}
