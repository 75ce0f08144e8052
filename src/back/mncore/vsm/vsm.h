/* MN-Core 2 assembly (vsm) as data: what the parser makes, and the checker and the emulator read.
 * docs/reference/mncore2.md describes the machine. */
#ifndef SHOAL_BACK_MNCORE_VSM_VSM_H
#define SHOAL_BACK_MNCORE_VSM_VSM_H

#include "base/error.h"

enum {
    VSM_CYCLES = 4,
    VSM_GROUPS = 4,
    VSM_L2BS = 8,
    VSM_L1BS_PER_L2B = 8,
    VSM_L1BS = VSM_L2BS * VSM_L1BS_PER_L2B,
    VSM_PES_PER_MAB = 4,
    VSM_MABS_PER_L1B = 16,
    VSM_PES_PER_L1B = VSM_MABS_PER_L1B * VSM_PES_PER_MAB,
    VSM_LANES_PER_PE = 2 * VSM_CYCLES,
    VSM_LANES_PER_L1B = VSM_LANES_PER_PE * VSM_PES_PER_L1B,
    VSM_LANES = VSM_LANES_PER_L1B * VSM_L1BS,

    VSM_GRF_WORDS = 512,
    VSM_LM_WORDS = 4096,
    VSM_MATRIX_ROWS = 16,
    VSM_WRITABLE_MASKS = 15, /* from entry 1 */
    VSM_FIRST_PATTERN = 16,  /* the entries from here on are fixed, with cycle 0 in bit 3 */

    VSM_L1BM_LONGS = 8192,
    VSM_L2BM_LONGS = 32768,
    VSM_PDM_LONGS = 1 << 19,
    VSM_DRAM_LONGS = 1 << 29,

    VSM_MAX_EXPRESSIONS = 16, /* on a line, legal or not */
    VSM_ALL = -1              /* a level of the hierarchy that was left out */
};

/* A step holds at most one expression for each unit. */
typedef enum {
    UNIT_MAU,
    UNIT_ALU,
    UNIT_L1BM,
    UNIT_MATRIX_READ, /* these four forward their results */
    UNIT_MATRIX_WRITE,
    UNIT_TURNAROUND,
    UNIT_L2BM,
    UNIT_MV,
    UNIT_NOP,
    UNIT_NOFORWARD,
    UNIT_WAIT,
    UNIT_COUNT,
    FORWARDING_UNITS = UNIT_MATRIX_WRITE
} VsmUnit;

typedef enum {
#define OPCODE(name, ...) VSM_##name,
#include "back/mncore/vsm/opcodes.h"
#undef OPCODE
} VsmOpcode;

typedef struct {
    const char *name, *precisions;
    VsmUnit unit;
    uint8_t inputs;
} VsmOpcodeInfo;

extern const VsmOpcodeInfo vsm_opcodes[];

typedef enum {
    AT_GRF0,
    AT_GRF1,
    AT_LM0,
    AT_LM1,
    AT_T,
    AT_MASKS,
    AT_BASE0,
    AT_BASE1,
    AT_NOWRITE,
    AT_MAUF, /* in the order of their units */
    AT_ALUF,
    AT_LBF,
    AT_MREADF,
    AT_L2BID,
    AT_L1BID,
    AT_MABID,
    AT_PEID,
    AT_SUBPEID,
    AT_MSB1,
    AT_MATRIX_X,
    AT_MATRIX_Y,
    AT_L1BM,
    AT_TURNAROUND,
    AT_L2BM,
    AT_PDM,
    AT_DRAM,
    PE_MEMORIES = AT_BASE0
} VsmPlace;

typedef enum {
    OPERAND_NEGATED = 1,
    OPERAND_WIDENED = 2,
    OPERAND_NARROWED = 4,
    OPERAND_INDEXED = 8,   /* T is added to the address */
    OPERAND_ANY_MASK = 16, /* its mask's width may differ from its own */
} VsmOperandFlags;

