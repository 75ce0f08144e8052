#include "runtime/uniforms.h"

#include "base/prefix.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TOLD = 12 };

struct UniformSlot {
    const Uniform *uniform;
    uint32_t element;
    HostValue value;
    const Feed *feed;
    const float *numbers;
};

static uint32_t element_size(const Uniform *uniform)
{
    return uniform->rows * uniform->columns;
}

void uniforms_reset(Uniforms *uniforms)
{
    for (uint32_t i = 0; i < uniforms->interface->uniform_defaults.count; i++) {
        uniforms->words[i] = uniforms->interface->uniform_defaults.items[i];
        uniforms->is_set[i] = false;
    }
}

static bool has_default(const Module *interface, const RenderPass *pass, const Uniform *uniform)
{
    for (uint32_t i = 0; i < uniform->count; i++)
        if (interface->uniform_defaults.items[uniform->offset + i])
            return true;
    return pass->is_read && glsl_has_default(&pass->glsl, uniform->name);
}

/* Returns whether the host knows the uniform. */
static bool add_slots(Uniforms *uniforms, Arena *arena, const Uniform *uniform, const RenderPass *pass,
                      const Feed *feeds)
{
    const HostName *entry = dialect_find(uniforms->dialect, uniform->name);
    HostValue value = entry->value;
    bool is_known = value && value != HOST_PROGRESS;
    if (is_known && value != HOST_CHANNEL_SIZE && value != HOST_CHANNEL_TIME)
        list_push(arena, &uniforms->slots, (UniformSlot){uniform, .value = value, .numbers = entry->numbers});
    for (uint32_t j = 0; j < pass->inputs.count; j++) {
        const ChannelInput *input = &pass->inputs.items[j];
        UniformSlot slot = {uniform, .feed = &feeds[input->source->index]};
        slot.value = dialect_channel_value(uniforms->dialect, uniform->name, input->sampler, &slot.element);
        is_known |= slot.value != HOST_NOTHING;
        if (slot.value && slot.element < uniform->count / element_size(uniform))
            list_push(arena, &uniforms->slots, slot);
    }
    return is_known;
}

void uniforms_init(Uniforms *uniforms, Arena *arena, const Module *interface, const RenderPass *pass,
                   const Feed *feeds)
{
    const Dialect *dialect = pass->glsl.dialect;
    uint32_t count = interface->uniform_defaults.count;
    *uniforms = (Uniforms){interface, dialect, arena_array(arena, uint32_t, count),
                           .is_set = arena_array(arena, bool, count)};
    uniforms_reset(uniforms);
    for (uint32_t i = 0; i < interface->uniforms.count; i++) {
        const Uniform *uniform = &interface->uniforms.items[i];
        if (!uniform->is_used || (pass->is_read && glsl_was_freed(&pass->glsl, uniform->name)))
            continue;
        /* An author's default beats a constant. In a dialect that is not mixed with others it beats any
         * value, since an input may well be called `time`. */
        bool is_given = has_default(interface, pass, uniform);
        if (is_given && ((dialect && !dialect->is_shared) ||
                         dialect_find(dialect, uniform->name)->value == HOST_CONSTANT))
            continue;
        if (!add_slots(uniforms, arena, uniform, pass, feeds) && !is_given)
            list_push(arena, &uniforms->orphans, uniform);
    }
}

static bool is_users(const Uniforms *uniforms, const Uniform *uniform)
{
    return memchr(uniforms->is_set + uniform->offset, true, uniform->count) != NULL;
}

bool uniforms_is_unset(const Uniforms *uniforms, const Uniform *uniform)
{
    for (uint32_t i = 0; i < uniforms->orphans.count; i++)
        if (uniforms->orphans.items[i]->offset == uniform->offset)
            return !is_users(uniforms, uniform);
    return false;
}

uint32_t uniforms_tell_unset(Uniforms *uniforms, Text *names)
{
    uint32_t count = 0;
    for (uint32_t i = 0; !uniforms->has_told && i < uniforms->orphans.count; i++) {
        const Uniform *uniform = uniforms->orphans.items[i];
        if (!is_users(uniforms, uniform) && count++ < MAX_TOLD)
            text_print(names, "%s'%s'", count > 1 ? ", " : "", uniform->name);
    }
    if (count > MAX_TOLD)
        text_print(names, " and %u more", count - MAX_TOLD);
    uniforms->has_told = true;
    return count;
}

