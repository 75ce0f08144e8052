/* Reading the blank-separated words of a vsm statement: operands, literals and payloads.
 * A function that returns text returns NULL on success, and otherwise what is wrong. */
#ifndef SHOAL_BACK_MNCORE_VSM_WORDS_H
#define SHOAL_BACK_MNCORE_VSM_WORDS_H

#include "back/mncore/vsm/vsm.h"

/* What is left of a word. Each `take` moves on only when it succeeds. */
typedef struct {
    const char *at, *end;
} VsmWord;

static inline bool word_is_empty(const VsmWord *word)
{
    return word->at == word->end;
}

bool word_take(VsmWord *word, const char *text);
/* Decimal, or with 0x, 0o or 0b. */
bool word_take_number(VsmWord *word, uint32_t *number);
/* `i` and two hexadecimal digits. */
bool word_take_tag(VsmWord *word, uint8_t *tag);

/* What follows the slash of a mask. */
const char *word_take_mask(VsmWord *word, uint8_t *mask);
/* The memory and the address that an operand starts with. */
const char *word_take_location(VsmWord *word, VsmOperand *operand);

const char *word_read_operand(VsmWord word, VsmOperand *operand);
const char *word_read_literal(VsmWord word, uint32_t *bits);
const char *word_read_payload(VsmWord word, uint64_t *longs, uint32_t count);

#endif
