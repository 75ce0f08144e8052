/* From a colour to the words that are stored for it. */
#include "pass/pass.h"

#include "ir/emit.h"
#include "ir/rewrite.h"

static Value pack_bytes(Builder *b, const Value *color)
{
    /* Adding 2^23 rounds, and leaves the byte in the low bits. Shifts drop the rest for all but red. */
    const float bias = 0x1p23F;
    Value word = ir_int(b, float_bits(bias));
    for (uint32_t i = 4; i-- > 0;) {
        Value clamped = ir_clamp(b, color[i], ir_float(b, 0), ir_float(b, 1));
        Value biased = ir_asint(b, ir_mad(b, clamped, ir_float(b, 255), ir_float(b, bias)));
        word = ir_ixor(b, word, ir_shl(b, biased, ir_int(b, 8 * i)));
    }
    return word;
}

void pass_lower_pixels(Module *module, PixelFormat format, bool opaque)
{
    static const uint8_t types[] = {TYPE_I, TYPE_I, TYPE_I, TYPE_I, TYPE_B};
    Arena arena = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, &arena);
    Value *results = rewrite_body(&r);
    uint32_t words = format == PIXELS_RGBA8 ? 1 : 4;
    b.place = 0;
    if (opaque)
        results[3] = ir_float(&b, 1);
    if (format == PIXELS_RGBA8)
        results[3] = pack_bytes(&b, results);
    for (uint32_t i = 0; i < 4 && format != PIXELS_RGBA8; i++)
        results[i] = ir_asint(&b, format == PIXELS_RGBA16F ? ir_from_half(&b, ir_to_half(&b, results[i]))
                                                           : results[i]);
    replace_entry(module, builder_finish(&b, results + 4 - words, types + 4 - words, words + 1));
    arena_free(&arena);
}
