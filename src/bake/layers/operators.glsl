// The element-wise operators. They are macros so as to serve both float and vec4: the arguments are variables,
// all of one type. None gives NaN for finite arguments within its domain.

#define op_add(a, b) (a + b)
#define op_sub(a, b) (a - b)
#define op_mul(a, b) (a * b)
#define op_div(a, b) (a / b)
#define op_min(a, b) min(a, b)
#define op_max(a, b) max(a, b)
#define op_less(a, b) (1.0 - step(b, a))
#define op_equal(a, b) (step(a, b) * step(b, a))
#define op_leak(a, b) (max(a, 0.0) + min(a, 0.0) * b)
#define op_neg(a) (-a)
#define op_not(a) step(abs(a), a - a)
#define op_abs(a) abs(a)
#define op_sign(a) (step(a - a, a) - step(a, a - a))
#define op_floor(a) floor(a)
#define op_ceil(a) ceil(a)
#define op_trunc(a) trunc(a)
#define op_round(a) roundEven(a)
#define op_sqrt(a) sqrt(a)
#define op_exp(a) exp(a)
#define op_log(a) log(a)
#define op_sin(a) sin(a)
#define op_cos(a) cos(a)
#define op_atan(a) atan(a)
#define op_sigmoid(a) (1.0 / (1.0 + exp(min(-a, 80.0))))
#define op_tanh(a) (2.0 / (1.0 + exp(min(-2.0 * a, 80.0))) - 1.0)
#define op_softplus(a) (max(a, 0.0) + log(1.0 + exp(-abs(a))))

// The side not taken may be NaN, so this is no blend.
float op_select(float a, float b, float c)
{
    return a != 0.0 ? b : c;
}

vec4 op_select(vec4 a, vec4 b, vec4 c)
{
    return vec4(op_select(a.x, b.x, c.x), op_select(a.y, b.y, c.y), op_select(a.z, b.z, c.z),
                op_select(a.w, b.w, c.w));
}

// As in C, a negative base may have a whole exponent.
float op_pow(float a, float b)
{
    float size = b == 0.0 ? 1.0 : pow(abs(a), b);
    return a < 0.0 && fract(b * 0.5) == 0.5 ? -size : size;
}

vec4 op_pow(vec4 a, vec4 b)
{
    return vec4(op_pow(a.x, b.x), op_pow(a.y, b.y), op_pow(a.z, b.z), op_pow(a.w, b.w));
}

// Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7.
float op_erf(float a)
{
    float t = 1.0 / (1.0 + 0.3275911 * abs(a));
    float series = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
    return op_sign(a) * (1.0 - t * series * exp(-a * a));
}

vec4 op_erf(vec4 a)
{
    return vec4(op_erf(a.x), op_erf(a.y), op_erf(a.z), op_erf(a.w));
}
