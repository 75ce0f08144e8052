/* A sum that is taken in another order is the exact sum of slightly different terms. So floats agree if they
 * are close for their own size, or, since terms may cancel, if they are no further apart than the buffer
 * moves when the kernel's inputs are nudged by a few units in their last place. Integers must be equal. */
#include "runtime/subgroup_sizes.h"

#include "ir/resource.h"
#include "runtime/numbers.h"

#include <math.h>

typedef struct {
    Numeric type;
    double tolerance; /* relative */
    uint32_t nudge;   /* units in the last place */
    double least;     /* a smaller number may be an integer, in a block that mixes types */
} Precision;

static const Precision precisions[] = {{NUMERIC_F32, 1e-4, 64, 0x1p-80},
                                       {NUMERIC_F64, 1e-11, 256, 0x1p-900},
                                       {NUMERIC_F16, 0x1p-6, 1, 0x1p-14},
                                       {NUMERIC_BF16, 0x1p-4, 1, 0x1p-80}};

typedef struct {
    const Compute *compute;
    const DispatchInputs *inputs;
    Dispatcher *usual;
    Findings *findings;
    Arena *arena;
    uint8_t **before, **trial;
    double *noise; /* by memory; NULL until it is needed */
} Survey;

static bool holds_only(const Memory *memory, Numeric type)
{
    return memory->elements == 1U << type;
}

/* NaN for what may not be a float. */
static double float_at(const Memory *memory, const Precision *precision, const uint8_t *bytes)
{
    double number = numeric_read(precision->type, bytes);
    return holds_only(memory, precision->type) || number == 0 || fabs(number) >= precision->least ? number
                                                                                                  : NAN;
}

static bool is_result(const Memory *memory)
{
    return memory->kind == MEMORY_STORAGE && memory->is_used && memory->is_writable && !memory->is_internal;
}

#define FOR_EACH_PRECISION(precision, memory)                                                        \
    for (const Precision *(precision) = precisions; (precision) < precisions + COUNT_OF(precisions); \
         (precision)++)                                                                              \
        if ((memory)->elements >> (precision)->type & 1)

/* Trials */

/* Whole numbers may be counts or labels, and their sums are exact anyway. */
static void nudge(const Precision *precision, uint8_t *bytes, uint32_t size)
{
    uint32_t step = ir_elements[precision->type].bytes, random = 1;
    for (uint8_t *at = bytes; at + step <= bytes + size; at += step) {
        double number = numeric_read(precision->type, at);
        random = random * 1664525 + 1013904223;
        uint64_t bits = 0;
        memcpy(&bits, at, step);
        bits += (random >> 16) % (precision->nudge + 1);
        if (fabs(number) >= precision->least && number != floor(number))
            memcpy(at, &bits, step);
    }
}

static void run_trial(const Survey *survey, Dispatcher *dispatcher, uint8_t **memories, bool nudges)
{
    for (uint32_t i = 0; i < survey->compute->memories.count; i++) {
        const Memory *memory = &survey->compute->memories.items[i];
        uint32_t size = survey->inputs->sizes[i];
        if (!is_result(memory) && !(nudges && memory->kind == MEMORY_STORAGE && memory->is_used)) {
            memories[i] = survey->before[i];
            continue;
        }
        memories[i] = memories[i] ? memories[i] : arena_alloc(survey->arena, size);
        if (size)
            memcpy(memories[i], survey->before[i], size);
        FOR_EACH_PRECISION (precision, memory)
            if (nudges && holds_only(memory, precision->type))
                nudge(precision, memories[i], size);
    }
    DispatchInputs inputs = *survey->inputs;
    inputs.memories = memories;
    dispatcher_run(dispatcher, &inputs);
}

static uint8_t **new_memories(const Survey *survey)
{
    return (uint8_t **)arena_array(survey->arena, void *, survey->compute->memories.count);
}

static void measure_noise(Survey *survey)
{
    uint8_t **nudged = new_memories(survey);
    survey->noise = arena_array(survey->arena, double, survey->compute->memories.count);
    survey->findings->is_deaf = true;
    run_trial(survey, survey->usual, nudged, true);
    survey->findings->is_deaf = false;
    for (uint32_t i = 0; i < survey->compute->memories.count; i++) {
        const Memory *memory = &survey->compute->memories.items[i];
        FOR_EACH_PRECISION (precision, memory) {
            uint32_t step = ir_elements[precision->type].bytes;
            for (uint32_t at = 0; is_result(memory) && at + step <= survey->inputs->sizes[i]; at += step) {
                double moved = fabs(float_at(memory, precision, nudged[i] + at) -
                                    float_at(memory, precision, survey->inputs->memories[i] + at));
                survey->noise[i] = isfinite(moved) && moved > survey->noise[i] ? moved : survey->noise[i];
            }
            break;
        }
    }
}

/* Comparing */

