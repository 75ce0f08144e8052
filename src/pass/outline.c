/* Cuts a huge function into pieces that it calls in turn, since LLVM's time is quadratic in a function's
 * size. A piece that can exit to a label outside it returns a flag and that label's values, and its caller
 * takes the exit. A piece that makes very many values for later pieces leaves them in memory, since LLVM's
 * time is quadratic in a call's results too. */
#include "pass/pass.h"

#include "ir/rewrite.h"
#include "pass/rates.h"

enum { MAX_RESULTS = 64, PIECES_IN_A_HUGE_FUNCTION = 3 };

typedef LIST(Value) ValueList;

typedef struct {
    Value first, last; /* the instructions [first, last) */
    ValueList inputs, outputs, labels;
    LIST(uint8_t) types; /* of the outputs, then of each label's flag and values */
} Piece;

typedef struct {
    uint32_t variable; /* its index plus one */
    uint32_t element;
} Home;

typedef struct {
    Module *module;
    uint32_t piece_cost;
    uint32_t *new_index; /* of each old function */
    Value *piece_end;    /* by a piece's first instruction */
    Value *last_use, *seen_in;
    Value *piece_map; /* from old values to those of the piece being built */
    Value done_until;
    const FunctionRates *rates;
    bool has_derivatives;
    bool *is_pinned; /* the function that is left, or the end of an arm, needs it as a value */
    Home *homes;
} Outliner;

/* Returns the arm's closer. A region that is too large for a piece has its own arms cut instead. */
static Value plan_arm(const Outliner *o, const Function *function, Value opener)
{
    Value first = opener + 1 + ir_param_count(function, opener), at = first;
    for (uint32_t cost = 0; !ir_has(function, at, CLOSES);) {
        Value next = ir_skip(function, at);
        uint32_t own = ir_cost(function, at, next);
        bool is_large = own > o->piece_cost, ends_code = ir_inst(function, next)->flags & INST_UNREACHED;
        for (Value part = at;
             is_large && ir_has(function, at, OPENS) && ir_inst(function, part)->op != OP_end;)
            part = plan_arm(o, function, part);
        cost += is_large || ends_code ? 0 : own;
        if (is_large || ends_code || cost >= o->piece_cost || ir_has(function, next, CLOSES)) {
            o->piece_end[first] = cost < o->piece_cost / 4 ? 0 : is_large || ends_code ? at : next;
            first = next;
            cost = 0;
        }
        at = next;
    }
    return at;
}

static void note_outsider(const Rewrite *r, Piece *piece, ValueList *list, Value value)
{
    const Outliner *o = r->pass;
    if (value >= piece->first || o->homes[value].variable || o->seen_in[value] == piece->first)
        return;
    o->seen_in[value] = piece->first;
    list_push(r->arena, list, value);
}

static uint32_t label_value_count(const Function *function, Value label)
{
    return ir_result_count(function, ir_inst(function, label)->imm);
}

/* Idle lanes store nothing, yet a derivative reads what they compute. */
static bool may_use_memory(const Outliner *o, Value first)
{
    bool has_idle_lanes = o->rates->is_called_divergently || o->rates->is_masked[0];
    for (Value at = first; (at = o->rates->regions.parent[at]);)
        has_idle_lanes |= o->rates->is_masked[at];
    return !has_idle_lanes || !o->has_derivatives;
}

static bool is_output(const Rewrite *r, const Piece *piece, Value at)
{
    return ((const Outliner *)r->pass)->last_use[at] >= piece->last && !ir_is_remade(r->from, at);
}

static void find_homes(const Rewrite *r, const Piece *piece)
{
    const Outliner *o = r->pass;
    ValueList stored = {0};
    for (Value at = piece->first; at < piece->last; at++)
        if (is_output(r, piece, at) && !o->is_pinned[at] && o->rates->is_varying[at])
            list_push(r->arena, &stored, at);
    if (stored.count <= MAX_RESULTS || !may_use_memory(o, piece->first))
        return;
    uint8_t *types = arena_array(r->arena, uint8_t, stored.count);
    for (uint32_t i = 0; i < stored.count; i++) {
        types[i] = ir_inst(r->from, stored.items[i])->type;
        o->homes[stored.items[i]] = (Home){o->module->variables.count + 1, i};
    }
    uint32_t variable = module_add_variable(o->module, "values", stored.count, types);
    o->module->variables.items[variable].is_global = true;
}

