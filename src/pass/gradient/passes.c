/* The lists of passes for a gradient's programs. The CPU's list then takes each as it would any shader. */
#include "pass/gradient/steps.h"

#include "pass/runner.h"

#include <math.h>

/* A reverse is several times the size of its code, so the limits are below the CPU's. An unrolled loop needs
 * no tape, and an array that has become selects needs no snapshots. */
static const SpecializeLimits limits = {
    .inline_budget = 2000,
    .unroll = {.any_loop = 300, .rewarding_loop = 1000, .total_growth = 2000},
    .selects = {.with_uniform_index = 8, .with_varying_index = 16, .spares_tables = true},
};
enum { MAX_INLINE_READS = 16 };

Value emit_point_field(Builder *b, PointField field)
{
    Value lane = ir_iadd(b, ir_ftos(b, 1), ir_imul(b, ir_ftos(b, 2), ir_int(b, POINTS_ACROSS)));
    Value index = ir_iadd(b, lane, ir_int(b, field * POINT_STRIDE));
    return ir_emit(b, OP_word, TYPE_F, b->module->samplers.count - 1, &index, 1);
}

static const uint8_t entry_types[ENTRY_RESULTS] = {TYPE_F, TYPE_F, TYPE_F, TYPE_F, TYPE_B};

/* Makes the entry's colour that which the target will hold. One that it does not know is a NaN. */
static void finish_colors(Module *module, const GradientRequest *request)
{
    Arena arena = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, &arena);
    Value *results = rewrite_body(&r);
    for (uint32_t i = 0; i < 4; i++) {
        if (request->state.format == PIXELS_RGBA8)
            results[i] = ir_clamp(&b, results[i], ir_float(&b, 0), ir_float(&b, 1));
        results[i] = ir_select(&b, results[ENTRY_DISCARDED], ir_float(&b, request->keeps_discarded ? NAN : 0),
                               results[i]);
    }
    if (request->state.opaque)
        results[3] = ir_float(&b, 1);
    results[ENTRY_DISCARDED] = ir_bool(&b, false);
    replace_entry(module, builder_finish(&b, results, entry_types, ENTRY_RESULTS));
    arena_free(&arena);
}

/* The shader's rounding is chosen by now, and must not be chosen again: a hash would give another picture. */
static void keep_rounding(Rewrite *r, Value at)
{
    r->b->flags = INST_EXACT;
    rewrite_copy(r, at);
}

bool gradient_prepare(Module *module, const GradientRequest *request, const ShoalOptions *options,
                      ShoalError *error)
{
    module->is_precise = options->precise;
    Runner runner = runner_start("gradient", module, options, error);
    RUN_PASS(&runner, "fix-meaning", pass_fix_meaning(module), finish_colors(module, request));
    RUN_PASS(&runner, "specialize", pass_trim_calls(module), pass_specialize(module, limits),
             pass_trim_calls(module), pass_use_reciprocals(module),
             rewrite_module(module, keep_rounding, NULL));
    return !error->failed;
}

void gradient_note_inputs(const Module *module, bool *is_read_word, bool *is_read_sampler)
{
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            const Inst *inst = ir_inst(function, at);
            if (inst->op == OP_uniform) {
                WordRange words = ir_uniform_words(module, function, ir_operands(function, at)[0]);
                for (uint32_t word = words.first; word < words.end; word++)
                    is_read_word[word] = true;
            } else if (inst->op == OP_sample && SAMPLE_FORM(inst->imm) != SAMPLE_SIZE) {
                uint32_t known;
                bool is_known = ir_is_const(function, ir_operands(function, at)[SAMPLE_SAMPLER], &known);
                for (uint32_t j = 0; j < module->samplers.count; j++)
                    is_read_sampler[j] |= !is_known || j == known;
            }
        }
    }
}

/* A derivative cannot follow a float through its bits, so the lowering keeps to float arithmetic. */
static void lower_textures(Module *module, const GradientRequest *request)
{
    pass_share_reads(module, MAX_INLINE_READS);
    module->lacks_bit_casts = true;
    pass_lower_textures(module, request->state.samplers);
    module->lacks_bit_casts = false;
    pass_make_values(module);
    /* A clone shares the list, and a full list is copied when it grows. */
    module->samplers.capacity = module->samplers.count;
    list_push(&module->arena, &module->samplers, (Sampler){.name = "points"});
}

static void draw_points(Module *module)
{
    Arena arena = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, &arena);
    r.map[1] = emit_point_field(&b, POINT_X);
    r.map[2] = emit_point_field(&b, POINT_Y);
    replace_entry(module, rewrite_finish_function(&r));
    arena_free(&arena);
}

bool gradient_make(Module *module, GradientProgram program, const GradientRequest *request,
                   const ShoalOptions *options, bool *is_empty, ShoalError *error)
{
    Runner runner = runner_start("gradient", module, options, error);
    *is_empty = false;
    if (program == GRADIENT_EDGES)
        RUN_PASS(&runner, "edges", *is_empty = !pass_measure_edges(module, request), pass_make_values(module),
                 pass_trim_calls(module));
    if (!*is_empty)
        RUN_PASS(&runner, "textures", lower_textures(module, request));
    if (program == GRADIENT_COLORS)
        RUN_PASS(&runner, "points", draw_points(module));
    else if (!*is_empty)
        RUN_PASS(&runner, "reverse",
                 *is_empty = !pass_reverse(module, request, program == GRADIENT_EDGES ? POINT_STEP : 0),
                 pass_simplify(module));
    return !error->failed;
}
