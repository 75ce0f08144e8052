#include "output.h"

#include "guard.h"
#include "report.h"
#include "stop.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Cuts the text into words where it lies. As in a shell, quotes keep a word's spaces. */
static const char *parse_words(const char *text, void *field)
{
    TextList *list = field;
    char *from = (char *)text, *to = from;
    while (*(from += strspn(from, " \t\n"))) {
        if (list->count == MAX_REPEATS)
            return "fewer words";
        list->items[list->count++] = to;
        char quote = 0;
        for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
            if (quote ? *from == quote : *from == '"' || *from == '\'')
                quote = (char)(quote ? 0 : *from);
            else
                *to++ = *from;
        }
        from += *from != 0;
        *to++ = 0;
        if (quote)
            return "words whose quotes are closed";
    }
    return NULL;
}

#define FIELD(name) offsetof(OutputSettings, name)

const Option output_flags[] = {
    {"-o", "--output", "FILE", parse_text, FIELD(path), "the file to write, or - for standard output"},
    {"--format", NULL, "EXT", parse_text, FIELD(options.extension),
     "the format, when the name does not tell it"},
    {"--duration", NULL, "S", parse_positive, FIELD(duration),
     USES({FOR_RENDER, "the length in seconds, in place of --frames"},
          {FOR_FILTER, "the most seconds to write; for a transition, how long its two inputs overlap (1)"})},
    {"--quality", NULL, "Q", NULL, FIELD(options.quality), "1 to 100, for .jpg, .mp4 and .webm (90)",
     .least = 1, .most = 100},
    {"--depth", NULL, "BITS", NULL, FIELD(options.depth),
     "bits in a sample: 8, 10, 12 or 16, as the format allows", .choices = "8, 10, 12 or 16"},
    {"--sound", NULL, "FILE", parse_source, FIELD(options.sound_file),
     "take a video's sound track from this file"},
    {"--mute", NULL, NULL, NULL, FIELD(options.mute), "give a video no sound track"},
    {"--encoder", NULL, "OPTIONS", parse_words, FIELD(encoder),
     "more of ffmpeg's output options, as in --encoder '-c:v libx265 -crf 20'"},
    {0},
};

int output_plan(const Command *command, const OutputSettings *settings, Output *output)
{
    if (!settings->path)
        return usage_error(command, "%s needs a file to write, as in -o out.png", command->name);
    output->path = output_path(settings->path);
    if (is_standard_output(output->path) && !settings->options.extension)
        return usage_error(command, "standard output needs a format, as in --format png");
    if (is_standard_output(output->path) && isatty(STDOUT_FILENO))
        return usage_error(command, "standard output is a terminal; redirect it, or name a file");
    ShoalError error = {0};
    if (!shoal_output_format(output->path, settings->options.extension, &output->format, &error))
        return usage_error(command, "%s: %s", settings->path, error.message);
    output->format.floats |= settings->options.depth > 8;
    guard_output(output->path, &output->format);
    return STATUS_OK;
}

ShoalWriterOptions output_options(const OutputSettings *settings)
{
    ShoalWriterOptions options = settings->options;
    options.encoder_options = settings->encoder.items;
    options.encoder_option_count = settings->encoder.count;
    return options;
}

ShoalWriter *output_start(const Output *output, const ShoalWriterOptions *options, ShoalError *error)
{
    ShoalWriter *writer = shoal_writer_open(output->path, options, error);
    stop_guard_writer(writer);
    return writer;
}

bool output_add_floats(ShoalWriter *writer, const ShoalOutputFormat *format, const float *pixels,
                       uint32_t width, uint32_t height, ShoalError *error)
{
    if (format->floats)
        return shoal_writer_add_rows(writer, pixels, height, error);
    size_t length = 4 * (size_t)width;
    uint8_t *row = malloc(length);
    bool ok = row || fail_with(error, NULL, "not enough memory");
    for (size_t y = 0; row && ok && y < height; y++) {
        for (size_t i = 0; i < length; i++)
            row[i] = (uint8_t)lrintf(255 * fminf(fmaxf(pixels[y * length + i], 0), 1));
        ok = shoal_writer_add_rows(writer, row, 1, error);
    }
    free(row);
    return ok;
}

/* The total is 0 for frames that come from a pipe. */
static void show_progress(void *user, bool is_sound, double done, double total)
{
    Progress *progress = user;
    char label[64] = "";
    if (done == 0)
        *progress = progress_start();
    if (total > 1)
        snprintf(label, sizeof label, "frame %.0f of %.0f", ceil(done), fmax(total, ceil(done)));
    else if (total == 0)
        snprintf(label, sizeof label, "frame %.0f", ceil(done));
    progress_show(progress, total > 0 ? fmin(done / total, 1) : -1, is_sound ? "sound" : label);
}

int output_finish(ShoalShader *shader, ShoalWriter *writer, ShoalRenderOptions length, ShoalError *error)
{
    Progress progress = {0};
    length.on_progress = show_progress;
    length.user = &progress;
    bool ok = shader && writer && shoal_render(shader, writer, &length, error) &&
              shoal_writer_finish(writer, error);
    progress_erase();
    int status = ok ? STATUS_OK : report_error(error);
    stop_guard_writer(NULL);
    shoal_writer_free(writer);
    shoal_close(shader);
    return status;
}
