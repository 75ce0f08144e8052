// Decoding, 1 of 4: each candidate's score, or 0 when it does not pass the threshold.

float passing_score(int candidate)
{
    float score = candidate_score(min(candidate, CANDIDATES - 1)).x;
    return candidate < CANDIDATES && score > THRESHOLD ? score : 0.0;
}

vec4 layer_texel(int index)
{
    int first = 4 * index;
    return vec4(passing_score(first), passing_score(first + 1), passing_score(first + 2),
                passing_score(first + 3));
}
