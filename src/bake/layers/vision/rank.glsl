// Decoding, 2 of 4: each candidate's place in order of score, or -1. A fragment cannot sort, but it can count
// those ahead of it. One more texel holds how many candidates have passed.

// Of two equal scores, the earlier goes first.
float count_ahead(vec4 scores, vec4 candidates, float score, float candidate)
{
    vec4 higher = 1.0 - step(scores, splat(score));
    vec4 equal_and_earlier = step(score, scores) * step(candidates, splat(candidate - 1.0));
    return dot(max(higher, equal_and_earlier), splat(1.0));
}

vec4 layer_texel(int index)
{
    bool is_total = index == SCORE_TEXELS;
    vec4 lanes = vec4(0.0, 1.0, 2.0, 3.0);
    vec4 own = is_total ? splat(1e-30) : buffer_texel(SCORES + index);
    vec4 numbers = float(4 * index) + lanes;
    int texels = dot(own, splat(1.0)) > 0.0 ? SCORE_TEXELS : 0;
    vec4 ranks = splat(0.0);
    LOOP for (int i = 0; i < texels; i++) {
        vec4 scores = buffer_texel(SCORES + i);
        vec4 others = float(4 * i) + lanes;
        ranks += vec4(count_ahead(scores, others, own.x, numbers.x), count_ahead(scores, others, own.y, numbers.y),
                      count_ahead(scores, others, own.z, numbers.z), count_ahead(scores, others, own.w, numbers.w));
    }
    return mix(ranks, splat(-1.0), step(own, splat(0.0)));
}
