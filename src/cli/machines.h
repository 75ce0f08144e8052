/* For the commands that take a machine. */
#ifndef SHOAL_CLI_MACHINES_H
#define SHOAL_CLI_MACHINES_H

#include "options.h"

/* Returns STATUS_OK for a built-in name or what looks like a path, and otherwise complains. */
int check_machine_name(const Command *command, const char *name);

#endif
