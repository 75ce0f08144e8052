/* Functions, regions and calls. After predication all lanes follow one path, so regions are plain jumps. */
#include "back/x86/selector.h"

Virtual list(Selector *s, Virtual which)
{
    return list_push(s->arena, &s->routine.lists, which);
}

/* Each region of the IR has the label of its opener at its start, and that of its `end` after it. */
uint32_t new_label(Selector *s)
{
    return s->routine.label_count++;
}

void add_jump(Selector *s, Step jump, uint32_t first)
{
    jump.first = first;
    jump.count = s->routine.lists.count - first;
    add_step(s, jump);
}

void add_label(Selector *s, uint32_t label, uint32_t first)
{
    add_jump(s, (Step){S_LABEL, .target = label}, first);
}

static Virtual any_of(Selector *s, const Virtual *bools, uint32_t count)
{
    if (count == 1)
        return bools[0];
    Virtual first = any_of(s, bools, count / 2);
    return either(s, first, any_of(s, bools + count / 2, count - count / 2));
}

Step jump_if_any(Selector *s, const Virtual *bools, uint32_t count)
{
    uint32_t half = s->has_masks ? count / 2 : 0;
    Virtual left = half ? any_of(s, bools, half) : 0, right = any_of(s, bools + half, count - half);
    return (Step){S_JUMP_IF_ANY, .in = {left ? left : right, right}};
}

/* The jump that is taken when a uniform bool has this value. */
static Step jump_if(Selector *s, Value condition, bool value)
{
    for (; op_of(s, condition) == OP_not; value = !value)
        condition = ir_operands(s->function, condition)[0];
    if (op_of(s, condition) == OP_any)
        condition = ir_operands(s->function, condition)[0];
    Virtual bools[MAX_PARTS] = {0};
    uint32_t count = 0;
    FOR_EACH_PART (part, s, axes_of(s, condition))
        bools[count++] = virtual_of(s, condition, part);
    Step jump = jump_if_any(s, bools, count);
    jump.op = value ? S_JUMP_IF_ANY : S_JUMP_IF_NONE;
    return jump;
}

/* Nearly always an `if` tests the lanes itself, and this is dropped. */
static Virtual select_any(Selector *s, Value at)
{
    Value mask = ir_operands(s->function, at)[0];
    Virtual bools[MAX_PARTS] = {0}, zero = constant(s, 0);
    uint32_t count = 0, lanes = s->tile.vector_lanes;
    FOR_EACH_PART (part, s, axes_of(s, mask))
        bools[count++] = virtual_of(s, mask, part);
    Virtual some = choose(s, any_of(s, bools, count), constant(s, 1), zero);
    for (uint32_t distance = 1; distance < lanes; distance *= 2) {
        uint32_t sources[MAX_VECTOR_LANES];
        for (uint32_t lane = 0; lane < lanes; lane++)
            sources[lane] = lane ^ distance;
        some = binary(s, X_or, some, binary(s, X_permute, constant_vector(s, sources), some));
    }
    return from_word(s, some, TYPE_B);
}

/* Lists new virtuals for the parameters or results that follow `owner`. */
static void list_followers(Selector *s, Value owner, uint32_t count)
{
    for (Value at = owner + 1; at <= owner + count; at++)
        FOR_EACH_PART (part, s, axes_of(s, at))
            parts_of(s, at)[part] = list(s, new_virtual(s, bank_for(s, ir_inst(s->function, at)->type)));
}

/* Lists the operands of `source`, for what follows `owner` in that function. */
static void list_operands(Selector *s, Value source, uint32_t function, Value owner)
{
    for (uint32_t i = 0; i < ir_inst(s->function, source)->operand_count; i++)
        FOR_EACH_PART (part, s, axes_along(s->program->along, function, owner + 1 + i))
            list(s, operand_of(s, source, i, part));
}

static void add_label_after(Selector *s, Value owner, uint32_t count)
{
    uint32_t first = s->routine.lists.count;
    list_followers(s, owner, count);
    add_label(s, owner, first);
}

/* `source` is a loop, an exit, an `else` or an `end`. */
static void jump_as(Selector *s, Value source, Step jump)
{
    jump.target = operands_destination(s->function, source);
    uint32_t first = s->routine.lists.count;
    list_operands(s, source, s->index, jump.target);
    add_jump(s, jump, first);
}

/* The exit or closer of an arm that does nothing else, or 0. */
static Value lone_jump(const Selector *s, Value opener)
{
    Value at = opener + 1;
    while (ir_is_remade(s->function, at))
        at++;
    return op_of(s, at) == OP_exit || ir_has(s->function, at, CLOSES) ? at : 0;
}

