// The network's output as a picture, in a texture of its own. Row 0 is the top.

float result_value(ivec2 pixel, int channel)
{
    int index = pixel.y * RESULT_WIDTH + pixel.x;
#if RESULT_CHANNELS_LAST
    return buffer_float(RESULT, index * RESULT_CHANNELS + channel);
#else
    return buffer_float(RESULT, channel * RESULT_WIDTH * RESULT_HEIGHT + index);
#endif
}

vec3 result_color(ivec2 pixel)
{
    vec3 values = splat(result_value(pixel, 0)).rgb;
#if RESULT_CHANNELS == 3
    values.gb = vec2(result_value(pixel, 1), result_value(pixel, 2));
#endif
    vec2 zoom = vec2(PICTURE_WIDTH, PICTURE_HEIGHT) / vec2(RESULT_WIDTH, RESULT_HEIGHT);
    return color_of_values(values, picture_color((vec2(pixel) + 0.5) * zoom));
}
