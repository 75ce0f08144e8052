/* Reading uniforms back: their shapes and values, and the source with those of the free ones in place. */
#include "runtime/pipeline.h"

#include "base/bits.h"
#include "os/file.h"

#include <string.h>

static double from_word(ScalarKind kind, uint32_t word)
{
    return kind == SCALAR_FLOAT ? bits_float(word)
           : kind == SCALAR_INT ? (double)(int32_t)word
                                : (double)word;
}

/* What the program has, or else the default: a driver drops what is not used. */
static uint32_t word_of(const Stage *stage, const Uniform *uniform, uint32_t index)
{
    const Module *interface = stage->is_required ? stage->uniforms.interface : NULL;
    for (uint32_t i = 0; interface && i < interface->uniforms.count; i++) {
        const Uniform *own = &interface->uniforms.items[i];
        if (index < own->count && strcmp(own->name, uniform->name) == 0)
            return stage->uniforms.words[own->offset + index];
    }
    return stage->pass->module->uniform_defaults.items[uniform->offset + index];
}

static void describe(const Uniform *uniform, bool is_whole, ShoalUniformShape *shape)
{
    if (uniform->is_array && is_whole)
        shape->shape[shape->rank++] = uniform->count / (uniform->rows * uniform->columns);
    if (uniform->columns > 1)
        shape->shape[shape->rank++] = uniform->columns;
    if (uniform->rows > 1)
        shape->shape[shape->rank++] = uniform->rows;
}

/* How well a render pass speaks for a name. */
typedef enum { LACKS, DECLARES, RUNS, READS } Standing;

typedef struct {
    Stage *stage;
    Standing standing;
    ShoalUniformShape shape;
    const Uniform *uniform; /* unless the name covers several */
} Holder;

static Holder look_in(Stage *stage, const char *name)
{
    Holder holder = {stage, LACKS, .shape.is_float = true};
    /* A pass that does not compile has its say when it is needed. */
    if (!render_pass_import(stage->pass, &(ShoalError){0}))
        return holder;
    const Module *module = stage->pass->module;
    for (uint32_t i = 0; i < module->uniforms.count; i++) {
        const Uniform *uniform = &module->uniforms.items[i];
        uint32_t count = uniforms_covered(uniform, name).count;
        if (!count)
            continue;
        Standing standing = !stage->is_required ? DECLARES : uniform->is_used ? READS : RUNS;
        holder.standing = standing > holder.standing ? standing : holder.standing;
        holder.uniform = holder.shape.count ? NULL : uniform;
        holder.shape.count += count;
        holder.shape.is_float &= uniform->kind == SCALAR_FLOAT;
    }
    if (holder.uniform)
        describe(holder.uniform, strlen(name) <= strlen(holder.uniform->name), &holder.shape);
    else
        holder.shape.shape[holder.shape.rank++] = holder.shape.count;
    return holder;
}

static Holder find_holder(Pipeline *pipeline, const char *name)
{
    Holder best = {0};
    for (uint32_t i = 0; i < pipeline->project->passes.count; i++) {
        Stage *stage = &pipeline->stages[i];
        Holder holder = stage->is_required || best.standing == LACKS ? look_in(stage, name) : (Holder){0};
        best = holder.standing > best.standing ? holder : best;
    }
    return best;
}

/* With `compares`, it only returns whether `values` has them already. */
static bool read_values(Pipeline *pipeline, Stage *stage, const char *name, double *values, bool compares)
{
    const Module *module = stage->pass->module;
    if (stage->is_required && pipeline->is_drawable)
        pipeline_describe_draw(pipeline, stage, (UniformContext){0});
    for (uint32_t i = 0; i < module->uniforms.count; i++) {
        const Uniform *uniform = &module->uniforms.items[i];
        UniformSetting part = uniforms_covered(uniform, name);
        for (uint32_t j = 0; j < part.count; j++, values++) {
            double value = from_word(uniform->kind, word_of(stage, uniform, part.first + j));
            if (compares && (value < *values || value > *values))
                return false;
            *values = value;
        }
    }
    return true;
}

static const char *current_name(const Project *project, const char *name)
{
    const Dialect *dialect = project->shown ? project->shown->glsl.dialect : NULL;
    return dialect ? dialect_current_name(dialect, name) : name;
}

