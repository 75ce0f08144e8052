/* The follower walks the shader beside the interpreter, but where that computes a number, it computes an
 * "origin": the uniforms that went into the value, and the NaN or infinity if one did. The origin of `a * b`
 * joins those of a and b, a store puts an origin in a variable, and a call passes origins as arguments.
 *
 * Knowing no numbers, it cannot tell which way a branch goes or which element `a[i]` is. So the interpreter
 * runs a copy of the shader with "marks": traces that say "now at instruction 40", with the index or the
 * condition if that instruction needs one. From each mark the follower runs ahead, as far as the next thing
 * that it must be told. The trace after each operation on floats shows it whether a NaN was made there. */
#include "runtime/follower.h"

#include "ir/rewrite.h"

#include <math.h>

/* Past this many causes, an instruction's latest one stands for those that it goes on to make. */
enum { MAX_CAUSES = 1024, MARK_POINT = 0, LAST_BIT = 63 };

typedef struct {
    uint32_t function;
    Value at; /* the instruction that it waits at, or in a caller the call */
} Frame;

struct Follower {
    Arena *arena;
    const Module *module;
    const uint32_t *uniforms;
    Origin **values, **variables; /* each function's and each variable's, made on first need */
    const Cause ***latest;        /* laid out like `values` */
    LIST(Frame) stack;
    uint32_t *uniform_of; /* for each word */
    UniformRead *reads;
    uint32_t read_count, cause_count;
    Trail trail;
};

/* Marks. */

/* Whether the follower needs the number in the instruction's first operand. */
static bool needs_number(const Function *function, Value at)
{
    Op op = ir_inst(function, at)->op;
    return (op == OP_load || op == OP_store || op == OP_uniform || op == OP_select) &&
           ir_inst(function, ir_operands(function, at)[0])->op != OP_const;
}

static bool has_mark(const Function *function, Value at)
{
    const Inst *inst = ir_inst(function, at);
    if (!at || inst->op == OP_param || inst->op == OP_result || inst->flags & INST_UNREACHED)
        return false;
    return ir_has(function, at - 1, CONTROL_FLOW | HAS_RESULTS) || needs_number(function, at);
}

/* A rewrite has no way into an empty arm, so the instructions are copied as they are. */
static Function *mark_function(const Function *from)
{
    Arena arena = {0};
    Function *to = function_create(from->name);
    Value *moved = arena_array(&arena, Value, from->insts.count);
    for (Value at = 0; at < from->insts.count; at++) {
        Inst inst = *ir_inst(from, at);
        Value *operands = arena_array(&arena, Value, inst.operand_count + 1);
        for (uint32_t i = 0; i < inst.operand_count; i++)
            operands[i] = moved[ir_operands(from, at)[i]];
        if (has_mark(from, at)) {
            Value said[2] = {function_append(to, (Inst){OP_const, TYPE_I, .imm = at}, NULL), operands[0]};
            function_append(
                to, (Inst){OP_trace, .imm = MARK_POINT, .operand_count = 1 + needs_number(from, at)}, said);
        }
        moved[at] = function_append(to, inst, operands);
    }
    for (Value at = 0; at < to->insts.count; at++)
        if (ir_has(to, at, CONTROL_FLOW))
            to->insts.items[at].imm = moved[to->insts.items[at].imm];
    arena_free(&arena);
    return to;
}

Module *follower_mark(const Module *module)
{
    Module *marked = module_clone(module);
    for (uint32_t i = 0; i < module->functions.count; i++)
        replace_function(&marked->functions.items[i], mark_function(module->functions.items[i]));
    return marked;
}

/* Where the follower is. */

static Frame *frame(const Follower *f)
{
    return &f->stack.items[f->stack.count - 1];
}

static const Function *code(const Follower *f)
{
    return f->module->functions.items[frame(f)->function];
}

static Origin *values(const Follower *f)
{
    return f->values[frame(f)->function];
}

static void enter(Follower *f, uint32_t function)
{
    list_push(f->arena, &f->stack, (Frame){.function = function});
    if (values(f))
        return;
    f->values[function] = arena_array(f->arena, Origin, code(f)->insts.count);
    f->latest[function] = arena_array(f->arena, const Cause *, code(f)->insts.count);
}

static Origin *variable(Follower *f, uint32_t index)
{
    if (!f->variables[index])
        f->variables[index] = arena_array(f->arena, Origin, f->module->variables.items[index].size);
    return f->variables[index];
}

Follower *follower_create(Arena *arena, const Module *module, const uint32_t *uniforms)
{
    Follower *f = arena_new(arena, Follower);
    *f = (Follower){arena,
                    module,
                    uniforms,
                    arena_array(arena, Origin *, module->functions.count),
                    arena_array(arena, Origin *, module->variables.count),
                    arena_array(arena, const Cause **, module->functions.count),
                    .uniform_of = arena_array(arena, uint32_t, module->uniform_defaults.count),
                    .reads = arena_array(arena, UniformRead, module->uniforms.count)};
    for (uint32_t i = 0; i < module->uniforms.count; i++)
        for (uint32_t j = 0; j < module->uniforms.items[i].count; j++)
            f->uniform_of[module->uniforms.items[i].offset + j] = i;
    enter(f, module->functions.count - 1);
    return f;
}

