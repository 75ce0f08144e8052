/* What some dialects do to the preprocessed tokens before they are parsed, and to `main` afterwards. */
#ifndef SHOAL_FRONT_GLSL_REWRITES_H
#define SHOAL_FRONT_GLSL_REWRITES_H

#include "front/glsl/program.h"

/* defaults.c: gives uniforms the initialisers that their comments state. */
void rewrite_commented_defaults(Preprocessor *pp);

/* rewrites.c: makes the tokens the body of `main`. */
void rewrite_as_body(Preprocessor *pp);

/* rewrites.c: makes each sampler1D a sampler2D of one row, which every device has. */
void rewrite_rows(Preprocessor *pp);

/* rewrites.c: completes the host's `main` around the author's, which has been parsed. */
bool rewrite_main(Arena *arena, const GlslInput *input, GlslShader *shader, ShoalError *error);

/* vertex.c: appends the input's vertex shader. */
bool vertex_append(Preprocessor *pp);

/* vertex.c: writes the statements that give the varyings their values, and declare `bool shoal_covered`. */
bool vertex_write_call(Text *text, const GlslInput *input, const GlslShader *shader, ShoalError *error);

#endif
