/* From what a draw asks of each unit to the time that it takes.
 *
 * The units work at once, but a wave is at only one of them at a time, or else waiting for a result. With
 * many waves the busiest unit sets the time, and with one the times add up. Between the two, the waves are
 * treated as customers in a closed network of queues, which is solved by mean value analysis (Reiser and
 * Lavenberg). */
#include "analyze/cost.h"

#include <math.h>

enum { MOST_QUEUES = 8, MOST_CUSTOMERS = 64 };

/* The time to serve all the demands, when `customers` share the work and spend `delay` of it at no queue. */
static double queueing_time(const double *demands, size_t count, double delay, double customers)
{
    double lengths[MOST_QUEUES] = {0}, rate = 0;
    for (int n = 1; n <= MOST_CUSTOMERS && n - 1 < customers; n++) {
        double round_trip = delay;
        for (size_t i = 0; i < count; i++) {
            lengths[i] = demands[i] * (1 + lengths[i]);
            round_trip += lengths[i];
        }
        if (round_trip <= 0)
            return 0;
        for (size_t i = 0; i < count; i++)
            lengths[i] *= n / round_trip;
        rate += (n / round_trip - rate) * fmin(1, customers - (n - 1));
    }
    return 1 / rate;
}

static void time_units(const Machine *m, const Demand *d, Cost *cost)
{
    const Workload *work = cost->work;
    double hertz = machine_hertz(m), simds = m->units * m->simds, *seconds = cost->unit_seconds;
    double resident = simds * fmax(cost->occupancy.waves, 1);
    bool is_compute = module_is_compute(work->original);
    seconds[LIMIT_ALU] =
        fmax(fmax(d->issue, d->float_pipe), fmax(d->other_pipe, d->multiply_pipe)) / simds / hertz;
    seconds[LIMIT_TRANSCENDENTAL] = d->transcendental / simds / hertz;
    seconds[LIMIT_SCALAR] = d->scalar / simds / hertz;
    seconds[is_compute ? LIMIT_ACCESS : LIMIT_TEXTURE] = d->texture / simds / hertz;
    seconds[LIMIT_LOCAL] = d->local / simds / hertz;
    seconds[LIMIT_MATRIX] = d->matrix / simds / hertz;
    if (m->pixels_per_clock && !is_compute)
        seconds[LIMIT_OUTPUT] =
            (double)work->width * work->height * fmax(1, work->pixel_bytes / 8) / m->pixels_per_clock / hertz;
    seconds[LIMIT_BANDWIDTH] = d->bytes / (m->bandwidth_gbs * 1e9);
    seconds[LIMIT_WAVES] = d->alone / fmin(d->waves, resident) / hertz;
    cost->fill = d->waves / resident;
}

static bool has_special_pipe(const Machine *m)
{
    return m->pipe_transcendental && !m->shares_pipe;
}

static double waves_on_simd(const Cost *cost)
{
    return fmin(1, cost->fill) * fmax(cost->occupancy.waves, 1);
}

static double time_on_chip(const Machine *m, const Demand *d, const Cost *cost)
{
    const double *alone = cost->unit_seconds;
    double clock = 1 / (m->units * m->simds * machine_hertz(m));
    double waves = waves_on_simd(cost);
    /* A SIMD that has a wave can use the idle ones' share of a common unit. */
    double share = fmin(1, waves);
    const double queues[] = {alone[LIMIT_ALU] - d->held * clock,
                             has_special_pipe(m) ? alone[LIMIT_TRANSCENDENTAL] : 0,
                             alone[LIMIT_MATRIX],
                             alone[LIMIT_SCALAR],
                             share * (alone[LIMIT_TEXTURE] + alone[LIMIT_ACCESS]),
                             share * alone[LIMIT_LOCAL]};
    double delay = fmax(0, d->alone - (d->issue - d->held) - d->scalar - d->matrix) * clock;
    return queueing_time(queues, COUNT_OF(queues), delay, waves);
}

