/* Registers limit the waves of a SIMD. Whole work groups are then placed on a unit, which has several SIMDs
 * and one pool of local memory and barriers. */
#include "analyze/machine.h"

#include <math.h>

typedef struct {
    double count;
    const char *cause;
} Limit;

static double round_up(double value, double granule)
{
    return granule ? ceil(value / granule) * granule : value;
}

/* A supply of 0 is one that the machine does not ration. */
static void ration(Limit *limit, double supply, double need, const char *cause)
{
    if (supply && need && floor(supply / need) < limit->count)
        *limit = (Limit){floor(supply / need), cause};
}

static Limit waves_of_simd(const Machine *m, const ShoalKernelNeeds *needs)
{
    Limit waves = {m->max_waves, "none"};
    ration(&waves, m->register_file, round_up(needs->registers, m->register_granule), "registers");
    ration(&waves, m->scalar_file, round_up(needs->scalar_registers, m->scalar_granule), "scalar registers");

    double group_waves = ceil(needs->group_size / (needs->wave_size ? needs->wave_size : m->wave));
    Limit groups = {floor(waves.count * m->simds / group_waves), waves.cause};
    if (groups.count * group_waves < waves.count * m->simds && waves.count == m->max_waves)
        groups.cause = "group size";
    /* On AMD the limit is one of barriers, and a group of one wave takes none. */
    if (m->family == FAMILY_NVIDIA || group_waves > 1)
        ration(&groups, m->max_groups, 1, "groups");
    ration(&groups, m->max_barriers, needs->has_barrier, "barriers");
    double local = round_up(needs->local_bytes + m->local_reserved, m->local_granule);
    if (m->family == FAMILY_INTEL && local)
        local = exp2(ceil(log2(local)));
    ration(&groups, m->local_bytes, local, "local memory");
    return (Limit){groups.count * group_waves / m->simds, groups.cause};
}

/* The least that must go from `*amount` for more waves to fit; 0 when giving up all would not do. */
static uint32_t excess(const Machine *m, ShoalKernelNeeds *needs, uint32_t *amount)
{
    double waves = waves_of_simd(m, needs).count;
    uint32_t original = *amount, too_little = 0, enough = original;
    *amount = 0;
    if (waves_of_simd(m, needs).count <= waves)
        enough = 0;
    while (enough > too_little + 1) {
        uint32_t middle = too_little + (enough - too_little) / 2;
        *amount = original - middle;
        *(waves_of_simd(m, needs).count > waves ? &enough : &too_little) = middle;
    }
    *amount = original;
    return enough;
}

ShoalOccupancy machine_occupancy(const Machine *machine, const ShoalKernelNeeds *needs)
{
    GpuTarget target = machine_target(machine);
    ShoalKernelNeeds trial = *needs;
    trial.group_size = trial.group_size ? trial.group_size : gpu_group_size(&target);
    Limit waves = waves_of_simd(machine, &trial);
    ShoalOccupancy occupancy = {waves.count, machine->max_waves, .limit = waves.cause};
    occupancy.excess_registers = excess(machine, &trial, &trial.registers);
    occupancy.excess_scalar_registers = excess(machine, &trial, &trial.scalar_registers);
    occupancy.excess_local_bytes = excess(machine, &trial, &trial.local_bytes);
    return occupancy;
}
