/* Machine files. A user's file is not trusted: whatever passes here gives the model finite results. */
#include "analyze/machine.h"

#include "analyze/document.h"
#include "base/embedded.h"

#include <stdio.h>

enum {
    FILE_VERSION = 1,
    NEEDED_BY_GPUS = (1 << FAMILY_MNCORE) - 1,
    NEEDED_BY_ALL = (2 << FAMILY_MNCORE) - 1
};
static const double smallest_figure = 1e-3, largest_figure = 1e9, most_registers = 4096;

const char *const family_names[] = {"vliw", "gcn", "rdna", "nvidia", "intel", "mncore", NULL};
const char *const machine_names[] = {
    "mncore2",   "cypress",  "cayman",   "tahiti",    "mi100",   "mi250",        "mi300",
    "rdna3",     "iris",     "arc",      "rtx2080ti", "rtx3090", "a6000",        "h100",
    "steamdeck", "rx6600xt", "rx9070xt", "rtx3060",   "rtx4090", "rdna3-wave64", NULL};

typedef struct {
    const char *name;
    size_t offset;
    unsigned needed_by;
} Figure;

static const Figure figures[] = {
#define FIGURE(name, needed_by) {#name, offsetof(Machine, name), needed_by},
#include "analyze/figures.h"
#undef FIGURE
};

static int index_of(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

static const char *joined(const char *const *names, Arena *arena)
{
    Text text = {.arena = arena};
    for (; *names; names++)
        text_print(&text, "%s%s", text.length ? ", " : "", *names);
    return text.data;
}

const char *machine_text(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "analyze/machines/%s.json", name);
    return index_of(machine_names, name) < 0 ? NULL : embedded_text(path);
}

static double *field(Machine *machine, const Figure *figure)
{
    return (double *)((char *)machine + figure->offset);
}

static bool read_figure(const char *path, const char *name, const json_t *entry, Machine *machine,
                        ShoalError *error)
{
    const json_t *number = json_is_array(entry) ? json_array_get(entry, 0) : entry;
    double value = json_number_value(number);
    if (!json_is_number(number) || (value != 0 && value < smallest_figure) || value > largest_figure)
        return fail_file(error, path, "the figure '%s' must be 0 or a number from %g to %g", name,
                         smallest_figure, largest_figure);
    for (const Figure *figure = figures; figure < figures + COUNT_OF(figures); figure++)
        if (strcmp(figure->name, name) == 0) {
            *field(machine, figure) = value;
            return true;
        }
    return fail_file(error, path, "there is no figure '%s'", name);
}

static void read_text(const json_t *root, const char *key, Arena *arena, const char **text)
{
    if (*document_text(root, key))
        *text = arena_strdup(arena, document_text(root, key));
}

/* A misspelt key would otherwise leave the base's figures in force without a word. */
static bool check_keys(const char *path, json_t *root, Arena *arena, ShoalError *error)
{
    static const char *const keys[] = {"version",   "name",    "title",   "base", "family",
                                       "processor", "figures", "sources", NULL};
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        bool is_table = strcmp(key, "figures") == 0 || strcmp(key, "sources") == 0;
        if (index_of(keys, key) < 0)
            return fail_file(error, path, "the key '%s' is not one of: %s", key, joined(keys, arena));
        if (is_table ? !json_is_object(value) : strcmp(key, "version") != 0 && !json_is_string(value))
            return fail_file(error, path, "'%s' must be %s", key, is_table ? "an object" : "a string");
    }
    return true;
}

static bool load(const char *name, Arena *arena, Machine *machine, ShoalError *error);

static bool read_file(const char *path, json_t *root, Arena *arena, Machine *machine, ShoalError *error)
{
    const char *base = document_text(root, "base"), *family = document_text(root, "family"), *key;
    if (document_number(root, "version") != FILE_VERSION)
        return fail_file(error, path,
                         "a machine file needs \"version\": %d, the only one that this shoal reads",
                         FILE_VERSION);
    if (!check_keys(path, root, arena, error))
        return false;
    if (*base && !machine_text(base))
        return fail_file(error, path, "the base must be one of: %s", joined(machine_names, arena));
    if (*base && !load(base, arena, machine, error))
        return false;
    if ((*family || !*base) && index_of(family_names, family) < 0)
        return fail_file(error, path, "the family must be one of: %s", joined(family_names, arena));
    machine->family = *family ? (Family)index_of(family_names, family) : machine->family;
    machine->name = arena_string(arena, path_name(path), (size_t)(path_extension(path) - path_name(path)));
    read_text(root, "name", arena, &machine->name);
    machine->title = machine->name;
    read_text(root, "title", arena, &machine->title);
    read_text(root, "processor", arena, &machine->processor);
    json_t *entry;
    json_object_foreach(json_object_get(root, "figures"), key, entry)
    {
        if (!read_figure(path, key, entry, machine, error))
            return false;
    }
    return true;
}

static bool is_step_width(double bytes)
{
    return bytes == 32 || bytes == 64 || bytes == 128;
}

