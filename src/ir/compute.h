/* What a compute kernel has beyond a fragment shader: memory that invocations share, work groups, subgroups
 * and cooperative matrices. ir.h includes this file, and docs/internals/ir.md gives the meaning of the ops.
 */
#ifndef SHOAL_IR_COMPUTE_H
#define SHOAL_IR_COMPUTE_H

#include "base/arena.h"

#include <stdbool.h>

enum { MAX_GROUP_SIZE = 1024, MAX_SUBGROUP_SIZE = 64, MAX_MEMORIES = 4096, MAX_MEMORY_BYTES = 0x7fff0000 };
/* A subgroup that is wider than MAX_SUBGROUP_SIZE does not fit a wave of compiled code. */
enum { MAX_INTERPRETED_SUBGROUP_SIZE = 128, BALLOT_WORDS = MAX_INTERPRETED_SUBGROUP_SIZE / 32 };

/* A number as it is stored. As a value, a narrow float is the float that equals it, a narrow integer is
 * extended with zeros whatever its sign, and a 64-bit number is two integers, the low one first. */
typedef enum {
    NUMERIC_F32,
    NUMERIC_I32,
    NUMERIC_U32,
    NUMERIC_BOOL, /* stored in 32 bits */
    NUMERIC_F16,
    NUMERIC_BF16,
    NUMERIC_I16,
    NUMERIC_U16,
    NUMERIC_I8,
    NUMERIC_U8,
    NUMERIC_F64,
    NUMERIC_I64,
    NUMERIC_U64,
    NUMERIC_COUNT
} Numeric;

typedef struct {
    const char *name; /* as NumPy has it */
    uint8_t bytes;
    bool is_float, is_signed;
} NumericInfo;

extern const NumericInfo ir_elements[NUMERIC_COUNT];

/* The stored bits of a number. Floats are rounded. Returns false for an integer that the type cannot hold, or
 * that is so large that the double may have lost some of it. */
bool element_encode(Numeric element, double value, uint64_t *bits);

typedef enum {
    MEMORY_STORAGE,
    MEMORY_UNIFORM,
    MEMORY_CONSTANTS, /* the push constants, or one of OpenGL's loose uniforms */
    MEMORY_SHARED
} MemoryKind;

/* A scalar, vector or matrix, or an array of them, that the user can set by name. */
typedef struct {
    const char *name; /* "params.lights[1].colour" */
    Numeric element;
    LIST(uint32_t) offsets; /* of each scalar; matrices by column */
} Field;

/* Bytes that are addressed from 0. The blocks that share a binding are one memory. */
typedef struct {
    const char *name, *block_name; /* either may be empty */
    MemoryKind kind;
    uint32_t set, binding;
    uint32_t size;                       /* the least that it may have */
    uint32_t array_offset, array_stride; /* of an array of unknown length; the stride is 0 for none */
    uint32_t elements;                   /* a bit for each Numeric that it holds */
    bool has_padded_triples;             /* that array holds three-component vectors in the room of four */
    bool is_used, is_writable;
    bool is_internal;                /* a lowering's own */
    bool is_zeroed;                  /* shared memory that the kernel asks to start as zeros */
    LIST(Field) fields;              /* of uniform blocks and constants */
    const uint8_t *initial;          /* `size` bytes, or NULL for zeros */
    const struct Resource *resource; /* see resource.h; NULL for one plain block */
} Memory;

/* What a matrix op works on. The product is result[rows, columns] = a[rows, depth] b[depth, columns] + c. */
typedef struct {
    uint32_t rows, columns, depth;
    Numeric a, b, c, result; /* a load or a store has only `result` */
    bool saturates;          /* the integer addition of c */
    uint32_t memory;
    bool is_column_major;
    uint32_t manner; /* of a load or a store: ACCESS_MANNER */
} MatrixForm;

/* The first operands of matrix_load and matrix_store, in bytes. Elements that pass the end are left out. */
enum { MATRIX_ADDRESS, MATRIX_STRIDE, MATRIX_END, MATRIX_VALUES };

typedef struct {
    uint32_t group_size[3]; /* all 0 in a fragment shader */
    uint32_t subgroup_size;
    /* The lanes that hold a matrix: the subgroup, or a smaller work group. Counting row by row, element e is
     * value e / matrix_lanes of lane e % matrix_lanes. */
    uint32_t matrix_lanes;
    bool is_checked; /* it has the ops `bounds`, `order` and `doubt`, and its accesses have manners */
    LIST(Memory) memories;
    LIST(MatrixForm) matrix_forms;
    LIST(const char *) constant_names; /* of the specialisation constants, which import has fixed */
    LIST(const char *) warnings;
} Compute;

static inline uint32_t compute_invocations(const Compute *compute)
{
    return compute->group_size[0] * compute->group_size[1] * compute->group_size[2];
}

static inline uint32_t matrix_values(const Compute *compute, uint32_t rows, uint32_t columns)
{
    return (rows * columns + compute->matrix_lanes - 1) / compute->matrix_lanes;
}

/* The bytes of shared memory that a work group uses. */
uint32_t compute_shared_bytes(const Compute *compute);

/* The immediate of `builtin`. The first two have three axes each. */
typedef enum {
    BUILTIN_GROUP,
    BUILTIN_GROUP_COUNT = 3,
    BUILTIN_INVOCATION = 6, /* within the work group; the only one that varies */
    BUILTIN_COUNT
} Builtin;

