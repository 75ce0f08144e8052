#include "back/mncore/vsm/words.h"

#include "back/mncore/vsm/numbers.h"
#include "base/bits.h"
#include "base/format.h"

#include <ctype.h>

bool word_take(VsmWord *word, const char *text)
{
    const char *at = word->at;
    for (; *text; text++, at++)
        if (at == word->end || *at != *text)
            return false;
    word->at = at;
    return true;
}

static uint32_t digit_value(char digit)
{
    if (isdigit((unsigned char)digit))
        return digit - '0';
    return isxdigit((unsigned char)digit) ? (uint32_t)tolower(digit) - 'a' + 10 : UINT32_MAX;
}

/* Returns how many digits there were. */
static uint32_t take_digits(VsmWord *word, uint32_t base, uint32_t most, uint64_t *number)
{
    uint32_t count = 0;
    for (*number = 0; count < most && !word_is_empty(word) && digit_value(*word->at) < base; count++)
        *number = *number * base + digit_value(*word->at++);
    return count;
}

bool word_take_number(VsmWord *word, uint32_t *number)
{
    VsmWord rest = *word;
    uint32_t base = word_take(&rest, "0x")   ? 16
                    : word_take(&rest, "0o") ? 8
                    : word_take(&rest, "0b") ? 2
                                             : 10;
    uint64_t value;
    if (!take_digits(&rest, base, base == 2 ? 64 : 16, &value) || value > UINT32_MAX)
        return false;
    *word = rest;
    *number = (uint32_t)value;
    return true;
}

bool word_take_tag(VsmWord *word, uint8_t *tag)
{
    VsmWord rest = *word;
    uint64_t value;
    if (!word_take(&rest, "i") || take_digits(&rest, 16, 2, &value) != 2 || value > 0x3f)
        return false;
    *word = rest;
    *tag = (uint8_t)value;
    return true;
}

const char *word_take_mask(VsmWord *word, uint8_t *mask)
{
    bool is_entry = word_take(word, "$"), is_wide = word_take(word, "ll");
    uint32_t entry = 0;
    uint64_t pattern = 0;
    word_take(word, "l");
    if (is_entry ? !word_take(word, "imr") || !word_take_number(word, &entry) || entry >= VSM_WIDE_MASK
                 : take_digits(word, 2, VSM_CYCLES, &pattern) != VSM_CYCLES)
        return "a mask is $imr0 to $imr31, or four binary digits";
    entry = is_entry ? entry : VSM_FIRST_PATTERN + (uint32_t)pattern;
    *mask = entry ? entry + (is_wide ? VSM_WIDE_MASK : 0) : 0;
    return NULL;
}

/* Operands */

typedef struct {
    const char *name;
    VsmPlace place;
} Spelling;

static bool take_spelling(VsmWord *word, const Spelling *spellings, size_t count, VsmOperand *operand)
{
    for (size_t i = 0; i < count; i++)
        if (*word->at == *spellings[i].name && word_take(word, spellings[i].name)) {
            operand->place = spellings[i].place;
            return true;
        }
    return false;
}

static const char *take_word_list(VsmWord *word, VsmOperand *operand)
{
    for (uint32_t cycle = 0, address; cycle < VSM_CYCLES; cycle++) {
        if (!word_take_number(word, &address) || !word_take(word, cycle + 1 < VSM_CYCLES ? "," : "]"))
            return "a list has four addresses, as in $lr[0,2,4,6]";
        operand->words[cycle] = address % vsm_memory_size(operand->place);
    }
    return NULL;
}

static const char *take_words(VsmWord *word, VsmOperand *operand)
{
    uint32_t first = 0, stride = 0;
    if (operand->place == AT_LM0 && word_take(word, "t"))
        operand->flags |= OPERAND_INDEXED;
    if (word_take(word, "["))
        return take_word_list(word, operand);
    if (!word_take_number(word, &first) && !(operand->flags & OPERAND_INDEXED))
        return "it needs an address";
    if (first >= vsm_memory_size(operand->place))
        return "the address is past the end of the memory";
    if (word_take(word, "v") && !word_take_number(word, &stride))
        stride = operand->width;
    for (uint32_t cycle = 0; cycle < VSM_CYCLES; cycle++)
        operand->words[cycle] = (first + cycle * stride) % vsm_memory_size(operand->place);
    return NULL;
}

const char *word_take_location(VsmWord *word, VsmOperand *operand)
{
    static const Spelling named[] = {{"mauf", AT_MAUF},       {"aluf", AT_ALUF},   {"nowrite", AT_NOWRITE},
                                     {"mreadf", AT_MREADF},   {"lbf", AT_LBF},     {"l2bid", AT_L2BID},
                                     {"l1bid", AT_L1BID},     {"mabid", AT_MABID}, {"peid", AT_PEID},
                                     {"subpeid", AT_SUBPEID}, {"msb1", AT_MSB1}};
    static const Spelling sized[] = {
        {"r", AT_GRF0},     {"s", AT_GRF1},     {"mb", AT_BASE0},      {"nb", AT_BASE1},  {"m", AT_LM0},
        {"n", AT_LM1},      {"t", AT_T},        {"bi", AT_TURNAROUND}, {"b", AT_L1BM},    {"c", AT_L2BM},
        {"x", AT_MATRIX_X}, {"y", AT_MATRIX_Y}, {"p", AT_PDM},         {"omr", AT_MASKS}, {"d", AT_DRAM}};
    *operand = (VsmOperand){.width = 4, .group = VSM_ALL, .l2b = VSM_ALL};
    if (!word_take(word, "$"))
        return "an operand starts with $";
    if (take_spelling(word, named, COUNT_OF(named), operand))
        return NULL;
    operand->width = word_take(word, "ll") ? 4 : word_take(word, "l") ? 2 : 1;
    if (!take_spelling(word, sized, COUNT_OF(sized), operand))
        return "there is no such memory";
    if (operand->place <= AT_LM1)
        return take_words(word, operand);
    bool needs_address =
        operand->place == AT_MASKS || (operand->place >= AT_L1BM && operand->place != AT_TURNAROUND);
    if (operand->place != AT_T && !word_take_number(word, &operand->address) && needs_address)
        return "it needs an address";
    return operand->address < vsm_memory_size(operand->place) ? NULL
                                                              : "the address is past the end of the memory";
}

