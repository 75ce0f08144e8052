/* Compares two JSON reports. The model is deterministic, so any difference beyond the digits that a report
 * keeps is a real one. */
#include "analyze/analysis.h"

#include <math.h>

static const double printed_precision = 1e-5;

static const char *const compared[] = {"frame_ms",         "lane_utilization", "instructions", "registers",
                                       "scalar_registers", "scratch_bytes",    "wave_size",    "steps"};

static bool differs(double before, double after)
{
    return fabs(after - before) > printed_precision * fabs(before);
}

static void compare_number(Text *changes, const char *label, double before, double after)
{
    if (!differs(before, after))
        return;
    text_print(changes, "  %-18s %g -> %g", label, before, after);
    if (before > 0)
        text_print(changes, " (%+.1f%%)", 100 * (after / before - 1));
    text_print(changes, "\n");
}

/* A figure that only one of the reports has, such as one that a later shoal added, is no difference. */
static bool bases_differ(const json_t *before, const json_t *after)
{
    const char *figure;
    json_t *basis;
    json_object_foreach(json_object_get(after, "basis"), figure, basis)
    {
        const json_t *earlier = json_object_get(json_object_get(before, "basis"), figure);
        if (earlier && !json_equal(earlier, basis))
            return true;
    }
    return false;
}

static void compare_machine(const json_t *before, const json_t *after, Text *changes)
{
    for (size_t i = 0; i < COUNT_OF(compared); i++)
        compare_number(changes, compared[i], document_number(before, compared[i]),
                       document_number(after, compared[i]));
    compare_number(changes, "occupancy", document_number(json_object_get(before, "occupancy"), "waves"),
                   document_number(json_object_get(after, "occupancy"), "waves"));
    compare_number(changes, "passes", (double)json_array_size(json_object_get(before, "passes")),
                   (double)json_array_size(json_object_get(after, "passes")));
    if (strcmp(document_limit(before), document_limit(after)) != 0) {
        text_print(changes, "  %-18s ", "bottleneck");
        report_plainly(changes, document_limit(before), 32);
        text_print(changes, " -> %s\n", document_limit(after));
    }
    if (bases_differ(before, after))
        text_print(changes, "  one report has a compiler's figures where the other has estimates\n");
}

static bool check_entry(const char *path, const char *name, const json_t *entry, ShoalError *error)
{
    if (document_number(entry, "version") > REPORT_VERSION)
        return fail_file(error, path, "the baseline is of version %g, and this shoal reads up to %d",
                         document_number(entry, "version"), REPORT_VERSION);
    return document_number(entry, "frame_ms") > 0 ||
           fail_file(error, path, "'%s' has no frame_ms; a baseline comes from shoal_analysis_report()",
                     name);
}

static bool compare_all(const json_t *machines, const json_t *baseline, const char *path, Text *text,
                        double *slowdown, ShoalError *error)
{
    const char *name;
    json_t *after;
    bool is_of_other_model = false, is_newer = false;
    *slowdown = -INFINITY;
    json_object_foreach((json_t *)machines, name, after)
    {
        const json_t *before = json_object_get(baseline, name);
        report_plainly(text, name, SIZE_MAX);
        if (!before) {
            text_print(text, ": not in the baseline\n");
            continue;
        }
        if (!check_entry(path, name, before, error))
            return false;
        is_of_other_model |= document_number(before, "model") != MODEL_VERSION;
        is_newer |= document_number(before, "model") > MODEL_VERSION;
        Text changes = {.arena = text->arena};
        compare_machine(before, after, &changes);
        text_print(text, ":%s%s", changes.length ? "\n" : " no change\n", changes.length ? changes.data : "");
        double old = document_number(before, "frame_ms"), now = document_number(after, "frame_ms");
        *slowdown = fmax(*slowdown, differs(old, now) ? now / old - 1 : 0);
    }
    if (is_of_other_model)
        text_print(text,
                   "The baseline is from %s model of the machines, so its times differ even for the same "
                   "shader. Make it again with this shoal.\n",
                   is_newer ? "a newer" : "an older");
    return *slowdown > -INFINITY || fail_file(error, path, "the baseline has none of these machines");
}

bool baseline_compare(const json_t *machines, const char *path, Text *text, double *slowdown,
                      ShoalError *error)
{
    json_t *baseline = document_read(path, error);
    bool ok = baseline && compare_all(machines, baseline, path, text, slowdown, error);
    json_decref(baseline);
    return ok;
}
