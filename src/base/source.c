#include "base/source.h"

#include <string.h>

SourcePlace source_place(const SourceMap *map, uint32_t place)
{
    return place && place < map->places.count ? map->places.items[place] : (SourcePlace){0};
}

const char *source_line(const SourceFile *file, uint32_t line, size_t *length)
{
    const char *start = line ? file->text : NULL;
    for (uint32_t skipped = 1; start && skipped < line; skipped++) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    *length = start ? strcspn(start, "\n") : 0;
    return start ? start : "";
}