static Piece survey(const Rewrite *r, Value first)
{
    const Outliner *o = r->pass;
    Piece piece = {first, o->piece_end[first], .inputs = {0}};
    find_homes(r, &piece);
    for (Value at = first; at < piece.last; at++) {
        const Inst *inst = ir_inst(r->from, at);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            note_outsider(r, &piece, &piece.inputs, ir_operands(r->from, at)[i]);
        if (inst->op == OP_exit)
            note_outsider(r, &piece, &piece.labels, inst->imm);
        if (op_has(inst->op, PRIVATE_MEMORY))
            o->module->variables.items[inst->imm].is_global = true;
        if (is_output(r, &piece, at) && !o->homes[at].variable) {
            list_push(r->arena, &piece.outputs, at);
            list_push(r->arena, &piece.types, inst->type);
        }
    }
    for (uint32_t i = 0; i < piece.labels.count; i++) {
        Value label = piece.labels.items[i], end = ir_inst(r->from, label)->imm;
        list_push(r->arena, &piece.types, TYPE_B);
        for (uint32_t value = 0; value < label_value_count(r->from, label); value++)
            list_push(r->arena, &piece.types, ir_inst(r->from, end + 1 + value)->type);
    }
    return piece;
}

static void copy_inst(Rewrite *r, Value at)
{
    const Outliner *o = r->pass;
    Value call = r->b->function->insts.count;
    rewrite_copy(r, at);
    if (ir_inst(r->from, at)->op == OP_call)
        r->b->function->insts.items[call].imm = o->new_index[ir_inst(r->from, at)->imm];
}

static void copy_into_piece(Rewrite *r, Value at)
{
    const Home *homes = ((const Outliner *)r->pass)->homes;
    const Inst *inst = ir_inst(r->from, at);
    Builder *b = r->b;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value operand = ir_operands(r->from, at)[i];
        if (homes[operand].variable && !ir_is_visible(b, r->map[operand]))
            r->map[operand] = ir_load(b, homes[operand].variable - 1, ir_inst(r->from, operand)->type,
                                      ir_int(b, homes[operand].element));
    }
    copy_inst(r, at);
    for (Value made = op_has(inst->op, OPENS) ? inst->imm : at, after = ir_skip(r->from, at); made < after;
         made++)
        if (homes[made].variable)
            ir_store(b, homes[made].variable - 1, ir_int(b, homes[made].element), r->map[made]);
}

/* Returns `count` values from position `from` of the results, and zeros for the others. */
static void return_part(const Rewrite *r, const Piece *piece, const Value *values, uint32_t from,
                        uint32_t count)
{
    Value *results = arena_array(r->arena, Value, piece->types.count);
    for (uint32_t i = 0; i < piece->types.count; i++)
        results[i] = i - from < count ? values[i - from] : ir_const(r->b, piece->types.items[i], 0);
    ir_exit(r->b, 0, results, piece->types.count);
}

static void build_body(Rewrite *r, const Piece *piece)
{
    for (uint32_t i = piece->labels.count; i-- > 0;)
        r->map[piece->labels.items[i]] = ir_block(r->b);
    for (Value at = piece->first; at < piece->last; at = ir_skip(r->from, at))
        rewrite_inst(r, at);
    Value *values = arena_array(r->arena, Value, piece->types.count);
    uint32_t from = piece->outputs.count;
    for (uint32_t i = 0; i < from; i++)
        values[i] = r->map[piece->outputs.items[i]];
    return_part(r, piece, values, 0, from);

    for (uint32_t i = 0; i < piece->labels.count; i++) {
        uint32_t count = label_value_count(r->from, piece->labels.items[i]);
        Value first = ir_end(r->b, NULL, 0, piece->types.items + from + 1, count);
        for (uint32_t value = 0; value <= count; value++)
            values[value] = value ? first + value - 1 : ir_bool(r->b, true);
        return_part(r, piece, values, from, 1 + count);
        from += 1 + count;
    }
}

