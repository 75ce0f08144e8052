/* Instructions are told apart by their mnemonics alone. What costs no issue slot is left out: waits, PTX's
 * moves between virtual registers, its jumps to the next block, and what its assembler folds into an operand.
 */
#include "back/gpu/gpu.h"

#include "base/prefix.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#define WORK_NONE WORK_KINDS

/* The first rule that has a matching pattern applies. */
typedef struct {
    const char *patterns; /* as in a shell, each followed by a space */
    GpuWork work;
} Rule;

static const Rule r600_rules[] = {
    {"PAD CF_END Fetch ", WORK_NONE},
    {"ALU* TEX VTX LOOP_* END_LOOP JUMP POP PUSH* ELSE CONTINUE MEM_RAT* EXPORT ", WORK_BRANCH},
    {"TEX_* ", WORK_TEXTURE},
    {"VTX_* ", WORK_MEMORY},
    {"SIN COS EXP_* LOG_* RECIP* SQRT* ", WORK_TRANSCENDENTAL},
    {"MULLO* MULHI* ", WORK_INTEGER_MULTIPLY},
    {"* ", WORK_FLOAT},
};

static const Rule amdgcn_rules[] = {
    {"s_wait* s_inst_prefetch s_nop s_delay_alu s_clause s_endpgm s_code_end s_sendmsg s_set_inst* ",
     WORK_NONE},
    {"s_branch s_cbranch* s_setpc* ", WORK_BRANCH},
    {"s_* ", WORK_SCALAR},
    {"image_* ", WORK_TEXTURE},
    {"v_mfma* v_wmma* ", WORK_MATRIX},
    {"ds_swizzle* ", WORK_OTHER},
    {"ds_* ", WORK_LOCAL},
    {"buffer_gl?_inv buffer_inv* buffer_wb* global_inv global_wb ", WORK_NONE},
    {"buffer_* global_* flat_* scratch_* ", WORK_MEMORY},
    {"v_sin* v_cos* v_exp* v_log* v_rcp* v_rsq* v_sqrt* v_s_* ", WORK_TRANSCENDENTAL},
    {"v_mul_lo* v_mul_hi_[iu]32 v_mad_*[iu]64* ", WORK_INTEGER_MULTIPLY},
    {"v_pk_* v_dual_* ", WORK_PACKED},
    {"v_add_f32* v_sub*_f32* v_mul_f32* v_fma*_f32* v_ma[cd]*_f32* v_mov* ", WORK_FLOAT},
    {"v_cvt* ", WORK_CONVERT},
    {"* ", WORK_OTHER},
};

static const Rule nvptx_rules[] = {
    {"mov* ld.param* ld.const* cvta* neg*f32 abs*f32 not.pred ret* cvt.[su]64* cvt.[su]32.[su]64 ",
     WORK_NONE},
    {"bra.uni activemask* cvt.u16.u32 cvt.u32.u16 ", WORK_NONE},
    {"cvt*.sat.f32.f32 cvt*.f32.f16 ", WORK_FLOAT},
    {"bra* bar* membar* ", WORK_BRANCH},
    {"wmma.mma* mma* ", WORK_MATRIX},
    {"ld*.shared* st*.shared* atom*.shared* wmma*.shared* ", WORK_LOCAL},
    {"tex* ", WORK_TEXTURE},
    {"ld* st* atom* wmma* ", WORK_MEMORY},
    {"sin* cos* ex2* lg2* rcp* rsqrt* sqrt* div* rem* ", WORK_TRANSCENDENTAL},
    {"add*f32 sub*f32 mul*f32 fma*f32 ", WORK_FLOAT},
    {"mul* mad* ", WORK_INTEGER_MULTIPLY},
    {"cvt* ", WORK_CONVERT},
    {"* ", WORK_OTHER},
};

