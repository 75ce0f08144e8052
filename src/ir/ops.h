/* Every op, stated once: OP(name, result, operands, traits, cost).
 *
 * Types are F (32-bit float), I (32-bit integer), B (bool), V (no value), and A (whatever the
 * operands or the immediate say). Operands of "*" are a list. The cost is in vector instructions.
 * docs/internals/ir.md gives each op's meaning. Code asks for traits, so the order of the rows means nothing,
 * except that `const` is op 0, which in a table or an immediate also serves as "no op".
 *
 * A BASIC_OP is defined by ir_eval, and a MATH_OP by its lowering to basic ops. Both are PURE OPs, unless the
 * includer defines them otherwise. With one of them defined as OP_CASE, this file is the `case` labels of
 * that family. A switch that uses them has no `default`, so the compiler names any op that it has forgotten.
 */
#ifndef OP
#define OP(...)
#endif
#ifndef BASIC_OP
#define BASIC_OP(name, result, operands, traits, cost) \
    OP(name, result, operands, PURE | BASIC | (traits), cost)
#endif
#ifndef MATH_OP
#define MATH_OP(name, result, operands, traits, cost) OP(name, result, operands, PURE | MATH | (traits), cost)
#endif

/* clang-format off */
OP(const,   A, "",  PURE | READS_INPUT,  0) /* imm: the bits */
OP(uniform, A, "I", PURE | READS_INPUT,  1) /* the word at that index of uniform memory */
OP(hoisted, A, "",  PURE | READS_INPUT,  1) /* imm: which result of the setup function */
OP(table,   A, "I", PURE | READS_INPUT,  8) /* imm: a constant variable */
OP(word,    A, "I", PURE | READS_INPUT, 12) /* imm: a sampler, whose texture's memory is read */

BASIC_OP(fadd,  F, "FF",  COMMUTES | FOUR_RULES | WIDENS | COMBINES, 1)
BASIC_OP(fsub,  F, "FF",  FOUR_RULES | WIDENS,                       1)
BASIC_OP(fmul,  F, "FF",  COMMUTES | FOUR_RULES | WIDENS,            1)
BASIC_OP(fdiv,  F, "FF",  FOUR_RULES | WIDENS,                       5)
BASIC_OP(fma,   F, "FFF", COMMUTES | FOUR_RULES | WIDENS,            1)
BASIC_OP(fneg,  F, "F",   0,                                         1)
BASIC_OP(fabs,  F, "F",   0,                                         1)
BASIC_OP(fmin,  F, "FF",  COMBINES,                                  1)
BASIC_OP(fmax,  F, "FF",  COMBINES,                                  1)
BASIC_OP(sqrt,  F, "F",   WIDENS,                                    6)
BASIC_OP(floor, F, "F",   WIDENS,                                    1)
BASIC_OP(ceil,  F, "F",   WIDENS,                                    1)
BASIC_OP(trunc, F, "F",   WIDENS,                                    1)
BASIC_OP(round, F, "F",   WIDENS,                                    1)
BASIC_OP(fract, F, "F",   0,                                         2)

/* pass_choose_rounding spells these out, once the maths mode and the target are known. */
OP(mad,   F, "FFF", PURE | UNROUNDED, 1) /* x * y + z, fused where possible */
OP(mix,   F, "FFF", PURE | UNROUNDED, 2)
OP(ratio, F, "FF",  PURE | UNROUNDED, 5) /* x / y, which may be x * (1 / y) */

