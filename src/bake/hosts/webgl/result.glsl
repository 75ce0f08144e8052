#version 300 es
precision highp float;
precision highp int;

uniform highp sampler2D finished;
out vec4 color;

vec4 fetch_buffer(ivec2 texel)
{
    return texelFetch(finished, texel, 0);
}

vec4 fetch_weights(ivec2 texel)
{
    return vec4(0.0);
}

{{picture}}
{{result}}
void main()
{
    color = vec4(result_color(ivec2(gl_FragCoord.xy)), 1.0);
}
