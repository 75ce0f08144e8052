/* Every op, stated once: OP(name, result, operands, traits, cost).
 *
 * Types are F (32-bit float), I (32-bit integer), B (bool), V (no value), and A (whatever the
 * operands or the immediate say). Operands of "*" are a list. The cost is in vector instructions.
 * docs/ir.md gives each op's meaning. This file is included with OP defined, so it has no guard. */

/* clang-format off */
OP(const,   A, "",    PURE,             0) /* imm: the bits */
OP(uniform, A, "I",   PURE,             1) /* the word at that index of uniform memory */
OP(hoisted, A, "",    PURE,             1) /* imm: which result of the setup function */
OP(table,   A, "I",   PURE,             8) /* imm: a constant variable */
OP(word,    A, "I",   PURE,            12) /* imm: a sampler, whose texture's memory is read */

OP(fadd,    F, "FF",  PURE | COMMUTES,  1)
OP(fsub,    F, "FF",  PURE,             1)
OP(fmul,    F, "FF",  PURE | COMMUTES,  1)
OP(fdiv,    F, "FF",  PURE,             5)
OP(fma,     F, "FFF", PURE | COMMUTES,  1)
OP(fneg,    F, "F",   PURE,             1)
OP(fabs,    F, "F",   PURE,             1)
OP(fmin,    F, "FF",  PURE,             1)
OP(fmax,    F, "FF",  PURE,             1)
OP(sqrt,    F, "F",   PURE,             6)
OP(floor,   F, "F",   PURE,             1)
OP(ceil,    F, "F",   PURE,             1)
OP(trunc,   F, "F",   PURE,             1)
OP(round,   F, "F",   PURE,             1)
OP(fract,   F, "F",   PURE,             2)

/* pass_choose_rounding spells these out, once the maths mode and the target are known. */
OP(mad,     F, "FFF", PURE | UNROUNDED, 1) /* x * y + z, fused where possible */
OP(mix,     F, "FFF", PURE | UNROUNDED, 2)
OP(ratio,   F, "FF",  PURE | UNROUNDED, 5) /* x / y, which may be x * (1 / y) */

OP(sin,     F, "F",   PURE | MATH,     14)
OP(cos,     F, "F",   PURE | MATH,     14)
OP(tan,     F, "F",   PURE | MATH,     24)
OP(asin,    F, "F",   PURE | MATH,     22)
OP(acos,    F, "F",   PURE | MATH,     22)
OP(atan,    F, "F",   PURE | MATH,     22)
OP(atan2,   F, "FF",  PURE | MATH,     28)
OP(sinh,    F, "F",   PURE | MATH,     28)
OP(cosh,    F, "F",   PURE | MATH,     20)
OP(tanh,    F, "F",   PURE | MATH,     28)
OP(asinh,   F, "F",   PURE | MATH,     40)
OP(acosh,   F, "F",   PURE | MATH,     40)
OP(atanh,   F, "F",   PURE | MATH,     36)
OP(exp,     F, "F",   PURE | MATH,     13)
OP(exp2,    F, "F",   PURE | MATH,     12)
OP(log,     F, "F",   PURE | MATH,     20)
OP(log2,    F, "F",   PURE | MATH,     20)
OP(pow,     F, "FF",  PURE | MATH,     32)

OP(iadd,    I, "II",  PURE | COMMUTES,  1)
OP(isub,    I, "II",  PURE,             1)
OP(imul,    I, "II",  PURE | COMMUTES,  1)
OP(sdiv,    I, "II",  PURE,            16)
OP(udiv,    I, "II",  PURE,            16)
OP(srem,    I, "II",  PURE,            18)
OP(urem,    I, "II",  PURE,            18)
OP(smin,    I, "II",  PURE | COMMUTES,  1)
OP(smax,    I, "II",  PURE | COMMUTES,  1)
OP(umin,    I, "II",  PURE | COMMUTES,  1)
OP(umax,    I, "II",  PURE | COMMUTES,  1)
OP(iand,    I, "II",  PURE | COMMUTES,  1)
OP(ior,     I, "II",  PURE | COMMUTES,  1)
OP(ixor,    I, "II",  PURE | COMMUTES,  1)
OP(shl,     I, "II",  PURE,             1)
OP(sshr,    I, "II",  PURE,             1)
OP(ushr,    I, "II",  PURE,             1)

