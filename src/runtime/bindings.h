/* The arrays that are bound to a compute kernel's buffers, and the values of its push constants. */
#ifndef SHOAL_RUNTIME_BINDINGS_H
#define SHOAL_RUNTIME_BINDINGS_H

#include "ir/ir.h"

/* How a buffer's bytes were given, which is how they are handed back. */
typedef struct {
    const char *type;     /* a ShoalArray's; NULL until something is bound */
    const char *npy_type; /* such as "<f4" */
    uint32_t rank;
    size_t shape[SHOAL_MAX_RANK];
    const uint8_t *header; /* of a .npy file of records */
    size_t header_size;
    bool *is_set; /* by field */
} Bound;

typedef struct {
    Arena *arena;
    const Module *module;
    /* Each has one for each of the module's memories. */
    uint8_t **memories;
    uint32_t *sizes;
    Bound *bound;
} Bindings;

bool bindings_init(Bindings *bindings, const Module *module, Arena *arena, ShoalError *error);
void bindings_free(Bindings *bindings);

/* "2", or "1.2" outside set 0. */
const char *binding_key(Arena *arena, const Memory *memory);
/* The one type of all that a buffer holds, or NULL. */
const char *binding_type(const Memory *memory);

/* These mean what their namesakes in shoal_compute.h do. */
bool bindings_bind(Bindings *bindings, const char *binding, const ShoalArray *array, ShoalError *error);
bool bindings_load(Bindings *bindings, const char *binding, const char *path, ShoalError *error);
bool bindings_array(const Bindings *bindings, const char *binding, ShoalArray *array, ShoalError *error);
bool bindings_save(const Bindings *bindings, const char *path, ShoalError *error);

/* Fails, naming it, if a buffer that the kernel uses has nothing bound. */
bool bindings_are_complete(const Bindings *bindings, ShoalError *error);

/* fields.c */
bool bindings_set(Bindings *bindings, const char *name, const double *values, size_t count,
                  ShoalError *error);
/* The members that the kernel may read and that nothing has given a value, with commas; empty for none. */
const char *bindings_unset_fields(const Bindings *bindings, Arena *arena);

#endif
