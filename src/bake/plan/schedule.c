/* When each pass runs, and where its result lies.
 *
 * There are as few steps as the longest chain allows. A result occupies its rows from its own step until the
 * step that last reads it, which sees the copy and so may overwrite them. The passes off the longest chain
 * are timed in several ways, each is packed first-fit in several orders, and the smallest buffer wins. */
#include "bake/plan/plan.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_PASSES = 4096, PORTABLE_SIZE = 2048, MIN_WIDTH = 32 };

static void number_passes(Plan *plan)
{
    for (uint32_t i = 0; i < plan->passes.count; i++)
        plan->passes.items[i]->index = i;
}

static void drop_unread(Plan *plan)
{
    bool *is_read = arena_array(plan->arena, bool, plan->passes.count);
    for (uint32_t i = plan->passes.count; i-- > 0;) {
        const PlanPass *pass = plan->passes.items[i];
        is_read[i] |= pass->is_kept;
        for (uint32_t j = 0; is_read[i] && j < pass->reads.count; j++)
            is_read[pass->reads.items[j]->index] = true;
    }
    uint32_t passes = 0, outputs = 0;
    for (uint32_t i = 0; i < plan->passes.count; i++)
        if (is_read[i])
            plan->passes.items[passes++] = plan->passes.items[i];
    for (uint32_t i = 0; i < plan->outputs.count; i++)
        if (plan->outputs.items[i].pass->is_kept)
            plan->outputs.items[outputs++] = plan->outputs.items[i];
    plan->passes.count = passes;
    plan->outputs.count = outputs;
    number_passes(plan);
}

/* Timing. */

static void find_lifetimes(Plan *plan)
{
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        PlanPass *pass = plan->passes.items[i];
        pass->last_step = pass->is_kept ? plan->step_count : 0;
        for (uint32_t j = 0; j < pass->reads.count; j++)
            pass->reads.items[j]->last_step = MAX(pass->reads.items[j]->last_step, pass->step);
    }
}

/* Returns the last step of the network proper. */
static uint32_t run_early(Plan *plan)
{
    uint32_t network_end = 0;
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        PlanPass *pass = plan->passes.items[i];
        pass->step = 0;
        for (uint32_t j = 0; j < pass->reads.count; j++)
            pass->step = MAX(pass->step, pass->reads.items[j]->step + 1);
        plan->step_count = MAX(plan->step_count, pass->step + 1);
        network_end = pass->is_decoding ? network_end : MAX(network_end, pass->step);
    }
    find_lifetimes(plan);
    return network_end;
}

/* Texels that would have to stay longer if the pass ran at `step`. */
static uint64_t held_back(const PlanPass *pass, uint32_t step)
{
    uint64_t texels = 0;
    for (uint32_t i = 0; i < pass->reads.count; i++)
        texels += pass->reads.items[i]->last_step < step ? pass->reads.items[i]->texels : 0;
    return texels;
}

typedef enum { EARLY, LATE, LATE_UNLESS_SHRINKING, TIMING_COUNT } Timing;

static void time_passes(Plan *plan, Timing timing)
{
    uint32_t network_end = run_early(plan);
    uint32_t *latest = arena_array(plan->arena, uint32_t, plan->passes.count);
    for (uint32_t i = 0; i < plan->passes.count; i++)
        latest[i] = plan->passes.items[i]->is_decoding ? plan->step_count - 1 : network_end;
    for (uint32_t i = plan->passes.count; timing != EARLY && i-- > 0;) {
        PlanPass *pass = plan->passes.items[i];
        while (pass->step < latest[i] && (timing == LATE || held_back(pass, pass->step + 1) <= pass->texels))
            pass->step++;
        for (uint32_t j = 0; j < pass->reads.count; j++) {
            PlanPass *source = pass->reads.items[j];
            latest[source->index] = MIN(latest[source->index], pass->step - 1);
            source->last_step = MAX(source->last_step, pass->step);
        }
    }
    find_lifetimes(plan);
}

/* Packing. */

typedef int Order(const void *a, const void *b);

