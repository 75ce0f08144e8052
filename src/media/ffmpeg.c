#include "media/ffmpeg.h"

#include "base/attempt.h"
#include "base/format.h"
#include "base/prefix.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

FfmpegCommand ffmpeg_command(const char *program, const char *path)
{
    FfmpegCommand command = {.program = program, .path = path, .output = -1, .extra = -1};
    ffmpeg_add(&command, "%s -v error%s", program, strcmp(program, "ffmpeg") == 0 ? " -nostdin" : "");
    return command;
}

void ffmpeg_add(FfmpegCommand *command, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    format_list(line, sizeof line, format, arguments);
    va_end(arguments);

    char *rest = NULL;
    for (char *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        list_push(&command->arena, &command->words, arena_strdup(&command->arena, word));
}

void ffmpeg_add_file(FfmpegCommand *command, const char *path)
{
    char *word = arena_format(&command->arena, "file:%s", path);
    list_push(&command->arena, &command->words, word);
}

void ffmpeg_add_input(FfmpegCommand *command)
{
    /* ffmpeg can tell these formats only by their extensions. */
    if (path_has_extension(command->path, ".tga") || path_has_extension(command->path, ".pam")) {
        ffmpeg_add(command, "-protocol_whitelist file -f image2 -pattern_type none -i");
        ffmpeg_add_file(command, command->path);
    } else {
        command->opens_path = true;
        ffmpeg_add(command, "-protocol_whitelist file -i " FFMPEG_EXTRA_FILE);
    }
}

void ffmpeg_add_video_input(FfmpegCommand *command, const MediaFacts *facts)
{
    if (facts->decoder)
        ffmpeg_add(command, "-c:%d %s", facts->stream, facts->decoder);
    ffmpeg_add_input(command);
    ffmpeg_add(command, "-map 0:%d", facts->stream);
}

void ffmpeg_add_raw_output(FfmpegCommand *command, const MediaFacts *facts)
{
    FrameFormat format = facts->format;
    format.has_alpha |= format.model == FRAME_RGBA;
    char name[FRAME_NAME_SIZE];
    frame_format_name(&format, name);
    ffmpeg_add(command, "-s %ux%u -pix_fmt %s%s -f rawvideo pipe:1", format.width, format.height,
               facts->is_jpeg ? "yuvj" : "", name + (facts->is_jpeg ? strlen("yuv") : 0));
}

static bool fail_missing(const char *program, const char *path, bool writing, ShoalError *error)
{
    return fail_file(
        of_kind(SYSTEM, error), path, "%s needs the %s program, which is not on the PATH; install ffmpeg",
        writing ? "writing video" : "this is not PNG, JPEG, PPM, EXR, NPY or a volume, so reading it",
        program);
}

bool ffmpeg_start(Ffmpeg *process, FfmpegCommand *command, ShoalError *error)
{
    *process = (Ffmpeg){.program = command->program, .path = command->path, .feed = command->feed};
    if (command->opens_path && (command->extra = open(command->path, O_RDONLY | O_CLOEXEC)) < 0) {
        fail_to("open", command->path, errno, error);
        arena_free(&command->arena);
        return false;
    }
    list_push(&command->arena, &command->words, NULL);
    int cause =
        process_start(&process->child, command->words.items, command->feed ? PROCESS_PIPE : PROCESS_NOTHING,
                      command->feed ? command->output : PROCESS_PIPE, command->extra);
    if (command->opens_path)
        close(command->extra);
    arena_free(&command->arena);
    if (cause == ENOENT)
        return fail_missing(process->program, process->path, process->feed, error);
    return !cause || fail_file(of_kind(SYSTEM, error), process->path, "cannot start %s: %s", process->program,
                               strerror(cause));
}

bool ffmpeg_check_installed(const char *path, ShoalError *error)
{
    return process_is_installed("ffmpeg") || fail_missing("ffmpeg", path, true, error);
}

/* The first lines of the log as one, without the prefixes that name ffmpeg's own objects. */
static void summarize_log(char *log, char *summary, size_t size)
{
    summary[0] = 0;
    char *rest = NULL, *line = strtok_r(log, "\r\n", &rest);
    for (int count = 0; line && count < 3; count++, line = strtok_r(NULL, "\r\n", &rest)) {
        if (line[0] == '[' && strstr(line, "] "))
            line = strstr(line, "] ") + 2;
        if (starts_with(line, FFMPEG_EXTRA_FILE ": "))
            line += strlen(FFMPEG_EXTRA_FILE ": ");
        size_t used = strlen(summary);
        snprintf(summary + used, size - used, "%s%s", count ? "; " : ": ", line);
    }
}

/* ffmpeg calls these errors, but says them of files that lose no picture: of odd side data, of a reference
 * that a seek skipped, or of what comes before the first key frame of a recording. */
static bool is_harmless(const char *line)
{
    static const char *const phrases[] = {"Last message repeated",
                                          "SEI",
                                          "mmco:",
                                          "non-existing PPS",
                                          "non-existing SPS",
                                          "decode_slice_header error",
                                          "no frame!",
                                          "PPS id out of range",
                                          "Invalid frame dimensions 0x0",
                                          "monotonically",
                                          "number of reference frames",
                                          "unable to decode APP fields"};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strstr(line, phrases[i]))
            return true;
    return !line[0];
}

