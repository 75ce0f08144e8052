/* What all clips share, and the two kinds that are made of picture files. */
#include "media/clip_readers.h"

#include "media/formats/formats.h"
#include "media/writer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

void *clip_frame_memory(Clip *clip, ShoalError *error)
{
    const FrameFormat *format = &clip->info.format;
    Picture *picture = &clip->parts[PART_RGBA];
    /* This comes first for planes too, since it checks the size. */
    if (!picture->texels) {
        *picture = frame_part_shape(format, PART_RGBA);
        if (!picture_allocate(picture, clip->path, error))
            return NULL;
    }
    if (format->model == FRAME_RGBA)
        return picture->texels;
    if (!clip->planes && !(clip->planes = malloc(frame_size(format))))
        fail_memory(error);
    return clip->planes;
}

bool clip_is_transparent(const Picture *picture)
{
    for (size_t i = 0; i < picture_texel_count(picture); i++)
        if (picture_value(picture, 4 * i + 3) != 1)
            return true;
    return false;
}

bool clip_take_picture(Clip *clip, Picture *picture, const char *path, ShoalError *error)
{
    FrameFormat *format = &clip->info.format;
    if (!format->width)
        *format = (FrameFormat){picture->width, picture->height, FRAME_RGBA,
                                picture->format == TEXELS_RGBA8 ? 8 : 16,
                                .has_alpha = clip_is_transparent(picture)};
    if (picture->depth > 1)
        fail_file(error, path, "this is a volume, where a picture is needed");
    else if (picture->width != format->width || picture->height != format->height)
        fail_file(error, path, "this frame is %ux%u, but the first was %ux%u", picture->width,
                  picture->height, format->width, format->height);
    else if (picture->format != frame_texels(format))
        fail_file(error, path, "this frame has another bit depth than the first");
    Picture *unwanted = error->failed ? picture : &clip->parts[PART_RGBA];
    picture_free(unwanted);
    if (!error->failed)
        clip->parts[PART_RGBA] = *picture;
    return !error->failed;
}

/* Picture files. */

static bool jump_to_file(Clip *clip, uint64_t frame, ShoalError *error)
{
    (void)error;
    clip->next = frame;
    return true;
}

static FrameResult read_file(Clip *clip, ShoalError *error)
{
    if (clip->next == clip->info.frame_count)
        return FRAME_NONE;
    char name[FILE_MAX_PATH];
    bool is_numbered = clip->info.kind == MEDIA_VIDEO &&
                       pattern_expand(clip->path, clip->info.first_number + (uint32_t)clip->next, name);
    const char *path = is_numbered ? name : clip->path;
    Picture picture;
    return picture_read(path, &picture, error) && clip_take_picture(clip, &picture, path, error)
               ? FRAME_READ
               : FRAME_FAILED;
}

static const ClipReader file_reader = {jump_to_file, read_file};

static bool open_sequence(Clip *clip, ShoalError *error)
{
    Arena arena = {0};
    DIR *folder = opendir(path_folder(&arena, clip->path));
    arena_free(&arena);
    if (!folder)
        return fail_to("open", clip->path, errno, error);
    uint32_t first = UINT32_MAX, last = 0, count = 0, number;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (pattern_find_number(path_name(clip->path), entry->d_name, &number)) {
            first = MIN(first, number);
            last = MAX(last, number);
            count++;
        }
    }
    closedir(folder);
    if (!count)
        return fail_file(of_kind(FILE, error), clip->path, "no file has a name of this pattern");
    char name[FILE_MAX_PATH];
    for (number = first; count <= last - first && number < last; number++)
        if (pattern_expand(clip->path, number, name) && !file_exists(name))
            return fail_file(of_kind(FILE, error), name,
                             "this frame is missing from the sequence of %u to %u", first, last);
    clip->info.kind = MEDIA_VIDEO;
    clip->info.first_number = first;
    clip->info.frame_count = count;
    clip->reader = &file_reader;
    return clip_seek(clip, 0, &(bool){0}, error);
}

/* Opening. */

/* A file that cannot be read passes, and reading it as a picture then says why. */
static bool check_one_picture(const char *path, ShoalError *error)
{
    FileContents file = {0};
    bool is_several = file_read(path, (size_t)2 * PICTURE_MAX_MIB << 20, &file, &(ShoalError){0}) &&
                      holds_several_pictures(&(EncodedPicture){file.bytes, file.size, path});
    if (is_several)
        fail_file(error, path,
                  "this is several pictures, one after another; make a clip of them with ffmpeg -f %s_pipe "
                  "-i FILE -c copy clip.mov",
                  *file.bytes == 0xff ? "jpeg" : "png");
    free(file.bytes);
    return !is_several;
}

