/* A listing is LLVM's own code where it has a back end for the machine. Elsewhere each op of the lowered IR
 * is guessed to be a few instructions of one kind, and the registers to be the most values that are live at
 * once. Either way, the longest chain of dependent ops in each segment says how long a lone wave would wait.
 */
#include "analyze/listing.h"

#include "ir/regions.h"
#include "os/cancel.h"
#include "pass/rates.h"

#include <math.h>

/* Intel's compiler predicates an `if` up to this cost, so that both arms always run. */
enum { PREDICATED_COST = 10, INTEGER_DIVIDE_INSTRUCTIONS = 13, PRECISE_DIVIDE_INSTRUCTIONS = 8 };

typedef struct {
    GpuWork work;
    uint32_t count;
} Guess;

static GpuWork kind_of_access(const Module *module, uint32_t memory)
{
    return module->compute.memories.items[memory].kind == MEMORY_SHARED ? WORK_LOCAL : WORK_MEMORY;
}

static Guess guess(const Module *module, const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    switch (inst->op) {
    case OP_const:
    case OP_param:
    case OP_result:
    case OP_block:
    case OP_loop:
    case OP_fneg:
    case OP_fabs:
    case OP_asint:
    case OP_asfloat:
    case OP_builtin:
    case OP_extent:
    case OP_not: return (Guess){WORK_FLOAT, 0};
    case OP_uniform:
        return (Guess){WORK_MEMORY, ir_inst(function, ir_operands(function, at)[0])->op != OP_const};
    case OP_fadd:
    case OP_fsub:
    case OP_fmul:
    case OP_fma:
    case OP_ddx:
    case OP_ddy: return (Guess){WORK_FLOAT, 1};
    case OP_sin:
    case OP_cos:
    case OP_exp2:
    case OP_log2: return (Guess){WORK_TRANSCENDENTAL, 1};
    case OP_fdiv:
    case OP_sqrt:
        return module->is_precise ? (Guess){WORK_OTHER, PRECISE_DIVIDE_INSTRUCTIONS}
                                  : (Guess){WORK_TRANSCENDENTAL, 1};
    case OP_sdiv:
    case OP_udiv:
    case OP_srem:
    case OP_urem: return (Guess){WORK_OTHER, INTEGER_DIVIDE_INSTRUCTIONS};
    case OP_imul: return (Guess){WORK_INTEGER_MULTIPLY, 1};
    case OP_stof:
    case OP_utof:
    case OP_ftos:
    case OP_ftou: return (Guess){WORK_CONVERT, 1};
    case OP_sample: return (Guess){WORK_TEXTURE, 1};
    case OP_table:
    case OP_word:
    case OP_load:
    case OP_store: return (Guess){WORK_MEMORY, 1};
    case OP_fetch:
    case OP_read:
    case OP_write:
    case OP_atomic: return (Guess){kind_of_access(module, ACCESS_MEMORY(inst->imm)), 1};
    case OP_matrix_load:
        return (Guess){kind_of_access(module, module->compute.matrix_forms.items[inst->imm].memory), 1};
    case OP_matrix_mad: return (Guess){WORK_MATRIX, 1};
    case OP_barrier: return (Guess){WORK_BRANCH, inst->imm == BARRIER_GROUP};
    case OP_if: return (Guess){WORK_BRANCH, 1};
    case OP_end:
        return (Guess){WORK_BRANCH,
                       ir_inst(function, inst->imm)->op == OP_loop && !(inst->flags & INST_UNREACHED)};
    case OP_else:
    case OP_exit: return (Guess){WORK_BRANCH, 0};
    default: return (Guess){WORK_OTHER, 1};
    }
}

static bool is_predicated(const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    if (inst->op != OP_if || inst->imm - at > 4 * PREDICATED_COST ||
        ir_cost(function, at, inst->imm) > PREDICATED_COST)
        return false;
    for (Value inner = at; inner < inst->imm; inner++)
        if (ir_inst(function, inner)->op == OP_exit || ir_inst(function, inner)->op == OP_loop)
            return false;
    return true;
}

