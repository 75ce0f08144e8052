/* Inputs can name files, and a fuzzer's name any. While a target runs, it opens only the examples and its own
 * input, and starts no program, so that a finding repeats on any machine. */
#ifndef SHOAL_TESTS_FUZZ_CONFINE_H
#define SHOAL_TESTS_FUZZ_CONFINE_H

#include "targets.h"

#define EXAMPLES SHOAL_SOURCE_DIR "/examples/"

void confine_begin(void);
void confine_end(void);

/* Each gives a path from which the input can be read, until the next such call or confine_end. */
const char *confine_as_file(FuzzInput input);
const char *confine_as_pipe(FuzzInput input);

/* A folder, which lasts until confine_end, with the input under each of these names. They end with NULL. */
const char *confine_as_folder(FuzzInput input, const char *const *names);

/* Until confine_end, drops what is printed. The sanitizers still report. */
void confine_silence(void);

/* From now on programs seem to start. Each takes two parts of this text, which form feeds divide: its output,
 * and then its complaints. */
void confine_answer_programs(FuzzInput answers);

#endif
