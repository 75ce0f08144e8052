/* Debian 12's wasi-libc has no setjmp. With -wasm-enable-sjlj, Clang turns calls of these two into
 * WebAssembly's exceptions, and into calls of the three functions in jumps.c. */
#ifndef SHOAL_PAGE_PORT_SETJMP_H
#define SHOAL_PAGE_PORT_SETJMP_H

typedef struct JumpBuffer {
    void *call; /* tells apart the calls of the function that has the setjmp */
    unsigned label;
    struct {
        struct JumpBuffer *buffer;
        int value;
    } thrown; /* Clang's code reads it */
} jmp_buf[1];

int setjmp(jmp_buf buffer) __attribute__((returns_twice));
_Noreturn void longjmp(jmp_buf buffer, int value);

#endif
