#include "back/gpu/writer.h"

#include "base/format.h"

#include <stdarg.h>

enum { MAX_LINE = 1024 }; /* a line holds a few operands, and never a user's text */

static const TargetNames target_names[] = {
    [GPU_R600] = {"r600--", "amdgpu_kernel", "r600.read.tidig.x", "r600.read.tgid.x", "r600.read.tgid.y",
                  "r600.read.tgid.z", "sin.f32", "cos.f32", "exp2.f32", "log2.f32", "sqrt.f32",
                  "r600.recipsqrt.ieee.f32", NULL, NULL, "ptr addrspace(1)", "ptr addrspace(5)"},
    [GPU_AMDGCN] = {"amdgcn-amd-amdhsa", "amdgpu_kernel", "amdgcn.workitem.id.x", "amdgcn.workgroup.id.x",
                    "amdgcn.workgroup.id.y", "amdgcn.workgroup.id.z", "sin.f32", "cos.f32", "amdgcn.exp2.f32",
                    "amdgcn.log.f32", "amdgcn.sqrt.f32", "amdgcn.rsq.f32", "amdgcn.rcp.f32",
                    "amdgcn.fract.f32", "ptr addrspace(4)", "ptr addrspace(5)"},
    [GPU_NVPTX] = {"nvptx64-nvidia-cuda", "ptx_kernel", "nvvm.read.ptx.sreg.tid.x",
                   "nvvm.read.ptx.sreg.ctaid.x", "nvvm.read.ptx.sreg.ctaid.y", "nvvm.read.ptx.sreg.ctaid.z",
                   "nvvm.sin.approx.ftz.f", "nvvm.cos.approx.ftz.f", "nvvm.ex2.approx.ftz.f",
                   "nvvm.lg2.approx.ftz.f", "nvvm.sqrt.approx.ftz.f", "nvvm.rsqrt.approx.ftz.f",
                   "nvvm.rcp.approx.ftz.f", NULL, "ptr addrspace(1)", "ptr"},
};

/* Denormals are flushed and NaNs are never signalling, as in a graphics driver. */
static const char attributes[] =
    "nounwind \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\" \"amdgpu-ieee\"=\"false\" "
    "\"amdgpu-no-dispatch-ptr\" \"amdgpu-no-queue-ptr\" "
    "\"amdgpu-no-dispatch-id\" \"amdgpu-no-implicitarg-ptr\" "
    "\"amdgpu-no-workitem-id-y\" \"amdgpu-no-workitem-id-z\"";

static const char debug_information[] =
    "!llvm.dbg.cu = !{!0}\n"
    "!llvm.module.flags = !{!2}\n"
    "!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: DebugDirectivesOnly)\n"
    "!1 = !DIFile(filename: \"places\", directory: \"\")\n"
    "!2 = !{i32 2, !\"Debug Info Version\", i32 3}\n"
    "!3 = distinct !DISubprogram(name: \"shade\", file: !1, type: !DISubroutineType(types: !{}), "
    "spFlags: DISPFlagDefinition, unit: !0)\n";

LlvmWriter writer_start(const GpuTarget *target, Arena *arena)
{
    return (LlvmWriter){.target = target,
                        .names = &target_names[target->architecture],
                        .arena = arena,
                        .body = {.arena = arena},
                        .declarations = {.arena = arena}};
}

const char *writer_finish(LlvmWriter *w, const char *name, const char *parameters, uint32_t group_size,
                          const char *more_attributes)
{
    return arena_format(w->arena,
                        "target triple = \"%s\"\n%sdefine %s void @%s(%s) %s "
                        "\"amdgpu-flat-work-group-size\"=\"%u,%u\" %s%s {\nb0:\n%s}\n%s",
                        w->names->triple, w->declarations.data, w->names->convention, name, parameters,
                        attributes, group_size, group_size, more_attributes, w->module ? " !dbg !3" : "",
                        w->body.data, w->module ? debug_information : "");
}

