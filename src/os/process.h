/* Running another program. No shell is involved. */
#ifndef SHOAL_OS_PROCESS_H
#define SHOAL_OS_PROCESS_H

#include "base/arena.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* A zeroed Process is not running. */
typedef struct {
    pid_t pid;
    int pipe; /* our end, or -1 */
    int log;  /* its standard error: a file in memory, which needs no draining and works on a full disk */
} Process;

/* What may stand for a descriptor: /dev/null, and (once) a pipe to this process. */
enum { PROCESS_NOTHING = -1, PROCESS_PIPE = -2 };

/* `words` ends with NULL, and the first is looked for on the PATH. The program gets `input`, `output` and
 * `extra` as its descriptors 0, 1 and 3. Returns 0 or an error number.
 *
 * A program on a pipe ends when we do, so it gets a process group of its own: Ctrl-C then reaches only us,
 * and a wrapper script can be killed together with its children. */
int process_start(Process *process, const char *const *words, int input, int output, int extra);

bool process_is_installed(const char *program);

/* Closes the pipe and waits until the program has ended, but leaves it to be reaped. */
void process_wait(Process *process);

/* Waits likewise, but kills the program and returns false after `seconds` or once `cancel` is set. */
bool process_wait_within(const Process *process, double seconds, const atomic_int *cancel);

/* Ends the program, if any, without changing `process`, so a second thread may free a blocked first. */
void process_kill(const Process *process);

/* Waits and reaps. Returns the status that waitpid gives, and in `log` what the program complained of. */
int process_finish(Process *process, Arena *arena, char **log);

#endif
