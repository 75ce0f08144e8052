/* A machine, as its data file describes it, and how many waves it can hold. */
#ifndef SHOAL_ANALYZE_HARDWARE_H
#define SHOAL_ANALYZE_HARDWARE_H

#include "back/gpu/gpu.h"

typedef enum { FAMILY_VLIW, FAMILY_GCN, FAMILY_RDNA, FAMILY_NVIDIA, FAMILY_INTEL, FAMILY_MNCORE } Family;

typedef struct {
    const char *name, *title;
    const char *origin;    /* what was given to hardware_load */
    const char *processor; /* LLVM's name; NULL where it has no target */
    Family family;
#define FIGURE(name, ...) double name;
#include "analyze/figures.h"
#undef FIGURE
} Hardware;

extern const char *const family_names[];

/* The built-in machines, ending with NULL. The first HARDWARE_ALL are those of "all". */
extern const char *const hardware_names[];
enum { HARDWARE_ALL = 14 };

/* The data file of a built-in machine, or NULL. */
const char *hardware_text(const char *name);

/* Takes a built-in name or the path of a data file. */
bool hardware_load(const char *name, Arena *arena, Hardware *hardware, ShoalError *error);

MatrixUnit hardware_matrix_unit(const Hardware *hardware);
/* In a second, of all matrix units together. */
double hardware_matrix_clocks(const Hardware *hardware);

/* Intel's machines borrow another architecture's lowering, and have no processor. */
GpuTarget hardware_target(const Hardware *hardware);

double hardware_peak_gflops(const Hardware *hardware);

/* occupancy.c */
ShoalOccupancy hardware_occupancy(const Hardware *hardware, const ShoalKernelNeeds *needs);

#endif
