#include "runtime/causes.h"

#include "base/prefix.h"
#include "runtime/recorder.h"

#include <ctype.h>
#include <math.h>

enum { MAX_UNIFORM_SCALARS = 16, MAX_LISTED = 5 };

static ShoalPlace place_of(const Evidence *e, uint32_t place)
{
    return recorder_place(e->arena, &e->module->source, source_place(&e->module->source, place));
}

/* Uniforms. */

static ShoalDependency describe_uniform(const Evidence *e, uint32_t index, bool only_steers)
{
    const Uniform *uniform = &e->module->uniforms.items[index];
    uint32_t count = uniform->count < MAX_UNIFORM_SCALARS ? uniform->count : MAX_UNIFORM_SCALARS;
    ShoalScalar *scalars = arena_array(e->arena, ShoalScalar, count);
    for (uint32_t i = 0; i < count; i++)
        scalars[i] = recorder_scalar("", uniform->kind, e->uniforms[uniform->offset + i]);
    return (ShoalDependency){arena_strdup(e->arena, uniform->name),
                             {0, "", scalars, count, count < uniform->count},
                             place_of(e, e->trail->reads[index].place),
                             e->is_unset[index],
                             only_steers};
}

/* Nearly every uniform steers some branch, so of those only the unset ones are news. */
static const ShoalDependency *describe_uniforms(const Evidence *e, UniformSet used, UniformSet steering,
                                                size_t *count)
{
    const UniformSet groups[3] = {used, steering & ~used, used};
    ShoalDependency *list = arena_array(e->arena, ShoalDependency, e->module->uniforms.count);
    *count = 0;
    for (size_t group = 0; group < COUNT_OF(groups); group++)
        for (uint32_t i = 0; i < e->module->uniforms.count; i++)
            if (e->trail->reads[i].bit & groups[group] && e->is_unset[i] == (group < 2) &&
                !starts_with(e->module->uniforms.items[i].name, "shoal_"))
                list[(*count)++] = describe_uniform(e, i, group == 1);
    return list;
}

/* The operation. */

const char *not_finite_name(double value)
{
    return isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
}

static ShoalValue describe_value(const Evidence *e, const Cause *cause, uint32_t first, uint32_t count)
{
    static const ScalarKind kinds[] = {
        [TYPE_F] = SCALAR_FLOAT, [TYPE_I] = SCALAR_INT, [TYPE_B] = SCALAR_BOOL};
    ShoalScalar *scalars = arena_array(e->arena, ShoalScalar, count);
    for (uint32_t i = 0; i < count; i++)
        scalars[i] = recorder_scalar("", kinds[cause->types[first + i]], cause->words[first + i]);
    return (ShoalValue){.part = "", .scalars = scalars, .scalar_count = count};
}

static void write_value(Text *text, const char *before, const ShoalValue *value)
{
    text_print(text, "%s%s", before, value->scalar_count > 1 ? "(" : "");
    for (size_t i = 0; i < value->scalar_count; i++) {
        const ShoalScalar *scalar = &value->scalars[i];
        if (isfinite(scalar->value))
            text_print(text, "%s%.*g", i ? ", " : "", scalar->type == SHOAL_FLOAT ? 7 : 10, scalar->value);
        else
            text_print(text, "%s%s", i ? ", " : "", not_finite_name(scalar->value));
    }
    text_print(text, "%s", value->scalar_count > 1 ? ")" : "");
}

static const char *write_formula(const Evidence *e, const ShoalCause *cause)
{
    Text text = {.arena = e->arena};
    const char *name = cause->operation;
    if (cause->kind == SHOAL_CAUSE_ASSERTION)
        return arena_format(e->arena, "%s(false)", name);
    if (!cause->operand_count) {
        text_print(&text, "a %s", name);
    } else if (!isalpha((unsigned char)name[0])) {
        write_value(&text, cause->operand_count == 1 ? name : "", &cause->operands[0]);
        if (cause->operand_count > 1)
            write_value(&text, arena_format(e->arena, " %s ", name), &cause->operands[1]);
    } else {
        bool reads_texture = starts_with(name, "tex");
        text_print(&text, "%s(%s", name,
                   reads_texture ? e->module->samplers.items[(size_t)cause->operands->scalars->value].name
                                 : "");
        for (size_t i = reads_texture; i < cause->operand_count; i++)
            write_value(&text, i ? ", " : "", &cause->operands[i]);
        text_print(&text, ")");
    }
    write_value(&text, " = ", &cause->result);
    return text.data;
}

