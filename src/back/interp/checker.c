/* Two accesses to a byte race when different invocations make them, one writes, they are not both atomic, and
 * no barrier that both invocations take part in lies between. Locks and tickets are made of exchanges, which
 * here include compare-and-swaps and any atomic after a memory barrier. One of those by the earlier
 * invocation, and then one by the later, also orders them. */
#include "back/interp/interp.h"

typedef enum { READS, STORES, UPDATES, SWAPS, ACTION_COUNT } Action;

/* The plain read that seeds a compare-and-swap may be stale without harm. */
static bool conflict(Action x, Action y)
{
    return x == STORES || y == STORES || (x == READS && y == UPDATES) || (x == UPDATES && y == READS);
}

typedef struct {
    uint64_t time; /* 0 for never */
    uint32_t place, invocation;
} Access;

/* For each action, the latest access and two earlier ones that may race where that one does not: by another
 * invocation, and from another subgroup. */
enum { LATEST, OTHER_INVOCATION, OTHER_SUBGROUP, KEPT };

typedef struct {
    Access accesses[ACTION_COUNT][KEPT];
} History;

/* An invocation's exchanges since the last barrier. Only the first after an access can release it. */
typedef struct {
    LIST(uint64_t) releases;
    uint64_t latest;
    uint64_t fence; /* the time of a memory barrier that no access to shared memory has followed, or 0 */
    bool has_unreleased;
} Exchanges;

struct GroupChecker {
    const Module *module;
    const GroupInputs *inputs;
    Arena *arena;
    History **histories; /* by memory and unit; NULL for what is not checked */
    uint32_t *units;     /* by memory: the bytes of its smallest access */
    uint64_t now, group_barrier, subgroup_barriers[MAX_GROUP_SIZE];
    Exchanges exchanges[MAX_GROUP_SIZE]; /* by invocation, as are the subgroups' barriers */
    LIST(Finding) findings;
};

