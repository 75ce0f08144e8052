#include "bake/hosts/mpv/mpv.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bake/vision/vision.h"
#include "base/embedded.h"

enum { WEIGHTS_WIDTH = 2048 };

/* mpv has one set of names for all the shaders that it has loaded. */
static const char *unique_name(const Hooks *hooks, const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = hooks->bake->name; *letter; letter++)
        hash = hash * 31 + (uint8_t)*letter;
    return arena_format(hooks->bake->arena, "SHOAL%04X_%s", hash % 0xFFF1, name);
}

static int quads_of(const TiledSheet *sheet)
{
    return (sheet->channels + 3) / 4;
}

static int columns_of(const TiledSheet *sheet)
{
    int columns = 1;
    while (columns * columns < quads_of(sheet))
        columns++;
    return columns;
}

static int rows_of(const TiledSheet *sheet)
{
    return (quads_of(sheet) + columns_of(sheet) - 1) / columns_of(sheet);
}

Hook hook_begin(Hooks *hooks, const char *kind, TiledSheet sheet)
{
    Arena *arena = hooks->bake->arena;
    Hook hook = {hooks, kind, sheet, .code = {.arena = arena}, .finish = {.arena = arena}};
    text_append(&hook.code, "", 0);
    return hook;
}

void hook_define_pair(Hook *hook, const char *name, int down, int across)
{
    text_print(&hook->code, "#define %s ivec2(%d, %d)\n", name, across, down);
}

static void define_size(Text *code, const char *prefix, const TiledSheet *sheet)
{
    const VideoExtent *y = &sheet->extents[0], *x = &sheet->extents[1];
    text_print(code, "#define %sSIZE extent(ivec2(%d, %d), ivec2(%d, %d), ivec2(%d, %d))\n", prefix,
               x->numerator, y->numerator, x->denominator, y->denominator, x->extra, y->extra);
}

void hook_read(Hook *hook, const char *name, const TiledSheet *sheet)
{
    Arena *arena = hook->code.arena;
    define_size(&hook->code, arena_format(arena, "%s_", name), sheet);
    text_print(&hook->code, "#define %s %s_raw, %s_SIZE, %d\n", name, sheet->name, name, columns_of(sheet));
    for (uint32_t i = 0; i < hook->reads.count; i++)
        if (hook->reads.items[i] == sheet)
            return;
    list_push(arena, &hook->reads, sheet);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : MAX(a, 1);
}

void hook_scale(Hook *hook, int axis, const TiledSheet *source, int period, int step)
{
    PictureShape video = hook->hooks->bake->pictures->input;
    int64_t numerator = (int64_t)source->extents[axis].numerator * period;
    int64_t denominator = (int64_t)source->extents[axis].denominator * step;
    int64_t divisor = common_divisor(numerator, denominator);
    numerator /= divisor, denominator /= divisor;

    /* Beyond this, the shader's arithmetic would overflow, and the tensor is one pixel anyway. */
    if (denominator < 1 || denominator > INT16_MAX)
        numerator = 0, denominator = 1;
    int64_t scaled = ((axis ? video.width : video.height) * numerator + denominator - 1) / denominator;
    hook->sheet.extents[axis] =
        (VideoExtent){(int)numerator, (int)denominator, (int)(hook->sheet.sizes[axis] - scaled)};
}

float *hooks_add_weights(Hooks *hooks, size_t texels, int *address)
{
    uint32_t first = hooks->weights.count;
    for (size_t i = 0; i < 4 * texels; i++)
        list_push(hooks->bake->arena, &hooks->weights, 0);
    *address = (int)(first / 4);
    return hooks->weights.items + first;
}

/* mpv's sizes are in reverse Polish notation, with no rounding up and no negative numbers. */
static void print_side(Text *text, int axis, VideoExtent extent, int slack, int tiles)
{
    int extra = extent.extra + (extent.denominator > 1) * slack;
    text_print(text, "//!%s %d * %d / %d %c %d *\n", axis ? "WIDTH HOOKED.w" : "HEIGHT HOOKED.h",
               extent.numerator, extent.denominator, abs(extra), extra < 0 ? '-' : '+', tiles);
}

