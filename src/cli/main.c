/* The shoal program: picks a command and runs it. It uses the library only through shoal.h. */
#include "commands.h"
#include "report.h"
#include "shader.h"
#include "stop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const Command *const commands[] = {
    &render_command,
    &filter_command,
    &view_command,
    &check_command,
    &bench_command,
    &compare_command,
    &probe_command,
    &fit_command,
    &export_command,
    &emulate_command,
    &bake_command,
    &infer_command,
    &analyze_command,
    &machines_command,
    &dispatch_command,
    &matrix_command,
    NULL,
};

static void print_help(FILE *stream)
{
    fputs("Usage: shoal COMMAND [ARGUMENT]...\n\n"
          "Runs shaders with no GPU, exports them as tensor programs, and bakes neural\n"
          "networks into shaders.\n\n"
          "Commands:\n",
          stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExamples:\n"
          "  shoal render ocean.glsl -o ocean.png --time 10\n"
          "  shoal render project.json -o clip.mp4 --size 1920x1080 --frames 600\n"
          "  shoal filter sharpen.glsl clip.mp4 -o sharp.mp4\n"
          "  shoal view ocean.glsl\n"
          "  shoal check shaders/*.glsl\n\n"
          "'shoal COMMAND --help' lists a command's options; 'shoal --version' the version.\n"
          "'shoal --generate man|bash|zsh|fish' prints the man page or shell completion.\n"
          "The exit status is 0, 1 for bad input or a time-out, or 2 for bad usage.\n",
          stream);
}

static const Command *find_command(const char *name)
{
    Suggestion suggestion = {.word = name};
    for (const Command *const *command = commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0)
            return *command;
        suggestion_offer(&suggestion, (*command)->name);
    }
    suggestion_offer(&suggestion, "--help");
    suggestion_offer(&suggestion, "--version");
    suggestion_offer(&suggestion, "--generate");
    const char *what = name[0] == '-' ? "option" : "command";
    if (suggestion.best)
        usage_error(NULL, "unknown %s '%s'; did you mean '%s'?", what, name, suggestion.best);
    else if (name[0] != '-' && strchr(name, '.'))
        usage_error(NULL, "a command comes first, as in: shoal render %s -o out.png", name);
    else
        usage_error(NULL, "unknown %s '%s'", what, name);
    return NULL;
}

static int generate(int count, char **arguments)
{
    const char *kind = count == 1 ? arguments[0] : "";
    if (strcmp(kind, "man") == 0)
        manual_print(commands);
    else if (completion_script(kind))
        fputs(completion_script(kind), stdout);
    else
        return usage_error(NULL, "--generate needs one of man, bash, zsh and fish");
    return STATUS_OK;
}

static int run(int count, char **arguments)
{
    if (count < 1) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        printf("shoal %s\n", shoal_version());
        return STATUS_OK;
    }
    if (strcmp(arguments[0], "--generate") == 0)
        return generate(count - 1, arguments + 1);
    if (strcmp(arguments[0], "--complete") == 0) {
        completion_answer(commands, count - 1, arguments + 1);
        return STATUS_OK;
    }
    bool help = strcmp(arguments[0], "--help") == 0 || strcmp(arguments[0], "-h") == 0 ||
                strcmp(arguments[0], "help") == 0;
    if (help && count == 1) {
        print_help(stdout);
        return STATUS_OK;
    }
    const Command *command = find_command(arguments[help ? 1 : 0]);
    if (!command)
        return STATUS_USAGE;
    if (!help)
        return command_run(command, count - 1, arguments + 1);
    command_print_help(command);
    return STATUS_OK;
}

/* If one were closed, the next file opened would take its number and receive our messages. */
static void fill_standard_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

int main(int count, char **arguments)
{
    fill_standard_descriptors();
    ShoalError error = {0};
    int status = stop_install(&error) ? run(count - 1, arguments + 1) : report_error(&error);
    if (status == STATUS_OK && !passes_check_printed(&error))
        status = report_error(&error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_OK) {
        fail_with(&error, NULL, "cannot write to standard output: %s", strerror(errno));
        status = report_error(&error);
    }
    if (stop_requested())
        _exit(status);
    return status;
}
