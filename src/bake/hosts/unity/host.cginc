// Unity's textures, as the layers expect them. BUFFER names the one that this pass reads.

Texture2D<float4> BUFFER;
Texture2D<float4> _Weights;
Texture2D<float4> _Picture;

float4 fetch_buffer(int2 texel)
{
    return BUFFER.Load(int3(texel, 0));
}

float4 fetch_weights(int2 texel)
{
    return _Weights.Load(int3(texel, 0));
}

int2 picture_size()
{
    uint width = 1u, height = 1u;
    _Picture.GetDimensions(width, height);
    return int2(width, height);
}

// Unity's pictures start at the bottom, and in a linear project they arrive decoded.
float4 fetch_picture(int2 pixel)
{
    float4 color = saturate(_Picture.Load(int3(pixel.x, picture_size().y - 1 - pixel.y, 0)));
#ifndef UNITY_COLORSPACE_GAMMA
    color.rgb = light_to_srgb(color.rgb);
#endif
    return color;
}
