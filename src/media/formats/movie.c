/* MP4, WebM, QuickTime, Matroska and GIF: raw frames piped to the ffmpeg program.
 *
 * The same frames give the same bytes, whatever the number of cores: nothing dated or random is written,
 * and the encoders' thread counts are fixed. No setting holds back more than a few frames. */
#include "media/formats/formats.h"

#include "base/attempt.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum { TICKS_A_SECOND = 90000 }; /* of frames that have times of their own */

typedef struct {
    Arena arena;
    bool is_timed;
    uint64_t frames_done;
    int64_t next_tick; /* the earliest that the next frame may have */
} Movie;

static Movie *movie_of(const Encoder *encoder)
{
    return encoder->state;
}

static bool has_sound_file(const Encoder *encoder)
{
    return encoder->original.sound.files[0].path || encoder->original.sound.files[1].path;
}

/* Bare frames cannot carry times, so those that have them are wrapped in IVF, the simplest container that
 * ffmpeg reads. */
static FfmpegCommand describe_frames(Encoder *encoder, Ratio rate, bool is_timed)
{
    FfmpegCommand command = ffmpeg_command("ffmpeg", encoder->file->path);
    command.feed = true;
    movie_of(encoder)->is_timed = is_timed;
    char name[FRAME_NAME_SIZE];
    /* Sound as people have it has small faults, of which this would make errors. */
    if (!has_sound_file(encoder))
        ffmpeg_add(&command, "-xerror");
    if (is_timed)
        ffmpeg_add(&command, "-f ivf -c:v rawvideo -i pipe:0");
    else
        ffmpeg_add(&command, "-f rawvideo -pix_fmt %s -video_size %ux%u -framerate %u/%u -i pipe:0",
                   frame_format_name(&encoder->frame, name), encoder->options.width, encoder->options.height,
                   rate.numerator, rate.denominator);
    return command;
}

/* ffmpeg's four-byte name for a layout. */
static void name_layout(const FrameFormat *format, uint8_t code[4])
{
    static const uint8_t common[][4] = {"444P", "Y42B", "I420"};
    uint8_t chroma = format->shift_y ? 11 : format->shift_x ? 10 : 0;
    memcpy(code,
           (uint8_t[]){format->model == FRAME_YUV ? 'Y' : 'G', '3' + format->has_alpha, chroma,
                       (uint8_t)format->depth},
           4);
    if (format->model == FRAME_RGBA)
        memcpy(code, (uint8_t[]){'R', 'G', 'B', format->has_alpha ? 'A' : 0}, 4);
    else if (format->model == FRAME_YUV && format->depth == 8 && !format->has_alpha)
        memcpy(code, common[format->shift_x + format->shift_y], sizeof common[0]);
}

/* Current versions of ffmpeg take the tags from the frames, and ignore the encoder's options for them. */
static void describe_colours(Text *filters, const FrameFormat *format, bool is_yuv)
{
    const ColourTags *tags = &format->tags;
    const char *keys[] = {"color_primaries", "color_trc", "colorspace", "range"};
    const char *values[] = {tags->primaries, tags->transfer, is_yuv ? tags->matrix : "gbr",
                            is_yuv ? tags->range : "pc"};
    text_print(filters, "setparams=field_mode=prog");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (values[i])
            text_print(filters, ":%s=%s", keys[i], values[i]);
    if (format->aspect.numerator)
        text_print(filters, ",setsar=%u/%u:max=65535", format->aspect.numerator, format->aspect.denominator);
}

static bool is_user_filter(const char *word)
{
    return strcmp(word, "-vf") == 0 || strcmp(word, "-filter:v") == 0;
}

static bool start(Encoder *encoder, FfmpegCommand *command)
{
    ffmpeg_add(command, "-fflags +bitexact -flags +bitexact -y");
    /* Of two options with one name, the later counts. The user's filters have been added to ours. */
    const ShoalWriterOptions *options = &encoder->options;
    for (size_t i = 0; i < options->encoder_option_count; i++)
        if (is_user_filter(options->encoder_options[i]) && i + 1 < options->encoder_option_count)
            i++;
        else
            list_push(&command->arena, &command->words, options->encoder_options[i]);
    if (encoder->file->temporary[0]) {
        ffmpeg_add_file(command, encoder->file->temporary);
    } else {
        command->output = encoder->file->descriptor;
        ffmpeg_add(command, "pipe:1");
    }
    pthread_mutex_lock(encoder->lock);
    bool ok = SHELTER(NULL, encoder->error, ffmpeg_start(&encoder->process, command, encoder->error));
    pthread_mutex_unlock(encoder->lock);
    return ok;
}

