/* Clips that are raw frames one after another, in a file or a pipe: Y4M, and binary PPM. */
#include "media/clip_readers.h"

#include "base/prefix.h"
#include "media/formats/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_HEADER = 1024, PIPE_BYTES = 1 << 20 };

static FrameResult fail_cut_short(const Clip *clip, ShoalError *error)
{
    if (ferror(clip->stream))
        fail_to("read", clip->path, errno, error);
    else
        fail_file(error, clip->path, "the stream ends in the middle of frame %llu",
                  (unsigned long long)clip->next);
    return FRAME_FAILED;
}

static FrameResult fail_damaged(const Clip *clip, const char *format, ShoalError *error)
{
    fail_file(error, clip->path, "the %s stream is damaged where frame %llu should begin", format,
              (unsigned long long)clip->next);
    return FRAME_FAILED;
}

/* Y4M: a line that describes the clip, then for each frame a line that says FRAME, and the planes. */

static const char frame_line[] = "FRAME\n";

static bool jump(Clip *clip, uint64_t frame, ShoalError *error)
{
    /* Where frames have no known places, a file is read again from its start. */
    bool is_regular = clip->info.frame_count && clip->first_byte > 0;
    if (!is_regular && frame >= clip->next)
        return true;
    if (clip->first_byte < 0)
        return fail_file(of_kind(ARGUMENT, error), clip->path, "a pipe cannot go back to frame %llu",
                         (unsigned long long)frame);
    clip->next = is_regular ? frame : 0;
    uint64_t offset = clip->next * (frame_size(&clip->info.format) + strlen(frame_line));
    return fseeko(clip->stream, clip->first_byte + (off_t)offset, SEEK_SET) == 0 ||
           fail_to("read", clip->path, errno, error);
}

static FrameResult read_y4m(Clip *clip, ShoalError *error)
{
    char line[MAX_HEADER];
    if (!fgets(line, sizeof line, clip->stream))
        return ferror(clip->stream) ? fail_cut_short(clip, error) : FRAME_NONE;
    if (feof(clip->stream))
        return fail_cut_short(clip, error);
    if (strncmp(line, frame_line, strlen(frame_line) - 1) != 0 || !strchr(line, '\n'))
        return fail_damaged(clip, "Y4M", error);
    void *planes = clip_frame_memory(clip, error);
    if (!planes)
        return FRAME_FAILED;
    return fread(planes, frame_size(&clip->info.format), 1, clip->stream) ? FRAME_READ
                                                                          : fail_cut_short(clip, error);
}

static uint32_t read_whole(const char *text)
{
    unsigned long number = strtoul(text, NULL, 10);
    return number <= INT32_MAX ? (uint32_t)number : 0;
}

/* Such as 420jpeg, 422p10, 444alpha or mono16. */
static bool read_layout(const char *word, FrameFormat *format)
{
    bool is_grey = starts_with(word, "mono"), is_420 = starts_with(word, "420");
    if (!is_grey && !is_420 && !starts_with(word, "422") && !starts_with(word, "444"))
        return false;
    uint32_t depth = is_grey || word[3] == 'p' ? read_whole(word + 4) : 0;
    format->model = is_grey ? FRAME_GREY : FRAME_YUV;
    format->depth = depth ? depth : 8;
    format->shift_x = !is_grey && word[1] == '2';
    format->shift_y = is_420;
    format->has_alpha = strcmp(word, "444alpha") == 0;
    format->tags.siting = strcmp(word, "420mpeg2") == 0   ? SITING_LEFT
                          : strcmp(word, "420paldv") == 0 ? SITING_TOP_LEFT
                          : strcmp(word, "420jpeg") == 0  ? SITING_CENTRE
                                                          : SITING_UNKNOWN;
    return format->depth >= 8 && format->depth <= 16;
}

static bool read_y4m_header(Clip *clip, ShoalError *error)
{
    char line[MAX_HEADER], *rest = NULL;
    if (!fgets(line, sizeof line, clip->stream) || !starts_with(line, "YUV4MPEG2 ") || !strchr(line, '\n'))
        return fail_file(error, clip->path, "the Y4M stream's first line is damaged or cut short");
    FrameFormat *format = &clip->info.format;
    read_layout("420jpeg", format);
    for (const char *word = strtok_r(line + 10, " \n", &rest); word; word = strtok_r(NULL, " \n", &rest)) {
        if (*word == 'W' || *word == 'H')
            *(*word == 'W' ? &format->width : &format->height) = read_whole(word + 1);
        else if (*word == 'F' || *word == 'A')
            *(*word == 'F' ? &clip->info.rate : &format->aspect) = ratio_read(word + 1);
        else if (*word == 'I')
            clip->info.facts.is_interlaced = word[1] == 't' || word[1] == 'b';
        else if (starts_with(word, "XCOLORRANGE="))
            format->tags.range = strcmp(word + 12, "FULL") == 0 ? "pc" : "tv";
        else if (*word == 'C' && !read_layout(word + 1, format))
            return fail_file(of_kind(UNSUPPORTED, error), clip->path,
                             "the Y4M stream's samples are %.20s, and not 4:2:0, 4:2:2, 4:4:4 or grey",
                             word + 1);
    }
    format->matrix = frame_guess_matrix(format->width, format->height);
    return clip_frame_memory(clip, error);
}