static bool open_any(Clip *clip, ShoalError *error)
{
    ClipInfo *info = &clip->info;
    if (pattern_count_fields(clip->path) == 1 && !file_exists(clip->path))
        return open_sequence(clip, error);
    struct stat status;
    if (stat(clip->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return clip_open_stream(clip, error);
    uint8_t start[4096] = {0};
    int descriptor = open(clip->path, O_RDONLY | O_CLOEXEC);
    size_t size = descriptor < 0 ? 0 : descriptor_read(descriptor, start, sizeof start);
    descriptor_close(descriptor);
    if (memcmp(start, "YUV4MPEG", 8) == 0 || memcmp(start, "P5", 2) == 0 || memcmp(start, "P6", 2) == 0)
        return clip_open_stream(clip, error);
    if ((memcmp(start, "\x89PNG", 4) == 0 || memcmp(start, "\xff\xd8", 2) == 0) &&
        !check_one_picture(clip->path, error))
        return false;
    bool is_animated = memcmp(start, "\x89PNG", 4) == 0 && memmem(start, size, "\0\0\0\bacTL", 8);
    /* What cannot be told is read as a picture, which gives the best account of the fault. */
    if (!size || (picture_is_known(start, size) && !is_animated) ||
        !ffmpeg_probe(clip->path, &info->facts, &(ShoalError){0}))
        info->facts = (MediaFacts){.kind = MEDIA_PICTURE};
    if (info->facts.is_short_clip)
        info->facts.kind = MEDIA_VIDEO;
    info->kind = info->facts.kind;
    if (info->kind == MEDIA_AUDIO)
        return true;
    if (info->kind == MEDIA_VIDEO)
        return clip_open_decoder(clip, error);
    info->frame_count = 1;
    clip->reader = &file_reader;
    return clip_seek(clip, 0, &(bool){0}, error);
}

Clip *clip_open(const char *path, ShoalError *error)
{
    Clip *clip = calloc(1, sizeof *clip + strlen(path) + 1);
    if (!clip) {
        fail_memory(error);
        return NULL;
    }
    clip->info.path = memcpy(clip->path, path, strlen(path) + 1);
    if (open_any(clip, error))
        return clip;
    clip_close(clip);
    return NULL;
}

void clip_close(Clip *clip)
{
    if (!clip)
        return;
    ffmpeg_stop(&clip->decoder);
    if (clip->stream)
        fclose(clip->stream);
    for (int part = 0; part < PART_COUNT; part++)
        picture_free(&clip->parts[part]);
    free(clip->times.ticks);
    free(clip->planes);
    free(clip);
}

const ClipInfo *clip_info(const Clip *clip)
{
    return &clip->info;
}

/* Reading. */

bool clip_seek(Clip *clip, uint64_t frame, bool *exists, ShoalError *error)
{
    *exists = false;
    if (!clip->reader)
        return fail_file(error, clip->path, "this is a sound, where a picture or a video is needed");
    /* The count is only what is expected, so the end is found by reading up to it. */
    uint64_t count = clip->info.frame_count, goal = count ? MIN(frame, count - 1) : frame;
    if (!clip->has_frame || frame + 1 < clip->next || (goal > clip->next && !clip->has_ended)) {
        clip->has_ended = false;
        if (!clip->reader->jump(clip, goal, error))
            return clip->has_frame = false;
    }
    while (clip->next <= frame && !clip->has_ended) {
        FrameResult result = clip->reader->read(clip, error);
        if (result == FRAME_FAILED)
            return clip->has_frame = false;
        clip->has_ended = result == FRAME_NONE;
        if (clip->has_ended && !clip->has_frame)
            return fail_file(error, clip->path, "the clip is damaged or empty: it has no frame %llu",
                             (unsigned long long)clip->next);
        if (clip->has_ended) {
            clip->info.frame_count = clip->next;
        } else {
            memset(clip->is_unpacked, 0, sizeof clip->is_unpacked);
            clip->has_frame = true;
            clip->next++;
        }
    }
    *exists = frame < clip->next;
    return true;
}

const void *clip_planes(const Clip *clip)
{
    return clip->planes;
}

uint64_t clip_position(const Clip *clip)
{
    return clip->next - 1;
}

const Picture *clip_picture(Clip *clip, FramePart part, Pool *pool, ShoalError *error)
{
    Picture *picture = &clip->parts[part];
    if (clip->info.format.model == FRAME_RGBA || clip->is_unpacked[part])
        return picture;
    if (!picture->texels) {
        *picture = frame_part_shape(&clip->info.format, part);
        if (!picture_allocate(picture, clip->path, error))
            return NULL;
    }
    frame_unpack(&clip->info.format, clip->planes, part, picture->texels,
                 (ptrdiff_t)(picture->width * texel_size(picture->format)), pool);
    clip->is_unpacked[part] = true;
    return picture;
}

/* Time. */

double clip_time(const Clip *clip, uint64_t frame)
{
    const FrameTimes *times = &clip->times;
    uint64_t listed = clip->info.is_uneven ? MIN(frame, times->count - 1) : 0;
    double start = listed ? (double)(times->ticks[listed] - times->ticks[0]) * times->tick_seconds : 0;
    return start + (double)(frame - listed) * clip->info.rate.denominator / clip->info.rate.numerator;
}

uint64_t clip_frame_at(const Clip *clip, double seconds)
{
    /* The margin keeps a time that falls on a frame's start from rounding down to the frame before. */
    seconds = fmax(seconds, 0) + 1e-6;
    uint64_t low = 0, high = clip->info.is_uneven ? clip->times.count : 1;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(clip_time(clip, middle) <= seconds ? &low : &high) = middle;
    }
    if (clip->info.is_uneven && high < clip->times.count)
        return low;
    double rate = (double)clip->info.rate.numerator / clip->info.rate.denominator;
    return low + (uint64_t)fmin((seconds - clip_time(clip, low)) * rate, 1e15);
}
