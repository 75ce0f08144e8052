/* The options that commands share for a shader, a kernel or a network, and what each means to each command.
 * tests/commands/test_help.py holds the lists to what the commands do. */
#include "shader.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

static const char *parse_size(const char *text, void *field)
{
    ShoalOptions *options = field;
    const char *at = text;
    /* A size beyond the limit is well formed, and is left for the library to refuse by name. */
    bool ok = scan_whole(&at, UINT32_MAX, &options->width) && options->width &&
              tolower((unsigned char)*at) == 'x' && is_whole_between(at + 1, 1, UINT32_MAX, &options->height);
    return ok ? NULL : "a width and a height in pixels, as in 640x360";
}

static const char *parse_frame(const char *text, void *field)
{
    FrameRange *range = field;
    range->count = 1;
    return is_whole_between(text, 0, INT32_MAX - 1, &range->first) ? NULL : "a whole number from 0";
}

static const char *parse_frames(const char *text, void *field)
{
    const char *at = text;
    uint32_t first = 0, end = 0;
    bool ok = !strchr(text, ':') || (scan_whole(&at, INT32_MAX, &first) && scan_one_of(&at, ":"));
    if (!ok || !is_whole_between(at, first + 1, INT32_MAX, &end))
        return "a count from 1, or a range A:B with A below B";
    *(FrameRange *)field = (FrameRange){first, end - first};
    return NULL;
}

static bool scan_digits(const char **text, int digits, uint32_t most, uint32_t *number)
{
    const char *start = *text;
    return scan_whole(text, most, number) && *text - start == digits;
}

/* A shader sees local time, so a zone changes nothing: the time is taken as written. */
static bool scan_time_of_day(const char **text, double *seconds)
{
    uint32_t hour, minute, zone;
    double second = 0;
    if (!scan_digits(text, 2, 23, &hour) || !scan_one_of(text, ":") || !scan_digits(text, 2, 59, &minute))
        return false;
    if (scan_one_of(text, ":") &&
        !(isdigit((unsigned char)**text) && scan_number(text, &second) && second < 61))
        return false;
    *seconds = hour * 3600 + minute * 60 + second;
    if (scan_one_of(text, "Z") || !scan_one_of(text, "+-"))
        return true;
    return scan_whole(text, 2359, &zone) && (!scan_one_of(text, ":") || scan_digits(text, 2, 59, &zone));
}

static const char *parse_date(const char *text, void *field)
{
    static const char expected[] = "a date such as 2024-12-31 or 2024-12-31T23:59:30";
    static const uint8_t month_days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const char *at = text;
    uint32_t year, month, day;
    double seconds = 0;
    if (!scan_digits(&at, 4, 9999, &year) || !scan_one_of(&at, "-") || !scan_digits(&at, 2, 12, &month) ||
        !scan_one_of(&at, "-") || !scan_digits(&at, 2, 31, &day) ||
        (scan_one_of(&at, "T ") && !scan_time_of_day(&at, &seconds)) || *at)
        return expected;
    bool leap_day = month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (!day || day > (uint32_t)month_days[month] + leap_day)
        return expected;
    *(ShoalDate *)field = (ShoalDate){(int)year, (int)month, (int)day, seconds};
    return NULL;
}

/* Returns false for text that is no setting at all, and sets `*expected` for a setting's bad value. */
static bool take_sampler_setting(const char *setting, ShoalChannel *channel, const char **expected)
{
    int index;
    if (strncmp(setting, "filter=", 7) == 0) {
        index = choice_index(setting + 7, "nearest, linear, mipmap");
        channel->filter = (ShoalFilter)(SHOAL_NEAREST + index);
        *expected = index < 0 ? "a filter of nearest, linear or mipmap" : NULL;
    } else if (strncmp(setting, "wrap=", 5) == 0) {
        index = choice_index(setting + 5, "repeat, clamp, mirror");
        channel->wrap = (ShoalWrap)(SHOAL_REPEAT + index);
        *expected = index < 0 ? "a wrap of clamp, repeat or mirror" : NULL;
    } else if (strncmp(setting, "vflip=", 6) == 0) {
        index = choice_index(setting + 6, "true, false");
        channel->flip = (ShoalFlip)(SHOAL_FLIP + index);
        *expected = index < 0 ? "a vflip of true or false" : NULL;
    } else {
        return false;
    }
    return true;
}

/* Settings are peeled off the end, so that a file's name may hold commas and equals signs. */
static const char *parse_channel(const char *text, void *field)
{
    ChannelList *list = field;
    char *path = strchr(text, '=');
    if (!path || path == text || list->count == MAX_REPEATS)
        return "a channel and a file, as in 0=photo.jpg";
    *path++ = 0;
    ShoalChannel *channel = &list->items[list->count++];
    *channel = (ShoalChannel){.name = text, .path = path};

    const char *expected = NULL;
    char *comma = strrchr(path, ',');
    for (; comma && !expected && take_sampler_setting(comma + 1, channel, &expected);
         comma = strrchr(path, ','))
        *comma = 0;
    if (!expected && comma && strchr(comma, '=') && !strpbrk(comma, "./") && access(path, F_OK) != 0)
        return "settings named filter, wrap or vflip";
    return *path ? expected : "a file after the equals sign";
}

size_t scan_uniform_values(const char *text, double *values)
{
    for (size_t count = 1;; count++) {
        text += strspn(text, " ");
        double value = text[0] == 't';
        if (strncmp(text, "true", 4) == 0 || strncmp(text, "false", 5) == 0)
            text += text[0] == 't' ? 4 : 5;
        else if (!scan_number(&text, &value))
            return 0;
        if (values)
            values[count - 1] = value;
        if (!scan_one_of(&text, ","))
            return *text ? 0 : count;
    }
}

const char *parse_uniform(const char *text, void *field)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text || !scan_uniform_values(equals + 1, NULL))
        return "a name and numbers, as in tint=1,0.5,0";
    *equals = 0;
    return parse_text_list(text, field);
}

const char *parse_define(const char *text, void *field)
{
    bool named = isalpha((unsigned char)text[0]) || text[0] == '_';
    return named ? parse_text_list(text, field) : "a macro's name, as in STEPS=64";
}

const char *parse_names(const char *text, void *field)
{
    static const char expected[] = "a name or names, as in SEA_HEIGHT or centre,radius";
    if (strpbrk(text, "= "))
        return expected;
    for (char *rest = (char *)text, *name; (name = strsep(&rest, ","));)
        if (parse_define(name, field))
            return expected;
    return NULL;
}

static const char *parse_math(const char *text, void *field)
{
    *(bool *)field = strcmp(text, "precise") == 0;
    return NULL;
}

#define FIELD(name) offsetof(ShaderSettings, name)

enum {
    WRITES_FRAMES = FOR_RENDER | FOR_FILTER,
    DRAWS_FRAMES = WRITES_FRAMES | FOR_VIEW | FOR_BENCH,
    DRAWS = DRAWS_FRAMES | FOR_FIT,
    RUNS_SHADER = DRAWS | FOR_PROBE | FOR_ANALYZE,
    TAKES_SHADER = RUNS_SHADER | FOR_CHECK | FOR_EXPORT,
    TAKES_SOURCE = TAKES_SHADER | FOR_DISPATCH,
    COMPILES = TAKES_SOURCE | FOR_INFER
};

/* The first use that names a command holds. */
/* clang-format off */

