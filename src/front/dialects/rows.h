/* The longer parts of the table's rows, which have files of their own. */
#ifndef SHOAL_FRONT_DIALECTS_ROWS_H
#define SHOAL_FRONT_DIALECTS_ROWS_H

#include "front/dialects/dialects.h"

/* clang-format off */
#define UNIFORM(glsl_type, name, value) {name, value, .type = (glsl_type)}
#define FOR_FLOATS(function) function("float") function("vec2") function("vec3") function("vec4")
/* clang-format on */

/* isf.c */
extern const HostName isf_names[];
bool isf_has_header(const char *text);

/* twigl.c */
extern const HostName twigl_classic_names[], twigl_short_names[], twigl_library_names[];
extern const HostSampler twigl_classic_samplers[], twigl_short_samplers[];

/* mpv.c */
extern const HostName mpv_names[];
bool mpv_has_header(const char *text);

/* Whether the text has this name between a space and a parenthesis, as where a function is defined. */
bool mentions_function(const char *code, const char *name);

#endif
