/* Chooses what runs in each step. A step can hold one operation of the MAU and one of the ALU, so in `a*b
 * + floor(c)` the product and the floor may share one, and the sum follows in the next. Of the operations
 * whose inputs are ready, the earliest pair that the ports allow is issued, step after step ("list
 * scheduling"). Only a window that slides over the source order is looked at, which keeps down the
 * "pressure": the number of values that are alive in registers.
 *
 * An operation whose inputs can never meet, such as two that are stuck in one bank, is "repaired" with a
 * copy of one. As the pressure rises, the values whose next use is furthest off are "spilled": moved to an
 * LM, from where they are read directly. */
#include "back/mncore/compiler/schedule.h"

enum {
    WINDOW = 256,                  /* operations, from the oldest that is not scheduled */
    CANDIDATES = 6,                /* for each unit */
    SCANNED = 24,                  /* ready operations looked at to find those */
    SPILLING_PRESSURE = 36,        /* values beyond the window start to go, */
    CROWDED_PRESSURE = 54,         /* the window closes, */
    URGENT_PRESSURE = 59,          /* any value may go, */
    FULL_PRESSURE = GRF_SLOTS - 2, /* and no more are made */
    CROWDED_WINDOW = 8,
    LM_IMBALANCE = 8,      /* LM1 is read less, so it takes the first spills */
    INSISTING_REPAIRS = 2, /* an operation that has had this many copies goes first, */
    LONELY_REPAIRS = 4     /* and after this many they are made alone, so that they can go to any bank */
};

typedef struct {
    int64_t priority;               /* lowest first: the source order, except for what is urgent */
    uint32_t waiting;               /* inputs that are not yet scheduled */
    uint32_t first_user, last_user; /* in `users`; a copy shares its original's */
    uint32_t repairs;
} Task;

typedef struct {
    Schedule *schedule;
    Arena arena;
    LIST(Task) tasks;
    uint32_t *users;
    LIST(uint32_t) ready[2];
    uint32_t originals, oldest, admitted;
    uint32_t live[GRF_SLOTS + 2], live_count; /* the values that may be in a GRF */
    uint32_t pending_spill, spilled[2];
} Scheduler;

static Node *node_at(const Scheduler *s, uint32_t node)
{
    return &s->schedule->tile->nodes.items[node];
}

static Placement *placement(const Scheduler *s, uint32_t node)
{
    return &s->schedule->placements.items[node];
}

static Task *task(const Scheduler *s, uint32_t node)
{
    return &s->tasks.items[node];
}

static bool is_scheduled(const Scheduler *s, uint32_t node)
{
    return placement(s, node)->step != UNSCHEDULED;
}

static VsmUnit unit_of(const Node *node)
{
    return node_has(node, ON_MAU) ? UNIT_MAU : UNIT_ALU;
}

/* The inputs, and the node that an `imm` is delayed by. */
static uint32_t dependence_count(const Node *node)
{
    return node->op == NODE_imm ? node->inputs[0] != 0 : node_infos[node->op].inputs;
}

/* Preparing */

static void link_users(Scheduler *s)
{
    uint32_t total = 0;
    for (uint32_t at = 1; at < s->originals; at++)
        for (uint32_t i = 0; i < dependence_count(node_at(s, at)); i++)
            task(s, node_at(s, at)->inputs[i])->first_user++;
    for (uint32_t at = 1; at < s->originals; at++) {
        total += task(s, at)->first_user;
        *task(s, at) = (Task){.priority = at, .first_user = total, .last_user = total};
    }
    s->users = arena_array(&s->arena, uint32_t, total + 1);
    for (uint32_t at = s->originals; at-- > 1;)
        for (uint32_t i = 0; i < dependence_count(node_at(s, at)); i++) {
            uint32_t input = node_at(s, at)->inputs[i];
            s->users[--task(s, input)->first_user] = at;
            placement(s, input)->uses += node_at(s, at)->op != NODE_imm;
            task(s, at)->waiting += !is_scheduled(s, input);
        }
}

