#include "export/gpu_program.h"

#include "ir/eval.h"
#include "ir/regions.h"
#include "ir/rewrite.h"
#include "pass/groups.h"

enum { MAX_INSTRUCTIONS = 400000, TIGHT_LOOP_COST = 128, WIDENED_COST = 768, MAX_TIGHT_TRIPS = 1 << 20 };

/* About what a graphics driver does: no calls, and short loops unrolled. */
static const SpecializeLimits limits = {
    .inline_budget = UINT32_MAX,
    .unroll = {.any_loop = 256, .rewarding_loop = 1500, .total_growth = 3000},
    .selects = {.with_uniform_index = 8, .with_varying_index = 16},
};

/* Arrays of matrices can stay in registers only if the loops over them are unrolled. */
static const UnrollLimits matrix_unrolling = {
    .any_loop = 256, .rewarding_loop = 30000, .total_growth = 60000};

/* The loop's one region, if that is a comparison which only exits; otherwise 0. */
static Value only_test(const Function *function, Value loop)
{
    Value test = 0;
    for (Value at = loop + 1; at < ir_inst(function, loop)->imm; at = ir_skip(function, at)) {
        if (!ir_has(function, at, OPENS))
            continue;
        if (test || ir_inst(function, at)->op != OP_if || ir_skip(function, at) != at + 4)
            return 0;
        test = at;
    }
    Value condition = test ? ir_operands(function, test)[0] : 0;
    if (ir_inst(function, condition)->op == OP_not)
        condition = ir_operands(function, condition)[0];
    Op op = ir_inst(function, condition)->op;
    return op >= OP_feq && op <= OP_ult ? test : 0;
}

/* A divisor of the trips if one is nearly as large as what fits, since that leaves no trips over. */
static uint32_t choose_copies(uint32_t trips, uint32_t cost)
{
    uint32_t most = trips < WIDENED_COST / cost ? trips : WIDENED_COST / cost, divisor = most;
    while (trips % divisor)
        divisor--;
    return 2 * divisor >= most ? divisor : most;
}

static void copy_body(Rewrite *r, Value loop, Value omitted)
{
    const Inst *inst = ir_inst(r->from, loop);
    for (Value body = loop + 1 + inst->operand_count; body < inst->imm; body = ir_skip(r->from, body))
        if (body != omitted)
            rewrite_inst(r, body);
}

/* Gives the loop's parameters the operands of `from`, which is the loop or its end. */
static void bind_parameters(Rewrite *r, Value loop, Value from)
{
    uint32_t count = ir_inst(r->from, loop)->operand_count;
    memcpy(r->map + loop + 1, rewrite_operands(r, from, 0), count * sizeof *r->map);
}

/* Whether all that comes before the test is its comparison, as in a `for` loop. */
static bool tests_first(const Function *function, Value loop, Value test)
{
    for (Value at = loop + 1; at < test; at++) {
        Op op = ir_inst(function, at)->op;
        if (op != OP_param && op != OP_const && op != OP_not && (op < OP_feq || op > OP_ult))
            return false;
    }
    return true;
}

/* Makes the next trip's test at the end of this one, which saves a GPU a branch and a copy of each value. */
static void test_next_trip(Rewrite *r, Value loop, Value test)
{
    const Inst *inst = ir_inst(r->from, loop);
    bind_parameters(r, loop, inst->imm);
    for (Value at = loop + 1 + inst->operand_count; at <= test; at++)
        rewrite_inst(r, at);
    Value *next = arena_array(r->arena, Value, inst->operand_count);
    memcpy(next, r->map + loop + 1, inst->operand_count * sizeof *next);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        r->map[ir_operands(r->from, inst->imm)[i]] = next[i];
}

/* A tight loop with a fixed count gets several copies of its body for each test. The trips that are left over
 * run before it. */
static void widen_loop(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Value test = inst->op == OP_loop ? only_test(r->from, at) : 0;
    uint32_t cost = test ? ir_cost(r->from, at, inst->imm) : UINT32_MAX;
    bool is_plain = cost <= WIDENED_COST / 2 && cost <= inst->imm - at; /* no op in it costs much */
    uint32_t starts = cost <= TIGHT_LOOP_COST || is_plain ? loop_trip_bound(r->from, at, MAX_TIGHT_TRIPS) : 0;
    uint32_t copies = starts > 1 ? choose_copies(starts - 1, cost) : 0;
    if (copies < 2) {
        rewrite_copy(r, at);
        return;
    }
    bind_parameters(r, at, at);
    for (uint32_t trip = 0; trip < (starts - 1) % copies; trip++) {
        copy_body(r, at, test);
        bind_parameters(r, at, inst->imm);
    }
    r->map[at] = ir_loop(r->b, r->map + at + 1, inst->operand_count);
    rewrite_map_followers(r, at, inst->operand_count, r->map[at] + 1);
    bool tests_last = tests_first(r->from, at, test);
    copy_body(r, at, tests_last ? test : 0);
    for (uint32_t copy = 1; copy < copies; copy++) {
        bind_parameters(r, at, inst->imm);
        copy_body(r, at, test);
    }
    if (tests_last)
        test_next_trip(r, at, test);
    rewrite_end(r, inst->imm);
}

