/* What users call a kernel's bindings: "2", "1.2", a name, any of those with a subscript, or "@3". */
#include "runtime/bindings.h"

#include <stdio.h>
#include <stdlib.h>

enum { WHOLE = UINT32_MAX - 1, TOO_FAR };

const char *binding_key(Arena *arena, const Memory *memory)
{
    return resource_of(memory)->kind == RESOURCE_REFERENCED ? "@"
           : memory->set ? arena_format(arena, "%u.%u", memory->set, memory->binding)
                         : arena_format(arena, "%u", memory->binding);
}

/* Slang and DXC call a block after its type, which tells the user nothing. */
static const char *name_of(const Memory *memory)
{
    const char *block = memory->block_name;
    bool is_type =
        strstr(block, "StructuredBuffer") || strstr(block, "ByteAddressBuffer") || strchr(block, '.');
    return *block && !(is_type && *memory->name) ? block : memory->name;
}

const char *binding_title(Arena *arena, const Memory *memory)
{
    if (resource_of(memory)->kind == RESOURCE_REFERENCED)
        return "a referenced buffer";
    return arena_format(arena, *name_of(memory) ? "binding %s ('%s')" : "binding %s%s",
                        binding_key(arena, memory), name_of(memory));
}

/* How well a name fits. A bare number is in set 0, or else in the one set that has it. OpenGL numbers each
 * kind of binding apart, and the number then means a storage block, or else an image. */
static int fitness(const Memory *memory, const char *name, size_t length)
{
    ResourceKind kind = resource_of(memory)->kind;
    int exact = 2 + (kind == RESOURCE_IMAGE) + 2 * (kind == RESOURCE_BLOCK && memory->kind == MEMORY_STORAGE);
    char text[256];
    if (kind == RESOURCE_REFERENCED || !length)
        return 0;
    for (const char *separator = ".:"; *separator; separator++)
        if ((size_t)snprintf(text, sizeof text, "%u%c%u", memory->set, *separator, memory->binding) ==
                length &&
            memcmp(text, name, length) == 0)
            return exact;
    if ((size_t)snprintf(text, sizeof text, "%u", memory->binding) == length &&
        memcmp(text, name, length) == 0)
        return memory->set ? 1 : exact;
    return (strlen(memory->name) == length && memcmp(name, memory->name, length) == 0) ||
           (strlen(memory->block_name) == length && memcmp(name, memory->block_name, length) == 0);
}

/* WHOLE unless the text is digits and then `ending`. */
static uint32_t read_number(const char *text, const char *ending)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || strcmp(text + digits, ending) != 0)
        return WHOLE;
    return digits > 9 ? TOO_FAR : (uint32_t)strtoul(text, NULL, 10);
}

/* Returns the length of what precedes it. */
static size_t split_subscript(const char *name, uint32_t *part)
{
    const char *bracket = strrchr(name, '[');
    *part = bracket ? read_number(bracket + 1, "]") : WHOLE;
    return *part == WHOLE ? strlen(name) : (size_t)(bracket - name);
}

static bool takes_array(const Memory *memory)
{
    return resource_of(memory)->kind != RESOURCE_SAMPLER;
}

static bool takes_sampler(const Memory *memory)
{
    return resource_of(memory)->kind == RESOURCE_SAMPLER || resource_of(memory)->kind == RESOURCE_TEXTURE;
}

static const char *list_titles(const Bindings *bindings, bool (*test)(const Memory *), const char *none)
{
    Text known = {.arena = bindings->arena};
    FOR_EACH_BINDING (i, bindings) {
        const Memory *memory = bindings_memory(bindings, i);
        if (test(memory) && known.length < 900)
            text_print(&known, "%s%s", known.length ? ", " : "",
                       resource_of(memory)->kind == RESOURCE_REFERENCED
                           ? "references to @1, @2 and so on"
                           : binding_title(bindings->arena, memory));
    }
    return known.length ? known.data : none;
}

/* Returns how many memories fit best; 0 for none. */
static uint32_t find_best(const Bindings *bindings, const char *name, size_t length, uint32_t *index)
{
    int best = 0;
    uint32_t count = 0;
    FOR_EACH_BINDING (i, bindings) {
        const Memory *memory = bindings_memory(bindings, i);
        int fit = takes_array(memory) ? fitness(memory, name, length) : 0;
        count = fit > best ? 1 : count + (fit && fit == best);
        *index = fit > best ? i : *index;
        best = fit > best ? fit : best;
    }
    return count;
}

static bool check_part(const Bindings *bindings, const Memory *memory, const char *name, uint32_t part,
                       ShoalError *error)
{
    const Resource *resource = resource_of(memory);
    const SourceMap *map = &bindings->module->source;
    if (resource->is_pool ? part < resource_parts(resource) : part == WHOLE)
        return true;
    const char *title = binding_title(bindings->arena, memory);
    if (!resource->is_pool)
        return fail_at(of_kind(ARGUMENT, error), map, 0, "there is no %s, since %s is not an array", name,
                       title);
    if (part == WHOLE)
        return fail_at(of_kind(ARGUMENT, error), map, 0, "%s is an array: give each element, as in %s[0]",
                       title, name);
    return fail_at(of_kind(ARGUMENT, error), map, 0, "there is no %s: the last element of %s is %u", name,
                   title, resource_parts(resource) - 1);
}

static bool find_referenced(const Bindings *bindings, const char *name, BindingPlace *place)
{
    FOR_EACH_BINDING (i, bindings) {
        if (resource_of(bindings_memory(bindings, i))->kind != RESOURCE_REFERENCED)
            continue;
        bool is_constant = *name != '@';
        uint32_t part = is_constant ? bindings_part_of_constant(bindings, name) : read_number(name + 1, "");
        *place = (BindingPlace){i, part, is_constant};
        return part && part < (is_constant ? POOL_MAX_PARTS : SHOAL_MAX_REFERENCED + 1);
    }
    return false;
}

