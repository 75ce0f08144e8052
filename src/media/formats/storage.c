/* How a video's frames are stored: in which planes, with which tags, and what that loses of the original.
 *
 * An original's YUV stays in its own matrix and range, so that an unchanged pixel gets its samples back. RGB
 * becomes BT.709, where the format has no RGB of its own. */
#include "media/formats/formats.h"

#include <string.h>

#define WARN(encoder, ...) \
    list_push(&(encoder)->arena, &(encoder)->warnings, arena_format(&(encoder)->arena, __VA_ARGS__))

static bool is(const ShoalOutputFormat *format, const char *extension)
{
    return strcmp(format->extension, extension) == 0;
}

const char *encoder_option(const Encoder *encoder, const char *const *names)
{
    const ShoalWriterOptions *options = &encoder->options;
    for (size_t i = options->encoder_option_count; i-- > 1;)
        for (const char *const *name = names; *name; name++)
            if (strcmp(options->encoder_options[i - 1], *name) == 0)
                return options->encoder_options[i];
    return NULL;
}

static void choose_planes(Encoder *encoder, const ShoalOutputFormat *format)
{
    const FrameFormat *original = &encoder->original.format;
    const ShoalWriterOptions *options = &encoder->options;
    FrameFormat *frame = &encoder->frame;
    bool was_yuv = original->model == FRAME_YUV, is_delivery = is(format, "mp4") || is(format, "webm");
    *frame = (FrameFormat){
        .model = FRAME_YUV, .depth = options->depth, .shift_x = 1, .shift_y = 1, .has_alpha = options->alpha};
    if (is(format, "gif") || (!was_yuv && (is(format, "mkv") || (is_delivery && options->depth == 8)))) {
        /* For MP4 and WebM, ffmpeg makes the planes. */
        *frame = (FrameFormat){.model = options->depth == 8 ? FRAME_RGBA : FRAME_GBR,
                               .depth = options->depth,
                               .has_alpha = options->alpha};
    } else if (is(format, "mov")) {
        frame->shift_x = !options->alpha && !(was_yuv && !original->shift_x);
        frame->shift_y = 0;
    } else if (was_yuv && !is_delivery) {
        frame->shift_x = original->shift_x;
        frame->shift_y = original->shift_y;
    } else if (is(format, "mp4") && (options->width % 2 || options->height % 2)) {
        frame->shift_x = frame->shift_y = 0;
        WARN(encoder,
             "an MP4 of %ux%u needs 4:4:4 samples for its odd side, which browsers and phones may not play",
             options->width, options->height);
    } else if (is(format, "webm") && options->alpha && frame->depth > 8) {
        frame->depth = 8;
    }
}

/* The user's -pix_fmt is made here where it can be, so that nothing is lost on the way to it. */
static void take_pixel_format(Encoder *encoder)
{
    const char *name = encoder_option(encoder, (const char *const[]){"-pix_fmt", "-pix_fmt:v", NULL});
    FrameFormat asked = frame_format_named(name ? name : "");
    if (asked.model == FRAME_RGBA && encoder->has_floats)
        asked = (FrameFormat){.model = FRAME_GBR, .depth = 8};
    asked.has_alpha = encoder->options.alpha;
    if (name && asked.model != FRAME_GREY)
        encoder->frame = asked;
}

static void choose_tags(Encoder *encoder, const ShoalOutputFormat *format)
{
    const FrameFormat *original = &encoder->original.format;
    FrameFormat *frame = &encoder->frame;
    const char *guess = frame_guess_matrix(frame->width, frame->height), *asked_range = frame->tags.range;
    if (original->model == FRAME_YUV) {
        frame->tags = original->tags;
        frame->matrix = original->matrix;
        /* A guess that was right for the original may be wrong for another size. */
        if (!frame->tags.matrix && !frame_same_matrix(frame->matrix, guess))
            frame->tags.matrix = frame->matrix;
        if (frame->shift_x != original->shift_x)
            frame->tags.siting = SITING_CENTRE;
    } else {
        bool is_wide = original->tags.primaries && strcmp(original->tags.primaries, "bt2020") == 0;
        frame->matrix = is_wide ? "bt2020nc" : is(format, "y4m") ? guess : "bt709";
        frame->tags = (ColourTags){
            frame->matrix, original->tags.primaries ? original->tags.primaries : "bt709",
            original->tags.transfer ? original->tags.transfer : "iec61966-2-1", "tv", SITING_CENTRE};
    }
    if (asked_range || is(format, "mov"))
        frame->tags.range = asked_range ? asked_range : "tv";
    if (is(format, "y4m") && !frame_same_matrix(frame->matrix, guess))
        WARN(encoder, "Y4M cannot say that its matrix is %s, and at this size players will take it for %s",
             frame->matrix, guess);
}

