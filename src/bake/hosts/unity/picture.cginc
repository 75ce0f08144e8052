// The network's result as an ordinary Unity texture.

float4 shade(int2 texel)
{
    float3 color = result_color(int2(texel.x, RESULT_HEIGHT - 1 - texel.y));
#ifndef UNITY_COLORSPACE_GAMMA
    color = srgb_to_light(color);
#endif
    return float4(color, 1.0);
}
