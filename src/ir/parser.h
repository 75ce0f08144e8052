/* What the parts of the IR's parser share. */
#ifndef SHOAL_IR_PARSER_H
#define SHOAL_IR_PARSER_H

#include "ir/scanner.h"

typedef struct {
    Word name; /* with its sigil */
    uint32_t meaning;
} Symbol;

/* A hash table; zeroed, it is empty. */
typedef struct {
    Symbol *slots;
    uint32_t count, capacity;
} Symbols;

typedef struct {
    Scanner s;
    Module *module;
    Arena arena;     /* scratch */
    Symbols globals; /* variables and functions */
    uint32_t variable_scalars;

    /* Until the module is verified, a place is a line of the text, which is where errors belong. */
    SourceMap lines;
    LIST(uint32_t) commented_places; /* for each of those, the module's own place that its comment gave */
} IrParser;

/* symbols.c. Both fail on a name that is taken, or unknown. */
void symbols_define(IrParser *p, Symbols *symbols, Word name, uint32_t meaning);
uint32_t symbols_find(IrParser *p, const Symbols *symbols, Word name);

/* parse_function.c: from the name to the last result. Returns a function even after an error. */
Function *ir_parse_function(IrParser *p);

/* parse_immediate.c: what stands between an op's name and its operands, unless that is a label. */
uint32_t ir_parse_immediate(IrParser *p, Op op);

#endif
