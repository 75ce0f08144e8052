/* A shader into a writer. It draws in bands, so memory follows the band and not the picture. */
#include "runtime/shader.h"

#include "media/writer.h"
#include "os/cancel.h"
#include "os/file.h"
#include "runtime/animation.h"
#include "runtime/filter.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

typedef struct {
    ShoalShader *shader;
    ShoalWriter *writer;
    const ShoalRenderOptions *options;
    ShoalInfo info;
    uint32_t first, count; /* of the frames; the count is 0 where only a stream's end will tell */
    uint32_t limit;        /* a filter may find more frames than it expected, up to so many */
    ShoalError *error;
} Render;

/* A still has small bands, so that encoding starts early. Later frames overlap the encoding of earlier ones
 * anyway, and larger bands keep the threads busier. */
enum {
    STILL_BAND_PIXELS = 1 << 18,
    MOVING_BAND_BYTES = 1 << 23,
    THREAD_BAND_BYTES = 1 << 19,
    BAND_ALIGNMENT = 8,
    SOUND_BLOCK = 1 << 17
};

static uint32_t band_height(const Render *render, size_t row_size)
{
    size_t rows = render->count != 1 ? MOVING_BAND_BYTES / row_size : STILL_BAND_PIXELS / render->info.width;
    /* A filter is often so quick that what matters is for a band to stay in the threads' caches. */
    const ShoalShader *shader = render->shader;
    if (shader->footage.count && shader->options.device == SHOAL_DEVICE_CPU)
        rows = MIN(rows, (size_t)pool_threads(shader->pipeline.pool) * THREAD_BAND_BYTES / row_size);
    rows = rows < BAND_ALIGNMENT ? BAND_ALIGNMENT : rows - rows % BAND_ALIGNMENT;
    return rows < render->info.height ? (uint32_t)rows : render->info.height;
}

static void tell_progress(const Render *render, bool is_sound, double done, double total)
{
    if (render->options->on_progress)
        render->options->on_progress(render->options->user, is_sound, done, total);
}

/* `done` counts frames from 0, with a fraction. Those before the first count only if they have to run. */
static void tell_frames(const Render *render, double done)
{
    uint32_t start = render->info.has_feedback ? 0 : render->first;
    tell_progress(render, false, done - start, render->count ? render->first + render->count - start : 0);
}

static bool seek(const Render *render, uint32_t frame)
{
    ShoalShader *shader = render->shader;
    return shader_enter(shader, render->error) &&
           shader_leave(shader, pipeline_seek(&shader->pipeline, frame, render->error), render->error);
}

static void warn(const Render *render, const char *message)
{
    Project *project = &render->shader->project;
    project_note(project, &project->warnings, message);
}

static bool has_visible_pixel(const Render *render, const ShoalRows *rows)
{
    bool has_bytes = render->shader->options.format == SHOAL_RGBA8;
    for (size_t i = 3; i < (size_t)4 * render->info.width * rows->count; i += 4)
        if (has_bytes ? ((const uint8_t *)rows->pixels)[i] != 0 : ((const float *)rows->pixels)[i] > 0)
            return true;
    return false;
}

static bool write_frame(const Render *render, uint32_t frame, ShoalRows rows, bool *is_visible)
{
    ShoalShader *shader = render->shader;
    if (!seek(render, frame))
        return false;
    bool rounds = shader->options.format == SHOAL_RGBA32F && !writer_format(render->writer)->floats;
    /* The odd band goes at the top, because tiles are laid from the bottom. */
    uint32_t height = render->info.height, band = rows.count;
    for (rows.count = (height - 1) % band + 1; rows.first < height;
         rows.first += rows.count, rows.count = band) {
        if (!shader_enter(shader, render->error) ||
            !shader_leave(shader, pipeline_draw(&shader->pipeline, &rows, render->error), render->error))
            return false;
        *is_visible = *is_visible || has_visible_pixel(render, &rows);
        if (rounds)
            picture_floats_to_bytes(rows.pixels, (size_t)4 * render->info.width * rows.count);
        if (!writer_add_rows(render->writer, rows.pixels, rows.count, shader->pipeline.pool, render->error))
            return false;
        tell_frames(render, frame + (double)(rows.first + rows.count) / height);
    }
    return true;
}