static const char *user_filters(const Encoder *encoder)
{
    return encoder_option(encoder, (const char *const[]){"-vf", "-filter:v", NULL});
}

typedef struct {
    const char *codec;     /* and its settings */
    const char *layout;    /* that the codec is to be given RGBA in */
    bool needs_even_sides; /* for that layout */
    SoundCodecs sound;
    const char *container; /* and its settings */
} Recipe;

static bool begin_movie(Encoder *encoder, const Recipe *recipe)
{
    const FrameFormat *frame = &encoder->frame;
    FfmpegCommand command = describe_frames(encoder, encoder->original.rate, encoder->times);
    sound_track_add_inputs(&command, encoder);
    sound_track_add_output(&command, encoder, &recipe->sound);

    Text filters = {.arena = &command.arena};
    bool has_layout = encoder_option(encoder, (const char *const[]){"-pix_fmt", "-pix_fmt:v", NULL});
    bool converts = frame->model == FRAME_RGBA && !has_layout && recipe->layout[0] == 'y';
    /* The H.264 that every player accepts has even sides, so an odd one repeats its last pixel. */
    uint32_t right = frame->width % 2, bottom = frame->height % 2;
    if (converts && recipe->needs_even_sides && (right || bottom))
        text_print(&filters, "format=gbrp,pad=iw+%u:ih+%u,fillborders=right=%u:bottom=%u:mode=smear,", right,
                   bottom, right, bottom);
    /* Without full_chroma_inp, the last column of an odd width is mixed with whatever follows it in memory.
     */
    if (converts)
        text_print(
            &filters,
            "scale=out_color_matrix=%s:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,format=%s,",
            strcmp(frame->matrix, "bt2020nc") == 0 ? "bt2020" : frame->matrix, recipe->layout);
    describe_colours(&filters, frame, converts || frame->model == FRAME_YUV);
    if (user_filters(encoder))
        text_print(&filters, ",%s", user_filters(encoder));
    ffmpeg_add(&command, "-vf");
    list_push(&command.arena, &command.words, filters.data);

    /* Settings for one codec would be errors to another. */
    if (!encoder_option(encoder, (const char *const[]){"-c:v", "-codec:v", "-vcodec", NULL}))
        ffmpeg_add(&command, "%s", recipe->codec);
    if (frame->model == FRAME_YUV && frame->shift_x && frame->tags.siting)
        ffmpeg_add(&command, "-chroma_sample_location %s", frame_siting_name(frame->tags.siting));
    /* Otherwise current versions squeeze the full range into the narrow one for FFV1. */
    if (frame->model == FRAME_YUV && frame->tags.range && strcmp(frame->tags.range, "pc") == 0)
        ffmpeg_add(&command, "-color_range pc");
    if (encoder->times)
        ffmpeg_add(&command, "-fps_mode:v passthrough -enc_time_base:v 1/%d", TICKS_A_SECOND);
    ffmpeg_add(&command, "-f %s", recipe->container);
    return start(encoder, &command);
}

static const char *quicktime_container(Encoder *encoder, const char *name)
{
    return arena_format(&movie_of(encoder)->arena, "%s -movflags %s", name,
                        encoder->file->temporary[0] ? "+faststart" : "+frag_keyframe+empty_moov");
}

static bool begin_mp4(Encoder *encoder)
{
    /* With frames that are coded out of order, a file of uneven times would state too short a length. */
    const char *codec =
        arena_format(&movie_of(encoder)->arena, "-c:v libx264 -preset veryfast -crf %u -threads 4%s",
                     51 - encoder->options.quality * 39 / 100, encoder->times ? " -bf 0" : "");
    return begin_movie(encoder, &(Recipe){codec,
                                          "yuv420p",
                                          true,
                                          {"-c:a aac -b:a 192k", " aac mp3 ac3 eac3 alac "},
                                          quicktime_container(encoder, "mp4")});
}

static bool begin_webm(Encoder *encoder)
{
    const char *codec = arena_format(&movie_of(encoder)->arena,
                                     "-c:v libvpx-vp9 -b:v 0 -crf %u -cpu-used 5 -threads 4 -row-mt 1",
                                     63 - encoder->options.quality * 46 / 100);
    return begin_movie(encoder, &(Recipe){codec,
                                          encoder->options.alpha ? "yuva420p" : "yuv420p",
                                          false,
                                          {"-c:a libopus -b:a 160k", " opus vorbis "},
                                          "webm"});
}

static bool begin_mov(Encoder *encoder)
{
    const char *codec = encoder->frame.shift_x ? "-c:v prores_ks -profile:v hq -vendor apl0"
                                               : "-c:v prores_ks -profile:v 4444 -vendor apl0";
    return begin_movie(encoder,
                       &(Recipe){codec,
                                 "",
                                 false,
                                 {"-c:a pcm_s24le", " aac alac ac3 pcm_s16le pcm_s16be pcm_s24le pcm_s24be "},
                                 quicktime_container(encoder, "mov")});
}

