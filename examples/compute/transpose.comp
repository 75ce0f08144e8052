// Transposes a matrix through a tile in shared memory, so that both the reads and the writes run along rows.
//
//   shoal dispatch transpose.comp --groups 4,3 --set rows=48 --set columns=64 \
//       --buffer 0=x.npy --zeros 1=64x48 -o out.npz
#version 450

layout(constant_id = 0) const uint TILE = 16;
layout(local_size_x_id = 0, local_size_y_id = 0, local_size_x = 16, local_size_y = 16) in;

layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 1) writeonly buffer Output { float y[]; };
layout(push_constant) uniform Shape { uint rows, columns; };

// The extra column spreads a GPU's reads down a column over its memory banks.
shared float tile[TILE][TILE + 1];

void main() {
    uvec2 own = gl_LocalInvocationID.xy, from = gl_GlobalInvocationID.xy;
    if (from.x < columns && from.y < rows)
        tile[own.y][own.x] = x[from.y * columns + from.x];
    barrier();

    uvec2 to = gl_WorkGroupID.yx * TILE + own;
    if (to.x < rows && to.y < columns)
        y[to.y * rows + to.x] = tile[own.x][own.y];
}
