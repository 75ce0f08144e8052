/* shoal compare: whether two pictures or clips agree. */
#include "commands.h"
#include "report.h"
#include "stop.h"
#include "values.h"

#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    ShoalCompareOptions options;
    double timeout;
    bool json;
} CompareSettings;

enum { JSON_VERSION = 1, JSON_DIGITS = 9 };

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_verdict(const ShoalComparison *c, double needed)
{
    fputs(c->verdict == SHOAL_AGREE ? "agree: " : "differ: ", stdout);
    if (c->verdict == SHOAL_DIFFER_IN_SIZE)
        printf("the sizes are %ux%u and %ux%u\n", c->widths[0], c->heights[0], c->widths[1], c->heights[1]);
    else if (c->verdict == SHOAL_DIFFER_IN_LENGTH)
        printf("the lengths are %" PRIu64 " and %" PRIu64 " frames\n", c->frame_counts[0],
               c->frame_counts[1]);
    else if (c->verdict == SHOAL_DIFFER_NOT_FINITE)
        printf("in %" PRIu64 " pixel%s, one has a NaN or an infinity that the other does not\n",
               c->not_finite_pixels, plural(c->not_finite_pixels));
    else if (c->differing_pixels)
        printf("PSNR %.2f dB, where %g dB is needed\n", c->psnr, needed);
    else
        puts("every value is the same");
}

static void print_text(const ShoalComparison *c, double needed)
{
    static const char *const channels[] = {"red", "green", "blue", "alpha"};
    print_verdict(c, needed);
    if (!c->differing_pixels)
        return;
    if (c->frames_compared > 1)
        printf("%" PRIu64 " of %" PRIu64 " frames fall short; the worst is frame %" PRIu64
               ", and all together have %.2f dB\n",
               c->frames_failed, c->frames_compared, c->worst_frame, c->mean_psnr);
    printf("pixels that differ: %" PRIu64 " of %" PRIu64 "\nlargest difference: ", c->differing_pixels,
           c->frames_compared * c->widths[0] * c->heights[0]);
    if (isfinite(c->max_difference))
        printf("%.4g (%.4g of 255), ", c->max_difference, 255 * c->max_difference);
    printf("in %s at pixel %u,%u", channels[c->channel], c->x, c->y);
    if (c->frames_compared > 1)
        printf(" of frame %" PRIu64, c->worst_frame);
    putchar('\n');
}

static json_t *encode_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_string("Infinity");
}

static void print_json(const ShoalComparison *c, double needed)
{
    static const char *const verdicts[] = {"agree", "size", "length", "not_finite", "values"};
    json_t *root =
        json_pack("{si sb ss so s[[ii][ii]] s[II]}", "version", JSON_VERSION, "agree",
                  c->verdict == SHOAL_AGREE, "verdict", verdicts[c->verdict], "needed_psnr",
                  encode_figure(needed), "sizes", c->widths[0], c->heights[0], c->widths[1], c->heights[1],
                  "frame_counts", (json_int_t)c->frame_counts[0], (json_int_t)c->frame_counts[1]);
    if (c->frames_compared)
        json_object_update_new(
            root,
            json_pack("{so so sI sI sI sI so s[ii] si}", "psnr", encode_figure(c->psnr), "mean_psnr",
                      encode_figure(c->mean_psnr), "worst_frame", (json_int_t)c->worst_frame, "frames_failed",
                      (json_int_t)c->frames_failed, "differing_pixels", (json_int_t)c->differing_pixels,
                      "not_finite_pixels", (json_int_t)c->not_finite_pixels, "max_difference",
                      encode_figure(c->max_difference), "pixel", c->x, c->y, "channel", c->channel));
    json_dumpf(root, stdout, JSON_REAL_PRECISION(JSON_DIGITS));
    putchar('\n');
    json_decref(root);
}

static void show_progress(void *user, uint64_t frames, uint64_t total)
{
    char label[32];
    snprintf(label, sizeof label, "frame %" PRIu64, frames);
    progress_show(user, total ? fmin((double)frames / (double)total, 1) : -1, label);
}

static int run(void *untyped, Operands files)
{
    const CompareSettings *settings = untyped;
    if (files.count != 2)
        return usage_error(&compare_command, "compare needs two pictures or clips, not %zu", files.count);
    if (strcmp(files.items[0], "-") == 0 && strcmp(files.items[1], "-") == 0)
        return usage_error(&compare_command, "standard input can be read only once");
    ShoalError error = {0};
    ShoalCompareOptions options = settings->options;
    if (options.diff && !shoal_output_format(options.diff, NULL, &(ShoalOutputFormat){0}, &error))
        return usage_error(&compare_command, "%s: %s", options.diff, error.message);
    Progress progress = progress_start();
    options.psnr = options.psnr ? options.psnr : SHOAL_DEFAULT_PSNR;
    options.cancel = stop_token();
    options.on_progress = show_progress;
    options.user = &progress;
    stop_after(settings->timeout);

    ShoalComparison result;
    if (!shoal_compare(input_path(files.items[0]), input_path(files.items[1]), &options, &result, &error))
        return report_error(&error);
    progress_erase();
    (settings->json ? print_json : print_text)(&result, options.psnr == DBL_MIN ? 0 : options.psnr);
    return result.verdict == SHOAL_AGREE ? STATUS_OK : STATUS_FAILED;
}

/* To the library, 0 means the default. */
static const char *parse_psnr(const char *text, void *field)
{
    double ratio;
    if (!scan_number(&text, &ratio) || *text || !(ratio >= 0))
        return "decibels from 0, or inf";
    *(double *)field = fmax(ratio, DBL_MIN);
    return NULL;
}

#define FIELD(name) offsetof(CompareSettings, name)

static const Option compare_options[] = {
    {"--psnr", NULL, "DB", parse_psnr, FIELD(options.psnr),
     "the peak signal-to-noise ratio that every frame must reach; inf asks for equal values (40)"},
    {"--diff", NULL, "FILE", parse_text, FIELD(options.diff),
     "draw where they differ: the worst frame in a picture, or all in a sequence or a video"},
    {"--json", NULL, NULL, NULL, FIELD(json), "print JSON"},
    {"--timeout", NULL, "S", parse_positive, FIELD(timeout), "give up after S seconds, with status 1"},
    {0},
};

const Command compare_command = {
    .name = "compare",
    .usage = "A B",
    .summary = "Tell whether two pictures or clips agree",
    .details = "A and B are pictures, clips, or sequences such as f%04d.png. The status is 0 if\n"
               "they agree, and 1 if they differ in size, in length or in any frame's values.\n"
               "In the picture of the difference, grey agrees; blue is 1 level of 255 or less,\n"
               "green 4, yellow 16, red 64 or more, and magenta a NaN or a missing pixel.\n\n"
               "Examples:\n"
               "  shoal compare expected.png ocean.png --diff diff.png\n"
               "  shoal compare expected.mkv f%04d.png --psnr 50 --json\n",
    .operand = "two pictures or clips",
    .many_operands = true,
    .groups = {{"Comparison", compare_options, 0}},
    .settings_size = sizeof(CompareSettings),
    .run = run,
};
