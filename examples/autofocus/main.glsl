// Focuses on an eye of the largest face, as a camera's autofocus would, and blurs what lies away from it.
// Channel 0 is the photo, and channel 1 the box texture of a baked YuNet. docs/guides/pictures.md has the commands.
#include "detections.glsl"

// A fraction of the picture, from its top left corner. With no face, the middle.
vec2 focus_position()
{
    int face = largest_detection(iChannel1);
    return face < 0 ? vec2(0.5) : read_key_point(iChannel1, face, 0);
}

vec3 blurred(vec2 pixel, float radius)
{
    const int taps = 48;
    vec3 sum = vec3(0);
    for (int i = 0; i < taps; i++) {
        float angle = 2.39996 * float(i);
        vec2 offset = radius * sqrt(float(i) / float(taps)) * vec2(cos(angle), sin(angle));
        sum += textureLod(iChannel0, clamp(pixel + offset, vec2(0.5), iResolution.xy - 0.5) / iResolution.xy, 0.0).rgb;
    }
    return sum / float(taps);
}

void mainImage(out vec4 color, vec2 pixel)
{
    vec2 focus = focus_position();
    vec2 offset = abs(pixel - vec2(focus.x, 1.0 - focus.y) * iResolution.xy);
    float radius = 0.015 * iResolution.y * smoothstep(0.12, 0.5, length(offset) / iResolution.y);
    bool on_frame = abs(max(offset.x, offset.y) - 12.0) < 1.0 && min(offset.x, offset.y) > 5.0;
    color = vec4(on_frame ? vec3(0, 1, 0) : blurred(pixel, radius), 1);
}
