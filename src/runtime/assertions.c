/* Compiled code keeps no lines, and a byte cannot hold a NaN. So a failed assertion is made to draw a NaN,
 * every pass draws floats, and each small block is searched while it is still in the cache, and only then
 * rounded. The line is looked for afterwards, by probing the one pixel. */
#include "runtime/assertions.h"

#include "base/format.h"
#include "ir/emit.h"
#include "ir/rewrite.h"
#include "runtime/follower.h"

#include <math.h>
#include <sys/param.h>

enum { BLOCK_WIDTH = 256, BLOCK_HEIGHT = 8 };

static Value has_failed(Builder *b)
{
    for (uint32_t i = 0; i < b->module->variables.count; i++) {
        const Variable *variable = &b->module->variables.items[i];
        if (variable->is_global && variable->size == 4 && strcmp(variable->name, FAILURE_VARIABLE) == 0)
            return ir_flt(b, ir_float(b, 0), ir_load(b, i, TYPE_F, ir_int(b, 3)));
    }
    return ir_bool(b, false);
}

void assertions_show_as_nan(Module *module, bool clears_nans)
{
    static const uint8_t types[ENTRY_RESULTS] = {TYPE_F, TYPE_F, TYPE_F, TYPE_F, TYPE_B};
    Arena arena = {0};
    Builder b;
    Rewrite r = rewrite_start_function(&b, module, module_entry(module), rewrite_copy, NULL, &arena);
    Value *results = rewrite_body(&r), *color = results + ENTRY_COLOR;
    b.place = 0;
    for (uint32_t i = 0; clears_nans && i < 4; i++)
        color[i] = ir_select(&b, ir_feq(&b, color[i], color[i]), color[i], ir_float(&b, 0));
    Value failed = has_failed(&b);
    color[0] = ir_select(&b, failed, ir_float(&b, NAN), color[0]);
    results[ENTRY_DISCARDED] = ir_and(&b, results[ENTRY_DISCARDED], ir_not(&b, failed));
    replace_entry(module, builder_finish(&b, results, types, ENTRY_RESULTS));
    arena_free(&arena);
}

/* Drawing. The loops are plain enough to be vectorised. */

static void search_row(const float *row, uint32_t x, uint32_t y, size_t width, FailedPixel *failed)
{
    uint32_t any = 0;
    for (size_t i = 0; i < 4 * width; i++)
        any |= isnan(row[i]) != 0;
    if (!any)
        return;
    size_t first = 0;
    while (!isnan(row[first]))
        first++;
    uint64_t rank = (uint64_t)y << 32 | (UINT32_MAX - x - first / 4), old = atomic_load(failed);
    while (rank > old && !atomic_compare_exchange_weak(failed, &old, rank))
        ;
}

/* As pass_lower_pixels rounds: adding 2^52 leaves the nearest whole number in the low bits. */
static void round_row(const float *restrict row, uint8_t *restrict bytes, size_t width)
{
    for (size_t i = 0; i < 4 * width; i++) {
        int32_t bits = (int32_t)float_bits(row[i]), one = (int32_t)float_bits(1);
        float clamped = bits_float((uint32_t)MIN(MAX(bits, 0), one));
        bytes[i] = (uint8_t)(int32_t)(clamped * 255. + 0x1p52 - 0x1p52);
    }
}

static void *row_of(const DrawArea *area, uint32_t y)
{
    return (uint8_t *)area->pixels + (ptrdiff_t)y * area->stride;
}

static void draw_floats(Tiers *tiers, const DrawArea *area, uint32_t thread, FailedPixel *failed)
{
    tiers_draw(tiers, area, thread);
    for (uint32_t y = 0; y < area->height; y++)
        search_row(row_of(area, y), area->x, area->y + y, area->width, failed);
}

static void draw_bytes(Tiers *tiers, const DrawArea *area, uint32_t thread, bool discards,
                       FailedPixel *failed)
{
    float block[BLOCK_HEIGHT][4 * BLOCK_WIDTH];
    /* A discarded pixel keeps what was there. A cancelled draw is thrown away. */
    for (uint32_t y = 0; discards && y < area->height; y++)
        for (size_t i = 0; i < 4 * (size_t)area->width; i++)
            block[y][i] = (float)((uint8_t *)row_of(area, y))[i] / 255;
    draw_floats(tiers, &(DrawArea){area->x, area->y, area->width, area->height, block, sizeof block[0]},
                thread, failed);
    for (uint32_t y = 0; y < area->height; y++)
        round_row(block[y], row_of(area, y), area->width);
}

void assertions_draw(Tiers *tiers, const DrawArea *area, uint32_t thread, PixelFormat format, bool discards,
                     FailedPixel *failed)
{
    if (format != PIXELS_RGBA8) {
        draw_floats(tiers, area, thread, failed);
        return;
    }
    for (uint32_t y = 0; y < area->height; y += BLOCK_HEIGHT)
        for (uint32_t x = 0; x < area->width; x += BLOCK_WIDTH)
            draw_bytes(tiers,
                       &(DrawArea){area->x + x, area->y + y, MIN(BLOCK_WIDTH, area->width - x),
                                   MIN(BLOCK_HEIGHT, area->height - y),
                                   (uint8_t *)row_of(area, y) + 4 * (size_t)x, area->stride},
                       thread, discards, failed);
}

bool assertions_take_failure(FailedPixel *failed, uint32_t *x, uint32_t *y)
{
    uint64_t rank = atomic_exchange(failed, 0);
    *x = UINT32_MAX - (uint32_t)rank;
    *y = (uint32_t)(rank >> 32);
    return rank != 0;
}

/* The report. */

bool assertions_report(const ShoalProbe *probe, const char *where, const char *file, ShoalError *error)
{
    Arena arena = {0};
    Text text = {.arena = &arena};
    bool is_assertion = probe->cause_count && probe->causes->kind == SHOAL_CAUSE_ASSERTION, has_nan = false;
    for (size_t i = 0; i < COUNT_OF(probe->color); i++)
        has_nan |= isnan(probe->color[i]) != 0;
    /* The probe is not optimised, so by a last bit it may miss the NaN. Any other that it met is innocent. */
    const ShoalCause *cause = probe->cause_count && (is_assertion || has_nan) ? probe->causes : NULL;
    text_print(&text, "%s %s", is_assertion ? "st_assert failed" : "a NaN is drawn", where);
    if (cause && !is_assertion)
        text_print(&text, ": %s", cause->text);
    for (size_t i = 0; cause && i < cause->uniform_count && cause->uniforms[i].is_unset; i++)
        text_print(&text, "; the uniform '%s' was never set", cause->uniforms[i].name);
    ShoalPlace place = cause ? cause->place : (ShoalPlace){file, 0, ""};
    fail_in(of_kind(ASSERTION, error), &(SourceFile){place.file, NULL}, place.line, 0, "%s", text.data);
    format_into(error->source_line, sizeof error->source_line, "%s", place.text);
    arena_free(&arena);
    return false;
}
