/* Writing a schedule as vsm, between the transfers that bring the host's words down and the colours up. */
#ifndef SHOAL_BACK_MNCORE_COMPILER_EMIT_H
#define SHOAL_BACK_MNCORE_COMPILER_EMIT_H

#include "back/mncore/compiler/schedule.h"
#include "back/mncore/mncore.h"

/* Long words of each LM that inputs and literals may take. Spilled values have the rest. */
enum { MAX_RESIDENT_LONGS = 1536, LANE_NUMBER_LONGS = VSM_CYCLES };

/* Fills in the program's text and its counts of steps. It fails when the LMs overflow. */
bool mncore_emit(MncoreProgram *program, const Schedule *schedule, ShoalError *error);

#endif
