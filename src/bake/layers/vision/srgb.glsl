// The sRGB curve and its inverse.

vec3 srgb_to_light(vec3 color)
{
    vec3 curve = pow((max(color, 0.0) + 0.055) / 1.055, vec3(2.4, 2.4, 2.4));
    return mix(color / 12.92, curve, step(0.04045, color));
}

vec3 light_to_srgb(vec3 light)
{
    vec3 curve = 1.055 * pow(max(light, 1e-6), vec3(1.0, 1.0, 1.0) / 2.4) - 0.055;
    return mix(light * 12.92, curve, step(0.0031308, light));
}
