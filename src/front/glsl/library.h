/* A library: GLSL with no entry point, which is there to be included. */
#ifndef SHOAL_FRONT_GLSL_LIBRARY_H
#define SHOAL_FRONT_GLSL_LIBRARY_H

#include "front/glsl/preprocess.h"

/* Appends a `main` that calls every function. Returns false, and adds nothing, for a file that is empty or
 * that seems to have meant an entry point, such as `mainimage`. */
bool library_add_main(Preprocessor *pp);

#endif
