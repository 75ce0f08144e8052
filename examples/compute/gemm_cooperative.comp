// c[m, n] = a[m, k] b[k, n] with cooperative matrices: halves in, floats out, and every size a multiple of 16.
// A work group makes a 16x16 tile of c. Its first subgroup does the work, so any subgroup size will do.
//
//   shoal dispatch gemm_cooperative.comp --groups 4,4 --set n=64 --set k=64 \
//       --buffer 0=a.npy --buffer 1=b.npy --zeros 2=64x64 -o out.npz
#version 450
#extension GL_NV_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(local_size_x_id = 0, local_size_x = 32) in;

layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) buffer C { float c[]; };
layout(push_constant) uniform Shape { uint n, k; };

void main() {
    if (gl_SubgroupID != 0)
        return;
    uint column = 16 * gl_WorkGroupID.x, row = 16 * gl_WorkGroupID.y;
    fcoopmatNV<32, gl_ScopeSubgroup, 16, 16> sum = fcoopmatNV<32, gl_ScopeSubgroup, 16, 16>(0.0);
    for (uint first = 0; first < k; first += 16) {
        fcoopmatNV<16, gl_ScopeSubgroup, 16, 16> left, right;
        coopMatLoadNV(left, a, row * k + first, k, false);
        coopMatLoadNV(right, b, first * n + column, n, false);
        sum = coopMatMulAddNV(left, right, sum);
    }
    coopMatStoreNV(sum, c, row * n + column, n, false);
}
