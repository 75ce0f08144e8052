// The sum of x, one partial sum for each work group. Any number of groups will do.
//
//   shoal dispatch reduce.comp --groups 64 --buffer 0=x.npy --zeros 1=64 -o out.npz
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(constant_id = 0) const uint GROUP = 256;
layout(local_size_x_id = 0, local_size_x = 256) in;

layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 1) writeonly buffer Sums { float sums[]; };

shared float partial[(GROUP + 3) / 4];

void main() {
    float sum = 0.0;
    for (uint i = gl_GlobalInvocationID.x; i < x.length(); i += gl_NumWorkGroups.x * GROUP)
        sum += x[i];

    sum = subgroupAdd(sum);
    if (subgroupElect())
        partial[gl_SubgroupID] = sum;
    barrier();

    if (gl_LocalInvocationIndex == 0) {
        float total = 0.0;
        for (uint i = 0; i < gl_NumSubgroups; i++)
            total += partial[i];
        sums[gl_WorkGroupID.x] = total;
    }
}
