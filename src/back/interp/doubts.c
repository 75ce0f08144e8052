/* Values that a GPU leaves undefined, where shoal gives 0 or the lane's own. Making one is harmless: a scan
 * shuffles from below lane 0 and then selects another value, and a tile's padding is loaded and never stored.
 * So each has a "doubt" that follows it through arithmetic, variables and shared memory, as in Valgrind's
 * Memcheck. It is a fault once it decides a branch or an address, or is stored in a buffer.
 *
 * Doubts lie in rows like the values that they shadow, and a count for each row lets most be passed over. */
#include "back/interp/checker.h"

#include "ir/eval.h"
#include "ir/resource.h"

typedef struct {
    uint32_t bits;   /* that are undefined; if there are none, all else is 0 too */
    uint32_t detail; /* an address, a lane or a count of bits */
    uint32_t origin : 22, invocation : 10;
} Doubt;

/* An instruction that makes doubts of one kind. Where those of two kinds meet, a copy of one origin takes an
 * example of the other along, so that both are reported. Origin 0 marks shared memory that nothing has
 * written.
 */
typedef struct {
    const Inst *inst;
    DoubtKind kind;
    uint32_t kinds; /* a bit for each, with those that it takes along */
    uint32_t copied, first_copy, next_copy;
    Doubt other;
} Origin;

enum { MAX_ORIGINS = 1 << 21 };

typedef struct {
    Doubt *units; /* NULL unless it is shared */
    uint32_t unit_shift, unit_count, doubted;
    bool starts_unwritten;
} SharedDoubts;

struct Doubts {
    Arena *arena;
    Doubt *rows;
    uint16_t *doubted;     /* by row: how many lanes */
    uint32_t *row_origins; /* by row; a shuffle has the next one too */
    LIST(Origin) origins;
    SharedDoubts *memories;
    uint32_t memory_count;
};

Doubts *doubts_create(const GroupChecker *checker, const Interpreter *interpreter, Arena *arena)
{
    const Compute *compute = &checker->module->compute;
    Doubts *doubts = arena_new(arena, Doubts);
    doubts->arena = arena;
    doubts->rows = arena_array(arena, Doubt, interpreter->row_count * interpreter->width);
    doubts->doubted = arena_array(arena, uint16_t, interpreter->row_count);
    doubts->row_origins = arena_array(arena, uint32_t, interpreter->row_count);
    list_push(arena, &doubts->origins, (Origin){0});
    doubts->memories = arena_array(arena, SharedDoubts, doubts->memory_count = compute->memories.count);
    for (uint32_t i = 0; i < compute->memories.count; i++) {
        const Memory *memory = &compute->memories.items[i];
        uint32_t shift = checker->unit_shifts[i], count = (memory->size + (1U << shift) - 1) >> shift;
        if (memory->kind == MEMORY_SHARED && memory->is_used)
            doubts->memories[i] =
                (SharedDoubts){arena_array(arena, Doubt, count), shift, count,
                               .starts_unwritten = !memory->is_zeroed && !memory->is_internal};
    }
    return doubts;
}

static uint32_t all_bits(const Inst *inst)
{
    return inst->type == TYPE_B ? 1 : UINT32_MAX;
}

static uint32_t bits_of_bytes(uint32_t bytes)
{
    return bytes < 4 ? (1U << 8 * bytes) - 1 : UINT32_MAX;
}

void doubts_start_group(Doubts *doubts)
{
    for (SharedDoubts *shared = doubts->memories; shared < doubts->memories + doubts->memory_count;
         shared++) {
        Doubt first = {.bits = shared->starts_unwritten ? bits_of_bytes(1U << shared->unit_shift) : 0};
        for (uint32_t i = 0; i < shared->unit_count && (first.bits || shared->doubted); i++)
            shared->units[i] = first;
        shared->doubted = first.bits ? shared->unit_count : 0;
    }
}

/* Rows */

typedef struct {
    Doubt *lanes;
    uint16_t *doubted;
} Row;

static Row shadow_of(const Engine *e, const uint32_t *values)
{
    const Doubts *doubts = e->checker->doubts;
    return (Row){doubts->rows + (values - e->memory), doubts->doubted + row_index(e, values)};
}

static Row operand_shadow(const Engine *e, Value at, uint32_t index)
{
    return shadow_of(e, operand(e, at, index));
}