static void prepare(Scheduler *s)
{
    Schedule *schedule = s->schedule;
    uint32_t room = s->originals + s->originals / 4;
    schedule->placements.items = arena_array(&schedule->arena, Placement, room);
    s->tasks.items = arena_array(&s->arena, Task, room);
    schedule->placements.count = s->tasks.count = s->originals;
    schedule->placements.capacity = s->tasks.capacity = room;
    for (uint32_t at = 1; at < s->originals; at++)
        if (node_has(node_at(s, at), RESIDENT))
            placement(s, at)->readable = 1 << AT_LM0 | 1 << AT_LM1;
        else
            placement(s, at)->step = UNSCHEDULED;
    link_users(s);
    for (uint32_t step = 0; step < FIRST_STEP; step++)
        list_push(&schedule->arena, &schedule->steps, (Step){0});
}

/* The ready lists */

static void make_ready(Scheduler *s, uint32_t node)
{
    VsmUnit unit = unit_of(node_at(s, node));
    uint32_t at = s->ready[unit].count;
    list_push(&s->arena, &s->ready[unit], node);
    uint32_t *items = s->ready[unit].items;
    for (; at && task(s, items[at - 1])->priority > task(s, node)->priority; at--)
        items[at] = items[at - 1];
    items[at] = node;
}

static void remove_item(uint32_t *items, uint32_t *count, uint32_t item)
{
    for (uint32_t at = 0; at < *count; at++)
        if (items[at] == item) {
            memmove(items + at, items + at + 1, (--*count - at) * sizeof *items);
            return;
        }
}

static void make_unready(Scheduler *s, uint32_t node)
{
    VsmUnit unit = unit_of(node_at(s, node));
    remove_item(s->ready[unit].items, &s->ready[unit].count, node);
}

static void slide_window(Scheduler *s)
{
    while (s->oldest < s->originals && is_scheduled(s, s->oldest))
        s->oldest++;
    for (; s->admitted < s->originals && s->admitted < s->oldest + WINDOW; s->admitted++)
        if (!is_scheduled(s, s->admitted) && !task(s, s->admitted)->waiting)
            make_ready(s, s->admitted);
}

/* Copies and spills */

static uint32_t add_copy(Scheduler *s, Node copy, Task plan)
{
    Tile *tile = s->schedule->tile;
    list_push(&tile->arena, &tile->nodes, copy);
    list_push(&s->schedule->arena, &s->schedule->placements, (Placement){.step = UNSCHEDULED});
    list_push(&s->arena, &s->tasks, plan);
    placement(s, copy.inputs[0])->uses += node_infos[copy.op].inputs;
    make_ready(s, tile->nodes.count - 1);
    return tile->nodes.count - 1;
}

static uint32_t count_inputs(const Node *node, uint32_t input)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < dependence_count(node); i++)
        count += node->inputs[i] == input;
    return count;
}

static void redirect(Scheduler *s, uint32_t *input, uint32_t copy)
{
    placement(s, *input)->uses--;
    placement(s, copy)->uses++;
    *input = copy;
}

static void repair(Scheduler *s, uint32_t user)
{
    uint32_t blamed = ports_blame(s->schedule, user), original = node_at(s, user)->inputs[blamed];
    bool is_masked = node_has(node_at(s, user), MASKED), is_mask = is_masked && blamed == 0;
    make_unready(s, user);
    if (++task(s, user)->repairs >= INSISTING_REPAIRS)
        task(s, user)->priority = INT64_MIN / 2 + user;
    Node node = {is_mask ? NODE_test : NODE_copy,
                 0,
                 {original, is_mask ? original : 0},
                 user,
                 node_at(s, user)->place};
    uint32_t copy =
        add_copy(s, node, (Task){.priority = task(s, user)->priority, .repairs = task(s, user)->repairs});
    for (uint32_t i = 0; i < node_infos[node_at(s, user)->op].inputs; i++)
        if (is_masked ? i == blamed : node_at(s, user)->inputs[i] == original)
            redirect(s, &node_at(s, user)->inputs[i], copy);
    task(s, user)->waiting = 1;
}

