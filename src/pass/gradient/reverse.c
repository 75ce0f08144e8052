/* Reverse-mode differentiation. A value's "adjoint" is how the loss changes with it. For `y = a * b`, a's
 * adjoint gains y's times b. Taking the instructions last first thus carries the adjoints of the results back
 * to the uniforms and the texels, at a few times the cost of the shader, however many of those there are.
 *
 * The reverse of an `if` is an `if` on the same condition. Code that follows a region with a way out, such as
 * `if (hit) break;`, is reversed only where control went on to it. An exit hands the adjoints of its label's
 * results to its operands.
 *
 * Nothing is kept from one "scope" to the next: a function's reverse, and that of a loop's trip, first run
 * the scope's code again. forward.c does that, loops.c keeps what a trip starts from, and rules.c has the
 * ops. */
#include "pass/gradient/sweep.h"

#include <sys/param.h>

/* More sums than this stay in memory, and are collected in a loop. */
enum { MAX_UNROLLED_SUMS = 32 };
enum { MAX_CONE_DEPTH = 3 };

/* Adjoints */

void sweep_add(Sweep *s, Value value, Value term)
{
    if (term && s->is_active[value])
        s->adjoints[value] = s->adjoints[value] ? ir_fadd(s->r.b, s->adjoints[value], term) : term;
}

/* A select between this zero and a value is a mask. */
Value sweep_adjoint(const Sweep *s, Value value)
{
    return s->adjoints[value] ? s->adjoints[value] : ir_float(s->r.b, 0);
}

Numbers sweep_outsiders(const Sweep *s, Value first, Value last)
{
    Arena scratch = {0};
    bool *is_listed = arena_array(&scratch, bool, first);
    Numbers outsiders = {0};
    for (Value at = first; at <= last; at++) {
        for (uint32_t i = 0; i < ir_inst(s->r.from, at)->operand_count; i++) {
            Value operand = ir_operands(s->r.from, at)[i];
            if (operand >= first || !s->is_active[operand] || is_listed[operand])
                continue;
            is_listed[operand] = true;
            list_push(s->r.arena, &outsiders, operand);
        }
    }
    arena_free(&scratch);
    return outsiders;
}

Value *sweep_adjoints(const Sweep *s, Numbers values, uint32_t extra)
{
    Value *adjoints = arena_array(s->r.arena, Value, values.count + extra);
    for (uint32_t i = 0; i < values.count; i++)
        adjoints[i] = sweep_adjoint(s, values.items[i]);
    return adjoints;
}

void sweep_take_adjoints(Sweep *s, Numbers values, Value first)
{
    for (uint32_t i = 0; i < values.count; i++)
        s->adjoints[values.items[i]] = s->r.b->unreachable ? 0 : first + i;
}

uint8_t *float_types(Arena *arena, size_t count)
{
    return memset(arena_array(arena, uint8_t, count), TYPE_F, count);
}

/* Branches. The adjoints of the values from outside are the results of the new `if`. */

typedef struct {
    Numbers outsiders;
    Value *before;
    Value condition, lanes;
} Branch;

static Branch open_branch(Sweep *s, Value condition, Numbers outsiders)
{
    Branch branch = {outsiders, arena_array(s->r.arena, Value, outsiders.count), condition, s->lanes};
    for (uint32_t i = 0; i < outsiders.count; i++)
        branch.before[i] = s->adjoints[outsiders.items[i]];
    s->lanes = ir_and(s->r.b, branch.lanes, condition);
    ir_if(s->r.b, condition);
    return branch;
}

static void turn_branch(Sweep *s, const Branch *branch)
{
    Builder *b = s->r.b;
    ir_else(b, sweep_adjoints(s, branch->outsiders, 0), branch->outsiders.count);
    for (uint32_t i = 0; i < branch->outsiders.count; i++)
        s->adjoints[branch->outsiders.items[i]] = branch->before[i];
    s->lanes = ir_and(b, branch->lanes, ir_not(b, branch->condition));
}

