/* MP4, WebM and GIF: raw frames piped to the ffmpeg program.
 *
 * The same frames give the same bytes, whatever the number of cores: nothing dated or random is written,
 * and the encoders' thread counts are fixed. No setting holds back more than a few frames. */
#include "media/formats/formats.h"

#include <math.h>
#include <unistd.h>

/* Players guess the matrix of untagged video from its size, so it is converted and tagged explicitly. Without
 * full_chroma_inp, the last column of an odd width is mixed with whatever follows it in memory. */
#define TO_REC709 "scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp"
#define REC709_TAGS "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -color_range tv"

static FfmpegCommand describe_inputs(const Encoder *encoder, double fps)
{
    FfmpegCommand command = ffmpeg_command("ffmpeg", encoder->file->path);
    command.feed = true;
    /* A fraction, because printing a decimal point would depend on the locale. 1001 suits NTSC's rates. */
    long seconds = fabs(fps * 1001 - 1000 * round(fps)) < 0.5 ? 1001 : 1000;
    long frames = seconds == 1001 ? 1000 * lround(fps) : lround(fps * 1000);
    ffmpeg_add(&command, "-xerror -f rawvideo -pix_fmt %s -video_size %ux%u -framerate %ld/%ld -i pipe:0",
               encoder->options.alpha ? "rgba" : "rgb0", encoder->options.width, encoder->options.height,
               frames, seconds);
    if (encoder->sound >= 0) {
        lseek(encoder->sound, 0, SEEK_SET);
        command.extra = encoder->sound;
        ffmpeg_add(&command, "-f f32le -ar %u -ac 2 -i pipe:3", encoder->options.sample_rate);
    }
    return command;
}

static bool start(Encoder *encoder, FfmpegCommand *command)
{
    ffmpeg_add(command, "-fflags +bitexact -flags +bitexact -y");
    if (encoder->file->temporary[0]) {
        ffmpeg_add_file(command, encoder->file->temporary);
    } else {
        command->output = encoder->file->descriptor;
        ffmpeg_add(command, "pipe:1");
    }
    pthread_mutex_lock(encoder->lock);
    bool ok = ffmpeg_start(&encoder->process, command, encoder->error);
    pthread_mutex_unlock(encoder->lock);
    return ok;
}

static bool begin_mp4(Encoder *encoder)
{
    FfmpegCommand command = describe_inputs(encoder, encoder->options.fps);
    /* The H.264 that every player accepts has even sides, so an odd one repeats its last pixel. */
    uint32_t right = encoder->options.width % 2, bottom = encoder->options.height % 2;
    if (right || bottom)
        ffmpeg_add(&command,
                   "-vf format=gbrp,pad=iw+%u:ih+%u,fillborders=right=%u:bottom=%u:mode=smear," TO_REC709,
                   right, bottom, right, bottom);
    else
        ffmpeg_add(&command, "-vf " TO_REC709);
    ffmpeg_add(&command, "-c:v libx264 -preset veryfast -crf %u -threads 4 -pix_fmt yuv420p " REC709_TAGS,
               51 - encoder->options.quality * 39 / 100);
    if (encoder->sound >= 0)
        ffmpeg_add(&command, "-c:a aac -b:a 192k");
    ffmpeg_add(&command, "-f mp4 -movflags %s",
               encoder->file->temporary[0] ? "+faststart" : "+frag_keyframe+empty_moov");
    return start(encoder, &command);
}

static bool begin_webm(Encoder *encoder)
{
    FfmpegCommand command = describe_inputs(encoder, encoder->options.fps);
    ffmpeg_add(&command, "-vf " TO_REC709 " -c:v libvpx-vp9 -b:v 0 -crf %u -cpu-used 5 -threads 4 -row-mt 1",
               63 - encoder->options.quality * 46 / 100);
    ffmpeg_add(&command, "-pix_fmt %s " REC709_TAGS, encoder->options.alpha ? "yuva420p" : "yuv420p");
    if (encoder->sound >= 0)
        ffmpeg_add(&command, "-c:a libopus -b:a 160k");
    ffmpeg_add(&command, "-f webm");
    return start(encoder, &command);
}

/* Each frame has its own palette, because choosing one for all would keep every frame in memory. Browsers
 * take a delay below a fiftieth of a second to mean a tenth. */
static bool begin_gif(Encoder *encoder)
{
    FfmpegCommand command = describe_inputs(encoder, fmin(encoder->options.fps, 50));
    ffmpeg_add(
        &command,
        "-filter_complex "
        "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=bayer:bayer_scale=4"
        " -loop 0 -f gif");
    return start(encoder, &command);
}

static bool reap(Encoder *encoder)
{
    process_wait(&encoder->process.child);
    pthread_mutex_lock(encoder->lock);
    bool ok = ffmpeg_finish(&encoder->process, encoder->error);
    pthread_mutex_unlock(encoder->lock);
    return ok;
}

static bool add(Encoder *encoder, const void *rows, size_t count)
{
    if (descriptor_write(encoder->process.child.pipe, rows, count * encoder->options.width * 4))
        return true;
    reap(encoder);
    return fail_file(of_kind(SYSTEM, encoder->error), encoder->file->path,
                     "ffmpeg stopped before the last frame");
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
}

const EncoderType mp4_encoder = {0, begin_mp4, add, end, release};
const EncoderType webm_encoder = {0, begin_webm, add, end, release};
const EncoderType gif_encoder = {0, begin_gif, add, end, release};
