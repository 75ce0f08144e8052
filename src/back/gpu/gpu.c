/* Running llc and ptxas, and the assembly as a person reads it. */
#include "back/gpu/gpu.h"

#include "back/gpu/writer.h"
#include "base/prefix.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system.h"

#include <errno.h>
#include <llvm/Config/llvm-config.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* LLVM's r600 target loops for ever on some large compute kernels, and takes a second on the others. */
enum { MOST_SCHEDULED_REGISTERS = 32, VLIW_KERNEL_SECONDS = 10, TOOL_SECONDS = 45 };

/* Seconds are of CPU time, which load does not change. The clock only catches a tool that waits for ever. */
enum { CLOCK_SLACK = 20, MOST_RESCHEDULED_INSTRUCTIONS = 100000, LONGEST_PAIRED_BLOCK = 20000 };

typedef struct {
    char *output, *messages;
} ToolResult;

/* Runs a compiler as a filter. Its input and output are files in memory, so nothing has to be drained
 * meanwhile. One that is missing, fails, crashes or takes too long is an error that quotes its complaint. */
static bool tool_run(const char *const *words, const char *input, int seconds, const atomic_int *cancel,
                     Arena *arena, ToolResult *result, ShoalError *error)
{
    Process process;
    double start = system_seconds();
    int from = file_in_memory(input), to = from < 0 ? -1 : file_in_memory("");
    int cause = to < 0 ? errno : process_start(&process, words, from, to, PROCESS_NOTHING);
    descriptor_close(from);
    if (to < 0 || cause) {
        descriptor_close(to);
        return fail(of_kind(SYSTEM, error), "cannot run %s: %s", words[0], strerror(cause));
    }
    prlimit(process.pid, RLIMIT_CORE, &(struct rlimit){0}, NULL);
    prlimit(process.pid, RLIMIT_CPU, &(struct rlimit){(rlim_t)seconds, (rlim_t)seconds + 1}, NULL);
    bool is_in_time = process_wait_within(&process, CLOCK_SLACK * seconds, cancel);
    int status = process_finish(&process, arena, &result->messages);
    result->output = file_take_text(to, arena);

    const char *name = path_name(words[0]), *complaint = strcasestr(result->messages, "error");
    if (!is_in_time && atomic_load(cancel))
        return fail(of_kind(INTERRUPTED, error), "cancelled");
    /* llc catches the first signal, and is killed at the hard limit. */
    bool is_late =
        WTERMSIG(status) == SIGXCPU || (WTERMSIG(status) == SIGKILL && system_seconds() - start > seconds);
    if (!is_in_time || (WIFSIGNALED(status) && is_late))
        return fail(of_kind(LIMIT, error), "%s did not finish within %d seconds of CPU time", name, seconds);
    if (!complaint && WIFSIGNALED(status))
        return fail(of_kind(SYSTEM, error), "%s crashed with signal %d", name, WTERMSIG(status));
    complaint = complaint ? complaint : result->messages;
    return status == 0 ||
           fail(of_kind(SYSTEM, error), "%s failed: %.*s", name, (int)strcspn(complaint, "\n"), complaint);
}

static const char *program(const char *variable, const char *otherwise)
{
    const char *chosen = getenv(variable);
    return chosen && *chosen ? chosen : otherwise;
}

static const char *features(const GpuTarget *target)
{
    if (target->architecture == GPU_NVPTX)
        return "-mattr=+ptx78";
    if (target->architecture == GPU_R600)
        return "-mattr=";
    return target->wave == 64 ? "-mattr=+wavefrontsize64" : "-mattr=+wavefrontsize32";
}

/* `option` may be NULL. */
static bool run_llc(const char *llvm, const GpuTarget *target, const char *option, int seconds,
                    const atomic_int *cancel, Arena *arena, GpuCode *code, ShoalError *error)
{
    /* Later releases sink a loop's body past its test, and drop the places that say how often it runs. */
    bool keeps_places = LLVM_VERSION_MAJOR > 19 && target->architecture == GPU_R600;
    const char *words[] = {program("SHOAL_LLC", path_beside_library(arena, SHOAL_LLC)),
                           "-O2",
                           "--disable-symbolication",
                           arena_format(arena, "-mcpu=%s", target->processor),
                           features(target),
                           keeps_places ? "-disable-machine-sink=true" : "-disable-machine-sink=false",
                           option,
                           NULL};
    ToolResult result = {0};
    bool ok = tool_run(words, llvm, seconds, cancel, arena, &result, error);
    /* That is only a warning to LLVM, which goes on to fail elsewhere or to make code for no real machine. */
    if (result.messages && strstr(result.messages, "not a recognized processor")) {
        *error = (ShoalError){0};
        return fail(error, "LLVM knows no processor '%s'", target->processor);
    }
    if (!ok)
        return false;
    *code = (GpuCode){.assembly = result.output};
    listing_read(code, target, arena);
    return code->instructions.count || strstr(code->assembly, "func_end0") ||
           fail(of_kind(SYSTEM, error), "llc wrote no instructions");
}

static uint32_t count_bundles(const GpuCode *code)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < code->instructions.count; i++)
        count += !code->instructions.items[i].shares_bundle;
    return count;
}

