/* From a predicated module to native code in memory, and running that code over an area. The code comes from
 * back/x86 where that can make it, and otherwise from LLVM.
 *
 * No LLVM optimisation runs before code generation: the shared passes have done that work, on a fraction
 * of the instructions. */
#include "back/cpu/cpu.h"

#include "back/cpu/cache.h"
#include "back/cpu/waves.h"
#include "back/x86/x86.h"
#include "base/attempt.h"
#include "os/isolate.h"
#include "os/system.h"

#include <assert.h>
#include <errno.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_PIXEL_BYTES = 16, MAX_SCRATCH_MIB = 256 };

/* What it takes to start LLVM, or to link an object, apart from copies of the object. */
enum { LLVM_BYTES = 8 << 20 };

/* LLVM's scheduler would undo the interleaving of the parts, and take a third of the time to do it. */
static const char llvm_option[] = "-enable-misched=false";
static const LLVMCodeGenOptLevel llvm_level = LLVMCodeGenLevelLess;

struct CpuCode {
    LLVMOrcLLJITRef jit;
    union {
        DrawFunction *draw;
        WaveFunction *run_wave;
    };
    X86Code x86;
    void *mapped; /* those bytes, or NULL with LLVM */
    TileShape tile;
    size_t pixel_bytes, scratch_size;
    Arena arena;
    Text output; /* of compile_object, until it is loaded */
};

typedef struct {
    const Module *module;
    const CpuTarget *target;
    TileShape tile;
} Request;

static void initialize_llvm(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    const char *const arguments[] = {"shoal", llvm_option};
    LLVMParseCommandLineOptions(COUNT_OF(arguments), arguments, "");
}

static bool start_llvm(ShoalError *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!isolate_enter(LLVM_BYTES, error))
        return false;
    pthread_once(&once, initialize_llvm);
    isolate_leave();
    return true;
}

static bool fail_with_message(ShoalError *error, char *message)
{
    fail(of_kind(INTERNAL, error), "LLVM: %s", message);
    LLVMDisposeMessage(message);
    return false;
}

static bool succeeded(LLVMErrorRef outcome, ShoalError *error)
{
    if (!outcome)
        return true;
    char *message = LLVMGetErrorMessage(outcome);
    if (strstr(message, strerror(ENOMEM)))
        fail_memory(error);
    fail(of_kind(INTERNAL, error), "LLVM: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

/* Without these two handlers LLVM prints, and after an error in code generation it exits. */
static void on_diagnostic(LLVMDiagnosticInfoRef info, void *error)
{
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
        fail_with_message(error, LLVMGetDiagInfoDescription(info));
}

static void on_link_error(void *error, LLVMErrorRef outcome)
{
    succeeded(outcome, error ? error : &(ShoalError){0});
}

static LLVMTargetMachineRef create_generator(const CpuTarget *target, ShoalError *error)
{
    LLVMTargetRef architecture;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &architecture, &message)) {
        fail_with_message(error, message);
        return NULL;
    }
    return LLVMCreateTargetMachine(architecture, target->triple, target->name, target->features, llvm_level,
                                   LLVMRelocPIC, LLVMCodeModelSmall);
}