/* A machine runs its waves in rounds of as many as it holds. Neighbours cost alike, so the draw is not over
 * until one round has taken as long as the costliest tile needs. Returns what that adds, as a share. */
static double share_of_tail(const Cost *cost)
{
    const Profile *profile = &cost->work->profile;
    uint32_t count = profile->columns * profile->rows;
    double total = 0, most = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += profile->tiles[i].cost;
        most = fmax(most, profile->tiles[i].cost);
    }
    return total ? fmax(0, most * count / total - 1) / fmax(1, cost->fill) : 0;
}

/* Barriers keep a group's waves in step, so only another group can compute while it waits for memory. */
static double time_with_memory(const Machine *m, double on_chip, const Cost *cost)
{
    double group_waves = ceil((double)cost->needs.group_size / cost->needs.wave_size);
    double customers = waves_on_simd(cost) * m->simds / (cost->needs.has_barrier ? group_waves : 1);
    return queueing_time((double[]){on_chip, cost->unit_seconds[LIMIT_BANDWIDTH]}, 2, 0, fmax(1, customers));
}

/* Pixels are written behind the shader's back, so for them the render output and the bandwidth are only
 * bounds, and the writes overlap even the start of a draw. */
static double time_draw(const Machine *m, double on_chip, const Cost *cost)
{
    double seconds = module_is_compute(cost->work->original) ? time_with_memory(m, on_chip, cost) : on_chip;
    for (int unit = 0; unit < LIMITS; unit++)
        seconds = fmax(seconds, unit == LIMIT_BANDWIDTH ? 0 : cost->unit_seconds[unit]);
    double least = 1 / machine_hertz(m); /* a kernel may do nothing */
    return fmax(fmax(seconds, least) + m->draw_clocks / machine_hertz(m),
                cost->unit_seconds[LIMIT_BANDWIDTH]);
}

static Bottleneck find_bottleneck(const Machine *m, const Demand *d, const double *seconds)
{
    Bottleneck busiest = LIMIT_ALU;
    for (int unit = 0; unit < LIMITS; unit++)
        busiest = seconds[unit] > seconds[busiest] ? (Bottleneck)unit : busiest;
    /* Where transcendentals have no pipe of their own, they are the limit once they take most of the ALU. */
    if (busiest == LIMIT_ALU && !has_special_pipe(m) &&
        2 * seconds[LIMIT_TRANSCENDENTAL] > seconds[LIMIT_ALU])
        return LIMIT_TRANSCENDENTAL;
    /* Likewise where matrix instructions keep it waiting. */
    return busiest == LIMIT_ALU && 2 * d->held > d->issue ? LIMIT_MATRIX : busiest;
}

void cost_time(const Machine *machine, const Demand *demand, Cost *cost)
{
    const Workload *work = cost->work;
    time_units(machine, demand, cost);
    cost->bottleneck = find_bottleneck(machine, demand, cost->unit_seconds);
    double even = time_on_chip(machine, demand, cost);
    cost->seconds = work->repeats * time_draw(machine, even * (1 + share_of_tail(cost)), cost);
    cost->tail_seconds = cost->seconds - work->repeats * time_draw(machine, even, cost);
    cost->start_seconds = work->repeats * machine->draw_clocks / machine_hertz(machine);
    for (int unit = 0; unit < LIMITS; unit++)
        cost->unit_seconds[unit] *= work->repeats;
    cost->copy_seconds = work->copied_bytes / (machine->bandwidth_gbs * 1e9);
}

double timing_ramp(const Machine *machine, double busy_seconds)
{
    double slowness = machine->ramp_ms ? fmax(1, machine->clock_ghz / machine->idle_ghz) : 1;
    return fmin(slowness, 1 + 1e-3 * machine->ramp_ms * (1 - 1 / slowness) / busy_seconds);
}