/* 0 for a value that a copy waits for, and for such a copy. */
static uint32_t next_user(const Scheduler *s, uint32_t node)
{
    Task *t = task(s, node);
    for (; t->first_user < t->last_user; t->first_user++) {
        uint32_t user = s->users[t->first_user];
        if (!is_scheduled(s, user) && node_at(s, user)->op != NODE_imm)
            return count_inputs(node_at(s, user), node) ? user : 0;
    }
    return 0;
}

static void relieve_pressure(Scheduler *s)
{
    if (s->live_count < SPILLING_PRESSURE || s->pending_spill)
        return;
    uint32_t victim = 0, furthest = 0;
    for (uint32_t i = 0; i < s->live_count; i++) {
        uint32_t user = next_user(s, s->live[i]);
        if (user > furthest) {
            victim = s->live[i];
            furthest = user;
        }
    }
    if (!victim || (furthest < s->admitted + WINDOW && s->live_count < URGENT_PRESSURE))
        return;
    VsmPlace bank = s->spilled[0] + LM_IMBALANCE < s->spilled[1] ? AT_LM0 : AT_LM1;
    if (ports_spill_in_place(s->schedule, victim, bank)) {
        s->spilled[bank - AT_LM0]++;
        remove_item(s->live, &s->live_count, victim);
        return;
    }
    Task plan = {INT64_MIN, 0, task(s, victim)->first_user, task(s, victim)->last_user, 0};
    s->pending_spill = add_copy(s, (Node){NODE_spill, 0, {victim}, bank, node_at(s, victim)->place}, plan);
}

static void finish_spill(Scheduler *s, uint32_t spill)
{
    uint32_t victim = node_at(s, spill)->inputs[0];
    for (uint32_t at = task(s, spill)->first_user; at < task(s, spill)->last_user; at++) {
        Node *user = node_at(s, s->users[at]);
        for (uint32_t i = 0; !is_scheduled(s, s->users[at]) && i < node_infos[user->op].inputs; i++)
            if (user->inputs[i] == victim)
                redirect(s, &user->inputs[i], spill);
    }
    Placement *value = placement(s, spill);
    value->is_spilled = true;
    value->written = value->readable = value->uses ? 1U << node_at(s, spill)->bits : 0;
    s->spilled[node_at(s, spill)->bits - AT_LM0] += value->uses != 0;
    s->pending_spill = 0;
}

/* Issuing */

static void release(Scheduler *s, uint32_t user)
{
    if (!--task(s, user)->waiting && user < s->admitted)
        make_ready(s, user);
}

static void retire_inputs(Scheduler *s, const Node *node)
{
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
        Placement *input = placement(s, node->inputs[i]);
        if (--input->uses)
            continue;
        remove_item(s->live, &s->live_count, node->inputs[i]);
        if (input->is_spilled)
            s->spilled[input->readable >> AT_LM1 & 1]--;
    }
}

static void issue(Scheduler *s, uint32_t at)
{
    Schedule *schedule = s->schedule;
    const Node *node = node_at(s, at);
    Placement *value = placement(s, at);
    value->step = schedule->steps.count - 1;
    schedule->steps.items[value->step].nodes[unit_of(node)] = at;
    make_unready(s, at);
    if (node->op == NODE_select)
        value->written = value->readable = 1U << value->sources[2];
    if (node->op == NODE_spill)
        finish_spill(s, at);
    else if (at >= s->originals)
        release(s, node->bits);
    retire_inputs(s, node);
    if (value->uses && !value->is_spilled)
        s->live[s->live_count++] = at;
    for (uint32_t i = task(s, at)->first_user; at < s->originals && i < task(s, at)->last_user; i++)
        release(s, s->users[i]);
}

/* Choosing */

static bool adds_pressure(const Scheduler *s, const Node *node)
{
    for (uint32_t i = 0; i < node_infos[node->op].inputs; i++) {
        const Placement *input = placement(s, node->inputs[i]);
        if (input->uses == 1 && !input->is_spilled && !node_has(node_at(s, node->inputs[i]), RESIDENT))
            return false;
    }
    return node->op != NODE_spill && node->op != NODE_output;
}

