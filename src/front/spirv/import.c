/* The stage's interface: the entry function sets up inputs and globals, calls the shader's own `main`,
 * and returns its colour. */
#include "front/spirv/capabilities.h"
#include "front/spirv/kernel_import.h"
#include "ir/eval.h"

#include <stdio.h>

static SpvStorageClass storage_of(const Id *variable)
{
    return (SpvStorageClass)variable->words[3];
}

static void declare_globals(Importer *im)
{
    for (uint32_t i = 0; i < im->globals.count && !has_failed(im); i++) {
        uint32_t number = im->globals.items[i];
        Id *id = id_at(im, number);
        SpvStorageClass storage = storage_of(id);
        if (im->input->subgroup_size && declare_memory(im, number))
            continue;
        if (id->type->element->unsupported) {
            id->pointer.root = number; /* reported where it is used */
        } else if (storage == SpvStorageClassPrivate || storage == SpvStorageClassInput ||
                   storage == SpvStorageClassOutput) {
            declare_variable(im, number, id->type);
            im->module->variables.items[id->pointer.variable].is_global = !id->data;
        } else {
            declare_uniform(im, number);
        }
    }
    im->discarded = module_add_variable(im->module, "discarded", 1, (uint8_t[]){TYPE_B});
    im->module->variables.items[im->discarded].is_global = true;
}

static Value target_extent(Importer *im, uint32_t axis)
{
    Module *module = im->module;
    uint32_t i = 0;
    while (i < module->uniforms.count &&
           strcmp(module->uniforms.items[i].name, SPIRV_RESOLUTION_UNIFORM) != 0)
        i++;
    if (i == module->uniforms.count) {
        Uniform size = {SPIRV_RESOLUTION_UNIFORM,       SCALAR_FLOAT, 2, 1,
                        module->uniform_defaults.count, .count = 2};
        list_push(&module->arena, &module->uniforms, size);
        list_push(&module->arena, &module->uniform_defaults, float_bits(1));
        list_push(&module->arena, &module->uniform_defaults, float_bits(1));
    }
    module->uniforms.items[i].is_used = true;
    Value index = ir_int(im->b, module->uniforms.items[i].offset + axis);
    return ir_emit(im->b, OP_uniform, TYPE_F, 0, &index, 1);
}

/* Only a client's rules fix these types, and the validator is given none. */
static bool has_builtins_type(const Id *input)
{
    switch (input->builtin) {
    case SpvBuiltInFragCoord: return type_holds(input->type->element, 4, TYPE_F);
    case SpvBuiltInFrontFacing: return type_holds(input->type->element, 1, TYPE_B);
    case SpvBuiltInSamplePosition: return type_holds(input->type->element, 2, TYPE_F);
    default: return true;
    }
}

/* Whatever is not set here stays zero. */
static void fill_input(Importer *im, const Id *input, Scalars value)
{
    Builder *b = im->b;
    const SpirvType *type = input->type->element;
    Value x = 1, y = im->origin_is_top ? ir_fsub(b, target_extent(im, 1), 2) : 2;
    Value half = ir_float(b, .5F), shift = ir_float(b, im->center_is_integer ? .5F : 0);
    if (input->is_builtin && !has_builtins_type(input)) {
        import_fail(im, "invalid SPIR-V: a built-in input has the wrong type");
    } else if (!input->is_builtin && type->op == SpvOpTypeVector && type->kind == SCALAR_FLOAT) {
        value.at[0] = ir_fdiv(b, x, target_extent(im, 0));
        value.at[1] = ir_fdiv(b, y, target_extent(im, 1));
        value.at[3] = ir_float(b, 1);
    } else if (input->is_builtin && input->builtin == SpvBuiltInFragCoord) {
        value.at[0] = ir_fsub(b, x, shift);
        value.at[1] = ir_fsub(b, y, shift);
        value.at[2] = half;
        value.at[3] = ir_float(b, 1);
    } else if (input->is_builtin && input->builtin == SpvBuiltInFrontFacing) {
        value.at[0] = ir_bool(b, true);
    } else if (input->is_builtin && input->builtin == SpvBuiltInSamplePosition) {
        value.at[0] = value.at[1] = half;
    }
}

static void initialize_globals(Importer *im)
{
    ir_store(im->b, im->discarded, ir_int(im->b, 0), ir_bool(im->b, false));
    for (uint32_t i = 0; i < im->globals.count; i++) {
        const Id *id = id_at(im, im->globals.items[i]);
        if (id->pointer.is_uniform || id->pointer.memory || id->type->element->unsupported)
            continue;
        if (storage_of(id) == SpvStorageClassInput) {
            Scalars value = zero_scalars(im, id->type->element);
            (im->input->subgroup_size ? fill_compute_input : fill_input)(im, id, value);
            store_scalars(im, id->pointer.variable, value);
        } else {
            initialize_variable(im, im->globals.items[i], length_of(id->words) > 4 ? id->words[4] : 0);
        }
    }
}

