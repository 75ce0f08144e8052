/* Compute kernels are modern GLSL, so they are only preprocessed: no dialect has to be translated. The main
 * edit is for a glslang that predates GL_KHR_cooperative_matrix, which is given the NV spelling instead. */
#include <glslang/build_info.h>

#include "base/prefix.h"
#include "front/glsl/literals.h"
#include "os/file.h"

/* A kernel may ask which of these there are before it enables them. */
static const char *const predefined[] = {
    "VULKAN=100",
    "GL_KHR_shader_subgroup_basic",
    "GL_KHR_shader_subgroup_vote",
    "GL_KHR_shader_subgroup_arithmetic",
    "GL_KHR_shader_subgroup_ballot",
    "GL_KHR_shader_subgroup_shuffle",
    "GL_KHR_shader_subgroup_shuffle_relative",
    "GL_KHR_shader_subgroup_clustered",
    "GL_KHR_shader_subgroup_quad",
    "GL_KHR_cooperative_matrix",
    "GL_NV_cooperative_matrix",
    "GL_NV_integer_cooperative_matrix",
    "GL_EXT_control_flow_attributes",
    "GL_EXT_buffer_reference",
    "GL_EXT_buffer_reference2",
    "GL_EXT_integer_dot_product",
    "GL_EXT_nonuniform_qualifier",
    "GL_EXT_scalar_block_layout",
    "GL_EXT_shader_16bit_storage",
    "GL_EXT_shader_8bit_storage",
    "GL_EXT_shader_atomic_float",
    "GL_EXT_shader_atomic_int64",
    "GL_EXT_shader_explicit_arithmetic_types",
    "GL_EXT_shader_explicit_arithmetic_types_int8",
    "GL_EXT_shader_explicit_arithmetic_types_int16",
    "GL_EXT_shader_explicit_arithmetic_types_int32",
    "GL_EXT_shader_explicit_arithmetic_types_int64",
    "GL_EXT_shader_explicit_arithmetic_types_float16",
    "GL_EXT_shader_explicit_arithmetic_types_float32",
    "GL_EXT_shader_explicit_arithmetic_types_float64",
};

static const char *const respellings[][2] = {
    {"coopMatLoad", "coopMatLoadNV"},
    {"coopMatStore", "coopMatStoreNV"},
    {"coopMatMulAdd", "coopMatMulAddNV"},
    {"gl_CooperativeMatrixLayoutRowMajor", "0"},
    {"gl_CooperativeMatrixLayoutColumnMajor", "1"},
    {"gl_MatrixUseA", "0"},
    {"gl_MatrixUseB", "1"},
    {"gl_MatrixUseAccumulator", "2"},
};

/* An element's type, the NV matrix of it, and its bits. */
static const char *const matrix_types[][3] = {
    {"float16_t", "fcoopmatNV", "16"}, {"float", "fcoopmatNV", "32"},     {"float32_t", "fcoopmatNV", "32"},
    {"double", "fcoopmatNV", "64"},    {"float64_t", "fcoopmatNV", "64"}, {"int8_t", "icoopmatNV", "8"},
    {"int", "icoopmatNV", "32"},       {"int32_t", "icoopmatNV", "32"},   {"uint8_t", "ucoopmatNV", "8"},
    {"uint", "ucoopmatNV", "32"},      {"uint32_t", "ucoopmatNV", "32"},
};

static const char newer_advice[] =
    "compile the kernel to SPIR-V with glslang 16 or later, and give that instead";

/* Finds the commas of the list that opens at `first`, and then its closing bracket. Returns how many. */
static uint32_t find_separators(const Tokens *tokens, uint32_t first, const char *closing, uint32_t found[6])
{
    uint32_t count = 0;
    int depth = 0;
    bool is_in_type = false;
    for (uint32_t i = first + 1; i < tokens->count && count < 6; i++) {
        const Token *token = &tokens->items[i];
        /* Only after this word is `<` a bracket. */
        is_in_type = is_in_type ? !token_is(token, ">") || depth : depth == 0 && token_is(token, "coopmat");
        if (depth == 0 && !is_in_type && (token_is(token, ",") || token_is(token, closing)))
            found[count++] = i;
        if (depth == 0 && token_is(token, closing))
            return count;
        depth += token_nesting(token);
    }
    return 0;
}

