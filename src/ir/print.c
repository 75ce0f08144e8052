/* The IR's text form, described in docs/internals/ir.md. Constants are written where they are used. */
#include "ir/ir.h"

#include "base/format.h"
#include "ir/resource.h"
#include "ir/spelling.h"

#include <math.h>

typedef struct {
    const Module *module;
    const Function *function;
    Text *text;
} Printer;

/* Names come from the user, and a .spv file's may hold anything. */
static void print_name(Text *text, const char *name)
{
    text_print(text, "\"");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        text_print(text, *c < ' ' || *c == '"' || *c == '\\' ? "\\x%02x" : "%c", *c);
    text_print(text, "\"");
}

static void print_constant(Text *text, Type type, uint32_t bits)
{
    char digits[32];
    if (type == TYPE_B) {
        text_print(text, bits ? "true" : "false");
    } else if (type == TYPE_I) {
        text_print(text, "%d", (int32_t)bits);
    } else if (!isfinite(bits_float(bits)) || (bits << 1 && !(bits & 0x7f800000))) {
        text_print(text, "float(0x%08x)", bits);
    } else {
        format_into(digits, sizeof digits, "%.9g", (double)bits_float(bits));
        text_print(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
    }
}

static void print_operands(const Printer *p, Value at)
{
    for (uint32_t i = 0; i < ir_inst(p->function, at)->operand_count; i++) {
        Value operand = ir_operands(p->function, at)[i];
        const Inst *inst = ir_inst(p->function, operand);
        text_print(p->text, i ? ", " : " ");
        if (inst->op == OP_const)
            print_constant(p->text, inst->type, inst->imm);
        else
            text_print(p->text, "%%%u", operand);
    }
}

static void print_immediate(const Module *module, const Inst *inst, Text *text)
{
    uint32_t imm = inst->imm, how = ACCESS_HOW(imm);
    switch (inst->op) {
    case OP_table:
    case OP_load:
    case OP_store:
    case OP_clear: text_print(text, " $%u", imm); break;
    case OP_call: text_print(text, " @%u", imm); break;
    case OP_exit: text_print(text, " ^%u", imm); break;
    case OP_sample:
        text_print(text, " %s %s", sample_names[SAMPLE_FORM(imm)], texture_names[SAMPLE_KIND(imm)]);
        break;
    case OP_fetch:
    case OP_read:
    case OP_write:
    case OP_atomic:
        text_print(text, " &%u bits%u", ACCESS_MEMORY(imm), 8 * ACCESS_BYTES(imm));
        if (how)
            text_print(text, " %s",
                       how >= ACCESS_VOLATILE ? access_names[how - ACCESS_VOLATILE] : ir_ops[how].name);
        if (ACCESS_SCOPE(imm) || ACCESS_FORM(imm))
            text_print(text, " #%u #%u", ACCESS_SCOPE(imm), ACCESS_FORM(imm));
        break;
    case OP_extent: text_print(text, " &%u", imm); break;
    case OP_barrier: text_print(text, " %s", barrier_names[imm]); break;
    case OP_shuffle: text_print(text, " %s", shuffle_names[imm]); break;
    case OP_reduce:
        text_print(text, " %s %s #%u", ir_ops[REDUCE_OP(imm)].name, reduction_names[REDUCE_KIND(imm)],
                   REDUCE_CLUSTER(imm));
        break;
    case OP_wide:
        text_print(text, " %s",
                   imm >= WIDE_FROM_FLOAT ? wide_names[imm - WIDE_FROM_FLOAT] : ir_ops[imm].name);
        break;
    case OP_matrix_load:
    case OP_matrix_store:
    case OP_matrix_mad: {
        const MatrixForm *form = &module->compute.matrix_forms.items[imm];
        text_print(text, " %ux%u %s", form->rows, form->columns, ir_elements[form->result].name);
        if (inst->op == OP_matrix_mad)
            text_print(text, " from %u %s %s %s%s", form->depth, ir_elements[form->a].name,
                       ir_elements[form->b].name, ir_elements[form->c].name,
                       form->saturates ? " saturated" : "");
        else
            text_print(text, " &%u %s", form->memory, form->is_column_major ? "columns" : "rows");
        break;
    }
    case OP_hoisted:
    case OP_word:
    case OP_ddx:
    case OP_ddy:
    case OP_trace:
    case OP_builtin:
    case OP_bounds:
    case OP_ballot: text_print(text, " #%u", imm); break;
    default:
        if (imm && !op_has(inst->op, CONTROL_FLOW))
            text_print(text, " #%u", imm);
    }
}

static void print_inst(const Printer *p, Value at, int depth)
{
    const Inst *inst = ir_inst(p->function, at);
    text_print(p->text, "%*s", 2 * depth, "");
    if (inst->op == OP_block || inst->op == OP_loop)
        text_print(p->text, "^%u: ", at);
    else if (inst->type != TYPE_V)
        text_print(p->text, "%%%u: %s = ", at, type_names[inst->type]);
    text_print(p->text, "%s%s%s", ir_ops[inst->op].name, inst->flags & INST_EXACT ? ".exact" : "",
               inst->flags & INST_UNREACHED ? ".unreached" : "");
    print_immediate(p->module, inst, p->text);
    print_operands(p, at);

    SourcePlace place = source_place(&p->module->source, inst->place);
    if (inst->name || place.line)
        text_print(p->text, "  ;");
    if (inst->name) {
        text_print(p->text, " ");
        print_name(p->text, p->module->names.items[inst->name]);
    }
    if (place.line)
        text_print(p->text, " %u:%u", place.file, place.line);
    text_print(p->text, "\n");
}

static void print_function(const Module *module, const Function *function, Text *text)
{
    Printer printer = {module, function, text};
    print_name(text, function->name);
    text_print(text, "\n");
    int depth = 1;
    for (Value at = 0; at < function->insts.count; at++) {
        Op op = ir_inst(function, at)->op;
        depth -= ir_has(function, at, CLOSES);
        if (op != OP_const)
            print_inst(&printer, at, depth);
        depth += ir_has(function, at, OPENS) || op == OP_else;
    }
}

static void print_types(const Variable *variable, Text *text)
{
    uint32_t period = variable_period(variable);
    for (uint32_t i = 0; i < period && i < variable->size; i++)
        text_print(text, " %s", type_names[variable->types[i]]);
}

static void print_variables(const Module *module, Text *text)
{
    const bool *is_used = module_used_variables(module, text->arena);
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const Variable *variable = &module->variables.items[i];
        if (!is_used[i])
            continue;
        text_print(text, "%s $%u ",
                   variable->contents      ? "table"
                   : variable->is_global   ? "global"
                   : variable->is_retained ? "retained"
                                           : "local",
                   i);
        print_name(text, variable->name);
        text_print(text, " size %u", variable->size);
        if (!variable->contents)
            print_types(variable, text);
        for (uint32_t element = 0; variable->contents && element < variable->size; element++) {
            text_print(text, element ? ", " : " = ");
            print_constant(text, variable->types[element], variable->contents[element]);
        }
        text_print(text, "\n");
    }
}