/* "@group.l2b", where either may be missing. */
static const char *take_owner(VsmWord *word, VsmOperand *operand)
{
    uint32_t number;
    if (word_take_number(word, &number)) {
        if (number >= VSM_GROUPS)
            return "the groups are 0 to 3";
        operand->group = (int8_t)number;
    }
    if (operand->place == AT_L2BM && word_take(word, ".")) {
        if (!word_take_number(word, &number) || number > 1)
            return "a group's L2Bs are 0 and 1";
        operand->l2b = (int8_t)number;
    }
    return NULL;
}

static const char *take_suffixes(VsmWord *word, VsmOperand *operand)
{
    uint32_t last;
    if (operand->place >= AT_L2BM && word_take(word, "@"))
        return take_owner(word, operand);
    if (vsm_is_lm(operand->place) && word_take(word, "j")) {
        if (!word_take_number(word, &last) || last >= VSM_PES_PER_MAB)
            return "j takes a PE, 0 to 3";
        operand->shifted_pes = last + 1;
    }
    operand->flags |= word_take(word, "e") ? OPERAND_WIDENED : word_take(word, "r") ? OPERAND_NARROWED : 0;
    if (!word_take(word, "/"))
        return NULL;
    const char *problem = word_take_mask(word, &operand->mask);
    /* These two only tell the assembler that the widths of mask and destination differ on purpose. */
    if (word_take(word, "t") || word_take(word, "p"))
        operand->flags |= OPERAND_ANY_MASK;
    return problem;
}

const char *word_read_operand(VsmWord word, VsmOperand *operand)
{
    bool is_negated = word_take(&word, "-");
    const char *problem = word_take_location(&word, operand);
    problem = problem ? problem : take_suffixes(&word, operand);
    if (problem)
        return problem;
    operand->flags |= is_negated ? OPERAND_NEGATED : 0;
    operand->width = operand->place == AT_T ? 4 : operand->width;
    for (uint32_t cycle = 0; operand->place <= AT_LM1 && cycle < VSM_CYCLES; cycle++)
        if (operand->words[cycle] % operand->width)
            return "the address and the stride must be multiples of the width";
    return word_is_empty(&word) ? NULL : "it has something unknown at its end";
}

/* Literals */

static const char *read_float(VsmWord word, bool is_half, uint32_t *bits)
{
    char *end;
    float value = format_read_float(word.at, &end);
    *bits = is_half ? (uint32_t)number_encode(16, value) * 0x10001 : float_bits(value);
    return end == word.end && end != word.at ? NULL : "it is not a number";
}

static const char *read_integer(VsmWord word, uint32_t width, bool is_unsigned, uint32_t *bits)
{
    bool is_negative = word_take(&word, "-");
    uint32_t size;
    word_take(&word, "+");
    if (!word_take_number(&word, &size) || !word_is_empty(&word))
        return "it is not a 32-bit integer";
    uint64_t limit = is_unsigned ? (is_negative ? 1 : 1ULL << width) : (1ULL << (width - 1)) + is_negative;
    *bits = is_negative ? 0 - size : size;
    *bits = width == 16 ? (*bits & 0xffff) * 0x10001 : *bits;
    return size < limit ? NULL : "it is out of range";
}

const char *word_read_literal(VsmWord word, uint32_t *bits)
{
    bool is_unsigned = word_take(&word, "u");
    const char *type = word.at;
    if (word.end - word.at < 3 || !strchr(is_unsigned ? "is" : "fhis", *type) || type[1] != '"' ||
        word.end[-1] != '"')
        return "a literal has a type and quotes, as in f\"0.5\" or i\"-3\"";
    VsmWord digits = {word.at + 2, word.end - 1};
    if (*type == 'f' || *type == 'h')
        return read_float(digits, *type == 'h', bits);
    return read_integer(digits, *type == 'i' ? 32 : 16, is_unsigned, bits);
}

static bool take_long(VsmWord *word, uint64_t *value)
{
    uint32_t parts = word_take(word, "l") ? 1 : word_take(word, "s") ? 2 : word_take(word, "h") ? 4 : 0;
    if (!parts)
        return take_digits(word, 16, 16, value) == 16;
    *value = 0;
    for (uint32_t i = 0; i < parts; i++) {
        uint64_t part;
        if ((i && !word_take(word, "_")) || !take_digits(word, 16, 16 / parts, &part))
            return false;
        *value |= part << (parts - 1 - i) * (64 / parts);
    }
    return true;
}

const char *word_read_payload(VsmWord word, uint64_t *longs, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!take_long(&word, &longs[i]))
            return "the payload needs 16 hexadecimal digits for each long word";
    return word_is_empty(&word) ? NULL : "the payload is longer than the count says";
}
