/* Compilers add source languages, debug information and hints faster than a system's SPIRV-Tools learns them,
 * and it calls whatever it does not know invalid. None of them changes a result, so they are taken out. Only
 * the lines in debug information are of use, and they become plain OpLine. */
#include "front/spirv/metadata.h"

#include "front/spirv/words.h"

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>
#include <stdbool.h>
#include <string.h>

/* Numbers that Debian 12's headers lack. */
enum {
    OP_EXT_INST_WITH_FORWARD_REFS = 4433,
    CAPABILITY_64_BIT_INDEXING = 5426,
    MODE_64_BIT_INDEXING = 5427,
    MODE_MAXIMALLY_RECONVERGES = 6023,
    MODE_FAST_MATH_DEFAULT = 6028,
    CAPABILITY_FLOAT_CONTROLS_2 = 6029,
    FAST_MATH_ALLOWS_CONTRACTION = 0x10000
};

/* The words of an extended instruction. */
enum { RESULT = 2, SET, NUMBER, SOURCE, FIRST_LINE, LAST_LINE, FIRST_COLUMN };

/* From DEBUG_SOURCE on, the id is taken out. */
typedef enum { OTHER, STRING, CONSTANT, DEBUG_SOURCE, DEBUG_VALUE, SET_WITH_LINES, OTHER_SET } Meaning;

typedef struct {
    Meaning meaning;
    uint32_t value; /* a constant's, or the string that names a source */
} Known;

typedef struct {
    SpirvCopy copy;
    Known *ids;
    uint32_t id_bound;
    bool is_in_block;
} Filter;

static Known *known(const Filter *filter, uint32_t id)
{
    return &filter->ids[id < filter->id_bound ? id : filter->id_bound];
}

static void note(const Filter *filter, uint32_t id, Meaning meaning, uint32_t value)
{
    if (id < filter->id_bound)
        filter->ids[id] = (Known){meaning, value};
}

static bool names_set(const uint32_t *import, const char *prefix)
{
    size_t length = strlen(prefix);
    return length <= (length_of(import) - 2) * sizeof *import && memcmp(import + 2, prefix, length) == 0;
}

static bool is_debug_instruction(const Filter *filter, const uint32_t *words)
{
    uint32_t opcode = opcode_of(words);
    return (opcode == SpvOpExtInst || opcode == OP_EXT_INST_WITH_FORWARD_REFS) && length_of(words) > NUMBER &&
           known(filter, words[SET])->meaning >= SET_WITH_LINES;
}

static bool is_numbered(const Filter *filter, const uint32_t *words, uint32_t number, uint32_t last_word)
{
    return known(filter, words[SET])->meaning == SET_WITH_LINES && words[NUMBER] == number &&
           length_of(words) > last_word;
}

static void learn(const Filter *filter, const uint32_t *words)
{
    SpvOp opcode = opcode_of(words);
    if (length_of(words) < 3)
        return;
    if (opcode == SpvOpString)
        note(filter, words[1], STRING, 0);
    else if (opcode == SpvOpConstant && length_of(words) == 4)
        note(filter, words[2], CONSTANT, words[3]);
    else if (opcode == SpvOpExtInstImport && names_set(words, "NonSemantic.Shader.DebugInfo."))
        note(filter, words[1], SET_WITH_LINES, 0);
    else if (opcode == SpvOpExtInstImport &&
             (names_set(words, "NonSemantic.") || names_set(words, "DebugInfo") ||
              names_set(words, "OpenCL.DebugInfo.")))
        note(filter, words[1], OTHER_SET, 0);
    else if (is_debug_instruction(filter, words) &&
             is_numbered(filter, words, NonSemanticShaderDebugInfo100DebugSource, SOURCE))
        note(filter, words[RESULT], DEBUG_SOURCE, words[SOURCE]);
    else if (is_debug_instruction(filter, words))
        note(filter, words[RESULT], DEBUG_VALUE, 0);
}

static void put_line(Filter *filter, const uint32_t *words)
{
    if (!filter->is_in_block ||
        !is_numbered(filter, words, NonSemanticShaderDebugInfo100DebugLine, FIRST_COLUMN))
        return;
    const Known *source = known(filter, words[SOURCE]), *line = known(filter, words[FIRST_LINE]),
                *column = known(filter, words[FIRST_COLUMN]);
    if (source->meaning == DEBUG_SOURCE && known(filter, source->value)->meaning == STRING &&
        line->meaning == CONSTANT && line->value && column->meaning == CONSTANT)
        put_inst(&filter->copy, SpvOpLine, (uint32_t[]){source->value, line->value, column->value}, 3);
}

/* Lanes always reconverge here, no buffer needs a 64-bit index, and float modes only grant freedoms. */
static bool is_dropped(const Filter *filter, const uint32_t *words)
{
    uint32_t length = length_of(words);
    switch (length < 2 ? SpvOpNop : opcode_of(words)) {
    case SpvOpCapability:
        return words[1] == CAPABILITY_FLOAT_CONTROLS_2 || words[1] == CAPABILITY_64_BIT_INDEXING;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return length > 2 && (words[2] == MODE_MAXIMALLY_RECONVERGES || words[2] == MODE_FAST_MATH_DEFAULT ||
                              words[2] == MODE_64_BIT_INDEXING);
    case SpvOpExtInstImport:
    case SpvOpName:
    case SpvOpDecorate: return known(filter, words[1])->meaning >= DEBUG_SOURCE;
    /* What the source called a variable or a type. */
    case SpvOpDecorateString:
    case SpvOpMemberDecorateString:
    case SpvOpModuleProcessed: return true;
    case SpvOpDecorateId: return length > 2 && words[2] == SpvDecorationCounterBuffer;
    default: return false;
    }
}

static void filter_instruction(Filter *filter, const uint32_t *words)
{
    SpvOp opcode = opcode_of(words);
    uint32_t length = length_of(words);
    if (is_debug_instruction(filter, words)) {
        put_line(filter, words);
    } else if (opcode == SpvOpDecorate && length == 4 && words[2] == SpvDecorationFPFastMathMode) {
        if (!(words[3] & (FAST_MATH_ALLOWS_CONTRACTION | SpvFPFastMathModeFastMask)))
            put_inst(&filter->copy, opcode, (uint32_t[]){words[1], SpvDecorationNoContraction}, 2);
    } else if (!is_dropped(filter, words)) {
        put_inst(&filter->copy, opcode, words + 1, length - 1);
        if (opcode == SpvOpSource && length > 1 && words[1] > SpvSourceLanguageHLSL)
            filter->copy.words.items[filter->copy.words.count - length + 1] = SpvSourceLanguageUnknown;
    }
    bool ends = opcode == SpvOpLoopMerge || opcode == SpvOpSelectionMerge || ends_block(opcode);
    filter->is_in_block = opcode == SpvOpLabel || (filter->is_in_block && !ends);
}

const uint32_t *spirv_without_metadata(Arena *arena, const uint32_t *words, size_t *count)
{
    if (words[HEADER_ID_BOUND] > MAX_IDS)
        return words;
    Filter filter = {start_copy(arena, words), arena_array(arena, Known, words[HEADER_ID_BOUND] + 1),
                     .id_bound = words[HEADER_ID_BOUND]};
    for (size_t at = HEADER_WORDS; at < *count; at += length_of(words + at))
        learn(&filter, words + at);
    for (size_t at = HEADER_WORDS; at < *count; at += length_of(words + at))
        filter_instruction(&filter, words + at);
    *count = filter.copy.words.count;
    return filter.copy.words.items;
}
