/* Comparing two pictures, sequences or clips. shoal.h includes this file.
 *
 * Values are compared as the files hold them, at their own depth, on a scale where white is 1. Only one frame
 * of each is in memory at a time. */
#ifndef SHOAL_COMPARE_H
#define SHOAL_COMPARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalCancel;
struct ShoalError;

enum { SHOAL_DEFAULT_PSNR = 40 };

typedef struct ShoalCompareOptions {
    double psnr;      /* in dB, that every frame must reach; 40. An infinity asks for equal values */
    const char *diff; /* optional: a picture to write, which shows where the worst frame differs */
    struct ShoalCancel *cancel; /* optional */
    /* Optional. `total` is 0 when the length is not known. */
    void (*on_progress)(void *user, uint64_t frames, uint64_t total);
    void *user;
    uint64_t reserved[8];
} ShoalCompareOptions;

/* When there are several reasons to disagree, the first of these. */
typedef enum {
    SHOAL_AGREE,
    SHOAL_DIFFER_IN_SIZE,
    SHOAL_DIFFER_IN_LENGTH,
    SHOAL_DIFFER_NOT_FINITE, /* one has a NaN or an infinity where the other does not */
    SHOAL_DIFFER_IN_VALUES
} ShoalVerdict;

/* The figures cover the frames that both have, and none when the sizes differ. */
typedef struct ShoalComparison {
    ShoalVerdict verdict;
    uint32_t widths[2], heights[2];
    uint64_t frame_counts[2];
    uint64_t frames_compared, frames_failed;
    uint64_t worst_frame;   /* counted from 0 */
    double psnr, mean_psnr; /* of the worst frame, and of all as one; an infinity when nothing differs */
    uint64_t differing_pixels, not_finite_pixels; /* in all frames */
    /* In the worst frame: the largest difference, which is an infinity for a pixel that is not finite in only
     * one of the two; that pixel, from the bottom left; and its channel, 0 to 3 for RGBA. */
    double max_difference;
    uint32_t x, y, channel;
    uint64_t reserved[8];
} ShoalComparison;

/* `a` and `b` name pictures, clips, or sequences such as "f%04d.png". Returns false only when they cannot be
 * compared, as when one is damaged; whether they agree is in `result`. `options` may be NULL. */
bool shoal_compare(const char *a, const char *b, const ShoalCompareOptions *options, ShoalComparison *result,
                   struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