static int by_key(const PlanPass *a, const PlanPass *b, uint64_t a_key, uint64_t b_key)
{
    if (a_key != b_key)
        return a_key < b_key ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

static int largest_first(const void *left, const void *right)
{
    const PlanPass *a = *(PlanPass *const *)left, *b = *(PlanPass *const *)right;
    return by_key(a, b, b->rows, a->rows);
}

static int longest_lived_first(const void *left, const void *right)
{
    const PlanPass *a = *(PlanPass *const *)left, *b = *(PlanPass *const *)right;
    return by_key(a, b, (uint64_t)b->rows * (b->last_step - b->step),
                  (uint64_t)a->rows * (a->last_step - a->step));
}

static int earliest_first(const void *left, const void *right)
{
    const PlanPass *a = *(PlanPass *const *)left, *b = *(PlanPass *const *)right;
    return by_key(a, b, a->step, b->step);
}

/* Returns the height, or something over the largest texture's. */
static uint32_t pack(Plan *plan, Order *order)
{
    uint32_t count = plan->passes.count, height = 0;
    PlanPass **passes = arena_copy(plan->arena, plan->passes.items, count * sizeof *passes);
    qsort(passes, count, sizeof *passes, order);
    /* Those before `i` are placed, and are kept sorted by row. */
    for (uint32_t i = 0; i < count && height <= PLAN_MAX_TEXTURE_SIZE; i++) {
        PlanPass *pass = passes[i];
        pass->first_row = 0;
        for (uint32_t j = 0; j < i && passes[j]->first_row < pass->first_row + pass->rows; j++)
            if (passes[j]->step < pass->last_step && pass->step < passes[j]->last_step)
                pass->first_row = MAX(pass->first_row, passes[j]->first_row + passes[j]->rows);
        for (uint32_t j = i; j > 0 && passes[j - 1]->first_row > pass->first_row; j--) {
            passes[j] = passes[j - 1];
            passes[j - 1] = pass;
        }
        height = MAX(height, pass->first_row + pass->rows);
    }
    return height;
}

static void arrange(Plan *plan)
{
    static Order *const orders[] = {largest_first, longest_lived_first, earliest_first};
    for (uint32_t i = 0; i < plan->passes.count; i++)
        plan->passes.items[i]->rows = (plan->passes.items[i]->texels + plan->width - 1) / plan->width;
    Timing best_timing = EARLY;
    Order *best_order = orders[0];
    plan->height = UINT32_MAX;
    for (Timing timing = EARLY; timing < TIMING_COUNT; timing++) {
        time_passes(plan, timing);
        for (size_t i = 0; i < COUNT_OF(orders); i++) {
            uint32_t height = pack(plan, orders[i]);
            if (height < plan->height) {
                plan->height = height;
                best_timing = timing;
                best_order = orders[i];
            }
        }
    }
    time_passes(plan, best_timing);
    pack(plan, best_order);
}

/* Textures are narrow, since that wastes least at the end of a row, but they grow tall only once they are as
 * wide as every GPU allows. */
static bool is_wide_enough(uint32_t width, uint32_t height, uint32_t max_size)
{
    return height <= MAX(MIN(PORTABLE_SIZE, max_size), width) || 2 * width > max_size;
}

static bool check_height(const char *what, uint32_t height, uint32_t max_size, ShoalError *error)
{
    return height <= max_size ||
           fail(of_kind(LIMIT, error),
                "the network is too large: its %s would not fit in a texture of %u by %u texels", what,
                max_size, max_size);
}

static bool place_weights(Plan *plan, uint32_t max_size, ShoalError *error)
{
    uint32_t texels = MAX(plan->weights.count / 4, 1);
    plan->weights_width = MIN_WIDTH;
    while (plan->weights_width < texels / plan->weights_width && 2 * plan->weights_width <= max_size)
        plan->weights_width *= 2;
    plan->weights_height = (texels + plan->weights_width - 1) / plan->weights_width;
    while (plan->weights.count < 4 * plan->weights_width * plan->weights_height)
        list_push(plan->arena, &plan->weights, 0);
    return check_height("weights", plan->weights_height, max_size, error);
}

bool plan_schedule(Plan *plan, uint32_t max_size, ShoalError *error)
{
    drop_unread(plan);
    if (plan->passes.count > MAX_PASSES)
        return fail(of_kind(LIMIT, error),
                    "the network is too large: it needs %u passes, and the limit is %d", plan->passes.count,
                    MAX_PASSES);
    plan->width = MIN_WIDTH / 2;
    do {
        plan->width *= 2;
        arrange(plan);
    } while (!is_wide_enough(plan->width, plan->height, max_size));
    qsort(plan->passes.items, plan->passes.count, sizeof *plan->passes.items, earliest_first);
    number_passes(plan);
    return check_height("buffer", plan->height, max_size, error) && place_weights(plan, max_size, error);
}
