// What Debian 12's glslang cannot compile. The .spv beside this file is made by glslang 16:
//   glslangValidator --target-env vulkan1.3 newer_matrices.comp -o newer_matrices.spv
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : require

layout(local_size_x = 64) in;
layout(binding = 0) buffer Brain { bfloat16_t brain[]; }; // a, b, then their product
layout(binding = 1) buffer Floats { float floats[]; };
layout(binding = 2) buffer Bytes { int8_t bytes[]; };
layout(binding = 3) buffer Sums { int sums[]; };          // c, then a b + c with saturation

#define MATRIX(type, use) coopmat<type, gl_ScopeSubgroup, 16, 16, gl_MatrixUse##use>
const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

void main() {
    MATRIX(bfloat16_t, A) a;
    MATRIX(bfloat16_t, B) b;
    coopMatLoad(a, brain, 0, 16, ROWS);
    coopMatLoad(b, brain, 256, 16, COLUMNS);
    MATRIX(float, Accumulator) product = coopMatMulAdd(a, b, MATRIX(float, Accumulator)(0.0));
    coopMatStore(MATRIX(bfloat16_t, Accumulator)(product), brain, 512, 16, ROWS);
    for (int i = 0; i < product.length(); i++)
        product[i] += 1.0;
    coopMatStore(product, floats, 0, 16, ROWS);

    MATRIX(int8_t, A) signed_bytes;
    MATRIX(uint8_t, B) unsigned_bytes;
    MATRIX(int, Accumulator) c;
    coopMatLoad(signed_bytes, bytes, 0, 16, ROWS);
    coopMatLoad(unsigned_bytes, bytes, 256, 16, ROWS);
    coopMatLoad(c, sums, 0, 16, ROWS);
    c = coopMatMulAdd(signed_bytes, unsigned_bytes, c, gl_MatrixOperandsSaturatingAccumulation);
    coopMatStore(c, sums, 256, 16, ROWS);
}
