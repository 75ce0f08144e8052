/* The names of frames' layouts and colours, and the arithmetic that the names stand for. */
#include "media/frame.h"

#include "base/arena.h"
#include "base/prefix.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Ratio ratio_read(const char *text)
{
    char *end;
    unsigned long above = strtoul(text, &end, 10),
                  below = *end == '/' || *end == ':' ? strtoul(end + 1, NULL, 10) : 0;
    return above && below && above <= INT32_MAX && below <= INT32_MAX
               ? (Ratio){(uint32_t)above, (uint32_t)below}
               : (Ratio){0};
}

/* The first row whose prefix fits is the one. A depth of 0 is read from the name, as in yuv420p10le. */
static const struct {
    const char *prefix;
    FrameModel model;
    uint32_t shift_x, shift_y, depth;
    bool has_alpha;
} layouts[] = {
    {"yuv420p", FRAME_YUV, 1, 1, 0, false},  {"yuv422p", FRAME_YUV, 1, 0, 0, false},
    {"yuv4", FRAME_YUV, 0, 0, 0, false},     {"yuvj420p", FRAME_YUV, 1, 1, 8, false},
    {"yuvj422p", FRAME_YUV, 1, 0, 8, false}, {"yuvj", FRAME_YUV, 0, 0, 8, false},
    {"yuva420p", FRAME_YUV, 1, 1, 0, true},  {"yuva422p", FRAME_YUV, 1, 0, 0, true},
    {"yuva444p", FRAME_YUV, 0, 0, 0, true},  {"nv12", FRAME_YUV, 1, 1, 8, false},
    {"nv21", FRAME_YUV, 1, 1, 8, false},     {"p010", FRAME_YUV, 1, 1, 10, false},
    {"yuyv", FRAME_YUV, 1, 0, 8, false},     {"uyvy", FRAME_YUV, 1, 0, 8, false},
    {"yvyu", FRAME_YUV, 1, 0, 8, false},     {"y210", FRAME_YUV, 1, 0, 10, false},
    {"grayf", FRAME_GREY, 0, 0, 16, false},  {"gray9", FRAME_GREY, 0, 0, 9, false},
    {"gray10", FRAME_GREY, 0, 0, 10, false}, {"gray12", FRAME_GREY, 0, 0, 12, false},
    {"gray1", FRAME_GREY, 0, 0, 16, false},  {"gray", FRAME_GREY, 0, 0, 8, false},
    {"gbrpf", FRAME_GBR, 0, 0, 16, false},   {"gbrapf", FRAME_GBR, 0, 0, 16, true},
    {"gbrp", FRAME_GBR, 0, 0, 0, false},     {"gbrap", FRAME_GBR, 0, 0, 0, true},
    {"rgb48", FRAME_GBR, 0, 0, 16, false},   {"bgr48", FRAME_GBR, 0, 0, 16, false},
    {"rgba64", FRAME_GBR, 0, 0, 16, true},   {"bgra64", FRAME_GBR, 0, 0, 16, true},
    {"ya16", FRAME_GBR, 0, 0, 16, true},     {"x2", FRAME_GBR, 0, 0, 10, false},
    {"xyz12", FRAME_GBR, 0, 0, 12, false},   {"rgba", FRAME_RGBA, 0, 0, 8, true},
    {"bgra", FRAME_RGBA, 0, 0, 8, true},     {"argb", FRAME_RGBA, 0, 0, 8, true},
    {"abgr", FRAME_RGBA, 0, 0, 8, true},     {"ya8", FRAME_RGBA, 0, 0, 8, true},
    {"pal8", FRAME_RGBA, 0, 0, 8, true},     {"", FRAME_RGBA, 0, 0, 8, false},
};

FrameFormat frame_format_named(const char *name)
{
    size_t i = 0;
    while (!starts_with(name, layouts[i].prefix))
        i++;
    const char *planar = strrchr(name, 'p');
    long stated = planar ? strtol(planar + 1, NULL, 10) : 0;
    uint32_t depth = layouts[i].depth ? layouts[i].depth : stated > 8 && stated <= 16 ? (uint32_t)stated : 8;
    return (FrameFormat){.model = layouts[i].model == FRAME_GBR && depth == 8 ? FRAME_RGBA : layouts[i].model,
                         .depth = depth,
                         .shift_x = layouts[i].shift_x,
                         .shift_y = layouts[i].shift_y,
                         .has_alpha = layouts[i].has_alpha,
                         .tags.range = starts_with(name, "yuvj") ? "pc" : NULL};
}

const char *frame_format_name(const FrameFormat *format, char name[FRAME_NAME_SIZE])
{
    const char *alpha = format->has_alpha ? "a" : "";
    const char *chroma = format->shift_y ? "420" : format->shift_x ? "422" : "444";
    int length = 0;
    switch (format->model) {
    case FRAME_RGBA: length = snprintf(name, FRAME_NAME_SIZE, format->has_alpha ? "rgba" : "rgb0"); break;
    case FRAME_GBR: length = snprintf(name, FRAME_NAME_SIZE, "gbr%sp", alpha); break;
    case FRAME_YUV: length = snprintf(name, FRAME_NAME_SIZE, "yuv%s%sp", alpha, chroma); break;
    case FRAME_GREY: length = snprintf(name, FRAME_NAME_SIZE, "gray"); break;
    }
    if (format->depth > 8)
        snprintf(name + length, FRAME_NAME_SIZE - (size_t)length, "%ule", format->depth);
    return name;
}

/* Tags. */

/* Luma is `red` of red, `blue` of blue, and the rest green. */
typedef struct {
    const char *name;
    double red, blue;
} LumaWeights;

