/* What may share a step. hazards.c has the rules that span steps. */
#include "back/mncore/vsm/check.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const vsm_memory_names[PE_MEMORIES] = {"GRF0", "GRF1", "LM0", "LM1", "T", "the mask file"};

void vsm_complain(VsmChecker *checker, const char *rule, const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    checker->complaints++;
    if (checker->complain)
        checker->complain(checker->user, checker->statement->line, rule, message);
}

/* What the expressions of one step have taken so far. */
typedef struct {
    const VsmExpression *units[UNIT_COUNT];
    const VsmOperand *reads[PE_MEMORIES], *writes[PE_MEMORIES];
    uint32_t matrix_uses[2];
    uint8_t mask;
    bool has_flush;
} Usage;

static bool is_same_region(const VsmOperand *a, const VsmOperand *b)
{
    return a->place == b->place && a->width == b->width && a->shifted_pes == b->shifted_pes &&
           !((a->flags ^ b->flags) & OPERAND_INDEXED) && memcmp(a->words, b->words, sizeof a->words) == 0;
}

static void take_unit(VsmChecker *checker, Usage *usage, const VsmExpression *expression)
{
    VsmUnit unit = vsm_opcodes[expression->opcode].unit;
    if (unit == UNIT_L1BM && vsm_inputs(checker->program, expression)->place == AT_TURNAROUND)
        unit = UNIT_TURNAROUND;
    if (usage->units[unit])
        vsm_complain(checker, "unit", "%s and %s need the same unit",
                     vsm_opcodes[usage->units[unit]->opcode].name, vsm_opcodes[expression->opcode].name);
    usage->units[unit] = expression;
}

static void take_mask(VsmChecker *checker, Usage *usage, uint8_t mask)
{
    if (mask && usage->mask && mask != usage->mask)
        vsm_complain(checker, "mask", "a step can use only one mask entry, at one width");
    usage->mask = mask ? mask : usage->mask;
}

static void check_mask_width(VsmChecker *checker, const VsmOperand *operand)
{
    bool is_wide = operand->mask & VSM_WIDE_MASK;
    if (operand->mask && operand->place < AT_T && !(operand->flags & OPERAND_ANY_MASK) &&
        is_wide != (operand->width == 4))
        vsm_complain(checker, "mask", "a mask and its destination must both be \"ll\", or neither");
}

static void take_port(VsmChecker *checker, Usage *usage, const VsmOperand *operand, bool is_write)
{
    VsmPlace place = operand->place;
    if (place == AT_MATRIX_X || place == AT_MATRIX_Y)
        usage->matrix_uses[place - AT_MATRIX_X]++;
    if (place >= PE_MEMORIES)
        return;
    if (is_write && usage->writes[place])
        vsm_complain(checker, "write-port", "%s is written twice", vsm_memory_names[place]);
    if (!is_write && usage->reads[place] && !is_same_region(usage->reads[place], operand))
        vsm_complain(checker, "read-port", "%s is read at two different places", vsm_memory_names[place]);
    (is_write ? usage->writes : usage->reads)[place] = operand;
}

static void take_expression(VsmChecker *checker, Usage *usage, const VsmExpression *expression)
{
    const VsmOperand *operands = vsm_inputs(checker->program, expression);
    take_unit(checker, usage, expression);
    if (expression->flush && usage->has_flush)
        vsm_complain(checker, "mask", "only one expression of a step can be zero-flushed");
    usage->has_flush |= expression->flush != 0;
    take_mask(checker, usage, expression->flush);
    for (uint32_t i = 0; i < expression->input_count + expression->output_count; i++) {
        take_port(checker, usage, &operands[i], i >= expression->input_count);
        take_mask(checker, usage, operands[i].mask);
        check_mask_width(checker, &operands[i]);
    }
}

static void check_company(VsmChecker *checker, const Usage *usage)
{
    uint32_t count = checker->statement->count, waits = usage->units[UNIT_WAIT] != NULL;
    if (usage->units[UNIT_NOP] && count > 1 + waits)
        vsm_complain(checker, "alone", "nop can share a step only with wait");
    if (waits && count == 1)
        vsm_complain(checker, "alone", "wait cannot stand alone: write \"nop; wait\"");
    if (usage->units[UNIT_MV] && count > 1)
        vsm_complain(checker, "alone", "an MV needs a line of its own");
}

static void check_local_memories(VsmChecker *checker, const Usage *usage)
{
    for (VsmPlace lm = AT_LM0; lm <= AT_LM1; lm++)
        if (usage->reads[lm] && usage->writes[lm] && !is_same_region(usage->reads[lm], usage->writes[lm]))
            vsm_complain(checker, "lm-port", "%s is read and written at different places",
                         vsm_memory_names[lm]);
    const VsmExpression *alu = usage->units[UNIT_ALU];
    if (alu && (alu->opcode == VSM_imm || alu->opcode == VSM_immu) &&
        (usage->reads[AT_LM0] || usage->writes[AT_LM0]))
        vsm_complain(checker, "imm", "a step with a literal cannot use LM0");
}

static void check_matrices(VsmChecker *checker, const Usage *usage)
{
    const VsmExpression *mau = usage->units[UNIT_MAU], *write = usage->units[UNIT_MATRIX_WRITE];
    const VsmExpression *read = usage->units[UNIT_MATRIX_READ];
    const VsmExpression *first = mau ? mau : write, *last = read ? read : write;
    if (mau && write && read)
        vsm_complain(checker, "matrix",
                     "arithmetic, a matrix write and a matrix read cannot all share a step");
    if (first && last && first->precision != last->precision)
        vsm_complain(checker, "matrix", "the MAU's expressions differ in precision");
    if (usage->matrix_uses[0] > 1 || usage->matrix_uses[1] > 1)
        vsm_complain(checker, "matrix", "a matrix register appears twice");
    if (mau && write && (mau->opcode == VSM_vfma || mau->opcode == VSM_vmul) &&
        !is_same_region(&vsm_inputs(checker->program, mau)[1], vsm_inputs(checker->program, write)))
        vsm_complain(checker, "matrix", "a matrix write must take the second input of the product beside it");
}

bool vsm_check(VsmChecker *checker)
{
    const VsmProgram *program = checker->program;
    Arena arena = {0};
    VsmHazards *hazards = vsm_hazards_create(checker, &arena);
    for (uint32_t i = 0; i < program->statements.count; i++) {
        Usage usage = {0};
        checker->statement = &program->statements.items[i];
        for (uint32_t j = 0; j < checker->statement->count; j++)
            take_expression(checker, &usage, &vsm_expressions(program, checker->statement)[j]);
        check_company(checker, &usage);
        check_local_memories(checker, &usage);
        check_matrices(checker, &usage);
        vsm_check_hazards(hazards);
    }
    arena_free(&arena);
    return checker->complaints == 0;
}
