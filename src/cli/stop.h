/* Stopping on Ctrl-C, SIGTERM, SIGHUP or --timeout: with a message, status 1 and no unfinished file.
 *
 * The library is asked to stop, and the command then fails as usual. If it has not done so within a second,
 * because it is stuck in a driver or on a pipe, a watching thread ends the process instead. */
#ifndef SHOAL_CLI_STOP_H
#define SHOAL_CLI_STOP_H

#include "shoal.h"

bool stop_install(ShoalError *error);

/* For ShoalOptions.cancel. */
ShoalCancel *stop_token(void);

/* Sets the deadline, unless there is one already or `seconds` is 0. */
void stop_after(double seconds);

/* Names the writer to cancel on the way out. Pass NULL before freeing it. */
void stop_guard_writer(ShoalWriter *writer);

bool stop_requested(void);

/* Cleans up, says why, and exits without running destructors, since a compiler may still be at work. */
_Noreturn void stop_now(void);

#endif
