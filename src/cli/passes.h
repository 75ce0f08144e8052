/* --time-passes and --print-pass, which write to standard error. */
#ifndef SHOAL_CLI_PASSES_H
#define SHOAL_CLI_PASSES_H

#include "shoal.h"

typedef struct {
    bool time;
    const char *print; /* "NAME", "TARGET:NAME" or "all" */
} PassWatch;

void passes_watch(PassWatch watch, ShoalOptions *options);

/* Fails if the pass to print never ran, naming those that did. */
bool passes_check_printed(ShoalError *error);

#endif
