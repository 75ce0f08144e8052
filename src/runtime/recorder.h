/* Turns the interpreter's stream of traces into a ShoalProbe. However long the pixel runs, the memory
 * needed depends only on the size of the shader and on `max_values`. */
#ifndef SHOAL_RUNTIME_RECORDER_H
#define SHOAL_RUNTIME_RECORDER_H

#include "ir/inputs.h"

typedef struct Recorder Recorder;

/* `module` is the one that runs. The results live in `arena`, and refer to nothing outside it. */
Recorder *recorder_create(Arena *arena, const Module *module, const ShoalProbeOptions *options);

TraceCallback recorder_trace; /* its `user` is the recorder */

/* Fills in the histories and the faults. */
void recorder_finish(Recorder *recorder, ShoalProbe *probe);

#endif
