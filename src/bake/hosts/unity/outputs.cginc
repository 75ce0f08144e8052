// Reads the Result texture: read_output(result, OUTPUT_0, index) is an element of the model's first output, in
// row-major order.
#ifndef SHOAL_OUTPUTS
#define SHOAL_OUTPUTS

{{outputs}}
float read_output(Texture2D<float4> result, uint first_row, uint index)
{
    uint texel = index >> 2;
    return result.Load(int3(texel % {{width}}u, first_row + texel / {{width}}u, 0))[index & 3u];
}

#endif
