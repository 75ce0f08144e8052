/* A baked network's inputs and outputs as users hold them: arrays, NumPy's files and pictures.
 *
 * Each function does the work of its namesake in shoal_bake.h. Those that take a pipeline need its device to
 * have been entered. */
#ifndef SHOAL_INFER_INFER_H
#define SHOAL_INFER_INFER_H

#include "media/picture.h"
#include "runtime/network.h"

/* sources.c. No output replaces the baked folder, or the file that an input was last loaded from. */

void infer_note_file(Network *network, size_t input, const char *path);
bool infer_check_output(const Network *network, const ShoalOutput *output, ShoalError *error);

/* tensors.c */

bool infer_set_input(Network *network, Pipeline *pipeline, const ShoalTensor *tensor, ShoalError *error);
bool infer_load_input(Network *network, Pipeline *pipeline, Picture *photo, const char *name,
                      const char *path, ShoalError *error);
bool infer_save(const Network *network, const char *path, ShoalError *error);

/* pictures.c. `photo` keeps the last picture that was given, in floats. */

bool infer_set_picture(Network *network, Pipeline *pipeline, Picture *photo, const Picture *picture,
                       ShoalError *error);
bool infer_load_picture(Network *network, Pipeline *pipeline, Picture *photo, const char *path,
                        ShoalError *error);
bool infer_detection(const Network *network, const Picture *photo, size_t index, ShoalDetection *detection);
/* Allocates `picture`. */
bool infer_picture(const Network *network, const Picture *photo, Picture *picture, ShoalError *error);
bool infer_save_picture(const Network *network, const Picture *photo, const char *path, ShoalError *error);

#endif
