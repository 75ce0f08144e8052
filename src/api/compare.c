/* Comparing two pictures or clips. */
#include "media/compare.h"

#include "base/attempt.h"

static bool check_diff(const char *path, const char *const sources[2], ShoalError *error)
{
    ShoalOutputFormat format;
    if (!shoal_output_format(path, NULL, &format, error))
        return false;
    if (format.kind == SHOAL_OUTPUT_SOUND)
        return fail(of_kind(ARGUMENT, error), "a difference is a picture or a video, and cannot be a sound");
    /* With its format, one picture would be allowed to replace another. */
    ShoalOutput output = {path, .format = format.kind == SHOAL_OUTPUT_PICTURE ? NULL : &format};
    return shoal_check_output(&output, sources, 2, error);
}

bool shoal_compare(const char *a, const char *b, const ShoalCompareOptions *given, ShoalComparison *result,
                   ShoalError *error)
{
    const char *const paths[2] = {a, b};
    ShoalCompareOptions options = given ? *given : (ShoalCompareOptions){0};
    if (!a || !b || !result)
        return fail(of_kind(ARGUMENT, error), "a comparison needs two paths, and a place for its result");
    if (!(options.psnr >= 0))
        return fail(of_kind(ARGUMENT, error), "the ratio to reach must be above 0 dB");
    options.psnr = options.psnr ? options.psnr : SHOAL_DEFAULT_PSNR;
    return CHECK_RESERVED(given, error) && (!options.diff || check_diff(options.diff, paths, error)) &&
           SHELTER(NULL, error, compare_files(paths, &options, result, error));
}
