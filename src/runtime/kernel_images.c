#include "runtime/kernel_images.h"

#include "media/picture.h"
#include "os/file.h"
#include "runtime/dispatcher.h"
#include "runtime/numbers.h"
#include "runtime/texels.h"

#include <math.h>
#include <stdlib.h>

/* Numbers */

static double read_number(Numeric type, const uint8_t *items, size_t index)
{
    return numeric_read(type, items + index * ir_elements[type].bytes);
}

/* The integer that stands for 1. */
static float full_scale(Numeric type)
{
    return (float)((1U << (8 * ir_elements[type].bytes - ir_elements[type].is_signed)) - 1);
}

static float read_float(Numeric type, const uint8_t *items, size_t index)
{
    float x = (float)read_number(type, items, index);
    return ir_elements[type].is_float ? x : x < -full_scale(type) ? -1 : x / full_scale(type);
}

static float to_steps(float x, float least, float steps)
{
    return rintf((x > 1 ? 1 : x >= least ? x : isnan(x) ? 0 : least) * steps);
}

/* As a store would, in front/spirv/storage_images.c. */
static uint32_t float_texel(const StoreRule *rule, uint32_t channel, float x)
{
    float steps = (float)rule->most[channel];
    if (rule->rounding == ROUND_TO_STEPS)
        return float_bits(to_steps(x, (float)(int32_t)rule->least, steps) / steps);
    if (rule->rounding == ROUND_TO_HALF)
        return half_to_float(half_from_float(float_bits(!rule->least && x < 0 ? 0 : x)) &
                             rule->most[channel]);
    return float_bits(x);
}

static uint32_t integer_texel(const StoreRule *rule, uint32_t channel, double x)
{
    bool clamps = rule->rounding == ROUND_BY_CLAMPING;
    double least = clamps ? (int32_t)rule->least : INT32_MIN,
           most = clamps ? rule->most[channel] : UINT32_MAX;
    return (uint32_t)(int64_t)(x < least ? least : x > most ? most : x);
}

static uint64_t stored_bits(const Memory *memory, Numeric type, uint32_t word)
{
    uint64_t bits = word;
    if (!memory_holds_floats(memory))
        return memory->elements == 1U << NUMERIC_I32 ? (uint64_t)(int64_t)(int32_t)word : word;
    if (!ir_elements[type].is_float)
        return (uint64_t)(int64_t)to_steps(bits_float(word), ir_elements[type].is_signed ? -1 : 0,
                                           full_scale(type));
    if (type != NUMERIC_F32)
        element_encode(type, bits_float(word), &bits);
    return bits;
}

/* Arrays into images */

static size_t channels_of(const Resource *resource, const Bound *bound)
{
    return bound->rank > resource->axes ? bound->shape[resource->axes] : 1;
}

static const char *judge_type(Arena *arena, const Memory *memory, const char *name)
{
    Numeric type = numeric_named(name);
    if (memory_holds_floats(memory))
        return type < NUMERIC_COUNT && (ir_elements[type].is_float || ir_elements[type].bytes <= 2)
                   ? NULL
                   : arena_format(
                         arena,
                         "is an image of floats, but the array has the type %s; use .astype('float32'), "
                         "or uint8 for 0 to 1",
                         name);
    return type < NUMERIC_COUNT && !ir_elements[type].is_float
               ? NULL
               : arena_format(arena,
                              "is an image of integers, but the array has the type %s; use .astype('%s')",
                              name, binding_type(memory));
}

static const char *judge_shape(Arena *arena, const Memory *memory, const Bound *bound)
{
    const Resource *resource = resource_of(memory);
    const char *axes = resource->axes == 1   ? "width"
                       : resource->axes == 2 ? "height, width"
                                             : "depth, height, width";
    size_t channels = channels_of(resource, bound), declared = resource->format.channels;
    if (bound->rank - resource->axes > 1 || channels - 1 >= 4) {
        Text shape = {.arena = arena};
        for (uint32_t axis = 0; axis < bound->rank; axis++)
            text_print(&shape, "%s%zu", axis ? ", " : "", bound->shape[axis]);
        return arena_format(
            arena, "is an image, so the array's shape must be [%s] or [%s, 1 to 4 channels], not [%s]", axes,
            axes, shape.length ? shape.data : "");
    }
    /* A store to a channel that the array lacks would be lost, but few have a use for alpha. */
    if (declared && (channels > declared || (memory->is_writable && channels < declared && channels != 3)))
        return arena_format(arena, "has the format %s, with %zu channel%s, but the array has %zu",
                            resource->format.name, declared, declared == 1 ? "" : "s", channels);
    bool has_faces = resource->kind == RESOURCE_TEXTURE ? bound->shape[0] == 6 : bound->shape[0] % 6 == 0;
    if (resource->is_cube && (!has_faces || bound->shape[1] != bound->shape[2]))
        return "is a cube, so the array must hold six square faces";
    return NULL;
}

