/* A shader as an MN-Core 2 program for one tile, and the host's side of running it.
 *
 * The picture is cut into 2x2 blocks, numbered along rows from the bottom left, and a tile is any 8,192
 * consecutive ones. So no lane is wasted except in the last tile, and the program suits every size. */
#ifndef SHOAL_BACK_MNCORE_MNCORE_H
#define SHOAL_BACK_MNCORE_MNCORE_H

#include "back/mncore/vsm/vsm.h"
#include "pass/pass.h"

enum {
    MNCORE_TILE_BLOCKS = VSM_LANES / 4,
    MNCORE_PLANE_LONGS = VSM_LANES / 2,
    MNCORE_PDM_INPUT = 0, /* addresses in the PDM of group 0, in long words */
    MNCORE_PDM_OUTPUT = 4096,
    MNCORE_CLOCK_HZ = 750000000
};

typedef struct {
    Arena arena;
    Module *module; /* its setup function is the host's work */
    Module *whole;  /* what that was cloned from, before the work was divided */
    Text text;
    VsmProgram parsed; /* from the text, and passed by the checker */

    uint32_t input_count, input_longs; /* the words that the host supplies, and how many the MV moves */
    uint32_t planes;                   /* the words that come back for each pixel */
    bool discards;                     /* the last plane's sign bit marks discarded pixels */

    uint32_t literal_steps, input_steps, output_steps;
    uint32_t *steps_by_place; /* the rest, by the module's places */
} MncoreProgram;

/* Works on a copy of the module, which must outlive the program. */
MncoreProgram *mncore_compile(const Module *module, const DrawState *state, const ShoalOptions *options,
                              ShoalError *error);
void mncore_destroy(MncoreProgram *program); /* accepts NULL */

/* host.c */

/* Fills `input_count` words, except those that mncore_place_tile does. */
void mncore_run_setup(const MncoreProgram *program, const uint32_t *uniforms, uint32_t *words);
void mncore_place_tile(uint32_t width, uint32_t first_block, uint32_t *words);

/* A pixel's number in its tile is 4 * block + 2 * (y & 1) + (x & 1). Its bit `i` is bit
 * `mncore_address_bits[i]` of the index of its word in a plane, where an even word is the upper half of a
 * long word. */
enum { MNCORE_ADDRESS_BITS = 15 };
extern const uint8_t mncore_address_bits[MNCORE_ADDRESS_BITS];
uint32_t mncore_word_of_pixel(uint32_t pixel);

/* The three functions above as a C file that needs nothing of shoal. `uniforms` become its defaults. */
void mncore_write_host(const MncoreProgram *program, const uint32_t *uniforms, Text *text);

/* What is told about a program: its statistics and its manifest. */

/* The counts that any vsm has. */
ShoalEmulation mncore_count(const VsmProgram *program);

/* Fills in everything but the three texts. The results live in the arena, and refer to nothing outside it. */
void mncore_measure(const MncoreProgram *program, ShoalVsm *vsm, Arena *arena);

/* For a picture of that size, with these uniforms as the defaults. NULL when memory runs out. */
char *mncore_manifest(const MncoreProgram *program, const ShoalVsm *vsm, const uint32_t *uniforms,
                      uint32_t width, uint32_t height, Arena *arena);

#endif
