// Tests what the layers assume of a host. Step 0 draws a pattern, the next two rotate it in place, and the last
// gives four verdicts, each green or red.

#define PATTERN_TEXELS 64
#define ROTATION 17

// Its own index; a float that needs all 32 bits; and halves, of which one is the zero that invites flushing.
vec4 pattern(int index)
{
    float dense = uintBitsToFloat(0x3F800001u | ((uint(index) * 2654435761u) >> 9));
    return vec4(index, dense, pack_pixel(vec2(index + 1, 0.0)), pack_pixel(vec2(-0.25, index)));
}

uint weights_checksum()
{
    uint sum = 0u;
    LOOP for (int address = 0; address < WEIGHTS_TEXELS; address += WEIGHTS_STRIDE) {
        uvec4 bits = floatBitsToUint(weights_texel(address));
        sum = (((sum * 31u + bits.x) * 31u + bits.y) * 31u + bits.z) * 31u + bits.w;
    }
    return sum;
}

bool holds(int verdict, int index)
{
    vec4 texel = buffer_texel(index);
    int origin = int(texel.x);
    bool in_place = origin == modulo(index + 2 * ROTATION, PATTERN_TEXELS);
    bool whole = texel.y == pattern(origin).y;
    vec4 halves = vec4(unpack_pixel(texel.z), unpack_pixel(texel.w));
    bool unpacks = distance(halves, vec4(origin + 1, 0.0, -0.25, origin)) == 0.0;
    return verdict == 0 ? in_place : verdict == 1 ? whole : unpacks;
}

vec4 layer_texel(int index)
{
#if TEST_STEP == 0
    return pattern(index);
#elif TEST_STEP < 3
    return buffer_texel(modulo(index + ROTATION, PATTERN_TEXELS));
#else
    bool passed = true;
    LOOP for (int i = 0; i < PATTERN_TEXELS; i++)
        passed = passed && holds(index, i);
    if (index == 3)
        passed = weights_checksum() == WEIGHTS_CHECKSUM;
    return passed ? vec4(0.0, 1.0, 0.0, 1.0) : vec4(1.0, 0.0, 0.0, 1.0);
#endif
}
