/* What hosts add to GLSL: uniforms, retired names, and a `main`. A name is supplied to a shader that uses
 * it without declaring it. */
#ifndef SHOAL_FRONT_GLSL_HOST_H
#define SHOAL_FRONT_GLSL_HOST_H

#include "front/glsl/program.h"

/* Marks the host's names as WORD_HOST. */
void host_register(const GlslShader *shader);

/* Notes that the shader uses a host's name, and returns its spelling. */
const char *host_use(const GlslShader *shader, Name *name);

/* The same for a variable, which may take in the following tokens: `length` is how many in all. */
const char *host_use_phrase(const GlslShader *shader, const Token *tokens, uint32_t *length);

/* Whether the author may declare a uniform of this name. If not, the host's serves. */
bool host_yields(const GlslShader *shader, const Name *name);

/* The expression that a varying of this name reads. */
const char *host_varying(const GlslShader *shader, const Name *name);

/* Notes the host's names in a piece of the host's own code, which may be NULL, and returns it. */
const char *host_use_text(const GlslShader *shader, const char *text);

/* What goes before and after the author's code. */
void host_write_prelude(Text *text, const GlslShader *shader, const EmitOptions *options);
void host_write_main(Text *text, const GlslShader *shader);

#endif
