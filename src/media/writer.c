/* The public writers: a bounded queue between the caller, who renders, and one thread, which encodes.
 *
 * The caller fills the slot after the last full one and the thread empties the first, both without the
 * lock. A slot holds some rows, or for a video that is stored in planes, one frame. The lock covers the
 * counts, the error, and whatever shoal_writer_cancel needs to clean up. */
#include "media/writer.h"

#include "base/attempt.h"
#include "base/text.h"
#include "media/formats/formats.h"
#include "os/system.h"
#include "os/thread.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SLOT_COUNT = 16,
    FRAME_SLOT_COUNT = 3,
    SLOT_SIZE = 1 << 20,
    CANCEL_MILLISECONDS = 300,
    PAIR_SIZE = 2 * sizeof(float)
};

_Static_assert(SLOT_SIZE >= 16 * SHOAL_MAX_SIZE, "a slot holds at least one row");

#define BITS(depth) (1U << (depth))

typedef struct {
    ShoalOutputFormat format;
    const EncoderType *encoder;
    uint32_t depths; /* a set of BITS; empty where the samples are floats or sound */
    bool runs_ffmpeg;
} OutputType;

enum { ANY_DEPTH = BITS(8) | BITS(10) | BITS(12) | BITS(16) };

static const OutputType output_types[] = {
    {{SHOAL_OUTPUT_PICTURE, "png", .alpha = true}, &png_encoder, BITS(8) | BITS(16), false},
    {{SHOAL_OUTPUT_PICTURE, "jpg", .alpha = false}, &jpeg_encoder, BITS(8), false},
    {{SHOAL_OUTPUT_PICTURE, "jpeg", .alpha = false}, &jpeg_encoder, BITS(8), false},
    {{SHOAL_OUTPUT_PICTURE, "ppm", .alpha = false}, &ppm_encoder, BITS(8) | BITS(16), false},
    {{SHOAL_OUTPUT_PICTURE, "exr", .floats = true, .alpha = true}, &exr_encoder, 0, false},
    {{SHOAL_OUTPUT_PICTURE, "npy", .floats = true, .alpha = true}, &npy_encoder, 0, false},
    {{SHOAL_OUTPUT_VIDEO, "mp4", .sound = true}, &mp4_encoder, BITS(8) | BITS(10), true},
    {{SHOAL_OUTPUT_VIDEO, "webm", .alpha = true, .sound = true},
     &webm_encoder,
     BITS(8) | BITS(10) | BITS(12),
     true},
    {{SHOAL_OUTPUT_VIDEO, "mov", .floats = true, .alpha = true, .sound = true}, &mov_encoder, BITS(10), true},
    {{SHOAL_OUTPUT_VIDEO, "mkv", .alpha = true, .sound = true}, &mkv_encoder, ANY_DEPTH, true},
    {{SHOAL_OUTPUT_VIDEO, "y4m", .alpha = false}, &y4m_encoder, ANY_DEPTH, false},
    {{SHOAL_OUTPUT_VIDEO, "gif", .alpha = true}, &gif_encoder, BITS(8), true},
    {{SHOAL_OUTPUT_SOUND, "wav", .sound = true}, &wav_encoder, 0, false},
};

typedef struct {
    void *items;
    size_t count;
} Slot;

struct ShoalWriter {
    char path[FILE_MAX_PATH];
    ShoalOutputFormat format;
    const OutputType *output;
    const EncoderType *type;
    size_t item_size;     /* of a row, or of a pair of samples */
    uint32_t asked_depth; /* 0 to follow the original */
    SoundFile asked_sound;

    /* The caller's. */
    uint64_t items_added;
    void *spare_row;
    pthread_t thread;
    bool has_thread;

    /* The thread's. */
    Encoder encoder;
    OutputFile file;
    ShoalError encoder_error;
    uint32_t files_done;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Slot slots[SLOT_COUNT];
    size_t slot_count, first_full, full_count;
    bool closing;
    bool encoding;        /* the thread is at work */
    bool file_unfinished; /* `file` is open, and its names will not change while this is set */
    ShoalError error;

    max_align_t state[]; /* the encoder's */
};

