/* The programs from which a gradient is summed. docs/guides/gradients.md tells the method.
 *
 * Each is an ordinary shader whose lanes are not pixels but "points": positions anywhere in the picture,
 * which the runtime lists in the memory of one more sampler. */
#ifndef SHOAL_PASS_GRADIENT_GRADIENT_H
#define SHOAL_PASS_GRADIENT_GRADIENT_H

#include "pass/pass.h"

/* The lane at (x, y) finds a field of its point at the word `field * POINT_STRIDE + y * POINTS_ACROSS + x`.
 */
enum { POINTS_ACROSS = 8, MAX_POINTS = 4096, POINT_STRIDE = MAX_POINTS + 16 };

typedef enum {
    POINT_X,
    POINT_Y,
    POINT_ACROSS, /* these two are 0; GRADIENT_EDGES tells of them */
    POINT_ALONG,
    POINT_STEP,        /* across an edge: how far apart the lanes of a 2x2 block are, in pixels, */
    POINT_IS_VERTICAL, /* 1 if the block's rows run along y, */
    POINT_WEIGHT,      /* and how much each of the four colours matters there */
    POINT_SIZE = POINT_WEIGHT + 4, /* goes with each term that is collected: see sums.h */
    POINT_SEED,                    /* how the loss changes with each of the program's results */
    POINT_FIELDS = POINT_SEED + 4
} PointField;

/* The immediate of `collect`. Its index is a word of uniform memory, or of that sampler's texture. */
enum { SUM_OF_UNIFORMS, SUM_OF_FIRST_SAMPLER };

typedef struct {
    DrawState state;               /* the textures of wanted samplers hold floats */
    const bool *is_wanted_word;    /* for each word of uniform memory */
    const bool *is_wanted_sampler; /* for each sampler */
    bool has_edges;
    bool keeps_discarded; /* a discarded pixel keeps an old colour, where otherwise it is black */
} GradientRequest;

typedef enum {
    GRADIENT_SMOOTH, /* collects the seeds times the derivatives of the colour */
    /* Finds a number that stays the same on the edge which passes between a row's two lanes, as the edge
     * moves, and collects the first seed times its derivatives. The colour is the seed times four slopes of
     * that number: its derivatives by x and y, and its differences across the row and along the edge. */
    GRADIENT_EDGES,
    GRADIENT_COLORS, /* draws the points' colours */
    GRADIENT_PROGRAMS
} GradientProgram;

/* The passes that come first for all three. The module is an imported one, with `has_fma` set. */
bool gradient_prepare(Module *module, const GradientRequest *request, const ShoalOptions *options,
                      ShoalError *error);

/* Marks the words of uniform memory and the samplers on which a prepared module's colour may depend. */
void gradient_note_inputs(const Module *module, bool *is_read_word, bool *is_read_sampler);

/* Turns a copy of a prepared module into one of the programs, unless that would collect nothing. */
bool gradient_make(Module *module, GradientProgram program, const GradientRequest *request,
                   const ShoalOptions *options, bool *is_empty, ShoalError *error);

#endif