typedef struct {
    GpuCode *code;
    GpuArchitecture architecture;
    bool floats_integers_quickly;
    Arena *arena;
    UnitForms forms;
    uint32_t place;
    LIST(uint32_t) labels; /* for each block, LLVM's number */
} Reader;

static bool matches(const char *patterns, const char *word)
{
    for (size_t length; *patterns; patterns += length + 1) {
        char pattern[32] = "";
        length = strcspn(patterns, " ");
        if ((*patterns == *word || *patterns == '*') &&
            fnmatch(memcpy(pattern, patterns, length), word, 0) == 0)
            return true;
    }
    return false;
}

static GpuWork classify(GpuArchitecture architecture, const char *mnemonic)
{
    const Rule *rule = architecture == GPU_R600     ? r600_rules
                       : architecture == GPU_AMDGCN ? amdgcn_rules
                                                    : nvptx_rules;
    while (!matches(rule->patterns, mnemonic))
        rule++;
    return rule->work;
}

/* About how many plain instructions ptxas puts around one of PTX's: a scaling for sine, steps for division.
 */
static uint32_t ptx_helpers(const char *mnemonic)
{
    return matches("sin* cos* ", mnemonic)                  ? 1
           : matches("div.rn* sqrt.rn* rcp.rn* ", mnemonic) ? 7
           : matches("div.[su]* rem* ", mnemonic)           ? 15
                                                            : 0;
}

static uint8_t count_words(const char *mnemonic)
{
    uint8_t each = matches("*_b128 *dwordx4 *_128 *.v4.?32 wmma*.[ab].*f16 wmma*.c.*f16 ", mnemonic) ? 4
                   : matches("*_b96 *dwordx3 ", mnemonic)                                            ? 3
                   : matches("*_b64 *dwordx2 *_64 *.v2.?32 *.v4.?16 *.[bsuf]64 wmma*8 ", mnemonic)   ? 2
                   : matches("wmma* ", mnemonic)                                                     ? 8
                                                                                                     : 1;
    return matches("ds_read2* ds_write2* ds_*_2addr* ", mnemonic) ? 2 * each : each;
}

/* PTX's mnemonics also say how the factors were loaded and whether the sum is clamped. */
static const char *skip_modifiers(const char *name)
{
    while (starts_with(name, ".row") || starts_with(name, ".col") || starts_with(name, ".satfinite"))
        name += 1 + strcspn(name + 1, ".");
    return name;
}

static uint8_t find_form(const UnitForms *forms, const char *mnemonic)
{
    for (uint32_t i = 0; i < forms->count; i++) {
        const char *a = forms->items[i].name, *b = mnemonic;
        for (; *a && *a == *b; b = skip_modifiers(b + 1))
            a = skip_modifiers(a + 1);
        if (!*a && !*b)
            return (uint8_t)i;
    }
    return 0;
}