bool uniforms_describe(const Uniforms *uniforms, const Feed *feed)
{
    for (uint32_t i = 0; i < uniforms->slots.count; i++)
        if (uniforms->slots.items[i].feed == feed)
            return true;
    return false;
}

bool uniforms_tells_size(const Uniforms *uniforms, const Uniform *uniform)
{
    HostValue value = dialect_find(uniforms->dialect, uniform->name)->value;
    for (uint32_t i = 0; i < uniforms->slots.count; i++)
        if (uniforms->slots.items[i].uniform == uniform)
            value = uniforms->slots.items[i].value;
    return value == HOST_RESOLUTION || value == HOST_SURFACE_SIZE || value == HOST_CHANNEL_SIZE;
}

typedef struct {
    uint32_t count;
    double at[4];
} Vector;

static Vector feed_size(const Feed *feed)
{
    /* Shadertoy gives no size for its stock cubemaps. */
    if (!feed->texture || (feed->source->stock && feed->source->texture == TEXTURE_CUBE))
        return (Vector){3, {0}};
    const TextureShape *shape = &feed->texture->shape;
    return (Vector){3, {shape->width, shape->height, shape->depth}};
}

/* With no terminal, the cursor jumps to another cell at each whole second. There are 40 by 12 cells. */
static Vector cursor_at(double second, double width, double height)
{
    double column = 4 + fmod(fabs(second * 13 + 26), 32), row = 2 + fmod(fabs(second * 4 + 5), 9);
    return (Vector){4, {column * width / 40, row * height / 12, width / 40, height / 12}};
}

static Vector host_value(const UniformSlot *slot, const UniformContext *context)
{
    const Moment *now = context->moment;
    double width = context->width, height = context->height;
    switch (slot->value) {
    case HOST_CONSTANT:
        return (Vector){4, {slot->numbers[0], slot->numbers[1], slot->numbers[2], slot->numbers[3]}};
    case HOST_RESOLUTION: return (Vector){3, {width, height, 1}};
    case HOST_TIME: return (Vector){1, {now->time}};
    case HOST_DELTA: return (Vector){1, {now->delta}};
    case HOST_DELTA_FROM_ZERO: return (Vector){1, {now->frame ? now->delta : 0}};
    case HOST_FRAME_FROM_ONE: return (Vector){1, {now->frame + 1.}};
    case HOST_FRAME: return (Vector){1, {now->frame}};
    case HOST_FRAME_RATE: return (Vector){1, {1 / now->delta}};
    case HOST_DATE: return (Vector){4, {now->date[0], now->date[1], now->date[2], now->date[3]}};
    case HOST_CALENDAR: return (Vector){4, {now->date[0], now->date[1] + 1, now->date[2], now->date[3]}};
    case HOST_MOUSE: return (Vector){4, {now->mouse[0], now->mouse[1], now->mouse[2], now->mouse[3]}};
    case HOST_POINTER: return (Vector){2, {now->pointer[0], now->pointer[1]}};
    case HOST_UNIT_POINTER:
    case HOST_CORNER_POINTER:
        if (!now->has_pointer && slot->value == HOST_UNIT_POINTER)
            return (Vector){2, {0.5, 0.5}};
        return (Vector){2, {now->pointer[0] / width, now->pointer[1] / height}};
    case HOST_CURSOR: return cursor_at(floor(now->time), width, height);
    case HOST_LAST_CURSOR: return cursor_at(floor(now->time) - 1, width, height);
    case HOST_CURSOR_TIME: return (Vector){1, {floor(now->time)}};
    case HOST_SURFACE_SIZE: return (Vector){2, {width / height, 1}};
    case HOST_SAMPLE_RATE: return (Vector){1, {SHOAL_SAMPLE_RATE}};
    case HOST_FIRST_SAMPLE: return (Vector){1, {context->first_sample}};
    case HOST_FIRST_SAMPLE_TIME: return (Vector){1, {(double)context->first_sample / SHOAL_SAMPLE_RATE}};
    case HOST_FACE: return (Vector){1, {context->face}};
    case HOST_JITTER: return (Vector){2, {context->jitter[0], context->jitter[1]}};
    case HOST_CHANNEL_SIZE: return feed_size(slot->feed);
    case HOST_CHANNEL_TIME: return (Vector){1, {slot->feed->position}};
    case HOST_PROGRESS:
    case HOST_NOTHING: break;
    }
    return (Vector){0};
}

