/* Keeps every command from replacing a file that it reads.
 *
 * Sources and outputs are noted in any order, and the first pair that collides ends the program with a usage
 * error. All are known before anything is written. These are noted with no call:
 *
 *   - the operands;
 *   - the files of a shader, a kernel or a network that is opened with shader_options;
 *   - the values of options whose parser is parse_source or parse_output.
 *
 * So a command calls guard_output only for what a ShoalWriter makes, whose format matters. */
#ifndef SHOAL_CLI_GUARD_H
#define SHOAL_CLI_GUARD_H

#include "options.h"

/* For command_run, once the arguments are parsed. */
void guard_command(const Command *command, Operands operands);

/* "-" is standard input. A sequence's pattern stands for all its frames. */
void guard_source(const char *path);

/* Both must last while sources are being noted. `format` is a writer's, or NULL. A sequence is left to
 * shoal_render, which knows its frames. */
void guard_output(const char *path, const ShoalOutputFormat *format);

/* As parse_text. For the second, "-" is standard output. */
OptionParser parse_source, parse_output;

#endif
