#include "runtime/tiers.h"

#include "back/cpu/cache.h"
#include "base/attempt.h"
#include "os/system.h"
#include "os/thread.h"

#include <stdlib.h>
#include <string.h>

enum { SCRATCH_ALIGNMENT = 128 };
/* A trial takes one band of rows in every few. */
enum { BAND_HEIGHT = 8, BANDS_FOR_EACH_TRIED = 6 };

/* Times are in seconds of one core. Compiling may take this share of the time spent drawing. */
static const double compiling_share = .25, least_drawing = .2;
/* A trial covers a whole picture and lasts for the first of these, or lasts for the second. */
static const double short_trial = .01, long_trial = .25;
static const double winning_gain = 1.02;

/* A choice is a number of lanes, plus this for the second tier's inlining and unrolling. */
enum { GROWN = 1 };

typedef struct {
    Executable *executable;
    uint32_t choice;
    uint8_t *scratch; /* some for each thread */
    size_t stride;
    atomic_ullong nanoseconds; /* in the trial */
} Tier;

typedef enum { WAITING, COMPILING, COMPILED, TRYING, SETTLED } Phase;

struct Tiers {
    const Module *module;
    DrawState state;
    const ShoalOptions *options;
    const Pool *pool;
    atomic_int *stop;

    Tier first, winner, challenger; /* `winner` is empty while the first is the champion */
    _Atomic Phase phase;            /* while COMPILING, the thread alone touches the rest of these */
    pthread_t thread;
    ShoalOptions challenge;
    ShoalError error;
    uint32_t tried; /* the bits of every choice so far */
    double first_seconds, compiling_seconds;
    Arena arena;
    CacheEntry note;
    uint32_t noted; /* the choice that won an earlier run, or 0 */

    double draw_began, drawing_seconds;
    uint64_t tried_pixels;
    uint32_t draws;

    SamplerState samplers[]; /* a copy for the thread, as the caller may bind its own again meanwhile */
};

static bool give_scratch(Tier *tier, const Pool *pool, ShoalError *error)
{
    tier->stride = (executable_scratch_size(tier->executable) / SCRATCH_ALIGNMENT + 1) * SCRATCH_ALIGNMENT;
    tier->scratch = aligned_alloc(SCRATCH_ALIGNMENT, tier->stride * pool_threads(pool));
    return tier->scratch || fail(of_kind(MEMORY, error), "out of memory for the shader's variables");
}

static void free_tier(Tier *tier)
{
    executable_destroy(tier->executable);
    free(tier->scratch);
    *tier = (Tier){0};
}

static Tier *champion(Tiers *t)
{
    return t->winner.executable ? &t->winner : &t->first;
}

Tiers *tiers_create(const Module *module, const DrawState *state, const ShoalOptions *options,
                    const Pool *pool, atomic_int *stop, ShoalError *error)
{
    Tier first = {0};
    double began = system_seconds();
    first.executable = executable_create(module, state, options, error);
    size_t sampler_bytes = state->samplers ? module->samplers.count * sizeof *state->samplers : 0;
    Tiers *t =
        first.executable && give_scratch(&first, pool, error) ? malloc(sizeof *t + sampler_bytes) : NULL;
    if (!t) {
        fail_memory(error);
        free_tier(&first);
        return NULL;
    }
    const CpuPlan *plan = executable_plan(first.executable);
    first.choice = plan->lanes;
    bool searches = plan->may_change && !options->lanes && !options->tier;
    *t = (Tiers){module,
                 *state,
                 options,
                 pool,
                 stop,
                 first,
                 .phase = searches ? WAITING : SETTLED,
                 .tried = first.choice | (plan->may_grow ? 0 : GROWN),
                 .first_seconds = system_seconds() - began};
    if (sampler_bytes)
        t->state.samplers = memcpy(t->samplers, state->samplers, sampler_bytes);
    return t;
}

void tiers_destroy(Tiers *t)
{
    if (!t)
        return;
    *t->stop = true;
    bool has_thread = t->phase == COMPILING || t->phase == COMPILED;
    /* A fork copies no thread, and may have caught this one half-way through its work. */
    if (has_thread && pool_is_inherited(t->pool))
        return;
    if (has_thread)
        pthread_join(t->thread, NULL);
    free_tier(&t->first);
    free_tier(&t->winner);
    free_tier(&t->challenger);
    arena_free(&t->arena);
    free(t);
}

const Executable *tiers_first(const Tiers *t)
{
    return t->first.executable;
}

/* The search */

/* A step from the champion that tries something new, or 0 when there is none. */
static uint32_t next_choice(Tiers *t)
{
    const CpuPlan *plan = executable_plan(t->first.executable);
    uint32_t best = champion(t)->choice, grown = best & GROWN, lanes = best - grown;
    if (t->noted && !(t->noted & ~t->tried))
        return 0;
    uint32_t steps[] = {t->noted, lanes + GROWN, 2 * lanes + grown, lanes / 2 + grown};
    for (uint32_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] & ~t->tried && steps[i] >= plan->vector_lanes && steps[i] <= plan->most_lanes + GROWN)
            return steps[i];
    return 0;
}

/* The best lanes depend on how many pixels a feature of the picture covers, so the size is part of the name.
 */
static bool read_note(Tiers *t)
{
    Text name = {.arena = &(Arena){0}};
    text_print(&name, "choice %s %d\n", t->options->cpu ? t->options->cpu : "",
               __builtin_clzll(t->state.pixels | 1));
    ir_print(executable_module(t->first.executable), &name);
    t->note = cache_note_entry(&name, &t->arena);
    t->noted = cache_read_note(&t->note);
    arena_free(name.arena);
    return true;
}

static bool write_note(Tiers *t)
{
    cache_write_note(&t->note, champion(t)->choice);
    return true;
}

static bool make_challenger(Tiers *t)
{
    uint32_t choice = t->challenger.choice = next_choice(t);
    t->challenge.lanes = choice & ~GROWN;
    t->challenge.tier = choice & GROWN ? 2 : 1;
    if (choice)
        t->challenger.executable = executable_create_aside(t->module, &t->state, &t->challenge, &t->error);
    return !t->error.failed;
}

static void *compile(void *context)
{
    Tiers *t = context;
    double began = system_seconds();
    if (t->compiling_seconds > 0 || SHELTER(NULL, &t->error, read_note(t)))
        ATTEMPT(t->stop, &t->error, make_challenger(t));
    t->compiling_seconds += system_seconds() - began;
    t->phase = COMPILED;
    return NULL;
}

static void start_compiling_if_repaid(Tiers *t)
{
    uint32_t choice = next_choice(t);
    if (!choice) {
        t->phase = SETTLED;
        if (champion(t)->choice != t->noted)
            SHELTER(NULL, &t->error, write_note(t));
        return;
    }
    double expected = t->first_seconds * choice / t->first.choice * (choice & GROWN ? 2 : 1);
    if (*t->stop || t->drawing_seconds < least_drawing ||
        compiling_share * t->drawing_seconds < t->compiling_seconds + expected)
        return;
    /* The caller's functions and token are for the caller's own calls. */
    t->challenge = (ShoalOptions){.precise = t->options->precise, .cpu = t->options->cpu};
    t->error = (ShoalError){0};
    t->phase = COMPILING;
    if (!thread_start(&t->thread, THREAD_STACK_MIB, compile, t))
        t->phase = SETTLED;
}

/* The champion draws on whatever goes wrong here, so a failure only ends the search. */
static void start_trial(Tiers *t)
{
    pthread_join(t->thread, NULL);
    Tier *challenger = &t->challenger;
    if (challenger->executable && executable_load(challenger->executable, &t->error) &&
        give_scratch(challenger, t->pool, &t->error)) {
        champion(t)->nanoseconds = 0;
        t->tried_pixels = 0;
        t->phase = TRYING;
        return;
    }
    free_tier(challenger);
    t->phase = t->error.failed && t->error.kind != SHOAL_ERROR_INTERRUPTED ? SETTLED : WAITING;
}

static void end_trial_if_clear(Tiers *t)
{
    double seconds = 1e-9 * (double)champion(t)->nanoseconds;
    if (seconds < (t->tried_pixels >= t->state.pixels ? short_trial : long_trial))
        return;
    t->tried |= t->challenger.choice;
    if (seconds >= winning_gain * 1e-9 * (double)t->challenger.nanoseconds) {
        free_tier(&t->winner);
        t->winner = t->challenger;
        t->challenger = (Tier){0};
    }
    free_tier(&t->challenger);
    t->phase = WAITING;
}

/* Drawing */

static void begin(const Tier *tier, const RunInputs *inputs, uint32_t threads)
{
    executable_begin_frame(tier->executable, inputs, tier->scratch);
    for (uint32_t i = 0; i < threads; i++)
        executable_forget(tier->executable, tier->scratch + i * tier->stride);
}

void tiers_begin_draw(Tiers *t, const RunInputs *inputs)
{
    if (t->phase == COMPILED && !pool_is_inherited(t->pool))
        start_trial(t);
    begin(champion(t), inputs, pool_threads(t->pool));
    if (t->phase == TRYING)
        begin(&t->challenger, inputs, pool_threads(t->pool));
    t->draw_began = system_seconds();
}

static void draw(const Tier *tier, const DrawArea *area, uint32_t thread)
{
    executable_draw(tier->executable, area, tier->scratch + thread * tier->stride);
}

void tiers_draw(Tiers *t, const DrawArea *area, uint32_t thread)
{
    uint32_t band = area->y / BAND_HEIGHT + t->draws;
    if (t->phase != TRYING || band % BANDS_FOR_EACH_TRIED) {
        draw(champion(t), area, thread);
        return;
    }
    /* The second finds the textures in the cache, so they take turns at that. */
    Tier *pair[] = {champion(t), &t->challenger};
    for (uint32_t turn = 0; turn < 2; turn++) {
        Tier *tier = pair[(turn + band / BANDS_FOR_EACH_TRIED) % 2];
        double began = system_thread_seconds();
        draw(tier, area, thread);
        tier->nanoseconds += (uint64_t)(1e9 * (system_thread_seconds() - began));
    }
}

void tiers_end_draw(Tiers *t, uint64_t pixels)
{
    t->drawing_seconds += (system_seconds() - t->draw_began) * pool_threads(t->pool);
    t->tried_pixels += pixels;
    t->draws++;
    if (t->phase == TRYING)
        end_trial_if_clear(t);
    if (t->phase == WAITING && !pool_is_inherited(t->pool))
        start_compiling_if_repaid(t);
}
