/* What the container of a HEIC or AVIF picture says about it. ffmpeg decodes the pixels.
 *
 * The file is a tree of boxes, each with a size and a four-letter name. The box `meta` lists items, such as
 * the picture, its tiles and its thumbnail: `pitm` names the one to show, `iinf` gives each a type, and
 * `ipma` gives each some of the properties in `ipco`, such as a rotation. */
#include "media/formats/orientation.h"

#include <string.h>

/* Bytes not yet read. Reading past their end gives zeros. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} Span;

static Span take(Span *span, uint64_t size)
{
    Span front = {span->bytes, size < span->size ? size : span->size};
    *span = (Span){span->bytes + front.size, span->size - front.size};
    return front;
}

static uint64_t take_number(Span *span, size_t size)
{
    Span front = take(span, size);
    return front.size == size ? load_integer(front.bytes, size, true) : 0;
}

static bool is_named(Span name, const char *text)
{
    return name.size == 4 && memcmp(name.bytes, text, 4) == 0;
}

/* Gives the next box's contents. A size of 1 is followed by a longer one, and 0 means all that is left. */
static Span take_box(Span *span, Span *name)
{
    uint64_t size = take_number(span, 4);
    *name = take(span, 4);
    return take(span, size == 1 ? take_number(span, 8) - 16 : size - 8);
}

static Span find_box(Span span, const char *text)
{
    while (span.size) {
        Span name, contents = take_box(&span, &name);
        if (is_named(name, text))
            return contents;
    }
    return span;
}

/* A version is followed by flags. From `wide_version` on, items are numbered in four bytes, not two. */
static size_t take_version(Span *box, unsigned wide_version)
{
    return take_number(box, 4) >> 24 >= wide_version ? 4 : 2;
}

static Span item_type(Span list, uint64_t item)
{
    take(&list, take_version(&list, 1));
    while (list.size) {
        Span name, entry = take_box(&list, &name);
        if (take_number(&entry, take_version(&entry, 3)) == item) {
            take(&entry, 2);
            return take(&entry, 4);
        }
    }
    return list;
}

/* Properties are numbered from 1. Rotations are in quarter turns, anticlockwise. */
static void apply_property(Span properties, uint64_t number, Orientation *turn)
{
    Span name = {0}, property = {0};
    for (; number && properties.size; number--)
        property = take_box(&properties, &name);
    if (!number && is_named(name, "irot"))
        for (uint64_t quarters = take_number(&property, 1) % 4; quarters; quarters--)
            *turn = (Orientation){!turn->transpose, turn->mirror_y, !turn->mirror_x};
    if (!number && is_named(name, "imir"))
        *(take_number(&property, 1) % 2 ? &turn->mirror_x : &turn->mirror_y) ^= true;
}

static Orientation item_orientation(Span properties, uint64_t item)
{
    Orientation turn = {0};
    Span links = find_box(properties, "ipma"), list = find_box(properties, "ipco");
    uint64_t version_and_flags = take_number(&links, 4);
    size_t item_size = version_and_flags >> 24 ? 4 : 2, link_size = version_and_flags % 2 ? 2 : 1;
    take(&links, 4);
    for (bool found = false; links.size && !found;) {
        found = take_number(&links, item_size) == item;
        Span own = take(&links, take_number(&links, 1) * link_size);
        while (found && own.size)
            apply_property(list, take_number(&own, link_size) & (link_size == 2 ? 0x7fff : 0x7f), &turn);
    }
    return turn;
}

const char *heif_name(const uint8_t *start, size_t size)
{
    static const char *const brands[] = {"avif", "heic", "heix", "heim", "heis", "mif1"};
    for (size_t i = 0; i < COUNT_OF(brands); i++)
        if (size >= 12 && memcmp(start + 4, "ftyp", 4) == 0 && memcmp(start + 8, brands[i], 4) == 0)
            return i ? "HEIC" : "AVIF";
    return NULL;
}

bool heif_orientation(const EncodedPicture *file, Orientation *orientation, ShoalError *error)
{
    Span meta = find_box((Span){file->bytes, file->size}, "meta");
    take(&meta, 4);
    Span primary = find_box(meta, "pitm");
    uint64_t item = take_number(&primary, take_version(&primary, 1));
    Span type = item_type(find_box(meta, "iinf"), item);
    if (is_named(type, "grid") || is_named(type, "iovl") || is_named(type, "iden"))
        return fail_file(of_kind(UNSUPPORTED, error), file->path,
                         "this %s picture is %s, which shoal cannot read; convert it to PNG or JPEG",
                         heif_name(file->bytes, file->size),
                         is_named(type, "grid") ? "tiled (a grid of smaller ones)" : "derived from others");
    *orientation = item_orientation(find_box(meta, "iprp"), item);
    return true;
}