static const OutputType *find_type(const char *path, const char *extension, ShoalError *error)
{
    const char *wanted = extension ? extension : path_extension(path);
    wanted += wanted[0] == '.';
    for (size_t i = 0; i < COUNT_OF(output_types); i++)
        if (strcasecmp(wanted, output_types[i].format.extension) == 0)
            return &output_types[i];
    static const char known[] = ".png .jpg .ppm .exr .npy .mp4 .webm .mov .mkv .y4m .gif .wav";
    if (wanted[0])
        fail_file(of_kind(ARGUMENT, error), path, "cannot write .%s files; the formats are %s", wanted,
                  known);
    else
        fail_file(of_kind(ARGUMENT, error), path, "the name has no extension to tell its format: %s", known);
    return NULL;
}

bool shoal_output_format(const char *path, const char *extension, ShoalOutputFormat *format,
                         ShoalError *error)
{
    const OutputType *type = find_type(path, extension, error);
    if (!type)
        return false;
    *format = type->format;
    uint32_t fields = format->kind == SHOAL_OUTPUT_PICTURE ? pattern_count_fields(path) : 0;
    if (fields)
        format->kind = SHOAL_OUTPUT_SEQUENCE;
    return fields <= 1 ||
           fail_file(of_kind(ARGUMENT, error), path, "the name has more than one place for the frame number");
}

char *shoal_sequence_name(const char *pattern, uint32_t frame, ShoalError *error)
{
    char name[FILE_MAX_PATH], *copy = NULL;
    if (pattern_count_fields(pattern) != 1)
        fail_file(of_kind(ARGUMENT, error), pattern,
                  "a sequence's name needs one place for the frame number, as in f%%04d.png");
    else if (!pattern_expand(pattern, frame, name))
        fail_to("write", pattern, ENAMETOOLONG, error);
    else if (!(copy = strdup(name)))
        fail_memory(error);
    return copy;
}

/* The encoding thread */

static bool name_file(const ShoalWriter *writer, char name[FILE_MAX_PATH], ShoalError *error)
{
    if (writer->format.kind != SHOAL_OUTPUT_SEQUENCE)
        return memcpy(name, writer->path, FILE_MAX_PATH);
    uint32_t first = writer->encoder.original.first_number + writer->encoder.options.first_frame;
    return pattern_expand(writer->path, first + writer->files_done, name) ||
           fail_to("write", writer->path, ENAMETOOLONG, error);
}

static bool begin_file(ShoalWriter *writer)
{
    char name[FILE_MAX_PATH];
    if (!name_file(writer, name, &writer->encoder_error) ||
        !output_open(&writer->file, name, &writer->encoder_error))
        return false;
    pthread_mutex_lock(&writer->lock);
    writer->file_unfinished = true;
    pthread_mutex_unlock(&writer->lock);
    memset(writer->encoder.state, 0, writer->type->state_size);
    return writer->type->begin(&writer->encoder);
}

static bool close_file(ShoalWriter *writer, bool keep)
{
    keep = keep &&
           (!writer->type->end || SHELTER(NULL, &writer->encoder_error, writer->type->end(&writer->encoder)));
    if (writer->type->release)
        writer->type->release(&writer->encoder);

    pthread_mutex_lock(&writer->lock);
    keep = keep && !writer->error.failed && output_commit(&writer->file, &writer->encoder_error);
    output_discard(&writer->file);
    writer->file_unfinished = false;
    pthread_mutex_unlock(&writer->lock);
    writer->files_done++;
    return keep;
}

/* NULL once there will be nothing more to encode. */
static const Slot *wait_for_full_slot(ShoalWriter *writer)
{
    pthread_mutex_lock(&writer->lock);
    while (!writer->full_count && !writer->closing && !writer->error.failed)
        pthread_cond_wait(&writer->changed, &writer->lock);
    const Slot *slot =
        writer->full_count && !writer->error.failed ? &writer->slots[writer->first_full] : NULL;
    pthread_mutex_unlock(&writer->lock);
    return slot;
}

