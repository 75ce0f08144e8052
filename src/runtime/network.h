/* A baked folder as a pipeline. Each shader is a pass of the project, and is drawn any number of times, with
 * its own arguments, into rows of one buffer.
 *
 * manifest.c reads the folder, which is not trusted, and needs no device. network.c runs it, between the
 * device's `enter` and `leave`. */
#ifndef SHOAL_RUNTIME_NETWORK_H
#define SHOAL_RUNTIME_NETWORK_H

#include "base/layer_shape.h"
#include "runtime/pipeline.h"

#include <jansson.h>

typedef struct {
    RenderPass *pass;
    RenderPass *picture_pass; /* takes its place when input 0 is a picture; may be NULL */
    uint32_t first_row, rows;
    UniformSetting arguments;
    LayerShape product;
} NetworkDraw;

typedef struct {
    Source *source;     /* of an input, */
    char *file;         /* as is the last file that it was loaded from, or NULL, */
    bool is_set;        /* and this */
    uint32_t first_row; /* of an output, */
    float *values;      /* which has room for whole rows */
} NetworkPort;

typedef struct {
    Project *project; /* whose arena holds the rest */
    json_t *manifest;
    Source *buffer, *copy, *picture;

    ShoalNetworkInfo info;
    NetworkPort *inputs, *outputs; /* beside info's lists of the same names, */
    NetworkDraw *draws;            /* and beside its passes */
    ShoalNetworkPass *passes;      /* the same as info's */
    bool from_picture, has_run;
} Network;

/* Both start zeroed. They must be freed even after a failure. */
bool network_load(Network *network, Project *project, const char *folder, const ShoalOptions *options,
                  ShoalError *error);
void network_free(Network *network);

/* `values` has the input's count of elements. */
bool network_set_input(Network *network, Pipeline *pipeline, size_t index, const float *values,
                       ShoalError *error);
/* Takes the place of input 0. Four floats a pixel, the top row first. */
bool network_set_picture(Network *network, Pipeline *pipeline, const float *pixels, uint32_t width,
                         uint32_t height, ShoalError *error);

/* Compiles what the draws need, given whether the input is a picture. */
bool network_compile(Network *network, Pipeline *pipeline, ShoalError *error);
/* A draw with its arguments set. It is valid until the next one. */
Draw network_describe_draw(const Network *network, Pipeline *pipeline, size_t index);

bool network_run(Network *network, Pipeline *pipeline, bool profile, ShoalError *error);

#endif
