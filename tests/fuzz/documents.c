/* The small files that shoal reads beside shaders. The input's first line names the kind. */
#include "confine.h"

#include "analyze/analysis.h"
#include "back/cpu/cache.h"
#include "bake/driver/disk.h"
#include "export/export.h"
#include "runtime/script.h"

typedef void Reader(Arena *arena, FuzzInput input, ShoalError *error);

static ShoalShader *open_shader(const ShoalAnimation *animation, ShoalError *error)
{
    static const char source[] = "uniform vec3 tint; uniform int steps; uniform float radius, table[2];\n"
                                 "void mainImage(out vec4 c, vec2 p) { c = iMouse + sin(radius * p.x); }\n";
    const ShoalOptions options = {8, 8, .device = SHOAL_DEVICE_INTERP, .threads = 1, .animation = animation};
    return shoal_open_source("shader.glsl", source, strlen(source), &options, error);
}

static void read_script(Arena *arena, FuzzInput input, ShoalError *error)
{
    static const uint32_t frames[] = {0, 35, 1000, 10};
    const char *path = confine_as_file(input);
    if (!script_read(arena, path, NULL, &(Script){0}, error) || !input.is_thorough)
        return;
    ShoalShader *shader = open_shader(&(ShoalAnimation){.script = path}, error);
    for (size_t i = 0; shader && !error->failed && i < COUNT_OF(frames); i++)
        shoal_seek(shader, frames[i], error);
    shoal_close(shader);
}

static void read_machine(Arena *arena, FuzzInput input, ShoalError *error)
{
    const char *path = confine_as_file(input);
    if (!machine_load(path, arena, &(Machine){0}, error))
        return;
    const ShoalKernelNeeds needs = {40, 20, 4096, 256, .has_barrier = true};
    shoal_occupancy(path, &needs, &(ShoalOccupancy){0}, &(ShoalError){0});
    if (!input.is_thorough)
        return;
    shoal_free(shoal_matrix_report(path, NULL, SHOAL_REPORT_TEXT, &(ShoalError){0}));
    ShoalShader *shader = open_shader(NULL, error);
    ShoalAnalysis *analysis = shoal_analyze(shader, &(ShoalAnalyzeOptions){&path, 1, .tiles = 1}, error);
    if (analysis)
        shoal_free(shoal_analysis_report(analysis, SHOAL_REPORT_TEXT, error));
    shoal_analysis_free(analysis);
    shoal_close(shader);
}

static void read_baseline(Arena *arena, FuzzInput input, ShoalError *error)
{
    json_t *now = json_pack("{s{sf ss s{ss}}}", "rdna3", "frame_ms", 0.5, "bottleneck", "alu", "basis",
                            "registers", "llc");
    baseline_compare(now, confine_as_file(input), &(Text){.arena = arena}, &(double){0}, error);
    json_decref(now);
}

/* LLVM's assembly, after a line that names the machine. */
static void read_listing(Arena *arena, FuzzInput input, ShoalError *error)
{
    Machine machine;
    if (!machine_load(fuzz_text(arena, fuzz_take(&input, '\n')), arena, &machine, error) ||
        !machine.processor)
        return;
    GpuTarget target = machine_target(&machine);
    listing_read(&(GpuCode){.assembly = fuzz_text(arena, input)}, &target, arena);
}

/* What is in the way of an output, or lies in the cache. It is only asked whether it is shoal's own. */
static void read_leftover(Arena *arena, FuzzInput input, ShoalError *error)
{
    static const char *const names[] = {"manifest.json",  "network.js", "index.html",
                                        "a.unitypackage", "a.glsl",     "a.meta",
                                        "a.json",         "a.c",        NULL};
    (void)error;
    const char *folder = confine_as_folder(input, names);
    const Bake bake = {arena, &(ShoalBakeOptions){.host = SHOAL_HOST_MPV}, .name = "a"};
    EarlierBake earlier = earlier_bake_find(&bake, folder);
    for (const char *const *name = names; *name; name++)
        earlier_bake_wrote(&earlier, *name);
    /* No text passes both as a manifest and as C, so nothing is written. */
    vsm_export_save(&(VsmExport){0}.vsm, path_join(arena, folder, "a"), &(ShoalError){0});
    cache_read_note(&(CacheEntry){folder, .path = path_join(arena, folder, "a.c")});
}

static void read_network(Arena *arena, FuzzInput input, ShoalError *error)
{
    (void)arena;
    fuzz_network(input, error);
}

void fuzz_documents(FuzzInput input, ShoalError *error)
{
    static const struct {
        const char *name;
        Reader *read;
    } kinds[] = {{"script", read_script},   {"machine", read_machine},   {"baseline", read_baseline},
                 {"listing", read_listing}, {"leftover", read_leftover}, {"network", read_network}};
    Arena arena = {0};
    FuzzInput kind = fuzz_take(&input, '\n');
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (fuzz_starts_with(kind, kinds[i].name))
            kinds[i].read(&arena, input, error);
    arena_free(&arena);
}
