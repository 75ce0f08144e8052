/* Counts the threads of this process. */
#ifndef SHOAL_TESTS_LIVE_THREADS_H
#define SHOAL_TESTS_LIVE_THREADS_H

/* The system still lists a thread for a moment after it has been joined. Such a one is left out. */
long live_threads(void);

#endif
