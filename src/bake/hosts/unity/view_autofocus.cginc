#include "Detections.cginc"

// Where a camera should focus: on the right eye of the largest face, or else in the middle.
// A lens shader would read its depth texture there.
float2 focus_position()
{
    int face = largest_detection(_Result);
    return face < 0 ? float2(0.5, 0.5) : read_key_point(_Result, face, 0);
}

float3 view(float2 position)
{
    float2 offset = abs(position - focus_position()) / fwidth(position);
    bool on_frame = abs(max(offset.x, offset.y) - 12.0) < 1.5 && min(offset.x, offset.y) > 5.0;
    return on_frame ? float3(0.0, 1.0, 0.0) : color_at(_Picture, position);
}
