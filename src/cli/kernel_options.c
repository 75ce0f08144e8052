/* The options that describe a compute kernel's run, and opening the kernel with its buffers bound. */
#include "shader.h"

#include "guard.h"
#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *parse_groups(const char *text, void *field)
{
    GroupCounts *groups = field;
    *groups = (GroupCounts){true, {1, 1, 1}};
    for (int axis = 0; axis < 3 && scan_whole(&text, INT32_MAX, &groups->counts[axis]); axis++) {
        if (!*text)
            return NULL;
        if (!scan_one_of(&text, ",x"))
            break;
    }
    return "one to three whole numbers, as in 64 or 8,8";
}

const char *parse_binding_file(const char *text, void *field)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1])
        return "a binding and a file, as in 0=x.npy";
    *equals = 0;
    return parse_text_list(text, field);
}

static bool scan_shape(const char *text, ShoalArray *array)
{
    for (uint32_t length; array->rank < SHOAL_MAX_RANK && scan_whole(&text, UINT32_MAX, &length);) {
        array->shape[array->rank++] = length;
        if (*text == ':')
            array->type = text + 1;
        if (*text == ':' || !*text)
            return !*text || text[1];
        if (!scan_one_of(&text, ",x"))
            break;
    }
    return false;
}

static const char *parse_zeros(const char *text, void *field)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !scan_shape(equals + 1, &(ShoalArray){0}))
        return "a binding and a shape, as in 2=64x64 or 2=4096:uint32";
    return parse_binding_file(text, field);
}

/* A size is written as for a picture, with the width first. */
static bool scan_image_size(const char *text, ShoalArray *array)
{
    ShoalArray size = {0};
    if (!scan_shape(text, &size))
        return false;
    *array = (ShoalArray){.type = size.type, .rank = size.rank};
    for (uint32_t axis = 0; axis < size.rank; axis++)
        array->shape[axis] = size.shape[size.rank - 1 - axis];
    return true;
}

static const char *parse_image(const char *text, void *field)
{
    return parse_binding_file(text, field) ? "a binding and a file or a size, as in 0=photo.png or 1=640x480"
                                           : NULL;
}

static const char *parse_sampler(const char *text, void *field)
{
    static const char expected[] =
        "a binding, and then nearest, linear or mipmap, or repeat, clamp or mirror, as in 0=nearest,repeat";
    SamplerList *list = field;
    char *equals = strchr(text, '=');
    if (!equals || equals == text || list->count == MAX_REPEATS)
        return expected;
    ShoalSampler sampler = {.binding = text};
    for (const char *at = equals; *at;) {
        char word[16];
        size_t length = strcspn(++at, ",");
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        at += length;
        int filter = choice_index(word, "nearest, linear, mipmap"),
            wrap = choice_index(word, "repeat, clamp, mirror");
        if (filter >= 0 && !sampler.filter)
            sampler.filter = SHOAL_NEAREST + (uint32_t)filter;
        else if (wrap >= 0 && !sampler.wrap)
            sampler.wrap = SHOAL_REPEAT + (uint32_t)wrap;
        else
            return expected;
    }
    *equals = 0;
    list->items[list->count++] = sampler;
    return NULL;
}

static const char hex_prefix[] = "hex:";

/* NULL for a file's name. */
static const char *hex_digits(const char *push)
{
    return strncmp(push, hex_prefix, strlen(hex_prefix)) == 0 ? push + strlen(hex_prefix) : NULL;
}

static const char *parse_push(const char *text, void *field)
{
    const char *digits = hex_digits(text);
    if (digits && (strlen(digits) % 2 || digits[strspn(digits, "0123456789abcdefABCDEF")]))
        return "a file, or two digits for each byte, as in hex:40000000";
    return parse_text(text, field);
}

#define FIELD(name) offsetof(KernelSettings, name)

const Option kernel_options[] = {
    {"--groups", NULL, "X[,Y,Z]", parse_groups, FIELD(groups),
     USES({FOR_DISPATCH, "how many work groups to run"},
          {FOR_ANALYZE, "how many work groups to cost (1024)"})},
    {"--buffer", NULL, "BINDING=FILE", parse_binding_file, FIELD(buffers),
     "fill a buffer from a .npy file; the binding is a number, SET.NUMBER or a name, with [N] for an element "
     "of an array"},
    {"--zeros", NULL, "BINDING=SHAPE[:TYPE]", parse_zeros, FIELD(zeros),
     "fill a buffer with zeros, as in 2=64x64; the type is the block's own unless given"},
    {"--image", NULL, "BINDING=FILE|WxH[:TYPE]", parse_image, FIELD(images),
     "fill an image or a texture from a picture or a .npy file, or make a blank one"},
    {"--sampler", NULL, "BINDING=FILTER[,WRAP]", parse_sampler, FIELD(samplers),
     "how a texture is read: nearest, linear or mipmap, and repeat, clamp or mirror (linear,clamp)"},
    {"--push", NULL, "FILE|hex:BYTES", parse_push, FIELD(push),
     "all the push constants, as the bytes of a file or of a .npy file's array"},
    {"--entry", NULL, "NAME", parse_text, FIELD(options.entry),
     "which entry point of a SPIR-V module (the first)"},
    {"--subgroup", NULL, "4|8|16|32|64|128|all", NULL, FIELD(options.subgroup_size),
     USES({FOR_DISPATCH, "invocations in a subgroup (32); 'all' runs each size and compares the results"},
          {FOR_ANALYZE, UNLISTED}),
     .choices = "all, 4, 8, 16, 32, 64 or 128", .least = SHOAL_EVERY_SUBGROUP_SIZE},
    {0},
};