static const LumaWeights matrices[] = {
    {"bt709", 0.2126, 0.0722},   {"smpte170m", 0.299, 0.114}, {"bt470bg", 0.299, 0.114},
    {"fcc", 0.30, 0.11},         {"smpte240m", 0.212, 0.087}, {"bt2020nc", 0.2627, 0.0593},
    {"bt2020c", 0.2627, 0.0593},
};

static const char *const primaries_names[] = {"bt709",     "bt470m",   "bt470bg", "smpte170m",
                                              "smpte240m", "film",     "bt2020",  "smpte428",
                                              "smpte431",  "smpte432", "ebu3213", NULL};
static const char *const transfer_names[] = {
    "bt709",    "bt470m",       "bt470bg", "smpte170m",    "smpte240m", "linear",    "log100",
    "log316",   "iec61966-2-4", "bt1361e", "iec61966-2-1", "bt2020-10", "bt2020-12", "smpte2084",
    "smpte428", "arib-std-b67", NULL};
static const char *const range_names[] = {"tv", "pc", NULL};
static const char *const siting_names[] = {
    [SITING_LEFT] = "left", [SITING_CENTRE] = "center", [SITING_TOP_LEFT] = "topleft"};

static const LumaWeights *find_matrix(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(matrices); i++)
        if (strcmp(name, matrices[i].name) == 0)
            return &matrices[i];
    return NULL;
}

static const char *find_name(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

ColourTags frame_tags_named(const char *matrix, const char *primaries, const char *transfer,
                            const char *range, const char *siting)
{
    ColourTags tags = {find_matrix(matrix) ? find_matrix(matrix)->name : NULL,
                       find_name(primaries_names, primaries), find_name(transfer_names, transfer),
                       find_name(range_names, range), SITING_UNKNOWN};
    for (size_t i = SITING_LEFT; i < COUNT_OF(siting_names); i++)
        if (strcmp(siting, siting_names[i]) == 0)
            tags.siting = (ChromaSiting)i;
    return tags;
}

const char *frame_siting_name(ChromaSiting siting)
{
    return siting_names[siting];
}

const char *frame_guess_matrix(uint32_t width, uint32_t height)
{
    return width >= 1280 || height > 576 ? "bt709" : "smpte170m";
}

bool frame_same_matrix(const char *a, const char *b)
{
    return find_matrix(a)->red == find_matrix(b)->red;
}

const char *frame_hdr_name(const FrameFormat *format)
{
    const char *transfer = format->tags.transfer ? format->tags.transfer : "";
    return strcmp(transfer, "smpte2084") == 0 ? "PQ" : strcmp(transfer, "arib-std-b67") == 0 ? "HLG" : NULL;
}

/* Matrices. */

/* Where black and colourless lie, and how far luma and chroma reach, as fractions of the largest sample. */
typedef struct {
    double black, luma, neutral, chroma;
} Levels;

static Levels levels_of(const FrameFormat *format)
{
    double step = (double)(1U << (format->depth - 8)) / ((1U << format->depth) - 1);
    bool is_full = format->tags.range ? strcmp(format->tags.range, "pc") == 0 : format->model == FRAME_GREY;
    return is_full ? (Levels){0, 1, 128 * step, 1} : (Levels){16 * step, 219 * step, 128 * step, 224 * step};
}

ColourMatrix frame_to_rgb(const FrameFormat *format)
{
    if (format->model == FRAME_GBR || format->model == FRAME_RGBA)
        return (ColourMatrix){{{0, 0, 1, 0}, {1, 0, 0, 0}, {0, 1, 0, 0}}};
    const LumaWeights *weights = find_matrix(format->matrix);
    Levels levels = levels_of(format);
    double green = 1 - weights->red - weights->blue,
           scale = format->model == FRAME_GREY ? 0 : 2 / levels.chroma;
    double red_cr = (1 - weights->red) * scale, blue_cb = (1 - weights->blue) * scale;
    const double chroma[3][2] = {
        {0, red_cr}, {-blue_cb * weights->blue / green, -red_cr * weights->red / green}, {blue_cb, 0}};
    ColourMatrix matrix;
    for (int i = 0; i < 3; i++) {
        matrix.rows[i][0] = (float)(1 / levels.luma);
        matrix.rows[i][1] = (float)chroma[i][0];
        matrix.rows[i][2] = (float)chroma[i][1];
        matrix.rows[i][3] =
            (float)(-levels.black / levels.luma - (chroma[i][0] + chroma[i][1]) * levels.neutral);
    }
    return matrix;
}

ColourMatrix frame_from_rgb(const FrameFormat *format)
{
    if (format->model == FRAME_GBR || format->model == FRAME_RGBA)
        return (ColourMatrix){{{0, 1, 0, 0}, {0, 0, 1, 0}, {1, 0, 0, 0}}};
    const LumaWeights *weights = find_matrix(format->matrix);
    Levels levels = levels_of(format);
    const double luma[3] = {weights->red, 1 - weights->red - weights->blue, weights->blue};
    ColourMatrix matrix = {
        {{[3] = (float)levels.black}, {[3] = (float)levels.neutral}, {[3] = (float)levels.neutral}}};
    for (int i = 0; i < 3; i++) {
        matrix.rows[0][i] = (float)(levels.luma * luma[i]);
        matrix.rows[1][i] = (float)(levels.chroma * ((i == 2) - luma[i]) / (2 - 2 * weights->blue));
        matrix.rows[2][i] = (float)(levels.chroma * ((i == 0) - luma[i]) / (2 - 2 * weights->red));
    }
    return matrix;
}
