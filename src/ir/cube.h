/* How the faces of a cube texture meet. They are ordered as texture.h says. */
#ifndef SHOAL_IR_CUBE_H
#define SHOAL_IR_CUBE_H

typedef struct {
    int face, x, y;
} CubeTexel;

/* The texel of the neighbouring face that one a step past an edge stands for. */
CubeTexel cube_across_edge(int size, CubeTexel texel);

#endif