/* With no `zeros`, the item names a file. */
static bool bind(ShoalKernel *kernel, const char *item, const ShoalArray *zeros, ShoalError *error)
{
    if (shoal_kernel_array(kernel, item, &(ShoalArray){0}, &(ShoalError){0}))
        return fail_with(error, NULL, "binding %s is given twice", item);
    return zeros ? shoal_kernel_bind(kernel, item, zeros, error)
                 : shoal_kernel_load(kernel, item, input_path(item_value(item)), error);
}

static bool push(ShoalKernel *kernel, const char *given, ShoalError *error)
{
    const char *digits = hex_digits(given);
    if (!digits)
        return shoal_kernel_load_push(kernel, input_path(given), error);
    size_t size = strlen(digits) / 2;
    uint8_t *bytes = malloc(size + 1);
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    bool ok =
        bytes ? shoal_kernel_push(kernel, bytes, size, error) : fail_with(error, NULL, "not enough memory");
    free(bytes);
    return ok;
}

/* The push constants come first, since a buffer that one of them refers to sets it. */
static bool bind_all(ShoalKernel *kernel, const KernelSettings *settings, ShoalError *error)
{
    bool ok = !settings->push || push(kernel, settings->push, error);
    for (size_t i = 0; ok && i < settings->buffers.count; i++)
        ok = bind(kernel, settings->buffers.items[i], NULL, error);
    for (size_t i = 0; ok && i < settings->zeros.count; i++) {
        ShoalArray array = {0};
        scan_shape(item_value(settings->zeros.items[i]), &array);
        ok = bind(kernel, settings->zeros.items[i], &array, error);
    }
    for (size_t i = 0; ok && i < settings->images.count; i++) {
        ShoalArray array;
        const char *item = settings->images.items[i];
        ok = bind(kernel, item, scan_image_size(item_value(item), &array) ? &array : NULL, error);
    }
    return ok;
}

/* One block of memory holds the constants and then their values. */
static ShoalConstant *read_constants(const TextList *list)
{
    size_t total = 1;
    for (size_t i = 0; i < list->count; i++)
        total += scan_uniform_values(item_value(list->items[i]), NULL);
    ShoalConstant *constants = malloc(list->count * sizeof *constants + total * sizeof(double));
    double *values = constants ? (double *)(constants + list->count) : NULL;
    for (size_t i = 0; constants && i < list->count; values += constants[i++].count)
        constants[i] =
            (ShoalConstant){list->items[i], values, scan_uniform_values(item_value(list->items[i]), values)};
    return constants;
}

ShoalKernel *kernel_open(const char *path, const ShaderSettings *shader, const KernelSettings *settings,
                         const ShoalOptions *options, ShoalError *error)
{
    for (size_t i = 0; settings && i < settings->buffers.count; i++)
        guard_source(item_value(settings->buffers.items[i]));
    for (size_t i = 0; settings && i < settings->images.count; i++)
        if (!scan_image_size(item_value(settings->images.items[i]), &(ShoalArray){0}))
            guard_source(item_value(settings->images.items[i]));
    if (settings && settings->push && !hex_digits(settings->push))
        guard_source(settings->push);
    ShoalKernelOptions own = settings ? settings->options : (ShoalKernelOptions){0};
    ShoalConstant *constants = read_constants(&shader->uniforms);
    if (!constants) {
        fail_with(error, NULL, "not enough memory");
        return NULL;
    }
    own.samplers = settings ? settings->samplers.items : NULL;
    own.sampler_count = settings ? settings->samplers.count : 0;
    own.ignored = settings ? settings->ignored.items : NULL;
    own.ignored_count = settings ? settings->ignored.count : 0;
    own.constants = constants;
    own.constant_count = shader->uniforms.count;
    Source source = source_named(path);
    ShoalKernel *kernel =
        shoal_kernel_open_source(source.path, source.bytes, source.size, &own, options, error);
    bool ok = kernel && (!settings || bind_all(kernel, settings, error));
    /* Set again, because --set outranks --push and a uniform block's file. This fails only for a
     * specialisation constant, which opening has already set. */
    for (size_t i = 0; ok && i < own.constant_count; i++)
        shoal_kernel_set(kernel, constants[i].name, constants[i].values, constants[i].count,
                         &(ShoalError){0});
    free(constants);
    if (ok)
        return kernel;
    shoal_kernel_close(kernel);
    return NULL;
}
