/* Turns the interpreter's stream of traces into a ShoalProbe. However long the pixel runs, the memory
 * needed depends only on the size of the shader and on `max_values`. */
#ifndef SHOAL_RUNTIME_RECORDER_H
#define SHOAL_RUNTIME_RECORDER_H

#include "ir/inputs.h"

typedef struct Recorder Recorder;

/* `module` is the one that runs. The results live in `arena`, and refer to nothing outside it. */
Recorder *recorder_create(Arena *arena, const Module *module, const ShoalProbeOptions *options);

/* Takes every trace of the one pixel. */
void recorder_trace(Recorder *recorder, const TracePoint *point, uint32_t place, const uint32_t *operands,
                    uint32_t operand_count);

/* Fills in the histories and the faults. */
void recorder_finish(Recorder *recorder, ShoalProbe *probe);

/* The public forms of a place and of a number. */
ShoalPlace recorder_place(Arena *arena, const SourceMap *map, SourcePlace place);
ShoalScalar recorder_scalar(const char *member, ScalarKind kind, uint32_t bits);

#endif