static void put(Row row, uint32_t lane, Doubt doubt)
{
    *row.doubted = (uint16_t)(*row.doubted + (doubt.bits != 0) - (row.lanes[lane].bits != 0));
    row.lanes[lane] = doubt.bits ? doubt : (Doubt){0};
}

static Row cleared_shadow(const Engine *e, Value value)
{
    Row result = shadow_of(e, row(e, value));
    if (*result.doubted)
        memset(result.lanes, 0, e->width * sizeof *result.lanes);
    *result.doubted = 0;
    return result;
}

static bool has_doubtful_operand(const Engine *e, Value at)
{
    const uint16_t *doubted = shadow_of(e, e->registers).doubted;
    for (uint32_t i = 0; i < ir_inst(e->function, at)->operand_count; i++)
        if (doubted[ir_operands(e->function, at)[i]])
            return true;
    return false;
}

void doubts_copy(const Engine *e, const uint32_t *to, const uint32_t *from, const Lanes *lanes)
{
    Row target = shadow_of(e, to), source = shadow_of(e, from);
    if (*target.doubted || *source.doubted)
        FOR_EACH_LANE (lane, e, lanes)
            put(target, lane, source.lanes[lane]);
}

/* Origins */

static Doubt new_doubt(const Engine *e, Value at, DoubtKind kind, uint32_t lane, uint32_t detail)
{
    Doubts *doubts = e->checker->doubts;
    const Inst *inst = ir_inst(e->function, at);
    uint32_t *origin = &doubts->row_origins[row_index(e, row(e, at))];
    DoubtKind first = kind == DOUBT_ABSENT_LANE ? DOUBT_IDLE_LANE : kind;
    if (!*origin) {
        *origin = doubts->origins.count;
        for (DoubtKind each = first; each <= (first == DOUBT_IDLE_LANE ? DOUBT_ABSENT_LANE : first); each++)
            list_push(doubts->arena, &doubts->origins, (Origin){inst, each, .kinds = 1U << each});
    }
    return (Doubt){all_bits(inst), detail, *origin + kind - first, lane};
}

static uint32_t origin_with(Doubts *doubts, uint32_t origin, Doubt other)
{
    Origin *origins = doubts->origins.items, copy = origins[origin];
    if (!(origins[other.origin].kinds & ~copy.kinds) || doubts->origins.count >= MAX_ORIGINS)
        return origin;
    for (uint32_t known = copy.first_copy; known; known = origins[known].next_copy)
        if (origins[known].other.origin == other.origin)
            return known;
    copy = (Origin){copy.inst,       copy.kind, copy.kinds | origins[other.origin].kinds, origin, 0,
                    copy.first_copy, other};
    origins[origin].first_copy = doubts->origins.count;
    list_push(doubts->arena, &doubts->origins, copy);
    return doubts->origins.count - 1;
}

static Doubt both(const Engine *e, Doubt x, Doubt y)
{
    if (!x.bits || !y.bits)
        return x.bits ? x : y;
    x.bits |= y.bits;
    x.origin = origin_with(e->checker->doubts, x.origin, y);
    return x;
}

static Doubt with_bits(Doubt doubt, uint32_t bits)
{
    doubt.bits = doubt.bits ? bits : 0;
    return doubt;
}

/* Reports */

typedef struct {
    const Engine *engine;
    const Inst *inst;
    const char *how;
} Use;

static const char *describe_origin(const Engine *e, const Origin *origin, Doubt doubt, const char *name)
{
    Arena *arena = e->checker->findings->arena;
    const char *who = describe_invocation(e, doubt.invocation);
    switch (origin->kind) {
    case DOUBT_UNWRITTEN_PRIVATE:
        return arena_format(arena, "uninitialised private memory: %s reads %s, which nothing has written",
                            who, *name ? arena_format(arena, "a value of '%s'", name) : "a value");
    case DOUBT_UNWRITTEN_SHARED:
        return arena_format(
            arena, "uninitialised shared memory: %s reads byte %u of '%s', which nothing has written", who,
            doubt.detail, name);
    case DOUBT_SHIFT:
        return arena_format(arena, "oversized shift: in %s, %s %d", who, name, (int32_t)doubt.detail);
    case DOUBT_MATRIX_ADDRESS:
        return arena_format(
            arena, "a cooperative matrix needs one place and stride in a subgroup, and %s has its own", who);
    case DOUBT_IDLE_LANE:
        return arena_format(arena, "shuffle from an inactive lane: %s reads lane %u, which is idle", who,
                            doubt.detail);
    case DOUBT_ABSENT_LANE: break;
    }
    return arena_format(arena, "shuffle from no lane: %s reads lane %d, which its subgroup does not have",
                        who, (int32_t)doubt.detail);
}

