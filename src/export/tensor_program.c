/* Passes share a uniform's input when they agree on its name, type and default. A buffer is state only when
 * some pass reads it before it is drawn; any other lives within one step. */
#include "export/export.h"

#include "base/prefix.h"
#include "os/file.h"

#include <ctype.h>

typedef struct {
    TensorProgram *program;
    Pipeline *pipeline;
    Arena *arena;
    Moment moment;
    uint32_t *images; /* by source: one more than the index, once it has one */
    bool *is_drawn;   /* by source */
} Describer;

/* Names */

static bool is_taken(const TensorProgram *program, const char *name)
{
    for (uint32_t i = 0; i < program->inputs.count; i++) {
        const TensorInput *input = &program->inputs.items[i];
        if (strcmp(input->name, name) == 0 || (input->next_name && strcmp(input->next_name, name) == 0))
            return true;
    }
    /* The one is the graph's output, and the other cannot be a keyword argument of a module. */
    return strcmp(name, program->options.format == SHOAL_ONNX ? "color" : "self") == 0;
}

static const char *free_name(const Describer *d, const char *wanted)
{
    char *name = arena_strdup(d->arena, *wanted ? wanted : "unnamed");
    for (char *c = name; *c; c++)
        if (!isascii(*c) || (!isalnum(*c) && !strchr(".[]", *c)))
            *c = '_';
    while (is_taken(d->program, name))
        name = arena_format(d->arena, "%s_", name);
    return name;
}

/* "Buffer A" is buffer_a, and "blur.glsl" is blur. */
static const char *buffer_name(const Describer *d, const RenderPass *writer)
{
    const char *file = path_name(writer->name);
    char *name = arena_string(d->arena, file, strlen(file) - strlen(path_extension(file)));
    for (char *c = name; *c; c++)
        *c = (char)(isascii(*c) && isalnum(*c) ? tolower(*c) : '_');
    return name;
}

static void ignore(const Describer *d, const char *name)
{
    TensorProgram *program = d->program;
    for (uint32_t i = 0; i < program->ignored.count; i++)
        if (strcmp(program->ignored.items[i], name) == 0)
            return;
    if (!is_taken(program, name) && !starts_with(name, "shoal_"))
        list_push(d->arena, &program->ignored, name);
}

static uint32_t add_input(const Describer *d, TensorInput input)
{
    input.source_name = input.name;
    input.name = free_name(d, input.name);
    if (input.role == INPUT_STATE)
        input.next_name = free_name(d, arena_format(d->arena, "%s_next", input.name));
    list_push(d->arena, &d->program->inputs, input);
    return d->program->inputs.count - 1;
}

/* Uniforms */

static bool is_same_input(const TensorInput *known, const TensorInput *wanted)
{
    return known->role == INPUT_UNIFORM && strcmp(known->source_name, wanted->name) == 0 &&
           known->kind == wanted->kind && memcmp(known->shape, wanted->shape, sizeof known->shape) == 0 &&
           memcmp(known->defaults, wanted->defaults, tensor_input_size(known) * sizeof(uint32_t)) == 0;
}

