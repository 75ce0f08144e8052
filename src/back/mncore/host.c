/* The host's work, done here for the emulated device and written as C for a real one. */
#include "back/interp/interp.h"
#include "back/mncore/compiler/tile.h"
#include "back/mncore/mncore.h"
#include "ir/eval.h"

#include <inttypes.h>

/* From the lowest: the PE (2 bits), the lane's word and cycle (3), the MAB (4), the L1B (3), the L2B (3).
 * l1bmd, l2bmd and mvd each interleave their sources, which shuffles these. */
const uint8_t mncore_address_bits[MNCORE_ADDRESS_BITS] = {1, 2, 0, 13, 14, 3, 10, 11, 12, 4, 8, 9, 5, 6, 7};

uint32_t mncore_word_of_pixel(uint32_t pixel)
{
    uint32_t word = 0;
    for (uint32_t bit = 0; bit < MNCORE_ADDRESS_BITS; bit++)
        word |= (pixel >> bit & 1) << mncore_address_bits[bit];
    return word;
}

void mncore_place_tile(uint32_t width, uint32_t first_block, uint32_t *words)
{
    uint32_t columns = (width + 1) / 2, row = first_block / columns;
    words[INPUT_COLUMN] = float_bits((float)(first_block % columns));
    words[INPUT_ROW] = float_bits((float)row);
    words[INPUT_COLUMNS] = float_bits((float)columns);
    words[INPUT_INVERSE_COLUMNS] = float_bits(1 / (float)columns);
}

/* The PEs keep a bool in the sign bit. */
static uint32_t result_shift(const Function *setup, uint32_t index)
{
    return ir_inst(setup, ir_first_return(setup) + index)->type == TYPE_B ? 31 : 0;
}

void mncore_run_setup(const MncoreProgram *program, const uint32_t *uniforms, uint32_t *words)
{
    static const atomic_int never;
    Arena arena = {0};
    const Interpreter *interpreter = interp_create(program->module, &arena);
    FloatMode float_mode = float_mode_enter();
    interp_run_setup(interpreter, &(RunInputs){.uniforms = uniforms, .cancel = &never}, words + INPUT_HOISTED,
                     arena_alloc(&arena, interp_setup_scratch_size(interpreter)));
    float_mode_leave(float_mode);
    for (uint32_t i = INPUT_HOISTED; i < program->input_count; i++)
        words[i] <<= result_shift(program->module->setup, i - INPUT_HOISTED);
    arena_free(&arena);
}

/* As C */