const Option shader_picture_options[] = {
    {"--size", NULL, "WxH", parse_size, FIELD(options), USES(
        {FOR_FILTER, "the size of the result (the first input's)"},
        {FOR_VIEW, "the window's size at first (1280x720)"},
        {FOR_RENDER | FOR_BENCH | FOR_PROBE | FOR_ANALYZE | FOR_EXPORT, "the picture's size (1280x720)"},
        {FOR_CHECK, UNLISTED})},
    {"--target", NULL, "NAME", parse_text, FIELD(options.target), USES(
        {DRAWS_FRAMES, "draw this output variable or pass, rather than the shader's colour"},
        {FOR_PROBE | FOR_ANALYZE | FOR_EXPORT, "take this output variable or pass for the shader's colour"},
        {FOR_CHECK, "also check that the shader has this output variable or pass"})},
    {"--samples", NULL, "N", NULL, FIELD(options.samples), .least = 1, .most = SHOAL_MAX_SAMPLES, USES(
        {DRAWS, "average N positions in each pixel, to smooth edges (1)"},
        {FOR_EXPORT, "ir: as it is compiled to average N positions in each pixel (1)"},
        {TAKES_SHADER, UNLISTED})},
    {"--alpha", NULL, NULL, NULL, FIELD(options.alpha), USES(
        {FOR_FILTER, "keep the shader's alpha even if the first input has none"},
        {FOR_RENDER | FOR_BENCH, "keep the shader's alpha, rather than making it 1"},
        {FOR_FIT, "match the target's alpha too"},
        {FOR_EXPORT, "torch, onnx and ir: keep the shader's alpha, rather than making it 1"},
        {TAKES_SHADER, UNLISTED})},
    {0},
};

const Option shader_clock_options[] = {
    {"--time", NULL, "T", parse_number, FIELD(options.time), USES(
        {FOR_FILTER, "the shader's clock at the first frame of the inputs, in seconds (0)"},
        {FOR_EXPORT, "torch, onnx and vsm: the default clock at frame 0, in seconds (0)"},
        {RUNS_SHADER, "the clock at frame 0, in seconds (0)"},
        {FOR_CHECK, UNLISTED})},
    {"--fps", NULL, "F", parse_positive, FIELD(options.fps), USES(
        {FOR_RENDER, "frames a second (60)"},
        {FOR_FILTER, "frames a second (the first input's)"},
        {FOR_VIEW, "the most frames a second; the clock follows real time (60)"},
        {RUNS_SHADER | FOR_EXPORT, "frames in a second of the shader's clock (60)"},
        {FOR_CHECK, UNLISTED})},
    {"--frame", NULL, "N", parse_frame, FIELD(frame), USES(
        {FOR_RENDER, "write just this frame; earlier ones run if buffers need them (0)"},
        {FOR_FILTER, "write just this frame, rather than all of them"},
        {FOR_VIEW, "start paused at this frame (0)"},
        {FOR_BENCH, "start at this frame (0)"},
        {FOR_EXPORT, "torch, onnx and vsm: the frame whose clock gives the inputs' defaults (0)"},
        {RUNS_SHADER, "the frame to look at; earlier ones run if buffers need them (0)"},
        {FOR_CHECK, UNLISTED})},
    {"--frames", NULL, "N|A:B", parse_frames, FIELD(frames), USES(
        {WRITES_FRAMES, "write the first N frames, or those from A up to but not B"},
        {FOR_VIEW, "close after the first N frames, or after those from A up to but not B"},
        {FOR_BENCH, "time the first N frames, or those from A up to but not B (20)"},
        {FOR_CHECK | FOR_PROBE | FOR_ANALYZE | FOR_EXPORT, UNLISTED})},
    {"--date", NULL, "ISO8601", parse_date, FIELD(options.date), USES(
        {FOR_VIEW, "the date when the clock reads 0 (the real date and time)"},
        {RUNS_SHADER | FOR_EXPORT, "the date when the clock reads 0 (2000-01-01T00:00)"},
        {FOR_CHECK, UNLISTED})},
    {0},
};