/* The output with the lowest location, as floats. Components that it lacks are those of opaque black. */
static void read_color(Importer *im, Value *color)
{
    Builder *b = im->b;
    const char *wanted = im->input->output;
    const Id *output = NULL;
    for (uint32_t i = 0; i < im->globals.count; i++) {
        const Id *id = id_at(im, im->globals.items[i]);
        if (storage_of(id) == SpvStorageClassOutput && !id->is_builtin &&
            (wanted ? id->name && strcmp(id->name, wanted) == 0 : !output || id->location < output->location))
            output = id;
    }
    for (uint32_t i = 0; i < 4; i++)
        color[i] = ir_float(b, i == 3 ? 1.F : 0.F);
    if (!output && wanted)
        import_fail_as(ARGUMENT, im, "the shader has no output '%s'", wanted);
    if (!output)
        return;
    const SpirvType *type = innermost_type(output->type->element);
    Scalars value = load_pointer(im, output->pointer.root);
    for (uint32_t i = 0; i < 4 && i < type->size && !b->unreachable; i++)
        color[i] = ir_type(b, value.at[i]) == TYPE_F ? value.at[i]
                   : type->kind == SCALAR_UINT       ? ir_utof(b, value.at[i])
                                                     : ir_stof(b, value.at[i]);
}

static void build_entry(Importer *im)
{
    static const uint8_t result_types[ENTRY_RESULTS] = {TYPE_F, TYPE_F, TYPE_F, TYPE_F, TYPE_B};
    Builder b;
    bool is_pixel = !module_is_compute(im->module);
    builder_start(&b, im->module, is_pixel ? "pixel" : "invocation", (uint8_t[]){TYPE_F, TYPE_F},
                  is_pixel ? 2 : 0);
    im->b = &b;
    initialize_globals(im);
    ir_emit_with_results(&b, OP_call, id_at(im, im->entry)->function - 1, NULL, 0, NULL, 0);
    Value results[ENTRY_RESULTS];
    read_color(im, results + ENTRY_COLOR);
    results[ENTRY_DISCARDED] = load_scalars(im, im->discarded).at[0];
    Function *entry = builder_finish(&b, results, result_types, is_pixel ? ENTRY_RESULTS : 0);
    list_push(&im->module->arena, &im->module->functions, entry);
    im->b = NULL;
}

static void start_source_map(Module *module, const SpirvInput *input)
{
    if (input->source) {
        module->source = *input->source;
        return;
    }
    const char *name = input->file_name ? input->file_name : "SPIR-V";
    SourceFile file = {.name = arena_strdup(&module->arena, name)};
    list_push(&module->arena, &module->source.files, file);
    list_push(&module->arena, &module->source.places, (SourcePlace){0});
}

/* A matrix's type depends on the work group's size, which may be declared after it. */
static bool read_declarations_for_group(Importer *im)
{
    Compute *compute = &im->module->compute;
    compute->subgroup_size = compute->matrix_lanes = im->input->subgroup_size;
    compute->is_checked = im->input->is_checked;
    if (!read_declarations(im))
        return false;
    if (!im->has_matrices || compute_invocations(compute) >= compute->matrix_lanes)
        return true;
    compute->matrix_lanes = compute_invocations(compute);
    return read_declarations(im);
}

static void name_capabilities(Importer *im)
{
    const char *lacking = spirv_lacking_capabilities(&im->arena, im->input->words, im->input->word_count);
    char *message = im->error->message;
    size_t length = strlen(message);
    if (lacking)
        snprintf(message + length, sizeof im->error->message - length, "; shoal lacks %s", lacking);
}

Module *spirv_import(const SpirvInput *input, ShoalError *error)
{
    Module *module = module_create();
    Importer im = {.input = input, .error = error, .module = module};
    /* Neither the maths mode nor the target is known yet, so nothing here may be inexact. */
    module->is_precise = true;
    start_source_map(module, input);
    list_push(&module->arena, &module->trace_points, (TracePoint){0});

    FloatMode float_mode = float_mode_enter();
    if (read_declarations_for_group(&im))
        declare_globals(&im);
    if (!error->failed)
        import_function(&im, im.entry, 0);
    if (!error->failed)
        build_entry(&im);
    float_mode_leave(float_mode);

    if (error->failed && error->kind == SHOAL_ERROR_UNSUPPORTED && !input->source)
        name_capabilities(&im);
    arena_free(&im.arena);
    if (!error->failed && ir_verify(module, error))
        return module;
    module_destroy(module);
    return NULL;
}
