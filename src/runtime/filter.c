#include "runtime/filter.h"

#include "ir/inputs.h"
#include "runtime/animation.h"

bool filter_open(ShoalShader *shader, ShoalError *error)
{
    if (!shader->options.input_count)
        return true;
    shader->project.footage = &shader->footage;
    return footage_open(&shader->footage, &shader->options, error);
}

bool filter_fit(ShoalShader *shader, ShoalError *error)
{
    const Project *project = &shader->project;
    if (project->width) {
        shader->options.width = project->width;
        shader->options.height = project->height;
    }
    return (project->width <= SHOAL_MAX_SIZE && project->height <= SHOAL_MAX_SIZE) ||
           fail_file(of_kind(LIMIT, error), project->name,
                     "a %ux%u picture is over the limit of %d pixels on a side", project->width,
                     project->height, SHOAL_MAX_SIZE);
}

void filter_note_setting(ShoalShader *shader, const char *uniform)
{
    const char *progress = shader->project.progress;
    if (progress && (!uniform || strcmp(uniform, progress) == 0))
        shader->footage.joins =
            !uniform && shader->footage.count >= 2 && !animation_sets(&shader->pipeline, progress);
}

void filter_keep_time(const Pipeline *pipeline, uint64_t frame, double *time, double *delta)
{
    const Footage *footage = pipeline->project->footage;
    if (!footage || !footage_is_uneven(footage))
        return;
    *time = footage_time(footage, frame);
    if (frame)
        *delta = *time - footage_time(footage, frame - 1);
}

bool filter_begin_frame(Pipeline *pipeline, uint32_t frame, ShoalError *error)
{
    Footage *footage = pipeline->project->footage;
    if (!footage || !footage->joins)
        return true;
    /* The shader may not read an input that is to be copied. */
    if (!footage_check(footage, error) || !footage_seek(footage, 0, frame, error) ||
        !footage_seek(footage, 1, frame, error))
        return false;
    double progress = footage_progress(footage, frame);
    return pipeline_set_uniform(pipeline, pipeline->project->progress, &progress, 1, error);
}

bool filter_copy_rows(Pipeline *pipeline, const ShoalRows *rows)
{
    Footage *footage = pipeline->project->footage;
    const ShoalOptions *options = pipeline->options;
    int input = footage && rows->pixels ? footage_shown_alone(footage, pipeline->moment.frame) : -1;
    if (input < 0)
        return false;
    Clip *clip = footage->inputs[input];
    const FrameFormat *format = &clip_info(clip)->format;
    if (format->width != pipeline->width || format->height != pipeline->height ||
        (format->depth > 8) != (options->format == SHOAL_RGBA32F) || (format->has_alpha && !options->alpha))
        return false;
    const Picture *picture = clip_picture(clip, PART_RGBA, pipeline->pool, &(ShoalError){0});
    size_t size = format->width * texel_size(frame_texels(format));
    if (picture)
        copy_pixels(rows->pixels, (ptrdiff_t)rows->stride,
                    (const uint8_t *)picture->texels + rows->first * size, (ptrdiff_t)size, size,
                    rows->count);
    return picture;
}

static void warn(ShoalShader *shader, const char *message)
{
    project_note(&shader->project, &shader->project.warnings, arena_strdup(&shader->arena, message));
}

static void warn_of_inputs(ShoalShader *shader, const ShoalOutputFormat *format)
{
    const ClipInfo *first = footage_first(&shader->footage);
    if (!first)
        return;
    for (uint32_t i = 0; i < shader->footage.count; i++) {
        const ClipInfo *info = clip_info(shader->footage.inputs[i]);
        if (info->kind != MEDIA_AUDIO && !frame_hdr_name(&info->format) != !frame_hdr_name(&first->format))
            warn(shader, "one input is HDR and another is not; neither is converted, so one will look wrong");
    }
    if (first->facts.is_interlaced)
        warn(shader, "the clip is interlaced, but each frame is filtered whole and written as progressive");
    if (format->kind != SHOAL_OUTPUT_VIDEO)
        return;
    if (format->sound && frame_hdr_name(&first->format))
        warn(shader, "the clip's HDR colour tags are kept, but not any mastering display, light levels or "
                     "Dolby Vision data");
    if (first->facts.has_subtitles)
        warn(shader, "the clip's subtitles are left out");
}

bool filter_prepare_writer(ShoalShader *shader, ShoalWriter *writer, uint32_t first, uint32_t count,
                           ShoalError *error)
{
    const ShoalOptions *options = &shader->options;
    Original original = {.sound = {.start = first / options->fps, .length = count / options->fps}};
    if (shader->footage.count)
        original = footage_original(&shader->footage, first, count);
    /* A sound that is no clip's own follows the shader's clock, as the channel that plays it does. */
    if (options->time != 0 &&
        (!shader->footage.count ||
         (original.sound.files[0].path && original.sound.files[0].facts.kind == MEDIA_AUDIO))) {
        original.sound.start += options->time;
        original.sound.is_whole = false;
    }
    const Warnings *warnings = writer_follow(writer, &original, options->format == SHOAL_RGBA32F, error);
    for (uint32_t i = 0; warnings && i < warnings->count; i++)
        warn(shader, warnings->items[i]);
    const SoundFile *sounds = original.sound.files;
    if (original.sound.fade_length > 0 && writer_format(writer)->sound && !writer_options(writer)->mute &&
        (sounds[0].facts.has_more_sounds || sounds[1].facts.has_more_sounds))
        warn(shader, "a transition joins only the first sound track of each clip");
    warn_of_inputs(shader, writer_format(writer));
    return shader_tell(shader, error) && warnings;
}