static void select_arm(Selector *s, Value opener);

static void select_if(Selector *s, Value at)
{
    Value middle = ir_else_of(s->function, at), condition = ir_operands(s->function, at)[0];
    Value first = lone_jump(s, at), second = lone_jump(s, middle);
    if (first && (!second || op_of(s, first) == OP_exit)) {
        jump_as(s, first, jump_if(s, condition, true));
        select_arm(s, middle);
    } else if (second) {
        jump_as(s, second, jump_if(s, condition, false));
        select_arm(s, at);
    } else {
        Step jump = jump_if(s, condition, false);
        jump.target = middle;
        add_jump(s, jump, s->routine.lists.count);
        select_arm(s, at);
        add_label_after(s, middle, 0);
        select_arm(s, middle);
    }
}

/* Returns whether control goes on after it. */
static bool select_region(Selector *s, Value opener)
{
    Value end = ir_inst(s->function, opener)->imm;
    if (op_of(s, opener) == OP_loop) {
        jump_as(s, opener, (Step){.op = S_JUMP});
        add_label_after(s, opener, ir_inst(s->function, opener)->operand_count);
    }
    (op_of(s, opener) == OP_if ? select_if : select_arm)(s, opener);
    bool is_left = s->program->along[0].functions[s->index].regions.first_arrival[opener];
    if (is_left)
        add_label_after(s, end, ir_result_count(s->function, end));
    return is_left;
}

static void select_call(Selector *s, Value at)
{
    Step call = {S_CALL, .target = ir_inst(s->function, at)->imm, .first = s->routine.lists.count};
    list_operands(s, at, call.target, 0);
    call.count = s->routine.lists.count - call.first;
    list_followers(s, at, ir_result_count(s->function, at));
    call.result_count = s->routine.lists.count - call.first - call.count;
    add_step(s, call);
}

static void select_each_part(Selector *s, Value at)
{
    FOR_EACH_PART (part, s, axes_of(s, at)) {
        s->part = part;
        parts_of(s, at)[part] =
            (ir_has(s->function, at, BASIC | DERIVATIVE) ? select_arithmetic : select_load)(s, at, part);
    }
    s->part = 0;
}

void select_inst(Selector *s, Value at)
{
    if (s->is_emitted[at] || ir_is_remade(s->function, at))
        return;
    switch (op_of(s, at)) {
    case OP_param:
    case OP_result: break;
    case OP_store: select_store(s, at); break;
    case OP_clear: select_clear(s, at); break;
    case OP_collect: select_collect(s, at); break;
    case OP_any: parts_of(s, at)[0] = select_any(s, at); break;
    case OP_first: parts_of(s, at)[0] = unary(s, X_spread, operand_of(s, at, 0, 0), 0); break;
    default: (reads_texels(s, at) ? select_texels : select_each_part)(s, at);
    }
    s->is_emitted[at] = true;
}

static void select_arm(Selector *s, Value opener)
{
    Value at = opener + 1;
    while (op_of(s, at) != OP_exit && !ir_has(s->function, at, CLOSES)) {
        if (ir_has(s->function, at, OPENS) && !select_region(s, at))
            return;
        if (op_of(s, at) == OP_call)
            select_call(s, at);
        else if (!ir_has(s->function, at, OPENS))
            select_inst(s, at);
        at = ir_skip(s->function, at);
    }
    jump_as(s, at, (Step){.op = S_JUMP});
}

bool select_body(Selector *s)
{
    return select_region(s, 0);
}

static void select_callee(Selector *s)
{
    add_label_after(s, 0, ir_param_count(s->function, 0));
    if (!select_body(s))
        return;
    uint32_t first = s->routine.lists.count;
    for (Value at = ir_first_return(s->function); at < s->function->insts.count; at++)
        FOR_EACH_PART (part, s, axes_of(s, at))
            list(s, parts_of(s, at)[part]);
    add_jump(s, (Step){.op = S_RETURN}, first);
}

Routine select_function(Program *program, uint32_t index, Arena *arena)
{
    const Function *function = program->module->functions.items[index];
    Selector s = {program,
                  program->tile,
                  has_masks(&program->code),
                  arena,
                  .routine.label_count = function->insts.count,
                  .function = function,
                  .index = index,
                  .uses = use_counts(function, arena),
                  .is_emitted = arena_array(arena, bool, function->insts.count)};
    start_values(&s);
    (function == module_entry(program->module) ? select_entry : select_callee)(&s);
    return s.routine;
}
