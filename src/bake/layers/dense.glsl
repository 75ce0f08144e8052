// A small matrix of floats times the vector `float source(int plane, int y, int x)`, whose planes have one pixel.

float layer_value(int plane, int y, int x)
{
    float sum = weights_float(BIASES, plane);
    LOOP for (int i = 0; i < LENGTH; i++)
        sum += source(i, y, x) * weights_float(WEIGHTS, plane * LENGTH + i);
    return sum;
}
