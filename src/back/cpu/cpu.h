/* Native code for a module, with one lane for each pixel or invocation. */
#ifndef SHOAL_BACK_CPU_CPU_H
#define SHOAL_BACK_CPU_CPU_H

#include "back/cpu/target.h"
#include "ir/inputs.h"
#include "pass/pass.h"

typedef struct CpuCode CpuCode;

/* What the passes chose for a shader, and what else a second tier might. */
typedef struct {
    uint32_t lanes; /* a power of two, from 4 */
    bool is_x86;    /* back/x86 makes the code, and not LLVM */
    uint32_t vector_lanes, most_lanes;
    bool may_change; /* other lanes, and the second tier, would draw the same bits */
    bool may_grow;   /* there is something left to inline or unroll */
} CpuPlan;

/* The module must be lowered and predicated. Only the first two fields of the plan count, so a kernel's needs
 * only its lanes. When the enclosing attempt (base/attempt.h) is cancelled, a large module fails at once, and
 * a small one is finished. */
CpuCode *cpu_compile(const Module *module, const CpuTarget *target, const CpuPlan *plan, ShoalError *error);

/* The same in two steps, of which the first may be done in the background. It can always be stopped, and the
 * program may end meanwhile, since any LLVM runs in a child. */
CpuCode *cpu_compile_aside(const Module *module, const CpuTarget *target, const CpuPlan *plan,
                           ShoalError *error);
bool cpu_load(CpuCode *code, ShoalError *error);
void cpu_destroy(CpuCode *code);

size_t cpu_scratch_size(const CpuCode *code);
/* Scratch remembers results from tile to tile. This must come before its first use with any new inputs. */
void cpu_forget(const CpuCode *code, void *scratch);
void cpu_draw(const CpuCode *code, const RunInputs *inputs, const uint32_t *hoisted, const DrawArea *area,
              void *scratch);

/* How a compute kernel's work group is cut up. With barriers, each wave needs scratch of its own. */
typedef struct {
    uint32_t lanes, count;
    size_t scratch_stride;
} WavePlan;

void cpu_run_group(const CpuCode *code, GroupInputs *inputs, const WavePlan *plan, void *scratch);

/* The lists of passes for the CPU. The interpreter takes the first part of each, so it checks the rest. */
bool interpreter_accepts(Op op);

/* For SHOAL_DEVICE_INTERP, the plan allows nothing. */
bool cpu_lower_shader(Module *module, const CpuTarget *target, const DrawState *state,
                      const ShoalOptions *options, CpuPlan *plan, ShoalError *error);

/* `samplers` has a state for each of the module's. With `waves` NULL, the kernel is for the interpreter. */
bool cpu_lower_kernel(Module *module, const CpuTarget *target, const SamplerState *samplers,
                      const ShoalOptions *options, WavePlan *waves, bool *has_barriers, ShoalError *error);

#endif