/* The arms of a predicated `if` join the block before them, and are marked as running whenever it does. */
static void guess_instructions(const Module *module, const GpuTarget *target, Arena *arena, GpuCode *code)
{
    UnitForms forms = matrix_forms(&target->matrix_unit, arena);
    const Function *function = module_entry(module);
    Value predicated_until = 0;
    list_push(arena, &code->blocks, (GpuBlock){0});
    for (Value at = 1; at < function->insts.count; at++) {
        GpuBlock *block = &code->blocks.items[code->blocks.count - 1];
        if (at > predicated_until && is_predicated(function, at)) {
            predicated_until = ir_inst(function, at)->imm;
            block->place = ir_inst(function, at)->place;
        }
        Guess made = guess(module, function, at);
        const Inst *inst = ir_inst(function, at);
        GpuInstruction instruction = {made.work, inst->place, .words = 1};
        if (made.work == WORK_MATRIX)
            instruction.form =
                (uint8_t)(gpu_find_instruction(&forms, &module->compute.matrix_forms.items[inst->imm]) -
                          forms.items);
        for (uint32_t i = 0; i < made.count && (made.work != WORK_BRANCH || at > predicated_until);
             i++, block->count++)
            list_push(arena, &code->instructions, instruction);
        if (at > predicated_until && ir_has(function, at, OPENS | CLOSES))
            list_push(arena, &code->blocks, (GpuBlock){.first = code->instructions.count});
    }
    if (module_is_compute(module))
        return;
    list_push(arena, &code->instructions, (GpuInstruction){.work = WORK_MEMORY});
    code->blocks.items[code->blocks.count - 1].count++;
}

/* The most varying values that are needed at once. One that a loop takes from outside lives to its end. */
static uint32_t peak_live_values(const Module *module, Arena *arena)
{
    const Function *function = module_entry(module);
    const FunctionRates *rates = &rates_of(module, arena).functions[module->functions.count - 1];
    uint32_t count = function->insts.count, live = 0, peak = 1;
    Value *last_use = arena_array(arena, Value, count);
    for (Value at = 0; at < count; at++)
        for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++) {
            Value operand = ir_operands(function, at)[i], until = at;
            for (Value region = rates->regions.parent[at]; region > operand;
                 region = rates->regions.parent[region])
                until = ir_inst(function, region)->op == OP_loop ? ir_inst(function, region)->imm : until;
            last_use[operand] = until > last_use[operand] ? until : last_use[operand];
        }
    uint32_t *deaths = arena_array(arena, uint32_t, count);
    for (Value at = 0; at < count; at++) {
        live -= deaths[at];
        if (last_use[at] > at && rates->is_varying[at] && ir_inst(function, at)->type != TYPE_B) {
            live++;
            deaths[last_use[at]]++;
        }
        peak = live > peak ? live : peak;
    }
    return peak;
}

static Dependences *find_dependences(const GpuProgram *program, const Module *module, Arena *arena)
{
    const Function *function = module_entry(module);
    Dependences *segments = arena_array(arena, Dependences, program->segments.count);
    Dependences *chains = arena_array(arena, Dependences, function->insts.count);
    for (Value at = 0; at < function->insts.count; at++) {
        const Inst *inst = ir_inst(function, at);
        uint32_t segment = program->segment_of[inst->place];
        Dependences *chain = &chains[at];
        if (inst->op == OP_result && ir_inst(function, inst->imm)->op == OP_sample)
            *chain = chains[inst->imm];
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            if (program->segment_of[ir_inst(function, operand)->place] != segment)
                continue;
            chain->depth = fmax(chain->depth, chains[operand].depth);
            chain->read_depth = fmax(chain->read_depth, chains[operand].read_depth);
        }
        Guess made = guess(module, function, at);
        uint32_t operations = made.work < WORK_SCALAR ? made.count : 0;
        chain->depth += operations;
        chain->read_depth += made.work >= WORK_TEXTURE ? made.count : 0;
        segments[segment].operations += operations;
        segments[segment].depth = fmax(segments[segment].depth, chain->depth);
        segments[segment].read_depth = fmax(segments[segment].read_depth, chain->read_depth);
    }
    return segments;
}