/* A mask entry, plus this when its four bits cover four words. 0 masks nothing. */
enum { VSM_WIDE_MASK = 32 };

typedef struct {
    uint8_t place, flags;
    uint8_t width;       /* in words: 1, 2 or 4 */
    uint8_t mask;        /* of a destination */
    uint8_t shifted_pes; /* this many PEs of each MAB go one access further */
    int8_t group, l2b;   /* of an MV's operand */
    union {
        uint16_t words[VSM_CYCLES]; /* of a GRF or an LM */
        uint32_t address;           /* elsewhere: in long words, or a mask entry */
    };
} VsmOperand;

typedef enum {
    EXPRESSION_UNSIGNED = 1,
    EXPRESSION_NARROWS = 2,
    EXPRESSION_FIRST_PES = 4, /* a double product on PEs 0 and 1, */
    EXPRESSION_LAST_PES = 8   /* or on 2 and 3 */
} VsmExpressionFlags;

typedef enum {
    REDUCE_FLOAT_SUM,
    REDUCE_SUM,
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_ALL,
    REDUCE_ANY
} VsmReduction;

typedef struct {
    uint8_t opcode, flags;
    char precision; /* 0 for none */
    uint8_t flush;  /* the mask that zeroes its result */
    uint8_t reduction;
    uint8_t input_count, output_count;
    uint8_t tag;
    /* By opcode: a literal, a count of steps or long words, a MAB, a rotation, or a set of L1Bs as bits. */
    uint32_t argument;
    uint32_t first_operand;
} VsmExpression;

/* `d set` or `d get`. */
typedef struct {
    VsmOperand operand;
    int8_t position[5]; /* group, L2B, L1B, MAB, PE */
    char format;        /* d, f, h or 0 */
    uint32_t count;
    const uint64_t *payload; /* NULL for `d get` */
    const char *text;
} VsmDebug;

/* A step or an MV; with no expressions, the debug statement at `first`. */
typedef struct {
    uint32_t line;
    uint32_t first, count;
} VsmStatement;

typedef struct {
    Arena arena;
    SourceFile file; /* the caller's */
    LIST(VsmStatement) statements;
    LIST(VsmExpression) expressions;
    LIST(VsmOperand) operands;
    LIST(VsmDebug) debugs;
} VsmProgram;

/* `mask` statements become masks on the operands that they govern. Free the program even on failure. */
bool vsm_parse(VsmProgram *program, SourceFile file, ShoalError *error);
void vsm_free(VsmProgram *program);

static inline const VsmExpression *vsm_expressions(const VsmProgram *program, const VsmStatement *statement)
{
    return program->expressions.items + statement->first;
}

static inline const VsmOperand *vsm_inputs(const VsmProgram *program, const VsmExpression *expression)
{
    return program->operands.items + expression->first_operand;
}

static inline const VsmOperand *vsm_outputs(const VsmProgram *program, const VsmExpression *expression)
{
    return vsm_inputs(program, expression) + expression->input_count;
}

static inline bool vsm_is_lm(uint32_t place)
{
    return place == AT_LM0 || place == AT_LM1;
}

static inline bool vsm_is_forwarded(uint32_t place)
{
    return place >= AT_MAUF && place <= AT_MREADF;
}

static inline bool vsm_is_fixed(uint32_t place)
{
    return place >= AT_L2BID && place <= AT_MSB1;
}

/* Whether an L1BM or L2BM transfer moves data toward the PEs. */
bool vsm_goes_down(const VsmProgram *program, const VsmExpression *expression);
/* How many long words of an L1BM that transfer touches in each cycle. */
uint32_t vsm_longs_per_cycle(const VsmExpression *expression);
/* The size of a memory, in the unit of its addresses. */
uint32_t vsm_memory_size(VsmPlace place);
/* The steps that a statement takes. */
uint32_t vsm_steps(const VsmProgram *program, const VsmStatement *statement);

#endif