static void report_origin(Use use, Doubt doubt)
{
    static const ShoalFindingKind kinds[] = {
        [DOUBT_UNWRITTEN_PRIVATE] = SHOAL_UNINITIALIZED, [DOUBT_UNWRITTEN_SHARED] = SHOAL_UNINITIALIZED,
        [DOUBT_SHIFT] = SHOAL_UNDEFINED_SHIFT,           [DOUBT_MATRIX_ADDRESS] = SHOAL_DIVERGENT_MATRIX,
        [DOUBT_IDLE_LANE] = SHOAL_UNDEFINED_SHUFFLE,     [DOUBT_ABSENT_LANE] = SHOAL_UNDEFINED_SHUFFLE};
    const Engine *e = use.engine;
    const Module *module = e->checker->module;
    Findings *findings = e->checker->findings;
    const Origin *origin = &e->checker->doubts->origins.items[doubt.origin];
    uint32_t imm = origin->inst->imm;
    const char *name = origin->kind == DOUBT_UNWRITTEN_SHARED
                           ? memory_name(&module->compute.memories.items[ACCESS_MEMORY(imm)])
                       : origin->inst->op == OP_doubt ? module->names.items[DOUBT_NAME(imm)]
                                                      : "";
    /* A variable's origin is its declaration, which is not where it went wrong. */
    const Inst *blamed = origin->kind == DOUBT_UNWRITTEN_PRIVATE ? use.inst : origin->inst;
    Finding found = {kinds[origin->kind], place_of(e, blamed), place_of(e, use.inst), name,
                     .cause = origin->kind + 1};
    Finding *finding = findings_note(findings, found);
    if (!finding)
        return;
    const char *message = describe_origin(e, origin, doubt, name);
    if (origin->kind != DOUBT_MATRIX_ADDRESS)
        message = arena_format(findings->arena, "%s, and the undefined value %s%s", message, use.how,
                               blamed == use.inst ? "" : describe_line(e, found.other_place, found.place));
    findings_describe(findings, finding,
                      arena_format(findings->arena, "%s (%s)", message, describe_own_group(e)));
}

static void report(Use use, Doubt doubt)
{
    const Origin *origins = use.engine->checker->doubts->origins.items;
    report_origin(use, doubt);
    for (const Origin *origin = &origins[doubt.origin]; origin->copied; origin = &origins[origin->copied])
        report(use, origin->other);
}

/* `is_done` may be NULL. */
static void check_use(const Engine *e, Value at, uint32_t index, uint32_t bits, const char *how,
                      const uint32_t *is_done, const Lanes *active)
{
    Row used = operand_shadow(e, at, index);
    if (*used.doubted)
        FOR_EACH_LANE (lane, e, active)
            if (used.lanes[lane].bits & bits && (!is_done || is_done[lane]))
                report((Use){e, ir_inst(e->function, at), how}, used.lanes[lane]);
}

static void check_address(const Engine *e, Value at, const Lanes *active)
{
    check_use(e, at, 0, UINT32_MAX, "makes an address", NULL, active);
}

/* Branches */

/* The `end` where the two ways of an `if` meet again; 0 if they do more than compute values. */
static Value end_of_choice(const Function *function, Value branch)
{
    Value opener = branch;
    for (Value at = branch + 1; at <= ir_inst(function, opener)->imm; at++) {
        const Inst *inst = ir_inst(function, at);
        if (inst->op == OP_exit && inst->imm < opener)
            opener = inst->imm;
        if ((op_has(inst->op, WRITES | SUBGROUP_OP) && inst->op != OP_bounds) || inst->op == OP_call ||
            (inst->op == OP_end && ir_inst(function, inst->imm)->op == OP_loop))
            return 0;
    }
    return ir_inst(function, opener)->imm;
}