GroupChecker *checker_create(const Module *module, Arena *arena)
{
    uint32_t count = module->compute.memories.count;
    GroupChecker *checker = arena_new(arena, GroupChecker);
    checker->module = module;
    checker->arena = arena;
    checker->histories = (History **)arena_array(arena, void *, count);
    checker->units = arena_array(arena, uint32_t, count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (const Inst *inst = function->insts.items; inst < function->insts.items + function->insts.count;
             inst++) {
            if (inst->op != OP_read && inst->op != OP_write && inst->op != OP_atomic)
                continue;
            uint32_t *unit = &checker->units[ACCESS_MEMORY(inst->imm)];
            *unit = *unit && *unit < ACCESS_BYTES(inst->imm) ? *unit : ACCESS_BYTES(inst->imm);
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const Memory *memory = &module->compute.memories.items[i];
        if (memory->kind == MEMORY_SHARED && checker->units[i] && !memory->is_internal)
            checker->histories[i] = arena_array(arena, History, memory->size / checker->units[i] + 1);
    }
    return checker;
}

const Finding *checker_findings(const GroupChecker *checker, uint32_t *count)
{
    *count = checker->findings.count;
    return checker->findings.items;
}

void checker_start_group(GroupChecker *checker, const GroupInputs *inputs)
{
    checker->inputs = inputs;
    checker->group_barrier = ++checker->now;
}

static bool is_same_line(const GroupChecker *checker, uint32_t first, uint32_t second)
{
    SourcePlace x = source_place(&checker->module->source, first),
                y = source_place(&checker->module->source, second);
    return x.file == y.file && x.line == y.line;
}

/* Returns the finding if it is a new one, which then needs its message. */
static Finding *note(GroupChecker *checker, Finding found)
{
    for (uint32_t i = 0; i < checker->findings.count; i++) {
        Finding *known = &checker->findings.items[i];
        bool is_same = (is_same_line(checker, known->place, found.place) &&
                        is_same_line(checker, known->other_place, found.other_place)) ||
                       (is_same_line(checker, known->place, found.other_place) &&
                        is_same_line(checker, known->other_place, found.place));
        if (known->kind == found.kind && is_same && strcmp(known->subject, found.subject) == 0) {
            known->count++;
            return NULL;
        }
    }
    found.count = 1;
    list_push(checker->arena, &checker->findings, found);
    return &checker->findings.items[checker->findings.count - 1];
}

static const char *describe_group(const GroupChecker *checker)
{
    const uint32_t *group = checker->inputs->builtins + BUILTIN_GROUP;
    return arena_format(checker->arena, "group %u,%u,%u", group[0], group[1], group[2]);
}

static const char *describe_invocation(const GroupChecker *checker, uint32_t index)
{
    const uint32_t *size = checker->module->compute.group_size;
    if (size[1] * size[2] == 1)
        return arena_format(checker->arena, "invocation %u", index);
    return arena_format(checker->arena, "invocation %u,%u,%u", index % size[0], index / size[0] % size[1],
                        index / size[0] / size[1]);
}

void checker_out_of_range(GroupChecker *checker, const Inst *inst, uint32_t invocation, uint32_t index,
                          uint32_t length)
{
    const char *name = checker->module->names.items[inst->imm];
    Finding *finding = note(checker, (Finding){FINDING_OUT_OF_RANGE, inst->place, .subject = name});
    if (finding)
        finding->message =
            arena_format(checker->arena, "index %d is out of range: '%s' has %u element%s (%s of %s)",
                         (int32_t)index, name, length, length == 1 ? "" : "s",
                         describe_invocation(checker, invocation), describe_group(checker));
}

void checker_barrier(GroupChecker *checker, const Inst *inst, const uint64_t *lanes, uint32_t count)
{
    uint32_t invocations = compute_invocations(&checker->module->compute), absent = 0;
    checker->now++;
    for (uint32_t lane = invocations; lane-- > 0;) {
        if (!(lanes[lane / 64] >> lane % 64 & 1))
            absent = lane;
        else if (inst->imm == BARRIER_MEMORY)
            checker->exchanges[lane].fence = checker->now;
        else
            checker->subgroup_barriers[lane] = checker->now;
    }
    if (inst->imm != BARRIER_GROUP)
        return;
    checker->group_barrier = checker->now;
    Finding *finding = count < invocations
                           ? note(checker, (Finding){FINDING_DIVERGENT_BARRIER, inst->place, .subject = ""})
                           : NULL;
    if (finding)
        finding->message =
            arena_format(checker->arena,
                         "barrier in divergent control flow: only %u of the %u invocations of %s reach it, "
                         "and %s does not",
                         count, invocations, describe_group(checker), describe_invocation(checker, absent));
}

static bool share_subgroup(const GroupChecker *checker, uint32_t x, uint32_t y)
{
    return x / checker->module->compute.subgroup_size == y / checker->module->compute.subgroup_size;
}

static bool is_handed_over(const GroupChecker *checker, Access earlier, uint32_t invocation)
{
    const Exchanges *giver = &checker->exchanges[earlier.invocation];
    for (uint32_t i = giver->releases.count; i > 0 && giver->releases.items[i - 1] > earlier.time; i--)
        if (giver->releases.items[i - 1] < checker->exchanges[invocation].latest)
            return true;
    return false;
}

static void note_exchange(GroupChecker *checker, Exchanges *own)
{
    if (own->latest < checker->group_barrier)
        own->releases.count = 0;
    own->latest = ++checker->now;
    if (own->has_unreleased)
        list_push(checker->arena, &own->releases, own->latest);
    own->has_unreleased = false;
}

static bool comes_before(const GroupChecker *checker, Access earlier, uint32_t invocation)
{
    if (earlier.time < checker->group_barrier || earlier.invocation == invocation)
        return true;
    if (share_subgroup(checker, earlier.invocation, invocation) &&
        earlier.time < checker->subgroup_barriers[invocation] &&
        earlier.time < checker->subgroup_barriers[earlier.invocation])
        return true;
    return is_handed_over(checker, earlier, invocation);
}

static void report_race(GroupChecker *checker, const Inst *inst, uint32_t address, const Access pair[2],
                        const Action actions[2])
{
    static const char *const present[] = {"reads", "writes", "atomically updates", "atomically updates"};
    const char *name = checker->module->compute.memories.items[ACCESS_MEMORY(inst->imm)].name;
    Finding *finding = note(checker, (Finding){FINDING_RACE, pair[0].place, pair[1].place, .subject = name});
    if (!finding)
        return;
    uint32_t line = source_place(&checker->module->source, pair[1].place).line;
    finding->message =
        arena_format(checker->arena,
                     "race on shared '%s': %s %s byte %u, which %s %s%s, with no barrier between them (%s)",
                     name, describe_invocation(checker, pair[0].invocation), present[actions[0]], address,
                     describe_invocation(checker, pair[1].invocation), present[actions[1]],
                     line ? arena_format(checker->arena, " on line %u", line) : "", describe_group(checker));
}

static void check_unit(GroupChecker *checker, const Inst *inst, History *history, Access access,
                       uint32_t address)
{
    Action action = inst->op == OP_write                      ? STORES
                    : inst->op != OP_atomic                   ? READS
                    : ACCESS_HOW(inst->imm) == ATOMIC_COMPARE ? SWAPS
                                                              : UPDATES;
    for (Action other = 0; other < ACTION_COUNT; other++) {
        for (uint32_t i = 0; i < KEPT && conflict(action, other); i++) {
            Access earlier = history->accesses[other][i];
            if (comes_before(checker, earlier, access.invocation))
                continue;
            report_race(checker, inst, address, (Access[]){access, earlier}, (Action[]){action, other});
            break;
        }
    }
    Access *kept = history->accesses[action];
    if (kept[LATEST].invocation != access.invocation)
        kept[OTHER_INVOCATION] = kept[LATEST];
    if (!share_subgroup(checker, kept[LATEST].invocation, access.invocation))
        kept[OTHER_SUBGROUP] = kept[LATEST];
    kept[LATEST] = access;
}

void checker_access(GroupChecker *checker, const Inst *inst, uint32_t invocation, uint32_t address)
{
    uint32_t memory = ACCESS_MEMORY(inst->imm), unit = checker->units[memory];
    Exchanges *own = &checker->exchanges[invocation];
    bool is_atomic = inst->op == OP_atomic;
    if (is_atomic && (ACCESS_HOW(inst->imm) >= ATOMIC_EXCHANGE || own->fence > checker->group_barrier)) {
        note_exchange(checker, own);
    } else if (checker->histories[memory]) {
        own->has_unreleased = true;
        own->fence = 0;
    }
    Access access = {checker->now, inst->place, invocation};
    for (uint32_t byte = 0; checker->histories[memory] && byte < ACCESS_BYTES(inst->imm); byte += unit)
        check_unit(checker, inst, &checker->histories[memory][(address + byte) / unit], access,
                   address + byte);
}