static uint32_t uniform_input(const Describer *d, const Dialect *dialect, const Uniform *uniform,
                              const uint32_t *words)
{
    TensorInput input = {
        dialect_current_name(dialect, uniform->name), .role = INPUT_UNIFORM, .kind = uniform->kind,
        .defaults = arena_copy(d->arena, words + uniform->offset, uniform->count * sizeof *words)};
    for (const Dialect *row = NULL; (row = dialect_next(dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (entry->value && entry->spelling && strcmp(entry->spelling, input.name) == 0)
                input.retired_name = entry->name;
    if (uniform->is_array)
        input.shape[input.rank++] = uniform->count / (uniform->rows * uniform->columns);
    if (uniform->columns > 1)
        input.shape[input.rank++] = uniform->columns;
    if (uniform->rows > 1)
        input.shape[input.rank++] = uniform->rows;
    for (uint32_t i = 0; i < d->program->inputs.count; i++)
        if (is_same_input(&d->program->inputs.items[i], &input))
            return i;
    return add_input(d, input);
}

/* A module must refuse another size, since it would draw its own all the same. The picture's pass comes last.
 */
static void note_size(const Describer *d, const char *name, const uint32_t *words, uint32_t count)
{
    TensorProgram *program = d->program;
    TensorInput size = {name, .kind = SCALAR_FLOAT, .rank = 1, .shape = {count},
                        .defaults = arena_copy(d->arena, words, count * sizeof *words)};
    for (uint32_t i = 0; i < program->sizes.count; i++)
        if (strcmp(program->sizes.items[i].name, name) == 0)
            program->sizes.items[i--] = program->sizes.items[--program->sizes.count];
    list_push(d->arena, &program->sizes, size);
}

/* Images */

static TensorInput image_input(const TensorImage *image, const char *name, TensorRole role)
{
    TensorInput input = {name, .role = role, .kind = SCALAR_FLOAT};
    if (image->kind != TEXTURE_2D)
        input.shape[input.rank++] = image->kind == TEXTURE_CUBE ? 6 : image->depth;
    input.shape[input.rank++] = image->height;
    input.shape[input.rank++] = image->width;
    input.shape[input.rank++] = 4;
    return input;
}

/* The texels as their file had them. */
static const void *copy_texels(const Describer *d, const Texture *texture, bool is_flipped)
{
    TexelLevel level = texels_level(&texture->shape, (uint32_t *)cpu_texture_words(texture), 0);
    size_t row_size = level.width * (size_t)level.texel_bytes;
    uint8_t *texels = arena_alloc(d->arena, row_size * level.height * level.slices), *row = texels;
    for (uint32_t slice = 0; slice < level.slices; slice++)
        for (uint32_t y = 0; y < level.height; y++, row += row_size)
            memcpy(row, texel_at(&level, 0, is_flipped ? level.height - 1 - y : y, slice), row_size);
    return texels;
}

static uint32_t image_of(const Describer *d, const Feed *feed, const char *sampler)
{
    const Source *source = feed->source;
    if (d->images[source->index])
        return d->images[source->index] - 1;
    const TextureShape *shape = &feed->texture->shape;
    bool is_buffer = source->kind == SOURCE_BUFFER;
    TensorImage image = {source->writer ? buffer_name(d, source->writer) : sampler,
                         shape->kind,
                         shape->width,
                         shape->height,
                         shape->depth,
                         cpu_texture_words(feed->texture)[TEXTURE_LEVELS],
                         is_buffer ? shape->kind == TEXTURE_2D : source->flip,
                         TENSOR_NONE,
                         TENSOR_NONE};
    if (!source->writer) {
        TensorInput input = image_input(&image, sampler, INPUT_TEXTURE);
        input.defaults = is_buffer ? NULL : copy_texels(d, feed->texture, image.is_flipped);
        input.has_bytes = !is_buffer && shape->format == TEXELS_RGBA8;
        image.input = add_input(d, input);
    }
    list_push(d->arena, &d->program->images, image);
    d->images[source->index] = d->program->images.count;
    return d->program->images.count - 1;
}

static void keep_as_state(const Describer *d, TensorImage *image)
{
    if (image->input == TENSOR_NONE)
        image->input = add_input(d, image_input(image, image->name, INPUT_STATE));
}

static uint32_t bind_sampler(const Describer *d, const Stage *stage, uint32_t index)
{
    const Sampler *sampler = &stage->program->interface->samplers.items[index];
    const Feed *feed = stage->feeds[index];
    if (!feed && sampler->is_used)
        list_push(d->arena, &d->program->unbound, sampler->name);
    if (!feed)
        return TENSOR_NONE;
    uint32_t image = image_of(d, feed, sampler->name);
    if (feed->source->writer && !d->is_drawn[feed->source->index])
        keep_as_state(d, &d->program->images.items[image]);
    return image;
}

/* Passes */

static uint32_t bind_target(const Describer *d, const Stage *stage)
{
    const Source *target = stage->pass->target;
    if (!target)
        return TENSOR_NONE;
    uint32_t index = image_of(d, &d->pipeline->feeds[target->index], NULL);
    TensorImage *image = &d->program->images.items[index];
    d->is_drawn[target->index] = true;
    if (render_pass_discards(stage->pass)) {
        keep_as_state(d, image);
        image->older =
            add_input(d, image_input(image, arena_format(d->arena, "%s_older", image->name), INPUT_STATE));
    }
    return index;
}

static bool add_pass(Describer *d, Stage *stage, ShoalError *error)
{
    const Source *target = stage->pass->target;
    const char *file = stage->pass->text.text.name;
    if (target && target->texture == TEXTURE_CUBE)
        return fail_file(of_kind(UNSUPPORTED, error), file,
                         "a pass that draws a cubemap cannot be exported as tensors");
    if (target && d->program->options.tile)
        return fail_file(
            of_kind(ARGUMENT, error), file,
            "ShoalTensorOptions.tile needs a shader with one pass, because a buffer is read whole");

    const Module *module = stage->program->interface;
    Draw draw = pipeline_describe_draw(d->pipeline, stage, (UniformContext){.moment = &d->moment});
    uint32_t *inputs = arena_array(d->arena, uint32_t, module->uniforms.count);
    bool *counts_frames = arena_array(d->arena, bool, module->uniforms.count);
    for (uint32_t i = 0; i < module->uniforms.count; i++) {
        const Uniform *uniform = &module->uniforms.items[i];
        counts_frames[i] = dialect_find(stage->uniforms.dialect, uniform->name)->value == HOST_FRAME;
        bool is_input = uniform->is_used && !uniforms_tells_size(&stage->uniforms, uniform);
        inputs[i] =
            is_input ? uniform_input(d, stage->uniforms.dialect, uniform, draw.uniforms) : TENSOR_NONE;
        if (uniform->is_used && !is_input && uniform->kind == SCALAR_FLOAT)
            note_size(d, uniform->name, draw.uniforms + uniform->offset, uniform->count);
    }
    uint32_t *images = arena_array(d->arena, uint32_t, module->samplers.count);
    SamplerState *samplers = arena_array(d->arena, SamplerState, module->samplers.count);
    for (uint32_t i = 0; i < module->samplers.count; i++) {
        images[i] = bind_sampler(d, stage, i);
        SamplerState state = stage->samplers[i];
        if (images[i] != TENSOR_NONE)
            samplers[i] = (SamplerState){TEXELS_RGBA32F, state.filter, state.wrap,
                                         .stands_for_bytes = state.format == TEXELS_RGBA8};
    }
    const ShoalOptions *options = d->pipeline->options;
    TensorBinding binding = {module,
                             draw.uniforms,
                             inputs,
                             counts_frames,
                             samplers,
                             images,
                             .is_opaque = !target && !options->alpha,
                             .stores_bytes = target && target->format == TEXELS_RGBA8};
    TensorDraw pass = {.target = bind_target(d, stage), .width = draw.width, .height = draw.height};
    list_push(d->arena, &d->program->passes, pass);
    return tensor_lower(d->program, &d->program->passes.items[d->program->passes.count - 1], &binding, error);
}

static void list_ignored_names(const Describer *d)
{
    RenderPass *shown = d->pipeline->project->shown;
    for (const Dialect *row = NULL; (row = dialect_next(shown->glsl.dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (entry->value && entry->name[0] != '*')
                ignore(d, entry->name);
    for (int i = 0; i < 4; i++)
        ignore(d, render_pass_channel(shown, i));
    for (uint32_t i = 0; i < d->pipeline->project->passes.count; i++) {
        const Module *module = d->pipeline->stages[i].pass->module;
        for (uint32_t j = 0; module && j < module->uniforms.count; j++)
            ignore(d, module->uniforms.items[j].name);
        for (uint32_t j = 0; module && j < module->samplers.count; j++)
            ignore(d, module->samplers.items[j].name);
    }
}

/* Brings video, sound and the keyboard to the frame, without drawing anything. */
static bool go_to_frame(Describer *d, uint32_t frame, ShoalError *error)
{
    Pipeline *pipeline = d->pipeline;
    const ShoalOptions *options = pipeline->options;
    d->moment = controls_moment(&pipeline->controls, options, frame, options->time + frame / options->fps,
                                1 / options->fps);
    pipeline->is_drawable = false;
    return pipeline_advance_feeds(pipeline, &d->moment, error);
}

bool tensor_program_describe(TensorProgram *program, Pipeline *pipeline, ShoalError *error)
{
    const Project *project = pipeline->project;
    Describer d = {program, pipeline, &program->arena,
                   .images = arena_array(&program->arena, uint32_t, project->sources.count),
                   .is_drawn = arena_array(&program->arena, bool, project->sources.count)};
    if (!project->image)
        return fail_file(error, project->name, "the shader makes sound, but no picture");
    const uint32_t size[] = {float_bits((float)pipeline->width), float_bits((float)pipeline->height),
                             float_bits(1)};
    for (const Dialect *row = NULL; (row = dialect_next(project->shown->glsl.dialect, row));)
        for (const HostName *entry = row->names; entry->name; entry++)
            if (entry->value == HOST_RESOLUTION)
                note_size(&d, entry->name, size, COUNT_OF(size));
    if (!go_to_frame(&d, program->options.frame, error))
        return false;
    program->name = path_name(project->name);
    program->shader_options = pipeline->options;
    if (program->options.tile)
        program->tile_offset =
            add_input(&d, (TensorInput){"tile_offset", .role = INPUT_TILE_OFFSET, .kind = SCALAR_INT,
                                        .defaults = arena_new(d.arena, uint32_t)});
    for (uint32_t i = 0; i < project->passes.count; i++)
        if (pipeline->stages[i].runs && !add_pass(&d, &pipeline->stages[i], error))
            return false;
    if (!add_pass(&d, pipeline_stage(pipeline, project->image), error))
        return false;
    list_ignored_names(&d);
    return true;
}
