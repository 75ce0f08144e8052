/* The commands, which main.c lists and which each live in the file of their name, and what they call in
 * other files. */
#ifndef SHOAL_CLI_COMMANDS_H
#define SHOAL_CLI_COMMANDS_H

#include "options.h"

extern const Command render_command, filter_command, view_command, check_command, bench_command,
    export_command, compare_command, probe_command, emulate_command, bake_command, infer_command,
    analyze_command, machines_command, dispatch_command, matrix_command, fit_command;

/* machines.c. Returns STATUS_OK for a built-in name or what looks like a path, and otherwise complains. */
int check_machine_name(const Command *command, const char *name);

/* export_vsm.c. A pipe or a device gets the program alone. */
bool export_vsm(ShoalShader *shader, uint32_t frame, const char *output, bool prints_stats,
                ShoalError *error);

/* vision.c. They fill a ShoalPictureOptions and a ShoalDetectOptions. */
extern const Option picture_options[], detector_options[];

/* manual.c. Here and below, `commands` ends with NULL. */
void manual_print(const Command *const *commands);

/* completion.c. NULL when the shell is none of bash, zsh and fish. */
const char *completion_script(const char *shell);

/* `words` follow the program's name, and the last is unfinished. Prints "WORD<tab>DESCRIPTION" for each way
 * to finish it, then ":files" or ":folders" if the shell should offer those. */
void completion_answer(const Command *const *commands, int count, char **words);

#endif
