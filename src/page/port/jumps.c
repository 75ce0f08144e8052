/* NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage): Clang calls these */
#include "page/port/setjmp.h"

void __wasm_setjmp(jmp_buf buffer, unsigned label, void *call)
{
    buffer->call = call;
    buffer->label = label;
}

unsigned __wasm_setjmp_test(jmp_buf buffer, void *call)
{
    return buffer->call == call ? buffer->label : 0;
}

void __wasm_longjmp(jmp_buf buffer, int value)
{
    buffer->thrown.buffer = buffer;
    buffer->thrown.value = value ? value : 1;
#ifdef __wasm__
    enum { LONGJMP_TAG = 1 };
    __builtin_wasm_throw(LONGJMP_TAG, &buffer->thrown);
#endif
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */
