/* Cuts a plan's steps into stages, and prices the result.
 *
 * Between two steps a camera must copy its whole texture, which costs more the larger that is. A new camera
 * has a price of its own, but may draw to a smaller texture, and a network needs fewer rows as it goes on. So
 * for each step, from the last backward, choose_cuts finds the cheapest way to finish if a stage starts
 * there. */
#include "bake/hosts/unity/unity.h"

#include <math.h>
#include <sys/param.h>

#include "bake/vision/vision.h"

/* From timings that shader authors have reported for Unity: see docs/guides/unity.md. */
static const double camera_ms = 0.1, copy_ms = 0.0043, copy_ms_per_mib = 0.0066;

typedef struct {
    uint32_t cameras, copies, grabs;
    double memory_mib, copied_mib, ms;
} Overhead;

static double mib_of(const Plan *plan, uint32_t rows)
{
    return 16.0 * plan->width * rows / (1 << 20);
}

/* Rows up to the last that a step writes or that later steps read. */
static uint32_t rows_after(const Plan *plan, uint32_t step)
{
    uint32_t rows = 0;
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        const PlanPass *pass = plan->passes.items[i];
        if (pass->step == step || (pass->step < step && pass->last_step > step))
            rows = MAX(rows, pass->first_row + pass->rows);
    }
    return rows;
}

/* `since` is the first step whose results the stage's texture lacks. */
static ChainStage make_stage(const Plan *plan, uint32_t first_step, uint32_t end_step, uint32_t since)
{
    ChainStage stage = {.first_step = first_step, .end_step = end_step};
    for (uint32_t i = 0; i < plan->passes.count; i++) {
        const PlanPass *pass = plan->passes.items[i];
        if (pass->step < since || pass->step >= first_step || pass->last_step <= first_step)
            continue;
        stage.carried_from = stage.carried_to ? MIN(stage.carried_from, pass->first_row) : pass->first_row;
        stage.carried_to = MAX(stage.carried_to, pass->first_row + pass->rows);
    }
    return stage;
}

/* Two textures take turns, so each lacks only what the step before drew. */
static void alternate(const Plan *plan, Chain *chain)
{
    for (uint32_t step = 0; step < plan->step_count; step++) {
        ChainStage stage = make_stage(plan, step, step + 1, step ? step - 1 : 0);
        stage.texture = step % 2;
        list_push(plan->arena, &chain->stages, stage);
        if (step < 2)
            list_push(plan->arena, &chain->heights, plan->height);
    }
}

typedef struct {
    double ms; /* from this step to the last, if a stage starts here */
    uint32_t rows, end_step, height;
} Choice;

/* A new camera is worth its price where the grabs after it become smaller. The best cuts are a shortest path.
 */
static Choice *choose_cuts(const Plan *plan, double camera_price)
{
    Choice *best = arena_array(plan->arena, Choice, plan->step_count + 1);
    for (uint32_t first = plan->step_count; first-- > 0;) {
        best[first] = (Choice){.ms = INFINITY, .rows = rows_after(plan, first)};
        uint32_t height = 0;
        for (uint32_t end = first + 1; end <= plan->step_count; end++) {
            height = MAX(height, best[end - 1].rows);
            double grab = copy_ms + copy_ms_per_mib * mib_of(plan, height);
            double ms = camera_price + (end - first) * grab + best[end].ms;
            if (ms < best[first].ms)
                best[first] = (Choice){ms, best[first].rows, end, height};
        }
    }
    return best;
}

/* When no cut pays, the nearest miss is taken: on a GPU that copies more slowly, it would. */
static void shrink(const Plan *plan, Chain *chain)
{
    enum { MAX_DISCOUNT = 4 };
    const Choice *best = choose_cuts(plan, camera_ms);
    for (int discount = 2; discount <= MAX_DISCOUNT && best[0].end_step == plan->step_count; discount++)
        best = choose_cuts(plan, camera_ms / discount);
    for (uint32_t first = 0; first < plan->step_count; first = best[first].end_step) {
        ChainStage stage = make_stage(plan, first, best[first].end_step, 0);
        stage.texture = chain->heights.count;
        list_push(plan->arena, &chain->stages, stage);
        list_push(plan->arena, &chain->heights, best[first].height);
    }
}

Chain chain_create(const Plan *plan, ShoalChain kind)
{
    Chain chain = {.kind = kind};
    if (kind == SHOAL_CHAIN_CAMERAS) {
        alternate(plan, &chain);
    } else if (kind == SHOAL_CHAIN_STAGED) {
        shrink(plan, &chain);
    } else {
        list_push(plan->arena, &chain.stages, (ChainStage){.end_step = plan->step_count});
        list_push(plan->arena, &chain.heights, plan->height);
    }
    return chain;
}

static Overhead chain_cost(const Bake *bake, const Chain *chain)
{
    const Plan *plan = bake->plan;
    /* More cameras draw the result, any states and any masks. */
    uint32_t others = 1 + (plan->states.count > 0) + (bake->detector && bake->detector->masks);
    Overhead cost = {.cameras = chain->kind == SHOAL_CHAIN_CRT ? 0 : chain->stages.count + others};
    for (uint32_t i = 0; i < chain->heights.count; i++)
        cost.memory_mib += mib_of(plan, chain->heights.items[i]);
    for (uint32_t i = 0; i < chain->stages.count; i++) {
        const ChainStage *stage = &chain->stages.items[i];
        uint32_t grabs = stage->end_step - stage->first_step - 1;
        double size = mib_of(plan, chain->heights.items[stage->texture]);
        cost.memory_mib += grabs ? size : 0;
        cost.grabs += grabs;
        cost.copies += grabs + (stage->carried_to > 0);
        cost.copied_mib += grabs * size + mib_of(plan, stage->carried_to - stage->carried_from);
    }
    cost.ms = cost.cameras * camera_ms + cost.copies * copy_ms + cost.copied_mib * copy_ms_per_mib;
    return cost;
}

static void say_who_pays(Text *notes, ShoalChain kind, uint32_t grabs)
{
    const double screen_mib = 1920.0 * 1080 * 8 / (1 << 20); /* in halves, as with HDR */
    text_print(notes, "The overhead is modelled, and leaves out the layers' own work and the filming. ");
    if (kind == SHOAL_CHAIN_CRT) {
        text_print(notes, "This chain cannot be switched off: everyone who loads it pays, every frame.\n");
        return;
    }
    text_print(notes, "Nothing runs while it is off.\n"
                      "While it is on, each friend who sees the avatar pays as much, unless you run it for "
                      "the wearer only.\n");
    if (grabs)
        text_print(notes,
                   "Other cameras should skip the %u grabs. One in the Legacy Vertex Lit path that sees "
                   "layer 12 would pay %.1f ms at 1080p.\n",
                   grabs, grabs * (copy_ms + copy_ms_per_mib * screen_mib));
}

void chain_compare(Bake *bake)
{
    Text *notes = &bake->notes;
    const Plan *plan = bake->plan;
    ShoalChain chosen = bake->options->chain;
    static const char *const names[] = {"grabpass", "cameras", "crt", "staged"};
    text_print(notes, "  chain     cameras  copies     memory  copied a frame  estimated overhead\n");
    for (ShoalChain kind = 0; kind < COUNT_OF(names); kind++) {
        Chain chain = chain_create(plan, kind);
        Overhead cost = chain_cost(bake, &chain);
        text_print(notes, "%c %-8s %8u %7u %6.2f MiB %11.1f MiB %16.2f ms\n", kind == chosen ? '*' : ' ',
                   names[kind], cost.cameras, cost.copies, cost.memory_mib, cost.copied_mib, cost.ms);
    }
    Chain chain = chain_create(plan, chosen);
    say_who_pays(notes, chosen, chain_cost(bake, &chain).grabs);
}
