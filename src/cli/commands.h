/* The commands. Each lives in the file of its name, and main.c lists them. */
#ifndef SHOAL_CLI_COMMANDS_H
#define SHOAL_CLI_COMMANDS_H

#include "options.h"

extern const Command render_command, view_command, check_command, bench_command, export_command,
    probe_command, emulate_command, bake_command, infer_command, analyze_command, machines_command,
    dispatch_command, matrix_command;

#endif
