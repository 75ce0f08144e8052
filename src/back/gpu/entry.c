/* The entry point around the shader, and its regions as branches and phis. The code says what one lane does;
 * LLVM finds what is uniform and adds the masks. */
#include "back/gpu/writer.h"

uint32_t gpu_group_size(const GpuTarget *target)
{
    return target->architecture == GPU_NVPTX ? 128 : 64;
}

static Value *find_blocks(const Function *function, Arena *arena)
{
    Value *block_of = arena_array(arena, Value, function->insts.count), block = 0;
    for (Value at = 0; at < function->insts.count; at++) {
        block_of[at] = block;
        if (ir_has(function, at, OPENS | CLOSES) && ir_inst(function, at)->op != OP_block)
            block = at;
    }
    return block_of;
}

static void write_incoming(LlvmWriter *w, Value source, uint32_t index, bool is_first)
{
    text_print(&w->body, "%s[%s, %%b%u]", is_first ? "" : ", ", writer_operand(w, source, index),
               w->block_of[source]);
}

static void start_phi(LlvmWriter *w, Value at)
{
    text_print(&w->body, "  %%v%u = phi %s ", at, writer_type(ir_inst(w->function, at)->type));
}

static void open_loop(LlvmWriter *w, Value loop)
{
    const Inst *inst = ir_inst(w->function, loop);
    write_effect(w, "br label %%b%u", loop);
    text_print(&w->body, "b%u:\n", loop);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        start_phi(w, loop + 1 + i);
        write_incoming(w, loop, i, true);
        if (!(ir_inst(w->function, inst->imm)->flags & INST_UNREACHED))
            write_incoming(w, inst->imm, i, false);
        text_print(&w->body, "\n");
    }
}

static void write_results(LlvmWriter *w, Value opener, Value end)
{
    Value first = w->regions.first_arrival[opener];
    text_print(&w->body, "b%u:\n", end);
    for (uint32_t i = 0, count = ir_result_count(w->function, end); i < count; i++) {
        start_phi(w, end + 1 + i);
        for (Value arrival = first; arrival; arrival = w->regions.next_arrival[arrival])
            write_incoming(w, arrival, i, arrival == first);
        text_print(&w->body, "\n");
    }
}

/* An exit, else or end. */
static void leave_arm(LlvmWriter *w, Value at)
{
    const Inst *inst = ir_inst(w->function, at);
    if (!(inst->flags & INST_UNREACHED))
        write_effect(w, "br label %%b%u", operands_destination(w->function, at));
    if (inst->op == OP_else)
        text_print(&w->body, "b%u:\n", at);
    else if (inst->op == OP_end && w->regions.first_arrival[inst->imm])
        write_results(w, inst->imm, at);
}

static void write_inst(LlvmWriter *w, Value at)
{
    w->place = ir_inst(w->function, at)->place;
    switch (ir_inst(w->function, at)->op) {
    case OP_const:
    case OP_param:
    case OP_result:
    case OP_block: break;
    case OP_if:
        write_effect(w, "br i1 %s, label %%b%u, label %%b%u", writer_operand(w, at, 0), at,
                     ir_else_of(w->function, at));
        text_print(&w->body, "b%u:\n", at);
        break;
    case OP_loop: open_loop(w, at); break;
    case OP_exit:
    case OP_else:
    case OP_end: leave_arm(w, at); break;
    case OP_uniform:
    case OP_table:
    case OP_word:
    case OP_load:
    case OP_store:
    case OP_clear: write_memory(w, at); break;
    case OP_sample: write_sample(w, at); break;
    case OP_tohalf:
    case OP_fromhalf: write_arithmetic(w, at); break;
    default: (ir_has(w->function, at, COMPUTE_ONLY) ? write_compute : write_arithmetic)(w, at);
    }
}

