/* A probe as JSON. docs/guides/probe.md describes the keys. */
#include "runtime/causes.h"
#include "runtime/probe.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum { FLOAT_DIGITS = 9, JSON_VERSION = 1 };

/* A file's name need not be UTF-8. */
static json_t *encode_text(const char *text)
{
    json_t *valid = json_string(text);
    char *ascii = valid ? NULL : strdup(text);
    if (!ascii)
        return valid;
    for (char *at = ascii; *at; at++)
        if ((unsigned char)*at > 0x7f)
            *at = '?';
    valid = json_string(ascii);
    free(ascii);
    return valid;
}

static json_t *encode_float(double value)
{
    return isfinite(value) ? json_real(value) : json_string(not_finite_name(value));
}

static json_t *encode_place(ShoalPlace place)
{
    return json_pack("{so sI so}", "file", encode_text(place.file), "line", (json_int_t)place.line, "source",
                     encode_text(place.text));
}

static json_t *encode_scalar(const ShoalScalar *scalar)
{
    if (scalar->type == SHOAL_FLOAT)
        return encode_float(scalar->value);
    return scalar->type == SHOAL_BOOL ? json_boolean(scalar->value != 0)
                                      : json_integer((json_int_t)scalar->value);
}

static json_t *encode_value(const ShoalValue *value)
{
    json_t *scalars = json_array();
    for (size_t i = 0; i < value->scalar_count; i++)
        json_array_append_new(scalars, encode_scalar(&value->scalars[i]));
    return scalars;
}

static json_t *encode_history(const ShoalHistory *history)
{
    json_t *values = json_array(), *object = encode_place(history->place);
    for (size_t i = 0; i < history->value_count; i++) {
        const ShoalValue *value = &history->values[i];
        json_array_append_new(values,
                              json_pack("{sI so so}", "iteration", (json_int_t)value->iteration, "part",
                                        encode_text(value->part), "value", encode_value(value)));
    }
    json_object_update_new(object, json_pack("{so sI so}", "name", encode_text(history->variable), "count",
                                             (json_int_t)history->count, "values", values));
    return object;
}

static json_t *encode_uniforms(const ShoalDependency *uniforms, size_t count)
{
    json_t *list = json_array();
    for (const ShoalDependency *uniform = uniforms; uniform < uniforms + count; uniform++)
        json_array_append_new(list, json_pack("{so so sb sb so}", "name", encode_text(uniform->name), "value",
                                              encode_value(&uniform->value), "never_set", uniform->is_unset,
                                              "only_steers", uniform->only_steers, "first_read",
                                              encode_place(uniform->place)));
    return list;
}

static json_t *encode_cause(const ShoalCause *cause)
{
    static const char *const kinds[] = {"nan", "infinity", "assertion"};
    json_t *operands = json_array(), *calls = json_array(), *object = encode_place(cause->place);
    for (size_t i = 0; i < cause->operand_count; i++)
        json_array_append_new(operands, encode_value(&cause->operands[i]));
    for (size_t i = 0; i < cause->call_count; i++) {
        json_t *call = encode_place(cause->calls[i].place);
        json_object_set_new(call, "function", encode_text(cause->calls[i].function));
        json_array_append_new(calls, call);
    }
    json_object_update_new(object,
                           json_pack("{ss ss so so so sb sb so so}", "kind", kinds[cause->kind], "operation",
                                     cause->operation, "operands", operands, "result",
                                     encode_value(&cause->result), "text", encode_text(cause->text), "first",
                                     cause->is_first, "reaches_color", cause->reaches_color, "calls", calls,
                                     "uniforms", encode_uniforms(cause->uniforms, cause->uniform_count)));
    return object;
}

char *probe_json(const ShoalProbe *probe, ShoalError *error)
{
    json_t *color = json_array(), *faults = json_array(), *causes = json_array(), *variables = json_array();
    for (size_t i = 0; i < 4; i++)
        json_array_append_new(color, encode_float(probe->color[i]));
    for (size_t i = 0; i < probe->fault_count; i++) {
        json_t *fault = encode_place(probe->faults[i].place);
        json_object_set_new(fault, "value", encode_float(probe->faults[i].value));
        json_array_append_new(faults, fault);
    }
    for (size_t i = 0; i < probe->cause_count; i++)
        json_array_append_new(causes, encode_cause(&probe->causes[i]));
    for (size_t i = 0; i < probe->history_count; i++)
        json_array_append_new(variables, encode_history(&probe->histories[i]));
    json_t *root = json_pack(
        "{si so s[II] sI so sb so so so so}", "version", JSON_VERSION, "pass", encode_text(probe->pass),
        "pixel", (json_int_t)probe->x, (json_int_t)probe->y, "frame", (json_int_t)probe->frame, "color",
        color, "discarded", probe->is_discarded, "causes", causes, "uniforms",
        encode_uniforms(probe->uniforms, probe->uniform_count), "not_finite", faults, "variables", variables);
    if (probe->is_discarded)
        json_object_set_new(root, "discarded_at", encode_place(probe->discard));
    char *text = json_dumps(root, JSON_REAL_PRECISION(FLOAT_DIGITS));
    json_decref(root);
    if (!text)
        fail_memory(error);
    return text;
}
