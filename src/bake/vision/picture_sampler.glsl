uniform highp sampler2D picture;

ivec2 picture_size()
{
    return textureSize(picture, 0);
}

vec4 fetch_picture(ivec2 pixel)
{
    return texelFetch(picture, pixel, 0);
}