static const char *mpv_file(Arena *arena, const char *name)
{
    return embedded_text(arena_format(arena, "bake/hosts/mpv/%s.glsl", name));
}

/* MAIN, unlike LUMA, exists for every video and is always full-range RGB. */
static void print_pass(const Hook *hook, bool is_saved)
{
    Hooks *hooks = hook->hooks;
    Text *text = &hooks->passes;
    const TiledSheet *sheet = &hook->sheet;
    text->arena = hooks->bake->arena;
    text_print(text, "//!HOOK MAIN\n//!DESC %s: %s %u\n", hooks->bake->name, hook->kind, hooks->count++);
    text_print(text, "//!BIND HOOKED\n//!BIND %s\n", unique_name(hooks, "WEIGHTS"));
    for (uint32_t i = 0; i < hook->reads.count; i++)
        text_print(text, "//!BIND %s\n", hook->reads.items[i]->name);
    if (is_saved)
        text_print(text, "//!SAVE %s\n//!COMPONENTS 4\n", sheet->name);
    print_side(text, 1, sheet->extents[1], is_saved, columns_of(sheet));
    print_side(text, 0, sheet->extents[0], is_saved, rows_of(sheet));

    text_print(text, "#define WEIGHTS %s\n#define WEIGHTS_WIDTH %d\n", unique_name(hooks, "WEIGHTS"),
               WEIGHTS_WIDTH);
    text_print(text, "#define CHANNELS %d\n#define COLUMNS %d\n", sheet->channels, columns_of(sheet));
    define_size(text, "", sheet);
    text_print(text, "%s\n%s\n", hook->code.data, mpv_file(text->arena, "sheets"));
    if (strcmp(hook->kind, "video") == 0 || !is_saved)
        text_print(text, "%s\n%s\n%s\n", pictures_defines(text->arena, hooks->bake->pictures),
                   plan_library("vision/srgb.glsl").text, plan_library("vision/color.glsl").text);
    if (strcmp(hook->kind, "map") != 0)
        text_print(text, "%s\n", mpv_file(text->arena, hook->kind));
}

TiledSheet *hook_end(Hook *hook)
{
    Hooks *hooks = hook->hooks;
    Arena *arena = hooks->bake->arena;
    TiledSheet *sheet = &hook->sheet;
    sheet->name = unique_name(hooks, arena_format(arena, "%u", hooks->count));
    print_pass(hook, true);
    if (hook->finish.length)
        text_print(&hooks->passes, "%s\nvec4 finish(int quad, ivec2 pixel)\n{\n%s}\n\n",
                   plan_library("operators.glsl").text, hook->finish.data);
    else
        text_print(&hooks->passes, "#define finish layer\n");
    text_print(&hooks->passes, "%s\n", mpv_file(arena, "hook"));
    /* As halves, at the graph's own size. */
    hooks->bake->summary.buffer_bytes +=
        8ull * columns_of(sheet) * rows_of(sheet) * sheet->sizes[0] * sheet->sizes[1];
    return arena_copy(arena, sheet, sizeof *sheet);
}

/* Only rgba32f means the same to mpv's two renderers on both OpenGL and Vulkan. */
const char *hooks_finish(Hooks *hooks, const TiledSheet *result)
{
    Hook show = hook_begin(hooks, "show", *result);
    hook_read(&show, "SOURCE", result);
    print_pass(&show, false);

    int address;
    hooks_add_weights(hooks, WEIGHTS_WIDTH - hooks->weights.count / 4 % WEIGHTS_WIDTH, &address);
    Text text = {.arena = hooks->bake->arena};
    text_print(&text, "// %s, baked by shoal. Play with: mpv --glsl-shader=%s.glsl VIDEO\n\n%s",
               hooks->bake->name, hooks->bake->name, hooks->passes.data);
    text_print(&text, "//!TEXTURE %s\n//!SIZE %d %u\n//!FORMAT rgba32f\n//!FILTER NEAREST\n",
               unique_name(hooks, "WEIGHTS"), WEIGHTS_WIDTH, hooks->weights.count / 4 / WEIGHTS_WIDTH);
    text_append_hex(&text, hooks->weights.items, hooks->weights.count * sizeof(float));
    text_print(&text, "\n");
    return text.data;
}
