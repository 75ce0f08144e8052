/* What is told about a program: its statistics and its manifest. */
#ifndef SHOAL_BACK_MNCORE_REPORT_H
#define SHOAL_BACK_MNCORE_REPORT_H

#include "back/mncore/mncore.h"

/* The counts that any vsm has. */
ShoalEmulation mncore_count(const VsmProgram *program);

/* Fills in everything but the three texts. The results live in the arena, and refer to nothing outside it. */
void mncore_measure(const MncoreProgram *program, ShoalVsm *vsm, Arena *arena);

/* For a picture of that size, with these uniforms as the defaults. NULL when memory runs out. */
char *mncore_manifest(const MncoreProgram *program, const ShoalVsm *vsm, const uint32_t *uniforms,
                      uint32_t width, uint32_t height, Arena *arena);

#endif
