/* The stated limits on a shader's source. Each is far above what published shaders use, and together
 * they bound glslang's time and stack, which cannot be given a budget. docs/shaders.md lists them. */
#ifndef SHOAL_FRONT_GLSL_BOUNDS_H
#define SHOAL_FRONT_GLSL_BOUNDS_H

enum {
    GLSL_MAX_SOURCE_MIB = 8,       /* all files together */
    GLSL_MAX_INCLUDES = 16384,     /* directives obeyed, repeats too */
    GLSL_MAX_TOKEN_LENGTH = 1000,  /* glslang's own limit is 1024, and a name may gain a prefix */
    GLSL_MAX_TOKENS = 1000000,     /* after preprocessing */
    GLSL_MAX_EXPANSION = 16000000, /* tokens moved while expanding macros */
    GLSL_MAX_NESTING = 256,        /* of includes, #if, macro arguments, brackets and statements */
    GLSL_MAX_CHAIN = 1024,         /* operators applied one to another, or `else if` after `else if` */
    GLSL_MAX_FUNCTIONS = 4096,     /* definitions */
    GLSL_MAX_NUMBERS = 500000,     /* different literals: glslang searches them one by one */
    GLSL_MAX_MEMBERS = 4096,       /* of a struct, with those of the structs inside it */
    GLSL_MAX_VALUES = 1024 * 1024, /* scalars in one variable */
};

#endif