/* In a form, a digit after $ is an operand's bits, and after # the operand as a float. */
static const char *form_of(Op op)
{
    switch (op) {
    case OP_fadd: return "bits(#0 + #1)";
    case OP_fsub: return "bits(#0 - #1)";
    case OP_fmul: return "bits(#0 * #1)";
    case OP_fdiv: return "bits(#0 / #1)";
    case OP_fma: return "bits(fmaf(#0, #1, #2))";
    case OP_fneg: return "$0 ^ 0x80000000u";
    case OP_fabs: return "$0 & 0x7fffffffu";
    case OP_fmin: return "isnan(#1) || #0 < #1 ? $0 : $1";
    case OP_fmax: return "isnan(#1) || #0 > #1 ? $0 : $1";
    case OP_sqrt: return "bits(sqrtf(#0))";
    case OP_floor: return "bits(floorf(#0))";
    case OP_ceil: return "bits(ceilf(#0))";
    case OP_trunc: return "bits(truncf(#0))";
    case OP_round: return "bits(nearbyintf(#0))";
    case OP_fract: return "bits(#0 - floorf(#0))";
    case OP_iadd: return "$0 + $1";
    case OP_isub: return "$0 - $1";
    case OP_imul: return "$0 * $1";
    case OP_sdiv: return "$1 ? (uint32_t)((int64_t)(int32_t)$0 / (int32_t)$1) : UINT32_MAX";
    case OP_udiv: return "$1 ? $0 / $1 : UINT32_MAX";
    case OP_srem: return "$1 ? (uint32_t)((int64_t)(int32_t)$0 % (int32_t)$1) : $0";
    case OP_urem: return "$1 ? $0 % $1 : $0";
    case OP_smin: return "(int32_t)$0 < (int32_t)$1 ? $0 : $1";
    case OP_smax: return "(int32_t)$0 > (int32_t)$1 ? $0 : $1";
    case OP_umin: return "$0 < $1 ? $0 : $1";
    case OP_umax: return "$0 > $1 ? $0 : $1";
    case OP_iand: return "$0 & $1";
    case OP_ior: return "$0 | $1";
    case OP_ixor: return "$0 ^ $1";
    case OP_shl: return "$0 << ($1 & 31)";
    case OP_sshr: return "$0 >> 31 ? ~(~$0 >> ($1 & 31)) : $0 >> ($1 & 31)";
    case OP_ushr: return "$0 >> ($1 & 31)";
    case OP_feq: return "#0 == #1";
    case OP_flt: return "#0 < #1";
    case OP_fle: return "#0 <= #1";
    case OP_ieq: return "$0 == $1";
    case OP_slt: return "(int32_t)$0 < (int32_t)$1";
    case OP_ult: return "$0 < $1";
    case OP_and: return "$0 & $1";
    case OP_or: return "$0 | $1";
    case OP_xor: return "$0 ^ $1";
    case OP_not: return "!$0";
    case OP_select: return "$0 ? $1 : $2";
    case OP_stof: return "bits((float)(int32_t)$0)";
    case OP_utof: return "bits((float)$0)";
    case OP_ftos: return "isnan(#0) ? 0 : (uint32_t)(int32_t)fmin(fmax(#0, INT32_MIN), INT32_MAX)";
    case OP_ftou: return "(uint32_t)fmin(fmax(#0, 0), UINT32_MAX)";
    case OP_asfloat: return "$0";
    case OP_asint: return "$0";
    case OP_tohalf:
    case OP_fromhalf:
#define OP OP_CASE
#define BASIC_OP OP_NOTHING
#include "ir/ops.h"
        break;
    }
    return op == OP_uniform ? "uniforms[$0]" : op == OP_const ? "" : NULL;
}

static const char preamble[] =
    "/* The host's side of an MN-Core 2 program, written by shoal. The manifest describes the layout.\n"
    " * Include this file, link with -lm, and compile with -ffp-contract=off. */\n"
    "#include <math.h>\n#include <stdint.h>\n#include <string.h>\n\n"
    "/* Denormals count as zero, as they do on the board. */\n"
    "static inline float real(uint32_t word)\n{\n    float value;\n"
    "    word = word & 0x7f800000u ? word : word & 0x80000000u;\n"
    "    memcpy(&value, &word, sizeof value);\n    return value;\n}\n\n"
    "static inline uint32_t bits(float value)\n{\n    uint32_t word;\n"
    "    memcpy(&word, &value, sizeof word);\n    return word & 0x7f800000u ? word : word & "
    "0x80000000u;\n}\n\n"
    "static inline uint64_t both_halves(uint32_t word)\n{\n    return (uint64_t)word << 32 | word;\n}\n\n";

static const char tile_function[] =
    "/* Call for each tile. Tile t of a picture starts at block t * SHOAL_TILE_BLOCKS. */\n"
    "void shoal_tile(uint32_t width, uint32_t first_block, uint64_t input[SHOAL_INPUT_LONGS])\n{\n"
    "    uint32_t columns = (width + 1) / 2;\n"
    "    input[0] = both_halves(bits((float)(first_block % columns)));\n"
    "    input[1] = both_halves(bits((float)(first_block / columns)));\n"
    "    input[2] = both_halves(bits((float)columns));\n"
    "    input[3] = both_halves(bits(1 / (float)columns));\n}\n\n"
    "/* One plane's word for a pixel of that tile, with y counted from the bottom. */\n"
    "uint32_t shoal_pixel(const uint64_t output[SHOAL_OUTPUT_LONGS], uint32_t width, uint32_t first_block,\n"
    "                     uint32_t x, uint32_t y, uint32_t plane)\n{\n"
    "    uint32_t pixel = 4 * (y / 2 * ((width + 1) / 2) + x / 2 - first_block) + y % 2 * 2 + x % 2;\n"
    "    uint32_t word = plane << 15;\n"
    "    for (int bit = 0; bit < 15; bit++)\n"
    "        word |= (pixel >> bit & 1) << shoal_address_bits[bit];\n"
    "    return (uint32_t)(output[word / 2] >> (word % 2 ? 0 : 32));\n}\n";

