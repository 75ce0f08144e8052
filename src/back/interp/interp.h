/* The reference interpreter. It runs the IR as it is before predication, once textures, maths and the
 * pixel format are lowered, and so shares no handling of divergence with compiled code. */
#ifndef SHOAL_BACK_INTERP_INTERP_H
#define SHOAL_BACK_INTERP_INTERP_H

#include "ir/inputs.h"

typedef struct Interpreter Interpreter;

/* The module must outlive the interpreter, which lives in the arena. */
Interpreter *interp_create(const Module *module, Arena *arena);

/* Gives each function's values and each variable rows of scratch, and puts room for any instruction's
 * operands after them. Returns how many rows there are. */
size_t interp_lay_out(const Module *module, size_t *function_rows, size_t *variable_rows, size_t *staging_row,
                      Arena *arena);

enum { INTERP_STRIP_WIDTH = 8 };

/* Told of each `trace` that a strip reaches. Bit 8 * y + x of `lanes` is set where that pixel is active. */
typedef void InterpObserver(void *user, uint32_t trace_point, uint64_t lanes);

/* Makes the strips 8 by 8 pixels, as on the widest GPUs, rather than 8 by 2. It changes the scratch size. */
void interp_observe(Interpreter *interpreter, InterpObserver *observe, void *user);

/* Bytes of scratch that interp_run_setup needs, and that interp_draw needs. */
size_t interp_setup_scratch_size(const Interpreter *interpreter);
size_t interp_scratch_size(const Interpreter *interpreter);

/* Runs the module's setup function, whose results go to `hoisted`. */
void interp_run_setup(const Interpreter *interpreter, const RunInputs *inputs, uint32_t *hoisted,
                      void *scratch);

void interp_draw(const Interpreter *interpreter, const RunInputs *inputs, const uint32_t *hoisted,
                 const DrawArea *area, void *scratch);

#endif
