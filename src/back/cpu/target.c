#include "back/cpu/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <string.h>

typedef struct {
    const char *architecture;
    const char *names;    /* each between spaces; the first is LLVM's name for the level */
    const char *features; /* that the system needs, each between spaces */
    uint32_t vector_lanes;
    bool has_fma, has_mask_registers;
} Level;

#ifdef __x86_64__
static const char system_architecture[] = "x86_64";
#else
static const char system_architecture[] = "aarch64"; /* whose plain level suits others too */
#endif

/* Best first. */
static const Level levels[] = {
    {"x86_64", " x86-64-v4 skylake-avx512 cascadelake icelake-server sapphirerapids znver4 znver5 ",
     " avx512f avx512bw avx512cd avx512dq avx512vl ", 16, true, true},
    {"x86_64", " x86-64-v3 haswell broadwell skylake alderlake znver1 znver2 znver3 ", " avx2 fma f16c bmi2 ",
     8, true, false},
    {"x86_64", " x86-64-v2 nehalem westmere sandybridge ivybridge ", " sse4.2 popcnt ", 4, false, false},
    {"x86_64", " x86-64 ", " ", 4, false, false},
    {"aarch64", " generic ", " ", 4, true, false},
};

static const char *take_message(Arena *arena, char *message)
{
    const char *copy = arena_strdup(arena, message);
    LLVMDisposeMessage(message);
    return copy;
}

static const char *first_word(Arena *arena, const char *words)
{
    return arena_string(arena, words + 1, strcspn(words + 1, " "));
}

static bool is_system_architecture(const Level *level)
{
    return strcmp(level->architecture, system_architecture) == 0;
}

static bool system_runs(const Level *level, const char *system_features, Arena *arena)
{
    const char *listed = arena_format(arena, "%s,", system_features);
    for (const char *words = level->features; words[1]; words = strchr(words + 1, ' '))
        if (!strstr(listed, arena_format(arena, "+%s,", first_word(arena, words))))
            return false;
    return is_system_architecture(level);
}

static const Level *named_level(const char *name, Arena *arena, ShoalError *error)
{
    const char *known = "";
    for (const Level *level = levels; level < levels + COUNT_OF(levels); level++) {
        if (strstr(level->names, arena_format(arena, " %s ", name)))
            return level;
        if (is_system_architecture(level))
            known = arena_format(arena, "%s%s", known, level->names + 1);
    }
    fail(of_kind(ARGUMENT, error), "unknown processor '%s'; the choices are: %snative", name, known);
    return NULL;
}

static CpuTarget describe(const Level *level, Arena *arena)
{
    return (CpuTarget){.triple = is_system_architecture(level)
                                     ? take_message(arena, LLVMGetDefaultTargetTriple())
                                     : arena_format(arena, "%s-linux-gnu", level->architecture),
                       .name = first_word(arena, level->names),
                       .features = "",
                       .vector_lanes = level->vector_lanes,
                       .has_fma = level->has_fma,
                       .has_mask_registers = level->has_mask_registers};
}

bool cpu_describe_target(const char *name, CpuTarget *target, Arena *arena, ShoalError *error)
{
    const Level *level = named_level(name, arena, error);
    if (level)
        *target = describe(level, arena);
    return level;
}

bool cpu_find_target(const char *name, CpuTarget *target, Arena *arena, ShoalError *error)
{
    const char *system_features = take_message(arena, LLVMGetHostCPUFeatures());
    if (name && strcmp(name, "native") != 0) {
        const Level *level = named_level(name, arena, error);
        if (level && !system_runs(level, system_features, arena))
            return fail(of_kind(UNSUPPORTED, error), "this machine cannot run code for the processor '%s'",
                        name);
        return level && cpu_describe_target(name, target, arena, error);
    }
    const Level *level = levels;
    while (!system_runs(level, system_features, arena))
        level++;
    *target = describe(level, arena);
    target->name = take_message(arena, LLVMGetHostCPUName());
    target->features = system_features;
    return true;
}
