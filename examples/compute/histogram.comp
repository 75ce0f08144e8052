// How often each byte occurs. Each work group counts in shared memory, and then adds its counts to the result.
//
//   shoal dispatch histogram.comp --groups 64 --buffer 0=bytes.npy --zeros 1=256 -o out.npz
#version 450
#extension GL_EXT_shader_8bit_storage : require

layout(constant_id = 0) const uint GROUP = 256;
layout(local_size_x_id = 0, local_size_x = 256) in;

layout(binding = 0) readonly buffer Input { uint8_t bytes[]; };
layout(binding = 1) buffer Counts { uint counts[256]; };

shared uint own[256];

void main() {
    for (uint bin = gl_LocalInvocationIndex; bin < 256; bin += GROUP)
        own[bin] = 0;
    barrier();

    for (uint i = gl_GlobalInvocationID.x; i < bytes.length(); i += gl_NumWorkGroups.x * GROUP)
        atomicAdd(own[uint(bytes[i])], 1);
    barrier();

    for (uint bin = gl_LocalInvocationIndex; bin < 256; bin += GROUP)
        atomicAdd(counts[bin], own[bin]);
}
