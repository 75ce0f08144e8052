/* A network's layer seen as matrix products. Baking records it, and the analyser costs it. */
#ifndef SHOAL_BASE_LAYER_SHAPE_H
#define SHOAL_BASE_LAYER_SHAPE_H

#include <stdint.h>

/* A convolution has a product for each group, a row for each pixel and a column for each output channel. */
typedef struct {
    int64_t products; /* 0 for any other layer */
    int64_t rows, columns, depth;
    int64_t inputs; /* the numbers from which all left factors are taken */
} LayerShape;

#endif