bool bindings_find(const Bindings *bindings, const char *name, BindingPlace *place, ShoalError *error)
{
    uint32_t part, index = 0, count = find_best(bindings, name, split_subscript(name, &part), &index);
    if (!count && find_referenced(bindings, name, place))
        return true;
    *place = (BindingPlace){index, .part = part == WHOLE ? 0 : part};
    if (count == 1)
        return check_part(bindings, bindings_memory(bindings, index), name, part, error);
    return fail_at(of_kind(ARGUMENT, error), &bindings->module->source, 0,
                   count ? "binding %s could mean several: the kernel has %s"
                         : "there is no binding %s: the kernel has %s",
                   name, list_titles(bindings, takes_array, "no buffers"));
}

const char *binding_part_key(const Bindings *bindings, BindingPlace place, const char *given)
{
    Arena *arena = bindings->arena;
    const Memory *memory = bindings_memory(bindings, place.memory);
    if (resource_of(memory)->kind == RESOURCE_REFERENCED)
        return place.is_constant ? arena_strdup(arena, given) : arena_format(arena, "@%u", place.part);
    const char *key = binding_key(arena, memory);
    uint32_t owner = 0;
    if (find_best(bindings, key, strlen(key), &owner) != 1 || owner != place.memory)
        key = name_of(memory);
    return resource_of(memory)->is_pool ? arena_format(arena, "%s[%u]", key, place.part) : key;
}

/* Samplers */

static bool is_named(const Memory *memory, uint32_t part, const ShoalSampler *setting)
{
    uint32_t wanted;
    size_t length = split_subscript(setting->binding, &wanted);
    return fitness(memory, setting->binding, length) &&
           (wanted == WHOLE || (resource_of(memory)->is_pool && wanted == part));
}

static void apply_settings(SamplerState *state, const Memory *memory, uint32_t part,
                           const ShoalSampler *settings, size_t count)
{
    static const TextureFilter filters[] = {
        [SHOAL_NEAREST] = FILTER_NEAREST, [SHOAL_LINEAR] = FILTER_LINEAR, [SHOAL_MIPMAP] = FILTER_MIPMAP};
    static const TextureWrap wraps[] = {
        [SHOAL_REPEAT] = WRAP_REPEAT, [SHOAL_CLAMP] = WRAP_CLAMP, [SHOAL_MIRROR] = WRAP_MIRROR};
    for (size_t i = 0; i < count; i++) {
        if (!is_named(memory, part, &settings[i]))
            continue;
        state->filter = settings[i].filter ? filters[settings[i].filter] : state->filter;
        state->wrap = settings[i].wrap ? wraps[settings[i].wrap] : state->wrap;
    }
}

static bool check_setting(const Bindings *bindings, const ShoalSampler *setting, ShoalError *error)
{
    if (!setting->binding || (unsigned)setting->filter > SHOAL_MIPMAP ||
        (unsigned)setting->wrap > SHOAL_MIRROR)
        return fail(of_kind(ARGUMENT, error), "a sampler needs a binding, a ShoalFilter and a ShoalWrap");
    FOR_EACH_BINDING (i, bindings) {
        const Memory *memory = bindings_memory(bindings, i);
        for (uint32_t part = 0; takes_sampler(memory) && part < resource_parts(resource_of(memory)); part++)
            if (is_named(memory, part, setting))
                return true;
    }
    return fail_at(of_kind(ARGUMENT, error), &bindings->module->source, 0,
                   "there is no sampler or texture %s: the kernel has %s", setting->binding,
                   list_titles(bindings, takes_sampler, "none"));
}

/* What is said of a separate sampler outranks what is said of the texture. Integers cannot be filtered. */
static void set_pairings(const Bindings *bindings, const Memory *texture, uint32_t part,
                         const ShoalSampler *settings, size_t count)
{
    const Resource *resource = resource_of(texture);
    SamplerState *states = bindings->samplers + resource->first_sampler + (size_t)part * resource->pairings;
    states[0] = (SamplerState){TEXELS_RGBA32F, FILTER_LINEAR, .wrap = WRAP_CLAMP};
    apply_settings(states, texture, part, settings, count);
    for (uint32_t i = 1; i < resource->pairings; i++)
        states[i] = states[0];
    FOR_EACH_BINDING (i, bindings) {
        const Memory *memory = bindings_memory(bindings, i);
        const Resource *sampler = resource_of(memory);
        for (uint32_t j = 0; sampler->kind == RESOURCE_SAMPLER && j < resource_parts(sampler); j++)
            apply_settings(&states[sampler->first_sampler + j], memory, j, settings, count);
    }
    for (uint32_t i = 0; i < resource->pairings && !memory_holds_floats(texture); i++)
        states[i].filter = FILTER_NEAREST;
}

bool bindings_set_samplers(Bindings *bindings, const ShoalSampler *samplers, size_t count, ShoalError *error)
{
    for (size_t i = 0; i < count; i++)
        if (!check_setting(bindings, &samplers[i], error))
            return false;
    FOR_EACH_BINDING (i, bindings) {
        const Memory *memory = bindings_memory(bindings, i);
        const Resource *resource = resource_of(memory);
        for (uint32_t part = 0; resource->kind == RESOURCE_TEXTURE && part < resource_parts(resource); part++)
            set_pairings(bindings, memory, part, samplers, count);
    }
    return true;
}
