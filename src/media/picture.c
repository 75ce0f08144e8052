#include "media/picture.h"

#include "base/bits.h"
#include "media/formats/orientation.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const size_t max_file_size = (size_t)2 * PICTURE_MAX_MIB << 20;

typedef struct {
    const char *signature;
    size_t length;
    bool (*decode)(const EncodedPicture *file, Picture *picture, ShoalError *error);
} Decoder;

static const Decoder decoders[] = {
    {"\x89PNG", 4, png_decode}, {"\xff\xd8\xff", 3, jpeg_decode},
    {"v/1\x01", 4, exr_decode}, {"\x93NUMPY", 6, npy_decode},
    {"BIN", 4, volume_decode},  {"P2", 2, pnm_decode},
    {"P3", 2, pnm_decode},      {"P5", 2, pnm_decode},
    {"P6", 2, pnm_decode},      {"PF", 2, pnm_decode},
    {"Pf", 2, pnm_decode},      {"#?", 2, radiance_decode},
};

static const Decoder *find_decoder(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        if (size >= decoders[i].length && memcmp(bytes, decoders[i].signature, decoders[i].length) == 0)
            return &decoders[i];
    return NULL;
}

bool picture_is_known(const uint8_t *start, size_t size)
{
    return find_decoder(start, size);
}

uint64_t load_integer(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

float load_float(const uint8_t *bytes, bool big_endian)
{
    return bits_float((uint32_t)load_integer(bytes, 4, big_endian));
}

float load_half(const uint8_t *bytes, bool big_endian)
{
    return bits_float(half_to_float((uint32_t)load_integer(bytes, 2, big_endian)));
}

bool fail_truncated(const EncodedPicture *file, ShoalError *error)
{
    return fail_file(error, file->path, "the file is truncated");
}

size_t picture_texel_count(const Picture *picture)
{
    return (size_t)picture->width * picture->height * picture->depth;
}

bool picture_check_size(const Picture *picture, const char *path, ShoalError *error)
{
    if (!picture->width || !picture->height || !picture->depth)
        return fail_file(error, path, "the picture has no pixels");
    if (picture->width > PICTURE_MAX_SIDE || picture->height > PICTURE_MAX_SIDE ||
        picture->depth > PICTURE_MAX_SIDE)
        return fail_file(of_kind(LIMIT, error), path,
                         "the picture is %ux%u, beyond the size limit of %d pixels a side", picture->width,
                         picture->height, PICTURE_MAX_SIDE);
    size_t size = picture_texel_count(picture) * texel_size(picture->format);
    if (size > (size_t)PICTURE_MAX_MIB << 20)
        return fail_file(of_kind(LIMIT, error), path,
                         "the picture is %ux%u and would take %zu MiB, beyond the size limit of %d MiB",
                         picture->width, picture->height, ((size - 1) >> 20) + 1, PICTURE_MAX_MIB);
    return true;
}

bool picture_allocate(Picture *picture, const char *path, ShoalError *error)
{
    path = path ? path : "";
    if (!picture_check_size(picture, path, error))
        return false;
    picture->texels = calloc(picture_texel_count(picture), texel_size(picture->format));
    return picture->texels ||
           fail_file(of_kind(MEMORY, error), path, "not enough memory for a picture of %ux%u", picture->width,
                     picture->height);
}

bool picture_allocate_from(const EncodedPicture *file, size_t start, Picture *picture, size_t pixel_size,
                           ShoalError *error)
{
    return picture_check_size(picture, file->path, error) &&
           (start + picture_texel_count(picture) * pixel_size <= file->size || fail_truncated(file, error)) &&
           picture_allocate(picture, file->path, error);
}

void picture_store(Picture *picture, size_t index, const float *values, uint32_t count)
{
    bool bytes = picture->format == TEXELS_RGBA8, grey = count < 3;
    float opaque = bytes ? 255 : 1;
    float texel[4] = {values[0], values[grey ? 0 : 1], values[grey ? 0 : 2],
                      count % 2 ? opaque : values[count - 1]};
    if (bytes)
        for (size_t i = 0; i < 4; i++)
            ((uint8_t *)picture->texels)[4 * index + i] = (uint8_t)texel[i];
    else
        memcpy((float *)picture->texels + 4 * index, texel, sizeof texel);
}

void picture_floats_to_bytes(void *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)values)[i] = (uint8_t)lrint(255. * fminf(fmaxf(((float *)values)[i], 0), 1));
}

void picture_keep_red(Picture *picture)
{
    static const uint8_t bytes[3] = {0, 0, 255};
    static const float floats[3] = {0, 0, 1};
    const void *rest = picture->format == TEXELS_RGBA8 ? (const void *)bytes : floats;
    size_t sample = texel_size(picture->format) / 4;
    for (size_t i = 0; i < picture_texel_count(picture); i++)
        memcpy((uint8_t *)picture->texels + (4 * i + 1) * sample, rest, 3 * sample);
}

void picture_free(Picture *picture)
{
    free(picture->texels);
    *picture = (Picture){0};
}