/* The `if` that only leaves the loop, when nothing but its comparison comes before it; otherwise 0. */
static Value leading_test(const Function *function, Value loop)
{
    Value test = loop + 1, end = ir_inst(function, loop)->imm;
    while (test < end && !ir_has(function, test, OPENS))
        test++;
    bool is_exit = ir_inst(function, test)->op == OP_if && ir_skip(function, test) == test + 4;
    return is_exit && tests_first(function, loop, test) && !(ir_inst(function, end)->flags & INST_UNREACHED)
               ? test
               : 0;
}

static void copy_test(Rewrite *r, Value loop, Value test)
{
    for (Value at = loop + 1 + ir_inst(r->from, loop)->operand_count; at <= test; at++)
        rewrite_inst(r, at);
}

/* A loop that tests at its top keeps two copies of what it carries, and tiles of sums have no room for that.
 */
static void rotate_loop(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Value test = inst->op == OP_loop ? leading_test(r->from, at) : 0;
    if (!test) {
        rewrite_copy(r, at);
        return;
    }
    uint32_t count = inst->operand_count, results = ir_result_count(r->from, inst->imm);
    r->map[at] = ir_block(r->b);
    bind_parameters(r, at, at);
    copy_test(r, at, test);
    rewrite_map_followers(r, at, count, ir_loop(r->b, r->map + at + 1, count) + 1);
    copy_body(r, at, test);
    bind_parameters(r, at, inst->imm);
    copy_test(r, at, test);
    ir_end(r->b, r->map + at + 1, count, NULL, 0);
    Value first = ir_end(r->b, NULL, 0, follower_types(r->from, inst->imm, results, 0, r->arena), results);
    rewrite_map_followers(r, inst->imm, results, first);
}

static bool optimize(Module *module, ShoalError *error)
{
    pass_fix_meaning(module);
    if (module_inlined_size(module) > MAX_INSTRUCTIONS)
        return fail_at(
            error, &module->source, 0,
            "the shader is too large for a GPU: the limit is %d operations with every call inlined",
            MAX_INSTRUCTIONS);
    SpecializeLimits chosen = limits;
    if (module->compute.matrix_forms.count)
        chosen.unroll = matrix_unrolling;
    pass_specialize(module, chosen);
    if (!module->is_precise)
        pass_multiply_out_powers(module);
    pass_hoist_loops(module);
    pass_simplify(module);
    rewrite_function(module, &module->functions.items[module->functions.count - 1], widen_loop, NULL);
    if (module->compute.matrix_forms.count)
        rewrite_function(module, &module->functions.items[module->functions.count - 1], rotate_loop, NULL);
    pass_simplify(module);
    return ir_verify(module, error);
}

double gpu_program_flops(const GpuProgram *kernel, Value at)
{
    const Compute *compute = &kernel->module->compute;
    const Inst *inst = ir_inst(gpu_program_function(kernel), at);
    if (inst->op == OP_matrix_mad) {
        const MatrixForm *form = &compute->matrix_forms.items[inst->imm];
        return 2.0 * form->rows * form->columns * form->depth / compute->matrix_lanes;
    }
    Op op = inst->op == OP_wide && inst->imm < WIDE_FROM_FLOAT ? inst->imm : inst->op;
    bool is_one = op == OP_fadd || op == OP_fsub || op == OP_fmul || op == OP_fdiv || op == OP_sqrt ||
                  ir_ops[op].traits & MATH;
    return op == OP_fma ? 2 : is_one;
}

static void cut_segments(GpuProgram *kernel, Arena *arena)
{
    Function *function = module_entry(kernel->module);
    kernel->segment_of = arena_array(arena, uint32_t, function->insts.count);
    kernel->source_place = arena_array(arena, uint32_t, function->insts.count);
    list_push(arena, &kernel->segments, (Segment){0});
    for (Value at = 1; at < function->insts.count; at++) {
        Inst *inst = &function->insts.items[at];
        Segment *segment = &kernel->segments.items[kernel->segments.count - 1];
        kernel->segment_of[at] = kernel->segments.count - 1;
        kernel->source_place[at] = inst->place;
        inst->place = at;
        segment->cost += ir_ops[inst->op].cost;
        segment->flops += gpu_program_flops(kernel, at);
        if (ir_has(function, at, OPENS | CLOSES) && inst->op != OP_block)
            list_push(arena, &kernel->segments, (Segment){.start = at});
    }
    function->insts.items[0].place = 0;
    /* A shader's first parameter makes no code, and neither does a compute kernel's end, so the place is
     * free. */
    kernel->rare_place = module_is_compute(kernel->module) ? function->insts.count - 1 : 1;
    if (module_is_compute(kernel->module))
        function->insts.items[kernel->rare_place].place = kernel->source_place[kernel->rare_place] = 0;
    kernel->segment_of[kernel->rare_place] = kernel->segments.count;
    list_push(arena, &kernel->segments, (Segment){0});
    /* Nor does a product's first result, whose place is for the loop that the product may become. */
    for (Value at = 1; at < function->insts.count; at++)
        if (ir_inst(function, at)->op == OP_matrix_mad) {
            kernel->source_place[at + 1] = kernel->source_place[at];
            kernel->segment_of[at + 1] = kernel->segments.count;
            list_push(arena, &kernel->segments, (Segment){0});
        }
}