static void return_slot(ShoalWriter *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->full_count--;
    writer->first_full = (writer->first_full + 1) % writer->slot_count;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

static void *encode(void *argument)
{
    ShoalWriter *writer = argument;
    pthread_mutex_lock(&writer->lock);
    writer->encoding = true;
    pthread_mutex_unlock(&writer->lock);

    bool ok = true;
    uint64_t items = 0;
    for (const Slot *slot; ok && (slot = wait_for_full_slot(writer)); return_slot(writer)) {
        ok = SHELTER(NULL, &writer->encoder_error,
                     (writer->file.open || begin_file(writer)) &&
                         writer->type->add(&writer->encoder, slot->items, slot->count));
        items += slot->count;
        if (ok && writer->format.kind == SHOAL_OUTPUT_SEQUENCE && items % writer->encoder.options.height == 0)
            ok = close_file(writer, true);
    }
    if (writer->file.open) {
        pthread_mutex_lock(&writer->lock);
        ok = ok && !writer->error.failed;
        pthread_mutex_unlock(&writer->lock);
        close_file(writer, ok);
    }

    pthread_mutex_lock(&writer->lock);
    if (!writer->error.failed)
        writer->error = writer->encoder_error;
    writer->encoding = false;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

/* The caller's side */

/* The least that loses nothing, or else the most. */
static uint32_t nearest_depth(uint32_t depths, uint32_t wanted)
{
    uint32_t found = 0;
    for (uint32_t depth = 8; depth <= 16 && found < wanted; depth++)
        found = depths & BITS(depth) ? depth : found;
    return found;
}

/* Decides what depends on the original. `depth` is the one that would be kept if the format allowed. */
static void settle(ShoalWriter *writer, uint32_t depth)
{
    Encoder *encoder = &writer->encoder;
    encoder->warnings.count = 0;
    encoder->has_asked_depth = writer->asked_depth;
    encoder->options.depth =
        nearest_depth(writer->output->depths, writer->asked_depth ? writer->asked_depth : depth);
    encoder->has_floats = writer->format.floats = writer->output->format.floats || encoder->options.depth > 8;
    writer->item_size = writer->format.kind == SHOAL_OUTPUT_SOUND ? PAIR_SIZE : encoder_row_size(encoder);
    SoundTrack *sound = &encoder->original.sound;
    if (writer->asked_sound.path || encoder->options.mute)
        *sound = (SoundTrack){{writer->asked_sound}, .start = sound->start, .length = sound->length};
    storage_choose(encoder, &writer->format);
    writer->slot_count = encoder_takes_frames(encoder) ? FRAME_SLOT_COUNT : SLOT_COUNT;
}

static bool take_sound_file(ShoalWriter *writer, const char *path, ShoalError *error)
{
    if (writer->format.kind != SHOAL_OUTPUT_VIDEO || !writer->format.sound)
        return fail_file(of_kind(ARGUMENT, error), writer->path,
                         "a .%s file has no sound track for ShoalWriterOptions.sound_file",
                         writer->format.extension);
    if (writer->encoder.options.mute)
        return fail(of_kind(ARGUMENT, error),
                    "ShoalWriterOptions.sound_file cannot be used with ShoalWriterOptions.mute");
    writer->asked_sound.path = arena_strdup(&writer->encoder.arena, path);
    return ffmpeg_probe(path, &writer->asked_sound.facts, error) &&
           (writer->asked_sound.facts.has_sound || fail_file(error, path, "the file has no sound"));
}

static bool take_encoding(ShoalWriter *writer, ShoalError *error)
{
    ShoalWriterOptions *options = &writer->encoder.options;
    uint32_t depths = writer->output->depths;
    if (options->depth && (options->depth > 16 || !(depths & BITS(options->depth)))) {
        Text known = {.arena = &writer->encoder.arena};
        for (uint32_t depth = 8; depth <= 16; depth++)
            if (depths & BITS(depth))
                text_print(&known, "%s%u", known.length ? depths >> depth > 1 ? ", " : " or " : "; it takes ",
                           depth);
        return fail_file(of_kind(ARGUMENT, error), writer->path, "a .%s file cannot have %u bits a sample%s",
                         writer->format.extension, options->depth, known.length ? known.data : "");
    }
    if (options->encoder_option_count && !writer->output->runs_ffmpeg)
        return fail_file(
            of_kind(ARGUMENT, error), writer->path,
            "ShoalWriterOptions.encoder_options is for ffmpeg, which does not write .%s files here",
            writer->format.extension);
    const char **words = arena_array(&writer->encoder.arena, const char *, options->encoder_option_count);
    for (size_t i = 0; i < options->encoder_option_count; i++)
        if (!(words[i] = arena_strdup(&writer->encoder.arena, options->encoder_options[i])))
            return fail(of_kind(ARGUMENT, error), "ShoalWriterOptions.encoder_options[%zu] is NULL", i);
    options->encoder_options = words;
    writer->asked_depth = options->depth;
    if (options->sound_file && !take_sound_file(writer, options->sound_file, error))
        return false;
    options->sound_file = writer->asked_sound.path;
    writer->encoder.original.rate = writer_rate(options->fps);
    settle(writer, 8);
    return true;
}

static bool take_options(ShoalWriter *writer, ShoalWriterOptions options, ShoalError *error)
{
    options.extension = NULL;
    options.fps = options.fps != 0 ? options.fps : SHOAL_DEFAULT_FPS;
    options.quality = options.quality ? options.quality : 90;
    options.sample_rate = options.sample_rate ? options.sample_rate : SHOAL_SAMPLE_RATE;
    options.alpha &= writer->format.alpha;
    writer->encoder.options = options;
    bool sound = writer->format.kind == SHOAL_OUTPUT_SOUND;

    if (!sound && (!options.width || !options.height || options.width > SHOAL_MAX_SIZE ||
                   options.height > SHOAL_MAX_SIZE))
        return fail(options.width && options.height ? of_kind(LIMIT, error) : of_kind(ARGUMENT, error),
                    "a size of %ux%u is outside the limits of 1 to %d pixels a side", options.width,
                    options.height, SHOAL_MAX_SIZE);
    if (writer->format.kind == SHOAL_OUTPUT_VIDEO && !(options.fps >= 0.001 && options.fps <= 1000))
        return fail(of_kind(LIMIT, error),
                    "a video's rate is limited to between 0.001 and 1000 frames a second");
    return options.quality <= 100 || fail(of_kind(ARGUMENT, error), "the quality must be from 1 to 100");
}

ShoalWriter *shoal_writer_open(const char *path, const ShoalWriterOptions *options, ShoalError *error)
{
    ShoalOutputFormat format;
    if (!shoal_output_format(path, options->extension, &format, error))
        return NULL;
    const OutputType *output = find_type(path, options->extension, error);
    const EncoderType *type = output->encoder;
    ShoalWriter *writer = calloc(1, sizeof *writer + type->state_size);
    if (!writer) {
        fail_memory(error);
        return NULL;
    }
    writer->format = format;
    writer->output = output;
    writer->type = type;
    writer->encoder = (Encoder){.file = &writer->file,
                                .state = writer->state,
                                .error = &writer->encoder_error,
                                .sound = -1,
                                .lock = &writer->lock};
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);

    char name[FILE_MAX_PATH];
    bool fits = snprintf(writer->path, sizeof writer->path, "%s", path) < FILE_MAX_PATH;
    if ((fits || fail_to("write", path, ENAMETOOLONG, error)) && CHECK_RESERVED(options, error) &&
        SHELTER(NULL, error, take_options(writer, *options, error)) && name_file(writer, name, error) &&
        SHELTER(NULL, error,
                output_check(name, error) && (!output->runs_ffmpeg || ffmpeg_check_installed(path, error)) &&
                    take_encoding(writer, error)))
        return writer;
    shoal_writer_free(writer);
    return NULL;
}

/* NTSC's rates, such as 29.97, are thousands over 1001. */
Ratio writer_rate(double fps)
{
    fps = fmin(fmax(fps, 0.001), 1e6);
    return fabs(fps * 1001 - 1000 * round(fps)) < 0.5 ? (Ratio){1000 * (uint32_t)lround(fps), 1001}
                                                      : (Ratio){(uint32_t)lround(fps * 1000), 1000};
}

static bool copy_times(Encoder *encoder, const Clip *clock, ShoalError *error)
{
    uint64_t first = encoder->options.first_frame, end = MAX(clip_info(clock)->frame_count, first + 1);
    free(encoder->times);
    if (!(encoder->times = malloc((end - first) * sizeof *encoder->times)))
        return fail_memory(error);
    for (encoder->time_count = 0; first + encoder->time_count < end; encoder->time_count++)
        encoder->times[encoder->time_count] =
            clip_time(clock, first + encoder->time_count) - clip_time(clock, first);
    return true;
}

bool writer_takes_many(const ShoalWriter *writer)
{
    struct stat status;
    return writer->format.kind != SHOAL_OUTPUT_PICTURE || strcmp(writer->path, "/dev/stdout") == 0 ||
           (stat(writer->path, &status) == 0 && !S_ISREG(status.st_mode));
}

const Warnings *writer_follow(ShoalWriter *writer, const Original *original, bool has_floats,
                              ShoalError *error)
{
    Encoder *encoder = &writer->encoder;
    if (writer->has_thread)
        return arena_new(&encoder->arena, Warnings);
    if (original->clock && !copy_times(encoder, original->clock, error))
        return NULL;
    bool keeps_rate = original->is_filtered &&
                      encoder->options.fps == (double)original->rate.numerator / original->rate.denominator;
    encoder->original = *original;
    encoder->original.clock = NULL;
    encoder->original.rate = keeps_rate ? original->rate : writer_rate(encoder->options.fps);
    for (SoundFile *file = encoder->original.sound.files; file < encoder->original.sound.files + 2; file++)
        file->path = arena_strdup(&encoder->arena, file->path);
    if (original->is_filtered && writer->format.kind == SHOAL_OUTPUT_PICTURE && writer_takes_many(writer))
        writer->format.kind = SHOAL_OUTPUT_SEQUENCE;
    settle(writer, has_floats ? MAX(original->format.depth, 8) : 8);
    return &encoder->warnings;
}

bool writer_has_track(const ShoalWriter *writer)
{
    const SoundFile *files = writer->encoder.original.sound.files;
    return writer->format.kind == SHOAL_OUTPUT_VIDEO &&
           (files[0].path || files[1].path || writer->encoder.options.mute);
}

const char *writer_path(const ShoalWriter *writer)
{
    return writer->path;
}

const ShoalOutputFormat *writer_format(const ShoalWriter *writer)
{
    return &writer->format;
}

const ShoalWriterOptions *writer_options(const ShoalWriter *writer)
{
    return &writer->encoder.options;
}

/* Call with the lock held. */
static bool pass_on_error(const ShoalWriter *writer, ShoalError *error)
{
    if (writer->error.failed && !error->failed)
        *error = writer->error;
    return !writer->error.failed;
}

/* Waits for the slot that is to be filled next. NULL on failure. */
static Slot *free_slot(ShoalWriter *writer, size_t size, ShoalError *error)
{
    pthread_mutex_lock(&writer->lock);
    while (writer->full_count == writer->slot_count && !writer->error.failed)
        pthread_cond_wait(&writer->changed, &writer->lock);
    Slot *slot = &writer->slots[(writer->first_full + writer->full_count) % writer->slot_count];
    bool ok = pass_on_error(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return ok && (slot->items || (slot->items = malloc(size)) || fail_memory(error)) ? slot : NULL;
}

static void hand_over(ShoalWriter *writer, Slot *slot, size_t count)
{
    slot->count = count;
    pthread_mutex_lock(&writer->lock);
    writer->full_count++;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
}

static bool enqueue(ShoalWriter *writer, const void *items, size_t count, ShoalError *error)
{
    Slot *slot = free_slot(writer, SLOT_SIZE, error);
    if (!slot)
        return false;
    memcpy(slot->items, items, count * writer->item_size);
    hand_over(writer, slot, count);
    return true;
}

/* The planes are made here, while the rows are still in the cache, and by all of the caller's threads. */
static bool pack(ShoalWriter *writer, const void *rows, size_t count, Pool *pool, ShoalError *error)
{
    const FrameFormat *format = &writer->encoder.frame;
    Slot *slot = free_slot(writer, frame_size(format), error);
    if (!slot || (!writer->spare_row && !(writer->spare_row = malloc(writer->item_size))))
        return fail_memory(error);
    FrameRows part = {rows, writer->format.floats ? TEXELS_RGBA32F : TEXELS_RGBA8,
                      (uint32_t)(writer->items_added % format->height), (uint32_t)count, writer->spare_row};
    frame_pack(format, slot->items, part, pool);
    if (part.first + part.count == format->height)
        hand_over(writer, slot, 1);
    return true;
}

static bool add_items(ShoalWriter *writer, const uint8_t *items, size_t count, Pool *pool, ShoalError *error)
{
    if (writer->closing)
        return fail_file(of_kind(ARGUMENT, error), writer->path, "the file is already finished");
    if (!writer->has_thread && !thread_start(&writer->thread, THREAD_STACK_MIB, encode, writer))
        return thread_fail(error);
    writer->has_thread = true;
    /* A slot never spans two frames, which may be two files. */
    uint64_t frame = writer->format.kind == SHOAL_OUTPUT_SOUND ? UINT64_MAX : writer->encoder.options.height;
    bool packs = encoder_takes_frames(&writer->encoder);
    while (count) {
        size_t batch = MIN(MIN(count, frame - writer->items_added % frame),
                           packs ? count : SLOT_SIZE / writer->item_size);
        if (packs ? !pack(writer, items, batch, pool, error) : !enqueue(writer, items, batch, error))
            return false;
        writer->items_added += batch;
        items += batch * writer->item_size;
        count -= batch;
    }
    return true;
}

bool shoal_writer_add_rows(ShoalWriter *writer, const void *pixels, uint32_t rows, ShoalError *error)
{
    return writer_add_rows(writer, pixels, rows, NULL, error);
}

bool writer_add_rows(ShoalWriter *writer, const void *pixels, uint32_t rows, Pool *pool, ShoalError *error)
{
    if (writer->format.kind == SHOAL_OUTPUT_SOUND)
        return fail_file(of_kind(ARGUMENT, error), writer->path, "a sound file cannot hold a picture");
    if (writer->format.kind == SHOAL_OUTPUT_PICTURE &&
        writer->items_added + rows > writer->encoder.options.height)
        return fail_file(of_kind(ARGUMENT, error), writer->path,
                         "the file holds one frame; for more, name a pattern such as f%%04d.png");
    return add_items(writer, pixels, rows, pool, error);
}

bool shoal_writer_add_sound(ShoalWriter *writer, const float *samples, size_t count, ShoalError *error)
{
    if (!writer->format.sound)
        return fail_file(of_kind(ARGUMENT, error), writer->path, "a .%s file cannot hold sound",
                         writer->format.extension);
    if (writer->format.kind == SHOAL_OUTPUT_SOUND)
        return add_items(writer, (const uint8_t *)samples, count, NULL, error);
    if (writer_has_track(writer))
        return fail_file(of_kind(ARGUMENT, error), writer->path,
                         "the video's sound comes from a file, or is muted");
    if (writer->has_thread || writer->closing)
        return fail_file(of_kind(ARGUMENT, error), writer->path,
                         "a video's sound must come before its first row");
    if (writer->encoder.sound < 0)
        writer->encoder.sound = file_scratch(error);
    return writer->encoder.sound >= 0 &&
           (descriptor_write(writer->encoder.sound, samples, count * PAIR_SIZE) ||
            fail_file(of_kind(FILE, error), writer->path,
                      "cannot write the sound track to a temporary file: %s", strerror(errno)));
}

static void join_thread(ShoalWriter *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    if (writer->has_thread)
        pthread_join(writer->thread, NULL);
    writer->has_thread = false;
}

bool shoal_writer_finish(ShoalWriter *writer, ShoalError *error)
{
    bool partial =
        writer->format.kind != SHOAL_OUTPUT_SOUND && writer->items_added % writer->encoder.options.height;
    pthread_mutex_lock(&writer->lock);
    if (!writer->items_added || partial)
        fail_file(of_kind(ARGUMENT, &writer->error), writer->path,
                  partial ? "the last frame is incomplete" : "there is nothing to write");
    pthread_mutex_unlock(&writer->lock);

    join_thread(writer);
    pthread_mutex_lock(&writer->lock);
    bool ok = pass_on_error(writer, error);
    pthread_mutex_unlock(&writer->lock);
    return ok;
}

void shoal_writer_cancel(ShoalWriter *writer)
{
    pthread_mutex_lock(&writer->lock);
    /* Once the last file is in place it is too late, and reporting failure would be untrue. */
    bool done = writer->closing && !writer->full_count && !writer->file_unfinished;
    if (!done)
        fail_file(of_kind(INTERRUPTED, &writer->error), writer->path, "writing was cancelled");
    pthread_cond_broadcast(&writer->changed);
    /* The caller may be about to exit, and the thread about to create a file, so the thread gets time to
     * notice and clean up. Only one that is blocked on a pipe or a device outlasts that. */
    for (int waited = 0; writer->encoding && waited < CANCEL_MILLISECONDS; waited++) {
        process_kill(&writer->encoder.process.child);
        pthread_mutex_unlock(&writer->lock);
        system_sleep(0.001);
        pthread_mutex_lock(&writer->lock);
    }
    if (writer->file_unfinished && writer->file.temporary[0])
        unlink(writer->file.temporary);
    pthread_mutex_unlock(&writer->lock);
}

void shoal_writer_free(ShoalWriter *writer)
{
    if (!writer)
        return;
    shoal_writer_cancel(writer);
    join_thread(writer);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        free(writer->slots[i].items);
    descriptor_close(writer->encoder.sound);
    free(writer->spare_row);
    free(writer->encoder.times);
    arena_free(&writer->encoder.arena);
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

bool shoal_write_file(const char *path, const void *bytes, size_t size, ShoalError *error)
{
    return file_write(path, bytes, size, error);
}