/* The host's own code has no line, so what happens there is put down to the author's call of it. */
static void describe_calls(const Evidence *e, const Cause *cause, ShoalCause *result)
{
    ShoalCall *calls = arena_array(e->arena, ShoalCall, cause->call_count);
    result->place = place_of(e, cause->place);
    result->calls = calls;
    for (uint32_t i = cause->call_count; i-- > 0;) {
        ShoalPlace place = place_of(e, cause->calls[i].place);
        if (!result->place.line)
            result->place = place;
        else if (place.line)
            calls[result->call_count++] =
                (ShoalCall){arena_strdup(e->arena, cause->calls[i].function), place};
    }
}

/* A loop makes the same mistake many times, and once is enough to read. */
static bool is_same(const Cause *a, const Cause *b)
{
    return a == b || (a && b && a->kind == b->kind && a->place == b->place &&
                      strcmp(a->point.operation, b->point.operation) == 0);
}

static ShoalCause describe_cause(const Evidence *e, const Cause *cause)
{
    const TracePoint *point = &cause->point;
    ShoalValue *operands = arena_array(e->arena, ShoalValue, COUNT_OF(point->operand_sizes));
    ShoalCause result = {cause->kind, .operation = arena_strdup(e->arena, point->operation),
                         .operands = operands, .result = describe_value(e, cause, 0, point->size),
                         .is_first = is_same(e->trail->first[cause->kind], cause)};
    for (uint32_t i = 0, first = point->size; i < COUNT_OF(point->operand_sizes) && point->operand_sizes[i];
         first += point->operand_sizes[i++])
        operands[result.operand_count++] = describe_value(e, cause, first, point->operand_sizes[i]);
    result.text = write_formula(e, &result);
    describe_calls(e, cause, &result);
    result.uniforms = describe_uniforms(e, cause->uniforms, cause->steering, &result.uniform_count);
    for (size_t i = 0; i < COUNT_OF(e->trail->color); i++) {
        const Cause *in_color = e->trail->color[i].cause;
        result.reaches_color |= in_color && (in_color == cause || in_color->parent == cause);
    }
    return result;
}

/* That of a channel that is NaN; or else of one that is infinite; or else of any. */
static const Cause *spoiler(const Trail *trail, const ShoalProbe *probe)
{
    const Cause *found = NULL;
    int worst = -1;
    for (size_t i = 0; i < COUNT_OF(probe->color); i++) {
        int rank = isnan(probe->color[i]) ? 2 : isinf(probe->color[i]) != 0;
        if (trail->color[i].cause && rank > worst) {
            found = trail->color[i].cause;
            worst = rank;
        }
    }
    return found;
}

void causes_describe(const Evidence *e, ShoalProbe *probe)
{
    const Trail *trail = e->trail;
    const Cause *in_color = spoiler(trail, probe);
    const Cause *wanted[MAX_LISTED] = {trail->first[SHOAL_CAUSE_ASSERTION], in_color,
                                       in_color ? in_color->parent : NULL, trail->first[SHOAL_CAUSE_NAN],
                                       trail->first[SHOAL_CAUSE_INFINITY]};
    ShoalCause *causes = arena_array(e->arena, ShoalCause, MAX_LISTED);
    probe->causes = causes;
    for (size_t i = 0; i < MAX_LISTED; i++) {
        size_t earliest = 0;
        while (!is_same(wanted[earliest], wanted[i]))
            earliest++;
        if (wanted[i] && earliest == i)
            causes[probe->cause_count++] = describe_cause(e, wanted[i]);
    }
    UniformSet used = 0;
    for (size_t i = 0; i < COUNT_OF(trail->color); i++)
        used |= trail->color[i].uniforms;
    probe->uniforms = describe_uniforms(e, used, trail->steering, &probe->uniform_count);
}
