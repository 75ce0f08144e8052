#include "back/gpu/writer.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_LINE = 1024 }; /* a line holds a few operands, and never a user's text */

#define FORMAT_LINE(line, format)                       \
    char line[MAX_LINE];                                \
    va_list arguments;                                  \
    va_start(arguments, format);                        \
    vsnprintf((line), sizeof(line), format, arguments); \
    va_end(arguments)

void write_effect(Writer *w, const char *format, ...)
{
    FORMAT_LINE(line, format);
    text_print(&w->body, "  %s, !dbg !DILocation(line: %u, scope: !3)\n", line, w->place);
}

const char *write_value(Writer *w, const char *format, ...)
{
    FORMAT_LINE(line, format);
    const char *name = arena_format(w->arena, "%%t%u", w->temporaries++);
    write_effect(w, "%s = %s", name, line);
    return name;
}

static void declare(Writer *w, const char *result, const char *intrinsic, const char *typed)
{
    Text *text = &w->declarations;
    if (text->data && strstr(text->data, arena_format(w->arena, "@llvm.%s(", intrinsic)))
        return;
    text_print(text, "declare %s @llvm.%s(", result, intrinsic);
    while (*typed) {
        size_t length = strcspn(typed, ",");
        const char *space = memrchr(typed, ' ', length);
        text_print(text, "%.*s%s", (int)(space - typed), typed, typed[length] ? "," : "");
        typed += length + (typed[length] != 0);
    }
    text_print(text, ")\n");
}

const char *write_call(Writer *w, const char *result, const char *intrinsic, const char *format, ...)
{
    FORMAT_LINE(typed, format);
    declare(w, result, intrinsic, typed);
    bool is_approximate = strcmp(result, "float") == 0 && !w->module->is_precise;
    if (strcmp(result, "void") != 0)
        return write_value(w, "call %s%s @llvm.%s(%s)", is_approximate ? "afn " : "", result, intrinsic,
                           typed);
    write_effect(w, "call void @llvm.%s(%s)", intrinsic, typed);
    return NULL;
}

void write_result(Writer *w, Value at, const char *operand)
{
    const char *type = writer_type(ir_inst(w->function, at)->type);
    write_effect(w, "%%v%u = bitcast %s %s to %s", at, type, operand, type);
}

const char *writer_type(Type type)
{
    return type == TYPE_F ? "float" : type == TYPE_I ? "i32" : "i1";
}

const char *writer_name(const Writer *w, Value value)
{
    const Inst *inst = ir_inst(w->function, value);
    if (inst->op != OP_const)
        return arena_format(w->arena, "%%v%u", value);
    if (inst->type != TYPE_F)
        return arena_format(w->arena, "%d", (int32_t)inst->imm);
    double wide = bits_float(inst->imm);
    unsigned long long bits;
    memcpy(&bits, &wide, sizeof bits);
    return arena_format(w->arena, "0x%016llX", bits);
}

const char *writer_operand(const Writer *w, Value at, uint32_t index)
{
    return writer_name(w, ir_operands(w->function, at)[index]);
}
