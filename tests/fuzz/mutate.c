/* Half of the mutations change a whole word of text or SPIR-V, or a field of a model. libFuzzer's own change
 * bytes, which seldom leaves an input valid enough to get past the first check. */
#include "mutate.h"
#include "targets.h"

#include "base/arena.h"
#include "front/spirv/validate.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    size_t start, length;
} Word;

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_';
}

/* The first that does not end before a random place. It may be empty. */
static Word pick_word(const uint8_t *bytes, size_t size, bool is_number, unsigned *seed)
{
    Word word = {pick(size, seed), 0};
    while (word.start < size && !(is_number ? isdigit(bytes[word.start]) : is_in_word(bytes[word.start])))
        word.start++;
    while (word.start && is_in_word(bytes[word.start - 1]))
        word.start--;
    while (word.start + word.length < size && is_in_word(bytes[word.start + word.length]))
        word.length++;
    return word;
}

/* A number gives way to one at some limit, or any word to another of the text's. */
static size_t change_text(uint8_t *bytes, size_t size, size_t max_size, unsigned *seed)
{
    static const char *const limits[] = {"0",           "1",          "-1",         "255",
                                         "4096",        "65536",      "1000000000", "2147483647",
                                         "-2147483648", "4294967295", "4294967296", "9223372036854775807",
                                         "1e-300",      "1e300"};
    bool is_number = pick(2, seed);
    Word old = pick_word(bytes, size, is_number, seed), other = pick_word(bytes, size, false, seed);
    char text[64] = "";
    const char *new = is_number ? limits[pick(COUNT_OF(limits), seed)]
                                : memcpy(text, bytes + other.start, other.length % sizeof text);
    size_t length = strlen(new), end = old.start + old.length;
    if (size - old.length + length > max_size)
        return size;
    memmove(bytes + old.start + length, bytes + end, size - end);
    memcpy(bytes + old.start, new, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return size - old.length + length;
}

/* Most words are ids or members of an enum, so a near value is often valid too. */
static void change_spirv(uint8_t *bytes, size_t size, unsigned *seed)
{
    uint32_t word;
    size_t count = size / sizeof word, to = pick(count, seed);
    bool copies = pick(2, seed);
    memcpy(&word, bytes + sizeof word * (copies ? pick(count, seed) : to), sizeof word);
    word += copies ? 0 : (uint32_t)(pick(17, seed) - 8);
    memcpy(bytes + sizeof word * to, &word, sizeof word);
}

/* The input of the target `bake` has options before its model. */
static size_t model_start(FuzzInput input)
{
    size_t size = input.size;
    for (int parts = isdigit(*input.bytes) ? FUZZ_BAKE_PARTS : 0; parts; parts--)
        fuzz_take(&input, 0);
    return size - input.size;
}

/* libFuzzer dictates these. NOLINTBEGIN(misc-use-internal-linkage) */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned seed)
{
    if (!size || size > max_size || pick(2, &seed))
        return LLVMFuzzerMutate(bytes, size, max_size);
    size_t start = model_start((FuzzInput){.bytes = bytes, .size = size});
    size_t model_size = mutate_onnx(bytes + start, size - start, max_size - start, &seed);
    if (model_size)
        return start + model_size;
    if (!spirv_has_magic(bytes, size))
        return change_text(bytes, size, max_size, &seed);
    change_spirv(bytes, size, &seed);
    return size;
}
/* NOLINTEND(misc-use-internal-linkage) */
