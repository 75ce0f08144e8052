/* Sound as a channel: what Web Audio's analyser gives at its default settings.
 *
 * A file is decoded only as far as the clock has reached, into a scratch file, where any stretch can then be
 * read exactly. The analyser's smoothing is a weighted sum over recent frames' spectra. Those are cached by
 * their place in the sound, so the next frame costs one transform and a jump costs them all. */
#include "base/error.h"
#include "media/ffmpeg.h"
#include "media/playback.h"
#include "media/stand_in/stand_in.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WINDOW = 2048,
    BINS = AUDIO_TEXTURE_WIDTH,
    HISTORY = 56 /* 0.8 to this power is below -100 dB, the texture's zero */
};

typedef struct {
    int64_t end; /* the sample after the window; 0 marks an empty entry, since that window is silent */
    float magnitudes[BINS];
} Spectrum;

typedef enum { SOURCE_SILENCE, SOURCE_STAND_IN, SOURCE_FILE } Source;

struct Audio {
    Source source;
    char *path;
    Ffmpeg decoder; /* not running once the file's length is known */
    int scratch;    /* 16-bit samples */
    int64_t length; /* decoded so far */

    float blackman[WINDOW], cosine[WINDOW], sine[WINDOW];
    Spectrum history[HISTORY];
    bool has_frame;
    Picture picture;
    uint8_t texels[AUDIO_TEXTURE_HEIGHT][BINS][4];
};

static Audio *create(Source source, ShoalError *error)
{
    Audio *audio = calloc(1, sizeof *audio);
    if (!audio) {
        fail_memory(error);
        return NULL;
    }
    audio->source = source;
    audio->scratch = -1;
    audio->picture = (Picture){BINS, AUDIO_TEXTURE_HEIGHT, 1, TEXELS_RGBA8, audio->texels};
    picture_keep_red(&audio->picture);
    for (int i = 0; i < WINDOW; i++) {
        double angle = 2 * M_PI * i / WINDOW;
        audio->cosine[i] = (float)cos(angle);
        audio->sine[i] = (float)sin(angle);
        audio->blackman[i] = (float)(0.42 - 0.5 * cos(angle) + 0.08 * cos(2 * angle));
    }
    return audio;
}

Audio *audio_open_silence(ShoalError *error)
{
    return create(SOURCE_SILENCE, error);
}

Audio *audio_open_stand_in(ShoalError *error)
{
    return create(SOURCE_STAND_IN, error);
}

static bool decode_until(Audio *audio, int64_t end, ShoalError *error)
{
    while (audio->decoder.child.pid && audio->length < end) {
        int16_t samples[1 << 14];
        size_t count =
            descriptor_read(audio->decoder.child.pipe, samples, sizeof samples) / sizeof samples[0];
        if (!descriptor_write(audio->scratch, samples, count * sizeof samples[0]))
            return fail_file(of_kind(FILE, error), audio->path,
                             "cannot write the decoded sound to a temporary file: %s", strerror(errno));
        audio->length += (int64_t)count;
        if (count < COUNT_OF(samples) && !ffmpeg_finish(&audio->decoder, error))
            return false;
    }
    return audio->length || fail_file(error, audio->path, "the file holds no sound");
}

static bool start_decoder(Audio *audio, ShoalError *error)
{
    MediaFacts facts;
    if (!ffmpeg_probe(audio->path, &facts, error))
        return false;
    if (!facts.has_sound)
        return fail_file(error, audio->path, "the file holds no sound");
    audio->scratch = file_scratch(error);
    if (audio->scratch < 0)
        return false;
    FfmpegCommand command = ffmpeg_command("ffmpeg", audio->path);
    ffmpeg_add_input(&command);
    ffmpeg_add(&command, "-map 0:a:0 -ac 1 -ar %d -f s16le pipe:1", SHOAL_SAMPLE_RATE);
    return ffmpeg_start(&audio->decoder, &command, error) && decode_until(audio, 1, error);
}

Audio *audio_open(const char *path, ShoalError *error)
{
    Audio *audio = create(SOURCE_FILE, error);
    if (!audio)
        return NULL;
    audio->path = strdup(path);
    if (audio->path ? start_decoder(audio, error) : fail_memory(error))
        return audio;
    audio_close(audio);
    return NULL;
}

/* The samples before `end`, which has been decoded. Before time 0 there is silence. */
static bool read_window(const Audio *audio, int64_t end, float window[WINDOW], ShoalError *error)
{
    memset(window, 0, WINDOW * sizeof *window);
    for (int64_t at = end > WINDOW ? end - WINDOW : 0; at < end && audio->source != SOURCE_SILENCE;) {
        float *place = window + (at - (end - WINDOW));
        if (audio->source == SOURCE_STAND_IN) {
            *place = music_sample(at++);
            continue;
        }
        int16_t samples[WINDOW];
        ssize_t size =
            pread(audio->scratch, samples, (size_t)(end - at) * 2, (off_t)(at % audio->length * 2));
        if (size < 2)
            return fail_file(of_kind(FILE, error), audio->path, "cannot read the decoded sound back: %s",
                             strerror(errno));
        for (ssize_t i = 0; i < size / 2; i++, at++)
            place[i] = (float)samples[i] / 32768;
    }
    return true;
}

