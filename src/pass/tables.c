/* Shaders often keep a palette or a font in an array that is not declared const, which would be filled
 * again for every pixel. An array becomes a table when one arm of one function writes constants to
 * fixed places in it before anything can read it. */
#include "pass/pass.h"

#include "ir/regions.h"
#include "ir/rewrite.h"

typedef struct {
    uint32_t *contents;
    const Function *writer;
    Value arm_end, last_write;
    bool is_spoiled;
    uint32_t table; /* its index plus one */
} Candidate;

static void note_writes(const Module *module, const Function *function, Candidate *candidates, Arena *arena)
{
    const Value *ends = arm_ends(function, arena);
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op != OP_store && inst->op != OP_clear)
            continue;
        Candidate *c = &candidates[inst->imm];
        uint32_t size = module->variables.items[inst->imm].size, index, bits, is_on;
        if (inst->op == OP_clear) {
            c->is_spoiled |= c->writer != NULL; /* the zeros before the first store change nothing */
            continue;
        }
        if (!c->writer)
            *c = (Candidate){arena_array(arena, uint32_t, size), function, ends[at], at, c->is_spoiled, 0};
        const Value *x = ir_operands(function, at);
        c->is_spoiled |= c->writer != function || c->arm_end != ends[at] ||
                         !ir_is_const(function, x[0], &index) || !ir_is_const(function, x[1], &bits) ||
                         !ir_is_const(function, x[2], &is_on) || !is_on;
        if (!c->is_spoiled)
            c->contents[index] = bits;
        c->last_write = at;
    }
}

static bool calls_outside(const Function *function, Value first, Value last)
{
    for (Value at = 0; at < function->insts.count; at++)
        if (ir_inst(function, at)->op == OP_call && (at < first || at > last))
            return true;
    return false;
}

static void note_reads(const Module *module, const Function *function, Candidate *candidates)
{
    for (Value at = 0; at < function->insts.count; at++) {
        if (ir_inst(function, at)->op != OP_load)
            continue;
        Candidate *c = &candidates[ir_inst(function, at)->imm];
        if (c->is_spoiled || !c->writer)
            continue;
        if (c->writer == function)
            c->is_spoiled = at < c->last_write || at > c->arm_end;
        else
            c->is_spoiled = c->writer != module_entry(module) ||
                            calls_outside(c->writer, c->last_write, c->arm_end) ||
                            !module->variables.items[ir_inst(function, at)->imm].is_global;
    }
}

static void use_tables(Rewrite *r, Value at)
{
    const Candidate *candidates = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    if (!op_has(inst->op, PRIVATE_MEMORY) || !candidates[inst->imm].table)
        rewrite_copy(r, at);
    else if (inst->op == OP_load)
        r->map[at] = ir_load(r->b, candidates[inst->imm].table - 1, inst->type, rewrite_operand(r, at, 0));
}

void pass_make_tables(Module *module)
{
    Arena arena = {0};
    uint32_t count = module->variables.count;
    Candidate *candidates = arena_array(&arena, Candidate, count);
    for (uint32_t i = 0; i < module->functions.count; i++)
        note_writes(module, module->functions.items[i], candidates, &arena);
    for (uint32_t i = 0; i < module->functions.count; i++)
        note_reads(module, module->functions.items[i], candidates);
    for (uint32_t i = 0; i < count; i++) {
        Variable variable = module->variables.items[i];
        if (candidates[i].writer && !candidates[i].is_spoiled)
            candidates[i].table = 1 + module_add_table(module, variable.name, variable.size, variable.types,
                                                       candidates[i].contents);
    }
    for (uint32_t i = 0; i < module->functions.count && module->variables.count > count; i++)
        rewrite_function(module, &module->functions.items[i], use_tables, candidates);
    arena_free(&arena);
}
