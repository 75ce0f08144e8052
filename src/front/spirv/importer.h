/* What the parts of the SPIR-V importer share.
 *
 * Every SPIR-V value becomes a list of scalars, and every variable an IR variable that pass_promote
 * later removes. Pointer parameters are copied in and out, which is what GLSL means by them. A sampler
 * is an integer: its index in the module. After a failure the helpers keep returning harmless values,
 * so only loops need to look at the error. */
#ifndef SHOAL_FRONT_SPIRV_IMPORTER_H
#define SHOAL_FRONT_SPIRV_IMPORTER_H

#include "front/spirv/import.h"
#include "front/spirv/words.h"
#include "ir/emit.h"

enum {
    MAX_TYPE_SCALARS = 1 << 18,
    MAX_TYPE_DEPTH = 64,
    MAX_IMPORTED_INSTS = 4 << 20,
    MAX_CONTROL_DEPTH = 512,
    MAX_CALL_DEPTH = 128
};

enum { UNNAMED_TRACE_POINT = 0 };

typedef struct {
    uint32_t offset, matrix_stride; /* in bytes */
    bool has_offset, is_row_major, is_read_only, is_volatile;
} MemberLayout;

typedef struct SpirvType SpirvType;
struct SpirvType {
    SpvOp op;
    uint32_t size;   /* in scalars */
    uint32_t length; /* components, columns, elements or members */
    uint32_t depth;
    ScalarKind kind;          /* of a scalar, vector or matrix, or of what an image holds */
    const SpirvType *element; /* or what a pointer points to, or a sampled image's image */
    const SpirvType **members;
    const char **member_names;
    const uint8_t *scalar_types; /* `size` of them */
    SpvDim dim;
    bool is_arrayed, has_sampler;
    bool is_storage;         /* an image that is loaded and stored, rather than sampled */
    uint32_t format;         /* of such an image */
    bool is_reference;       /* a buffer reference: a 64-bit integer, which points to an `element` */
    SpvStorageClass storage; /* of a pointer */
    const char *unsupported; /* why no value of this type can be used */

    const char *name;
    Numeric number;   /* what everything but a struct is made of */
    uint32_t numbers; /* a bit for each Numeric anywhere inside */
    uint32_t bytes, array_stride;
    MemberLayout *layouts;
    bool is_block, is_buffer_block;
    bool is_empty;          /* an array whose length is 0, which is laid out as if it were 1 */
    uint32_t rows, columns; /* of a cooperative matrix, whose `length` is one lane's share */
};

typedef struct {
    bool is_uniform;
    uint32_t variable; /* for a uniform, the table of its samplers */
    uint32_t base;     /* where a uniform starts in uniform memory */
    uint32_t offset;   /* in scalars; a run-time part is the id's one scalar */
    uint32_t root;     /* the id of the variable */

    /* Into a compute kernel's memory: its index plus one. The offset is then in bytes. */
    uint32_t memory;
    uint32_t matrix_stride, component_stride, array_stride; /* of what it has stepped into, or 0 */
    bool is_row_major, is_volatile;
    const char *name; /* of the innermost variable or member */
} Pointer;

/* Where a value of some type lies. */
typedef struct {
    const SpirvType *type;
    Pointer pointer;
    Value moving;    /* the run-time part of the offset, or 0 */
    Value is_inside; /* in a compute kernel's memory: whether every subscript was in range */
    bool is_fixed;   /* nothing writes there while the value is in use */
} Location;

typedef LIST(const char *) NameList;