static void close_branch(Sweep *s, const Branch *branch)
{
    uint32_t count = branch->outsiders.count;
    Value first =
        ir_end(s->r.b, sweep_adjoints(s, branch->outsiders, 0), count, float_types(s->r.arena, count), count);
    sweep_take_adjoints(s, branch->outsiders, first);
    s->lanes = branch->lanes;
}

/* Arms */

static void reverse_arm(Sweep *s, Value first, bool runs);

static void reverse_if(Sweep *s, Value at)
{
    Branch branch =
        open_branch(s, rewrite_operand(&s->r, at, 0), sweep_outsiders(s, at, ir_inst(s->r.from, at)->imm));
    reverse_arm(s, at + 1, false);
    turn_branch(s, &branch);
    reverse_arm(s, ir_else_of(s->r.from, at) + 1, false);
    close_branch(s, &branch);
}

/* A function's reverse takes its arguments, the adjoints of its active results, and `lanes`. It returns the
 * adjoints of its active parameters. */
static Numbers active_among(const bool *is_active, Value first, uint32_t count, Arena *arena)
{
    Numbers active = {0};
    for (uint32_t i = 0; i < count; i++)
        if (is_active[first + i])
            list_push(arena, &active, i);
    return active;
}

static Numbers active_params(const Reversal *reversal, uint32_t function)
{
    return active_among(reversal->activity.values[function], 1,
                        ir_param_count(reversal->module->functions.items[function], 0), reversal->arena);
}

static Numbers active_results(const Reversal *reversal, uint32_t index)
{
    const Function *function = reversal->module->functions.items[index];
    Value first = ir_first_return(function);
    return active_among(reversal->activity.values[index], first, function->insts.count - first,
                        reversal->arena);
}

static void reverse_call(Sweep *s, Value at)
{
    Builder *b = s->r.b;
    const Inst *inst = ir_inst(s->r.from, at);
    Numbers params = active_params(s->reversal, inst->imm), results = active_results(s->reversal, inst->imm);
    Value *arguments = rewrite_operands(&s->r, at, results.count + 1);
    uint32_t count = inst->operand_count;
    for (uint32_t i = 0; i < results.count; i++)
        arguments[count++] = sweep_adjoint(s, at + 1 + results.items[i]);
    arguments[count++] = s->lanes;
    snapshots_restore(s, &s->snapshots[at], ir_int(b, 0));
    Value first = ir_emit_with_results(b, OP_call, s->reversal->reversed[inst->imm], arguments, count,
                                       float_types(s->r.arena, params.count), params.count);
    for (uint32_t i = 0; first && i < params.count; i++)
        sweep_add(s, ir_operands(s->r.from, at)[params.items[i]], first + i);
}

static void reverse_inst(Sweep *s, Value at)
{
    const Inst *inst = ir_inst(s->r.from, at);
    s->r.b->place = inst->place;
    s->r.b->flags = 0;
    if (s->r.b->unreachable || !sweep_involves(s, at, ir_skip(s->r.from, at)))
        return;
    if (inst->op == OP_if)
        reverse_if(s, at);
    else if (inst->op == OP_block)
        reverse_arm(s, at + 1, false);
    else if (inst->op == OP_loop)
        loop_reverse(s, at);
    else if (inst->op == OP_call)
        reverse_call(s, at);
    else if (op_has(inst->op, PRIVATE_MEMORY))
        array_reverse_access(s, at);
    else if (s->adjoints[at])
        rule_reverse(s, at);
}

/* Reverses an instruction, and its cone with it. Their adjoints are then spent. */
static void reverse_cone(Sweep *s, Value first, Value at, uint32_t depth)
{
    Builder *b = s->r.b;
    Cone cone = depth < MAX_CONE_DEPTH && !b->unreachable ? cone_of(s, first, at) : (Cone){0};
    if (!cone.members.count) {
        reverse_inst(s, at);
        return;
    }
    b->flags = 0;
    Branch branch = open_branch(s, ir_not(b, ir_feq(b, s->adjoints[at], ir_float(b, 0))), cone.outsiders);
    cone_mark_finite(s, &cone);
    for (uint32_t i = 0; i < cone.members.count; i++) {
        reverse_cone(s, first, cone.members.items[i], i ? depth + 1 : MAX_CONE_DEPTH);
        s->adjoints[cone.members.items[i]] = 0;
    }
    turn_branch(s, &branch);
    close_branch(s, &branch);
}

