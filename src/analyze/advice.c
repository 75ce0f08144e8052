/* What to change, in plain words. Each piece of advice has the share of the frame that it concerns, which is
 * the most that following it could save, and the largest comes first. */
#include "analyze/analysis.h"

#include <math.h>

static const double least_share = 0.1, divergent_utilization = 0.7;

typedef struct {
    const json_t *entry;
    json_t *list;
    Arena *arena;
} Adviser;

/* `where` has a file and a line, or is NULL. */
static void advise(const Adviser *a, const char *cause, double share, const json_t *where, const char *text)
{
    json_t *advice = json_pack("{ss sf so}", "cause", cause, "share", share, "text", document_string(text));
    if (where) {
        json_object_set(advice, "file", json_object_get(where, "file"));
        json_object_set(advice, "line", json_object_get(where, "line"));
    }
    size_t at = 0;
    while (at < json_array_size(a->list) && document_number(json_array_get(a->list, at), "share") >= share)
        at++;
    json_array_insert_new(a->list, at, advice);
}

/* The share of the frame that is spent in passes with this limit. */
static double share_limited_by(const Adviser *a, const char *unit)
{
    size_t index;
    json_t *pass;
    double ms = 0;
    json_array_foreach(json_object_get(a->entry, "passes"), index, pass)
    {
        if (strcmp(document_text(pass, "bottleneck"), unit) == 0)
            ms += document_number(pass, "draw_ms") - document_number(pass, "overhead_ms");
    }
    return ms / document_number(a->entry, "frame_ms");
}

/* Lines */

static const struct {
    Cause cause;
    const char *unit; /* which must be a limit for the advice to help; NULL for any */
    const char *remedy;
} remedies[] = {
    {CAUSE_SPECIAL_FUNCTIONS, "transcendental",
     "Divisions, roots, sines, powers and logarithms wait for one slow unit. Compare squared lengths, "
     "reuse a reciprocal, or hash with arithmetic rather than with sin."},
    {CAUSE_INVERSE_TRIGONOMETRY, NULL,
     "No GPU has an instruction for atan, asin or acos, and each takes dozens. Where only the angle's sine "
     "or cosine is needed, use the normalised vector itself."},
    {CAUSE_CONVERSIONS, "transcendental",
     "On this machine floor, fract, mod and casts to int wait for the unit that does sines. Round each value "
     "once, and get fract(x) as x - floor(x) where both are needed."},
    {CAUSE_INTEGER_MULTIPLIES, "alu",
     "Integer multiplies are slow, and / or % by a variable takes many instructions. Use powers of two, "
     "constants or unsigned numbers."},
    {CAUSE_PER_FRAME_WORK, NULL,
     "Every pixel repeats arithmetic that depends only on uniforms. Compute it once, and pass it as a "
     "uniform."},
    {CAUSE_TEXTURES, "texture",
     "Texture reads are the limit. Take fewer, let linear filtering blend neighbours, or use a narrower "
     "format."},
    {CAUSE_ARRAYS, NULL,
     "An array with a variable index lives in memory. Give its loops constant bounds, or make it smaller."},
};

static void advise_on_cause(const Adviser *a, Cause cause, const char *remedy)
{
    size_t index;
    json_t *line, *worst = NULL;
    double total = 0, most = 0;
    json_array_foreach(json_object_get(a->entry, "lines"), index, line)
    {
        double share = document_number(json_object_get(line, "causes"), cause_names[cause]);
        total += share;
        worst = share > most ? line : worst;
        most = fmax(most, share);
    }
    if (total >= least_share)
        advise(a, cause_names[cause], total, worst, remedy);
}

/* Only the costliest such loop, since those around it and inside it diverge with it. */
static void advise_on_loops(const Adviser *a)
{
    size_t index;
    json_t *loop, *worst = NULL;
    double most = least_share;
    json_array_foreach(json_object_get(a->entry, "loops"), index, loop)
    {
        double used = document_number(loop, "trips") / document_number(loop, "wave_trips");
        double idle = document_number(loop, "share") * (1 - used);
        if (used < divergent_utilization && idle >= most) {
            worst = loop;
            most = idle;
        }
    }
    if (worst)
        advise(a, "divergence", most, worst,
               arena_format(
                   a->arena,
                   "A lane needs %.3g trips of this loop, but its wave makes %.3g, for its slowest lane. "
                   "Lower the loop's limit, or loosen its test so that the slowest lanes leave sooner.",
                   document_number(worst, "trips"), document_number(worst, "wave_trips")));
}

static bool are_on_one_line(const json_t *a, const json_t *b)
{
    return document_number(a, "line") == document_number(b, "line") &&
           strcmp(document_text(a, "file"), document_text(b, "file")) == 0;
}

