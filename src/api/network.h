/* What a ShoalNetwork is. */
#ifndef SHOAL_API_NETWORK_H
#define SHOAL_API_NETWORK_H

#include "api/shader.h"
#include "infer/infer.h"

struct ShoalNetwork {
    ShoalShader shader; /* its options, project and pipeline */
    Network network;
    Picture photo;  /* the last that was given, in floats */
    Picture result; /* the last that was asked for */
};

#endif
