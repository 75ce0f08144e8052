float3 view(float2 position)
{
    return color_at(_Result, position);
}
