/* Finds the edges in a patch, and collects what their moving does to the loss: for each pair of neighbouring
 * pixels that an edge passes between, their mean seed, times the change in colour, times the edge's speed.
 * That term is from Pidhorskyi and others, "Rasterized Edge Gradients" (2024).
 *
 * A pair is a "crossing" if its colours differ in a way that the pairs on either side do not explain. The gap
 * is then halved several times, keeping the half that changes more. If the change shrinks with the gap, the
 * picture is smooth there. If it stays, it is a "jump". Between the two is a "ramp": continuous, but so
 * narrow that the pixels would seldom land on it, as with a tight smoothstep or the outline of a marched
 * shape. For both, the gap is narrowed further, and the shader is asked for the speed there: see
 * pass/gradient/decisions.c.
 *
 * Colours are weighed by the pair's seed throughout, so an edge that does not matter to the loss costs
 * nothing. */
#include "runtime/gradient/patch.h"

#include <math.h>
#include <sys/param.h>

enum { HALVINGS = 5, JUMP_HALVINGS = 3, LAST_HALVINGS = 8, MAX_CROSSINGS = MAX_POINTS / 4 - 2 };
static const float final_gap = 1.F / (1 << HALVINGS), last_gap = 1.F / (1 << LAST_HALVINGS);

/* A pair's change must be this much of its colours, and this much of it unexplained. */
static const float least_change = 1e-3F, least_surprise = .25F;
/* After each halving, the least slope that is followed further, in changes of the whole pair. */
static const float least_slopes[HALVINGS] = {0, 0, 1.1F, 1.5F, 2.5F};
/* A ramp's least slope, in the largest change of its pair and those beside it. */
static const float ramp_slope = 4;
/* A jump keeps this much of its change from JUMP_HALVINGS on. */
static const float jump_share = .75F;
/* A mark whose difference is this many times what its derivative explains has jumped. */
static const float most_unexplained = 32;

struct Crossing {
    int32_t x, y;  /* the first pixel */
    uint32_t axis; /* along which the second follows it */
    float seed[4];
    float change, trend,
        steepest;         /* over the pair; what its neighbours suggest; the most of the three pairs */
    float weight;         /* above 1 when it stands for others too */
    float start, ends[2]; /* of the gap that is left, and the colours at its ends */
    float earlier_change; /* over the gap after JUMP_HALVINGS */
    float must_keep;      /* of its change to the last, or it was a smooth slope */
    float height;         /* the change that moves with the edge */
    uint32_t first_point; /* of those that measure its speed */
};

size_t edges_memory(void)
{
    return sizeof(Crossing[2 * (PATCH_WIDTH + 1) * (PATCH_HEIGHT + 1)]);
}

static float weigh(const float seed[4], const float color[4])
{
    return (seed[0] * color[0] + seed[1] * color[1]) + (seed[2] * color[2] + seed[3] * color[3]);
}

static float gap_change(const Crossing *crossing)
{
    return crossing->ends[1] - crossing->ends[0];
}

/* The pixels' colours */

static void add_block(Patch *patch, int32_t x, int32_t y)
{
    patch_add_block(patch, x, y);
}

static void take_block(Patch *patch, int32_t x, int32_t y)
{
    for (int32_t row = 0; row < 2; row++, patch->point_count += 2)
        memcpy(patch->colors[patch_index(patch, x, y + row)], patch->results[point_lane(patch->point_count)],
               sizeof(float[2][4]));
}