static void compile(Listing *listing, const GpuProgram *program, const Module *module,
                    const GpuTarget *target, const atomic_int *cancel)
{
    Arena *arena = &listing->arena;
    ShoalError error = {0};
    bool is_possible =
        !module_is_compute(module) || ((module->compute.subgroup_size == target->wave ||
                                        fail(&error, "its subgroups are not the machine's waves")) &&
                                       gpu_check_kernel(module, target, program->source_place, &error));
    listing->is_compiled =
        is_possible && gpu_compile(module, target, program->samplers, cancel, arena, &listing->code, &error);
    listing->has_counted_registers =
        listing->is_compiled && (target->architecture != GPU_NVPTX ||
                                 gpu_count_ptx_registers(target, cancel, arena, &listing->code, &error));
    if (error.failed)
        listing->note = arena_format(arena, "%s are estimated from the IR: %s",
                                     listing->is_compiled ? "registers" : "instructions", error.message);
}

/* Only AMD's assembly states its local memory. */
static void describe_group(Listing *listing, const Module *module, const char *note)
{
    const Function *function = module_entry(module);
    listing->matrix_note = note ? arena_strdup(&listing->arena, note) : NULL;
    listing->group_size = compute_invocations(&module->compute);
    if (!listing->code.local_bytes)
        listing->code.local_bytes = compute_shared_bytes(&module->compute);
    for (Value at = 0; at < function->insts.count; at++)
        listing->has_barrier |=
            ir_inst(function, at)->op == OP_barrier && ir_inst(function, at)->imm == BARRIER_GROUP;
}

void listing_make(Listing *listing, const GpuProgram *program, const Machine *machine,
                  const ShoalOptions *options)
{
    GpuTarget target = machine_target(machine);
    target.omits_implicit_gradients = true;
    const char *note;
    Module *module = gpu_program_lower(program, &target, options, &note, &listing->error);
    if (!module)
        return;
    listing->segments = find_dependences(program, module, &listing->arena);
    listing->constancy = find_constancy(gpu_program_function(program), &listing->arena);
    if (target.processor && listing->is_over_budget)
        listing->note =
            "some passes' instructions are estimated from the IR: they are too large to compile for "
            "so many machines at once";
    else if (target.processor)
        compile(listing, program, module, &target, cancel_flag(options->cancel));
    else
        listing->note = "instructions are estimated from the IR: LLVM has no back end for Intel's GPUs";
    if (!listing->is_compiled) {
        listing->code = (GpuCode){0};
        guess_instructions(module, &target, &listing->arena, &listing->code);
    }
    if (module_is_compute(module))
        describe_group(listing, module, note);
    /* A VLIW register holds four values. */
    uint32_t width = target.architecture == GPU_R600 ? 4 : 1;
    if (!listing->has_counted_registers)
        listing->code.registers = (peak_live_values(module, &listing->arena) + width - 1) / width;
    module_destroy(module);
}

bool listing_is_shared(const Machine *a, const Machine *b)
{
    GpuTarget x = machine_target(a), y = machine_target(b);
    return a->family == b->family &&
           strcmp(x.processor ? x.processor : "", y.processor ? y.processor : "") == 0 && x.wave == y.wave &&
           x.has_texture_units == y.has_texture_units && x.has_packed_floats == y.has_packed_floats &&
           x.matrix_unit.generation == y.matrix_unit.generation && x.max_group_size == y.max_group_size &&
           x.max_local_bytes == y.max_local_bytes;
}
