/* Shaders and templates that cmake/Embed.cmake builds into the library. */
#ifndef SHOAL_BASE_EMBEDDED_H
#define SHOAL_BASE_EMBEDDED_H

#include "base/text.h"

typedef struct {
    const char *name, *text;
} EmbeddedFile;

/* Ends with a zeroed one. */
extern const EmbeddedFile embedded_files[];

/* `name` is a path under src/, such as "bake/layers/conv.glsl", and must exist. */
const char *embedded_text(const char *name);

typedef struct {
    const char *name, *value;
} Blank;

/* Appends an embedded file with each {{name}} replaced. `blanks` ends with a zeroed one, and must fill them
 * all. Values are copied as they are and never searched, so the caller escapes them for the file's language.
 */
void embedded_fill(Text *text, const char *name, const Blank *blanks);

#endif