static double share_on_line(const Adviser *a, const json_t *where, const char *cause)
{
    size_t index;
    json_t *line;
    json_array_foreach(json_object_get(a->entry, "lines"), index, line)
    {
        if (are_on_one_line(line, where))
            return document_number(json_object_get(line, "causes"), cause);
    }
    return 0;
}

static double wasted_transactions(const json_t *access)
{
    return document_number(access, "requests") *
           (document_number(access, "transactions") - document_number(access, "fewest"));
}

/* A line may have one fault twice, as in a read and a write. They divide its share by what each wastes. */
static double part_of_fault(const Adviser *a, const json_t *access, const char *cause)
{
    size_t index;
    json_t *other;
    double wasted = 0;
    json_array_foreach(json_object_get(a->entry, "accesses"), index, other)
    {
        if (are_on_one_line(other, access) && strcmp(document_text(other, "cause"), cause) == 0)
            wasted += wasted_transactions(other);
    }
    return wasted > 0 ? wasted_transactions(access) / wasted : 1;
}

static const char *remedy_for_access(const json_t *access)
{
    if (strcmp(document_text(access, "memory"), "shared") != 0)
        return "Let neighbouring invocations take neighbouring elements, through shared memory if need be.";
    if (strcmp(document_text(access, "kind"), "atomic") == 0)
        return "Combine within the subgroup first, or spread the invocations over more words.";
    /* A wave that spans two rows of a padded table still meets one bank twice. */
    if (document_number(access, "transactions") < 3 * document_number(access, "fewest"))
        return "Make the step between neighbouring invocations odd. If it is odd already, make the rows of "
               "the work group and of the table as long as a wave.";
    return "Make the step between neighbouring invocations odd: in a table, pad each row by one element.";
}

/* These are certain and cheap to mend, so they are told however little they cost. */
static void advise_on_accesses(const Adviser *a)
{
    size_t index;
    json_t *access;
    json_array_foreach(json_object_get(a->entry, "accesses"), index, access)
    {
        const char *cause = document_text(access, "cause");
        double share = share_on_line(a, access, cause);
        if (share > 0)
            advise(a, cause, share * part_of_fault(a, access, cause), access,
                   arena_format(a->arena,
                                "Each %s of '%s' by a wave takes %.3g transactions where %.3g would do. %s",
                                document_text(access, "kind"), document_text(access, "name"),
                                document_number(access, "transactions"), document_number(access, "fewest"),
                                remedy_for_access(access)));
    }
}

/* Passes */

static void advise_on_passes(const Adviser *a)
{
    const json_t *passes = json_object_get(a->entry, "passes");
    double frame = document_number(a->entry, "frame_ms"), starved = 0;
    size_t index, small = 0;
    json_t *pass;
    json_array_foreach(passes, index, pass)
    {
        if (document_number(pass, "fill") >= 1 ||
            strcmp(document_text(pass, "bottleneck"), "too few waves") != 0)
            continue;
        small++;
        starved += (document_number(pass, "draw_ms") - document_number(pass, "overhead_ms")) / frame;
    }
    if (starved >= least_share)
        advise(a, "too few waves", starved, NULL,
               arena_format(
                   a->arena,
                   "Too little runs at once to keep the machine busy, in %zu of %zu passes. More pixels "
                   "or work groups would cost little more, and shorter work for each would cost less.",
                   small, json_array_size(passes)));
    double crowded = share_limited_by(a, "too few waves") - starved;
    const char *limit = document_text(json_object_get(a->entry, "occupancy"), "limit");
    if (crowded >= least_share && strcmp(limit, "none") != 0)
        advise(a, "occupancy", crowded, NULL,
               arena_format(a->arena, "Too few waves fit to hide their waiting. What limits them is: %s.",
                            limit));
    double tail = document_number(a->entry, "tail_ms") / frame;
    if (tail >= least_share)
        advise(a, "uneven work", tail, NULL,
               "A few waves run far longer than the rest, and the machine stands idle while they finish. The "
               "map of cost shows where they are. Lower the limit of the loop that keeps them going.");
    double overhead = document_number(a->entry, "overhead_ms") / frame;
    if (overhead >= 2 * least_share && json_array_size(passes) > 1)
        advise(a, "draws", overhead, NULL,
               arena_format(a->arena,
                            "Starting and finishing %zu draws takes %.3g ms, whatever they do. Merge passes.",
                            json_array_size(passes), overhead * frame));
}

json_t *report_advice(const json_t *entry, bool is_editable, Arena *arena)
{
    Adviser a = {entry, json_array(), arena};
    advise_on_passes(&a);
    if (!is_editable)
        return a.list;
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (!remedies[i].unit || share_limited_by(&a, remedies[i].unit) >= least_share)
            advise_on_cause(&a, remedies[i].cause, remedies[i].remedy);
    advise_on_loops(&a);
    advise_on_accesses(&a);
    return a.list;
}