static uint32_t to_word(ScalarKind kind, double value)
{
    switch (kind) {
    case SCALAR_FLOAT: return float_bits((float)value);
    case SCALAR_INT: return (uint32_t)(int32_t)fmax(INT32_MIN, fmin(value, INT32_MAX));
    case SCALAR_UINT: return (uint32_t)fmax(0, fmin(value, UINT32_MAX));
    case SCALAR_BOOL: break;
    }
    return value != 0;
}

void uniforms_update(Uniforms *uniforms, const UniformContext *context)
{
    for (uint32_t i = 0; i < uniforms->slots.count; i++) {
        const UniformSlot *slot = &uniforms->slots.items[i];
        Vector value = host_value(slot, context);
        uint32_t size = element_size(slot->uniform), first = slot->uniform->offset + slot->element * size;
        for (uint32_t j = 0; j < size && j < value.count; j++)
            if (!uniforms->is_set[first + j])
                uniforms->words[first + j] = to_word(slot->uniform->kind, value.at[j]);
    }
}

/* The user's own values. */

void uniforms_apply(Uniforms *uniforms, const UniformSetting *setting)
{
    for (uint32_t i = 0; i < uniforms->interface->uniforms.count; i++) {
        const Uniform *uniform = &uniforms->interface->uniforms.items[i];
        if (strcmp(uniform->name, setting->name) != 0)
            continue;
        /* A driver drops the unused end of an array. */
        for (uint32_t j = 0; j < setting->count && setting->first + j < uniform->count; j++) {
            uniforms->words[uniform->offset + setting->first + j] =
                to_word(uniform->kind, setting->values[j]);
            uniforms->is_set[uniform->offset + setting->first + j] = true;
        }
    }
}

UniformSetting uniforms_covered(const Uniform *uniform, const char *name)
{
    size_t own = strlen(uniform->name);
    if (name_is_within(uniform->name, name, strlen(name)))
        return (UniformSetting){uniform->name, .count = uniform->count};
    if (!uniform->is_array || strncmp(name, uniform->name, own) != 0 || name[own] != '[')
        return (UniformSetting){0};
    char *end;
    unsigned long element = strtoul(name + own + 1, &end, 10);
    uint32_t size = element_size(uniform);
    if (end == name + own + 1 || strcmp(end, "]") != 0 || element >= uniform->count / size)
        return (UniformSetting){0};
    return (UniformSetting){uniform->name, (uint32_t)element * size, .count = size};
}

static bool check_value(const Uniform *uniform, double value, ShoalError *error)
{
    bool is_signed = uniform->kind == SCALAR_INT;
    double lowest = is_signed ? INT32_MIN : 0, highest = is_signed ? INT32_MAX : UINT32_MAX;
    if ((!is_signed && uniform->kind != SCALAR_UINT) ||
        (value == floor(value) && value >= lowest && value <= highest))
        return true;
    return fail(of_kind(ARGUMENT, error), "uniform '%s' takes whole numbers from %.0f to %.0f, not %.15g",
                uniform->name, lowest, highest, value);
}

bool uniforms_match(Arena *arena, const Module *module, const char *name, const double *values, size_t count,
                    UniformSettings *settings, ShoalError *error)
{
    size_t needed = 0;
    for (uint32_t i = 0; i < module->uniforms.count; i++)
        needed += uniforms_covered(&module->uniforms.items[i], name).count;
    if (needed && needed != count)
        return fail(of_kind(ARGUMENT, error), "uniform '%s' takes %zu value%s, not %zu", name, needed,
                    needed == 1 ? "" : "s", count);
    for (uint32_t i = 0; i < module->uniforms.count; i++) {
        UniformSetting setting = uniforms_covered(&module->uniforms.items[i], name);
        if (!setting.count)
            continue;
        for (uint32_t j = 0; j < setting.count; j++)
            if (!check_value(&module->uniforms.items[i], values[j], error))
                return false;
        setting.values = arena_copy(arena, values, setting.count * sizeof *values);
        values += setting.count;
        list_push(arena, settings, setting);
    }
    return true;
}
