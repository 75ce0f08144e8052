/* A compute kernel's conditional writes, its limits, and its arguments. */
#include "back/gpu/groups.h"

#include "ir/resource.h"

/* Conditions become branches */

static Value condition_of(const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    uint32_t holds;
    if (inst->op != OP_write && inst->op != OP_atomic)
        return 0;
    Value condition = ir_operands(function, at)[inst->operand_count - 1];
    return ir_is_const(function, condition, &holds) && holds ? 0 : condition;
}

static Value emit_unconditionally(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Value *operands = rewrite_operands(r, at, 0);
    operands[inst->operand_count - 1] = ir_bool(r->b, true);
    return ir_emit(r->b, inst->op, inst->type, inst->imm, operands, inst->operand_count);
}

static bool is_write_if(const Function *function, Value at, Value condition)
{
    return ir_inst(function, at)->op == OP_write && condition_of(function, at) == condition;
}

/* The components of a vector share one branch, which comes with the last of them, and so can be one store. */
static void guard_effect(Rewrite *r, Value at)
{
    Value condition = condition_of(r->from, at), next = at + 1, first = at;
    const Inst *inst = ir_inst(r->from, at);
    if (!condition) {
        rewrite_copy(r, at);
        return;
    }
    while (ir_has(r->from, next, PURE))
        next++;
    if (inst->op == OP_write && is_write_if(r->from, next, condition))
        return;
    ir_if(r->b, r->map[condition]);
    if (inst->op == OP_atomic) {
        uint32_t results = ((const uint32_t *)r->pass)[at] > 0;
        Value old = emit_unconditionally(r, at);
        ir_else(r->b, &old, results);
        Value zero = ir_const(r->b, inst->type, 0);
        r->map[at] = ir_end(r->b, &zero, results, &inst->type, results);
        return;
    }
    while (ir_has(r->from, first - 1, PURE) || is_write_if(r->from, first - 1, condition))
        first--;
    for (; first <= at; first++)
        if (!ir_has(r->from, first, PURE))
            emit_unconditionally(r, first);
    ir_close(r->b);
}

void guard_effects(Module *module)
{
    Arena arena = {0};
    rewrite_module(module, guard_effect, use_counts(module_entry(module), &arena));
    arena_free(&arena);
}

/* Limits */

static bool wide_uses_doubles(uint32_t op)
{
    return op >= WIDE_FROM_FLOAT || ir_ops[op].result == TYPE_F || strchr(ir_ops[op].operands, 'F');
}

static const char *lacking_on_vliw(const Module *module, const Function *function, Value at, uint32_t uses)
{
    const Inst *inst = ir_inst(function, at);
    if (inst->op == OP_wide && wide_uses_doubles(inst->imm))
        return "double precision";
    if (inst->op != OP_atomic)
        return NULL;
    uint32_t how = ACCESS_HOW(inst->imm);
    bool is_on_floats = how < OP_COUNT && ir_ops[how].result == TYPE_F;
    if (module->compute.memories.items[ACCESS_MEMORY(inst->imm)].kind == MEMORY_SHARED)
        return is_on_floats ? "atomic arithmetic on floats" : NULL;
    return uses || is_on_floats || how == ATOMIC_COMPARE ? "an atomic on a buffer that needs its old value"
                                                         : NULL;
}

bool gpu_check_kernel(const Module *module, const GpuTarget *target, const uint32_t *places,
                      ShoalError *error)
{
    uint32_t lanes = compute_invocations(&module->compute), bytes = compute_shared_bytes(&module->compute);
    if (target->max_group_size && lanes > target->max_group_size)
        return fail_at(of_kind(LIMIT, error), &module->source, 0,
                       "a work group of %u is over %s's limit of %u", lanes, target->name,
                       target->max_group_size);
    if (target->max_local_bytes && bytes > target->max_local_bytes)
        return fail_at(of_kind(LIMIT, error), &module->source, 0,
                       "a work group needs %u bytes of shared memory on %s, whose limit is %u", bytes,
                       target->name, target->max_local_bytes);
    if (target->architecture != GPU_R600)
        return true;
    Arena arena = {0};
    const Function *function = module_entry(module);
    const uint32_t *uses = use_counts(function, &arena);
    for (Value at = 0; at < function->insts.count && !error->failed; at++) {
        const char *lacking = lacking_on_vliw(module, function, at, uses[at]);
        if (lacking)
            fail_at(of_kind(UNSUPPORTED, error), &module->source, places[ir_inst(function, at)->place],
                    "LLVM cannot compile %s for %s", lacking, target->name);
    }
    arena_free(&arena);
    return !error->failed;
}

/* Arguments */

static uint64_t rank(const Memory *memory)
{
    return memory->kind == MEMORY_CONSTANTS ? UINT64_MAX : (uint64_t)memory->set << 32 | memory->binding;
}

Arguments compute_arguments(const Module *module, Arena *arena)
{
    const Memory *memories = module->compute.memories.items;
    Arguments arguments = {0};
    for (uint32_t i = 0; i < module->compute.memories.count; i++) {
        if (!memories[i].is_used || memories[i].is_internal || memories[i].kind == MEMORY_SHARED)
            continue;
        uint32_t at = arguments.count;
        list_push(arena, &arguments, i);
        for (; at && rank(&memories[arguments.items[at - 1]]) > rank(&memories[i]); at--)
            arguments.items[at] = arguments.items[at - 1];
        arguments.items[at] = i;
    }
    return arguments;
}

void gpu_describe_launch(const Module *module, const GpuTarget *target, const char *note, Text *text)
{
    static const char *const kinds[] = {"storage buffer", "uniform buffer", "constants"};
    const char *mark = target->architecture == GPU_NVPTX ? "//" : ";";
    Arguments arguments = compute_arguments(module, text->arena);
    text_print(text, "%s Launch shade in one-dimensional groups of %u lanes, with these arguments:\n", mark,
               compute_invocations(&module->compute));
    for (uint32_t i = 0; i < arguments.count; i++) {
        const Memory *memory = &module->compute.memories.items[arguments.items[i]];
        const char *name = memory_name(memory);
        text_print(text, "%s   the address of the %s ", mark, kinds[memory->kind]);
        gpu_append_plainly(text, name, strlen(name));
        if (memory->kind != MEMORY_CONSTANTS)
            text_print(text, " (set %u, binding %u)", memory->set, memory->binding);
        text_print(text, "\n");
    }
    text_print(
        text,
        "%s   the size in bytes of each of those, and the groups along x, y and z, as 32-bit integers\n",
        mark);
    if (note)
        text_print(text, "%s Note: %s\n", mark, note);
}
