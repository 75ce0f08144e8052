/* The list of passes from a shader to the form that program.h describes. The sizes of the picture and of
 * every texture become constants early, since loops may count up to them. */
#include "back/tensor/steps.h"

#include "ir/emit.h"
#include "ir/fold.h"
#include "os/cancel.h"
#include "pass/runner.h"

typedef struct {
    const TensorProgram *program;
    const TensorBinding *binding;
    uint32_t *owners;  /* for each word of uniform memory, its uniform */
    uint32_t *headers; /* for each sampler, a table */
} Binder;

/* Uniforms */

static Type word_type(const Binder *binder, uint32_t word)
{
    return binder->binding->module->uniforms.items[binder->owners[word]].kind == SCALAR_FLOAT ? TYPE_F
                                                                                              : TYPE_I;
}

static bool is_built_in(const Binder *binder, uint32_t word)
{
    return binder->binding->inputs[binder->owners[word]] == TENSOR_NONE;
}

static Value read_word(Builder *b, const Binder *binder, uint32_t word)
{
    uint32_t owner = binder->owners[word];
    if (is_built_in(binder, word))
        return ir_const(b, word_type(binder, word), binder->binding->words[word]);
    Value element = ir_int(b, word - b->module->uniforms.items[owner].offset);
    return ir_emit(b, OP_uniform, word_type(binder, word), binder->binding->inputs[owner], &element, 1);
}

static void build_in_inst(Rewrite *r, Value at)
{
    uint32_t word;
    if (ir_inst(r->from, at)->op == OP_uniform &&
        ir_is_const(r->b->function, rewrite_operand(r, at, 0), &word) && is_built_in(r->pass, word))
        r->map[at] = read_word(r->b, r->pass, word);
    else
        rewrite_copy(r, at);
}

static void bind_input_inst(Rewrite *r, Value at)
{
    const Inst *inst = ir_inst(r->from, at);
    Builder *b = r->b;
    if (inst->op != OP_uniform) {
        rewrite_copy(r, at);
        return;
    }
    Value index = rewrite_operand(r, at, 0), result = 0;
    WordRange words = ir_uniform_words(b->module, b->function, index);
    for (uint32_t word = words.first; word < words.end; word++) {
        if (word_type(r->pass, word) != inst->type)
            continue;
        Value value = read_word(b, r->pass, word);
        result = result ? ir_select(b, ir_ieq(b, index, ir_int(b, word)), value, result) : value;
    }
    r->map[at] = result;
}

/* Textures */

static uint32_t add_header(Module *module, const TensorImage *image)
{
    uint32_t words[TEXTURE_HEADER_WORDS] = {image->width, image->height, image->depth, image->levels};
    uint8_t types[TEXTURE_HEADER_WORDS];
    memset(types, TYPE_I, sizeof types);
    uint32_t *offsets = words + TEXTURE_LEVEL_OFFSETS;
    for (uint32_t i = 0; i + 1 < image->levels; i++) {
        uint32_t width = texture_level_size(image->width, i), height = texture_level_size(image->height, i);
        uint32_t texels = image->kind == TEXTURE_CUBE ? 6 * (width + 2) * (height + 2)
                                                      : width * height * texture_level_size(image->depth, i);
        offsets[i + 1] = offsets[i] + 4 * texels;
    }
    return module_add_table(module, "level_offsets", TEXTURE_LEVEL_OFFSETS + image->levels, types, words);
}

/* Texels are floats, so an integer is part of the header. */
static void bind_image_inst(Rewrite *r, Value at)
{
    const Binder *binder = r->pass;
    const Inst *inst = ir_inst(r->from, at);
    if (inst->op != OP_word)
        rewrite_copy(r, at);
    else if (inst->type == TYPE_I)
        r->map[at] = ir_load(r->b, binder->headers[inst->imm], TYPE_I, rewrite_operand(r, at, 0));
    else
        r->map[at] =
            ir_emit(r->b, OP_word, TYPE_F, binder->binding->images[inst->imm], rewrite_operands(r, at, 0), 1);
}

static bool is_sample_of_unknown(const Function *function, Value at)
{
    return ir_inst(function, at)->op == OP_sample &&
           ir_inst(function, ir_operands(function, at)[SAMPLE_SAMPLER])->op != OP_const;
}

/* A function that is given different samplers would read them all at every call. */
static void inline_sampler_takers(Module *module, Arena *arena)
{
    for (bool found = true; found;) {
        pass_trim_calls(module);
        bool *is_chosen = arena_array(arena, bool, module->functions.count);
        found = false;
        for (uint32_t i = 0; i + 1 < module->functions.count; i++) {
            for (Value at = 0; at < module->functions.items[i]->insts.count; at++)
                is_chosen[i] |= is_sample_of_unknown(module->functions.items[i], at);
            found |= is_chosen[i];
        }
        pass_inline_chosen(module, is_chosen);
    }
}

