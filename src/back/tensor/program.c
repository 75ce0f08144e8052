#include "back/tensor/program.h"

#include "ir/regions.h"

void tensor_program_free(TensorProgram *program)
{
    for (uint32_t i = 0; i < program->passes.count; i++) {
        module_destroy(program->passes.items[i].module);
        module_destroy(program->passes.items[i].order);
    }
    arena_free(&program->arena);
}

uint32_t tensor_input_size(const TensorInput *input)
{
    uint32_t size = 1;
    for (uint32_t i = 0; i < input->rank; i++)
        size *= input->shape[i];
    return size;
}

Value tensor_loop_test(const Function *function, Value loop)
{
    Value at = loop + 1;
    while (ir_inst(function, at)->op != OP_if)
        at = ir_skip(function, at);
    return at;
}

bool tensor_check_loops(const Module *module, ShoalError *error)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++)
            if (ir_inst(function, at)->op == OP_loop && !loop_next_exit(function, at, at))
                return fail_at(of_kind(UNSUPPORTED, error), &module->source, ir_inst(function, at)->place,
                               "this loop never ends");
    }
    return true;
}

bool tensor_fail_size(const TensorProgram *program, const TensorDraw *pass, ShoalError *error)
{
    const char *cause = pass->largest_loop ? "unrolling this loop" : "with its functions inlined, the shader";
    return fail_at(of_kind(LIMIT, error), &pass->module->source, pass->largest_loop,
                   "%s would exceed the limit of %u nodes, which ShoalTensorOptions.max_nodes sets", cause,
                   program->options.max_nodes);
}
