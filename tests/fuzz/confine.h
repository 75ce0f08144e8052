/* Inputs can name files, and a fuzzer's name any. While a target runs, it opens only the examples and its own
 * input, and starts no program, so that a finding repeats on any machine. */
#ifndef SHOAL_TESTS_FUZZ_CONFINE_H
#define SHOAL_TESTS_FUZZ_CONFINE_H

#include <stddef.h>
#include <stdint.h>

#define EXAMPLES SHOAL_SOURCE_DIR "/examples/"

void confine_begin(void);
void confine_end(void);

/* A path from which these bytes can be read until confine_end. */
const char *confine_as_file(const uint8_t *bytes, size_t size);

#endif
