// mainImage may exist only as a macro, here one that expands to statements and adds to a colour of zero.
float one(vec2 position) { return float(position == gl_FragCoord.xy); }

#define mainImage(result, position) \
    for (int i = 0; i < 4; i++) result.g += 0.25 * one(position)