bool gpu_program_prepare(GpuProgram *kernel, const Module *module, const SamplerState *samplers, bool precise,
                         Arena *arena, ShoalError *error)
{
    *kernel = (GpuProgram){.module = module_clone(module), .samplers = samplers};
    kernel->module->is_precise = precise;
    kernel->module->has_fma = true;
    FloatMode float_mode = float_mode_enter();
    bool ok = optimize(kernel->module, error);
    float_mode_leave(float_mode);
    if (ok)
        cut_segments(kernel, arena);
    return ok;
}

/* The only branch in the maths functions is that of precise sines, for arguments beyond 100,000. The only one
 * in a matrix's load is for a matrix that is cut short or misaligned. */
static void mark_rare_code(const GpuProgram *kernel, Function *lowered)
{
    for (Value at = 0; at < lowered->insts.count; at++) {
        Op origin = ir_inst(gpu_program_function(kernel), ir_inst(lowered, at)->place)->op;
        if (ir_inst(lowered, at)->op != OP_if || !(ir_ops[origin].traits & MATH || origin == OP_matrix_load))
            continue;
        for (Value inner = at + 1, end = ir_else_of(lowered, at); inner < end; inner++)
            lowered->insts.items[inner].place = kernel->rare_place;
    }
}

static void mark_product_loops(const GpuProgram *kernel, Function *lowered)
{
    for (Value at = 0; at < lowered->insts.count; at++) {
        const Inst *inst = ir_inst(lowered, at);
        if (inst->op != OP_loop || ir_inst(gpu_program_function(kernel), inst->place)->op != OP_matrix_mad)
            continue;
        for (Value inner = at + 1; inner < inst->imm; inner++)
            lowered->insts.items[inner].place = inst->place + 1;
    }
}

Module *gpu_program_lower(const GpuProgram *kernel, const GpuTarget *target, bool precise, const char **note)
{
    Module *module = module_clone(kernel->module);
    module->is_precise = precise;
    FloatMode float_mode = float_mode_enter();
    *note = gpu_lower(module, target, kernel->samplers);
    float_mode_leave(float_mode);
    mark_rare_code(kernel, module_entry(module));
    mark_product_loops(kernel, module_entry(module));
    return module;
}

/* A rewrite has no way into an empty arm, so the traces are spliced into the array. */
static void insert_traces(const GpuProgram *kernel, Function *function)
{
    const Function *from = gpu_program_function(kernel);
    Value *moved = arena_array(&function->arena, Value, from->insts.count);
    uint32_t next = 0;
    function->insts.count = 0;
    for (Value at = 0; at < from->insts.count; at++) {
        const Inst *inst = ir_inst(from, at);
        if (at && kernel->segment_of[at] == next && inst->op != OP_param && inst->op != OP_result)
            list_push(&function->arena, &function->insts, (Inst){.op = OP_trace, .imm = next++});
        moved[at] = function->insts.count;
        list_push(&function->arena, &function->insts, *inst);
    }
    for (Value at = 0; at < from->insts.count; at++) {
        Inst *inst = &function->insts.items[moved[at]];
        if (inst->op >= OP_if)
            inst->imm = moved[inst->imm];
        for (uint32_t i = 0; i < inst->operand_count; i++)
            function->operands.items[inst->first_operand + i] = moved[ir_operands(from, at)[i]];
    }
}

Module *gpu_program_instrument(const GpuProgram *kernel)
{
    Module *module = module_clone(kernel->module);
    insert_traces(kernel, module_entry(module));
    FloatMode float_mode = float_mode_enter();
    if (module_is_compute(module)) {
        Module *whole = module;
        module = slice_control_flow(whole);
        module_destroy(whole);
        pass_lower_matrices(module, NULL, NULL);
    } else {
        pass_lower_textures(module, kernel->samplers);
    }
    pass_lower_math(module);
    float_mode_leave(float_mode);
    return module;
}