static inline void visit_with_margin(Patch *patch, BlockVisitor *visit)
{
    Rectangle in = patch->area;
    Rectangle out = {MAX(in.x - PATCH_MARGIN, 0), MAX(in.y - PATCH_MARGIN, 0),
                     MIN(in.end_x + PATCH_MARGIN, (int32_t)patch->draw->width),
                     MIN(in.end_y + PATCH_MARGIN, (int32_t)patch->draw->height)};
    const Rectangle parts[] = {in,
                               {out.x, in.y, in.x, in.end_y},
                               {in.end_x, in.y, out.end_x, in.end_y},
                               {in.x, out.y, in.end_x, in.y},
                               {in.x, in.end_y, in.end_x, out.end_y}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        patch_visit_blocks(patch, parts[i], visit);
}

static void draw_colors(Patch *patch)
{
    visit_with_margin(patch, add_block);
    patch_run(patch, GRADIENT_COLORS);
    visit_with_margin(patch, take_block);
    patch->point_count = 0;
}

/* Crossings */

/* Whether one neighbour's change is much the same, and the other's shows no sudden end to that slope. A
 * shader that takes several samples spreads an edge over two pairs. */
static bool explains(float near, float far, float change)
{
    return fabsf(change - near) <= least_surprise * fabsf(change) &&
           far * change >= least_surprise * change * change;
}

/* `before` and `after` lead to the pixels on either side of the pair, or are 0 at the picture's border. */
static bool is_crossing(const Patch *patch, uint32_t first, uint32_t second, uint32_t before, uint32_t after,
                        Crossing *crossing)
{
    const float(*colors)[4] = patch->colors;
    float seed[4], changes[3][4], sizes[4];
    for (int c = 0; c < 4; c++) {
        seed[c] = .5F * (patch->seeds[first][c] + patch->seeds[second][c]);
        changes[0][c] = seed[c] * (colors[first][c] - colors[first - before][c]);
        changes[1][c] = seed[c] * (colors[second][c] - colors[first][c]);
        changes[2][c] = seed[c] * (colors[second + after][c] - colors[second][c]);
    }
    float earlier = (changes[0][0] + changes[0][2]) + (changes[0][1] + changes[0][3]);
    float change = (changes[1][0] + changes[1][2]) + (changes[1][1] + changes[1][3]);
    float later = (changes[2][0] + changes[2][2]) + (changes[2][1] + changes[2][3]);
    if (explains(earlier, later, change) || explains(later, earlier, change))
        return false;
    for (int c = 0; c < 4; c++)
        sizes[c] = fabsf(seed[c]) * (fabsf(colors[first][c]) + fabsf(colors[second][c]));
    if (!(fabsf(change) > least_change * (sizes[0] + sizes[1] + sizes[2] + sizes[3])))
        return false;
    *crossing = (Crossing){.change = change,
                           .trend = !(earlier * later > 0)          ? 0
                                    : fabsf(earlier) < fabsf(later) ? earlier
                                                                    : later,
                           .steepest = fmaxf(fabsf(change), fmaxf(fabsf(earlier), fabsf(later))),
                           .weight = 1,
                           .ends = {weigh(seed, colors[first]), weigh(seed, colors[second])}};
    memcpy(crossing->seed, seed, sizeof seed);
    return true;
}

/* It takes every pair with a pixel in the patch. */
static uint32_t find_crossings(Patch *patch)
{
    const Rectangle *area = &patch->area;
    const int32_t sides[] = {(int32_t)patch->draw->width, (int32_t)patch->draw->height};
    uint32_t count = 0;
    for (uint32_t axis = 0; axis < 2; axis++) {
        uint32_t step = axis ? FRAMED_WIDTH : 1;
        for (int32_t y = MAX(area->y - (int32_t)axis, 0); y < MIN(area->end_y, sides[1] - (int32_t)axis);
             y++) {
            for (int32_t x = MAX(area->x - !axis, 0); x < MIN(area->end_x, sides[0] - !axis); x++) {
                int32_t along = axis ? y : x;
                uint32_t first = patch_index(patch, x, y);
                Crossing *crossing = &patch->crossings[count];
                if (!is_crossing(patch, first, first + step, along > 0 ? step : 0,
                                 along + 2 < sides[axis] ? step : 0, crossing))
                    continue;
                crossing->x = x;
                crossing->y = y;
                crossing->axis = axis;
                count++;
            }
        }
    }
    return count;
}

/* In noise every pair is a crossing. Some are then kept, in proportion to their changes, to stand for all. */
static uint32_t thin_out(Crossing *crossings, uint32_t count)
{
    if (count <= MAX_CROSSINGS)
        return count;
    double total = 0, owed = .5;
    for (uint32_t i = 0; i < count; i++)
        total += fabsf(crossings[i].change);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count && kept <= MAX_CROSSINGS; i++) {
        double chance = fmin(fabsf(crossings[i].change) * (MAX_CROSSINGS / total), 1);
        if ((owed += chance) < 1)
            continue;
        owed--;
        crossings[kept] = crossings[i];
        crossings[kept++].weight = (float)(1 / chance);
    }
    return kept;
}

/* Searching */

/* `along` is from the first pixel to the second, and `aside` is along the other axis. */
static uint32_t add_point(Patch *patch, const Crossing *crossing, float along, float aside)
{
    return patch_add_point(patch, (float)crossing->x + (crossing->axis ? aside : along),
                           (float)crossing->y + (crossing->axis ? along : aside));
}

