/* Setting a kernel's push constants, loose uniforms and the members of its uniform blocks by name. */
#include "runtime/bindings.h"

#include "runtime/dispatcher.h"

/* "n" finds "params.n", and so does "Params.n", by the block's name. */
static int fitness(const Memory *memory, const Field *field, const char *name)
{
    size_t instance = strlen(memory->name), block = strlen(memory->block_name);
    bool is_member =
        instance && strncmp(field->name, memory->name, instance) == 0 && field->name[instance] == '.';
    const char *member = is_member ? field->name + instance + 1 : field->name;
    if (strcmp(name, field->name) == 0)
        return 2;
    if (block && strncmp(name, memory->block_name, block) == 0 && name[block] == '.')
        name += block + 1;
    return strcmp(name, member) == 0;
}

static void add_name(Text *list, const char *name)
{
    if (list->length < 800)
        text_print(list, "%s%s", list->length ? ", " : "", name);
}

static bool fail_to_find(const Bindings *bindings, const char *name, bool is_ambiguous, ShoalError *error)
{
    const Compute *compute = &bindings->module->compute;
    Text known = {.arena = bindings->arena};
    for (uint32_t i = 0; i < compute->memories.count; i++)
        for (uint32_t j = 0; j < compute->memories.items[i].fields.count; j++)
            add_name(&known, compute->memories.items[i].fields.items[j].name);
    for (uint32_t i = 0; i < compute->constant_names.count; i++) {
        if (strcmp(compute->constant_names.items[i], name) == 0)
            return fail(of_kind(ARGUMENT, error),
                        "'%s' is a specialisation constant, which is set when the kernel is opened", name);
        add_name(&known, compute->constant_names.items[i]);
    }
    return fail_at(of_kind(ARGUMENT, error), &bindings->module->source, 0,
                   is_ambiguous ? "'%s' could mean several constants: the kernel has %s"
                                : "there is no constant or uniform '%s': the kernel has %s",
                   name, known.length ? known.data : "none");
}

static bool set_field(Bindings *bindings, uint32_t index, const Field *field, const double *values,
                      size_t count, ShoalError *error)
{
    const Memory *memory = &bindings->module->compute.memories.items[index];
    const NumericInfo *type = &ir_elements[field->element];
    uint64_t bits;
    if (count != field->offsets.count)
        return fail(of_kind(ARGUMENT, error), "'%s' takes %u value%s, not %zu", field->name,
                    field->offsets.count, field->offsets.count == 1 ? "" : "s", count);
    for (size_t i = 0; i < count; i++)
        if (!element_encode(field->element, values[i], &bits))
            return fail(of_kind(ARGUMENT, error), "'%s' has the type %s, and cannot be set to %.17g",
                        field->name, type->name, values[i]);
    if (!bindings->memories[index]) {
        bindings->memories[index] = memory_allocate(memory->size);
        bindings->sizes[index] = memory->size;
    }
    if (!bindings->memories[index])
        return fail_memory(error);
    for (size_t i = 0; i < count; i++) {
        element_encode(field->element, values[i], &bits);
        memcpy(bindings->memories[index] + field->offsets.items[i], &bits, type->bytes);
    }
    bindings->bound[index].is_set[field - memory->fields.items] = true;
    return true;
}

bool bindings_set(Bindings *bindings, const char *name, const double *values, size_t count, ShoalError *error)
{
    const Compute *compute = &bindings->module->compute;
    const Field *found = NULL;
    uint32_t index = 0;
    int best = 0;
    bool is_ambiguous = false;
    for (uint32_t i = 0; i < compute->memories.count; i++) {
        const Memory *memory = &compute->memories.items[i];
        for (uint32_t j = 0; j < memory->fields.count; j++) {
            int fit = fitness(memory, &memory->fields.items[j], name);
            is_ambiguous = fit > best ? false : is_ambiguous || (fit && fit == best);
            if (fit > best) {
                best = fit;
                index = i;
                found = &memory->fields.items[j];
            }
        }
    }
    return found && !is_ambiguous ? set_field(bindings, index, found, values, count, error)
                                  : fail_to_find(bindings, name, is_ambiguous, error);
}

const char *bindings_unset_fields(const Bindings *bindings, Arena *arena)
{
    const Compute *compute = &bindings->module->compute;
    Text names = {.arena = arena};
    for (uint32_t i = 0; i < compute->memories.count; i++) {
        const Memory *memory = &compute->memories.items[i];
        for (uint32_t j = 0; memory->is_used && !memory->initial && j < memory->fields.count; j++)
            if (!bindings->bound[i].is_set[j])
                add_name(&names, memory->fields.items[j].name);
    }
    return names.length ? names.data : "";
}
