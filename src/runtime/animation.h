/* ShoalOptions.animation: uniforms, mouse and keys that follow the frame's number.
 *
 * A pipeline with no animation is left as it is. */
#ifndef SHOAL_RUNTIME_ANIMATION_H
#define SHOAL_RUNTIME_ANIMATION_H

#include "runtime/pipeline.h"

/* Reads the script, and checks it and the ramps against the shader, before any uniform has been set. */
bool animation_load(Pipeline *pipeline, ShoalError *error);

/* Says which frames are about to be written. The ramps span them, unless the options name others. */
void animation_span(Pipeline *pipeline, uint32_t first, uint32_t count);

/* Gives the uniforms their values for a frame. Returns the mouse and keys of that frame, or NULL. */
const Controls *animation_apply(Pipeline *pipeline, uint32_t frame, ShoalError *error);

/* Whether the animation sets all or part of this uniform in any frame. */
bool animation_sets(const Pipeline *pipeline, const char *uniform);

/* A uniform that the script sets only in a later frame has not been forgotten. */
void animation_adopt_orphans(const Pipeline *pipeline, Uniforms *uniforms);

/* The caller's own settings, which hold in the frames before the script first names a uniform. */
void animation_remember(Pipeline *pipeline, const char *name, const double *values, size_t count);
void animation_forget(Pipeline *pipeline);

#endif