static void print_memories(const Compute *compute, Text *text)
{
    text_print(text, "group %u %u %u subgroup %u\n", compute->group_size[0], compute->group_size[1],
               compute->group_size[2], compute->subgroup_size);
    for (uint32_t i = 0; i < compute->memories.count; i++) {
        const Memory *memory = &compute->memories.items[i];
        text_print(text, "memory &%u %s ", i, memory_names[memory->kind]);
        print_name(text, memory_name(memory));
        text_print(text, " size %u\n", memory->size);
    }
}

void ir_print(const Module *module, Text *text)
{
    text_print(text, "shoal-ir %d %s%s\n", IR_TEXT_VERSION, module->is_precise ? "precise" : "fast",
               module->has_fma ? " fma" : "");
    for (uint32_t i = 0; i < module->source.files.count; i++) {
        text_print(text, "file %u ", i);
        print_name(text, module->source.files.items[i].name);
        text_print(text, "\n");
    }
    for (uint32_t i = 0; i < module->uniforms.count; i++) {
        const Uniform *uniform = &module->uniforms.items[i];
        if (!uniform->is_used)
            continue;
        text_print(text, "uniform ");
        print_name(text, uniform->name);
        text_print(text, " at %u size %u\n", uniform->offset, uniform->count);
    }
    for (uint32_t i = 0; i < module->samplers.count; i++) {
        if (!module->samplers.items[i].is_used)
            continue;
        text_print(text, "sampler #%u ", i);
        print_name(text, module->samplers.items[i].name);
        text_print(text, " %s\n", texture_names[module->samplers.items[i].kind]);
    }
    if (module_is_compute(module))
        print_memories(&module->compute, text);
    print_variables(module, text);
    if (module->setup) {
        text_print(text, "\nsetup ");
        print_function(module, module->setup, text);
    }
    for (uint32_t i = 0; i < module->functions.count; i++) {
        text_print(text, "\nfunction @%u ", i);
        print_function(module, module->functions.items[i], text);
    }
}
