/* What a shader that has inputs adds to opening, to a frame, and to writing a file. media/footage.h says how
 * the inputs are laid out in time, and what a project can learn of them. */
#ifndef SHOAL_RUNTIME_FILTER_H
#define SHOAL_RUNTIME_FILTER_H

#include "runtime/shader.h"

/* These go before and after project_load. */
bool filter_open(ShoalShader *shader, ShoalError *error);
bool filter_fit(ShoalShader *shader, ShoalError *error);

/* A transition joins its inputs until the user takes charge of its progress. `uniform` has just been set, or
 * is NULL when none is set any longer. */
void filter_note_setting(ShoalShader *shader, const char *uniform);

/* Replaces a frame's time, and the time since the last, where the input's frames are unevenly spaced. */
void filter_keep_time(const Pipeline *pipeline, uint64_t frame, double *time, double *delta);

/* Sets a transition's progress for a frame. */
bool filter_begin_frame(Pipeline *pipeline, uint32_t frame, ShoalError *error);

/* Before and after a transition, the current frame is one input's as it is, whatever the shader would make of
 * a progress of 0 or 1. Copies its rows and returns true, unless it differs from the output in size or
 * format. */
bool filter_copy_rows(Pipeline *pipeline, const ShoalRows *rows);

/* Tells a writer what to take over for these frames, and the user what is lost. A count of 0 is unknown. */
bool filter_prepare_writer(ShoalShader *shader, ShoalWriter *writer, uint32_t first, uint32_t count,
                           ShoalError *error);

#endif
