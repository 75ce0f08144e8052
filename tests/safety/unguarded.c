/* Lack of memory outside an ATTEMPT or a SHELTER would abort a user's program. Sanitized programs that call
 * only the public functions are linked with this, so that a test which allocates there fails, with a trace.
 */
#include "base/attempt.h"

#include <stdio.h>
#include <stdlib.h>

void *allocate(size_t size, const void *sibling) __asm__("__real_attempt_allocate");
void *check_and_allocate(size_t size, const void *sibling) __asm__("__wrap_attempt_allocate");
void print_trace(void) __asm__("__sanitizer_print_stack_trace");

void *check_and_allocate(size_t size, const void *sibling)
{
    if (!attempt_current()) {
        fputs("an arena grew outside any ATTEMPT or SHELTER\n", stderr);
        print_trace();
        abort();
    }
    return allocate(size, sibling);
}
