#include "ir/texture.h"

/* For each face, the axes and signs along which its x, its y and its normal run. */
static const struct {
    int axis[3], sign[3];
} faces[6] = {{{2, 1, 0}, {-1, -1, 1}}, {{2, 1, 0}, {1, -1, -1}}, {{0, 2, 1}, {1, 1, 1}},
              {{0, 2, 1}, {1, -1, -1}}, {{0, 1, 2}, {1, -1, 1}},  {{0, 1, 2}, {-1, -1, -1}}};

CubeTexel cube_across_edge(int size, CubeTexel texel)
{
    /* In half texels from the cube's centre, the point folds inward over the edge. */
    int face = texel.face, x = texel.x, y = texel.y, point[3];
    int local[3] = {2 * x + 1 - size, 2 * y + 1 - size, size - 1};
    for (int i = 0; i < 3; i++)
        point[faces[face].axis[i]] = faces[face].sign[i] * local[i];
    int axis = faces[face].axis[x < 0 || x >= size ? 0 : 1];
    int next = 2 * axis + (point[axis] < 0);
    for (int i = 0; i < 2; i++)
        local[i] = (faces[next].sign[i] * point[faces[next].axis[i]] + size - 1) / 2;
    return (CubeTexel){next, local[0], local[1]};
}