/* In lines. Instructions are indented, and labels are not. */
static uint32_t longest_block(const char *llvm)
{
    uint32_t longest = 0, length = 0;
    for (const char *at = llvm; (at = strchr(at, '\n')) != NULL; at++) {
        length = at[1] == ' ' ? length + 1 : 0;
        longest = length > longest ? length : longest;
    }
    return longest;
}

bool gpu_compile_text(const char *llvm, const GpuTarget *target, const atomic_int *cancel, Arena *arena,
                      GpuCode *code, ShoalError *error)
{
    /* To pair instructions for dual issue, LLVM tries every two in a block. */
    bool is_too_long = target->architecture == GPU_AMDGCN && longest_block(llvm) > LONGEST_PAIRED_BLOCK;
    const char *option = is_too_long ? "-amdgpu-enable-vopd=false" : NULL;
    return run_llc(llvm, target, option, TOOL_SECONDS, cancel, arena, code, error);
}

/* LLVM's VLIW scheduler sometimes puts independent values in one register channel, which parts them. On a
 * compute kernel's tiles of sums it can also spend minutes running out of registers, so it is tried only on
 * small ones. On a long shader it may crash for want of registers, where the order as written fits. */
static bool compile_vliw(const char *llvm, bool is_compute, const GpuTarget *target, const atomic_int *cancel,
                         Arena *arena, GpuCode *code, ShoalError *error)
{
    static const char unscheduled[] = "-enable-misched=false";
    int seconds = is_compute ? VLIW_KERNEL_SECONDS : TOOL_SECONDS;
    ShoalError failure = {0};
    if (!run_llc(llvm, target, is_compute ? unscheduled : NULL, seconds, cancel, arena, code, &failure)) {
        if (!is_compute && failure.kind == SHOAL_ERROR_SYSTEM)
            return run_llc(llvm, target, unscheduled, seconds, cancel, arena, code, error);
        *error = failure;
        return false;
    }
    GpuCode other = {0};
    if ((is_compute ? code->registers <= MOST_SCHEDULED_REGISTERS
                    : code->instructions.count <= MOST_RESCHEDULED_INSTRUCTIONS) &&
        run_llc(llvm, target, is_compute ? NULL : unscheduled, seconds, cancel, arena, &other,
                &(ShoalError){0}) &&
        count_bundles(&other) < count_bundles(code))
        *code = other;
    return true;
}

bool gpu_compile(const Module *module, const GpuTarget *target, const SamplerState *samplers,
                 const atomic_int *cancel, Arena *arena, GpuCode *code, ShoalError *error)
{
    Arena scratch = {0};
    const char *llvm = gpu_write_llvm(module, target, samplers, &scratch);
    bool ok = target->architecture == GPU_R600
                  ? compile_vliw(llvm, module_is_compute(module), target, cancel, arena, code, error)
                  : gpu_compile_text(llvm, target, cancel, arena, code, error);
    arena_free(&scratch);
    return ok;
}

bool gpu_count_ptx_registers(const GpuTarget *target, const atomic_int *cancel, Arena *arena, GpuCode *code,
                             ShoalError *error)
{
    const char *words[] = {
        program("SHOAL_PTXAS", "ptxas"), "-v", "-arch", target->processor, "-o", "/dev/stdout", "-", NULL};
    ToolResult result = {0};
    if (!tool_run(words, code->assembly, TOOL_SECONDS, cancel, arena, &result, error))
        return false;
    code->registers = listing_figure(result.messages, "Used ");
    code->scratch_bytes = listing_figure(result.messages, "properties for shade");
    return code->registers || fail(of_kind(SYSTEM, error), "ptxas counted no registers");
}

/* ptxas takes only ASCII, even in a comment, and a stray line end would turn the user's text into code. */
void gpu_append_plainly(Text *text, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text_append(text, bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '\\' ? bytes + i : " ", 1);
}

static void append_source(const SourceMap *source, SourcePlace place, const char *comment, Text *text)
{
    const SourceFile *file = &source->files.items[place.file];
    size_t length;
    const char *line = source_line(file, place.line, &length), *name = path_name(file->name);
    for (; length && (*line == ' ' || *line == '\t'); length--)
        line++;
    text_print(text, "%s ", comment);
    gpu_append_plainly(text, name, strlen(name));
    text_print(text, ":%u  ", place.line);
    gpu_append_plainly(text, line, length < 100 ? length : 100);
    text_print(text, "\n");
}

static bool is_for_debuggers(const char *line)
{
    static const char *const starts[] = {".file\t", ".cfi_", ".Ltmp", "$L__tmp", ".section\t.debug_loc"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(line, starts[i]))
            return true;
    return false;
}

void gpu_annotate(const GpuCode *code, const GpuTarget *target, const SourceMap *source,
                  const uint32_t *places, Text *text)
{
    SourcePlace last = {0};
    for (const char *line = code->assembly, *next; *line; line = next) {
        next = strchrnul(line, '\n');
        next += *next != 0;
        const char *word = line + strspn(line, " \t");
        if (starts_with(word, ".loc\t")) {
            SourcePlace place = source_place(source, places[listing_figure(word, " ")]);
            if (place.line && (place.line != last.line || place.file != last.file))
                append_source(source, place, target->architecture == GPU_NVPTX ? "//" : ";", text);
            last = place.line ? place : last;
        } else if (!is_for_debuggers(word)) {
            text_append(text, line, (size_t)(next - line));
        }
    }
}