/* The immediate of fetch, read, write and atomic. An access has 1, 2 or 4 bytes, and is aligned. How an
 * atomic combines is an Op or one of the two below; a read may be ACCESS_VOLATILE. */
enum { ACCESS_VOLATILE = 253, ATOMIC_EXCHANGE, ATOMIC_COMPARE };
#define ACCESS_IMM(memory, bytes, how) ((uint32_t)(memory) | (uint32_t)(bytes) << 16 | (uint32_t)(how) << 24)
#define ACCESS_MEMORY(imm) ((imm) & 0xffff)
#define ACCESS_BYTES(imm) ((imm) >> 16 & 0xf)
#define ACCESS_HOW(imm) ((imm) >> 24)

/* The invocations that something extends to: one, its subgroup, its work group, or all. */
typedef enum { SCOPE_INVOCATION, SCOPE_SUBGROUP, SCOPE_GROUP, SCOPE_DEVICE } MemoryScope;

/* In a checked kernel an access's immediate also has a "manner". Its scope is an atomic's own, or else that
 * in which the access is coherent. A joint access is part of a cooperative matrix, and so is made by no
 * invocation in particular. An atomic load or store is spelled as an atomic that does both. */
typedef enum { FORM_ORDINARY, FORM_JOINT, FORM_ATOMIC_LOAD, FORM_ATOMIC_STORE } AccessForm;
#define ACCESS_MANNER(scope, form) ((uint32_t)(scope) << 20 | (uint32_t)(form) << 22)
#define ACCESS_SCOPE(imm) ((MemoryScope)((imm) >> 20 & 3))
#define ACCESS_FORM(imm) ((AccessForm)((imm) >> 22 & 3))

/* The immediate of `order`: who waits for one another, and then, as a bit for each Storage, the accesses that
 * are released before that and acquired after it, within `scope`. */
typedef enum { STORAGE_SHARED, STORAGE_BUFFER, STORAGE_IMAGE, STORAGE_COUNT } Storage;
#define ORDER_IMM(waiting, scope, released, acquired) \
    ((uint32_t)(waiting) | (uint32_t)(scope) << 4 | (uint32_t)(released) << 8 | (uint32_t)(acquired) << 12)
enum { ORDER_FLUSHES = 1 << 16 }; /* it also makes accesses that are not private coherent within its scope */
#define ORDER_WAITING(imm) ((MemoryScope)((imm) & 0xf))
#define ORDER_SCOPE(imm) ((MemoryScope)((imm) >> 4 & 0xf))
#define ORDER_RELEASED(imm) ((imm) >> 8 & 0xf)
#define ORDER_ACQUIRED(imm) ((imm) >> 12 & 0xf)

/* Why a value is undefined. The immediate of `doubt` has one of the first three, and an index in the module's
 * names; the interpreter sees the others for itself. */
typedef enum {
    DOUBT_UNWRITTEN_PRIVATE,
    DOUBT_SHIFT,
    DOUBT_MATRIX_ADDRESS,
    DOUBT_UNWRITTEN_SHARED,
    DOUBT_IDLE_LANE,
    DOUBT_ABSENT_LANE
} DoubtKind;
#define DOUBT_IMM(kind, name) ((uint32_t)(kind) | (uint32_t)(name) << 4)
#define DOUBT_KIND(imm) ((DoubtKind)((imm) & 0xf))
#define DOUBT_NAME(imm) ((imm) >> 4)

typedef enum { BARRIER_GROUP, BARRIER_SUBGROUP, BARRIER_MEMORY } BarrierKind;

/* How the second operand of `shuffle` names the lane to read. */
typedef enum { SHUFFLE_INDEX, SHUFFLE_XOR, SHUFFLE_UP, SHUFFLE_DOWN } ShuffleKind;

static inline uint32_t shuffle_asks_for(ShuffleKind kind, uint32_t lane, uint32_t operand)
{
    return kind == SHUFFLE_INDEX ? operand
           : kind == SHUFFLE_XOR ? lane ^ operand
           : kind == SHUFFLE_UP  ? lane - operand
                                 : lane + operand;
}

static inline uint32_t shuffle_source(ShuffleKind kind, uint32_t lane, uint32_t operand, uint32_t size)
{
    uint32_t source = shuffle_asks_for(kind, lane, operand);
    return source < size ? source : lane;
}

/* The immediate of `reduce`: an Op, a ReduceKind, and the lanes in a cluster. Scans take the subgroup. */
typedef enum { REDUCE_TOTAL, REDUCE_INCLUSIVE, REDUCE_EXCLUSIVE } ReduceKind;
#define REDUCE_IMM(op, kind, cluster) ((uint32_t)(op) | (uint32_t)(kind) << 8 | (uint32_t)(cluster) << 16)
#define REDUCE_OP(imm) ((Op)((imm) & 0xff))
#define REDUCE_KIND(imm) ((ReduceKind)((imm) >> 8 & 0xff))
#define REDUCE_CLUSTER(imm) ((imm) >> 16)

/* The immediate of `wide` is an Op, done on 64 bits, or one of these conversions. */
enum { WIDE_FROM_FLOAT = 256, WIDE_TO_FLOAT };

#endif