const Option shader_input_options[] = {
    {"--set", NULL, "NAME=V[,V...][..V[,V...]]", parse_uniform_or_ramp, 0, USES(
        {WRITES_FRAMES,
         "set a uniform; matrices by column, arrays flattened. A..B goes linearly from A in the first frame "
         "that is written to B in the last"})},
    {"--set", NULL, "NAME=V[,V...]", parse_uniform, FIELD(uniforms), USES(
        {FOR_VIEW | FOR_BENCH | FOR_PROBE, "set a uniform; matrices by column, arrays flattened"},
        {FOR_FIT, "set a uniform, or where a free name starts; matrices by column, arrays flattened"},
        {FOR_CHECK, "check that a uniform takes these values, or set a kernel's specialisation constant"},
        {FOR_EXPORT, "set a uniform's default, or a kernel's specialisation constant"},
        {FOR_ANALYZE, "set a uniform, or a kernel's push constant or specialisation constant"},
        {FOR_DISPATCH,
         "set a push constant, a member of a uniform block, or a specialisation constant by name or "
         "number"})},
    {"--free", NULL, "NAME", parse_names, FIELD(free_names), USES(
        {FOR_FIT, "a uniform, const, global or #define of floats to change; or several, with commas between"},
        {FOR_CHECK, "check that this float const, global or #define can become a uniform"},
        {FOR_EXPORT, "make a float const, global or #define an input of the export"},
        {RUNS_SHADER, "make a float const, global or #define a uniform, so that --set reaches it"})},
    {"--script", NULL, "FILE", parse_text, FIELD(animation.given.script), USES(
        {WRITES_FRAMES | FOR_PROBE,
         "uniforms, mouse and keys by frame: the line 'shoal-script 1', then lines such as '0..59 set "
         "gain=0..1', '10 mouse 320,180 down' and '20 key space press'"})},
    {"--channel", NULL, "N=FILE[,SETTING]...", parse_channel, FIELD(channels), USES(
        {TAKES_SHADER,
         "bind a picture, video, sound or volume to a channel or a named sampler; the settings are "
         "filter=nearest|linear|mipmap, wrap=clamp|repeat|mirror and vflip=true|false "
         "(mipmap, repeat, true)"})},
    {"--media", NULL, "DIR", parse_text, FIELD(options.media_dir), USES(
        {TAKES_SHADER, "where Shadertoy's stock media are; otherwise stand-ins are generated"})},
    {"--mouse", NULL, "X,Y", parse_point, FIELD(mouse), USES(
        {FOR_VIEW, "start with the mouse held at a pixel, from the bottom left"},
        {RUNS_SHADER | FOR_EXPORT, "hold the mouse at a pixel, from the bottom left"},
        {FOR_CHECK, UNLISTED})},
    {0},
};

const Option shader_source_options[] = {
    {"-D", NULL, "NAME[=V]", parse_define, FIELD(defines), USES(
        {TAKES_SOURCE, "define a macro"})},
    {"-I", NULL, "DIR", parse_text_list, FIELD(include_dirs), USES(
        {TAKES_SOURCE, "also look here for #include files"})},
    {"--confine", NULL, "DIR", parse_text, FIELD(options.confine_dir), USES(
        {FOR_DISPATCH,
         "for a kernel that you do not trust: it may include only files in this folder, or in those of -I"},
        {TAKES_SHADER,
         "for a shader that you do not trust: its text may name only files in this folder, or in those of "
         "-I and --media"})},
    {0},
};

