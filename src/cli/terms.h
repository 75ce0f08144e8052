/* The library points to an option by its field in C. Someone at the command line needs the flag instead. */
#ifndef SHOAL_CLI_TERMS_H
#define SHOAL_CLI_TERMS_H

#include <stddef.h>

/* Rewrites a message in place, within `size` bytes. */
void use_command_line_terms(char *message, size_t size);

#endif