bool ffmpeg_check_undamaged(Ffmpeg *process, ShoalError *error)
{
    for (char line[512], said[sizeof line + 8];;) {
        ssize_t size = pread(process->child.log, line, sizeof line - 1, (off_t)process->log_checked);
        line[size > 0 ? size : 0] = 0;
        size_t length = strcspn(line, "\n");
        if (!line[length] && length < sizeof line - 1)
            return true;
        line[length] = 0;
        process->log_checked += length + 1;
        if (is_harmless(line))
            continue;
        summarize_log(line, said, sizeof said);
        return fail_file(error, process->path, "the clip is damaged, or %s cannot decode it%s",
                         process->program, said);
    }
}

bool ffmpeg_finish(Ffmpeg *process, ShoalError *error)
{
    Arena arena = {0};
    char *log, said[700];
    int status = process_finish(&process->child, &arena, &log);
    summarize_log(log, said, sizeof said);
    arena_free(&arena);

    if (WIFSIGNALED(status))
        return fail_file(of_kind(SYSTEM, error), process->path, "%s died (%s)%s", process->program,
                         strsignal(WTERMSIG(status)), said);
    /* Before version 6, ffmpeg exits with 0 when only the last write fails. */
    if (WEXITSTATUS(status) != 0 || strstr(said, "Error closing file") ||
        strstr(said, "Error writing trailer"))
        return fail_file(process->feed ? of_kind(SYSTEM, error) : error, process->path, "%s failed%s",
                         process->program, said);
    return true;
}

void ffmpeg_stop(Ffmpeg *process)
{
    process_kill(&process->child);
    if (process->child.pid)
        SHELTER(NULL, &(ShoalError){0}, ffmpeg_finish(process, &(ShoalError){0}));
}

FrameResult ffmpeg_read_frame(Ffmpeg *process, void *frame, size_t size, bool refuses_damage,
                              ShoalError *error)
{
    size_t count = descriptor_read(process->child.pipe, frame, size);
    if (count < size)
        process_wait(&process->child);
    if (refuses_damage && !ffmpeg_check_undamaged(process, error)) {
        ffmpeg_stop(process);
        return FRAME_FAILED;
    }
    if (count == size)
        return FRAME_READ;
    if (!ffmpeg_finish(process, error))
        return FRAME_FAILED;
    if (count)
        fail_file(of_kind(SYSTEM, error), process->path, "ffmpeg stopped in the middle of a frame");
    return count ? FRAME_FAILED : FRAME_NONE;
}

bool ffmpeg_collect(FfmpegCommand *command, size_t limit, FileContents *output, ShoalError *error)
{
    Ffmpeg process;
    if (!ffmpeg_start(&process, command, error))
        return false;
    if (!file_read_descriptor(process.child.pipe, process.path, limit, output, error)) {
        ffmpeg_stop(&process);
        return false;
    }
    if (ffmpeg_finish(&process, error))
        return true;
    free(output->bytes);
    return false;
}
