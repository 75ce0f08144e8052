/* Completion for shells. Their scripts know no command or option: they run `shoal --complete WORD...`, which
 * answers from the tables, so they never go stale. */
#ifndef SHOAL_CLI_COMPLETION_H
#define SHOAL_CLI_COMPLETION_H

#include "options.h"

/* NULL when the shell is none of bash, zsh and fish. */
const char *completion_script(const char *shell);

/* `words` follow the program's name, and the last is unfinished. Prints "WORD<tab>DESCRIPTION" for each way
 * to finish it, then ":files" or ":folders" if the shell should offer those. `commands` ends with NULL. */
void completion_answer(const Command *const *commands, int count, char **words);

#endif
