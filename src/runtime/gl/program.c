#include "runtime/gl/gl.h"

#include "base/prefix.h"
#include "front/spirv/import.h"
#include "os/file.h"

#include <ctype.h>
#include <stdlib.h>

enum { LOG_BYTES = 900, NAME_BYTES = 1100 };

static const char vertex_source[] =
    "#version 330\n"
    "void main() { gl_Position = vec4(ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1, 0, 1); }\n";

/* Keeps the lines where they are, since their numbers lead back to the user's. */
static const char *add_jitter(Arena *arena, const char *source)
{
    static const char position[] = "gl_FragCoord", declaration[] = "vec4 ";
    const char *body = source;
    while ((*body == '#' || *body == '\n') && strchr(body, '\n'))
        body = strchr(body, '\n') + 1;
    Text text = {.arena = arena};
    text_print(&text, "%.*suniform vec2 " DEVICE_JITTER_UNIFORM "; ", (int)(body - source), source);
    for (const char *at; (at = strstr(body, position)); body = at + strlen(position)) {
        text_append(&text, body, (size_t)(at - body));
        bool is_declared = strcmp(text.data + text.length - strlen(declaration), declaration) == 0;
        text_print(&text, is_declared ? "%s" : "(%s + vec4(" DEVICE_JITTER_UNIFORM ", 0, 0))", position);
    }
    text_print(&text, "%s", body);
    return text.data;
}

/* A mistake of the user's is reported as on the other devices, and otherwise in the driver's words. */
static bool fail_to_build(RenderPass *pass, uint32_t first_place, char *log, ShoalError *error)
{
    if (!render_pass_import(pass, error))
        return false;
    char *message = strstr(log, "error");
    while (message && message > log && message[-1] != '\n')
        message--;
    message = message ? message : log;
    message[strcspn(message, "\n")] = '\0';
    /* Drivers write "0:LINE" or "0(LINE)". */
    const char *zero = strchr(message, '0');
    bool has_line = zero && (zero[1] == ':' || zero[1] == '(') && isdigit((unsigned char)zero[2]);
    uint32_t place = has_line ? first_place + (uint32_t)strtoul(zero + 2, NULL, 10) : 0;
    return fail_at(error, &pass->glsl.source, place, "the OpenGL driver refused the shader: %s", message);
}

static bool attach(GLuint program, GLenum stage, const char *source, char log[LOG_BYTES])
{
    GLuint shader = glCreateShader(stage);
    GLint compiled;
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    glGetShaderInfoLog(shader, LOG_BYTES, NULL, log);
    glAttachShader(program, shader);
    glDeleteShader(shader);
    return compiled;
}

static bool build(GLuint program, RenderPass *pass, bool jitter, ShoalError *error)
{
    if (pass->is_spirv)
        return fail_file(of_kind(UNSUPPORTED, error), pass->text.text.name,
                         "the gl device takes GLSL, not SPIR-V");
    uint32_t first_place = 0;
    const char *source = render_pass_for_opengl(pass, epoxy_glsl_version(), &first_place, error);
    if (!source)
        return false;
    char log[LOG_BYTES] = "";
    GLint linked = false;
    if (attach(program, GL_VERTEX_SHADER, vertex_source, log) &&
        attach(program, GL_FRAGMENT_SHADER, jitter ? add_jitter(&pass->arena, source) : source, log)) {
        glLinkProgram(program);
        glGetProgramiv(program, GL_LINK_STATUS, &linked);
        glGetProgramInfoLog(program, LOG_BYTES, NULL, log);
    }
    return linked || fail_to_build(pass, first_place, log, error);
}

/* What the program reads. */

