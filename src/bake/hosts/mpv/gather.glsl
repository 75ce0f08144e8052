// Moves values. For each channel and each position in a block, the table gives a source, its channel and an offset.
float gather_from(sampler2D sheet, ivec2 size, int columns, int channel, ivec2 at)
{
    if (FILLS && !is_inside(at, size))
        return FILL;
    if (REFLECTS)
        at = size - 1 - abs(size - 1 - abs(at));
    return read_quad(sheet, size, columns, channel / 4, at)[channel % 4];
}

float gather(int channel, ivec2 pixel)
{
    ivec2 phase = pixel % PERIOD;
    vec4 entry = read_weights(TABLE + (min(channel, CHANNELS - 1) * PERIOD.y + phase.y) * PERIOD.x + phase.x);
    ivec2 block = pixel / PERIOD;
    RETURN_FROM_SOURCES
    return entry.y;
}

vec4 layer(int quad, ivec2 pixel)
{
    return vec4(gather(4 * quad, pixel), gather(4 * quad + 1, pixel), gather(4 * quad + 2, pixel),
                gather(4 * quad + 3, pixel));
}
