/* A buffer's width or height as arithmetic on other sizes and on the user's parameters. Hosts spell that in
 * different ways, so their readers all turn it into steps in postfix order, which the runtime works through
 * before each frame. */
#ifndef SHOAL_FRONT_PROJECT_SIZES_H
#define SHOAL_FRONT_PROJECT_SIZES_H

#include "base/arena.h"

enum { SIZE_MAX_STEPS = 256 };

typedef enum {
    SIZE_NUMBER,
    SIZE_OF_WIDTH, /* these two are of `source`, or without one of the picture */
    SIZE_OF_HEIGHT,
    SIZE_PARAMETER,
    SIZE_UNARY, /* these two replace the last values with the function of them */
    SIZE_BINARY
} SizeStepKind;

typedef struct {
    SizeStepKind kind;
    double number;
    const struct Source *source; /* a buffer must come earlier in the project than the one being sized */
    uint32_t parameter;          /* in the project */
    double (*unary)(double);
    double (*binary)(double, double);
} SizeStep;

/* At most SIZE_MAX_STEPS, which leave one value. It is rounded down, and is at least 1. */
typedef LIST(SizeStep) SizeRule;

/* The function that one of + - * / % ^ < > = stands for, or NULL. Comparisons give 0 or 1. */
double (*size_operator(char sign))(double, double);

/* `look_up` gives the value of a step that is a width, a height or a parameter. */
double size_evaluate(const SizeRule *rule, double (*look_up)(const void *context, const SizeStep *step),
                     const void *context);

#endif
