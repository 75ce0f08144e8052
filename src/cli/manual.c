/* The man page, made from the tables that the help is made from. */
#include "commands.h"

#include <stdio.h>
#include <string.h>

static const char introduction[] =
    ".SH NAME\n"
    "shoal \\- a compiler between shaders and tensor programs\n"
    ".SH SYNOPSIS\n"
    ".B shoal\n.I COMMAND\n.RI [ ARGUMENT ]...\n.br\n"
    ".B shoal\n.RI [ COMMAND ]\n.B \\-\\-help\n.br\n"
    ".B shoal \\-\\-version\n.br\n"
    ".B shoal \\-\\-generate\n.BR man | bash | zsh | fish\n"
    ".SH DESCRIPTION\n"
    "shoal runs GLSL, Shadertoy and SPIR\\-V shaders on the CPU's vector units, exports them as tensor\n"
    "programs, bakes ONNX networks into shaders, and tells what each would cost on other machines.\n"
    ".PP\nData goes to standard output and messages to standard error.\n"
    "A command that fails or is interrupted leaves an existing output file as it was.\n"
    "An option's default is in parentheses.\n"
    ".PP\n.B \\-\\-generate\nprints this page, or the script that completes shoal's commands in a shell.\n";

static const char conclusion[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B SHOAL_CACHE\nThe folder for compiled shaders, or\n.BR off .\n"
    "By default\n.I $XDG_CACHE_HOME/shoal\nor\n.IR ~/.cache/shoal .\n"
    ".TP\n.BR SHOAL_LLC \", \" SHOAL_PTXAS\nThe programs that make and assemble code for GPUs.\n"
    ".TP\n.B TMPDIR\nThe folder for temporary files.\n"
    ".SH EXIT STATUS\n"
    "0 on success, 1 for bad input or a time\\-out, and 2 for bad usage.\n"
    ".SH SEE ALSO\n"
    ".BR ffmpeg (1).\nThe full manual and the examples are installed in\n.IR share/doc/shoal .\n";

static void print_span(const char *text, size_t length)
{
    fputs("\\&", stdout); /* so that a leading dot is no request */
    for (size_t i = 0; i < length; i++) {
        const char *escape = text[i] == '-'    ? "\\-"
                             : text[i] == '\\' ? "\\e"
                             : text[i] == '\'' ? "\\(aq"
                                               : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(text[i]);
    }
}

static void print_text(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_span(text, strlen(text));
    fputs(after, stdout);
}

/* Indented lines are examples or tables, and keep their layout. */
static void print_details(const char *text)
{
    for (bool was_indented = false; *text;) {
        size_t length = strcspn(text, "\n");
        bool is_indented = *text == ' ';
        if (is_indented != was_indented)
            puts(is_indented ? ".EX" : ".EE");
        if (length)
            print_span(text, length);
        puts(length ? "" : ".PP");
        text += length + (text[length] != 0);
        was_indented = is_indented;
        if (!*text && is_indented)
            puts(".EE");
    }
}

static void print_option(Option option)
{
    if (!option.help)
        return;
    print_text(".TP\n\\fB", option.name, "\\fR");
    if (option.alias)
        print_text(", \\fB", option.alias, "\\fR");
    if (option.value)
        print_text(" \\fI", option.value, "\\fR");
    print_text("\n", option.help, "\n");
}

static void print_command(const Command *command)
{
    print_text(".SS shoal ", command->name, " ");
    print_text("", command->usage, "\n");
    print_text("", command->summary, ".\n");
    print_details(command->details);
    for (const OptionGroup *group = command->groups; group->options; group++) {
        if (group_is_listed(command, group))
            print_text(".PP\n", group->title, ":\n");
        for (const Option *row = group->options; row->name; row++)
            print_option(option_listed(command, row));
    }
}

void manual_print(const Command *const *commands)
{
    printf(".TH SHOAL 1 \"\" \"shoal %s\" \"User Commands\"\n.nh\n.ad l\n%s.SH COMMANDS\n", shoal_version(),
           introduction);
    for (const Command *const *command = commands; *command; command++)
        print_command(*command);
    fputs(conclusion, stdout);
}
