/* The baker multiplies sizes in size_t, which here has 32 bits, so a product could wrap round and get too
 * small a block. Clang is asked to report all unsigned overflow to these functions. That of a product of
 * sizes is a lack of memory, as it is with 64 bits. The rest, such as a hash's, is meant. */
#include "base/attempt.h"

#include <string.h>

typedef struct {
    const char *file;
    uint32_t line, column;
    const struct {
        uint16_t kind, width;
        char name[];
    } *type;
} Overflow;

/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): Clang calls these */
#define HANDLER(operation) \
    void __ubsan_handle_##operation##_overflow(const Overflow *overflow, void *a, void *b)

HANDLER(mul)
{
    (void)a, (void)b;
    if (strstr(overflow->type->name, "'unsigned long'"))
        attempt_leave(SHOAL_ERROR_MEMORY);
}

HANDLER(add)
{
    (void)overflow, (void)a, (void)b;
}

HANDLER(sub)
{
    (void)overflow, (void)a, (void)b;
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */
