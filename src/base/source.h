/* The user's own files and lines, for messages and for reports by source line. */
#ifndef SHOAL_BASE_SOURCE_H
#define SHOAL_BASE_SOURCE_H

#include "base/arena.h"

typedef struct {
    const char *name;
    const char *text; /* UTF-8 with \n line ends; NULL when unknown */
} SourceFile;

typedef struct {
    uint32_t file;
    uint32_t line, column; /* from 1; line 0 marks code that the host supplied, column 0 is unknown */
} SourcePlace;

/* A "place" elsewhere is an index into `places`. Place 0 is nowhere. */
typedef struct {
    LIST(SourceFile) files;
    LIST(SourcePlace) places;
} SourceMap;

/* Line 0 for a place that is not in the map. */
SourcePlace source_place(const SourceMap *map, uint32_t place);

/* The start of a line and its length without the line end; empty when there is no such line. */
const char *source_line(const SourceFile *file, uint32_t line, size_t *length);

#endif
