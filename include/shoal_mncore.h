/* MN-Core 2: compiling a shader to its assembly language, vsm, and checking and emulating such programs.
 * shoal.h includes this file, and docs/reference/mncore2.md describes the output. Every figure comes from a
 * model in which a step takes 4 cycles at 750 MHz; none was measured on a board. */
#ifndef SHOAL_MNCORE_H
#define SHOAL_MNCORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ShoalCancel;
struct ShoalError;
struct ShoalShader;

enum { SHOAL_VSM_TILE_PIXELS = 32768, SHOAL_VSM_MAX_STEPS = 4000000 };

typedef struct {
    const char *name; /* such as "fvfma" */
    uint32_t count;
} ShoalVsmOpcode;

typedef struct {
    const char *file;
    uint32_t line;    /* 0 for what shoal adds: pixel coordinates and the output */
    const char *text; /* of that line */
    uint32_t steps;
} ShoalVsmLine;

/* All counts are for one tile. */
typedef struct {
    const char *program;     /* vsm */
    const char *manifest;    /* JSON: where the host puts and finds things, and these statistics */
    const char *host_source; /* C: the work that is the same for every pixel */

    uint32_t steps; /* the sum of the next three */
    uint32_t shader_steps, literal_steps, transfer_steps;
    uint32_t mau_ops, alu_ops;
    uint32_t flops; /* for each pixel; a multiply-add is two */
    /* What MVs move between the PDM and the L2BMs, and the time that takes, which `steps` leaves out. */
    uint32_t mv_bytes, mv_steps;

    const ShoalVsmOpcode *opcodes; /* most frequent first */
    size_t opcode_count;
    const ShoalVsmLine *lines; /* costliest first; their steps add up to `shader_steps` */
    size_t line_count;
} ShoalVsm;

/* Compiles the pass that is shown, whatever the shader's device. The options' `format`, `alpha`, `precise`
 * and `max_iterations` apply, and the current frame's uniforms become the host's defaults. */
ShoalVsm *shoal_export_vsm(struct ShoalShader *shader, struct ShoalError *error);
/* The same as seeking and then exporting, except that a refusal comes before any buffer is drawn. */
ShoalVsm *shoal_export_vsm_frame(struct ShoalShader *shader, uint32_t frame, struct ShoalError *error);
/* Writes the program, and beside it, unless that is a pipe or a device, PATH.json and PATH.c. None may be a
 * file of the shader's, and those two replace only what shoal wrote, unless ShoalOptions.force was set. */
bool shoal_vsm_save(const ShoalVsm *vsm, const char *path, struct ShoalError *error);
void shoal_vsm_free(ShoalVsm *vsm); /* accepts NULL */

typedef struct {
    double tile_seconds;
    double fps; /* with pixels / 32,768 tiles, not rounded up, which is how Preferred Networks count */
    uint32_t whole_tiles;
    double whole_tile_fps;
    double fps_with_mv; /* whole tiles, and the MVs' time not overlapped with any work */
    uint64_t reserved[4];
} ShoalVsmRate;

ShoalVsmRate shoal_vsm_rate(const ShoalVsm *vsm, uint32_t width, uint32_t height);

/* An emulated board, for a caller that gives a program data or wants its results. Its memories start as
 * zeros, and last from one shoal_emulate to the next. One thread at a time may use it. */
typedef struct ShoalBoard ShoalBoard;

/* A board has 4,096 of each of the first four, one in each PE, whose addresses count words of 32 bits. It has
 * 64 L1BMs, 8 L2BMs, 4 PDMs and 4 DRAMs, whose addresses count long words of 64 bits. */
typedef enum {
    SHOAL_MEMORY_GRF0,
    SHOAL_MEMORY_GRF1,
    SHOAL_MEMORY_LM0,
    SHOAL_MEMORY_LM1,
    SHOAL_MEMORY_L1BM,
    SHOAL_MEMORY_L2BM,
    SHOAL_MEMORY_PDM,
    SHOAL_MEMORY_DRAM
} ShoalBoardMemory;

ShoalBoard *shoal_board_create(struct ShoalError *error);
void shoal_board_free(ShoalBoard *board); /* accepts NULL */

/* Both copy `count` words, the upper half of a long word first. `index` says which of the board's memories of
 * that kind, in the order that `d get` prints them. They fail if the words go past its end. */
bool shoal_board_write(ShoalBoard *board, ShoalBoardMemory memory, uint32_t index, uint32_t address,
                       const uint32_t *words, size_t count, struct ShoalError *error);
bool shoal_board_read(ShoalBoard *board, ShoalBoardMemory memory, uint32_t index, uint32_t address,
                      uint32_t *words, size_t count, struct ShoalError *error);

typedef struct {
    bool skip_check, skip_run;
    uint32_t threads;           /* every core that the process may use */
    struct ShoalCancel *cancel; /* optional */

    /* Both are optional. A complaint is the checker's, and does not stop the run. */
    void (*on_complaint)(void *user, uint32_t line, const char *rule, const char *message);
    void (*on_output)(void *user, const char *line); /* from `d get`, without a line end */
    void *user;
    ShoalBoard *board; /* to run on; by default a new one */
    uint64_t reserved[7];
} ShoalEmulateOptions;

typedef struct {
    uint64_t steps, mau_ops, alu_ops, complaints;
    uint64_t reserved[4];
} ShoalEmulation;

/* Checks a vsm file and runs it. It fails when the file cannot be read, parsed or run, and not for
 * complaints. `options` may be NULL. */
bool shoal_emulate(const char *path, const ShoalEmulateOptions *options, ShoalEmulation *result,
                   struct ShoalError *error);
/* The same from memory. Messages use `name`. */
bool shoal_emulate_source(const char *name, const void *source, size_t size,
                          const ShoalEmulateOptions *options, ShoalEmulation *result,
                          struct ShoalError *error);

#ifdef __cplusplus
}
#endif

#endif
