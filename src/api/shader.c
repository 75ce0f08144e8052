/* The public calls on an open shader: they check their arguments and hand over to the pipeline. */
#include "api/handles.h"

#include "runtime/animation.h"
#include "runtime/filter.h"

#include <math.h>
#include <stdlib.h>

const char *shoal_version(void)
{
    return SHOAL_VERSION;
}

void shoal_free(void *memory)
{
    free(memory);
}

bool shoal_check(ShoalShader *shader, ShoalError *error)
{
    return ON_SHADER(shader, error, pipeline_compile_all(&shader->pipeline, error));
}

static bool set_uniform(ShoalShader *shader, const char *name, const double *values, size_t count,
                        ShoalError *error)
{
    if (!pipeline_set_uniform(&shader->pipeline, name, values, count, error))
        return false;
    animation_remember(&shader->pipeline, name, values, count);
    filter_note_setting(shader, name);
    return true;
}

bool shoal_set_uniform(ShoalShader *shader, const char *name, const double *values, size_t count,
                       ShoalError *error)
{
    bool ok = SHELTER(shader->pipeline.cancel, error, set_uniform(shader, name, values, count, error));
    return cancel_explain(shader->options.cancel, ok, error);
}

bool shoal_uniform_shape(ShoalShader *shader, const char *name, ShoalUniformShape *shape, ShoalError *error)
{
    bool ok = SHELTER(shader->pipeline.cancel, error,
                      pipeline_get_uniform(&shader->pipeline, name, shape, NULL, error));
    return cancel_explain(shader->options.cancel, ok, error);
}

bool shoal_get_uniform(ShoalShader *shader, const char *name, double *values, size_t count, ShoalError *error)
{
    ShoalUniformShape shape = {0};
    if (!shoal_uniform_shape(shader, name, &shape, error))
        return false;
    if (count != shape.count)
        return fail(of_kind(ARGUMENT, error), "uniform '%s' has %zu value%s, not %zu", name, shape.count,
                    shape.count == 1 ? "" : "s", count);
    return ON_SHADER(shader, error, pipeline_get_uniform(&shader->pipeline, name, &shape, values, error));
}

void shoal_reset_uniforms(ShoalShader *shader)
{
    pipeline_reset_uniforms(&shader->pipeline);
    animation_forget(&shader->pipeline);
    filter_note_setting(shader, NULL);
}

bool shoal_set_channel(ShoalShader *shader, const ShoalChannel *given, ShoalError *error)
{
    if (!given->name)
        return fail(of_kind(ARGUMENT, error), "a channel needs a name");
    /* Of two with one name, the later is the one that is bound. */
    for (size_t i = shader->options.channel_count; i-- > 0;) {
        ShoalChannel *channel = (ShoalChannel *)&shader->options.channels[i];
        if (strcmp(channel->name, given->name) != 0 || channel->path)
            continue;
        if (given->format != channel->format)
            return fail(of_kind(ARGUMENT, error), "channel %s was compiled for %s, and cannot change",
                        channel->name, channel->format == SHOAL_RGBA8 ? "bytes" : "floats");
        return CHECK_RESERVED(given, error) && ON_SHADER(shader, error,
                                                         shader_take_pixels(channel, given, error) &&
                                                             shader_reload_channel(shader, channel, error));
    }
    return fail(of_kind(ARGUMENT, error),
                "channel %s cannot be replaced, because the shader was not opened with pixels for it",
                given->name);
}

bool shoal_set_time(ShoalShader *shader, double time, ShoalError *error)
{
    if (!isfinite(time))
        return fail(of_kind(ARGUMENT, error), "the time must be finite");
    shader->pipeline.needs_restart |= time != shader->options.time;
    shader->options.time = time;
    return true;
}

void shoal_set_mouse(ShoalShader *shader, double x, double y, bool down)
{
    controls_set_mouse(&shader->pipeline.controls, x, y, down, shader->pipeline.next_frame);
}

void shoal_set_key(ShoalShader *shader, uint8_t key, bool down)
{
    controls_set_key(&shader->pipeline.controls, key, down, shader->pipeline.next_frame);
}

bool shoal_resize(ShoalShader *shader, uint32_t width, uint32_t height, ShoalError *error)
{
    return shader_check_size(width, height, error) &&
           ON_SHADER(shader, error, pipeline_resize(&shader->pipeline, width, height, error));
}

bool shoal_seek(ShoalShader *shader, uint32_t frame, ShoalError *error)
{
    return ON_SHADER(shader, error, pipeline_seek(&shader->pipeline, frame, error));
}

bool shoal_step(ShoalShader *shader, double time, ShoalError *error)
{
    if (!isfinite(time))
        return fail(of_kind(ARGUMENT, error), "the time must be finite");
    return ON_SHADER(shader, error, pipeline_step(&shader->pipeline, time, error));
}

bool shoal_draw(ShoalShader *shader, const ShoalRows *rows, ShoalError *error)
{
    Pipeline *pipeline = &shader->pipeline;
    ShoalRows band = *rows;
    size_t packed = (size_t)pipeline->width * (shader->options.format == SHOAL_RGBA8 ? 4 : 16);
    if (band.first >= pipeline->height || band.count > pipeline->height - band.first)
        return fail(of_kind(ARGUMENT, error), "%u rows from row %u do not lie within the picture's %u",
                    band.count, band.first, pipeline->height);
    if (band.stride && (band.stride < packed || band.stride % 4))
        return fail(of_kind(ARGUMENT, error),
                    "a stride must be a multiple of 4 and at least a row's %zu bytes, not %zu", packed,
                    band.stride);
    if (!band.pixels && shader->options.device != SHOAL_DEVICE_GL)
        return fail(of_kind(ARGUMENT, error), "the rows have no pixels to be drawn into");
    band.count = band.count ? band.count : pipeline->height - band.first;
    band.stride = band.stride ? band.stride : packed;
    return ON_SHADER(shader, error, pipeline_draw(pipeline, &band, error));
}

bool shoal_sound(ShoalShader *shader, uint32_t first, uint32_t count, float *samples, ShoalError *error)
{
    if ((uint64_t)first + count > INT32_MAX)
        return fail(of_kind(LIMIT, error), "sound is limited to the first %d samples, about 13 hours",
                    INT32_MAX);
    return ON_SHADER(shader, error, pipeline_sound(&shader->pipeline, first, count, samples, error));
}

bool shoal_render(ShoalShader *shader, ShoalWriter *writer, const ShoalRenderOptions *options,
                  ShoalError *error)
{
    if (options && (!(options->duration >= 0) || (options->duration > 0 && options->frame_count)))
        return fail(of_kind(ARGUMENT, error),
                    "the length must be a count of frames or a positive duration, and not both");
    return CHECK_RESERVED(options, error) &&
           SHELTER(NULL, error,
                   shader_render(shader, writer, options ? options : &(ShoalRenderOptions){0}, error));
}

char *shoal_export_ir(ShoalShader *shader, ShoalError *error)
{
    if (shader->options.device > SHOAL_DEVICE_INTERP) {
        fail(of_kind(UNSUPPORTED, error), "the %s device has no IR; use cpu or interp",
             shader->options.device == SHOAL_DEVICE_GL ? "gl" : "mncore2");
        return NULL;
    }
    Text text = {.arena = &(Arena){0}};
    return text_release(&text,
                        shoal_check(shader, error) &&
                            FROM_SHADER(shader, text.arena, error, shader_print_ir(shader, &text)),
                        error);
}