/* AAC and MP3 are not copied, since Matroska would delay the picture by their run-up. */
static bool begin_mkv(Encoder *encoder)
{
    return begin_movie(
        encoder,
        &(Recipe){"-c:v ffv1 -level 3",
                  "",
                  false,
                  {"-c:a flac", " flac opus vorbis ac3 eac3 dts truehd pcm_s16le pcm_s24le pcm_f32le "},
                  "matroska"});
}

/* Each frame has its own palette, because choosing one for all would keep every frame in memory. Browsers
 * take a delay below a fiftieth of a second to mean a tenth. A filter drops frames for that, to keep time. */
static bool begin_gif(Encoder *encoder)
{
    bool is_fast = encoder->options.fps > 50, drops = is_fast && encoder->original.is_filtered;
    FfmpegCommand command =
        describe_frames(encoder, is_fast && !drops ? writer_rate(50) : encoder->original.rate, false);
    const char *filters = user_filters(encoder);
    char *graph = arena_format(&command.arena,
                               "%s%s%ssplit[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:"
                               "dither=bayer:bayer_scale=4",
                               drops ? "fps=50," : "", filters ? filters : "", filters ? "," : "");
    ffmpeg_add(&command, "-loop 0 -f gif -filter_complex");
    list_push(&command.arena, &command.words, graph);
    return start(encoder, &command);
}

static bool reap(Encoder *encoder)
{
    process_wait(&encoder->process.child);
    pthread_mutex_lock(encoder->lock);
    bool ok = SHELTER(NULL, encoder->error, ffmpeg_finish(&encoder->process, encoder->error));
    pthread_mutex_unlock(encoder->lock);
    return ok;
}

static bool send(Encoder *encoder, const void *bytes, size_t size)
{
    if (descriptor_write(encoder->process.child.pipe, bytes, size))
        return true;
    reap(encoder);
    return fail_file(of_kind(SYSTEM, encoder->error), encoder->file->path,
                     "ffmpeg stopped before the last frame");
}

/* The system is little-endian, like IVF. */
static bool send_time(Encoder *encoder, size_t size)
{
    Movie *movie = encoder->state;
    uint32_t header[8] = {[1] = sizeof header << 16,
                          [3] = encoder->frame.width | encoder->frame.height << 16,
                          TICKS_A_SECOND,
                          1};
    memcpy(header, (char[]){'D', 'K', 'I', 'F'}, 4);
    name_layout(&encoder->frame, (uint8_t *)&header[2]);
    if (!movie->frames_done && !send(encoder, header, sizeof header))
        return false;
    uint64_t listed = movie->frames_done < encoder->time_count ? movie->frames_done : encoder->time_count - 1;
    double seconds = encoder->times[listed] + (double)(movie->frames_done++ - listed) / encoder->options.fps;
    int64_t tick = llround(fmax(seconds * TICKS_A_SECOND, (double)movie->next_tick));
    movie->next_tick = tick + 1;
    return send(encoder, (uint32_t[]){(uint32_t)size, (uint32_t)tick, (uint32_t)(tick >> 32)},
                sizeof(uint32_t[3]));
}

static bool add(Encoder *encoder, const void *items, size_t count)
{
    size_t size = encoder_takes_frames(encoder) ? frame_size(&encoder->frame) : encoder_row_size(encoder);
    return (!movie_of(encoder)->is_timed || send_time(encoder, size)) && send(encoder, items, count * size);
}

static bool end(Encoder *encoder)
{
    return reap(encoder) &&
           (!encoder->file->temporary[0] || lseek(encoder->file->descriptor, 0, SEEK_END) > 0 ||
            fail_file(of_kind(SYSTEM, encoder->error), encoder->file->path, "ffmpeg wrote nothing"));
}

static void release(Encoder *encoder)
{
    pthread_mutex_lock(encoder->lock);
    ffmpeg_stop(&encoder->process);
    pthread_mutex_unlock(encoder->lock);
    arena_free(&movie_of(encoder)->arena);
}

const EncoderType mp4_encoder = {sizeof(Movie), begin_mp4, add, end, release};
const EncoderType webm_encoder = {sizeof(Movie), begin_webm, add, end, release};
const EncoderType mov_encoder = {sizeof(Movie), begin_mov, add, end, release};
const EncoderType mkv_encoder = {sizeof(Movie), begin_mkv, add, end, release};
const EncoderType gif_encoder = {sizeof(Movie), begin_gif, add, end, release};
