/* shoal: a compiler between shaders and tensor programs.
 *
 * The library never prints or exits and keeps no mutable globals. A call that can fail returns false
 * or NULL and describes the cause in the ShoalError that it was given, which must start zeroed. */
#ifndef SHOAL_H
#define SHOAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ShoalError {
    bool failed;
    char message[1024];
    char file[1024];       /* empty when no file is at fault */
    uint32_t line, column; /* from 1; 0 when unknown */
    char source_line[512]; /* the text of that line, when there is one */
} ShoalError;

#ifdef __cplusplus
}
#endif

#endif