static uint32_t lanes_of_a_sample(const Patch *patch)
{
    return patch->has_derivatives ? 4 : 1;
}

/* A point at which the shader is run as for a pixel. Returns its first lane. */
static uint32_t add_sample(Patch *patch, const Crossing *crossing, float along, float aside)
{
    uint32_t first = add_point(patch, crossing, along, aside);
    for (uint32_t i = 1; i < lanes_of_a_sample(patch); i++)
        add_point(patch, crossing, along + (float)(i >> crossing->axis & 1),
                  aside + (float)(i >> !crossing->axis & 1));
    return first;
}

static float sampled_color(const Patch *patch, const Crossing *crossing, uint32_t sample)
{
    return weigh(crossing->seed, patch->results[point_lane(sample * lanes_of_a_sample(patch))]);
}

/* Returns how many crossings are left. */
static uint32_t halve_gaps(Patch *patch, uint32_t count, uint32_t halving)
{
    float half = 1.F / (float)(2 << halving);
    for (uint32_t i = 0; i < count; i++)
        add_sample(patch, &patch->crossings[i], patch->crossings[i].start + half, 0);
    patch_run(patch, GRADIENT_COLORS);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        Crossing crossing = patch->crossings[i];
        float middle = sampled_color(patch, &crossing, i);
        bool is_later = fabsf(crossing.ends[1] - middle) > fabsf(middle - crossing.ends[0]);
        crossing.ends[!is_later] = middle;
        crossing.start += is_later ? half : 0;
        if (halving + 1 == JUMP_HALVINGS)
            crossing.earlier_change = gap_change(&crossing);
        float least =
            halving < HALVINGS ? least_slopes[halving] * half * fabsf(crossing.change) : crossing.must_keep;
        if (isfinite(middle) && fabsf(gap_change(&crossing)) >= least)
            patch->crossings[kept++] = crossing;
    }
    return kept;
}

/* Terms */

static bool is_inside(const Rectangle *area, int32_t x, int32_t y)
{
    return x >= area->x && x < area->end_x && y >= area->y && y < area->end_y;
}

/* A pair's term belongs to the patch of its first pixel. */
static bool is_own(const Patch *patch, const Crossing *crossing)
{
    return is_inside(&patch->area, crossing->x, crossing->y);
}

static bool is_jump(const Crossing *crossing)
{
    return fabsf(gap_change(crossing)) >= jump_share * fabsf(crossing->earlier_change);
}

static bool is_ramp(const Crossing *crossing)
{
    return !is_jump(crossing) && fabsf(gap_change(crossing)) >= ramp_slope * final_gap * crossing->steepest;
}

/* Where a jump is only a part of what is unexplained, others like it lie between the same pixels. */
static float moving_change(const Crossing *crossing)
{
    float unexplained = crossing->change - crossing->trend;
    return is_jump(crossing) && unexplained / gap_change(crossing) < 1.5F ? gap_change(crossing)
                                                                          : unexplained;
}

/* A pixel that lies on a ramp would count it a second time. */
static void clear_pixels_on_ramp(Patch *patch, const Crossing *crossing)
{
    float reach = .75F * final_gap * fabsf(crossing->steepest / gap_change(crossing)) + final_gap / 2;
    for (int32_t end = 0; end < 2; end++) {
        int32_t x = crossing->x + (crossing->axis ? 0 : end), y = crossing->y + (crossing->axis ? end : 0);
        if (fabsf(crossing->start + final_gap / 2 - (float)end) < reach && is_inside(&patch->area, x, y))
            memset(patch->seeds[patch_index(patch, x, y)], 0, sizeof patch->seeds[0]);
    }
}

/* A jump on the border of the two pixels comes from what is constant over each, as in
 * `step(t, texelFetch(...))`, and has a slope only from one centre to the other. */
static bool is_on_border(const Patch *patch, const Crossing *crossing)
{
    float border = .5F - patch->jitter[crossing->axis];
    return crossing->start < border && border <= crossing->start + last_gap;
}

/* A little wider than the gap, in case the two programs round differently. */
static float step_across(const Patch *patch, const Crossing *crossing)
{
    return is_on_border(patch, crossing) ? 1 : 1.5F * last_gap;
}

/* Most edges need only a row of a block. */
static uint32_t lanes_across(const Patch *patch, const Crossing *crossing)
{
    return patch->has_derivatives || is_on_border(patch, crossing) ? 4 : 2;
}