static const struct {
    ScalarKind kind;
    uint32_t columns;
    GLenum by_rows[4];
} value_types[] = {
    {SCALAR_FLOAT, 1, {GL_FLOAT, GL_FLOAT_VEC2, GL_FLOAT_VEC3, GL_FLOAT_VEC4}},
    {SCALAR_INT, 1, {GL_INT, GL_INT_VEC2, GL_INT_VEC3, GL_INT_VEC4}},
    {SCALAR_UINT, 1, {GL_UNSIGNED_INT, GL_UNSIGNED_INT_VEC2, GL_UNSIGNED_INT_VEC3, GL_UNSIGNED_INT_VEC4}},
    {SCALAR_BOOL, 1, {GL_BOOL, GL_BOOL_VEC2, GL_BOOL_VEC3, GL_BOOL_VEC4}},
    {SCALAR_FLOAT, 2, {GL_NONE, GL_FLOAT_MAT2, GL_FLOAT_MAT2x3, GL_FLOAT_MAT2x4}},
    {SCALAR_FLOAT, 3, {GL_NONE, GL_FLOAT_MAT3x2, GL_FLOAT_MAT3, GL_FLOAT_MAT3x4}},
    {SCALAR_FLOAT, 4, {GL_NONE, GL_FLOAT_MAT4x2, GL_FLOAT_MAT4x3, GL_FLOAT_MAT4}},
};

/* By TextureKind. */
static const GLenum sampler_types[] = {GL_SAMPLER_2D, GL_SAMPLER_3D, GL_SAMPLER_CUBE, GL_SAMPLER_2D_ARRAY};

typedef struct {
    const char *name, *user_name; /* an array's are without "[0]" */
    uint32_t elements;
    bool is_array;
} Active;

static const char *user_name(Arena *arena, const char *name)
{
    Text text = {.arena = arena};
    for (const char *at; (at = strstr(name, SPIRV_RENAMED_PREFIX)); name = at + strlen(SPIRV_RENAMED_PREFIX))
        text_append(&text, name, (size_t)(at - name));
    text_print(&text, "%s", name);
    return text.data;
}

static const char *element_name(GlProgram *program, const Active *active, const char *name, uint32_t element)
{
    return active->is_array ? arena_format(&program->interface->arena, "%s[%u]", name, element) : name;
}

static GLint locate(GlProgram *program, const Active *active, uint32_t element)
{
    return glGetUniformLocation(program->name, element_name(program, active, active->name, element));
}

static void add_samplers(GlProgram *program, const Active *active, TextureKind kind)
{
    Module *module = program->interface;
    for (uint32_t i = 0; i < active->elements; i++) {
        glUniform1i(locate(program, active, i), (GLint)module->samplers.count);
        Sampler sampler = {element_name(program, active, active->user_name, i), kind, true};
        list_push(&module->arena, &module->samplers, sampler);
    }
}

static void add_uniform(GlProgram *program, const Active *active, Uniform uniform)
{
    Module *module = program->interface;
    uniform.offset = module->uniform_defaults.count;
    uniform.count = active->elements * uniform.rows * uniform.columns;
    list_push(&module->arena, &module->uniforms, uniform);
    list_push(&module->arena, &program->locations, locate(program, active, 0));
    for (uint32_t i = 0; i < active->elements; i++) {
        union {
            GLfloat floats[16];
            GLint ints[16];
            GLuint words[16];
        } value = {{0}};
        if (uniform.kind == SCALAR_FLOAT)
            glGetUniformfv(program->name, locate(program, active, i), value.floats);
        else if (uniform.kind == SCALAR_INT)
            glGetUniformiv(program->name, locate(program, active, i), value.ints);
        else
            glGetUniformuiv(program->name, locate(program, active, i), value.words);
        for (uint32_t j = 0; j < uniform.rows * uniform.columns; j++)
            list_push(&module->arena, &module->uniform_defaults, value.words[j]);
    }
}

