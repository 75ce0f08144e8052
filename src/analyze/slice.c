/* Only a kernel's control flow is measured, so whatever cannot steer it need not run. That is nearly all of a
 * GEMM. At first no memory is written. One that is still read once dead code has gone gets its writes back,
 * and so on. */
#include "export/gpu_program.h"

#include "ir/emit.h"
#include "ir/rewrite.h"
#include "pass/pass.h"

static uint32_t memory_of(const Module *module, const Inst *inst)
{
    return inst->op == OP_matrix_load || inst->op == OP_matrix_store
               ? module->compute.matrix_forms.items[inst->imm].memory
               : ACCESS_MEMORY(inst->imm);
}

static void drop_write(Rewrite *r, Value at)
{
    const bool *steers = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    bool writes = inst->op == OP_write || inst->op == OP_atomic || inst->op == OP_matrix_store;
    if (!writes || steers[memory_of(r->b->module, inst)]) {
        rewrite_copy(r, at);
    } else if (inst->op == OP_atomic) {
        Value operands[] = {rewrite_operand(r, at, 0), rewrite_operand(r, at, inst->operand_count - 1)};
        r->map[at] =
            ir_emit(r->b, OP_read, inst->type, ACCESS_IMM(ACCESS_MEMORY(inst->imm), 4, 0), operands, 2);
    }
}

/* Returns whether it found any that were not known. */
static bool find_read_memories(const Module *module, bool *steers)
{
    const Function *function = module_entry(module);
    bool found = false;
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op == OP_read || inst->op == OP_matrix_load) {
            found |= !steers[memory_of(module, inst)];
            steers[memory_of(module, inst)] = true;
        }
    }
    return found;
}

Module *slice_control_flow(const Module *module)
{
    Arena arena = {0};
    bool *steers = arena_array(&arena, bool, module->compute.memories.count);
    Module *slice = NULL;
    do {
        module_destroy(slice);
        slice = module_clone(module);
        rewrite_function(slice, &slice->functions.items[slice->functions.count - 1], drop_write, steers);
        pass_simplify(slice);
    } while (find_read_memories(slice, steers));
    arena_free(&arena);
    return slice;
}