/* For a name that no pass declares. */
static bool get_undeclared(Pipeline *pipeline, const char *name, ShoalUniformShape *shape, double *values)
{
    const Project *project = pipeline->project;
    for (uint32_t i = 0; i < project->parameters.count; i++) {
        if (strcmp(project->parameters.items[i].name, name) != 0)
            continue;
        *shape = (ShoalUniformShape){1, .is_float = true};
        if (values)
            *values = pipeline->parameters[i];
        return true;
    }
    /* The front end declares a host's uniform only if the text mentions it. */
    const Dialect *dialect = project->shown ? project->shown->glsl.dialect : NULL;
    Uniform host = dialect ? dialect_uniform(dialect_find(dialect, name)) : (Uniform){0};
    *shape = (ShoalUniformShape){host.count, .is_float = host.kind == SCALAR_FLOAT};
    if (host.count)
        describe(&host, true, shape);
    if (values)
        memset(values, 0, host.count * sizeof *values);
    return host.count;
}

bool pipeline_get_uniform(Pipeline *pipeline, const char *name, ShoalUniformShape *shape, double *values,
                          ShoalError *error)
{
    const Project *project = pipeline->project;
    Holder best = find_holder(pipeline, name);
    if (best.standing == LACKS)
        best = find_holder(pipeline, name = current_name(project, name));
    if (best.standing == LACKS)
        return get_undeclared(pipeline, name, shape, values) ||
               fail_file(of_kind(ARGUMENT, error), project->name, "the shader has no uniform '%s'", name);
    *shape = best.shape;
    if (values)
        read_values(pipeline, best.stage, name, values, false);
    for (uint32_t i = 0; values && i < project->passes.count; i++) {
        Holder other = pipeline->stages[i].is_required ? look_in(&pipeline->stages[i], name) : (Holder){0};
        if (other.standing == READS &&
            (other.shape.count != shape->count || !read_values(pipeline, other.stage, name, values, true)))
            return fail_file(of_kind(ARGUMENT, error), project->name,
                             "'%s' has one value in %s and another in %s; rename one, or give them one with "
                             "shoal_set_uniform()",
                             name, best.stage->pass->name, other.stage->pass->name);
    }
    return true;
}

bool pipeline_check_free_names(Pipeline *pipeline, ShoalError *error)
{
    const Project *project = pipeline->project;
    for (size_t i = 0; i < pipeline->options->free_count; i++) {
        const char *name = pipeline->options->free_names[i];
        if (pipeline_get_uniform(pipeline, name, &(ShoalUniformShape){0}, NULL, &(ShoalError){0}))
            continue;
        if (strpbrk(name, ".["))
            return fail_file(of_kind(ARGUMENT, error), project->name,
                             "'%s' cannot be made free: only a whole variable can, such as '%.*s'", name,
                             (int)strcspn(name, ".["), name);
        bool is_there = false;
        for (uint32_t j = 0; j < project->passes.count; j++) {
            const RenderPass *pass = project->passes.items[j];
            is_there |= render_pass_first_mention(pass, name) != UINT32_MAX;
            if (render_pass_sampler(pass, name))
                return fail_file(of_kind(ARGUMENT, error), project->name,
                                 "'%s' cannot be made free: it is a sampler", name);
        }
        return fail_file(of_kind(ARGUMENT, error), project->name,
                         "'%s' cannot be made free: the shader has no uniform, const, global or #define of "
                         "that name%s",
                         name, is_there ? "; a local variable must be declared const" : "");
    }
    return true;
}

bool pipeline_write_free_values(Pipeline *pipeline, Text *file, ShoalError *error)
{
    const ShoalOptions *options = pipeline->options;
    SourceValue *values = arena_array(file->arena, SourceValue, options->free_count);
    for (size_t i = 0; i < options->free_count; i++) {
        /* One element is written with the rest of its array. */
        const char *given = options->free_names[i],
                   *name = arena_string(file->arena, given, strcspn(given, ".["));
        Holder holder = find_holder(pipeline, name);
        const Uniform *uniform = holder.uniform;
        if (!uniform || !holder.shape.is_float || strcmp(uniform->name, name) != 0)
            return fail_file(
                of_kind(UNSUPPORTED, error), pipeline->project->name,
                "the value of '%s' cannot be written: the source declares no floats of that name", given);
        double *numbers = arena_array(file->arena, double, uniform->count);
        if (!pipeline_get_uniform(pipeline, name, &holder.shape, numbers, error))
            return false;
        values[i] =
            (SourceValue){name, numbers, uniform->count, uniform->rows, uniform->columns, uniform->is_array};
    }
    return project_write_values(pipeline->project, values, options->free_count, file, error);
}