/* A last bit may tip a texel over to the next value that its format can hold. */
static double texel_step(const Memory *memory, const uint8_t *bytes, uint32_t address, double texel)
{
    if (resource_of(memory)->kind != RESOURCE_IMAGE)
        return 0;
    StoreRule rule;
    const uint8_t *header = bytes + resource_part_at(memory, bytes, address).start;
    memcpy(&rule, header + IMAGE_STORE_RULE * sizeof(uint32_t), sizeof rule);
    uint32_t most = rule.most[(address / sizeof(uint32_t) - TEXTURE_HEADER_WORDS) % 4];
    return rule.rounding == ROUND_TO_STEPS && most ? 1.0 / most
           : rule.rounding == ROUND_TO_HALF        ? fabs(texel) * 0x1p-10 * (most & (0 - most))
                                                   : 0;
}

/* Whether the number that holds a byte agrees, as any kind of float that the memory has. */
static bool is_rounding(const Survey *survey, uint32_t index, uint32_t byte)
{
    const Memory *memory = &survey->compute->memories.items[index];
    FOR_EACH_PRECISION (precision, memory) {
        uint32_t step = ir_elements[precision->type].bytes, at = byte - byte % step;
        if (at + step > survey->inputs->sizes[index])
            continue;
        double x = float_at(memory, precision, survey->inputs->memories[index] + at);
        double y = float_at(memory, precision, survey->trial[index] + at);
        double allowed =
            precision->tolerance * fmin(fabs(x), fabs(y)) + (survey->noise ? survey->noise[index] : 0);
        allowed += 1.001 * texel_step(memory, survey->trial[index], at, x);
        if (fabs(x - y) <= allowed || (isnan(x) && isnan(y) && holds_only(memory, precision->type)))
            return true;
    }
    return false;
}

/* The type to show a memory's numbers in. */
static Numeric shown_type(const Memory *memory)
{
    for (Numeric type = 0; type < NUMERIC_COUNT; type++)
        if (holds_only(memory, type))
            return type;
    return NUMERIC_U8;
}

static void report(const Survey *survey, uint32_t index, uint32_t size, uint32_t first, uint32_t count)
{
    const Memory *memory = &survey->compute->memories.items[index];
    const uint8_t *usual = survey->inputs->memories[index];
    Findings *findings = survey->findings;
    Numeric type = shown_type(memory);
    Finding *finding = findings_note(findings, (Finding){SHOAL_SUBGROUP_SIZE,
                                                         dispatcher_last_write(survey->usual, index, first),
                                                         .subject = memory_name(memory), .cause = size});
    if (finding)
        finding->message =
            arena_format(findings->arena,
                         "the result depends on the subgroup's size: %s of '%s' holds %.9g with subgroups of "
                         "%u, and %.9g with "
                         "%u (%u number%s differ%s)",
                         resource_locate(findings->arena, memory, usual, first), finding->subject,
                         numeric_read(type, usual + first), survey->compute->subgroup_size,
                         numeric_read(type, survey->trial[index] + first), size, count, count == 1 ? "" : "s",
                         count == 1 ? "s" : "");
}

static void compare(Survey *survey, uint32_t index, uint32_t size)
{
    const Memory *memory = &survey->compute->memories.items[index];
    const uint8_t *usual = survey->inputs->memories[index], *other = survey->trial[index];
    uint32_t step = ir_elements[shown_type(memory)].bytes, first = 0, count = 0;
    for (uint32_t at = 0; at + step <= survey->inputs->sizes[index]; at += step) {
        if (memcmp(usual + at, other + at, step) == 0 || is_rounding(survey, index, at))
            continue;
        FOR_EACH_PRECISION (precision, memory)
            if (!survey->noise)
                measure_noise(survey);
        if (!is_rounding(survey, index, at) && count++ == 0)
            first = at;
    }
    if (count && !dispatcher_is_cancelled(survey->usual))
        report(survey, index, size, first, count);
}

void run_at_every_size(Dispatcher *usual, OtherSizes *others, const DispatchInputs *inputs,
                       Findings *findings)
{
    arena_free(&others->copies);
    findings->circumstance = NULL;
    findings->is_deaf = false;
    Survey survey = {&dispatcher_module(usual)->compute, inputs, usual, findings, .arena = &others->copies};
    Compute given = *survey.compute;
    given.memories.count = others->modules[0]->compute.memories.count; /* without the lowerings' own */
    survey.compute = &given;
    survey.before = new_memories(&survey);
    survey.trial = new_memories(&survey);
    for (uint32_t i = 0; i < given.memories.count; i++)
        survey.before[i] = is_result(&given.memories.items[i])
                               ? arena_copy(survey.arena, inputs->memories[i], inputs->sizes[i])
                               : inputs->memories[i];
    dispatcher_run(usual, inputs);
    for (uint32_t other = 0; other < others->count; other++) {
        uint32_t size = others->modules[other]->compute.subgroup_size;
        findings->circumstance = arena_format(survey.arena, "with subgroups of %u", size);
        run_trial(&survey, others->dispatchers[other], survey.trial, false);
        findings->circumstance = NULL;
        for (uint32_t i = 0; i < given.memories.count; i++)
            if (is_result(&given.memories.items[i]))
                compare(&survey, i, size);
    }
    arena_free(&others->copies);
}

void other_sizes_free(OtherSizes *others)
{
    for (uint32_t i = 0; i < OTHER_SUBGROUP_SIZES; i++) {
        dispatcher_destroy(others->dispatchers[i]);
        module_destroy(others->modules[i]);
    }
    arena_free(&others->copies);
}
