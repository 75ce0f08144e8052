/* A filtered read of a texture becomes over a hundred instructions. A shader with hundreds of reads, such as
 * a network or a large blur, would spend seconds compiling the same ones again and again. So reads that are
 * alike become calls of one function. Constant operands, such as the sampler and the offset, stay constants
 * inside it, so it is lowered to just the code that each read would have had. */
#include "pass/pass.h"

#include "ir/rewrite.h"
#include "pass/rates.h"

enum { MAX_READERS = 64, MIN_CALLS = 8, RESULTS = 4 };

typedef struct {
    uint32_t imm;
    struct {
        uint32_t type, is_const, bits;
    } operands[SAMPLE_OPERANDS];
} Form;

typedef struct {
    Form form;
    uint32_t calls;
    uint32_t function; /* its index plus one */
    const uint8_t *result_types;
} Reader;

typedef struct {
    Reader readers[MAX_READERS];
    uint32_t reader_count, new_functions;
    Reader **reader_of; /* by instruction, in the function being rewritten */
} Sharing;

static Form form_of(const Function *function, Value at)
{
    Form form = {.imm = ir_inst(function, at)->imm};
    for (uint32_t i = 0; i < SAMPLE_OPERANDS; i++) {
        const Inst *operand = ir_inst(function, ir_operands(function, at)[i]);
        bool is_position = i >= SAMPLE_COORD && i < SAMPLE_LEVEL;
        form.operands[i].type = operand->type;
        form.operands[i].is_const = operand->op == OP_const && !(is_position && operand->imm);
        form.operands[i].bits = form.operands[i].is_const ? operand->imm : 0;
    }
    return form;
}

/* A read that is the same in all lanes is left where it can be hoisted. */
static Reader **find_readers(Sharing *s, const Function *function, const bool *is_varying, Arena *arena)
{
    Reader **reader_of = (Reader **)arena_array(arena, void *, function->insts.count);
    for (Value at = 0; at < function->insts.count; at++) {
        if (ir_inst(function, at)->op != OP_sample || !is_varying[at + 1])
            continue;
        Form form = form_of(function, at);
        uint32_t i = 0;
        while (i < s->reader_count && memcmp(&s->readers[i].form, &form, sizeof form) != 0)
            i++;
        if (i == MAX_READERS)
            continue;
        if (i == s->reader_count)
            s->readers[s->reader_count++] =
                (Reader){form, .result_types = follower_types(function, at, RESULTS, 0, arena)};
        s->readers[i].calls++;
        reader_of[at] = &s->readers[i];
    }
    return reader_of;
}

static Function *build_reader(Module *module, const Reader *reader)
{
    const Form *form = &reader->form;
    uint8_t types[SAMPLE_OPERANDS];
    Value operands[SAMPLE_OPERANDS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < SAMPLE_OPERANDS; i++) {
        types[count] = form->operands[i].type;
        count += !form->operands[i].is_const;
        operands[i] = count;
    }
    Builder b;
    builder_start(&b, module, "texture", types, count);
    for (uint32_t i = 0; i < SAMPLE_OPERANDS; i++)
        if (form->operands[i].is_const)
            operands[i] = ir_const(&b, form->operands[i].type, form->operands[i].bits);
    Value first = ir_emit_with_results(&b, OP_sample, form->imm, operands, SAMPLE_OPERANDS,
                                       reader->result_types, RESULTS);
    return builder_finish(&b, (Value[]){first, first + 1, first + 2, first + 3}, reader->result_types,
                          RESULTS);
}

static void share_inst(Rewrite *r, Value at)
{
    const Sharing *s = r->pass;
    const Reader *reader = s->reader_of[at];
    if (!reader || !reader->function) {
        Value call = r->b->function->insts.count;
        rewrite_copy(r, at);
        if (ir_inst(r->from, at)->op == OP_call)
            r->b->function->insts.items[call].imm += s->new_functions;
        return;
    }
    Value arguments[SAMPLE_OPERANDS];
    uint32_t count = 0;
    for (uint32_t i = 0; i < SAMPLE_OPERANDS; i++)
        if (!reader->form.operands[i].is_const)
            arguments[count++] = rewrite_operand(r, at, i);
    Value first = ir_emit_with_results(r->b, OP_call, reader->function - 1, arguments, count,
                                       reader->result_types, RESULTS);
    rewrite_map_followers(r, at, RESULTS, first);
}

static uint32_t count_reads(const Module *module)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < module->functions.count; i++)
        for (Value at = 0; at < module->functions.items[i]->insts.count; at++)
            count += ir_inst(module->functions.items[i], at)->op == OP_sample;
    return count;
}

void pass_share_reads(Module *module, uint32_t max_reads)
{
    if (count_reads(module) <= max_reads)
        return;
    Arena arena = {0};
    Sharing *s = arena_new(&arena, Sharing);
    Rates rates = rates_of(module, &arena);
    uint32_t count = module->functions.count;
    Function **old = (Function **)arena_copy(&arena, (void *)module->functions.items, count * sizeof(void *));
    Reader ***readers_in = (Reader ***)arena_array(&arena, void *, count);
    for (uint32_t i = 0; i < count; i++)
        readers_in[i] = find_readers(s, old[i], rates.functions[i].is_varying, &arena);

    module->functions.count = 0;
    for (Reader *reader = s->readers; reader < s->readers + s->reader_count; reader++) {
        if (reader->calls < MIN_CALLS)
            continue;
        Function *function = build_reader(module, reader);
        list_push(&module->arena, &module->functions, function);
        reader->function = s->new_functions = module->functions.count;
    }
    for (uint32_t i = 0; i < count; i++) {
        s->reader_of = readers_in[i];
        rewrite_function(module, &old[i], share_inst, s);
        list_push(&module->arena, &module->functions, old[i]);
    }
    arena_free(&arena);
}
