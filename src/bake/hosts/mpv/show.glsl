vec4 hook()
{
    vec4 original = HOOKED_tex(HOOKED_pos);
    return vec4(color_of_values(read_quad(SOURCE, 0, ivec2(gl_FragCoord.xy)).rgb, original.rgb), original.a);
}