static void generate(Codegen *g, LLVMTargetMachineRef generator)
{
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(generator);
    LLVMSetModuleDataLayout(g->output, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(g->output, g->target->triple);
    g->i1 = LLVMInt1TypeInContext(g->context);
    g->i8 = LLVMInt8TypeInContext(g->context);
    g->i32 = LLVMInt32TypeInContext(g->context);
    g->i64 = LLVMInt64TypeInContext(g->context);
    g->f32 = LLVMFloatTypeInContext(g->context);
    g->pointer = LLVMPointerTypeInContext(g->context, 0);
    for (uint32_t axis = 0; axis < 2; axis++)
        g->along[axis] = rates_along(g->module, axis, g->arena);
    g->functions = (LLVMValueRef *)arena_array(g->arena, void *, g->module->functions.count);

    gen_lay_out_memory(g);
    if (module_is_compute(g->module))
        gen_prepare_waves(g);
    for (uint32_t i = 0; i + 1 < g->module->functions.count; i++)
        gen_callee(g, i);
    (g->waves ? gen_wave_function : gen_draw_function)(g);
    assert(g->error->failed || !LLVMVerifyModule(g->output, LLVMPrintMessageAction, NULL));
}

static LLVMMemoryBufferRef emit_object(const Codegen *g, LLVMTargetMachineRef generator, ShoalError *error)
{
    const char *settings = arena_format(g->arena, "%s %s %s %d %s", SHOAL_VERSION, g->target->name,
                                        g->target->features, llvm_level, llvm_option);
    CacheEntry entry = cache_entry(g->output, settings, g->arena);
    LLVMMemoryBufferRef object = cache_read(&entry);
    char *message = NULL;
    if (object)
        return object;
    if (LLVMTargetMachineEmitToMemoryBuffer(generator, g->output, LLVMObjectFile, &message, &object)) {
        fail_with_message(error, message);
        return NULL;
    }
    if (error->failed) {
        LLVMDisposeMemoryBuffer(object);
        return NULL;
    }
    cache_write(&entry, object);
    return object;
}

static bool check_scratch(size_t size, ShoalError *error)
{
    if (size >> 20 >= MAX_SCRATCH_MIB)
        fail(of_kind(LIMIT, error),
             "the shader's arrays are too large: the limit is %d MiB for a tile of pixels", MAX_SCRATCH_MIB);
    return !error->failed;
}

/* The output is the size of the code's scratch, and then the object file. */
static bool compile_object(const void *context, Text *output, ShoalError *error)
{
    const Request *request = context;
    LLVMTargetMachineRef generator = create_generator(request->target, error);
    if (!generator)
        return false;
    Arena arena = {0};
    Codegen g = {request->module, request->target, request->tile,
                 .arena = &arena, .error = error,  .context = LLVMContextCreate()};
    LLVMContextSetDiagnosticHandler(g.context, on_diagnostic, error);
    LLVMContextSetDiscardValueNames(g.context, true);
    g.output = LLVMModuleCreateWithNameInContext("kernel", g.context);
    g.builder = LLVMCreateBuilderInContext(g.context);
    generate(&g, generator);

    LLVMMemoryBufferRef object = NULL;
    if (check_scratch(g.scratch_size, error))
        object = emit_object(&g, generator, error);
    LLVMDisposeBuilder(g.builder);
    LLVMContextDispose(g.context);
    LLVMDisposeTargetMachine(generator);
    arena_free(&arena);
    if (!object)
        return false;
    text_append(output, &(size_t){g.scratch_size}, sizeof(size_t));
    text_append(output, LLVMGetBufferStart(object), LLVMGetBufferSize(object));
    LLVMDisposeMemoryBuffer(object);
    return true;
}

/* Takes the object. */
static bool load_object(CpuCode *code, LLVMMemoryBufferRef object, ShoalError *error)
{
    if (!succeeded(LLVMOrcCreateLLJIT(&code->jit, NULL), error)) {
        LLVMDisposeMemoryBuffer(object);
        return false;
    }
    LLVMOrcExecutorAddress address = 0;
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(code->jit);
    LLVMOrcExecutionSessionSetErrorReporter(session, on_link_error, error);
    bool is_linked =
        succeeded(LLVMOrcLLJITAddObjectFile(code->jit, LLVMOrcLLJITGetMainJITDylib(code->jit), object),
                  error) &&
        succeeded(LLVMOrcLLJITLookup(code->jit, &address, DRAW_FUNCTION_NAME), error);
    LLVMOrcExecutionSessionSetErrorReporter(session, on_link_error, NULL);
    memcpy((void *)&code->draw, &address, sizeof code->draw);
    return is_linked;
}

bool cpu_load(CpuCode *code, ShoalError *error)
{
    if (code->mapped)
        return true;
    const Text *output = &code->output;
    size_t header = sizeof code->scratch_size;
    if (!isolate_enter(LLVM_BYTES + 4 * output->length, error))
        return false;
    memcpy(&code->scratch_size, output->data, header);
    bool ok = load_object(
        code,
        LLVMCreateMemoryBufferWithMemoryRangeCopy(output->data + header, output->length - header, "object"),
        error);
    isolate_leave();
    arena_free(&code->arena);
    return ok;
}

/* LLVM's time follows the number of instructions that it is given. */
static bool is_brief(const Request *request)
{
    enum { BRIEF_COST = 6000 };
    return (uint64_t)module_cost(request->module) * request->tile.parts <= BRIEF_COST;
}

static CpuCode *create(const Module *module, TileShape tile, ShoalError *error)
{
    CpuCode *code = calloc(1, sizeof *code);
    if (!code) {
        fail_memory(error);
        return NULL;
    }
    const Function *entry = module_entry(module);
    code->tile = tile;
    code->pixel_bytes = (entry->insts.count - ir_first_return(entry) - 1) * sizeof(uint32_t);
    return code;
}

static CpuCode *compile_for_x86(const Module *module, TileShape tile, ShoalError *error)
{
    Arena arena = {0};
    Text bytes = {.arena = &arena};
    X86Code x86 = x86_compile(module, tile, MAX_SCRATCH_MIB << 20, &bytes);
    CpuCode *code = check_scratch(x86.scratch_size, error) ? create(module, tile, error) : NULL;
    if (code) {
        code->x86 = x86;
        code->scratch_size = x86.scratch_size;
        code->mapped = system_map_code(bytes.data, x86.size, error);
    }
    arena_free(&arena);
    if (code && code->mapped)
        return code;
    free(code);
    return NULL;
}

static CpuCode *compile_with_llvm(const Request *request, bool is_aside, ShoalError *error)
{
    CpuCode *code = create(request->module, request->tile, error);
    if (!code)
        return NULL;
    Isolated llvm = {"LLVM", compile_object, request, .is_brief = is_brief(request)};
    code->output.arena = &code->arena;
    if (start_llvm(error) && (is_aside ? isolate_run_aside : isolate_run)(&llvm, &code->output, error))
        return code;
    cpu_destroy(code);
    return NULL;
}

static CpuCode *compile(const Module *module, const CpuTarget *target, const CpuPlan *plan, bool is_aside,
                        ShoalError *error)
{
    if (system_forbids_new_code()) {
        fail(of_kind(SYSTEM, error),
             "this system forbids executable memory, so compiled code cannot run; use SHOAL_DEVICE_INTERP, "
             "which is slower but needs none");
        return NULL;
    }
    if (plan->is_x86)
        return compile_for_x86(module, tile_shape(target->vector_lanes, plan->lanes), error);
    Request request = {module, target, tile_shape(target->vector_lanes, MIN(plan->lanes, MAX_LLVM_LANES))};
    CpuCode *volatile code = NULL;
    if (is_aside)
        SHELTER(NULL, error, code = compile_with_llvm(&request, true, error));
    else
        code = compile_with_llvm(&request, false, error);
    return code;
}

CpuCode *cpu_compile(const Module *module, const CpuTarget *target, const CpuPlan *plan, ShoalError *error)
{
    CpuCode *code = compile(module, target, plan, false, error);
    if (!code || cpu_load(code, error))
        return code;
    cpu_destroy(code);
    return NULL;
}

CpuCode *cpu_compile_aside(const Module *module, const CpuTarget *target, const CpuPlan *plan,
                           ShoalError *error)
{
    return compile(module, target, plan, true, error);
}

void cpu_destroy(CpuCode *code)
{
    if (code && code->jit && isolate_enter(0, &(ShoalError){0})) {
        LLVMConsumeError(LLVMOrcDisposeLLJIT(code->jit));
        isolate_leave();
    }
    if (code && code->mapped)
        system_unmap_code(code->mapped, code->x86.size);
    if (code)
        arena_free(&code->arena);
    free(code);
}

size_t cpu_scratch_size(const CpuCode *code)
{
    return code->scratch_size;
}

static void draw_run(const CpuCode *code, const RunInputs *inputs, const uint32_t *hoisted, void *scratch,
                     const TileRun *run)
{
    if (code->mapped)
        x86_draw(&code->x86, code->mapped, inputs, hoisted, scratch, run);
    else
        code->draw(inputs, hoisted, scratch, run);
}

void cpu_forget(const CpuCode *code, void *scratch)
{
    if (code->mapped)
        memset((char *)scratch + code->x86.retained, 0, code->x86.retained_size);
    else
        gen_forget(scratch);
}

void cpu_draw(const CpuCode *code, const RunInputs *inputs, const uint32_t *hoisted, const DrawArea *area,
              void *scratch)
{
    const TileShape *tile = &code->tile;
    TileRun run = {.last_block_x = (area->x + area->width - 1) & ~1U,
                   .last_block_y = (area->y + area->height - 1) & ~1U};
    for (uint32_t bottom = 0; bottom < area->height && !atomic_load(inputs->cancel); bottom += tile->height) {
        char *line = (char *)area->pixels + (ptrdiff_t)bottom * area->stride;
        uint32_t rows = area->height - bottom < tile->height ? area->height - bottom : tile->height;
        uint32_t whole_tiles = rows == tile->height ? area->width / tile->width : 0;
        run = (TileRun){line,        area->stride,     area->x,         area->y + bottom,
                        whole_tiles, run.last_block_x, run.last_block_y};
        if (whole_tiles)
            draw_run(code, inputs, hoisted, scratch, &run);

        /* A tile that overhangs the area is drawn aside, over a copy of what it may discard. */
        char aside[MAX_TILE_HEIGHT][MAX_TILE_WIDTH * MAX_PIXEL_BYTES];
        for (uint32_t left = whole_tiles * tile->width; left < area->width; left += tile->width) {
            size_t bytes =
                (area->width - left < tile->width ? area->width - left : tile->width) * code->pixel_bytes;
            char *corner = line + left * code->pixel_bytes;
            run = (TileRun){aside, sizeof aside[0],  area->x + left,  run.y,
                            1,     run.last_block_x, run.last_block_y};
            copy_pixels(aside, sizeof aside[0], corner, area->stride, bytes, rows);
            draw_run(code, inputs, hoisted, scratch, &run);
            copy_pixels(corner, area->stride, aside, sizeof aside[0], bytes, rows);
        }
    }
}

/* A wave that has ended is not waited for, so a barrier that only some reach does no harm. */
void cpu_run_group(const CpuCode *code, GroupInputs *inputs, const WavePlan *plan, void *scratch)
{
    uint32_t barriers[MAX_GROUP_SIZE / 4], waiting = 0;
    for (bool is_first = true; is_first || waiting; is_first = false) {
        waiting = 0;
        for (uint32_t wave = 0; wave < plan->count; wave++) {
            if (!is_first && !barriers[wave])
                continue;
            inputs->builtins[BUILTIN_INVOCATION] = wave * plan->lanes;
            barriers[wave] = code->run_wave(inputs, inputs, (char *)scratch + wave * plan->scratch_stride,
                                            is_first ? 0 : barriers[wave]);
            waiting |= barriers[wave];
        }
    }
}
