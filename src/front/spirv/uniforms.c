/* Lays uniforms out in uniform memory, one word for each scalar, and lists them and the samplers by
 * name. Loose uniforms, blocks and push constants are all treated alike. */
#include "front/spirv/importer.h"

typedef struct {
    Importer *im;
    uint32_t base, offset;
    uint32_t *handles; /* for each scalar of the variable, the sampler there */
} Layout;

TextureKind texture_kind(const SpirvType *image)
{
    if (image->dim == SpvDim3D)
        return TEXTURE_3D;
    return image->dim == SpvDimCube ? TEXTURE_CUBE : image->is_arrayed ? TEXTURE_2D_ARRAY : TEXTURE_2D;
}

uint32_t image_axes(const SpirvType *image)
{
    if (image->dim == SpvDim3D || image->dim == SpvDimCube)
        return 3;
    return (image->dim == SpvDim1D || image->dim == SpvDimBuffer ? 1 : 2) + image->is_arrayed;
}

static void add_uniform(Layout *layout, const SpirvType *type, const char *name)
{
    Module *module = layout->im->module;
    const SpirvType *element = innermost_type(type);
    uint32_t columns = element->op == SpvOpTypeMatrix ? element->length : 1;
    Uniform uniform = {.name = name,
                       .kind = element->kind,
                       .rows = element->size / columns,
                       .columns = columns,
                       .offset = layout->base + layout->offset,
                       .count = type->size,
                       .is_array = element != type};
    list_push(&module->arena, &module->uniforms, uniform);
}

static bool holds_structs(const SpirvType *type)
{
    return innermost_type(type)->op == SpvOpTypeStruct;
}

static void lay_out(Layout *layout, const SpirvType *type, const char *name)
{
    Module *module = layout->im->module;
    if (type->op == SpvOpTypeStruct) {
        for (uint32_t i = 0; i < type->length; i++)
            lay_out(layout, type->members[i],
                    arena_format(&module->arena, "%s%s%s", name, *name ? "." : "",
                                 member_name(layout->im, type, i)));
        return;
    }
    if (type->op == SpvOpTypeArray && (type->has_sampler || holds_structs(type))) {
        for (uint32_t i = 0; i < type->length; i++)
            lay_out(layout, type->element, arena_format(&module->arena, "%s[%u]", name, i));
        return;
    }
    if (type->has_sampler) {
        layout->handles[layout->offset] = module->samplers.count;
        list_push(&module->arena, &module->samplers, (Sampler){.name = name, .kind = texture_kind(type)});
    } else if (type->op != SpvOpTypeSampler) {
        add_uniform(layout, type, name);
    }
    layout->offset += type->size;
}

void declare_uniform(Importer *im, uint32_t id_number)
{
    Module *module = im->module;
    Id *id = id_at(im, id_number);
    const SpirvType *type = id->type->element;
    Layout layout = {im, module->uniform_defaults.count, 0, arena_array(&im->arena, uint32_t, type->size)};
    if (layout.base > MAX_TYPE_SCALARS) {
        import_fail_as(LIMIT, im, "there are too many uniforms: the limit is %d scalars", MAX_TYPE_SCALARS);
        return;
    }
    const uint32_t *initial = length_of(id->words) > 4 ? id_at(im, id->words[4])->constant : NULL;
    for (uint32_t i = 0; i < type->size; i++)
        list_push(&module->arena, &module->uniform_defaults, initial ? initial[i] : 0);

    id->first_uniform = module->uniforms.count;
    id->first_sampler = module->samplers.count;
    lay_out(&layout, type, id->name ? id->name : arena_format(&module->arena, "u%u", id->location));
    id->uniform_count = module->uniforms.count - id->first_uniform;
    id->sampler_count = module->samplers.count - id->first_sampler;

    id->pointer = (Pointer){.is_uniform = true, .base = layout.base, .root = id_number};
    if (type->has_sampler)
        id->pointer.variable =
            module_add_table(module, "samplers", type->size, type->scalar_types, layout.handles);
}

void mark_uniform_used(Importer *im, const Pointer *pointer, uint32_t size, bool is_indexed)
{
    const Id *root = id_at(im, pointer->root);
    /* An index only moves forward from the constant part of the address. */
    uint32_t first = pointer->base + pointer->offset, last = is_indexed ? UINT32_MAX : first + size;
    for (uint32_t i = 0; i < root->uniform_count; i++) {
        Uniform *uniform = &im->module->uniforms.items[root->first_uniform + i];
        uniform->is_used |= uniform->offset < last && uniform->offset + uniform->count > first;
    }
    for (uint32_t i = 0; i < root->sampler_count; i++)
        im->module->samplers.items[root->first_sampler + i].is_used = true;
}