uint32_t listing_figure(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

static void start_block(Reader *reader, uint32_t label)
{
    GpuBlock block = {.first = reader->code->instructions.count};
    list_push(reader->arena, &reader->code->blocks, block);
    list_push(reader->arena, &reader->labels, label);
    /* Elsewhere a place holds across a label: LLVM does not repeat one, and writes 0 where there is none. */
    if (reader->architecture == GPU_R600)
        reader->place = 0;
}

static void read_instruction(Reader *reader, char *line)
{
    GpuCode *code = reader->code;
    if (*line == '@')
        line += strcspn(line, " \t");
    line += strspn(line, " \t");
    size_t length = strcspn(line, " \t;");
    /* A star ends a VLIW bundle. */
    bool is_last = reader->architecture != GPU_R600 || strchr(line, '*');
    line[length] = 0;
    GpuWork work = isalpha((unsigned char)*line) ? classify(reader->architecture, line) : WORK_NONE;
    if (work == WORK_NONE)
        return;
    if (reader->floats_integers_quickly && matches("cvt.rn.f32.[su]32 ", line))
        work = WORK_OTHER;
    GpuInstruction instruction = {work, reader->place, !is_last && work < WORK_SCALAR,
                                  work >= WORK_LOCAL ? count_words(line) : 0,
                                  work == WORK_MATRIX ? find_form(&reader->forms, line) : 0};
    for (uint32_t left = 1 + (reader->architecture == GPU_NVPTX ? ptx_helpers(line) : 0); left > 0; left--) {
        list_push(reader->arena, &code->instructions, instruction);
        code->blocks.items[code->blocks.count - 1].count++;
        instruction.work = WORK_FLOAT;
    }
}

static void read_line(Reader *reader, char *line)
{
    bool is_indented = isspace((unsigned char)*line);
    line += strspn(line, " \t");
    if (starts_with(line, ".loc\t"))
        reader->place = listing_figure(line, " ");
    else if (strstr(line, "clause starting at"))
        start_block(reader, 0);
    else if (!is_indented && matches(".LBB0_* $L__BB0_* ", line))
        start_block(reader, listing_figure(line, "BB0_"));
    else if (!is_indented && strstr(line, "%bb.") && reader->architecture != GPU_R600)
        start_block(reader, listing_figure(line, "%bb."));
    else if (is_indented && (isalpha((unsigned char)*line) || *line == '@'))
        read_instruction(reader, line);
    /* Until the end of the listing, this is LLVM's number for the block. */
    if (strstr(line, "in Loop: Header="))
        reader->code->blocks.items[reader->code->blocks.count - 1].loop_head =
            listing_figure(line, "Header=BB0_");
}

static void resolve_loop_heads(const Reader *reader)
{
    GpuCode *code = reader->code;
    for (GpuBlock *block = code->blocks.items; block < code->blocks.items + code->blocks.count; block++) {
        uint32_t head = 0;
        while (block->loop_head && head < code->blocks.count &&
               reader->labels.items[head] != block->loop_head)
            head++;
        block->loop_head = head < code->blocks.count ? head : 0;
    }
}

/* LLVM gives no summary for r600, only pairs of a configuration register and its value. */
static void read_r600_resources(GpuCode *code)
{
    const char *resources = strstr(code->assembly, ".long\t166100"),
               *local = strstr(code->assembly, ".long\t166120");
    code->registers = resources ? listing_figure(resources + 1, ".long\t") & 0xff : 0;
    code->local_bytes = local ? 4 * listing_figure(local + 1, ".long\t") : 0;
}

void listing_read(GpuCode *code, const GpuTarget *target, Arena *arena)
{
    GpuArchitecture architecture = target->architecture;
    /* From sm_86 on, ptxas has an instruction for that outside the special-function unit. */
    bool is_recent = architecture == GPU_NVPTX && listing_figure(target->processor, "sm_") >= 86;
    Reader reader = {code, architecture, is_recent, arena,
                     .forms = matrix_forms(&target->matrix_unit, arena)};
    const char *start = strstr(code->assembly, architecture == GPU_NVPTX ? "\n{" : "\n; %bb.0:");
    start = start ? start : "";
    const char *end = strstr(start, "func_end0:");
    char *body = arena_string(arena, start, end ? (size_t)(end - start) : strlen(start)), *rest = NULL;
    start_block(&reader, 0);
    for (char *line = strtok_r(body, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        read_line(&reader, line);
    resolve_loop_heads(&reader);
    if (architecture == GPU_R600) {
        read_r600_resources(code);
        return;
    }
    uint32_t with_accumulators = listing_figure(code->assembly, "; TotalNumVgprs: ");
    code->registers = with_accumulators ? with_accumulators : listing_figure(code->assembly, "; NumVgprs: ");
    code->scalar_registers = listing_figure(code->assembly, "NumSgprs: ");
    code->scratch_bytes = listing_figure(code->assembly, "; ScratchSize: ");
    code->local_bytes = listing_figure(code->assembly, "; LDSByteSize: ");
}