static bool respell_matrix_type(GlslShader *shader, uint32_t at, ShoalError *error)
{
    GlslProgram *program = shader->program;
    const Token *tokens = program->tokens.items;
    uint32_t separators[6];
    if (find_separators(&program->tokens, at + 1, ">", separators) != 5)
        return fail_on(error, &shader->source, &tokens[at],
                       "expected coopmat<type, scope, rows, columns, use>");
    for (size_t i = 0; i < COUNT_OF(matrix_types); i++) {
        if (!token_is(&tokens[at + 2], matrix_types[i][0]))
            continue;
        program->edits[at].spelling = matrix_types[i][1];
        program->edits[at + 2].spelling = matrix_types[i][2];
        for (uint32_t use = separators[3]; use < separators[4]; use++)
            program->edits[use].spelling = "";
        return true;
    }
    return fail_on(of_kind(UNSUPPORTED, error), &shader->source, &tokens[at + 2],
                   "this glslang has no cooperative matrix of %s: %s", tokens[at + 2].name->text,
                   newer_advice);
}

static bool respell_matrices(GlslShader *shader, ShoalError *error)
{
    GlslProgram *program = shader->program;
    for (uint32_t at = 0; at + 2 < program->tokens.count; at++) {
        const Token *token = &program->tokens.items[at];
        uint32_t separators[6];
        for (size_t i = 0; i < COUNT_OF(respellings); i++)
            if (!program->edits[at].spelling && token_is(token, respellings[i][0]))
                program->edits[at].spelling = respellings[i][1];
        if (token_is(token, "coopmat") && token_is(token + 1, "<") && !respell_matrix_type(shader, at, error))
            return false;
        if (token_is(token, "gl_MatrixOperandsSaturatingAccumulation"))
            return fail_on(of_kind(UNSUPPORTED, error), &shader->source, token,
                           "this glslang has no saturating products: %s", newer_advice);
        bool transfers = token_is(token, "coopMatLoad") || token_is(token, "coopMatStore");
        if (transfers && find_separators(&program->tokens, at + 1, ")", separators) == 5) {
            program->edits[separators[3]].spelling = ", 0 != (";
            program->edits[separators[4]].spelling = "))";
        }
    }
    return true;
}

static void find_scoped_coherence(GlslProgram *program)
{
    static const char *const scoped[] = {"devicecoherent", "queuefamilycoherent", "workgroupcoherent",
                                         "subgroupcoherent", "nonprivate"};
    for (uint32_t at = 0; at < program->tokens.count; at++)
        for (size_t i = 0; i < COUNT_OF(scoped); i++)
            program->has_scoped_coherence |= token_is(&program->tokens.items[at], scoped[i]);
}

static void enable(Preprocessor *pp, Token where, const char *name)
{
    where.name = names_get(pp->names, name);
    list_push(pp->arena, &pp->shader->program->extensions, (Extension){where, "enable"});
}

static bool take_extensions(Preprocessor *pp)
{
    bool respells = false, declares_dots = false;
    enable(pp, (Token){0}, "GL_EXT_control_flow_attributes");
    for (uint32_t i = 0; i < pp->extensions.count; i++) {
        const Token *name = &pp->extensions.items[i].name;
        if (token_is(name, "GL_EXT_bfloat16") && GLSLANG_VERSION_MAJOR < 16)
            return preprocess_fail_as(UNSUPPORTED, pp, name, "this glslang has no GL_EXT_bfloat16: %s",
                                      newer_advice);
        if (token_is(name, "GL_KHR_cooperative_matrix") && GLSLANG_VERSION_MAJOR < 13) {
            respells = true;
            enable(pp, *name, "GL_NV_cooperative_matrix");
            enable(pp, *name, "GL_NV_integer_cooperative_matrix");
        } else if (token_is(name, "GL_EXT_integer_dot_product") && GLSLANG_VERSION_LESS_THAN(15, 2, 0)) {
            declares_dots = true;
            enable(pp, *name, "GL_EXT_spirv_intrinsics");
        } else {
            list_push(pp->arena, &pp->shader->program->extensions, pp->extensions.items[i]);
        }
    }
    if (declares_dots)
        kernel_declare_dots(pp->arena, pp->shader->program);
    return !respells || respell_matrices(pp->shader, pp->error);
}