static void add_lanes_across(Patch *patch, Crossing *crossing)
{
    float step = step_across(patch, crossing);
    float start = is_on_border(patch, crossing) ? 0 : crossing->start - last_gap / 4;
    crossing->first_point = patch->point_count;
    for (uint32_t i = 0; i < lanes_across(patch, crossing); i++) {
        uint32_t point = add_point(patch, crossing, start + step * (float)(i & 1), step * (float)(i >> 1));
        *point_field(patch, point, POINT_STEP) = step;
        *point_field(patch, point, POINT_IS_VERTICAL) = (float)crossing->axis;
        for (uint32_t c = 0; c < 4; c++)
            *point_field(patch, point, POINT_WEIGHT + c) = crossing->seed[c];
        *point_field(patch, point, POINT_SIZE) = (float)(crossing - patch->crossings);
        *point_field(patch, point, POINT_SEED) = i < 2 ? .5F : 0;
    }
}

/* What turns a derivative of the mark into the edge's speed. An edge is found by rows of pixels and by
 * columns, in proportion to the two parts of its normal, so dividing by the sum of the slopes counts each
 * length of it once. A mark that has jumped follows an edge that does not move, and its difference makes the
 * speed small. */
static float speed_of_mark(const Patch *patch, const Crossing *crossing)
{
    uint32_t lanes = lanes_across(patch, crossing);
    float slopes[4] = {0}, step = step_across(patch, crossing);
    for (uint32_t i = 0; i < lanes; i++)
        for (uint32_t j = 0; j < 4; j++)
            slopes[j] += patch->results[point_lane(crossing->first_point + i)][j];
    float across = slopes[crossing->axis], along = slopes[!crossing->axis];
    /* On the two sides of a ridge the slopes would cancel, and make the speed huge. */
    if (lanes == 2) {
        const float *first = patch->results[point_lane(crossing->first_point)];
        across = copysignf(fabsf(first[crossing->axis]) + fabsf(across - first[crossing->axis]), across);
    }
    if (fabsf(slopes[POINT_ACROSS]) > most_unexplained * step * fabsf(across)) {
        across = slopes[POINT_ACROSS] / step;
        along = lanes > 2 ? slopes[POINT_ALONG] / step : 0;
    }
    float speed = copysignf(1, across) / (fabsf(across) + fabsf(along));
    return across != 0 && isfinite(speed) ? speed : 0;
}

/* A term is wild for its speed, or for a change far beyond white, as beside a glow's centre. */
static float size_of(const Crossing *crossing)
{
    const float *seed = crossing->seed;
    float white = fabsf(seed[0]) + fabsf(seed[1]) + fabsf(seed[2]) + fabsf(seed[3]);
    return fminf(fabsf(crossing->height), crossing->weight * white);
}

static void collect_speeds(Patch *patch, uint32_t count)
{
    for (uint32_t lanes = 4; lanes; lanes -= 2)
        for (uint32_t i = 0; i < count; i++)
            if (lanes_across(patch, &patch->crossings[i]) == lanes)
                add_lanes_across(patch, &patch->crossings[i]);
    patch_run(patch, GRADIENT_EDGES);
    Scale scales[MAX_CROSSINGS + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Crossing *crossing = &patch->crossings[i];
        scales[i] = (Scale){crossing->height * speed_of_mark(patch, crossing), size_of(crossing)};
    }
    sums_release(patch->sums, scales);
}

void edges_collect(Patch *patch)
{
    draw_colors(patch);
    uint32_t count = thin_out(patch->crossings, find_crossings(patch)), edges = 0;
    for (uint32_t halving = 0; halving < HALVINGS; halving++)
        count = halve_gaps(patch, count, halving);
    for (uint32_t i = 0; i < count; i++) {
        Crossing crossing = patch->crossings[i];
        if (is_ramp(&crossing))
            clear_pixels_on_ramp(patch, &crossing);
        crossing.height = crossing.weight * moving_change(&crossing);
        /* What is neither may yet prove to be one of many small jumps. */
        if (!is_jump(&crossing) && !is_ramp(&crossing))
            crossing.must_keep = jump_share * fabsf(gap_change(&crossing));
        if (is_own(patch, &crossing))
            patch->crossings[edges++] = crossing;
    }
    for (uint32_t halving = HALVINGS; halving < LAST_HALVINGS; halving++)
        edges = halve_gaps(patch, edges, halving);
    collect_speeds(patch, edges);
}
