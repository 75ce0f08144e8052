/* The stated limits on a shader's source. Each is well above what published shaders use, and together
 * they bound glslang's time and stack, which cannot be given a budget. docs/reference/shaders.md lists them.
 */
#ifndef SHOAL_FRONT_GLSL_BOUNDS_H
#define SHOAL_FRONT_GLSL_BOUNDS_H

enum {
    GLSL_MAX_SOURCE_MIB = 8,       /* all files together */
    GLSL_MAX_INCLUDES = 16384,     /* directives obeyed, repeats too */
    GLSL_MAX_TOKEN_LENGTH = 1000,  /* glslang's own limit is 1024, and a name may gain a prefix */
    GLSL_MAX_TOKENS = 1000000,     /* after preprocessing */
    GLSL_MAX_EXPANSION = 16000000, /* tokens moved while expanding macros */
    GLSL_MAX_NESTING = 256,        /* of includes, #if, macro arguments, brackets, statements and types */
    GLSL_MAX_PARAMETERS = 256,     /* of a macro or a function */
    GLSL_MAX_OUTPUTS = 32,
    GLSL_MAX_CHAIN = 1024,        /* operators applied one to another, or `else if` after `else if` */
    GLSL_MAX_MEMBERS = 4096,      /* of a struct, with those of the structs inside it */
    GLSL_MAX_VALUES = 256 * 1024, /* scalars in one variable, as in the importer */

    /* glslang's time grows with the square of each of these. */
    GLSL_MAX_GLOBALS = 16384, /* variables, structs and functions */
    GLSL_MAX_CALLS = 3072,    /* pairs of a function and one that it calls; published shaders reach 1000 */
    GLSL_MAX_CASES = 16384,
    /* Different numbers times uses of numbers, as it searches the first for each of the second. A constant
     * array is used whole wherever its index is not constant. What data.c hides is no use. */
    GLSL_MAX_SEARCH_BILLIONS = 30,
};

#endif