/* `x == 0 ? 0 : 1 / x` is a select, however it is spelled. The doubt waits in the row of the `end`. */
void doubts_decide(const Engine *e, Value at, const Lanes *active)
{
    Row condition = operand_shadow(e, at, 0);
    Value meeting = *condition.doubted ? end_of_choice(e->function, at) : 0;
    if (!meeting) {
        check_use(e, at, 0, 1, "decides a branch", NULL, active);
        return;
    }
    Row waiting = shadow_of(e, row(e, meeting));
    FOR_EACH_LANE (lane, e, active)
        put(waiting, lane, both(e, waiting.lanes[lane], condition.lanes[lane]));
}

static void follow_region(const Engine *e, Value at, const Lanes *active)
{
    Value meeting = ir_inst(e->function, at)->imm;
    Row waiting = shadow_of(e, row(e, meeting));
    if (!*waiting.doubted)
        return;
    for (Value value = meeting + 1; value <= meeting + ir_result_count(e->function, meeting); value++) {
        Row result = shadow_of(e, row(e, value));
        FOR_EACH_LANE (lane, e, active)
            put(result, lane,
                both(e, result.lanes[lane],
                     with_bits(waiting.lanes[lane], all_bits(ir_inst(e->function, value)))));
    }
    cleared_shadow(e, meeting);
}

/* Arithmetic */

/* A carry spoils every higher bit. */
static uint32_t and_higher(uint32_t bits)
{
    return bits | (0 - bits);
}

/* A zero makes an integer product certain, but not a float one: the other factor may be a NaN. */
static Doubt after_op(const Engine *e, const Inst *inst, const Doubt *in, const uint32_t *x)
{
    uint32_t all = all_bits(inst), a = in[0].bits, b = in[1].bits, bits = all;
    switch (inst->op) {
    case OP_select:
        if (a && (x[1] != x[2] || b || in[2].bits))
            return with_bits(both(e, in[0], in[x[0] ? 1 : 2]), all);
        return in[x[0] ? 1 : 2];
    case OP_and:
    case OP_iand: bits = (a & b) | (a & x[1]) | (b & x[0]); break;
    case OP_or:
    case OP_ior: bits = (a & b) | (a & ~x[1]) | (b & ~x[0]); break;
    case OP_ixor:
    case OP_asint:
    case OP_asfloat: bits = a | b; break;
    case OP_shl:
    case OP_sshr:
    case OP_ushr: bits = b ? all : ir_eval(inst->op, a, x[1], 0); break;
    case OP_iadd:
    case OP_isub: bits = and_higher(a | b); break;
    case OP_imul: bits = (!a && !x[0]) || (!b && !x[1]) ? 0 : and_higher(a | b); break;
    case OP_ieq: bits = !((x[0] ^ x[1]) & ~(a | b)); break;
    case OP_tohalf: bits = UINT16_MAX; break;
    case OP_fromhalf: bits = a & UINT16_MAX ? all : 0; break;
    default: break;
    }
    return bits ? with_bits(both(e, both(e, in[0], in[1]), in[2]), bits) : (Doubt){0};
}

static void follow_arithmetic(const Engine *e, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(e->function, at);
    Row result = cleared_shadow(e, at);
    if (!has_doubtful_operand(e, at))
        return;
    const Doubt *shadows[3] = {0};
    for (uint32_t i = 0; i < inst->operand_count; i++)
        shadows[i] = operand_shadow(e, at, i).lanes;
    FOR_EACH_LANE (lane, e, active) {
        Doubt in[3] = {0};
        uint32_t x[3] = {0};
        for (uint32_t i = 0; i < inst->operand_count; i++)
            in[i] = shadows[i][lane];
        if (!(in[0].bits | in[1].bits | in[2].bits))
            continue;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            x[i] = operand(e, at, i)[lane];
        put(result, lane, after_op(e, inst, in, x));
    }
}

static void follow_wide(const Engine *e, Value at, const Lanes *active)
{
    for (Value value = at + 1; value <= at + ir_result_count(e->function, at); value++) {
        Row result = cleared_shadow(e, value);
        if (!has_doubtful_operand(e, at))
            continue;
        FOR_EACH_LANE (lane, e, active) {
            Doubt doubt = {0};
            for (uint32_t i = 0; i < ir_inst(e->function, at)->operand_count; i++)
                doubt = both(e, doubt, operand_shadow(e, at, i).lanes[lane]);
            put(result, lane, with_bits(doubt, all_bits(ir_inst(e->function, value))));
        }
    }
}

