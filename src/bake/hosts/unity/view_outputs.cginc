#include "Outputs.cginc"

// The first output as a bar chart, with zero in the middle.
float3 view(float2 position)
{
    uint index = min(uint(position.x * OUTPUT_0_COUNT), OUTPUT_0_COUNT - 1u);
    float value = read_output(_Result, OUTPUT_0, index);
    float height = 0.5 + 0.5 * value / (1.0 + abs(value));
    return 1.0 - position.y < height ? float3(0.0, 1.0, 0.0) : float3(0.0, 0.0, 0.0);
}