/* An exit or a closer. */
static void reverse_departure(Sweep *s, Value at)
{
    const Inst *inst = ir_inst(s->r.from, at), *opener = ir_inst(s->r.from, inst->imm);
    const Value *adjoints = inst->op == OP_end && opener->op == OP_loop ? s->carried + inst->imm + 1
                                                                        : s->adjoints + opener->imm + 1;
    s->r.b->flags = 0;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        sweep_add(s, ir_operands(s->r.from, at)[i], adjoints[i]);
}

/* What follows a region that control may have left by an exit. */
static void reverse_sequel(Sweep *s, Value region, bool runs)
{
    Value first = ir_skip(s->r.from, region), closer = s->arm_ends[region];
    if (!s->regions.first_arrival[region] || !s->notes[region].variable ||
        !sweep_involves(s, first, closer + 1))
        return;
    Branch branch = open_branch(s, sweep_read_note(s, s->notes[region]), sweep_outsiders(s, first, closer));
    reverse_arm(s, first, runs);
    turn_branch(s, &branch);
    close_branch(s, &branch);
}

/* Gives the instructions from `first` to the end of their arm their values, and then reverses them. With
 * `runs` they are a scope's own, and have not been run yet. */
static void reverse_arm(Sweep *s, Value first, bool runs)
{
    const Function *function = s->r.from;
    Numbers insts = {0};
    for (Value at = first; !s->r.b->unreachable; at = ir_skip(function, at)) {
        if (ir_has(function, at, CLOSES) || ir_inst(function, at)->op == OP_exit) {
            reverse_departure(s, at);
            break;
        }
        list_push(s->r.arena, &insts, at);
        (runs ? sweep_run : sweep_recall)(s, at);
        if (sweep_leaves(s, at)) {
            reverse_sequel(s, at, runs);
            break;
        }
    }
    while (insts.count)
        reverse_cone(s, first, insts.items[--insts.count], 0);
}

void sweep_rerun_where(Sweep *s, Value condition, Value loop, Value trip, Numbers outsiders)
{
    Branch branch = open_branch(s, condition, outsiders);
    Value outer = s->scope, first = loop + 1 + ir_param_count(s->r.from, loop);
    loop_restore_trip(s, loop, trip);
    for (Value param = loop + 1; param < first; param++) {
        s->carried[param] = s->adjoints[param];
        s->adjoints[param] = 0;
    }
    s->scope = loop;
    reverse_arm(s, first, true);
    s->scope = outer;
    turn_branch(s, &branch);
    close_branch(s, &branch);
}

/* Functions */

static bool is_involved(const Sweep *s, Value at)
{
    const Inst *inst = ir_inst(s->r.from, at);
    const Activity *activity = &s->reversal->activity;
    if (inst->op == OP_store || inst->op == OP_clear)
        return activity->variables[inst->imm];
    bool hands_on = false;
    for (uint32_t i = 0; op_has(inst->op, CONTROL_FLOW) && i < inst->operand_count; i++)
        hands_on |= s->is_active[ir_operands(s->r.from, at)[i]];
    return hands_on || s->is_active[at] || (inst->op == OP_call && activity->writes[inst->imm]);
}

