/* Storage images in compute kernels. An image is a memory like any buffer, so that a store is an ordinary
 * `write`, which the checker sees. The memory holds a texture of RGBA floats, laid out as ir/texture.h says,
 * and so what one kernel stores another can sample. Outside the image a load gives zeros, and a store does
 * nothing. */
#include "front/spirv/kernel_import.h"

enum { WORD = 4, TEXEL_BYTES = 4 * WORD };

/* The memory's index plus one, or 0 after a failure. */
static uint32_t memory_of(Importer *im, uint32_t image)
{
    uint32_t memory = id_at(im, image)->pointer.memory;
    if (!memory)
        import_fail_as(UNSUPPORTED, im, "a storage image cannot be passed to a function");
    else
        im->module->compute.memories.items[memory - 1].is_used = true;
    return memory;
}

static Value header(Builder *b, uint32_t memory, uint32_t field)
{
    Value operands[] = {ir_int(b, field * WORD), ir_bool(b, true)};
    return ir_emit(b, OP_fetch, TYPE_I, ACCESS_IMM(memory, WORD, 0), operands, 2);
}

static Address texel_address(Importer *im, uint32_t memory, uint32_t coordinate)
{
    Builder *b = im->b;
    const Value *at = value_of(im, coordinate).at;
    Value width = header(b, memory, TEXTURE_WIDTH), height = header(b, memory, TEXTURE_HEIGHT);
    Value is_inside = ir_ult(b, at[0], width);
    is_inside = ir_and(b, is_inside, ir_ult(b, at[1], height));
    Value index = ir_iadd(b, ir_imul(b, at[1], width), at[0]);
    return (Address){ir_imul(b, index, ir_int(b, TEXEL_BYTES)), is_inside};
}

static Value channel_address(Builder *b, Address texel, uint32_t channel)
{
    return ir_iadd(b, texel.address, ir_int(b, (TEXTURE_HEADER_WORDS + channel) * WORD));
}

static void store_texel(Importer *im, const uint32_t *words)
{
    uint32_t memory = memory_of(im, words[1]);
    if (!memory)
        return;
    Address at = texel_address(im, memory - 1, words[2]);
    Scalars texel = value_of(im, words[3]);
    for (uint32_t i = 0; i < texel.count && i < 4 && !im->b->unreachable; i++)
        ir_write_element(im->b, memory - 1, NUMERIC_F32, channel_address(im->b, at, i), at.is_inside,
                         texel.at[i]);
}

static Scalars load_texel(Importer *im, const uint32_t *words)
{
    uint32_t memory = memory_of(im, words[3]);
    Scalars texel = zero_scalars(im, type_at(im, words[1]));
    Address at = memory ? texel_address(im, memory - 1, words[4]) : (Address){0};
    for (uint32_t i = 0; memory && i < texel.count; i++)
        texel.at[i] = ir_read_element(im->b, memory - 1, NUMERIC_F32, channel_address(im->b, at, i),
                                      at.is_inside, false);
    return texel;
}

static Scalars image_size(Importer *im, const uint32_t *words)
{
    uint32_t memory = memory_of(im, words[3]);
    Scalars size = zero_scalars(im, type_at(im, words[1]));
    for (uint32_t axis = 0; memory && axis < size.count; axis++)
        size.at[axis] = header(im->b, memory - 1, TEXTURE_WIDTH + axis);
    return size;
}

bool import_storage_image(Importer *im, const uint32_t *words)
{
    switch (opcode_of(words)) {
    case SpvOpLoad:
        if (!type_at(im, words[1])->is_storage || !id_at(im, words[3])->pointer.memory)
            return false;
        id_at(im, words[2])->pointer = id_at(im, words[3])->pointer;
        define_result(im, words, zero_scalars(im, type_at(im, words[1])));
        return true;
    case SpvOpImageWrite: store_texel(im, words); return true;
    case SpvOpImageRead: define_result(im, words, load_texel(im, words)); return true;
    case SpvOpImageQuerySize:
        if (!type_at(im, words[3])->is_storage)
            return false;
        define_result(im, words, image_size(im, words));
        return true;
    default: return false;
    }
}
