/* Other names for the interpreter's functions, as its callers with work groups spell them. */
#include "back/interp/interp.h"

#define GroupInterpreter Interpreter
#define group_interp_create interp_create
#define group_interp_observe interp_observe
#define group_interp_scratch_size interp_scratch_size
#define group_interp_run interp_run_group