static void follow_doubt(const Engine *e, Value at, const Lanes *active)
{
    const uint32_t *is_undefined = operand(e, at, 1), *details = operand(e, at, 2);
    DoubtKind kind = DOUBT_KIND(ir_inst(e->function, at)->imm);
    Row result = cleared_shadow(e, at);
    doubts_copy(e, row(e, at), operand(e, at, 0), active);
    FOR_EACH_LANE (lane, e, active)
        if (is_undefined[lane])
            put(result, lane, new_doubt(e, at, kind, lane, details[lane]));
}

/* Between lanes */

static void follow_shuffle(const Engine *e, Value at, const Lanes *active)
{
    uint32_t size = e->checker->module->compute.subgroup_size, kind = ir_inst(e->function, at)->imm;
    Row result = cleared_shadow(e, at), given = operand_shadow(e, at, 0), asked = operand_shadow(e, at, 1);
    const uint32_t *operands = operand(e, at, 1);
    FOR_EACH_LANE (lane, e, active) {
        uint32_t source = shuffle_asks_for(kind, lane & (size - 1), operands[lane]);
        uint32_t invocation = (lane & ~(size - 1)) + source;
        Doubt doubt = asked.lanes[lane].bits ? with_bits(asked.lanes[lane], UINT32_MAX)
                      : source >= size || invocation >= e->lanes
                          ? new_doubt(e, at, DOUBT_ABSENT_LANE, lane, source)
                      : !lanes_have(active, invocation) ? new_doubt(e, at, DOUBT_IDLE_LANE, lane, source)
                                                        : given.lanes[invocation];
        put(result, lane, doubt);
    }
}

/* A ballot, a reduction or a scan. */
static void follow_gathering(const Engine *e, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(e->function, at);
    bool is_ballot = inst->op == OP_ballot;
    uint32_t size = is_ballot ? e->checker->module->compute.subgroup_size : REDUCE_CLUSTER(inst->imm);
    ReduceKind kind = is_ballot ? REDUCE_TOTAL : REDUCE_KIND(inst->imm);
    Row result = cleared_shadow(e, at), given = operand_shadow(e, at, 0);
    for (uint32_t first = 0; *given.doubted && first < e->lanes; first += size) {
        uint32_t end = first + size < e->lanes ? first + size : e->lanes;
        Doubt so_far = {0};
        for (uint32_t lane = first; lane < end; lane++) {
            uint32_t bit = (lane - first) / 32 == inst->imm ? 1U << (lane - first) % 32 : 0;
            Doubt before = so_far;
            if (lanes_have(active, lane))
                so_far = both(e, so_far, with_bits(given.lanes[lane], is_ballot ? bit : UINT32_MAX));
            put(result, lane, kind == REDUCE_EXCLUSIVE ? before : so_far);
        }
        for (uint32_t lane = first; kind == REDUCE_TOTAL && lane < end; lane++)
            put(result, lane, so_far);
    }
}

/* Memory */

static void follow_variable(const Engine *e, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(e->function, at);
    Row result = cleared_shadow(e, at), first = shadow_of(e, variable_row(e, inst->imm));
    size_t size = e->checker->module->variables.items[inst->imm].size;
    for (size_t i = 0; inst->op == OP_clear && i < size; i++)
        doubts_copy(e, variable_row(e, inst->imm) + i * e->width, row(e, at), active);
    if (inst->op == OP_clear)
        return;
    check_address(e, at, active);
    const uint32_t *indices = operand(e, at, 0), *stores = inst->op == OP_store ? operand(e, at, 2) : NULL;
    Row stored = stores ? operand_shadow(e, at, 1) : result;
    FOR_EACH_LANE (lane, e, active) {
        if ((stores && !stores[lane]) || !(first.doubted[indices[lane]] || (stores && *stored.doubted)))
            continue;
        Row element = {first.lanes + (size_t)indices[lane] * e->width, first.doubted + indices[lane]};
        put(stores ? element : result, lane, (stores ? stored : element).lanes[lane]);
    }
}