/* A radix-2 transform, decimated in frequency, which leaves the bins in bit-reversed order. */
static void measure_spectrum(const Audio *audio, const float window[WINDOW], float magnitudes[BINS])
{
    float real[WINDOW], imaginary[WINDOW] = {0};
    for (int i = 0; i < WINDOW; i++)
        real[i] = window[i] * audio->blackman[i];
    for (int half = WINDOW / 2, step = 1; half; half /= 2, step *= 2)
        for (int start = 0; start < WINDOW; start += 2 * half)
            for (int a = start, b = start + half, turn = 0; a < start + half; a++, b++, turn += step) {
                float x = real[a] - real[b], y = imaginary[a] - imaginary[b];
                real[a] += real[b];
                imaginary[a] += imaginary[b];
                real[b] = x * audio->cosine[turn] + y * audio->sine[turn];
                imaginary[b] = y * audio->cosine[turn] - x * audio->sine[turn];
            }
    for (int bin = 0; bin < BINS; bin++) {
        int place = 0;
        for (int bit = 1; bit < WINDOW; bit *= 2)
            place = 2 * place + !!(bin & bit);
        magnitudes[bin] = hypotf(real[place], imaginary[place]) / WINDOW;
    }
}

/* `latest` is the end of the newest window in use; entries that lie furthest from it make way. */
static const Spectrum *spectrum_at(Audio *audio, int64_t end, int64_t latest, ShoalError *error)
{
    Spectrum *spare = audio->history;
    for (Spectrum *entry = audio->history; entry < audio->history + HISTORY; entry++) {
        if (entry->end == end)
            return entry;
        if ((uint64_t)(latest - entry->end) > (uint64_t)(latest - spare->end))
            spare = entry;
    }
    float window[WINDOW];
    if (!read_window(audio, end, window, error))
        return NULL;
    spare->end = end;
    measure_spectrum(audio, window, spare->magnitudes);
    return spare;
}

/* The margin makes one moment give one sample, however the clock's arithmetic rounded on the way to it. */
static int64_t sample_at(double seconds)
{
    return (int64_t)fmin(fmax(seconds * SHOAL_SAMPLE_RATE + 1e-3, 0), 1e15);
}

static bool smooth_spectrum(Audio *audio, double seconds, double frame_seconds, float smoothed[BINS],
                            ShoalError *error)
{
    memset(smoothed, 0, BINS * sizeof *smoothed);
    float weight = 0.2f;
    for (int age = 0; age < HISTORY && audio->source != SOURCE_SILENCE; age++) {
        int64_t end = sample_at(seconds - age * fmax(frame_seconds, 0));
        if (!end)
            break;
        const Spectrum *spectrum = spectrum_at(audio, end, sample_at(seconds), error);
        if (!spectrum)
            return false;
        for (int bin = 0; bin < BINS; bin++)
            smoothed[bin] += weight * spectrum->magnitudes[bin];
        weight *= 0.8f;
    }
    return true;
}

static bool set_texel(uint8_t *texel, float level)
{
    uint8_t old = *texel;
    *texel = (uint8_t)fminf(fmaxf(level, 0), 255);
    return *texel != old;
}

bool audio_frame(Audio *audio, double seconds, double frame_seconds, PlaybackFrame *frame, ShoalError *error)
{
    int64_t now = sample_at(seconds);
    float smoothed[BINS], window[WINDOW];
    if ((audio->source == SOURCE_FILE && !decode_until(audio, now + 1, error)) ||
        !smooth_spectrum(audio, seconds, frame_seconds, smoothed, error) ||
        !read_window(audio, now, window, error))
        return false;

    *frame = (PlaybackFrame){.picture = &audio->picture, .changed = !audio->has_frame};
    if (audio->source != SOURCE_SILENCE)
        frame->position =
            (double)(audio->source == SOURCE_FILE ? now % audio->length : now) / SHOAL_SAMPLE_RATE;
    for (int i = 0; i < BINS; i++) {
        frame->changed |= set_texel(audio->texels[0][i], (20 * log10f(smoothed[i]) + 100) * 255 / 70);
        frame->changed |= set_texel(audio->texels[1][i], 128 * (1 + window[WINDOW - BINS + i]));
    }
    audio->has_frame = true;
    return true;
}

void audio_close(Audio *audio)
{
    if (!audio)
        return;
    ffmpeg_stop(&audio->decoder);
    descriptor_close(audio->scratch);
    free(audio->path);
    free(audio);
}