typedef struct {
    const uint32_t *words;  /* the defining instruction of a label, function or module-level variable */
    const uint32_t *line;   /* the OpLine just before a function */
    const char *name;       /* as the user wrote it */
    const char *spirv_name; /* which tells glslang's and the front end's variables from the user's */
    NameList member_names;
    const SpirvType *type; /* of a value; a type's is itself */
    SpirvType *reference;  /* the same, for a buffer reference's type, which is completed later */
    const uint32_t *constant;
    Value *scalars;
    uint32_t scalar_count;
    const Location *home;     /* of a large value, which then has no scalars */
    const uint32_t *last_use; /* no later instruction of its function has it as an operand */
    Pointer pointer;
    const uint32_t *data; /* the value of a variable that stands for a constant */

    /* A variable that carries a phi, or a value that is used outside its region; its index plus one. */
    uint32_t carrier;
    /* Each is an index plus one, made on first need. */
    uint32_t table, first_name, trace_point, function;

    uint32_t result;      /* the variable that holds what a function returns */
    uint32_t store_count; /* by the variable's own function, not counting calls */
    uint32_t first_uniform, uniform_count, first_sampler, sampler_count;
    uint32_t last_import, last_search; /* which walk last saw this block */
    uint32_t case_index;               /* of a block, in the switch that is being read */
    uint32_t location, builtin, set, binding, array_stride, counter_offset;
    uint32_t specialization; /* its number plus one */
    LIST(MemberLayout) member_layouts;
    bool is_block, is_buffer_block, is_read_only, is_volatile;
    bool is_builtin, is_exact, is_written, is_zeroing, is_importing, may_discard, is_glsl_std;
    bool is_undefined, is_scanned, is_reached;
    uint64_t default_bits; /* of a specialisation constant */
    /* Of one that comes from an oversized shift, in a checked kernel; otherwise 0. */
    uint32_t shifted_width, shift_count;
} Id;

typedef struct {
    const SpirvInput *input;
    ShoalError *error;
    Module *module;
    Arena arena;
    Id *ids;
    uint32_t id_bound;
    LIST(uint32_t) globals;
    uint32_t entry;
    bool origin_is_top, center_is_integer;
    const uint32_t *size_mode;           /* the execution mode that gives a work group's size */
    LIST(const uint32_t *) entry_points; /* of every stage */
    bool has_matrices;
    /* The memories that only the importer names; each is an index plus one, made on first need. */
    uint32_t referenced, locks, shared_blocks;
    uint32_t pairings, separate_samplers; /* see Resource; the second counts those declared so far */
    bool has_strict_coherence; /* a buffer that is not marked coherent is not so even within a work group */
    bool is_folding;           /* an operation on specialisation constants */

    Builder *b;
    bool needs_carriers; /* the function must be imported again */
    uint32_t discarded;  /* a global bool */
    uint32_t imported_insts;
    uint32_t import_count, search_count;
    uint32_t current_import;        /* the count at which the function being built was begun */
    LIST(uint32_t *) own_variables; /* the fields of ids that name its phis and carriers */
} Importer;

typedef struct {
    Value *at;
    uint32_t count;
} Scalars;

static inline bool type_holds(const SpirvType *type, uint32_t count, uint8_t scalar_type)
{
    return type->size == count && type->scalar_types[0] == scalar_type;
}

static inline bool has_failed(const Importer *im)
{
    return im->error->failed;
}

/* Debian 12's libspirv.h defines a variable, so only one C file can include it. */
const char *spvOpcodeString(uint32_t opcode);

