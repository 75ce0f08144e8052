/* Running one pixel again in the interpreter, and writing down what it does. */
#ifndef SHOAL_RUNTIME_PROBE_H
#define SHOAL_RUNTIME_PROBE_H

#include "runtime/pipeline.h"

/* Runs everything up to the options' pass and frame, and fills the probe from `arena`. */
bool pipeline_probe(Pipeline *pipeline, const ShoalProbeOptions *options, Arena *arena, ShoalProbe *probe,
                    ShoalError *error);

/* After a draw. With ShoalOptions.asserts, fails if a pixel did, and probes it to say why. */
bool pipeline_check_assertions(Pipeline *pipeline, const Draw *draw, ShoalError *error);

/* In memory from malloc. */
char *probe_json(const ShoalProbe *probe, ShoalError *error);

#endif