bool glsl_declares_constant(const GlslShader *shader, const char *name)
{
    const Tokens *tokens = &shader->program->tokens;
    bool is_inside = false;
    for (const Token *token = tokens->items; token + 1 < tokens->items + tokens->count; token++) {
        is_inside = (is_inside || token_is(token, "constant_id")) && !token_is(token, ";");
        if (is_inside && token_is(token, name) && token_is(token + 1, "="))
            return true;
    }
    return false;
}

/* `pp` has its arena, input, shader and error. */
static bool preprocess_kernel(Preprocessor *pp)
{
    Arena *arena = pp->arena;
    const GlslInput *given = pp->input;
    GlslInput *input = arena_copy(arena, given, sizeof *given);
    const char **defines = arena_array(arena, const char *, COUNT_OF(predefined) + given->define_count);
    for (size_t i = 0; i < COUNT_OF(predefined) + given->define_count; i++)
        defines[i] = i < COUNT_OF(predefined) ? predefined[i] : given->defines[i - COUNT_OF(predefined)];
    input->defines = defines;
    input->define_count += COUNT_OF(predefined);
    /* A dialect's kernel is written for OpenGL, and would otherwise take up halves, which are slower here. */
    pp->input = given->dialect ? given : input;
    *pp->shader =
        (GlslShader){.dialect = given->dialect, .version = 460, .program = arena_new(arena, GlslProgram)};
    list_push(arena, &pp->shader->source.places, (SourcePlace){0});
    pp->names = &pp->shader->program->names;
    names_init(pp->names, arena);
    return preprocess_load(arena, &given->text, pp->shader, pp->error) && preprocess(pp);
}

/* The first entry point of the first dialect is Shadertoy's mainImage. */
GlslStage stage_of(const Tokens *tokens)
{
    static const char *const sizes[] = {"local_size_x",    "local_size_y",    "local_size_z",
                                        "local_size_x_id", "local_size_y_id", "local_size_z_id"};
    for (uint32_t i = 0; i < tokens->count; i++)
        if (starts_with(tokens->items[i].name->text, "gl_Frag") ||
            token_is(&tokens->items[i], dialects->entries->name))
            return GLSL_STAGE_FRAGMENT;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (tokens_enclose(tokens, "layout", sizes[i], ")"))
            return GLSL_STAGE_COMPUTE;
    return GLSL_STAGE_UNKNOWN;
}

GlslStage glsl_tell_stage(const GlslInput *input)
{
    Arena arena = {0};
    Preprocessor pp = {&arena, input, &(GlslShader){0}, .error = &(ShoalError){0}, .is_forgiving = true};
    preprocess_kernel(&pp);
    GlslStage stage = stage_of(&pp.output);
    arena_free(&arena);
    return stage;
}

bool glsl_read_kernel(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error)
{
    Preprocessor pp = {arena, input, shader, .error = error};
    if (!preprocess_kernel(&pp))
        return false;
    if (!pp.output.count)
        return fail_file(error, input->text.name, "there is no code: a kernel needs main()");
    GlslProgram *program = shader->program;
    program->tokens = pp.output;
    list_push(arena, &program->tokens, pp.end);
    program->edits = arena_array(arena, Edit, program->tokens.count);
    program->stage = input->dialect ? STAGE_OPENGL_KERNEL : STAGE_VULKAN_KERNEL;
    program->own_version = program->version = !shader->es && shader->version == 460 ? 460 : 450;
    find_scoped_coherence(program);
    kernel_hide_tables(arena, shader);
    return take_extensions(&pp);
}