const Option shader_device_options[] = {
    {"--device", NULL, "NAME", NULL, FIELD(options.device), .choices = "cpu, interp, gl or mncore2", USES(
        {FOR_RENDER | FOR_VIEW | FOR_BENCH,
         "draw on cpu, interp (the slow reference interpreter), gl (the OpenGL driver) or mncore2 (an "
         "emulated accelerator) (cpu)"},
        {FOR_FILTER | FOR_INFER,
         "run on cpu, interp (the slow reference interpreter) or gl (the OpenGL driver) (cpu)",
         "cpu, interp or gl"},
        {FOR_CHECK,
         "compile for cpu, interp (the reference interpreter), gl (the OpenGL driver) or mncore2 (an "
         "emulated accelerator); a kernel, only for the first two (cpu)"},
        {FOR_FIT,
         "draw on cpu or interp (the slow reference interpreter); or on gl or mncore2, which have no "
         "gradients and so only search (cpu)"},
        {FOR_PROBE,
         "draw earlier passes and frames on cpu or interp; the pixel is always interpreted (cpu)",
         "cpu or interp"},
        {FOR_ANALYZE,
         "draw buffers and the picture for --html on cpu or interp; --machine chooses what is costed (cpu)",
         "cpu or interp"},
        {FOR_EXPORT,
         "ir: as it is lowered for cpu, or for interp, the reference interpreter (cpu)", "cpu or interp"},
        {FOR_DISPATCH, "run on cpu, or on interp, the slow reference interpreter (cpu)", "cpu or interp"})},
    {"--math", NULL, "fast|precise", parse_math, FIELD(options.precise), .choices = "fast or precise", USES(
        {FOR_ANALYZE, "cost the GPU's own sin, exp and the like, or ones within a few ulp (fast)"},
        {COMPILES, "sin, exp and the like: as accurate as a GPU's, or within a few ulp (fast)"})},
    {"--threads", NULL, "N", NULL, FIELD(options.threads), .least = 1, .most = SHOAL_MAX_THREADS, USES(
        {DRAWS, "threads to draw with (one for each core)"},
        {FOR_CHECK | FOR_EXPORT, "threads that compile a project's passes (one for each core)"},
        {FOR_PROBE, "threads that draw earlier passes and frames (one for each core)"},
        {FOR_ANALYZE, "threads to analyse with (one for each core)"},
        {FOR_DISPATCH, "threads that run the work groups (one for each core)"},
        {FOR_INFER, "threads that run the network (one for each core)"})},
    {"--max-iterations", NULL, "N", parse_count, FIELD(options.max_iterations), USES(
        {FOR_RENDER | FOR_VIEW | FOR_BENCH | FOR_CHECK | FOR_FIT,
         "on mncore2, which unrolls every loop: stop a loop after N turns if its bound is unknown or too "
         "large"},
        {FOR_EXPORT,
         "torch, onnx and vsm: unroll every loop, and stop one after N turns if its bound is unknown or too "
         "large"},
        {COMPILES, UNLISTED})},
    {"--assert", NULL, NULL, NULL, FIELD(options.asserts), USES(
        {WRITES_FRAMES, "fail, naming the line, if an st_assert fails or a pass draws a NaN"})},
    {"--timeout", NULL, "S", parse_positive, FIELD(timeout), USES(
        {FOR_VIEW, "close after S seconds, with status 1"},
        {COMPILES, "give up after S seconds, with status 1"})},
    {0},
};

const Option shader_compiler_options[] = {
    {"--lanes", NULL, "N", NULL, FIELD(options.lanes), .choices = "4, 8, 16, 32, 64 or 128", USES(
        {DRAWS | FOR_INFER, "compute N pixels at a time, a power of two from 4 to 128"},
        {FOR_DISPATCH, "run N invocations at a time, a power of two from 4 to 64", "4, 8, 16, 32 or 64"},
        {FOR_CHECK, "compile for N pixels at a time, 4 to 128, or a kernel's invocations, 4 to 64"},
        {FOR_EXPORT, "ir: for N pixels at a time, 4 to 128, or a kernel's invocations, 4 to 64"},
        {COMPILES, UNLISTED})},
    {"--tier", NULL, "1|2", NULL, FIELD(options.tier), .least = 1, .most = 2, USES(
        {DRAWS | FOR_INFER, "use only the quick compile, or only the thorough one"},
        {FOR_CHECK, "do the quick compile of a fragment shader, or the thorough one (1)"},
        {FOR_EXPORT, "ir: from the quick compile of a fragment shader, or the thorough one (1)"},
        {COMPILES, UNLISTED})},
    {"--cpu", NULL, "NAME", parse_text, FIELD(options.cpu), USES(
        {FOR_EXPORT, "ir: for this processor, as LLVM names it"},
        {FOR_ANALYZE, UNLISTED},
        {COMPILES, "compile for this processor, as LLVM names it"})},
    {"--no-optimize", NULL, NULL, NULL, FIELD(options.unoptimized), USES(
        {FOR_EXPORT, "ir: run only the compiler passes that are needed"},
        {FOR_PROBE | FOR_ANALYZE, UNLISTED},
        {COMPILES, "run only the compiler passes that are needed"})},
    {"--time-passes", NULL, NULL, NULL, FIELD(passes.time), USES(
        {COMPILES, "print each compiler pass's time"})},
    {"--print-pass", NULL, "NAME", parse_text, FIELD(passes.print), USES(
        {COMPILES, "print the IR after this compiler pass, or after all"})},
    {0},
};

/* clang-format on */