static Doubt read_shared(const Engine *e, Value at, const SharedDoubts *shared, uint32_t lane)
{
    uint32_t address = operand(e, at, 0)[lane], bytes = ACCESS_BYTES(ir_inst(e->function, at)->imm);
    Doubt doubt = {0};
    for (uint32_t byte = 0; byte < bytes; byte += 1U << shared->unit_shift) {
        Doubt held = shared->units[(address + byte) >> shared->unit_shift];
        uint32_t bits = held.bits << 8 * (byte % 4);
        if (bits && !held.origin)
            held = new_doubt(e, at, DOUBT_UNWRITTEN_SHARED, lane, address + byte);
        doubt = both(e, doubt, with_bits(held, bits));
    }
    return doubt;
}

static void write_shared(SharedDoubts *shared, uint32_t address, uint32_t bytes, Doubt doubt)
{
    for (uint32_t byte = 0, step = 1U << shared->unit_shift; byte < bytes; byte += step) {
        Doubt *held = &shared->units[(address + byte) >> shared->unit_shift];
        shared->doubted -= held->bits != 0;
        *held = with_bits(doubt, doubt.bits >> 8 * (byte % 4) & bits_of_bytes(step));
        shared->doubted += held->bits != 0;
    }
}

/* What an atomic leaves in memory. */
static Doubt after_atomic(const Engine *e, Value at, uint32_t lane, Doubt old, Doubt given)
{
    const Inst *inst = ir_inst(e->function, at);
    uint32_t how = ACCESS_HOW(inst->imm);
    if (how == ATOMIC_EXCHANGE || ACCESS_FORM(inst->imm) == FORM_ATOMIC_LOAD)
        return how == ATOMIC_EXCHANGE ? given : old;
    if (how == ATOMIC_COMPARE)
        return with_bits(both(e, both(e, old, given), operand_shadow(e, at, 2).lanes[lane]), UINT32_MAX);
    return after_op(e, &(Inst){.op = (uint8_t)how, .type = inst->type}, (Doubt[3]){old, given},
                    (uint32_t[3]){row(e, at)[lane], operand(e, at, 1)[lane]});
}

static void follow_access(const Engine *e, Value at, const Lanes *active)
{
    const Inst *inst = ir_inst(e->function, at);
    SharedDoubts *shared = &e->checker->doubts->memories[ACCESS_MEMORY(inst->imm)];
    Row result = cleared_shadow(e, at);
    if (!shared->doubted && !has_doubtful_operand(e, at))
        return;
    const uint32_t *addresses = operand(e, at, 0), *is_inside = operand(e, at, inst->operand_count - 1);
    uint32_t bytes = ACCESS_BYTES(inst->imm);
    bool writes = op_has(inst->op, WRITES);
    check_address(e, at, active);
    if (!shared->units) {
        for (uint32_t i = 1;
             i + 1 < inst->operand_count && (i == 1 || ACCESS_HOW(inst->imm) == ATOMIC_COMPARE); i++)
            check_use(e, at, i, bits_of_bytes(bytes), "is stored", is_inside, active);
        return;
    }
    const Doubt *given = writes ? operand_shadow(e, at, 1).lanes : NULL;
    FOR_EACH_LANE (lane, e, active) {
        if (!is_inside[lane])
            continue;
        bool is_whole_unit = bytes == 1U << shared->unit_shift;
        if (!writes && is_whole_unit && !shared->units[addresses[lane] >> shared->unit_shift].bits)
            continue;
        Doubt old = inst->op == OP_write ? (Doubt){0} : read_shared(e, at, shared, lane);
        put(result, lane, old);
        if (writes)
            write_shared(shared, addresses[lane], bytes,
                         inst->op == OP_write ? given[lane] : after_atomic(e, at, lane, old, given[lane]));
    }
}

void doubts_follow(const Engine *e, Value at, const Lanes *active)
{
    Op op = ir_inst(e->function, at)->op;
    if (op_has(op, BASIC))
        follow_arithmetic(e, at, active);
    else if (op_has(op, ACCESSES_MEMORY))
        follow_access(e, at, active);
    else if (op_has(op, PRIVATE_MEMORY))
        follow_variable(e, at, active);
    else if (op_has(op, OPENS))
        follow_region(e, at, active);
    else if (op == OP_doubt)
        follow_doubt(e, at, active);
    else if (op == OP_wide)
        follow_wide(e, at, active);
    else if (op == OP_shuffle)
        follow_shuffle(e, at, active);
    else if (op_has(op, SUBGROUP_OP))
        follow_gathering(e, at, active);
    else if (op == OP_uniform || op == OP_table || op == OP_word)
        check_address(e, at, active);
}
