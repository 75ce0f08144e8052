/* Large arrays and structs are copied by loops and passed in memory. As scalars, each copy would be thousands
 * of values that are all live at once. */
#include "front/spirv/importer.h"

enum { MAX_UNROLLED_SCALARS = 256 };

bool is_large(const Importer *im, const SpirvType *type)
{
    return type->size > MAX_UNROLLED_SCALARS && !type->has_sampler && !im->input->trace;
}

static Location advance(Builder *b, Location location, Value step)
{
    return (Location){location.variable, ir_iadd(b, location.index, step)};
}

static void copy_elements(Importer *im, const SpirvType *type, Location to, Location from)
{
    Builder *b = im->b;
    Value loop = ir_loop(b, (Value[]){ir_int(b, 0)}, 1), counter = loop + 1;
    Value step = ir_imul(b, counter, ir_int(b, type->element->size));
    Location to_element = advance(b, to, step);
    copy_memory(im, type->element, to_element, advance(b, from, step));
    ir_if(b, ir_ieq(b, counter, ir_int(b, type->length - 1)));
    ir_exit(b, loop, NULL, 0);
    ir_close(b);
    ir_end(b, (Value[]){ir_iadd(b, counter, ir_int(b, 1))}, 1, NULL, 0);
}

void copy_memory(Importer *im, const SpirvType *type, Location to, Location from)
{
    Builder *b = im->b;
    if (type->op == SpvOpTypeArray) {
        copy_elements(im, type, to, from);
        return;
    }
    for (uint32_t part = 0; part < type->length; part++) {
        uint32_t offset = 0;
        const SpirvType *inner = type_part(im, type, part, &offset);
        Location to_part = advance(b, to, ir_int(b, offset));
        copy_memory(im, inner, to_part, advance(b, from, ir_int(b, offset)));
    }
    if (!type->length && type->size)
        ir_store(b, to.variable, to.index, ir_load(b, from.variable, type->scalar_types[0], from.index));
}

void store_value(Importer *im, Location to, uint32_t id)
{
    const SpirvType *type = type_at(im, id);
    if (id == im->loaded_id) {
        copy_memory(im, type, to, im->loaded_from);
    } else {
        Scalars value = value_of(im, id);
        for (uint32_t i = 0; i < value.count; i++)
            ir_store(im->b, to.variable, ir_iadd(im->b, to.index, ir_int(im->b, i)), value.at[i]);
    }
}