static bool add_active(GlProgram *program, const RenderPass *pass, GLuint index, ShoalError *error)
{
    char name[NAME_BYTES];
    GLsizei length;
    GLint elements;
    GLenum type;
    glGetActiveUniform(program->name, index, sizeof name, &length, &elements, &type, name);
    if (starts_with(name, "gl_"))
        return true;
    Active active = {name, .elements = (uint32_t)elements, .is_array = length > 3 && name[length - 1] == ']'};
    if (active.is_array)
        name[length - 3] = '\0';
    active.user_name = user_name(&program->interface->arena, name);
    if (locate(program, &active, 0) < 0)
        return fail_file(of_kind(UNSUPPORTED, error), pass->text.text.name,
                         "the gl device takes no uniform blocks, and '%s' is in one", name);
    for (size_t i = 0; i < COUNT_OF(sampler_types); i++) {
        if (sampler_types[i] == type) {
            add_samplers(program, &active, (TextureKind)i);
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(value_types); i++) {
        for (uint32_t rows = 1; rows <= 4; rows++) {
            if (value_types[i].by_rows[rows - 1] != type)
                continue;
            add_uniform(program, &active,
                        (Uniform){active.user_name, value_types[i].kind, rows, value_types[i].columns,
                                  .is_array = active.is_array, .is_used = true});
            return true;
        }
    }
    return fail_file(of_kind(UNSUPPORTED, error), pass->text.text.name,
                     "the gl device does not support the type of '%s'", name);
}

GlProgram *gl_program_create(RenderPass *pass, bool jitter, ShoalError *error)
{
    GlProgram *program = arena_new(&pass->arena, GlProgram);
    program->name = glCreateProgram();
    program->program.interface = program->interface = module_create();
    bool ok = build(program->name, pass, jitter, error);
    GLint count = 0;
    if (ok) {
        program->discards = render_pass_discards(pass);
        glUseProgram(program->name);
        glGetProgramiv(program->name, GL_ACTIVE_UNIFORMS, &count);
    }
    for (GLint i = 0; ok && i < count; i++)
        ok = add_active(program, pass, (GLuint)i, error);
    if (ok && gl_check("build the shader", error))
        return program;
    gl_program_destroy(program);
    return NULL;
}

void gl_program_destroy(GlProgram *program)
{
    glDeleteProgram(program->name);
    module_destroy(program->interface);
}

static void send_uniform(const Uniform *uniform, GLint location, const void *words)
{
    const PFNGLUNIFORM1FVPROC floats[] = {glUniform1fv, glUniform2fv, glUniform3fv, glUniform4fv};
    const PFNGLUNIFORM1IVPROC ints[] = {glUniform1iv, glUniform2iv, glUniform3iv, glUniform4iv};
    const PFNGLUNIFORM1UIVPROC uints[] = {glUniform1uiv, glUniform2uiv, glUniform3uiv, glUniform4uiv};
    const PFNGLUNIFORMMATRIX2FVPROC matrices[3][3] = {
        {glUniformMatrix2fv, glUniformMatrix2x3fv, glUniformMatrix2x4fv},
        {glUniformMatrix3x2fv, glUniformMatrix3fv, glUniformMatrix3x4fv},
        {glUniformMatrix4x2fv, glUniformMatrix4x3fv, glUniformMatrix4fv}};
    GLsizei elements = (GLsizei)(uniform->count / (uniform->rows * uniform->columns));
    if (uniform->columns > 1)
        matrices[uniform->columns - 2][uniform->rows - 2](location, elements, GL_FALSE, words);
    else if (uniform->kind == SCALAR_FLOAT)
        floats[uniform->rows - 1](location, elements, words);
    else if (uniform->kind == SCALAR_UINT)
        uints[uniform->rows - 1](location, elements, words);
    else
        ints[uniform->rows - 1](location, elements, words);
}

void gl_program_use(const GlProgram *program, const uint32_t *words)
{
    glUseProgram(program->name);
    for (uint32_t i = 0; i < program->locations.count; i++) {
        const Uniform *uniform = &program->interface->uniforms.items[i];
        send_uniform(uniform, program->locations.items[i], words + uniform->offset);
    }
}