static const char *name_sample(const Module *module, const Function *function, Value at, Arena *arena)
{
    static const char *const forms[] = {"textureLod", "texture", "texelFetch"};
    const Inst *inst = ir_inst(function, at);
    if (inst->op != OP_sample || SAMPLE_FORM(inst->imm) == SAMPLE_SIZE || is_sample_of_unknown(function, at))
        return NULL;
    uint32_t sampler = ir_inst(function, ir_operands(function, at)[SAMPLE_SAMPLER])->imm;
    if (sampler >= module->samplers.count || module->samplers.items[sampler].kind != SAMPLE_KIND(inst->imm))
        return NULL;
    return arena_format(arena, "%s_%s", forms[SAMPLE_FORM(inst->imm)], module->samplers.items[sampler].name);
}

static void lower_textures(Module *module, Binder *binder, Arena *arena)
{
    inline_sampler_takers(module, arena);
    tensor_outline(module, name_sample);
    pass_trim_calls(module);
    pass_lower_textures(module, binder->binding->samplers);
    binder->headers = arena_array(arena, uint32_t, module->samplers.count);
    for (uint32_t i = 0; i < module->samplers.count; i++)
        if (binder->binding->images[i] != TENSOR_NONE)
            binder->headers[i] =
                add_header(module, &binder->program->images.items[binder->binding->images[i]]);
    rewrite_module(module, bind_image_inst, binder);
}

/* The colour that is stored */

static void finish_color(const TensorProgram *program, const TensorDraw *pass, const TensorBinding *binding,
                         Arena *arena)
{
    static const uint8_t types[] = {TYPE_F, TYPE_F, TYPE_F, TYPE_F, TYPE_F};
    Module *module = pass->module;
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, arena);
    Value *color = rewrite_body(&r), is_discarded = color[ENTRY_DISCARDED];
    b.place = 0;
    Value zero = ir_float(&b, 0), one = ir_float(&b, 1), most = ir_float(&b, UINT8_MAX);
    for (uint32_t i = 0; i < 4; i++) {
        color[i] = ir_select(&b, is_discarded, zero, color[i]);
        if (binding->stores_bytes)
            color[i] = ir_fdiv(&b, ir_round(&b, ir_fmul(&b, ir_clamp(&b, color[i], zero, one), most)), most);
    }
    if (binding->is_opaque)
        color[3] = one;
    color[ENTRY_DISCARDED] = ir_select(&b, is_discarded, one, zero);
    bool keeps_older =
        pass->target != TENSOR_NONE && program->images.items[pass->target].older != TENSOR_NONE;
    replace_entry(module, builder_finish(&b, color, types, 4 + keeps_older));
}

static bool tensors_accept(Op op)
{
    bool is_lacking = op_has(op, COMPUTE_ONLY) || op == OP_ftou || op == OP_srem || op == OP_urem ||
                      op == OP_umin || op == OP_umax || op == OP_fma;
    return !is_lacking && (op_has(op, BASIC | MATH | READS_INPUT | DERIVATIVE | CONTROL_FLOW) ||
                           op == OP_any || op == OP_call);
}

static bool run_passes(const TensorProgram *program, TensorDraw *pass, Binder *binder, Arena *arena,
                       ShoalError *error)
{
    const ShoalTensorOptions *options = &program->options;
    Module *module = pass->module;
    module->is_precise = program->shader_options->precise;
    module->has_fma = false;
    module->lacks_bit_casts = true;
    LoopPlan plan = {options->is_static, options->max_iterations, options->max_nodes,
                     .cancel = cancel_flag(program->shader_options->cancel)};
    Runner runner = runner_start("tensors", module, program->shader_options, error);
    RUN_PASS(&runner, "fix-meaning", pass_fix_meaning(module));
    RUN_PASS(&runner, "color", finish_color(program, pass, binder->binding, arena));
    RUN_PASS(&runner, "sizes", rewrite_module(module, build_in_inst, binder));
    RUN_PASS(&runner, "textures", lower_textures(module, binder, arena));
    if (options->is_static)
        RUN_PASS(&runner, "bounds", tensor_reveal_bounds(module, binder->binding->counts_frames));
    RUN_PASS(&runner, "loops", pass_resolve_loops(module, &plan, error));
    pass->largest_loop = plan.largest_loop;
    RUN_PASS(&runner, "inputs", rewrite_module(module, bind_input_inst, binder));
    RUN_PASS(&runner, "flatten",
             pass_flatten(module, !options->tile, error) && tensor_check_loops(module, error));
    RUN_PASS(&runner, "legalize", tensor_legalize(module, options->lower_math));
    RUN_PASS(&runner, "lanes", tensor_assign_lanes(program, pass));
    return runner_finish(&runner, tensors_accept);
}

bool tensor_lower(TensorProgram *program, TensorDraw *pass, const TensorBinding *binding, ShoalError *error)
{
    Arena arena = {0};
    Module *module = pass->module = module_clone(binding->module);
    Binder binder = {program, binding,
                     .owners = arena_array(&arena, uint32_t, module->uniform_defaults.count)};
    for (uint32_t i = 0; i < module->uniforms.count; i++)
        for (uint32_t word = 0; word < module->uniforms.items[i].count; word++)
            binder.owners[module->uniforms.items[i].offset + word] = i;
    bool ok = run_passes(program, pass, &binder, &arena, error);
    arena_free(&arena);
    return ok;
}
