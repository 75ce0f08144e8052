// Decoding, 3 of 4: the candidates that passed, best first. Each has two texels: its box, then its score,
// class and number. The rest are zero.

vec4 layer_texel(int index)
{
    float rank = float(index >> 1);
    vec4 result = splat(0.0);
    if (rank < buffer_texel(RANKS + SCORE_TEXELS).x) {
        int candidate = 0;
        LOOP for (int i = 0; i < SCORE_TEXELS; i++) {
            vec4 found = step(abs(buffer_texel(RANKS + i) - rank), splat(0.5));
            if (dot(found, found) > 0.0) {
                candidate = 4 * i + int(dot(found, vec4(0.0, 1.0, 2.0, 3.0)));
                break;
            }
        }
        if ((index & 1) == 0)
            result = candidate_box(candidate);
        else
            result = vec4(candidate_score(candidate), candidate, 0.0);
    }
    return result;
}