/* Causes. */

static Origin join(Origin a, Origin b)
{
    bool takes_b =
        !a.cause || (b.cause && b.cause->kind == SHOAL_CAUSE_NAN && a.cause->kind != b.cause->kind);
    return (Origin){a.uniforms | b.uniforms, takes_b ? b.cause : a.cause};
}

static ShoalCauseKind kind_of(uint32_t bits)
{
    return isnan(bits_float(bits)) ? SHOAL_CAUSE_NAN : SHOAL_CAUSE_INFINITY;
}

/* Keeps a cause at the current instruction, with copies of its `count` words and types. */
static const Cause *keep(Follower *f, Cause cause, uint32_t count)
{
    const Cause **latest = &f->latest[frame(f)->function][frame(f)->at];
    if (f->cause_count >= MAX_CAUSES && *latest && (*latest)->kind == cause.kind)
        return *latest;
    f->cause_count += f->cause_count < MAX_CAUSES;
    Call *calls = arena_array(f->arena, Call, f->stack.count);
    for (const Frame *caller = f->stack.items; caller < frame(f); caller++)
        calls[cause.call_count++] =
            (Call){f->module->functions.items[caller[1].function]->name,
                   ir_inst(f->module->functions.items[caller->function], caller->at)->place};
    cause.calls = calls;
    cause.place = ir_inst(code(f), frame(f)->at)->place;
    cause.steering = f->trail.steering;
    cause.words = count ? arena_copy(f->arena, cause.words, count * sizeof *cause.words) : NULL;
    cause.types = count ? arena_copy(f->arena, cause.types, count) : NULL;
    *latest = arena_copy(f->arena, &cause, sizeof cause);
    if (!f->trail.first[cause.kind])
        f->trail.first[cause.kind] = *latest;
    return *latest;
}

/* A number that no operation made may be a NaN or an infinity all the same. */
static void check_given(Follower *f, Origin *origin, const char *what, Type type, uint32_t bits)
{
    if (type == TYPE_F && !isfinite(bits_float(bits)) && !origin->cause)
        origin->cause = keep(f,
                             (Cause){kind_of(bits), .point = {.size = 1, .operation = what}, .words = &bits,
                                     .types = &(uint8_t){TYPE_F}, .uniforms = origin->uniforms},
                             1);
}

/* The cause of an operand that is of this kind itself, and if possible `preferred`. */
static const Cause *among_operands(const Follower *f, const TracePoint *point, const uint32_t *words,
                                   ShoalCauseKind kind, const Cause *preferred)
{
    const Cause *found = NULL;
    for (uint32_t i = point->size; i < ir_inst(code(f), frame(f)->at)->operand_count; i++) {
        Value operand = ir_operands(code(f), frame(f)->at)[i];
        const Cause *cause = values(f)[operand].cause;
        if (cause && cause->kind == kind && ir_inst(code(f), operand)->type == TYPE_F &&
            !isfinite(bits_float(words[i])) && kind_of(words[i]) == kind && (!found || cause == preferred))
            found = cause;
    }
    return found;
}

static const Cause *blame_operation(Follower *f, const TracePoint *point, const uint32_t *words,
                                    ShoalCauseKind kind)
{
    uint8_t types[4 * 16];
    Cause cause = {kind, .point = *point, .words = words, .types = types};
    uint32_t count = ir_inst(code(f), frame(f)->at)->operand_count;
    for (uint32_t i = 0; i < count; i++) {
        Value operand = ir_operands(code(f), frame(f)->at)[i];
        types[i] = ir_inst(code(f), operand)->type;
        cause.uniforms |= values(f)[operand].uniforms;
    }
    if (kind == SHOAL_CAUSE_NAN)
        cause.parent = among_operands(f, point, words, SHOAL_CAUSE_INFINITY, NULL);
    return keep(f, cause, count);
}

static void check_operation(Follower *f, const TracePoint *point, const uint32_t *words)
{
    const Cause *made[2] = {0};
    for (uint32_t i = 0; i < point->size; i++) {
        if (isfinite(bits_float(words[i])))
            continue;
        Origin *result = &values(f)[ir_operands(code(f), frame(f)->at)[i]];
        ShoalCauseKind kind = kind_of(words[i]);
        /* A result that was folded to a constant has no origin to show what it came from. */
        bool is_folded = ir_inst(code(f), ir_operands(code(f), frame(f)->at)[i])->op == OP_const;
        const Cause *passed_on =
            result->cause || is_folded ? among_operands(f, point, words, kind, result->cause) : NULL;
        if (!passed_on && !made[kind])
            made[kind] = blame_operation(f, point, words, kind);
        result->cause = passed_on ? passed_on : made[kind];
    }
}

