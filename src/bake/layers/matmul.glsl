// The product of two stacks of matrices that are both computed. A constant matrix makes a convolution instead.

float layer_value(int plane, int y, int x)
{
    float sum = 0.0;
    LOOP for (int i = 0; i < LENGTH; i++)
        sum += left_factor(plane, y, i) * right_factor(plane, i, x);
    return sum;
}
