#include "front/project/sizes.h"

#include <math.h>

/* clang-format off */
static double add(double a, double b) { return a + b; }
static double subtract(double a, double b) { return a - b; }
static double multiply(double a, double b) { return a * b; }
static double divide(double a, double b) { return a / b; }
static double is_less(double a, double b) { return a < b; }
static double is_greater(double a, double b) { return a > b; }
static double is_equal(double a, double b) { return a == b; }
/* clang-format on */

double (*size_operator(char sign))(double, double)
{
    switch (sign) {
    case '+': return add;
    case '-': return subtract;
    case '*': return multiply;
    case '/': return divide;
    case '%': return fmod;
    case '^': return pow;
    case '<': return is_less;
    case '>': return is_greater;
    case '=': return is_equal;
    default: return NULL;
    }
}

double size_evaluate(const SizeRule *rule, double (*look_up)(const void *context, const SizeStep *step),
                     const void *context)
{
    double stack[SIZE_MAX_STEPS + 2] = {0}, *top = stack + 1;
    for (uint32_t i = 0; i < rule->count; i++) {
        const SizeStep *step = &rule->items[i];
        switch (step->kind) {
        case SIZE_NUMBER: *++top = step->number; break;
        case SIZE_OF_WIDTH:
        case SIZE_OF_HEIGHT:
        case SIZE_PARAMETER: *++top = look_up(context, step); break;
        case SIZE_UNARY: *top = step->unary(*top); break;
        case SIZE_BINARY:
            top--;
            *top = step->binary(top[0], top[1]);
            break;
        }
    }
    return *top;
}
