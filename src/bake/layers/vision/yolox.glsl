// YOLOX gives one row for each candidate: a box, its objectness, and a probability for each class.

#define COLUMNS (5 + CLASSES)

// The score of the likeliest class, and that class.
vec2 candidate_score(int candidate)
{
    float objectness = buffer_float(ROWS, candidate * COLUMNS + 4);
    int classes = objectness > THRESHOLD ? CLASSES : 0;
    vec2 best = vec2(0.0, 0.0);
    LOOP for (int label = 0; label < classes; label++) {
        float score = objectness * buffer_float(ROWS, candidate * COLUMNS + 5 + label);
        if (score > best.x)
            best = vec2(score, label);
    }
    return best;
}

vec4 candidate_box(int candidate)
{
    return decode_box(cell_of(candidate), buffer_floats(ROWS, candidate * COLUMNS));
}