/* values.c */
bool import_fail(Importer *im, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define import_fail_as(kind, im, ...) (of_kind(kind, (im)->error), import_fail(im, __VA_ARGS__))
/* Fails with `reason`, such as a type's `unsupported`, unless that is NULL. */
bool check_supported(Importer *im, const char *reason);
bool import_unsupported(Importer *im, const uint32_t *words);
Id *id_at(Importer *im, uint32_t id);
const SpirvType *type_at(Importer *im, uint32_t id);
Scalars new_scalars(Importer *im, uint32_t count);
/* An instruction's results, which follow one another from `first`. */
Scalars scalars_from(Importer *im, Value first, uint32_t count);
Scalars zero_scalars(Importer *im, const SpirvType *type);
Scalars value_of(Importer *im, uint32_t id);
Scalars part_of_value(Importer *im, uint32_t id, uint32_t offset, uint32_t count);
/* Gives the instruction's result (type in word 1, id in word 2) its value. */
void define_result(Importer *im, const uint32_t *words, Scalars value);
void store_scalars(Importer *im, uint32_t variable, Scalars value);
Scalars load_scalars(Importer *im, uint32_t variable);
void set_line(Importer *im, const uint32_t *words);

/* types.c */
void declare_type(Importer *im, const uint32_t *words);
void declare_constant(Importer *im, const uint32_t *words);
/* Steps into a composite, adding the part's position to `*offset`. */
const SpirvType *type_part(Importer *im, const SpirvType *type, uint32_t index, uint32_t *offset);
const SpirvType *part_type(const SpirvType *type, uint32_t index);
/* What an array holds, or an array of arrays; any other type is itself. */
const SpirvType *innermost_type(const SpirvType *type);
const char *member_name(Importer *im, const SpirvType *type, uint32_t index);

/* declarations.c */
bool read_declarations(Importer *im);

/* entries.c. The first takes each OpEntryPoint. The second drops the variables of those not chosen. */
void consider_entry(Importer *im, const uint32_t *words);
bool settle_entry(Importer *im);

/* uniforms.c */
void declare_uniform(Importer *im, uint32_t id);
void mark_uniform_used(Importer *im, const Pointer *pointer, uint32_t size, bool is_indexed);
TextureKind texture_kind(const SpirvType *image);
/* Its coordinates, counting a layer or a face. */
uint32_t image_axes(const SpirvType *image);

/* memory.c */
void declare_variable(Importer *im, uint32_t id, const SpirvType *pointer_type);
void initialize_variable(Importer *im, uint32_t id, uint32_t initializer);
void scan_accesses(Importer *im, const uint32_t *function);
Scalars load_pointer(Importer *im, uint32_t id);
void store_pointer(Importer *im, uint32_t id, Scalars value);
Location location_of(Importer *im, uint32_t pointer);
Location location_to_write(Importer *im, uint32_t pointer);
Scalars read_location(Importer *im, Location from);
void write_location(Importer *im, Location to, Scalars value);
/* The table that holds a constant. */
uint32_t table_of(Importer *im, Id *constant);
void clear_variable(Importer *im, uint32_t variable);
bool is_out_argument(Importer *im, uint32_t pointer);
bool import_memory(Importer *im, const uint32_t *words);

/* traces.c. Takes any instruction that has just been imported. */
void trace_operation(Importer *im, const uint32_t *words);

/* checks.c. The first two take any instruction, before and after it is imported; `first` is the first value
 * that it made. The last two give zeros, which in a checked kernel stand for what nothing has written. */
void check_before(Importer *im, const uint32_t *words);
void check_after(Importer *im, const uint32_t *words, Value first);
Scalars unwritten_scalars(Importer *im, const SpirvType *type, const char *name);
void declare_unwritten(Importer *im, const SpirvType *type, uint32_t variable, const char *name);
/* An operation on specialisation constants is in no function, so its doubt waits until the result is used. */
void check_specialization(Importer *im, const uint32_t *operation);
Scalars doubt_constant(Importer *im, const Id *id, Scalars value);

/* copies.c */
bool is_large(const Importer *im, const SpirvType *type);
Location variable_location(const SpirvType *type, uint32_t variable);
void copy_memory(Importer *im, Location to, Location from);
/* Stores `unwritten_scalars` all over a location, under its pointer's name. */
void store_unwritten(Importer *im, Location to);
bool is_copied_by_loop(Importer *im, uint32_t id);
void store_value(Importer *im, Location to, uint32_t id);
Value compare_values(Importer *im, uint32_t x, uint32_t y);
/* Gives the instruction's result the value that is now at a location. */
void define_from_location(Importer *im, const uint32_t *words, Location from);
/* Returns false for an instruction that makes or splits no large value. */
bool import_large_value(Importer *im, const uint32_t *words);

/* arithmetic.c, images.c and glsl_std.c. The first two return false for an instruction that is not theirs. */
bool import_arithmetic(Importer *im, const uint32_t *words);
bool import_image(Importer *im, const uint32_t *words);
void import_glsl_std(Importer *im, const uint32_t *words);
Value emit_dot(Builder *b, const Value *x, uint32_t x_stride, const Value *y, uint32_t y_stride,
               uint32_t count);
Value emit_derivative(Importer *im, Op op, Value x, uint32_t flags);
Value emit_bit_count(Builder *b, Value x);
Value emit_highest_bit(Builder *b, Value x);

/* Operations that are one op, perhaps with the operands exchanged or the answer inverted. */
typedef struct {
    SpvOp from;
    Op op;
    bool swaps, inverts;
} DirectOp;

const DirectOp *find_direct(SpvOp opcode);
/* The op that a GLSL.std.450 function is, or OP_const. */
Op direct_builtin(uint32_t function);

/* functions.c */
void import_function(Importer *im, uint32_t id, uint32_t depth);

#endif
