// Combines the LENGTH values of `float source(int plane, int y, int x, int i)` that belong to one result.

#define SUM 0
#define MEAN 1
#define MAXIMUM 2
#define PRODUCT 3
#define FIRST_MAXIMUM 4
#define LAST_MAXIMUM 5

float layer_value(int plane, int y, int x)
{
    float total = REDUCTION <= MEAN ? 0.0 : REDUCTION == PRODUCT ? 1.0 : -LARGEST_FLOAT;
    int winner = 0;
    LOOP for (int i = 0; i < LENGTH; i++) {
        float value = source(plane, y, x, i);
        if (value > total || (REDUCTION == LAST_MAXIMUM && value == total))
            winner = i;
        total = REDUCTION <= MEAN ? total + value : REDUCTION == PRODUCT ? total * value : max(total, value);
    }
    return REDUCTION >= FIRST_MAXIMUM ? float(winner) : REDUCTION == MEAN ? total / float(LENGTH) : total;
}
