/* A tensor program as one Python file that depends on PyTorch alone.
 *
 * Users' text reaches the file only through python_identifier, python_string and python_comment. */
#ifndef SHOAL_BACK_TENSOR_PYTHON_H
#define SHOAL_BACK_TENSOR_PYTHON_H

#include "back/tensor/program.h"

void tensor_python_write(const TensorProgram *program, Text *text);

/* Between the files that write it */

/* The names that are taken in a scope, besides those of Python, of the prelude and of the outer scope. */
typedef struct PythonScope {
    Arena *arena;
    const struct PythonScope *outer;
    LIST(const char *) names;
} PythonScope;

/* Takes the free identifier that is most like the name. */
const char *python_identifier(PythonScope *scope, const char *name);
void python_string(Text *text, const char *string);
/* What follows a `#`, without the line end. */
void python_comment(Text *text, const char *comment, size_t length);
void python_literal(Text *text, Type type, uint32_t bits);

/* Appends the prelude's imports and definitions that the code names, and those that they name in turn. */
void python_prelude(Text *text, const char *code);

typedef struct {
    const Module *module;
    const PythonScope *globals;
    const char **functions; /* their names */
    bool *reads_inputs;     /* by function: it takes `u` first */
    /* The attributes of `u`. A variable has two tables, of integers and of floats. */
    const char **inputs, **images, **tables;
    const TensorProgram *program;
} PythonModule;

void python_write_function(const PythonModule *module, uint32_t index, Text *text);

#endif