#define FORMAT_LINE(line, format)                         \
    char line[MAX_LINE];                                  \
    va_list arguments;                                    \
    va_start(arguments, format);                          \
    format_list((line), sizeof(line), format, arguments); \
    va_end(arguments)

void write_effect(LlvmWriter *w, const char *format, ...)
{
    FORMAT_LINE(line, format);
    if (!w->module)
        text_print(&w->body, "  %s\n", line);
    else
        text_print(&w->body, "  %s, !dbg !DILocation(line: %u, scope: !3)\n", line, w->place);
}

const char *write_value(LlvmWriter *w, const char *format, ...)
{
    FORMAT_LINE(line, format);
    const char *name = arena_format(w->arena, "%%t%u", w->temporaries++);
    write_effect(w, "%s = %s", name, line);
    return name;
}

static void declare(LlvmWriter *w, const char *result, const char *intrinsic, const char *typed)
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

const char *write_call(LlvmWriter *w, const char *result, const char *intrinsic, const char *format, ...)
{
    FORMAT_LINE(typed, format);
    declare(w, result, intrinsic, typed);
    bool is_approximate = strcmp(result, "float") == 0 && w->module && !w->module->is_precise;
    if (strcmp(result, "void") != 0)
        return write_value(w, "call %s%s @llvm.%s(%s)", is_approximate ? "afn " : "", result, intrinsic,
                           typed);
    write_effect(w, "call void @llvm.%s(%s)", intrinsic, typed);
    return NULL;
}

void declare_local(LlvmWriter *w, const char *name, uint32_t bytes)
{
    text_print(&w->declarations, "%s = internal addrspace(3) global [%u x i8] undef, align %d\n", name, bytes,
               w->target->architecture == GPU_NVPTX ? 32 : 16);
}

static void write_amd_barrier(LlvmWriter *w, const char *scope, const char *intrinsic)
{
    write_effect(w, "fence syncscope(\"%s\") release", scope);
    write_call(w, "void", intrinsic, "%s", "");
    write_effect(w, "fence syncscope(\"%s\") acquire", scope);
}

void write_barrier(LlvmWriter *w)
{
    if (w->target->architecture == GPU_AMDGCN)
        write_amd_barrier(w, "workgroup", "amdgcn.s.barrier");
    else
        write_call(w, "void", w->target->architecture == GPU_NVPTX ? "nvvm.barrier0" : "r600.group.barrier",
                   "%s", "");
}

const char *write_warp_mask(LlvmWriter *w)
{
    return w->is_converged ? "-1" : write_call(w, "i32", "nvvm.activemask", "%s", "");
}

void write_wave_barrier(LlvmWriter *w)
{
    if (w->target->architecture == GPU_AMDGCN)
        write_amd_barrier(w, "wavefront", "amdgcn.wave.barrier");
    else if (w->target->architecture == GPU_NVPTX)
        write_call(w, "void", "nvvm.bar.warp.sync", "i32 %s", write_warp_mask(w));
}

void write_result(LlvmWriter *w, Value at, const char *operand)
{
    const char *type = writer_type(ir_inst(w->function, at)->type);
    write_effect(w, "%%v%u = bitcast %s %s to %s", at, type, operand, type);
}

const char *write_as_word(LlvmWriter *w, Value value)
{
    Type type = ir_inst(w->function, value)->type;
    return write_value(w, "%s %s %s to i32", type == TYPE_B ? "zext" : "bitcast", writer_type(type),
                       writer_name(w, value));
}

void write_from_word(LlvmWriter *w, Value at, const char *word)
{
    Type type = ir_inst(w->function, at)->type;
    write_effect(w, "%%v%u = %s i32 %s to %s", at, type == TYPE_B ? "trunc" : "bitcast", word,
                 writer_type(type));
}

const char *writer_type(Type type)
{
    return type == TYPE_F ? "float" : type == TYPE_I ? "i32" : "i1";
}

const char *writer_name(const LlvmWriter *w, Value value)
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

const char *writer_operand(const LlvmWriter *w, Value at, uint32_t index)
{
    return writer_name(w, ir_operands(w->function, at)[index]);
}
