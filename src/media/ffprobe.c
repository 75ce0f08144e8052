/* Asking ffprobe what a file holds. */
#include "base/format.h"
#include "media/ffmpeg.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *ask(const char *path, const char *question, ShoalError *error)
{
    FfmpegCommand command = ffmpeg_command("ffprobe", path);
    ffmpeg_add(&command, "-of json %s", question);
    ffmpeg_add_input(&command);
    FileContents answer;
    if (!ffmpeg_collect(&command, 16 << 20, &answer, error))
        return NULL;
    json_t *root = json_loadb((const char *)answer.bytes, answer.size, 0, NULL);
    free(answer.bytes);
    if (!root)
        fail_file(of_kind(SYSTEM, error), path, "cannot understand what ffprobe says of this file");
    return root;
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* ffprobe writes some numbers as strings, and always with a point, whatever the locale. */
static double number_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_string(value) ? format_read_double(json_string_value(value), NULL)
                                 : json_number_value(value);
}

static uint32_t count_of(const json_t *object, const char *key)
{
    return (uint32_t)fmin(fmax(number_of(object, key), 0), INT32_MAX);
}

static bool take_rate(const char *fraction, MediaFacts *facts)
{
    Ratio rate = ratio_read(fraction);
    if (!rate.numerator || rate.numerator > 240ULL * rate.denominator)
        return false;
    facts->rate = rate;
    return true;
}

static bool is_on_its_side(const json_t *stream)
{
    const json_t *list = json_object_get(stream, "side_data_list");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (fabs(fmod(fabs(number_of(json_array_get(list, i), "rotation")), 180) - 90) < 1)
            return true;
    return false;
}

/* Matroska gives a stream's length only in a tag; the container's covers the sound too. */
static double duration_of(const json_t *stream, const json_t *format)
{
    if (number_of(stream, "duration") > 0)
        return number_of(stream, "duration");
    const char *clock = text_of(json_object_get(stream, "tags"), "DURATION");
    if (strlen(clock) < sizeof "00:00:00.000" - 1)
        return number_of(format, "duration");
    char milliseconds[4] = {clock[9], clock[10], clock[11]};
    long seconds = 3600 * (strtol(clock, NULL, 10) % 100) + 60 * (strtol(clock + 3, NULL, 10) % 60) +
                   strtol(clock + 6, NULL, 10) % 60;
    return (double)seconds + 0.001 * (double)strtol(milliseconds, NULL, 10) - number_of(stream, "start_time");
}

static void describe_frames(const json_t *stream, MediaFacts *facts)
{
    const char *layout = text_of(stream, "pix_fmt"), *codec = text_of(stream, "codec_name");
    FrameFormat *format = &facts->format;
    *format = frame_format_named(layout);
    facts->is_jpeg = format->tags.range;
    format->width = facts->width;
    format->height = facts->height;
    format->tags = frame_tags_named(
        text_of(stream, "color_space"), text_of(stream, "color_primaries"), text_of(stream, "color_transfer"),
        facts->is_jpeg ? "pc" : text_of(stream, "color_range"), text_of(stream, "chroma_location"));
    format->matrix = format->tags.matrix ? format->tags.matrix
                     : facts->is_jpeg && strstr(codec, "jpeg")
                         ? "bt470bg"
                         : frame_guess_matrix(count_of(stream, "width"), count_of(stream, "height"));
    format->aspect = ratio_read(text_of(stream, "sample_aspect_ratio"));
    if (is_on_its_side(stream)) {
        format->aspect = (Ratio){format->aspect.denominator, format->aspect.numerator};
        format->shift_x = format->shift_y;
    }
    /* WebM keeps alpha in a second stream of its own, which ffmpeg's own decoders pass over. */
    const json_t *tags = json_object_get(stream, "tags");
    if ((number_of(tags, "alpha_mode") == 1 || number_of(tags, "ALPHA_MODE") == 1) &&
        format->model == FRAME_YUV && (strcmp(codec, "vp9") == 0 || strcmp(codec, "vp8") == 0)) {
        facts->decoder = strcmp(codec, "vp9") == 0 ? "libvpx-vp9" : "libvpx";
        format->has_alpha = true;
    }
    facts->may_be_opaque = strcmp(codec, "gif") == 0 || strcmp(layout, "pal8") == 0;
    facts->is_interlaced = strlen(text_of(stream, "field_order")) == strlen("tt");
}

static void describe_sound(const json_t *stream, MediaFacts *facts)
{
    const char *codec = text_of(stream, "codec_name");
    if (!facts->has_sound) {
        snprintf(facts->sound_codec, sizeof facts->sound_codec, "%s", codec);
        facts->channels = count_of(stream, "channels");
        facts->sound_start = number_of(stream, "start_time");
    }
    if (strcmp(codec, facts->sound_codec) != 0)
        facts->sound_codec[0] = 0;
    facts->has_more_sounds = facts->has_sound;
    facts->has_sound = true;
}

