#include "runtime/feed.h"

#include "os/file.h"

#include <math.h>

/* Pictures. */

/* Makes the texture if this is the first picture. A cube is given its faces one by one. */
static bool show(Feed *feed, Device *device, const Picture *picture, uint32_t face, ShoalError *error)
{
    const Source *source = feed->source;
    TextureShape shape = {source->texture, picture->format, picture->width,
                          picture->height, picture->depth,  .mipmapped = feed->mipmapped};
    if (!feed->texture)
        feed->texture = device->ops->create_texture(device, &shape, error);
    if (!feed->texture)
        return false;
    ptrdiff_t row = (ptrdiff_t)(picture->width * texel_size(picture->format));
    for (uint32_t slice = 0; slice < picture->depth; slice++) {
        ptrdiff_t bottom = (ptrdiff_t)slice * picture->height + (source->flip ? picture->height - 1 : 0);
        if (!device->ops->upload(device, feed->texture, face + slice,
                                 (uint8_t *)picture->texels + bottom * row, source->flip ? -row : row, error))
            return false;
    }
    if (face + picture->depth == texture_slices(&shape))
        device->ops->finish(device, feed->texture);
    return true;
}

static bool check_picture(const Feed *feed, const Picture *picture, const char *path, ShoalError *error)
{
    TextureKind kind = feed->source->texture;
    if (kind != TEXTURE_3D && picture->depth > 1)
        return fail_file(error, path, "this is a volume, where a picture is needed");
    if (kind != TEXTURE_CUBE)
        return true;
    if (picture->width != picture->height)
        return fail_file(error, path, "a cubemap's face must be square, not %ux%u", picture->width,
                         picture->height);
    const TextureShape *first = feed->texture ? &feed->texture->shape : NULL;
    return !first || (first->width == picture->width && first->format == picture->format) ||
           fail_file(error, path, "a cubemap's faces must all have the size and bit depth of the first");
}

static bool load_face(Feed *feed, Device *device, uint32_t face, ShoalError *error)
{
    const Source *source = feed->source;
    const char *path = source->paths[face];
    Picture picture = {0};
    bool ok = path ? picture_read(path, &picture, error) && check_picture(feed, &picture, path, error)
                   : stock_generate(source->stock, face, &picture, error);
    if (ok && path && source->stock && source->stock->red_only)
        picture_keep_red(&picture);
    ok = ok && show(feed, device, &picture, face, error);
    picture_free(&picture);
    return ok;
}

static bool load_pictures(Feed *feed, Device *device, ShoalError *error)
{
    for (uint32_t face = 0; face < (feed->source->texture == TEXTURE_CUBE ? 6 : 1); face++)
        if (!load_face(feed, device, face, error))
            return false;
    return true;
}

static bool show_pixels(Feed *feed, Device *device, ShoalError *error)
{
    const ShoalChannel *channel = feed->source->pixels;
    TexelFormat format = channel->format == SHOAL_RGBA8 ? TEXELS_RGBA8 : TEXELS_RGBA32F;
    return show(feed, device, &(Picture){channel->width, channel->height, 1, format, (void *)channel->pixels},
                0, error);
}

bool feed_reload(Feed *feed, Device *device, ShoalError *error)
{
    Texture *old = feed->texture;
    feed->texture = NULL;
    bool ok = show_pixels(feed, device, error);
    Texture *unwanted = ok ? old : feed->texture;
    if (unwanted)
        device->ops->destroy_texture(device, unwanted);
    if (!ok)
        feed->texture = old;
    return ok;
}

/* What changes from frame to frame. */

static bool show_keys(Feed *feed, Device *device, const Moment *moment, ShoalError *error)
{
    uint8_t texels[KEY_ROWS][KEY_COUNT][4] = {0};
    for (int row = 0; row < KEY_ROWS; row++) {
        for (int key = 0; key < KEY_COUNT; key++) {
            texels[row][key][0] = moment->keys[row][key] ? UINT8_MAX : 0;
            texels[row][key][3] = UINT8_MAX;
        }
    }
    return show(feed, device, &(Picture){KEY_COUNT, KEY_ROWS, 1, TEXELS_RGBA8, texels}, 0, error);
}

static bool show_input(Feed *feed, Device *device, const Moment *moment, ShoalError *error)
{
    const Source *source = feed->source;
    Clip *clip = feed->footage->inputs[source->input];
    if (!footage_seek(feed->footage, source->input, moment->frame, error))
        return false;
    if (feed->is_current && feed->shown == clip_position(clip))
        return true;
    feed->shown = clip_position(clip);
    feed->position = clip_info(clip)->rate.numerator ? clip_time(clip, feed->shown)
                                                     : footage_time(feed->footage, feed->shown);
    if (feed->is_in_memory && clip_planes(clip)) {
        /* Unpacking straight into the texture saves a copy, which would cost as much. */
        TexelLevel level =
            texels_level(&feed->texture->shape, (uint32_t *)cpu_texture_words(feed->texture), 0);
        frame_unpack(&clip_info(clip)->format, clip_planes(clip), source->part,
                     texel_at(&level, 0, source->flip ? level.height - 1 : 0, 0),
                     source->flip ? -level.row_bytes : level.row_bytes, feed->pool);
        device->ops->finish(device, feed->texture);
        return feed->is_current = true;
    }
    const Picture *picture = clip_picture(clip, source->part, feed->pool, error);
    feed->is_current = picture && show(feed, device, picture, 0, error);
    return feed->is_current;
}