/* Floats from 0 to 255 would all become 1, and most numbers of 16 bits 255. A little overshoot is clamped, as
 * are bytes and pictures of high range. */
static const char *judge_range(Arena *arena, const ImageRequest *request)
{
    const ImageFormat *format = &resource_of(request->memory)->format;
    const ShoalArray *array = request->array;
    Numeric type = numeric_named(array->type);
    if (!array->data || !format->channels || ir_elements[type].bytes == 1)
        return NULL;
    StoreRule rule = image_store_rule(*format, memory_holds_floats(request->memory));
    bool ends_at_one = rule.rounding == ROUND_TO_STEPS && ir_elements[type].is_float && !request->is_picture;
    if (!ends_at_one && rule.rounding != ROUND_BY_CLAMPING)
        return NULL;
    double most = ends_at_one ? 1 : rule.most[0];
    for (size_t i = 0; i < array->size / ir_elements[type].bytes; i++)
        if (read_number(type, array->data, i) >= most + 1)
            return arena_format(arena, "has the format %s, which holds nothing above %g, but is given %g",
                                format->name, most, read_number(type, array->data, i));
    return NULL;
}

static const char *find_layout(const ImageRequest *request, const Bound *bound, TextureShape *shape)
{
    uint32_t axes = resource_of(request->memory)->axes, sides[3] = {1, 1, 1};
    double texels = 1;
    for (uint32_t axis = 0; axis < axes; axis++) {
        size_t side = bound->shape[axes - 1 - axis];
        if (!side)
            return "is an image, and cannot be empty";
        if (request->has_mipmaps && side > PICTURE_MAX_SIDE)
            return "is too large for mipmaps: the limit is 32768 a side";
        texels *= (double)side;
        sides[axis] = (uint32_t)side;
    }
    *shape = (TextureShape){request->layout,
                            TEXELS_RGBA32F,
                            sides[0],
                            sides[1],
                            request->layout == TEXTURE_CUBE ? 1 : sides[2],
                            .mipmapped = request->has_mipmaps};
    return texels > MAX_MEMORY_BYTES || texels_word_count(shape) > MAX_MEMORY_BYTES / sizeof(uint32_t)
               ? "is too large: the limit is 2 GiB, at 16 bytes a texel"
               : NULL;
}

static void fill_texels(const ImageRequest *request, const StoreRule *rule, uint32_t channels,
                        TexelLevel level)
{
    const uint8_t *items = request->array->data;
    Numeric type = numeric_named(request->array->type);
    bool holds_floats = memory_holds_floats(request->memory);
    uint32_t opaque = holds_floats ? float_bits(1) : 1;
    size_t index = 0;
    for (uint32_t row = 0; row < level.height * level.slices; row++) {
        uint32_t *texel = (uint32_t *)texel_at(&level, 0, row % level.height, row / level.height);
        for (uint32_t x = 0; x < level.width; x++, texel += 4) {
            texel[3] = channels < 4 ? opaque : 0;
            for (uint32_t i = 0; items && i < channels; i++, index++)
                texel[i] = holds_floats ? float_texel(rule, i, read_float(type, items, index))
                                        : integer_texel(rule, i, read_number(type, items, index));
        }
    }
}

/* What the kernel may write must fit in what comes back. An array of floats is left to its owner's choice. */
static Numeric returned_type(const ImageRequest *request)
{
    const ImageFormat *format = &resource_of(request->memory)->format;
    Numeric given = numeric_named(request->array->type);
    bool may_widen = request->is_picture || !memory_holds_floats(request->memory);
    bool lacks_sign = request->is_picture && !ir_elements[given].is_float &&
                      (format->stored == NUMERIC_I8 || format->stored == NUMERIC_I16);
    bool is_too_narrow =
        format->channels && (lacks_sign || ir_elements[given].bytes < ir_elements[format->stored].bytes);
    return request->memory->is_writable && may_widen && is_too_narrow ? format->stored : given;
}