static bool has_room_for(const Scheduler *s, uint32_t at)
{
    const Node *node = node_at(s, at);
    if (s->live_count < CROWDED_PRESSURE || !adds_pressure(s, node))
        return true;
    return s->live_count <= FULL_PRESSURE &&
           (at < s->originals ? at : node->bits) < s->oldest + CROWDED_WINDOW;
}

typedef struct {
    uint32_t nodes[CANDIDATES], count;
} Candidates;

static bool fits(Scheduler *s, uint32_t first, uint32_t second)
{
    bool ok = ports_assign(s->schedule, first, second, 0);
    ports_undo(s->schedule);
    return ok;
}

/* The best operations that could be issued alone. Those that never could are sent for repair. */
static Candidates find_candidates(Scheduler *s, VsmUnit unit)
{
    Candidates found = {0};
    for (uint32_t i = 0, scanned = 0;
         i < s->ready[unit].count && found.count < CANDIDATES && scanned < SCANNED;) {
        uint32_t node = s->ready[unit].items[i++];
        if (!has_room_for(s, node))
            continue;
        scanned++;
        if (fits(s, node, 0)) {
            found.nodes[found.count++] = node;
        } else if (ports_is_stuck(s->schedule, node)) {
            repair(s, node);
            i = scanned = found.count = 0;
        }
    }
    return found;
}

static void choose(Scheduler *s, uint32_t chosen[2])
{
    Candidates candidates[2];
    candidates[UNIT_MAU] = find_candidates(s, UNIT_MAU);
    candidates[UNIT_ALU] = find_candidates(s, UNIT_ALU);
    uint32_t mau = candidates[UNIT_MAU].nodes[0], alu = candidates[UNIT_ALU].nodes[0];
    VsmUnit leader = !mau || (alu && task(s, alu)->priority < task(s, mau)->priority) ? UNIT_ALU : UNIT_MAU;
    uint32_t best = candidates[leader].nodes[0], repairs = task(s, best)->repairs;
    bool insists = repairs >= INSISTING_REPAIRS || (best && best == s->pending_spill);
    if (insists)
        candidates[leader].count = best >= s->originals && repairs >= LONELY_REPAIRS ? 0 : 1;
    for (uint32_t sum = 0; sum + 1 < candidates[0].count + candidates[1].count; sum++)
        for (uint32_t i = 0; i <= sum && i < candidates[0].count; i++) {
            if (sum - i >= candidates[1].count)
                continue;
            chosen[0] = candidates[0].nodes[i];
            chosen[1] = candidates[1].nodes[sum - i];
            if (ports_assign(s->schedule, chosen[0], chosen[1], 0))
                return;
        }
    chosen[0] = insists || !mau ? best : mau;
    chosen[1] = 0;
    ports_assign(s->schedule, chosen[0], 0, 0);
}

/* No schedule is shorter than the busier unit's work. */
static bool is_surely_too_long(const Tile *tile)
{
    uint32_t work[2] = {0};
    for (uint32_t at = 1; at < tile->nodes.count; at++)
        work[unit_of(&tile->nodes.items[at])] += !node_has(&tile->nodes.items[at], RESIDENT);
    return work[UNIT_MAU] > SHOAL_VSM_MAX_STEPS || work[UNIT_ALU] > SHOAL_VSM_MAX_STEPS;
}

bool schedule_build(Schedule *schedule, Tile *tile, const atomic_int *cancel)
{
    *schedule = (Schedule){.tile = tile};
    if (is_surely_too_long(tile))
        return false;
    Scheduler s = {schedule, .originals = tile->nodes.count, .oldest = 1, .admitted = 1};
    prepare(&s);
    for (slide_window(&s); s.oldest < s.originals; slide_window(&s)) {
        if (schedule->steps.count > SHOAL_VSM_MAX_STEPS || (cancel && atomic_load(cancel)))
            break;
        uint32_t chosen[2];
        list_push(&schedule->arena, &schedule->steps, (Step){0});
        relieve_pressure(&s);
        choose(&s, chosen);
        ports_commit(schedule);
        for (uint32_t i = 0; i < 2 && chosen[i]; i++)
            issue(&s, chosen[i]);
    }
    arena_free(&s.arena);
    return s.oldest == s.originals;
}