static void write_words(Text *text, const uint32_t *words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        text_print(text, "%s0x%08" PRIx32 "u,", i % 8 ? " " : "\n    ", words[i]);
    text_print(text, "%s};\n", count ? "\n" : "0");
}

static void write_inst(const Module *module, Value at, Text *text)
{
    const Inst *inst = ir_inst(module->setup, at);
    const Value *operands = ir_operands(module->setup, at);
    if (inst->op == OP_table) {
        text_print(text, "    static const uint32_t table%u[] = {", at);
        write_words(text, module->variables.items[inst->imm].contents,
                    module->variables.items[inst->imm].size);
        text_print(text, "    uint32_t v%u = table%u[v%u];\n", at, at, operands[0]);
        return;
    }
    text_print(text, "    uint32_t v%u = ", at);
    if (inst->op == OP_const)
        text_print(text, "0x%08" PRIx32 "u", inst->imm);
    for (const char *form = form_of(inst->op); *form; form++)
        if (*form == '$')
            text_print(text, "v%u", operands[*++form - '0']);
        else if (*form == '#')
            text_print(text, "real(v%u)", operands[*++form - '0']);
        else
            text_append(text, form, 1);
    text_print(text, ";\n");
}

static void write_frame_function(const Module *module, Text *text)
{
    const Function *setup = module->setup;
    Value end = ir_inst(setup, 0)->imm;
    Arena arena = {0};
    bool *is_needed = arena_array(&arena, bool, setup->insts.count);
    for (Value at = end; at > 0; at--)
        for (uint32_t i = 0; (at == end || is_needed[at]) && i < ir_inst(setup, at)->operand_count; i++)
            is_needed[ir_operands(setup, at)[i]] = true;
    text_print(text, "/* Call for each frame: the work that is the same for every pixel. */\n"
                     "void shoal_frame(const uint32_t *uniforms, uint64_t input[SHOAL_INPUT_LONGS])\n{\n"
                     "    (void)uniforms, (void)input;\n");
    for (Value at = 1; at < end; at++)
        if (is_needed[at])
            write_inst(module, at, text);
    for (uint32_t i = 0; i < ir_inst(setup, end)->operand_count; i++)
        text_print(text, "    input[%u] = both_halves(v%u%s);\n", INPUT_HOISTED + i,
                   ir_operands(setup, end)[i], result_shift(setup, i) ? " << 31" : "");
    text_print(text, "}\n\n");
    arena_free(&arena);
}

void mncore_write_host(const MncoreProgram *program, const uint32_t *uniforms, Text *text)
{
    const Module *module = program->module;
    text_print(
        text,
        "%senum {\n    SHOAL_UNIFORM_WORDS = %u,\n    SHOAL_INPUT_LONGS = %u,\n    SHOAL_OUTPUT_LONGS = %u,\n"
        "    SHOAL_TILE_BLOCKS = %d\n};\n\n",
        preamble, module->uniform_defaults.count, program->input_longs, program->planes * MNCORE_PLANE_LONGS,
        MNCORE_TILE_BLOCKS);
    text_print(text, "static const uint8_t shoal_address_bits[] = {");
    for (uint32_t bit = 0; bit < MNCORE_ADDRESS_BITS; bit++)
        text_print(text, "%s%u", bit ? ", " : "", mncore_address_bits[bit]);
    text_print(text,
               "};\n\n/* The uniforms as they were at the export. */\nconst uint32_t shoal_uniforms[] = {");
    write_words(text, uniforms, module->uniform_defaults.count);
    text_print(text, "\n");
    write_frame_function(module, text);
    text_print(text, "%s", tile_function);
}