/* Its size and format are known before any frame is. */
static bool open_input(Feed *feed, Device *device, ShoalError *error)
{
    const Clip *clip = feed->footage->inputs[feed->source->input];
    Picture frame = frame_part_shape(&clip_info(clip)->format, feed->source->part);
    TextureShape shape = {
        TEXTURE_2D, frame.format, frame.width, frame.height, 1, .mipmapped = feed->mipmapped};
    feed->texture = device->ops->create_texture(device, &shape, error);
    return feed->texture;
}

bool feed_advance(Feed *feed, Device *device, const Moment *moment, ShoalError *error)
{
    SourceKind kind = feed->source->kind;
    if (kind == SOURCE_KEYBOARD)
        return show_keys(feed, device, moment, error);
    if (kind == SOURCE_INPUT)
        return show_input(feed, device, moment, error);
    if (!feed->video && !feed->audio)
        return true;
    double time = kind == SOURCE_WEBCAM || kind == SOURCE_MICROPHONE ? 0 : moment->time;
    PlaybackFrame frame;
    if (feed->video ? !video_frame(feed->video, time, &frame, error)
                    : !audio_frame(feed->audio, time, moment->delta, &frame, error))
        return false;
    feed->position = frame.position;
    if (frame.changed || !feed->is_current)
        feed->is_current = show(feed, device, frame.picture, 0, error);
    return feed->is_current;
}

/* Buffers. */

static bool buffer_shape(const Feed *feed, uint32_t width, uint32_t height, TextureShape *shape,
                         ShoalError *error)
{
    const Source *source = feed->source;
    double across = source->width ? source->width : fmax(1, floor(width * source->scale));
    double up = source->height ? source->height : fmax(1, floor(height * source->scale));
    if (across > FEED_MAX_BUFFER_SIZE || up > FEED_MAX_BUFFER_SIZE)
        return fail(of_kind(LIMIT, error), "a %.0fx%.0f buffer is over the limit of %d pixels on a side",
                    across, up, FEED_MAX_BUFFER_SIZE);
    *shape = (TextureShape){source->texture,
                            source->format,
                            (uint32_t)across,
                            (uint32_t)up,
                            1,
                            feed->mipmapped,
                            .half = source->texture == TEXTURE_CUBE};
    return true;
}

static bool renew_image(Texture **image, Device *device, const TextureShape *shape, bool keep,
                        ShoalError *error)
{
    Texture *old = *image;
    if (keep && old->shape.width == shape->width && old->shape.height == shape->height)
        return true;
    Texture *fresh = device->ops->create_texture(device, shape, error);
    if (!fresh)
        return false;
    if (keep) {
        device->ops->copy(device, old, fresh);
        device->ops->finish(device, fresh);
    }
    if (old)
        device->ops->destroy_texture(device, old);
    *image = fresh;
    return true;
}

bool feed_renew(Feed *feed, Device *device, uint32_t width, uint32_t height, bool keep, ShoalError *error)
{
    TextureShape shape = {0};
    return buffer_shape(feed, width, height, &shape, error) &&
           renew_image(&feed->texture, device, &shape, keep, error) &&
           (!feed->spare || renew_image(&feed->spare, device, &shape, keep, error));
}

bool feed_add_spare(Feed *feed, Device *device, ShoalError *error)
{
    return feed->spare || renew_image(&feed->spare, device, &feed->texture->shape, false, error);
}

static bool open_playback(Feed *feed, ShoalError *error)
{
    const Source *source = feed->source;
    const char *path = source->paths[0];
    if (source->kind == SOURCE_MICROPHONE)
        feed->audio = audio_open_silence(error);
    else if (source->kind == SOURCE_AUDIO)
        feed->audio = path ? audio_open(path, error) : audio_open_stand_in(error);
    else
        feed->video = path ? video_open(path, error) : video_open_stand_in(source->id, error);
    return feed->audio || feed->video;
}

static bool open_source(Feed *feed, Device *device, uint32_t width, uint32_t height, ShoalError *error)
{
    switch (feed->source->kind) {
    case SOURCE_BUFFER: return feed_renew(feed, device, width, height, false, error);
    case SOURCE_PICTURE:
    case SOURCE_STOCK: return load_pictures(feed, device, error);
    case SOURCE_PIXELS: return show_pixels(feed, device, error);
    case SOURCE_EMBEDDED: return show(feed, device, feed->source->picture, 0, error);
    case SOURCE_INPUT: return open_input(feed, device, error);
    case SOURCE_VIDEO:
    case SOURCE_AUDIO:
    case SOURCE_WEBCAM:
    case SOURCE_MICROPHONE: return open_playback(feed, error);
    case SOURCE_KEYBOARD: break;
    }
    return true;
}

bool feed_open(Feed *feed, Device *device, uint32_t width, uint32_t height, ShoalError *error)
{
    if (!feed->is_open)
        feed->is_open = open_source(feed, device, width, height, error);
    if (!feed->is_open)
        feed_close(feed, device);
    return feed->is_open;
}

TexelFormat feed_format(const Feed *feed)
{
    if (feed->video)
        return frame_texels(video_format(feed->video));
    return feed->texture ? feed->texture->shape.format : TEXELS_RGBA8;
}

void feed_close(Feed *feed, Device *device)
{
    if (feed->texture)
        device->ops->destroy_texture(device, feed->texture);
    if (feed->spare)
        device->ops->destroy_texture(device, feed->spare);
    video_close(feed->video);
    audio_close(feed->audio);
    *feed = (Feed){feed->source, .mipmapped = feed->mipmapped, .footage = feed->footage, .pool = feed->pool,
                   .is_in_memory = feed->is_in_memory};
}