/* Runs the frames that feedback needs before the first. One seek would too, but without telling progress. */
static bool catch_up(const Render *render)
{
    const Pipeline *pipeline = &render->shader->pipeline;
    bool resumes = !pipeline->needs_restart && pipeline->next_frame <= render->first;
    uint32_t frame = !pipeline->has_feedback ? render->first : resumes ? (uint32_t)pipeline->next_frame : 0;
    tell_frames(render, pipeline->has_feedback ? 0 : frame);
    for (; frame < render->first; frame++) {
        if (!seek(render, frame))
            return false;
        tell_frames(render, frame + 1);
    }
    return true;
}

static bool fail_past_end(const Render *render)
{
    return fail(of_kind(ARGUMENT, render->error), "there is no frame %u, since the input ends before it",
                render->first);
}

/* Whether a frame is to be written. A filter stops where its input does. */
static bool goes_on(const Render *render, uint32_t frame)
{
    ShoalShader *shader = render->shader;
    bool exists = frame - render->first < render->limit;
    if (!exists || !shader->footage.count)
        return exists;
    return cancel_check(shader->options.cancel, render->error) &&
           footage_reach(&shader->footage, frame, &exists, render->error) &&
           (exists || (frame == render->first && fail_past_end(render)));
}

static bool write_frames(const Render *render)
{
    size_t row_size = (size_t)render->info.width * (render->shader->options.format == SHOAL_RGBA8 ? 4 : 16);
    uint32_t band = band_height(render, row_size);
    void *pixels = malloc(band * row_size);
    bool ok = pixels ? catch_up(render)
                     : fail(of_kind(MEMORY, render->error), "not enough memory for a band of the picture");
    /* A filter keeps alpha unasked, and many shaders were written for hosts that ignore it. */
    bool is_visible = !render->shader->footage.count || !render->shader->options.alpha;
    for (uint32_t frame = render->first; ok && goes_on(render, frame); frame++)
        ok = write_frame(render, frame, (ShoalRows){.pixels = pixels, .stride = row_size, .count = band},
                         &is_visible);
    free(pixels);
    if (ok && !is_visible) {
        warn(render, "every pixel is transparent: alpha is kept, and the shader leaves it at 0");
        ok = shader_tell(render->shader, render->error);
    }
    return ok && !render->error->failed;
}

/* The sound follows the picture's clock, and is silent while that is negative. */
static bool write_sound(const Render *render, double seconds)
{
    ShoalShader *shader = render->shader;
    const ShoalOptions *clock = &shader->options;
    if (!render->count)
        return fail(
            of_kind(ARGUMENT, render->error),
            "a Sound pass needs a length, which a stream does not tell; give ShoalOptions.duration, or "
            "ShoalWriterOptions.mute");
    double start = round((clock->time + render->first / clock->fps) * SHOAL_SAMPLE_RATE);
    double length = fmax(round(seconds * SHOAL_SAMPLE_RATE), 1);
    if (start + length > INT32_MAX || start < INT32_MIN)
        return fail_file(of_kind(LIMIT, render->error), render->shader->project.name,
                         "sound is limited to the first %d seconds of the clock",
                         INT32_MAX / SHOAL_SAMPLE_RATE);
    float *samples = malloc(sizeof(float[SOUND_BLOCK][2]));
    bool ok = samples || fail(of_kind(MEMORY, render->error), "not enough memory for the sound");
    tell_progress(render, true, 0, length);
    for (int64_t at = (int64_t)start, end = (int64_t)(start + length); samples && ok && at < end;) {
        int64_t left = (at < 0 && end > 0 ? 0 : end) - at;
        uint32_t count = left < SOUND_BLOCK ? (uint32_t)left : SOUND_BLOCK;
        if (at < 0)
            memset(samples, 0, sizeof(float[SOUND_BLOCK][2]));
        else
            ok = shader_enter(shader, render->error) &&
                 shader_leave(shader,
                              pipeline_sound(&shader->pipeline, (uint32_t)at, count, samples, render->error),
                              render->error);
        ok = ok && shoal_writer_add_sound(render->writer, samples, count, render->error);
        at += count;
        tell_progress(render, true, (double)at - start, length);
    }
    free(samples);
    return ok;
}

static bool choose_frames(Render *render)
{
    const ShoalRenderOptions *options = render->options;
    double count = options->frame_count ? options->frame_count
                                        : fmax(round(options->duration * render->shader->options.fps), 1);
    render->first = writer_options(render->writer)->first_frame;
    if (render->first + count > INT32_MAX)
        return fail(of_kind(LIMIT, render->error), "the last frame is beyond the limit of %d", INT32_MAX);
    render->count = render->limit = (uint32_t)count;
    return true;
}