static Function *reverse_function(Reversal *reversal, uint32_t index)
{
    const Function *function = reversal->module->functions.items[index];
    Numbers params = active_params(reversal, index), results = active_results(reversal, index);
    uint32_t size = function->insts.count, count = ir_param_count(function, 0);
    Arena arena = {0};
    Builder b;
    Sweep s = {rewrite_start(&b, function, sweep_forward_inst, &s, &arena),
               reversal,
               reversal->activity.values[index],
               regions_of(function, &arena),
               arm_ends(function, &arena),
               cones_count_uses(function, reversal->activity.values[index], &arena),
               .involved_before = arena_array(&arena, uint32_t, size + 1),
               .adjoints = arena_array(&arena, Value, size),
               .carried = arena_array(&arena, Value, size),
               .lanes = 1 + count + results.count,
               .notes = arena_array(&arena, Note, size),
               .tapes = (Tape **)arena_array(&arena, void *, size),
               .snapshots = arena_array(&arena, Snapshots, size)};
    for (Value at = 0; at < size; at++)
        s.involved_before[at + 1] = s.involved_before[at] + is_involved(&s, at);

    uint8_t *types = follower_types(function, 0, count, results.count + 1, &arena);
    memset(types + count, TYPE_F, results.count);
    types[count + results.count] = TYPE_B;
    builder_start(&b, reversal->module, function->name, types, count + results.count + 1);
    rewrite_map_followers(&s.r, 0, count, 1);
    for (uint32_t i = 0; i < results.count; i++)
        s.adjoints[ir_first_return(function) + results.items[i]] = 1 + count + i;
    reverse_arm(&s, 1 + count, true);

    for (uint32_t i = 0; i < params.count; i++)
        params.items[i]++;
    Function *reversed =
        builder_finish(&b, sweep_adjoints(&s, params, 0), float_types(&arena, params.count), params.count);
    arena_free(&arena);
    return reversed;
}

/* The entry */

static uint32_t add_global_floats(Module *module, const char *name, uint32_t count)
{
    uint32_t variable = add_repeating_variable(module, name, (uint8_t[]){TYPE_F}, 1, MAX(count, 1));
    module->variables.items[variable].is_global = true;
    return variable;
}

static void make_uniform_sums(Reversal *reversal)
{
    Module *module = reversal->module;
    WordRange indexed = {UINT32_MAX, 0};
    reversal->slots = arena_array(reversal->arena, uint32_t, module->uniform_defaults.count);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.items[i];
        for (Value at = 0; at < function->insts.count; at++) {
            if (ir_inst(function, at)->op != OP_uniform || !reversal->activity.values[i][at])
                continue;
            WordRange words = ir_uniform_words(module, function, ir_operands(function, at)[0]);
            if (ir_inst(function, ir_operands(function, at)[0])->op != OP_const) {
                indexed = (WordRange){MIN(indexed.first, words.first), MAX(indexed.end, words.end)};
            } else if (!reversal->slots[words.first]) {
                list_push(reversal->arena, &reversal->fixed.words, words.first);
                reversal->slots[words.first] = reversal->fixed.words.count;
            }
        }
    }
    for (uint32_t word = indexed.first; word < indexed.end; word++)
        list_push(reversal->arena, &reversal->indexed.words, word);
    reversal->fixed.variable = add_global_floats(module, "sums", reversal->fixed.words.count);
    reversal->indexed.variable = add_global_floats(module, "sums", reversal->indexed.words.count);
}

static void collect_sum(Builder *b, const UniformSums *sums, Value word, Value index, Value size)
{
    ir_emit(b, OP_collect, TYPE_V, SUM_OF_UNIFORMS,
            (Value[]){word, ir_load(b, sums->variable, TYPE_F, index), size, ir_bool(b, true)}, 4);
}

static void collect_sums(Builder *b, const UniformSums *sums, Arena *arena)
{
    uint32_t count = sums->words.count;
    Value size = emit_point_field(b, POINT_SIZE);
    if (count <= MAX_UNROLLED_SUMS) {
        for (uint32_t i = 0; i < count; i++)
            collect_sum(b, sums, ir_int(b, sums->words.items[i]), ir_int(b, i), size);
        return;
    }
    const uint8_t *types = memset(arena_array(arena, uint8_t, count), TYPE_I, count);
    uint32_t words = module_add_table(b->module, "words", count, types, sums->words.items);
    Value loop = emit_counted_loop(b);
    collect_sum(b, sums, ir_load(b, words, TYPE_I, loop + 1), loop + 1, size);
    end_counted_loop(b, loop, count);
}

