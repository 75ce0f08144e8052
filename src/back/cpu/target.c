#include "back/cpu/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

typedef struct {
    const char *names;    /* each between spaces; the first is LLVM's name for the level */
    const char *features; /* that the host needs, each between spaces */
    uint32_t vector_lanes;
    bool has_fma, has_mask_registers;
} Level;

/* Best first. */
static const Level levels[] = {
#if defined(__x86_64__)
    {" x86-64-v4 skylake-avx512 cascadelake icelake-server sapphirerapids znver4 znver5 ",
     " avx512f avx512bw avx512cd avx512dq avx512vl ", 16, true, true},
    {" x86-64-v3 haswell broadwell skylake alderlake znver1 znver2 znver3 ", " avx2 fma bmi2 ", 8, true,
     false},
    {" x86-64-v2 nehalem westmere sandybridge ivybridge ", " sse4.2 popcnt ", 4, false, false},
    {" x86-64 ", " ", 4, false, false},
#else
    {" generic ", " ", 4, true, false},
#endif
};

static const char *take_message(Arena *arena, char *message)
{
    const char *copy = arena_string(arena, message, strlen(message));
    LLVMDisposeMessage(message);
    return copy;
}

static const char *first_word(Arena *arena, const char *words)
{
    return arena_string(arena, words + 1, strcspn(words + 1, " "));
}

static bool host_runs(const Level *level, const char *host_features, Arena *arena)
{
    const char *listed = arena_format(arena, "%s,", host_features);
    for (const char *words = level->features; words[1]; words = strchr(words + 1, ' '))
        if (!strstr(listed, arena_format(arena, "+%s,", first_word(arena, words))))
            return false;
    return true;
}

bool cpu_find_target(const char *name, CpuTarget *target, Arena *arena, ShoalError *error)
{
    const char *host_name = take_message(arena, LLVMGetHostCPUName());
    const char *host_features = take_message(arena, LLVMGetHostCPUFeatures());
    bool is_host = !name || strcmp(name, "native") == 0;
    for (const Level *level = levels; level < levels + COUNT_OF(levels); level++) {
        bool runs = host_runs(level, host_features, arena);
        if (is_host ? !runs : !strstr(level->names, arena_format(arena, " %s ", name)))
            continue;
        if (!runs)
            return fail(error, "this machine cannot run code for the processor '%s'", name);
        *target = (CpuTarget){take_message(arena, LLVMGetDefaultTargetTriple()),
                              is_host ? host_name : first_word(arena, level->names),
                              is_host ? host_features : "",
                              level->vector_lanes,
                              level->has_fma,
                              level->has_mask_registers};
        return true;
    }
    const char *known = "";
    for (const Level *level = levels; level < levels + COUNT_OF(levels); level++)
        known = arena_format(arena, "%s%s", known, level->names + 1);
    return fail(error, "unknown processor '%s'; the choices are: %snative", name, known);
}