static void warn_of_losses(Encoder *encoder, const ShoalOutputFormat *format)
{
    const FrameFormat *original = &encoder->original.format;
    const SoundFile *sounds = encoder->original.sound.files;
    bool is_video = format->kind == SHOAL_OUTPUT_VIDEO, has_tags = is_video && format->sound;
    bool is_one_picture = format->kind == SHOAL_OUTPUT_PICTURE;
    const char *extension = format->extension;
    uint32_t width = encoder->options.width, height = encoder->options.height;
    if (encoder->original.is_filtered && is(format, "mp4") && encoder->frame.model == FRAME_RGBA &&
        (width % 2 || height % 2))
        WARN(encoder, "players need an MP4's sides to be even, so the edge is repeated to make %ux%u",
             width + width % 2, height + height % 2);
    if (frame_hdr_name(original) && !has_tags)
        WARN(encoder, "the clip is HDR (%s), which a .%s file cannot say, so it will look washed out",
             frame_hdr_name(original), extension);
    if (original->has_alpha && !format->alpha)
        WARN(encoder, "a .%s file has no alpha channel, so the input's transparency is lost", extension);
    if (original->depth > 8 && is_video && encoder->frame.depth == 8 && !encoder->has_asked_depth)
        WARN(encoder, "this .%s file keeps 8 of the input's %u bits", extension, original->depth);
    if ((sounds[0].path || sounds[1].path) && !format->sound && !is_one_picture)
        WARN(encoder,
             "a .%s file cannot hold sound, so it is left out; ShoalWriterOptions.mute says that this is "
             "meant",
             extension);
    if (encoder->times && !is_one_picture && !has_tags)
        WARN(encoder,
             "the clip's frames are unevenly spaced, which .%s files cannot keep; "
             "ShoalOptions.fps repeats and drops frames to even them out",
             extension);
    if (original->aspect.numerator != original->aspect.denominator && (!is_video || is(format, "gif")))
        WARN(encoder,
             "the clip's pixels are not square (%u:%u), so a .%s file will look stretched; "
             "ShoalOptions.width can give it the size %ux%u",
             original->aspect.numerator, original->aspect.denominator, extension,
             (uint32_t)((double)original->width * original->aspect.numerator / original->aspect.denominator +
                        0.5),
             original->height);
}

/* At another size, the pixels keep their shape, unless they were made square by it. */
static Ratio choose_aspect(const FrameFormat *original, uint32_t width, uint32_t height)
{
    if (!original->aspect.numerator)
        return original->aspect;
    double shown = (double)original->width * original->aspect.numerator / original->aspect.denominator;
    double excess = width * (double)original->height / height - shown;
    bool is_resized = (uint64_t)width * original->height != (uint64_t)height * original->width;
    return is_resized && excess > -0.01 * shown && excess < 0.01 * shown ? (Ratio){1, 1} : original->aspect;
}

void storage_choose(Encoder *encoder, const ShoalOutputFormat *format)
{
    FrameFormat *frame = &encoder->frame, *original = &encoder->original.format;
    original->aspect = choose_aspect(original, encoder->options.width, encoder->options.height);
    if (format->kind == SHOAL_OUTPUT_VIDEO) {
        choose_planes(encoder, format);
        take_pixel_format(encoder);
        frame->width = encoder->options.width;
        frame->height = encoder->options.height;
        frame->aspect = original->aspect;
        choose_tags(encoder, format);
    }
    warn_of_losses(encoder, format);
}
