/* A tile's program as machine operations on values, before it has an order or any registers.
 *
 * A bool is a word whose sign bit is set for true. So negating a float and inverting a bool are the same
 * thing, a comparison is a subtraction, and the MAU's flag for it is a mask that is on for false. */
#ifndef SHOAL_BACK_MNCORE_COMPILER_TILE_H
#define SHOAL_BACK_MNCORE_COMPILER_TILE_H

#include "ir/ir.h"

/* NODE(name, mnemonic, inputs, traits) */
#define NODE_OPS(NODE)                                                                       \
    NODE(literal, "", 0, RESIDENT) /* bits: its value */                                     \
    NODE(input, "", 0, RESIDENT)   /* bits: which of the host's words */                     \
    NODE(lanes, "", 0, RESIDENT)   /* 0 to 7, one for each lane of a PE */                   \
    NODE(fma, "fvfma", 3, ON_MAU | FLAGS_SIGN)                                               \
    NODE(mul, "fvmul", 2, ON_MAU | FLAGS_SIGN)                                               \
    NODE(add, "fvadd", 2, ON_MAU | FLAGS_SIGN)                                               \
    NODE(pass, "fvpassa", 1, ON_MAU | FLAGS_SIGN)                                            \
    NODE(imm, "imm", 0, 0) /* bits: its value; its first input only delays it */             \
    NODE(l2bid, "ipassa $l2bid", 0, 0)                                                       \
    NODE(l1bid, "ipassa $l1bid", 0, 0)                                                       \
    NODE(peid, "ipassa $peid", 0, 0)                                                         \
    NODE(copy, "ipassa", 1, 0)                                                               \
    NODE(spill, "ipassa", 1, 0) /* a copy into an LM */                                      \
    NODE(iadd, "iadd", 2, FLAGS_SIGN)                                                        \
    NODE(isub, "isub", 2, FLAGS_SIGN)                                                        \
    NODE(idec, "idec", 1, FLAGS_SIGN)                                                        \
    NODE(iand, "iand", 2, 0)                                                                 \
    NODE(ior, "ior", 2, 0)                                                                   \
    NODE(ixor, "ixor", 2, 0)                                                                 \
    NODE(is_zero, "ilnot", 1, 0)                                                             \
    NODE(shl, "ilsl", 2, 0)                                                                  \
    NODE(sshr, "ilsr", 2, 0)                                                                 \
    NODE(ushr, "uilsr", 2, 0)                                                                \
    NODE(smin, "imin", 2, 0)                                                                 \
    NODE(smax, "imax", 2, 0)                                                                 \
    NODE(umin, "uimin", 2, 0)                                                                \
    NODE(umax, "uimax", 2, 0)                                                                \
    NODE(fmin, "fmin", 2, 0)                                                                 \
    NODE(fmax, "fmax", 2, 0)                                                                 \
    NODE(floor, "ffloor", 1, 0)                                                              \
    NODE(ftos, "fftoi", 1, 0)                                                                \
    NODE(ftou, "ufftoi", 1, 0)                                                               \
    NODE(rsqrt, "frsqrt", 1, 0)                                                              \
    NODE(previous, "msl", 1, 0) /* from the neighbouring PE */                               \
    NODE(next, "msr", 1, 0)                                                                  \
    NODE(test, "frelu", 2, FLAGS_SIGN) /* of a bool and itself, to make its mask */          \
    NODE(flush, "ipassa", 2, MASKED)   /* a bool, and the value for false; otherwise zero */ \
    NODE(select, "ipassa", 3, MASKED)  /* the same, written over the value for true */       \
    NODE(output, "l1bmd", 1, 0)        /* bits: the plane */

typedef enum {
    RESIDENT = 1,   /* the same in every PE, and kept in both LMs from the start */
    ON_MAU = 2,     /* otherwise it takes the ALU's turn */
    FLAGS_SIGN = 4, /* its flag is on where its result's sign bit is clear */
    MASKED = 8      /* its first input is read as a mask */
} NodeTraits;

typedef enum {
#define NODE(name, ...) NODE_##name,
    NODE_OPS(NODE)
#undef NODE
} NodeOp;

typedef struct {
    const char *mnemonic;
    uint8_t inputs, traits;
} NodeInfo;

extern const NodeInfo node_infos[];

/* Node 0 is unused, so that 0 can mean none. */
typedef struct {
    uint8_t op;
    uint8_t negated; /* a bit for each input; only the MAU can do it */
    uint32_t inputs[3];
    uint32_t bits;
    uint32_t place;
} Node;

/* The host's words start with these, and go on with the results of the module's setup function. */
enum { INPUT_COLUMN, INPUT_ROW, INPUT_COLUMNS, INPUT_INVERSE_COLUMNS, INPUT_HOISTED };

typedef struct {
    Arena arena;
    LIST(Node) nodes; /* inputs come before their users, until the scheduler adds copies */
    uint32_t planes;  /* words that a pixel sends up */
    bool discards;    /* the last of them is a bool that says so */
} Tile;

static inline bool node_has(const Node *node, unsigned traits)
{
    return node_infos[node->op].traits & traits;
}

/* From a module that mncore_expand has prepared. It fails on what the machine cannot do. */
bool tile_select(Tile *tile, const Module *module, ShoalError *error);

/* The most values that are alive at once in the order of the nodes. */
uint32_t tile_pressure(const Tile *tile);

/* Computes cheap values again where they have long lain unused, in place of keeping them. Unrolled nested
 * loops need it, since equal values of distant iterations have been merged. */
void tile_recompute(Tile *tile);

/* Drops unused nodes, and leaves at most `room` literals resident: the others become `imm`. */
void tile_tidy(Tile *tile, uint32_t room);

#endif
