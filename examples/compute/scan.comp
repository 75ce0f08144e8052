// The running sum along each row of x. A work group takes one row, a stretch at a time.
//
//   shoal dispatch scan.comp --groups 8 --set width=1000 --buffer 0=x.npy --zeros 1=8x1000 -o out.npz
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(constant_id = 0) const uint GROUP = 256;
layout(local_size_x_id = 0, local_size_x = 256) in;

layout(binding = 0) readonly buffer Input { uint x[]; };
layout(binding = 1) writeonly buffer Output { uint y[]; };
layout(push_constant) uniform Shape { uint width; };

shared uint totals[(GROUP + 3) / 4];

void main() {
    uint row = gl_WorkGroupID.x * width, carried = 0;
    for (uint first = 0; first < width; first += GROUP) {
        uint column = first + gl_LocalInvocationIndex;
        uint value = column < width ? x[row + column] : 0;
        uint sum = subgroupInclusiveAdd(value), total = subgroupAdd(value);
        if (subgroupElect())
            totals[gl_SubgroupID] = total;
        barrier();

        sum += carried;
        for (uint i = 0; i < gl_NumSubgroups; i++) {
            uint theirs = totals[i];
            sum += i < gl_SubgroupID ? theirs : 0;
            carried += theirs;
        }
        if (column < width)
            y[row + column] = sum;
        barrier();
    }
}
