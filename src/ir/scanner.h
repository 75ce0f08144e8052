/* The tokens of the IR's text form. After the first error the text appears to end, and values are zero. */
#ifndef SHOAL_IR_SCANNER_H
#define SHOAL_IR_SCANNER_H

#include "ir/ir.h"

typedef struct {
    const SourceFile *file;
    const char *at, *line_start;
    const char *token; /* the last one looked at, which errors point to */
    uint32_t line;
    ShoalError *error;
} Scanner;

typedef struct {
    const char *text;
    size_t length;
} Word;

bool scanner_fail(Scanner *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The first character of the next token; 0 at a comment or the end of the line. */
char scanner_peek(Scanner *s);
/* Each of these takes its token only if it comes next. */
bool scanner_accept(Scanner *s, const char *token);
bool scanner_accept_one_of(Scanner *s, const char *const *words, uint32_t *index);
bool scanner_accept_op(Scanner *s, Op *op);

/* These fail when something else comes next. */
void scanner_expect(Scanner *s, const char *token);
uint32_t scanner_one_of(Scanner *s, const char *const *words);
Op scanner_op(Scanner *s);
uint32_t scanner_number(Scanner *s, uint32_t most);
uint32_t scanner_constant(Scanner *s, Type *type);
const char *scanner_string(Scanner *s, Arena *arena);
/* The sigil, such as "%", and the name after it. */
Word scanner_symbol(Scanner *s, const char *sigil);

/* Skips any comment, and fails if anything else is left on the line. Then goes to the next that has a token.
 */
void scanner_next_line(Scanner *s);

#endif