/* From its lowest bit, a lane's number holds x0 y0 x1 x2 y1 y2 y3. */
static const char *write_coordinate(LlvmWriter *w, uint32_t axis)
{
    const char *group = write_call(w, "i32", axis ? w->names->group_y : w->names->group_x, "%s", "");
    const char *origin = write_value(w, "mul i32 %s, %u", group, axis ? gpu_group_size(w->target) / 8 : 8);
    const char *low = write_value(w, "and i32 %s, 1", write_value(w, "lshr i32 %%lane, %u", axis));
    const char *high =
        write_value(w, "and i32 %s, %u", write_value(w, "lshr i32 %%lane, %u", axis ? 3 : 1), axis ? 14 : 6);
    const char *whole = write_value(w, "add i32 %s, %s", origin, write_value(w, "or i32 %s, %s", low, high));
    write_result(w, 1 + axis,
                 write_value(w, "fadd float %s, 0.5", write_value(w, "sitofp i32 %s to float", whole)));
    return whole;
}

static void write_pixel(LlvmWriter *w, const char *index)
{
    Value first = ir_first_return(w->function);
    write_effect(w, "br i1 %%v%u, label %%done, label %%keep", first + ENTRY_DISCARDED);
    text_print(&w->body, "keep:\n");
    const char *color = "poison";
    for (uint32_t i = 0; i < 4; i++)
        color = write_value(w, "insertelement <4 x float> %s, float %%v%u, i32 %u", color, first + i, i);
    write_effect(w, "store <4 x float> %s, ptr addrspace(1) %s", color,
                 write_value(w, "getelementptr <4 x float>, ptr addrspace(1) %%pixels, i32 %s", index));
    text_print(&w->body, "  br label %%done\ndone:\n  ret void\n");
}

static const char *write_group(LlvmWriter *w)
{
    write_variables(w);
    w->rates = &rates_of(w->module, w->arena).functions[0];
    w->forms = matrix_forms(&w->target->matrix_unit, w->arena);
    uint32_t mask = 0;
    while (mask < compute_invocations(&w->module->compute) - 1)
        mask = 2 * mask + 1;
    write_effect(w, "%%lane = and i32 %s, %u", write_call(w, "i32", w->names->lane, "%s", ""), mask);
    for (Value at = 0; at < w->function->insts.count; at++)
        write_inst(w, at);
    if (w->regions.first_arrival[0])
        write_effect(w, "ret void");
    return finish_compute(w);
}

const char *gpu_write_llvm(const Module *module, const GpuTarget *target, const SamplerState *samplers,
                           Arena *arena)
{
    const Function *function = module_entry(module);
    LlvmWriter w = writer_start(target, arena);
    const TargetNames *names = w.names;
    w.module = module;
    w.function = function;
    w.samplers = samplers;
    w.regions = regions_of(function, arena);
    w.block_of = find_blocks(function, arena);
    w.partner = arena_array(arena, Value, function->insts.count);
    if (module_is_compute(module))
        return write_group(&w);
    w.place = GPU_RASTER_PLACE;
    write_effect(&w, "%%lane = and i32 %s, %u", write_call(&w, "i32", names->lane, "%s", ""),
                 gpu_group_size(target) - 1);
    const char *x = write_coordinate(&w, 0), *y = write_coordinate(&w, 1);
    const char *index = write_value(&w, "add i32 %s, %s", write_value(&w, "mul i32 %s, %%stride", y), x);
    uint32_t scratch_words = count_scratch_words(&w);
    if (scratch_words)
        w.scratch = write_value(&w, "getelementptr [%u x i32], ptr addrspace(1) %%scratch, i32 %s",
                                scratch_words, index);
    write_variables(&w);
    for (Value at = 0; at < function->insts.count; at++)
        write_inst(&w, at);
    if (w.regions.first_arrival[0])
        write_pixel(&w, index);
    const char *parameters = arena_format(arena,
                                          "ptr addrspace(1) noalias %%pixels, %s noalias %%uniforms, "
                                          "%s noalias %%textures, i32 %%stride%s",
                                          names->arguments, names->arguments,
                                          w.scratch ? ", ptr addrspace(1) noalias %scratch" : "");
    return writer_finish(&w, "shade", parameters, gpu_group_size(target),
                         "\"amdgpu-no-workgroup-id-z\" \"amdgpu-no-agpr\"");
}