const char *image_from_array(Arena *arena, const ImageRequest *request, Bound *bound)
{
    const Memory *memory = request->memory;
    const Resource *resource = resource_of(memory);
    ImageFormat format = resource->format;
    if (!request->array->data && bound->rank == resource->axes && format.channels != 1)
        bound->shape[bound->rank++] = format.channels ? format.channels : 4;
    TextureShape shape;
    const char *fault = judge_type(arena, memory, request->array->type);
    fault = fault ? fault : judge_shape(arena, memory, bound);
    fault = fault ? fault : find_layout(request, bound, &shape);
    fault = fault ? fault : judge_range(arena, request);
    if (fault)
        return fault;

    Numeric given = numeric_named(request->array->type), returned = returned_type(request);
    uint32_t channels = (uint32_t)channels_of(resource, bound);
    bound->type = ir_elements[returned].name;
    bound->size = (uint32_t)(texels_word_count(&shape) * sizeof(uint32_t));
    bound->image_size =
        (size_t)shape.width * shape.height * texture_slices(&shape) * channels * ir_elements[returned].bytes;
    bound->image = calloc(1, bound->image_size);
    bound->bytes = bound->image ? memory_allocate(bound->size) : NULL;
    if (!bound->bytes) {
        free(bound->image);
        return NULL;
    }
    uint32_t *words = (uint32_t *)bound->bytes;
    StoreRule rule = image_store_rule(format.channels ? format : (ImageFormat){"", channels, .stored = given},
                                      memory_holds_floats(memory));
    texels_write_header(&shape, words);
    memcpy(words + IMAGE_STORE_RULE, &rule, sizeof rule);
    fill_texels(request, &rule, channels, texels_level(&shape, words, 0));
    texels_finish(&shape, words, NULL);
    if (given != returned)
        image_to_array(memory, bound);
    else if (request->array->data)
        memcpy(bound->image, request->array->data, bound->image_size);
    return NULL;
}

/* Images into arrays and pictures */

void image_to_array(const Memory *memory, const Bound *bound)
{
    Numeric type = numeric_named(bound->type);
    size_t bytes = ir_elements[type].bytes, channels = channels_of(resource_of(memory), bound);
    const uint32_t *texel = (const uint32_t *)bound->bytes + TEXTURE_HEADER_WORDS;
    for (uint8_t *item = bound->image; item < bound->image + bound->image_size; texel += 4) {
        for (size_t i = 0; i < channels; i++, item += bytes) {
            uint64_t bits = stored_bits(memory, type, texel[i]);
            memcpy(item, &bits, bytes);
        }
    }
}

const char *image_unfit_for_picture(Arena *arena, const Memory *memory, const ShoalArray *array)
{
    Numeric type = numeric_named(array->type);
    const Resource *resource = resource_of(memory);
    if (array->rank < 2 || array->rank > 3 || (array->rank == 3 && array->shape[2] - 1 >= 4) ||
        (resource_has_texels(resource) && resource->axes != 2))
        return "its shape is not [height, width] or [height, width, 1 to 4 channels]";
    if (array->shape[0] - 1 >= PICTURE_MAX_SIDE || array->shape[1] - 1 >= PICTURE_MAX_SIDE)
        return "each side must be from 1 to 32768";
    if (type != NUMERIC_U8 && type != NUMERIC_U16 && (type == NUMERIC_COUNT || !ir_elements[type].is_float))
        return arena_format(arena, "it holds %s, and not uint8, uint16 or floats", array->type);
    return NULL;
}

/* Many kernels write an alpha of 0 that nothing reads, and their picture would be invisible. */
static bool has_alpha(const ShoalArray *array, Numeric type, size_t channels)
{
    for (size_t i = 0; channels == 4 && i < array->shape[0] * array->shape[1]; i++)
        if (read_number(type, array->data, 4 * i + 3) != 0)
            return true;
    return false;
}

bool image_write_picture(Arena *arena, const ShoalArray *array, const char *path, ShoalError *error)
{
    ShoalOutputFormat format;
    if (!shoal_output_format(path, NULL, &format, error))
        return false;
    if (format.kind != SHOAL_OUTPUT_PICTURE)
        return fail_file(of_kind(ARGUMENT, error), path,
                         "a binding is written as one picture or a .npy file");
    Numeric type = numeric_named(array->type);
    size_t height = array->shape[0], width = array->shape[1],
           channels = array->rank > 2 ? array->shape[2] : 1;
    bool is_deep =
        type == NUMERIC_U16 && (path_has_extension(path, ".png") || path_has_extension(path, ".ppm"));
    float *row = arena_array(arena, float, 4 * width);
    ShoalWriterOptions options = {.width = (uint32_t)width,
                                  .height = (uint32_t)height,
                                  .alpha = format.alpha && has_alpha(array, type, channels),
                                  .depth = is_deep ? 16 : 0};
    ShoalWriter *writer = shoal_writer_open(path, &options, error);
    bool ok = writer;
    for (size_t y = 0; ok && y < height; y++) {
        for (size_t i = 0; i < 4 * width; i++) {
            size_t channel = channels == 1 && i % 4 < 3 ? 0 : i % 4;
            row[i] = channel < channels
                         ? read_float(type, array->data, (y * width + i / 4) * channels + channel)
                         : (float)(channel == 3);
        }
        if (!format.floats && !is_deep)
            picture_floats_to_bytes(row, 4 * width);
        ok = shoal_writer_add_rows(writer, row, 1, error);
    }
    ok = ok && shoal_writer_finish(writer, error);
    shoal_writer_free(writer);
    return ok;
}