/* Instructions. */

static Origin read_uniform(Follower *f, const Inst *inst, uint32_t word)
{
    UniformRead *read = &f->reads[f->uniform_of[word]];
    if (!read->bit)
        *read = (UniformRead){1ULL << (f->read_count < LAST_BIT ? f->read_count++ : LAST_BIT), inst->place};
    Origin origin = {.uniforms = read->bit};
    check_given(f, &origin, "uniform", inst->type, f->uniforms[word]);
    return origin;
}

static void store(Follower *f, const Inst *inst, const Value *operands, uint32_t index)
{
    const Inst *value = ir_inst(code(f), operands[1]);
    if (value->op == OP_const)
        check_given(f, &values(f)[operands[1]], "constant", value->type, value->imm);
    variable(f, inst->imm)[index] = join(values(f)[operands[1]], values(f)[operands[0]]);
    /* `main` only clears the variable. The function that sets it has the condition as its first parameter. */
    if (f->stack.count > 2 && !f->trail.first[SHOAL_CAUSE_ASSERTION] &&
        strcmp(f->module->variables.items[inst->imm].name, FAILURE_VARIABLE) == 0)
        keep(f,
             (Cause){SHOAL_CAUSE_ASSERTION, .point.operation = code(f)->name,
                     .uniforms = values(f)[1].uniforms},
             0);
}

static void pass_operands(const Origin *from, const Function *function, Value at, Origin *to)
{
    for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++)
        to[i] = from[ir_operands(function, at)[i]];
}

/* An `else`, an `end` or an `exit`. */
static void leave_region(Follower *f, const Function *function, Value at)
{
    Value opener = ir_inst(function, at)->imm;
    bool repeats = ir_inst(function, opener)->op == OP_loop && ir_inst(function, at)->op == OP_end;
    Origin *own = values(f), *to = own + (repeats ? opener : ir_inst(function, opener)->imm) + 1;
    if (opener == 0 && f->stack.count > 1) {
        f->stack.count--;
        to = values(f) + frame(f)->at + 1;
    }
    pass_operands(own, function, at, to);
}

/* Follows the current instruction, whose first operand may be needed as a number. Returns whether the next
 * one is sure to run next. */
static bool follow(Follower *f, uint32_t number)
{
    const Function *function = code(f);
    Value at = frame(f)->at;
    const Inst *inst = ir_inst(function, at);
    const Value *operands = ir_operands(function, at);
    Origin *own = values(f), all = {0};
    switch (inst->op) {
    case OP_uniform: own[at] = join(read_uniform(f, inst, number), own[operands[0]]); return true;
    case OP_load: own[at] = join(variable(f, inst->imm)[number], own[operands[0]]); return true;
    case OP_select: own[at] = join(own[operands[number ? 1 : 2]], own[operands[0]]); return true;
    case OP_store: store(f, inst, operands, number); return true;
    case OP_clear:
        memset(variable(f, inst->imm), 0, f->module->variables.items[inst->imm].size * sizeof(Origin));
        return true;
    case OP_call:
        enter(f, inst->imm);
        pass_operands(own, function, at, values(f) + 1);
        return false;
    case OP_if: f->trail.steering |= own[operands[0]].uniforms; return false;
    case OP_block:
    case OP_loop: pass_operands(own, function, at, own + at + 1); return false;
    case OP_else:
    case OP_end:
    case OP_exit: leave_region(f, function, at); return false;
    default: break;
    }
    for (uint32_t i = 0; i < inst->operand_count; i++)
        all = join(all, own[operands[i]]);
    bool has_results = op_has(inst->op, HAS_RESULTS);
    for (uint32_t i = 0; i <= (has_results ? ir_result_count(function, at) : 0); i++)
        own[at + i] = all;
    return !has_results;
}

void follower_trace(Follower *f, const TracePoint *point, const uint32_t *operands, uint32_t count)
{
    bool is_mark = !point->name && !point->operation && count;
    if (point->operation)
        check_operation(f, point, operands);
    frame(f)->at = is_mark ? operands[0] : frame(f)->at + 1;
    if (is_mark && count > 1) {
        follow(f, operands[1]);
        frame(f)->at++;
    }
    for (const Function *function = code(f);; frame(f)->at++) {
        const Inst *inst = ir_inst(function, frame(f)->at);
        if (inst->op == OP_trace || needs_number(function, frame(f)->at) ||
            !follow(f,
                    inst->operand_count ? ir_inst(function, ir_operands(function, frame(f)->at)[0])->imm : 0))
            return;
    }
}

const Trail *follower_finish(Follower *f)
{
    const Origin *results =
        f->values[f->module->functions.count - 1] + ir_first_return(module_entry(f->module));
    memcpy(f->trail.color, results + ENTRY_COLOR, sizeof f->trail.color);
    f->trail.reads = f->reads;
    return &f->trail;
}
