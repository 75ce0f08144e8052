/* cross_record SHADER PROCESSOR LANES: compiles a one-pass shader for a processor that this machine need not
 * have. It writes the kernel, the calls that would draw a frame with it, and the interpreter's picture.
 *
 * The library runs unchanged, with some of its calls diverted by the linker. */
#include "recording.h"

#include "back/cpu/cpu.h"
#include "back/x86/x86.h"
#include "os/file.h"
#include "runtime/texels.h"

#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <stdio.h>
#include <stdlib.h>

static const char *processor;
static const Module *compiled;
static Recording recording;
static Frame frame;
static FILE *calls;
static struct {
    const uint32_t *words;
    size_t size;
} textures[MAX_TEXTURES];
static size_t texture_count;

static void put(const void *bytes, uint64_t size)
{
    fwrite(&size, sizeof size, 1, calls);
    if (size)
        fwrite(bytes, 1, size, calls);
}

static size_t texture_size(const uint32_t *words)
{
    for (size_t i = texture_count; i-- > 0;)
        if (textures[i].words == words)
            return textures[i].size;
    return 0;
}

static void record_draw(const RunInputs *inputs, const uint32_t *hoisted, void *scratch, const TileRun *run)
{
    (void)scratch;
    if (ftell(calls) == 0) {
        const Function *setup = compiled->setup;
        put(&recording, sizeof recording);
        put(inputs->uniforms, compiled->uniform_defaults.count * sizeof(uint32_t));
        put(hoisted, setup ? (setup->insts.count - ir_first_return(setup)) * sizeof(uint32_t) : 0);
        for (uint32_t i = 0; i < recording.texture_count; i++)
            put(inputs->textures[i], texture_size(inputs->textures[i]));
    }
    TileRun moved = *run;
    moved.pixels = (void *)((uintptr_t)run->pixels - (uintptr_t)frame);
    put(&moved, sizeof moved);
}

/* The linker dictates these names. NOLINTBEGIN(bugprone-reserved-identifier, misc-use-internal-linkage) */
CpuCode *__real_cpu_compile(const Module *module, const CpuTarget *target, const CpuPlan *plan,
                            ShoalError *error);
void __real_texels_write_header(const TextureShape *shape, uint32_t *words);

bool __wrap_cpu_find_target(const char *name, CpuTarget *target, Arena *arena, ShoalError *error)
{
    (void)name;
    return cpu_describe_target(processor, target, arena, error);
}

CpuCode *__wrap_cpu_compile(const Module *module, const CpuTarget *target, const CpuPlan *plan,
                            ShoalError *error)
{
    CpuCode *kernel = __real_cpu_compile(module, target, plan, error);
    compiled = module;
    recording = (Recording){kernel ? cpu_scratch_size(kernel) : 0, module->samplers.count};
    return kernel;
}

void __wrap_texels_write_header(const TextureShape *shape, uint32_t *words)
{
    __real_texels_write_header(shape, words);
    if (texture_count == MAX_TEXTURES)
        abort();
    textures[texture_count].words = words;
    textures[texture_count++].size = texels_word_count(shape) * sizeof *words;
}

LLVMErrorRef __wrap_LLVMOrcLLJITAddObjectFile(LLVMOrcLLJITRef jit, LLVMOrcJITDylibRef library,
                                              LLVMMemoryBufferRef object)
{
    (void)jit;
    (void)library;
    ShoalError error = {0};
    file_write("kernel.o", LLVMGetBufferStart(object), LLVMGetBufferSize(object), &error);
    LLVMDisposeMemoryBuffer(object);
    return error.failed ? LLVMCreateStringError(error.message) : NULL;
}

LLVMErrorRef __wrap_LLVMOrcLLJITLookup(LLVMOrcLLJITRef jit, LLVMOrcExecutorAddress *address, const char *name)
{
    (void)jit;
    (void)name;
    DrawFunction *draw = record_draw;
    *address = (uintptr_t)draw;
    return NULL;
}

void __wrap_x86_draw(const X86Code *code, const void *loaded, const RunInputs *inputs,
                     const uint32_t *hoisted, void *scratch, const TileRun *run)
{
    if (ftell(calls) == 0) {
        FILE *kernel = fopen("kernel.bin", "wb");
        if (!kernel || !fwrite(code, sizeof *code, 1, kernel) || fseek(kernel, CODE_OFFSET, SEEK_SET) ||
            !fwrite(loaded, code->size, 1, kernel) || fclose(kernel))
            abort();
    }
    record_draw(inputs, hoisted, scratch, run);
}
/* NOLINTEND(bugprone-reserved-identifier, misc-use-internal-linkage) */

static bool draw(const char *path, ShoalDevice device, uint32_t lanes, ShoalError *error)
{
    ShoalOptions options = {.width = WIDTH,
                            .height = HEIGHT,
                            .format = SHOAL_RGBA32F,
                            .alpha = true,
                            .time = 10,
                            .device = device,
                            .threads = 1,
                            .lanes = lanes};
    ShoalShader *shader = shoal_open(path, &options, error);
    bool ok =
        shader && shoal_seek(shader, 0, error) && shoal_draw(shader, &(ShoalRows){.pixels = frame}, error);
    shoal_close(shader);
    return ok;
}

int main(int count, char **arguments)
{
    if (count != 4 || !(calls = fopen("calls", "wb")))
        return 2;
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    processor = arguments[2];
    ShoalError error = {0};
    bool ok = draw(arguments[1], SHOAL_DEVICE_CPU, (uint32_t)strtoul(arguments[3], NULL, 10), &error) &&
              draw(arguments[1], SHOAL_DEVICE_INTERP, 0, &error) &&
              file_write("interpreted", frame, sizeof frame, &error);
    fputs(error.message, stderr);
    put("", 0);
    return fclose(calls) == 0 && ok ? 0 : 1;
}
