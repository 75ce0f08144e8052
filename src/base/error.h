/* Recording why a call failed. The first error is kept. Each function returns false, so that a
 * caller can write `return fail(...)`. */
#ifndef SHOAL_BASE_ERROR_H
#define SHOAL_BASE_ERROR_H

#include "base/source.h"
#include "shoal.h"

/* An error is of the kind SHOAL_ERROR_INPUT unless this says otherwise: fail(of_kind(LIMIT, error), ...). */
#define of_kind(kind, error) error_of_kind(SHOAL_ERROR_##kind, error)
ShoalError *error_of_kind(ShoalErrorKind kind, ShoalError *error);

bool fail(ShoalError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "out of memory", of that kind. */
bool fail_memory(ShoalError *error);

/* Blames a file; `line` and `column` may be 0. */
bool fail_in(ShoalError *error, const SourceFile *file, uint32_t line, uint32_t column, const char *format,
             ...) __attribute__((format(printf, 5, 6)));

/* Blames a place, or the map's first file when the place is nowhere. */
bool fail_at(ShoalError *error, const SourceMap *map, uint32_t place, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Fails unless a public struct's `reserved` is zero. `options` may be NULL. */
#define CHECK_RESERVED(options, error) \
    (!(options) || check_reserved((options)->reserved, sizeof(options)->reserved, error))
bool check_reserved(const uint64_t *words, size_t size, ShoalError *error);

#endif
