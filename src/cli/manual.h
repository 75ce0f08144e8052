/* The man page, made from the tables that the help is made from. */
#ifndef SHOAL_CLI_MANUAL_H
#define SHOAL_CLI_MANUAL_H

#include "options.h"

/* `commands` ends with NULL. */
void manual_print(const Command *const *commands);

#endif