static void describe_video(const json_t *stream, const json_t *format, MediaFacts *facts)
{
    const char *container = text_of(format, "format_name");
    bool still = strstr(container, "_pipe") || strcmp(container, "image2") == 0 ||
                 strcmp(container, "ico") == 0 || number_of(stream, "nb_frames") == 1;
    bool turned = is_on_its_side(stream);
    facts->kind = still ? MEDIA_PICTURE : MEDIA_VIDEO;
    facts->indexed = strstr(container, "mp4") || strstr(container, "matroska");
    /* AVIF and HEIF pictures share MP4's container. */
    const char *brands = text_of(json_object_get(format, "tags"), "compatible_brands");
    facts->is_short_clip =
        still && (strcmp(container, "avi") == 0 || (strstr(container, "mp4") && !strstr(brands, "mif1")));
    double size = number_of(format, "size");
    facts->is_cut_off =
        strcmp(container, "mpegts") == 0 && fmod(size, 188) > 0 && fmod(size, 192) > 0 && fmod(size, 204) > 0;
    facts->stream = (int)count_of(stream, "index");
    facts->floats = strstr(text_of(stream, "pix_fmt"), "f32") != NULL;
    facts->width = count_of(stream, turned ? "height" : "width");
    facts->height = count_of(stream, turned ? "width" : "height");
    if (!take_rate(text_of(stream, "r_frame_rate"), facts) &&
        !take_rate(text_of(stream, "avg_frame_rate"), facts))
        take_rate("60/1", facts);
    describe_frames(stream, facts);
    Ratio tick = ratio_read(text_of(stream, "time_base"));
    facts->tick_seconds = tick.numerator ? (double)tick.numerator / tick.denominator : 0;
    facts->average_rate = ratio_read(text_of(stream, "avg_frame_rate"));
    facts->start = number_of(stream, "start_time");
    facts->duration = duration_of(stream, format);
    double frames = facts->duration * facts->rate.numerator / facts->rate.denominator;
    /* An MPEG program stream states no length, and ffprobe's estimate can be out by half. */
    facts->frame_count = strcmp(container, "mpeg") == 0 ? 0 : (uint64_t)llround(fmin(fmax(frames, 0), 1e12));
    facts->is_even = strstr(container, "mp4") && fabs(number_of(stream, "nb_frames") - frames) < 0.01 &&
                     facts->average_rate.numerator == facts->rate.numerator &&
                     facts->average_rate.denominator == facts->rate.denominator && facts->tick_seconds > 0;
}

static bool describe(const json_t *root, const char *path, MediaFacts *facts, ShoalError *error)
{
    const json_t *format = json_object_get(root, "format"), *streams = json_object_get(root, "streams");
    /* These name other files, or draw text as video. */
    static const char *const refused[] = {"hls", "dash", "concat", "imf", "tty"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (strcmp(text_of(format, "format_name"), refused[i]) == 0)
            return fail_file(error, path, "this is a playlist or text, not a picture, a video or a sound");

    *facts = (MediaFacts){.kind = MEDIA_AUDIO};
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i);
        bool cover = number_of(json_object_get(stream, "disposition"), "attached_pic") != 0;
        facts->has_subtitles |= strcmp(text_of(stream, "codec_type"), "subtitle") == 0;
        if (strcmp(text_of(stream, "codec_type"), "audio") == 0)
            describe_sound(stream, facts);
        if (strcmp(text_of(stream, "codec_type"), "video") == 0 && !cover && facts->kind == MEDIA_AUDIO)
            describe_video(stream, format, facts);
    }
    if (facts->kind == MEDIA_AUDIO) {
        facts->start = facts->sound_start;
        facts->duration = number_of(format, "duration");
        return facts->has_sound || fail_file(error, path, "the file holds no picture, video or sound");
    }
    return (facts->width && facts->height) ||
           fail_file(error, path, "the file is damaged, or ffmpeg cannot decode it");
}

/* For a video that does not state its length, such as a recording of a stream. */
static bool count_frames(const char *path, MediaFacts *facts, ShoalError *error)
{
    char question[128];
    snprintf(question, sizeof question,
             "-select_streams %d -count_packets -show_entries stream=nb_read_packets", facts->stream);
    json_t *root = ask(path, question, error);
    if (!root)
        return false;
    double packets = number_of(json_array_get(json_object_get(root, "streams"), 0), "nb_read_packets");
    facts->frame_count = (uint64_t)fmin(fmax(packets, 1), 1e12);
    json_decref(root);
    return true;
}

bool ffmpeg_probe(const char *path, MediaFacts *facts, ShoalError *error)
{
    ShoalError cause = {0};
    json_t *root =
        ask(path, "-show_streams -show_entries format=format_name,duration,size:format_tags", &cause);
    if (!root && strstr(cause.message, "Invalid data found"))
        return fail_file(error, path, "the file is damaged, or is not a picture, a video or a sound");
    if (!root)
        return fail_file(error_of_kind((ShoalErrorKind)cause.kind, error), path, "%s", cause.message);
    bool ok = describe(root, path, facts, error);
    json_decref(root);
    return ok && (facts->kind != MEDIA_VIDEO || facts->frame_count || count_frames(path, facts, error));
}
