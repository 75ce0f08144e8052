/* Reading the text that ir_print writes, or that a person writes in the same form. docs/internals/ir.md
 * describes it.
 *
 * Nothing is folded, so a pass sees just what was written. The module is verified, but its indices are not
 * known to be in range, so one from a stranger must not be run. */
#ifndef SHOAL_IR_PARSE_H
#define SHOAL_IR_PARSE_H

#include "ir/ir.h"

/* A text may hold several modules, one for each pass of a project. Start with only the file. */
typedef struct {
    SourceFile file;
    size_t offset;
    uint32_t lines_read;
} IrText;

/* Reads the next module. Returns NULL on failure. */
Module *ir_parse(IrText *text, ShoalError *error);

static inline bool ir_text_is_finished(const IrText *text)
{
    return !text->file.text[text->offset];
}

#endif
