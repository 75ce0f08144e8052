/* A baked network's inputs and outputs as users hold them: arrays, NumPy's files, pictures and clips.
 *
 * Each function does the work of its namesake in shoal_bake.h. Those that give the network an input need the
 * pipeline's device to have been entered. */
#ifndef SHOAL_INFER_INFER_H
#define SHOAL_INFER_INFER_H

#include "media/clip.h"
#include "media/formats/npy.h"
#include "os/file.h"
#include "runtime/network.h"

/* The file behind an input, while it has frames to give: a clip, or an array. */
typedef struct {
    Clip *clip;
    FileContents file;
    NpyArray array;
    uint64_t next;
} InputFrames;

/* The outputs of the frames that have been left behind, one frame's after another's. */
typedef struct {
    float *values;
    size_t frames, room;
    uint64_t last_run; /* the number of the last that it has; 0 for none */
    bool is_too_long;
} History;

/* It starts zeroed but for the first two. */
typedef struct {
    Network *network;
    Pipeline *pipeline;
    InputFrames *frames; /* for each input; NULL until there are any */
    History history;
    Picture photo;  /* the last that the first input was given, in floats */
    Picture result; /* these two are the last that were asked for */
    uint8_t *mask;
} Inference;

/* inputs.c */

void infer_free(Inference *inference);
bool infer_set_input(Inference *inference, const ShoalTensor *tensor, ShoalError *error);
bool infer_set_picture(Inference *inference, const char *name, const Picture *picture, ShoalError *error);
bool infer_load_input(Inference *inference, const char *name, const char *path, ShoalError *error);
bool infer_load_picture(Inference *inference, const char *path, ShoalError *error);
bool infer_next_frame(Inference *inference, bool *exists, ShoalError *error);

/* sources.c. No output replaces the baked folder, or the file that an input was last loaded from. */

void infer_note_file(Network *network, size_t input, const char *path);
bool infer_check_output(const Network *network, const ShoalOutput *output, ShoalError *error);

/* tensors.c */

/* Adds the last run's outputs to the history, unless it has them. */
bool infer_keep_outputs(Inference *inference, ShoalError *error);
bool infer_save(Inference *inference, const char *path, ShoalError *error);

/* detections.c. The manifest need not be trusted. */

bool infer_detection(const Inference *inference, size_t index, ShoalDetection *detection);
/* Its x, y and score. The detection must exist, and have so many. */
void infer_key_point(const Inference *inference, size_t index, size_t number, float point[3]);
bool infer_mask(Inference *inference, size_t index, ShoalMask *mask, ShoalError *error);

/* pictures.c */

/* An opaque copy, in floats. */
bool infer_copy_picture(const Picture *picture, Picture *copy, ShoalError *error);
/* Sets `result`. */
bool infer_picture(Inference *inference, ShoalError *error);
bool infer_save_picture(Inference *inference, const char *path, ShoalError *error);

#endif
