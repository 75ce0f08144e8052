/* SPIR-V is a header and then instructions, each of which gives its length and opcode in its first word. */
#ifndef SHOAL_FRONT_SPIRV_WORDS_H
#define SHOAL_FRONT_SPIRV_WORDS_H

#include "base/arena.h"

#include <spirv/unified1/spirv.h>
#include <stdbool.h>

enum { HEADER_ID_BOUND = 3, HEADER_WORDS = 5, MAX_IDS = 1 << 22 };

static inline SpvOp opcode_of(const uint32_t *words)
{
    return (SpvOp)(words[0] & SpvOpCodeMask);
}

static inline uint32_t length_of(const uint32_t *words)
{
    return words[0] >> SpvWordCountShift;
}

static inline bool ends_block(SpvOp opcode)
{
    return (opcode >= SpvOpBranch && opcode <= SpvOpUnreachable) || opcode == SpvOpTerminateInvocation;
}

/* A module that is being written. */
typedef struct {
    Arena *arena;
    LIST(uint32_t) words;
} SpirvCopy;

/* Starts with the original's header. */
static inline SpirvCopy start_copy(Arena *arena, const uint32_t *original)
{
    SpirvCopy copy = {.arena = arena};
    for (uint32_t i = 0; i < HEADER_WORDS; i++)
        list_push(arena, &copy.words, original[i]);
    return copy;
}

static inline void put_inst(SpirvCopy *copy, uint32_t opcode, const uint32_t *operands, uint32_t count)
{
    list_push(copy->arena, &copy->words, (count + 1) << SpvWordCountShift | opcode);
    for (uint32_t i = 0; i < count; i++)
        list_push(copy->arena, &copy->words, operands[i]);
}

/* Numbers from SPV_KHR_cooperative_matrix and SPV_KHR_bfloat16, which Debian 12's headers lack. */
enum {
    KHR_MATRIX_TYPE = 4456,
    KHR_MATRIX_LOAD,
    KHR_MATRIX_STORE,
    KHR_MATRIX_MUL_ADD,
    KHR_MATRIX_LENGTH,

    KHR_CAPABILITY_BFLOAT_TYPE = 5116,
    KHR_CAPABILITY_BFLOAT_DOT,
    KHR_CAPABILITY_BFLOAT_MATRIX,
    KHR_CAPABILITY_MATRIX = 6022,

    KHR_ENCODING_BFLOAT = 0,
    KHR_A_IS_SIGNED = 1, /* the next three bits are for B, C and the result */
    KHR_SATURATES = 16
};

/* And from SPV_VALVE_mixed_float_dot_product, as far as it is for 16-bit floats. */
enum { VALVE_FIRST_CAPABILITY = 6912, VALVE_LAST_CAPABILITY = 6914, VALVE_DOT_TO_32 = 6916, VALVE_DOT_TO_16 };

static inline bool is_float_dot(const uint32_t *words)
{
    uint32_t opcode = opcode_of(words);
    return (opcode == VALVE_DOT_TO_32 || opcode == VALVE_DOT_TO_16) && length_of(words) == 6;
}

#endif