/* `size` is the file's, or -1 for a pipe. Frames whose lines say more than FRAME cannot be counted so. */
static bool open_y4m(Clip *clip, int64_t size, ShoalError *error)
{
    static const ClipReader reader = {jump, read_y4m};
    if (!read_y4m_header(clip, error))
        return false;
    clip->reader = &reader;
    clip->first_byte = size < 0 ? -1 : ftello(clip->stream);
    uint64_t each = frame_size(&clip->info.format) + strlen(frame_line);
    if (size >= 0 && (uint64_t)(size - clip->first_byte) % each == 0)
        clip->info.frame_count = (uint64_t)(size - clip->first_byte) / each;
    return true;
}

/* PPM: each frame is a whole file, of "P6", the width, the height, the largest sample, and the samples. */

static bool take_encoded(Clip *clip, uint8_t *bytes, size_t size, ShoalError *error)
{
    Picture picture;
    bool ok = picture_decode(&(EncodedPicture){bytes, size, clip->path}, &picture, error);
    free(bytes);
    return ok && clip_take_picture(clip, &picture, clip->path, error);
}

static FrameResult read_ppm(Clip *clip, ShoalError *error)
{
    if (pnm_skip_blanks(clip->stream) == EOF)
        return ferror(clip->stream) ? fail_cut_short(clip, error) : FRAME_NONE;
    PnmHeader found;
    bool is_whole = pnm_scan_header(clip->stream, &found);
    int kind = found.kind;
    uint32_t width = found.width, height = found.height, white = found.white;
    if (feof(clip->stream))
        return fail_cut_short(clip, error);
    if (!is_whole || (kind != '5' && kind != '6') || !width || !height || !white ||
        (width | height | white) > UINT16_MAX)
        return fail_damaged(clip, "PPM", error);
    Picture shape = {width, height, 1, white > UINT8_MAX ? TEXELS_RGBA32F : TEXELS_RGBA8, NULL};
    if (!picture_check_size(&shape, clip->path, error))
        return FRAME_FAILED;

    size_t size = (size_t)width * height * (kind == '6' ? 3 : 1) * (white > UINT8_MAX ? 2 : 1);
    uint8_t *bytes = malloc(MAX_HEADER + size);
    if (!bytes) {
        fail_memory(error);
        return FRAME_FAILED;
    }
    size_t header = (size_t)snprintf((char *)bytes, MAX_HEADER, "P%c %u %u %u\n", kind, width, height, white);
    if (fread(bytes + header, size, 1, clip->stream))
        return take_encoded(clip, bytes, header + size, error) ? FRAME_READ : FRAME_FAILED;
    free(bytes);
    return fail_cut_short(clip, error);
}

static const ClipReader ppm_reader = {jump, read_ppm};

/* One frame alone is a still. */
static bool open_ppm(Clip *clip, int64_t size, ShoalError *error)
{
    clip->reader = &ppm_reader;
    clip->first_byte = size < 0 ? -1 : 0;
    if (!clip_seek(clip, 0, &(bool){0}, error))
        return false;
    if (pnm_skip_blanks(clip->stream) == EOF) {
        clip->info.kind = MEDIA_PICTURE;
        clip->info.frame_count = 1;
    }
    return true;
}

static bool open_picture(Clip *clip, ShoalError *error)
{
    char *bytes = NULL, block[1 << 14];
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    if (!memory)
        return fail_memory(error);
    size_t count = fread(block, 1, sizeof block, clip->stream);
    bool is_known = picture_is_known((const uint8_t *)block, count);
    for (; is_known && count && ftello(memory) <= (off_t)2 * PICTURE_MAX_MIB << 20;
         count = fread(block, 1, sizeof block, clip->stream))
        fwrite(block, 1, count, memory);
    fclose(memory);
    if (!is_known || holds_several_pictures(&(EncodedPicture){(const uint8_t *)bytes, size, clip->path})) {
        free(bytes);
        return fail_file(error, clip->path,
                         "a pipe must hold Y4M, PPM frames or one picture; ffmpeg writes Y4M with "
                         "-f yuv4mpegpipe");
    }
    clip->reader = &ppm_reader; /* which finds the stream at its end */
    clip->info.kind = MEDIA_PICTURE;
    clip->next = clip->info.frame_count = 1;
    return clip->has_frame = take_encoded(clip, (uint8_t *)bytes, size, error);
}

bool clip_open_stream(Clip *clip, ShoalError *error)
{
    struct stat status;
    clip->stream = fopen(clip->path, "re");
    if (!clip->stream || fstat(fileno(clip->stream), &status) != 0)
        return fail_to("open", clip->path, errno, error);
    if (S_ISFIFO(status.st_mode))
        fcntl(fileno(clip->stream), F_SETPIPE_SZ, PIPE_BYTES);
    int64_t size = S_ISREG(status.st_mode) ? status.st_size : -1;
    clip->info.kind = MEDIA_VIDEO;
    switch (ungetc(getc(clip->stream), clip->stream)) {
    case EOF: return fail_file(error, clip->path, "the stream is empty");
    case 'Y': return open_y4m(clip, size, error);
    case 'P': return open_ppm(clip, size, error);
    default: return open_picture(clip, error);
    }
}