MATH_OP(sin,   F, "F",  0, 14)
MATH_OP(cos,   F, "F",  0, 14)
MATH_OP(tan,   F, "F",  0, 24)
MATH_OP(asin,  F, "F",  0, 22)
MATH_OP(acos,  F, "F",  0, 22)
MATH_OP(atan,  F, "F",  0, 22)
MATH_OP(atan2, F, "FF", 0, 28)
MATH_OP(sinh,  F, "F",  0, 28)
MATH_OP(cosh,  F, "F",  0, 20)
MATH_OP(tanh,  F, "F",  0, 28)
MATH_OP(asinh, F, "F",  0, 40)
MATH_OP(acosh, F, "F",  0, 40)
MATH_OP(atanh, F, "F",  0, 36)
MATH_OP(exp,   F, "F",  0, 13)
MATH_OP(exp2,  F, "F",  0, 12)
MATH_OP(log,   F, "F",  0, 20)
MATH_OP(log2,  F, "F",  0, 20)
MATH_OP(pow,   F, "FF", 0, 32)

BASIC_OP(iadd, I, "II", COMMUTES | WIDENS | COMBINES,  1)
BASIC_OP(isub, I, "II", WIDENS,                        1)
BASIC_OP(imul, I, "II", COMMUTES | WIDENS,             1)
BASIC_OP(sdiv, I, "II", WIDENS,                       16)
BASIC_OP(udiv, I, "II", WIDENS,                       16)
BASIC_OP(srem, I, "II", 0,                            18)
BASIC_OP(urem, I, "II", 0,                            18)
BASIC_OP(smin, I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(smax, I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(umin, I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(umax, I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(iand, I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(ior,  I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(ixor, I, "II", COMMUTES | COMBINES,           1)
BASIC_OP(shl,  I, "II", WIDENS,                        1)
BASIC_OP(sshr, I, "II", WIDENS,                        1)
BASIC_OP(ushr, I, "II", WIDENS,                        1)

BASIC_OP(feq,    B, "FF",  COMMUTES | COMPARES | WIDENS, 1)
BASIC_OP(flt,    B, "FF",  COMPARES | WIDENS,            1)
BASIC_OP(fle,    B, "FF",  COMPARES | WIDENS,            1)
BASIC_OP(ieq,    B, "II",  COMMUTES | COMPARES | WIDENS, 1)
BASIC_OP(slt,    B, "II",  COMPARES | WIDENS,            1)
BASIC_OP(ult,    B, "II",  COMPARES | WIDENS,            1)
BASIC_OP(and,    B, "BB",  COMMUTES,                     1)
BASIC_OP(or,     B, "BB",  COMMUTES,                     1)
BASIC_OP(xor,    B, "BB",  COMMUTES,                     1)
BASIC_OP(not,    B, "B",   0,                            1)
BASIC_OP(select, A, "BAA", 0,                            1)

BASIC_OP(stof,    F, "I", CONVERTS | WIDENS, 1)
BASIC_OP(utof,    F, "I", CONVERTS | WIDENS, 1)
BASIC_OP(ftos,    I, "F", CONVERTS | WIDENS, 3)
BASIC_OP(ftou,    I, "F", CONVERTS | WIDENS, 3)
BASIC_OP(asfloat, F, "I", CONVERTS,          0)
BASIC_OP(asint,   I, "F", CONVERTS,          0)

OP(ddx,    F, "F", READS_LANES | DERIVATIVE,   3) /* imm: DerivativeFlags */
OP(ddy,    F, "F", READS_LANES | DERIVATIVE,   3)
OP(any,    B, "B", READS_LANES | PREDICATED,   2) /* idle lanes may count */
OP(first,  I, "I", READS_LANES | PREDICATED,   1) /* after predication: the first lane's value */
OP(sample, V, "*", HAS_RESULTS | SAMPLING,   150) /* operands: SampleOperand; imm: SAMPLE_IMM */

OP(load,  A, "I",   PRIVATE_MEMORY,           2) /* imm: the variable */
OP(store, V, "IAB", WRITES | PRIVATE_MEMORY,  2) /* index, value, whether to store */
OP(clear, V, "",    WRITES | PRIVATE_MEMORY, 16) /* declares the variable afresh, as zeros */
OP(trace, V, "*",   WRITES,                   0) /* imm: the trace point */
OP(call,  V, "*",   HAS_RESULTS,             10) /* imm: the function */

/* Gradients only. index, value, size, whether to hand them to RunInputs.collect; imm: passed on as its `sum` */
OP(collect, V, "IFFB", WRITES | SPARES_IDLE, 30)

/* Compute kernels only. compute.h describes the immediates. */
OP(builtin, I, "", PURE | READS_INPUT | COMPUTE_ONLY, 1) /* imm: Builtin */
OP(extent,  I, "", PURE | READS_INPUT | COMPUTE_ONLY, 1) /* imm: a memory, whose size in bytes this is */

BASIC_OP(tohalf,   I, "F", CONVERTS | COMPUTE_ONLY, 2)
BASIC_OP(fromhalf, F, "I", CONVERTS | COMPUTE_ONLY, 2)

OP(wide, V, "*", HAS_RESULTS | COMPUTE_ONLY, 6) /* imm: what to do on pairs of words; see wide.h */

/* a read of memory that nothing writes */
OP(fetch,  A, "IB",   PURE | READS_INPUT | COMPUTE_ONLY | ACCESSES_MEMORY,    4)
/* address, whether it is in range; imm: ACCESS_IMM */
OP(read,   A, "IB",   COMPUTE_ONLY | ACCESSES_MEMORY,                         4)
/* address, value, whether to write */
OP(write,  V, "IAB",  WRITES | SPARES_IDLE | COMPUTE_ONLY | ACCESSES_MEMORY,  8)
/* address, value, value expected, whether to act */
OP(atomic, A, "IAAB", WRITES | SPARES_IDLE | COMPUTE_ONLY | ACCESSES_MEMORY, 40)

OP(barrier, V, "",   WRITES | COMPUTE_ONLY, 16) /* imm: BarrierKind */
OP(bounds,  V, "II", WRITES | COMPUTE_ONLY,  0) /* index and length, to be checked; imm: the array's name */
OP(order,   V, "",   WRITES | COMPUTE_ONLY,  0) /* what a barrier or a fence promises; imm: ORDER_IMM */
/* a value, whether a GPU may give any other instead, and a number for the message; imm: DOUBT_IMM */
OP(doubt,   A, "ABI", PURE | COMPUTE_ONLY,   0)

OP(ballot,  I, "B",   SPARES_IDLE | COMPUTE_ONLY | SUBGROUP_OP,  4) /* imm: which 32 lanes of the subgroup */
/* value, lane, whether this lane takes part; imm: ShuffleKind */
OP(shuffle, A, "AIB", SPARES_IDLE | COMPUTE_ONLY | SUBGROUP_OP,  4)
OP(reduce,  A, "AB",  SPARES_IDLE | COMPUTE_ONLY | SUBGROUP_OP, 16) /* imm: REDUCE_IMM */

OP(matrix_load,  V, "*", HAS_RESULTS | COMPUTE_ONLY | MATRIX_OP,  60) /* imm of these three: the MatrixForm */
OP(matrix_store, V, "*", WRITES | COMPUTE_ONLY | MATRIX_OP,       60)
OP(matrix_mad,   V, "*", HAS_RESULTS | COMPUTE_ONLY | MATRIX_OP, 200) /* the values of a, b and c */

OP(if,     V, "B", OPENS | CONTROL_FLOW,  2) /* imm of each opener: its end */
OP(block,  V, "",  OPENS | CONTROL_FLOW,  0)
OP(loop,   V, "*", OPENS | CONTROL_FLOW,  2) /* the first values of its parameters */
OP(else,   V, "*", CLOSES | CONTROL_FLOW, 0) /* imm of each closer and of exit: the opener */
OP(end,    V, "*", CLOSES | CONTROL_FLOW, 0)
OP(exit,   V, "*", CONTROL_FLOW,          1)
OP(param,  A, "",  CONTROL_FLOW,          0) /* imm: the loop, or the function's outermost block */
OP(result, A, "",  CONTROL_FLOW,          0) /* imm: the end, call or sample that it follows */
/* clang-format on */

#undef OP
#undef BASIC_OP
#undef MATH_OP