static Function *make_entry(const Reversal *reversal, uint32_t old_entry)
{
    Builder builder, *b = &builder;
    builder_start(b, reversal->module, "gradient", (uint8_t[]){TYPE_F, TYPE_F}, 2);
    ir_emit(b, OP_clear, TYPE_V, reversal->fixed.variable, NULL, 0);
    ir_emit(b, OP_clear, TYPE_V, reversal->indexed.variable, NULL, 0);
    for (uint32_t i = 0; i < reversal->arrays.count; i++)
        if (reversal->shadows[reversal->arrays.items[i]])
            ir_emit(b, OP_clear, TYPE_V, reversal->shadows[reversal->arrays.items[i]], NULL, 0);
    for (uint32_t axis = 0; axis < 2; axis++) {
        Value quarters = ir_fract(b, ir_fmul(b, 1 + axis, ir_float(b, .5F)));
        ir_store(b, reversal->lane, ir_int(b, LANE_SIDE_X + axis),
                 ir_mad(b, quarters, ir_float(b, 4), ir_float(b, -2)));
    }
    ir_store(b, reversal->lane, ir_int(b, LANE_SIZE), emit_point_field(b, POINT_SIZE));

    Value arguments[POINT_FIELDS + 1];
    uint32_t count = ir_param_count(reversal->module->functions.items[old_entry], 0);
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = emit_point_field(b, i);
    Numbers results = active_results(reversal, old_entry);
    for (uint32_t i = 0; i < results.count; i++)
        arguments[count++] = emit_point_field(b, POINT_SEED + results.items[i]);
    arguments[count++] = ir_bool(b, true);
    Numbers params = active_params(reversal, old_entry);
    Value first = ir_emit_with_results(b, OP_call, reversal->reversed[old_entry], arguments, count,
                                       float_types(reversal->arena, params.count), params.count);
    collect_sums(b, &reversal->fixed, reversal->arena);
    collect_sums(b, &reversal->indexed, reversal->arena);

    Value zero = ir_float(b, 0), color[ENTRY_RESULTS] = {zero, zero, zero, zero, ir_bool(b, false)};
    for (uint32_t i = 0; first && i < params.count; i++)
        color[params.items[i]] = first + i;
    return builder_finish(b, color, (uint8_t[]){TYPE_F, TYPE_F, TYPE_F, TYPE_F, TYPE_B}, ENTRY_RESULTS);
}

static bool is_derivative(const Module *module, const Inst *inst)
{
    (void)module;
    return op_has(inst->op, DERIVATIVE);
}

bool pass_reverse(Module *module, const GradientRequest *request, uint32_t params)
{
    Arena arena = {0};
    uint32_t count = module->functions.count;
    Reversal reversal = {module, &arena, activity_of(module, request, params, &arena),
                         module_functions_with(module, is_derivative, &arena),
                         .reversed = arena_array(&arena, uint32_t, count)};
    reversal.has_any_derivative = reversal.has_derivatives[count - 1];
    activity_keep_useful(module, &reversal.activity, &arena);
    bool is_active = active_results(&reversal, count - 1).count > 0;
    if (is_active) {
        arrays_survey(&reversal);
        make_uniform_sums(&reversal);
        reversal.lane = add_global_floats(module, "lane", LANE_FACTS);
        for (uint32_t i = 0; i < count; i++) {
            if (!active_results(&reversal, i).count && !reversal.activity.writes[i])
                continue;
            Function *reversed = reverse_function(&reversal, i);
            reversal.reversed[i] = module->functions.count;
            list_push(&module->arena, &module->functions, reversed);
        }
        Function *entry = make_entry(&reversal, count - 1);
        list_push(&module->arena, &module->functions, entry);
    }
    arena_free(&arena);
    return is_active;
}