static void call_piece(Rewrite *r, const Piece *piece)
{
    Outliner *o = r->pass;
    Arena arena = {0};
    Builder b;
    Rewrite inner = {&b, r->from, o->piece_map, copy_into_piece, o, &arena};
    Value *arguments = arena_array(&arena, Value, piece->inputs.count);
    uint8_t *types = arena_array(&arena, uint8_t, piece->inputs.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < piece->inputs.count; i++) {
        Value input = piece->inputs.items[i];
        if (ir_is_remade(r->from, input))
            continue;
        arguments[count] = r->map[input];
        types[count] = ir_inst(r->from, input)->type;
        inner.map[input] = ++count;
    }
    builder_start(&b, o->module, r->from->name, types, count);
    for (uint32_t i = 0; i < piece->inputs.count; i++)
        if (ir_is_remade(r->from, piece->inputs.items[i]))
            rewrite_inst(&inner, piece->inputs.items[i]);
    build_body(&inner, piece);
    for (Value at = piece->first; at < piece->last; at++) {
        inner.map[at] = 0;
        for (uint32_t i = 0; i < ir_inst(r->from, at)->operand_count; i++)
            inner.map[ir_operands(r->from, at)[i]] = 0;
    }
    Function *function = builder_finish(&b, NULL, piece->types.items, piece->types.count);
    list_push(&o->module->arena, &o->module->functions, function);

    Value result = ir_emit_with_results(r->b, OP_call, o->module->functions.count - 1, arguments, count,
                                        piece->types.items, piece->types.count);
    for (uint32_t i = 0; i < piece->outputs.count; i++)
        r->map[piece->outputs.items[i]] = result++;
    for (uint32_t i = 0; i < piece->labels.count; i++) {
        count = label_value_count(r->from, piece->labels.items[i]);
        Value *values = arena_array(&arena, Value, count);
        ir_if(r->b, result++);
        for (uint32_t value = 0; value < count; value++)
            values[value] = result++;
        ir_exit(r->b, r->map[piece->labels.items[i]], values, count);
        ir_close(r->b);
    }
    arena_free(&arena);
}

static void outline_inst(Rewrite *r, Value at)
{
    Outliner *o = r->pass;
    if (o->piece_end[at]) {
        Piece piece = survey(r, at);
        call_piece(r, &piece);
        o->done_until = piece.last;
    }
    if (at >= o->done_until || ir_is_remade(r->from, at))
        copy_inst(r, at);
}

static void find_uses(Outliner *o, const Function *function)
{
    for (Value at = 0, piece_end = 0; at < function->insts.count; at++) {
        piece_end = o->piece_end[at] ? o->piece_end[at] : piece_end;
        for (uint32_t i = 0; i < ir_inst(function, at)->operand_count; i++) {
            Value operand = ir_operands(function, at)[i];
            o->last_use[operand] = at;
            o->is_pinned[operand] |= at >= piece_end || ir_has(function, at, CLOSES);
        }
    }
}

static bool is_huge(const Function *function, uint32_t piece_cost)
{
    return ir_cost(function, 0, function->insts.count) > PIECES_IN_A_HUGE_FUNCTION * piece_cost;
}

void pass_outline(Module *module, uint32_t piece_cost)
{
    uint32_t count = module->functions.count;
    bool has_huge = false;
    for (uint32_t i = 0; i < count; i++)
        has_huge |= is_huge(module->functions.items[i], piece_cost);
    if (!has_huge)
        return;
    Arena arena = {0};
    Function **old = (Function **)arena_copy(&arena, (void *)module->functions.items, count * sizeof(void *));
    Rates rates = rates_of(module, &arena);
    Outliner o = {module, piece_cost, .new_index = arena_array(&arena, uint32_t, count),
                  .has_derivatives = module_find(module, DERIVATIVE)};
    module->functions.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = old[i]->insts.count;
        o.piece_end = arena_array(&arena, Value, size);
        o.piece_map = arena_array(&arena, Value, size);
        o.last_use = arena_array(&arena, Value, size);
        o.seen_in = arena_array(&arena, Value, size);
        o.is_pinned = arena_array(&arena, bool, size);
        o.homes = arena_array(&arena, Home, size);
        o.rates = &rates.functions[i];
        o.done_until = 0;
        if (is_huge(old[i], piece_cost))
            plan_arm(&o, old[i], 0);
        find_uses(&o, old[i]);
        rewrite_function(module, &old[i], outline_inst, &o);
        o.new_index[i] = module->functions.count;
        list_push(&module->arena, &module->functions, old[i]);
    }
    arena_free(&arena);
}