OP(feq,     B, "FF",  PURE | COMMUTES,  1)
OP(flt,     B, "FF",  PURE,             1)
OP(fle,     B, "FF",  PURE,             1)
OP(ieq,     B, "II",  PURE | COMMUTES,  1)
OP(slt,     B, "II",  PURE,             1)
OP(ult,     B, "II",  PURE,             1)
OP(and,     B, "BB",  PURE | COMMUTES,  1)
OP(or,      B, "BB",  PURE | COMMUTES,  1)
OP(xor,     B, "BB",  PURE | COMMUTES,  1)
OP(not,     B, "B",   PURE,             1)
OP(select,  A, "BAA", PURE,             1)

OP(stof,    F, "I",   PURE,             1)
OP(utof,    F, "I",   PURE,             1)
OP(ftos,    I, "F",   PURE,             3)
OP(ftou,    I, "F",   PURE,             3)
OP(asfloat, F, "I",   PURE,             0)
OP(asint,   I, "F",   PURE,             0)

OP(ddx,     F, "F",   READS_LANES,      3) /* imm: DerivativeFlags */
OP(ddy,     F, "F",   READS_LANES,      3)
OP(any,     B, "B",   READS_LANES,      2) /* only after predication */
OP(first,   I, "I",   READS_LANES,      1) /* likewise: the first lane's value, idle or not */
OP(sample,  V, "*",   HAS_RESULTS,    150) /* operands: SampleOperand; imm: SAMPLE_IMM */

OP(load,    A, "I",   0,                2) /* imm: the variable */
OP(store,   V, "IAB", WRITES,           2) /* index, value, whether to store */
OP(clear,   V, "",    WRITES,          16) /* declares the variable afresh, as zeros */
OP(trace,   V, "*",   WRITES,           0) /* imm: the trace point */
OP(call,    V, "*",   HAS_RESULTS,     10) /* imm: the function */

/* Compute kernels only. compute.h describes the immediates. */
OP(builtin, I, "",    PURE,             1) /* imm: Builtin */
OP(extent,  I, "",    PURE,             1) /* imm: a memory, whose size in bytes this is */
OP(tohalf,  I, "F",   PURE,             2)
OP(fromhalf, F, "I",  PURE,             2)
OP(wide,    V, "*",   HAS_RESULTS,      6) /* imm: what to do on pairs of words; see wide.h */
OP(fetch,   A, "IB",  PURE,             4) /* a read of memory that nothing writes */
OP(read,    A, "IB",  0,                4) /* address, whether it is in range; imm: ACCESS_IMM */
OP(write,   V, "IAB", WRITES | SPARES_IDLE,  8) /* address, value, whether to write */
OP(atomic,  A, "IAAB", WRITES | SPARES_IDLE, 40) /* address, value, value expected, whether to act */
OP(barrier, V, "",    WRITES,          16) /* imm: BarrierKind */
OP(bounds,  V, "II",  WRITES,           0) /* index and length, to be checked; imm: the array's name */
OP(ballot,  I, "B",   SPARES_IDLE,           4) /* imm: which 32 lanes of the subgroup */
OP(shuffle, A, "AIB", SPARES_IDLE,           4) /* value, lane, whether this lane takes part; imm: ShuffleKind */
OP(reduce,  A, "AB",  SPARES_IDLE,          16) /* imm: REDUCE_IMM */
OP(matrix_load,  V, "*", HAS_RESULTS,  60) /* imm of these three: the MatrixForm */
OP(matrix_store, V, "*", WRITES,       60)
OP(matrix_mad,   V, "*", HAS_RESULTS, 200) /* the values of a, b and c */

OP(if,      V, "B",   OPENS,            2) /* imm of each opener: its end */
OP(block,   V, "",    OPENS,            0)
OP(loop,    V, "*",   OPENS,            2) /* the first values of its parameters */
OP(else,    V, "*",   CLOSES,           0) /* imm of each closer and of exit: the opener */
OP(end,     V, "*",   CLOSES,           0)
OP(exit,    V, "*",   0,                1)
OP(param,   A, "",    0,                0) /* imm: the loop, or the function's outermost block */
OP(result,  A, "",    0,                0) /* imm: the end, call or sample that it follows */
/* clang-format on */