/* By default, a filter writes the rest of its input. */
static bool follow_inputs(Render *render)
{
    Footage *footage = &render->shader->footage;
    Arena *arena = &render->shader->arena;
    bool is_asked = render->options->frame_count || render->options->duration > 0;
    bool moves = footage->leader || footage->joins || footage->duration > 0;
    bool holds_one = !writer_takes_many(render->writer);
    if (footage->joins && !footage->leader && footage->duration <= 0) {
        if (holds_one && !is_asked)
            return fail(
                of_kind(ARGUMENT, render->error),
                "one picture of a transition needs its '%s', from 0 to 1; give it with shoal_set_uniform()",
                render->shader->project.progress);
        if (render->count > 1 && !render->first)
            footage->duration = footage_time(footage, render->count);
    }
    if (!moves && !is_asked && writer_format(render->writer)->kind == SHOAL_OUTPUT_VIDEO)
        return fail(
            of_kind(ARGUMENT, render->error),
            "a video of stills needs a length: ShoalOptions.duration or ShoalRenderOptions.frame_count");
    uint64_t length = footage_length(footage), left = MIN(length, INT32_MAX) - render->first;
    if (!footage_check(footage, render->error) ||
        (length && render->first >= length && !fail_past_end(render)))
        return false;
    if (!is_asked && holds_one && moves && length != 1)
        warn(render,
             "the file holds one picture, so it gets the first frame; ShoalWriterOptions.first_frame picks "
             "another, and a name such as f%04d.png takes them all");
    if (!is_asked && !holds_one && moves) {
        render->count = length ? (uint32_t)left : 0;
        render->limit = INT32_MAX - render->first;
    }
    double seconds = footage_time(footage, length);
    if (length &&
        (render->count > left || (!footage->joins && footage->duration > seconds + 1 / render->info.fps)))
        warn(render, arena_format(arena, "the input ends sooner than was asked, after %llu frames",
                                  (unsigned long long)length));
    if (length)
        render->count = (uint32_t)MIN(render->count, left);
    return true;
}

static bool spares_sources(const Render *render)
{
    Project *project = &render->shader->project;
    project_list_files(project);
    const char *sound = writer_options(render->writer)->sound_file;
    ShoalOutput output = {writer_path(render->writer), writer_format(render->writer),
                          .first_frame = footage_first_number(&render->shader->footage) + render->first,
                          .frame_count = render->count};
    return shoal_check_output(&output, project->files.items, project->files.count, render->error) &&
           shoal_check_output(&output, &sound, sound != NULL, render->error);
}

static bool check_picture(const Render *render)
{
    const ShoalWriterOptions *writing = writer_options(render->writer);
    const ShoalOutputFormat *format = writer_format(render->writer);
    if (!render->info.has_image)
        return fail_file(of_kind(ARGUMENT, render->error), render->shader->project.name,
                         "there is only a Sound pass; write it to a .wav file");
    if (writing->width != render->info.width || writing->height != render->info.height)
        return fail(of_kind(ARGUMENT, render->error), "the shader is %ux%u, but the writer %ux%u",
                    render->info.width, render->info.height, writing->width, writing->height);
    return !format->floats || render->shader->options.format == SHOAL_RGBA32F ||
           fail(of_kind(ARGUMENT, render->error),
                "a .%s file holds floats, but the shader was compiled for bytes", format->extension);
}

bool shader_render(ShoalShader *shader, ShoalWriter *writer, const ShoalRenderOptions *options,
                   ShoalError *error)
{
    Render render = {shader, writer, options, shoal_info(shader), .error = error};
    if (!choose_frames(&render) || (shader->footage.count && !follow_inputs(&render)) ||
        !spares_sources(&render))
        return false;
    animation_span(&shader->pipeline, render.first, render.count);
    const ShoalOutputFormat *format = writer_format(writer);
    double seconds = render.count / shader->options.fps;
    if (format->kind != SHOAL_OUTPUT_SOUND)
        return check_picture(&render) &&
               filter_prepare_writer(shader, writer, render.first, render.count, error) &&
               (!render.info.has_sound || !format->sound || writer_has_track(writer) ||
                write_sound(&render, seconds)) &&
               (options->sound_only || write_frames(&render));
    if (!render.info.has_sound)
        return fail_file(of_kind(ARGUMENT, error), shader->project.name,
                         "there is no Sound pass (mainSound) to write");
    if (!options->frame_count)
        seconds = options->duration > 0 ? options->duration : SHOAL_SOUND_SECONDS;
    return write_sound(&render, seconds);
}