static bool decode_as_stored(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    *picture = (Picture){0};
    const Decoder *decoder = find_decoder(file->bytes, file->size);
    if (!decoder)
        return fail_file(error, file->path, "the file is damaged, or is not a picture");
    if (decoder->decode(file, picture, error))
        return true;
    picture_free(picture);
    return false;
}

bool picture_decode(const EncodedPicture *file, Picture *picture, ShoalError *error)
{
    Orientation orientation;
    *picture = (Picture){0};
    return file_orientation(file, &orientation, error) && decode_as_stored(file, picture, error) &&
           picture_turn(picture, orientation, file->path, error);
}

typedef enum { READ_DIRECTLY, READ_VOLUME, READ_WITH_FFMPEG, READ_WITH_FFMPEG_AND_TURN } Route;

static bool choose_route(const char *path, Route *route, ShoalError *error)
{
    /* Looking into a pipe would use up its first bytes, so it has to hold a format of our own. */
    struct stat status;
    *route = READ_DIRECTLY;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail_to("open", path, errno, error);
    uint8_t start[12];
    size_t size = descriptor_read(descriptor, start, sizeof start);
    int cause = errno;
    close(descriptor);
    if (!size)
        return cause ? fail_to("read", path, cause, error) : fail_file(error, path, "the file is empty");
    const Decoder *decoder = find_decoder(start, size);
    if (!decoder)
        *route = may_state_orientation(start, size) ? READ_WITH_FFMPEG_AND_TURN : READ_WITH_FFMPEG;
    else if (decoder->decode == volume_decode)
        *route = READ_VOLUME;
    return true;
}

/* Which formats ffmpeg turns upright depends on its version, so we find the orientation where we can. */
static bool probe(const char *path, Route route, MediaFacts *facts, Orientation *orientation,
                  ShoalError *error)
{
    if (route == READ_WITH_FFMPEG)
        return ffmpeg_probe(path, facts, error);
    FileContents contents;
    if (!file_read(path, max_file_size, &contents, error))
        return false;
    bool ok = file_orientation(&(EncodedPicture){contents.bytes, contents.size, path}, orientation, error);
    const char *heif = heif_name(contents.bytes, contents.size);
    free(contents.bytes);
    if (!ok || !heif)
        return ok && ffmpeg_probe(path, facts, error);
    ShoalError cause = {0};
    if (ffmpeg_probe(path, facts, &cause))
        return true;
    return cause.kind == SHOAL_ERROR_INPUT
               ? fail_file(
                     error, path,
                     "this %s picture is damaged, or ffmpeg is too old to read it; convert it to PNG or JPEG",
                     heif)
               : fail_file(error_of_kind((ShoalErrorKind)cause.kind, error), path, "%s", cause.message);
}

bool media_check_self_contained(const char *path, ShoalError *error)
{
    Route route;
    return choose_route(path, &route, error) &&
           (route == READ_DIRECTLY || route == READ_VOLUME || ffmpeg_check_self_contained(path, error));
}

bool media_identify(const char *path, MediaKind *kind, ShoalError *error)
{
    Route route;
    if (!choose_route(path, &route, error))
        return false;
    MediaFacts facts = {.kind = route == READ_VOLUME ? MEDIA_VOLUME : MEDIA_PICTURE};
    if (route >= READ_WITH_FFMPEG && !probe(path, route, &facts, &(Orientation){0}, error))
        return false;
    *kind = facts.kind;
    return true;
}

/* Has ffmpeg turn the first frame into a format of our own, at the depth that it has. */
static bool convert(const char *path, Route route, FileContents *contents, Orientation *orientation,
                    ShoalError *error)
{
    MediaFacts facts = {0};
    if (!probe(path, route, &facts, orientation, error))
        return false;
    if (facts.kind == MEDIA_AUDIO)
        return fail_file(error, path, "this is a sound, where a picture is needed");
    if (!picture_check_size(&(Picture){facts.width, facts.height, 1, TEXELS_RGBA8, NULL}, path, error))
        return false;
    FfmpegCommand command = ffmpeg_command("ffmpeg", path);
    ffmpeg_add(&command, "-xerror%s", route == READ_WITH_FFMPEG_AND_TURN ? " -noautorotate" : "");
    ffmpeg_add_input(&command);
    ffmpeg_add(&command,
               "-map 0:%d -frames:v 1 -sws_flags accurate_rnd+full_chroma_int -c:v %s -f image2pipe pipe:1",
               facts.stream, facts.floats ? "pfm" : "png -compression_level 0");
    return ffmpeg_collect(&command, max_file_size, contents, error);
}

bool picture_read(const char *path, Picture *picture, ShoalError *error)
{
    *picture = (Picture){0};
    Route route;
    FileContents contents = {0};
    if (!choose_route(path, &route, error))
        return false;
    Orientation orientation = {0};
    bool converted = route >= READ_WITH_FFMPEG;
    if (converted ? !convert(path, route, &contents, &orientation, error)
                  : !file_read(path, max_file_size, &contents, error))
        return false;
    EncodedPicture file = {contents.bytes, contents.size, path};
    bool ok = converted
                  ? decode_as_stored(&file, picture, error) && picture_turn(picture, orientation, path, error)
                  : picture_decode(&file, picture, error);
    free(contents.bytes);
    return ok;
}
