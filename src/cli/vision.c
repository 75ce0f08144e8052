/* The options of `bake` for networks that take pictures. */
#include "commands.h"
#include "values.h"

#include <math.h>

/* Numbers or fractions between commas. Returns how many, or 0 if there is anything else. */
static int scan_floats(const char *text, float *values, int most)
{
    int count = 0;
    do {
        double number, divisor = 1;
        if (count == most || !scan_number(&text, &number) ||
            (scan_one_of(&text, "/") && !scan_number(&text, &divisor)) || !(fabs(number / divisor) < 1e30))
            return 0;
        values[count++] = (float)(number / divisor);
    } while (scan_one_of(&text, ","));
    return *text ? 0 : count;
}

static const char *parse_channels(const char *text, void *field)
{
    float *values = field;
    int count = scan_floats(text, values, 3);
    if (count == 1)
        values[1] = values[2] = values[0];
    return count == 1 || count == 3 ? NULL : "one number, or three with commas between";
}

static const char *parse_scales(const char *text, void *field)
{
    const float *values = field;
    const char *expected = parse_channels(text, field);
    return expected || (values[0] != 0 && values[1] != 0 && values[2] != 0) ? expected
                                                                            : "numbers other than 0";
}

static const char *parse_range(const char *text, void *field)
{
    float *range = field;
    return scan_floats(text, range, 2) == 2 && range[0] != range[1] ? NULL
                                                                    : "two different numbers, as in -1,1";
}

static const char *parse_pad(const char *text, void *field)
{
    ShoalPictureOptions *options = field;
    options->has_pad = true;
    return scan_floats(text, &options->pad, 1) && options->pad >= 0 && options->pad <= 255
               ? NULL
               : "a grey from 0 to 255";
}

static const char *parse_share(const char *text, void *field)
{
    float *share = field;
    return scan_floats(text, share, 1) && *share > 0 && *share <= 1 ? NULL : "a number above 0, up to 1";
}

#define PICTURE(field) offsetof(ShoalPictureOptions, field)
#define DETECT(field) offsetof(ShoalDetectOptions, field)

const Option picture_options[] = {
    {"--fit", NULL, "HOW", NULL, PICTURE(fit),
     "how a picture is fitted to the input: stretch, letterbox, centre or crop (stretch)",
     .choices = "stretch, letterbox, centre or crop", .least = SHOAL_FIT_STRETCH},
    {"--pad", NULL, "GREY", parse_pad, 0,
     "the grey around a picture that does not fill the input, 0 to 255 (0)"},
    {"--order", NULL, "rgb|bgr", NULL, PICTURE(order), "the order of the model's colour channels (rgb)",
     .choices = "rgb or bgr", .least = SHOAL_ORDER_RGB},
    {"--mean", NULL, "M[,M,M]", parse_channels, PICTURE(mean), "subtract this from colours of 0 to 255 (0)"},
    {"--scale", NULL, "S[,S,S]", parse_scales, PICTURE(scale),
     "after --mean, multiply colours by this; an input of integers has 1 by default (1/255)"},
    {"--linear", NULL, NULL, NULL, PICTURE(linear), "the model works on linear light, not on sRGB values"},
    {"--result-range", NULL, "A,B", parse_range, PICTURE(result_range),
     "the output's values that are shown as black and as white"},
    {"--result", NULL, "KIND", NULL, PICTURE(result),
     "show the first output as a picture, depth or classes (as its shape suggests)",
     .choices = "picture, depth or classes", .least = SHOAL_RESULT_PICTURE},
    {0},
};

const Option detector_options[] = {
    {"--detect", NULL, "yolo|yolox|yunet", NULL, DETECT(kind),
     "decode the boxes of this family of detectors; it also sets the defaults under Picture",
     .choices = "yolox, yunet or yolo", .least = SHOAL_DETECT_YOLOX},
    {"--threshold", NULL, "T", parse_share, DETECT(threshold),
     "keep boxes whose score is above this (yolox 0.3, yunet 0.5, yolo 0.25)"},
    {"--overlap", NULL, "IOU", parse_share, DETECT(overlap),
     "drop a box that overlaps a better one of its class by more than this (yolox 0.45, yunet 0.3, yolo "
     "0.7)"},
    {"--max-boxes", NULL, "N", NULL, DETECT(max_boxes), "the most boxes to keep (16)", .least = 1,
     .most = SHOAL_MAX_BOXES},
    {"--labels", NULL, "FILE", parse_text, DETECT(labels),
     "the classes' names, one on each line (for yolo, the model's own)"},
    {0},
};
