/* The way into the bake library. */
#ifndef SHOAL_BAKE_DRIVER_DRIVER_H
#define SHOAL_BAKE_DRIVER_DRIVER_H

#include "bake/bake.h"
#include "bake/onnx/import.h"

typedef struct {
    const char *name; /* of the model's file, without its folder or extension */
    OnnxFile model;
    const ShoalBakeOptions *options;
    const char *labels; /* optional: the text of options->detect.labels, in UTF-8 with \n line ends */
    bool (*check_cancel)(const ShoalCancel *cancel, ShoalError *error); /* optional; false stops the bake */
} BakeJob;

/* Opens no file. The result's `files` and `summary` live in the arena. NULL on failure. */
const Bake *bake_in_memory(Arena *arena, const BakeJob *job, ShoalError *error);

/* shoal_bake, for a job that has only its options and `check_cancel`. This one is in libshoal alone. */
bool bake_on_disk(BakeJob job, const char *model, const char *folder, ShoalBakeSummary *summary,
                  ShoalError *error);

#endif
