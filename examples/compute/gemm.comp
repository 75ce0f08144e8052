// c[m, n] = a[m, k] b[k, n], a tile of c for each work group.
//
//   shoal dispatch gemm.comp --groups 4,4 --set m=64 --set n=64 --set k=64 \
//       --buffer 0=a.npy --buffer 1=b.npy --zeros 2=64x64 -o out.npz
#version 450

layout(constant_id = 0) const uint TILE = 16;
layout(local_size_x_id = 0, local_size_y_id = 0, local_size_x = 16, local_size_y = 16) in;

layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Shape { uint m, n, k; };

shared float aTile[TILE][TILE], bTile[TILE][TILE];

void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    float sum = 0.0;
    for (uint first = 0; first < k; first += TILE) {
        aTile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0.0;
        bTile[y][x] = first + y < k && column < n ? b[(first + y) * n + column] : 0.0;
        barrier();
        for (uint i = 0; i < TILE; i++)
            sum += aTile[y][i] * bTile[i][x];
        barrier();
    }
    if (row < m && column < n)
        c[row * n + column] = sum;
}
