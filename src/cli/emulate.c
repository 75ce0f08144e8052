/* shoal emulate: checks and runs MN-Core 2 assembly. */
#include "commands.h"
#include "report.h"
#include "stop.h"
#include "values.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_SHOWN_COMPLAINTS = 50 };

typedef struct {
    ShoalEmulateOptions options;
    bool stats;
    double timeout;
    const char *path;
    uint64_t complaints;
    bool has_printed;
} EmulateSettings;

static void print_complaint(void *user, uint32_t line, const char *rule, const char *message)
{
    EmulateSettings *settings = user;
    if (++settings->complaints <= MAX_SHOWN_COMPLAINTS)
        fprintf(stderr, "%s:%u: %s [%s]\n", settings->path, line, message, rule);
}

static void print_output(void *user, const char *line)
{
    EmulateSettings *settings = user;
    settings->has_printed = true;
    puts(line);
}

static int run(void *untyped, Operands operands)
{
    EmulateSettings *settings = untyped;
    ShoalEmulateOptions *options = &settings->options;
    if (options->skip_check && options->skip_run)
        return usage_error(&emulate_command, "--check and --no-check exclude each other");
    settings->path = input_path(operands.items[0]);
    options->cancel = stop_token();
    options->on_complaint = print_complaint;
    options->on_output = print_output;
    options->user = settings;
    stop_after(settings->timeout);

    ShoalError error = {0};
    ShoalEmulation result;
    if (!shoal_emulate(settings->path, options, &result, &error))
        return report_error(&error);
    if (!result.steps && !settings->has_printed)
        report_warning("%s has no steps", settings->path);
    if (settings->stats || options->skip_run)
        printf("%" PRIu64 " steps, %" PRIu64 " MAU operations, %" PRIu64 " ALU operations, %" PRIu64
               " complaints\n",
               result.steps, result.mau_ops, result.alu_ops, result.complaints);
    if (result.complaints)
        fprintf(stderr,
                "shoal: the checker has %" PRIu64
                " complaint%s, so a board would not run this as it is emulated\n",
                result.complaints, result.complaints == 1 ? "" : "s");
    return result.complaints ? STATUS_FAILED : STATUS_OK;
}

#define FIELD(name) offsetof(EmulateSettings, name)

static const Option emulate_options[] = {
    {"--check", NULL, NULL, NULL, FIELD(options.skip_run),
     "check the program and print its counts, but do not run it"},
    {"--no-check", NULL, NULL, NULL, FIELD(options.skip_check), "run the program, but do not check it"},
    {"--stats", NULL, NULL, NULL, FIELD(stats), "print the counts of steps and operations at the end"},
    {"--threads", NULL, "N", parse_count, FIELD(options.threads), "threads to run with (one for each core)"},
    {"--timeout", NULL, "S", parse_positive, FIELD(timeout), "give up after S seconds, with status 1"},
    {0},
};

const Command emulate_command = {
    .name = "emulate",
    .usage = "PROGRAM.vsm",
    .summary = "Check and run MN-Core 2 assembly",
    .details = "The program runs on an emulated board whose memories start as zeros. 'd set'\n"
               "writes them and 'd get' prints them. The status is 1 if the program breaks a\n"
               "rule of co-issue or leaves too short a gap for a hazard.\n\n"
               "Examples:\n"
               "  shoal emulate sum.vsm\n"
               "  shoal export ocean.glsl --to vsm | shoal emulate - --check\n",
    .operand = "a vsm file",
    .groups = {{"Options", emulate_options, 0}},
    .settings_size = sizeof(EmulateSettings),
    .run = run,
};