/* For these figures 0 has no meaning, so it stands for a usual value. */
static bool complete(const char *path, Machine *m, ShoalError *error)
{
    m->clock_share = m->clock_share ? m->clock_share : 1;
    m->spread = m->spread ? m->spread : UNMEASURED_SPREAD;
    m->local_per_clock = m->local_per_clock ? m->local_per_clock : m->loads_per_clock;
    m->local_banks = m->local_banks ? m->local_banks : 32;
    m->line_bytes = m->line_bytes ? m->line_bytes : 64;
    m->sector_bytes = m->sector_bytes ? m->sector_bytes : m->line_bytes;
    if (!is_step_width(4 * m->local_banks))
        return fail_file(error, path, "local_banks must be 8, 16 or 32");
    if (!is_step_width(m->line_bytes) || !is_step_width(m->sector_bytes))
        return fail_file(error, path, "line_bytes and sector_bytes must be 32, 64 or 128");
    if (m->clock_share > 1 || m->spread < 1)
        return fail_file(error, path, "clock_share must be at most 1, and spread at least 1");
    return !m->ramp_ms || m->idle_ghz || fail_file(error, path, "ramp_ms needs idle_ghz");
}

static bool check(const char *path, Machine *machine, ShoalError *error)
{
    for (const Figure *figure = figures; figure < figures + COUNT_OF(figures); figure++)
        if (figure->needed_by >> machine->family & 1 && *field(machine, figure) == 0)
            return fail_file(error, path, "the figure '%s' is missing or 0", figure->name);
    if (machine->family == FAMILY_MNCORE)
        return true;
    if (machine->family == FAMILY_INTEL)
        machine->processor = NULL;
    else if (!machine->processor)
        return fail_file(error, path, "the machine needs a \"processor\", as LLVM names it");
    if (machine->wave != 8 && machine->wave != 16 && machine->wave != 32 && machine->wave != 64)
        return fail_file(error, path, "the wave must be 8, 16, 32 or 64 lanes");
    return machine->max_registers <= most_registers ||
           fail_file(error, path, "max_registers is over the limit of %g", most_registers);
}

static bool load(const char *name, Arena *arena, Machine *machine, ShoalError *error)
{
    const char *text = machine_text(name);
    if (!text && !strpbrk(name, "./"))
        return fail(of_kind(ARGUMENT, error), "unknown machine '%s'; give a .json file, or one of: %s", name,
                    joined(machine_names, arena));
    json_t *root = text ? document_parse(name, text, error) : document_read(name, error);
    *machine = (Machine){0};
    bool ok = root && read_file(name, root, arena, machine, error) && check(name, machine, error);
    machine->origin = name;
    json_decref(root);
    return ok;
}

bool machine_load(const char *name, Arena *arena, Machine *machine, ShoalError *error)
{
    return load(name, arena, machine, error) && complete(name, machine, error);
}

MatrixUnit machine_matrix_unit(const Machine *machine)
{
    if (machine->family == FAMILY_MNCORE)
        return (MatrixUnit){.generation = UNIT_MNCORE2, .wave = 4};
    MatrixUnit unit = {machine->processor ? matrix_generation(machine->processor) : UNIT_XE,
                       (uint32_t)machine->wave, machine->matrix_f16_per_clock / machine->simds,
                       machine->matrix_f32_per_clock / machine->simds,
                       machine->matrix_f64_per_clock / machine->simds};
    bool is_rated = machine->family == FAMILY_INTEL || machine->family == FAMILY_NVIDIA;
    bool has_its_wave = unit.generation == UNIT_XE ? machine->wave <= 16
                        : unit.generation == UNIT_RDNA3
                            ? machine->wave >= 32
                            : machine->wave == (unit.generation <= UNIT_CDNA3 ? 64 : 32);
    if ((is_rated && !unit.f16_rate) || !has_its_wave)
        unit.generation = UNIT_NONE;
    return unit;
}

double machine_matrix_clocks(const Machine *machine)
{
    return machine->units * (machine->simds ? machine->simds : 1) * machine->clock_ghz * 1e9;
}

GpuTarget machine_target(const Machine *machine)
{
    Family family = machine->family;
    return (GpuTarget){family == FAMILY_VLIW     ? GPU_R600
                       : family == FAMILY_NVIDIA ? GPU_NVPTX
                                                 : GPU_AMDGCN,
                       machine->processor,
                       (uint32_t)machine->wave,
                       .has_texture_units = machine->texels_per_clock > 0,
                       .has_packed_floats = family == FAMILY_GCN && machine->issue_packed > 0,
                       .matrix_unit = machine_matrix_unit(machine),
                       .name = machine->name,
                       .max_group_size = (uint32_t)machine->max_group_size,
                       .max_local_bytes = (uint32_t)machine->max_group_bytes};
}

double machine_peak_gflops(const Machine *machine)
{
    return machine->units * machine->flops_per_clock * machine->clock_ghz;
}
