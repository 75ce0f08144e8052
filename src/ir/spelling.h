/* The words of the IR's text form that the op table does not give. Each list is in the order of its enum, and
 * ends with NULL. */
#ifndef SHOAL_IR_SPELLING_H
#define SHOAL_IR_SPELLING_H

#include <stddef.h>

enum { IR_TEXT_VERSION = 1 };

static const char *const type_names[] = {"void", "float", "int", "bool", NULL};
static const char *const texture_names[] = {"2d", "3d", "cube", "2d_array", NULL};
static const char *const sample_names[] = {"level", "gradient", "fetch", "size", NULL};
static const char *const memory_names[] = {"storage", "uniform", "constants", "shared", NULL};
static const char *const barrier_names[] = {"group", "subgroup", "memory", NULL};
static const char *const shuffle_names[] = {"index", "xor", "up", "down", NULL};
static const char *const reduction_names[] = {"all", "inclusive", "exclusive", NULL};
static const char *const access_names[] = {"volatile", "exchange", "compare",
                                           NULL};                       /* from ACCESS_VOLATILE */
static const char *const wide_names[] = {"fromfloat", "tofloat", NULL}; /* from WIDE_FROM_FLOAT */

#endif
