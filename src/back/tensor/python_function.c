/* One function of the IR as a Python function, under the shader's own names and source lines.
 *
 * A value with no name and one user on its own line becomes part of that user's expression. Any other gets a
 * variable, which passes to the next value of that name once it is dead. So `p.x` stays `p_x` as it changes,
 * and Python frees each tensor soon after its last use. */
#include "back/tensor/python.h"

#include "ir/fold.h"
#include "ir/regions.h"

enum { MAX_EXPRESSION_WEIGHT = 9, INDENT = 4 };

/* Python's precedences, loosest first. */
typedef enum { LOOSE, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, UNARY, ATOM } Precedence;

/* In a form, `$0` is an operand and `@0` one that must be a tensor even when it is a constant. The operands
 * of an operator are bracketed as it needs; `^0` is one that a method is called on. */
typedef struct {
    const char *text;
    Precedence precedence;
} Form;

/* clang-format off */
#define FORM(op, text, precedence) case OP_##op: return (Form){text, precedence};
#define CALL(op) FORM(op, "torch." #op "(@0)", ATOM)
static Form plain_form(Op op)
{
    switch (op) {
    FORM(fadd, "$0 + $1", SUM) FORM(fsub, "$0 - $1", SUM) FORM(fmul, "$0 * $1", PRODUCT)
    FORM(fdiv, "@0 / $1", PRODUCT) /* a number over a tensor would be rounded twice */
    FORM(fneg, "-$0", UNARY) FORM(fabs, "torch.abs(@0)", ATOM) FORM(fract, "fract(@0)", ATOM)
    FORM(fmin, "torch.fmin(@0, @1)", ATOM) FORM(fmax, "torch.fmax(@0, @1)", ATOM)
    CALL(sqrt) CALL(floor) CALL(ceil) CALL(trunc) CALL(round) CALL(exp) CALL(exp2) CALL(log) CALL(log2)
    CALL(sin) CALL(cos) CALL(tan) CALL(asin) CALL(acos) CALL(atan)
    CALL(sinh) CALL(cosh) CALL(tanh) CALL(asinh) CALL(acosh) CALL(atanh)
    FORM(atan2, "torch.atan2(@0, @1 + 0.0)", ATOM) /* -0 is not to the left */
    FORM(pow, "power(@0, $1)", ATOM)

    FORM(iadd, "$0 + $1", SUM) FORM(isub, "$0 - $1", SUM) FORM(imul, "$0 * $1", PRODUCT)
    FORM(sdiv, "torch.div(@0, $1, rounding_mode=\"trunc\")", ATOM)
    FORM(udiv, "(unsigned(@0) // unsigned(@1)).int()", ATOM)
    FORM(smin, "torch.minimum(@0, @1)", ATOM) FORM(smax, "torch.maximum(@0, @1)", ATOM)
    FORM(iand, "$0 & $1", BIT_AND) FORM(ior, "$0 | $1", BIT_OR) FORM(ixor, "$0 ^ $1", BIT_XOR)
    FORM(shl, "@0 << $1", SHIFT) FORM(sshr, "@0 >> $1", SHIFT) FORM(ushr, "shift_unsigned(@0, $1)", ATOM)

    FORM(feq, "$0 == $1", COMPARISON) FORM(flt, "$0 < $1", COMPARISON) FORM(fle, "$0 <= $1", COMPARISON)
    FORM(ieq, "$0 == $1", COMPARISON) FORM(slt, "$0 < $1", COMPARISON)
    FORM(ult, "unsigned(@0) < unsigned(@1)", COMPARISON)
    FORM(and, "$0 & $1", BIT_AND) FORM(or, "$0 | $1", BIT_OR) FORM(xor, "$0 ^ $1", BIT_XOR)
    FORM(not, "~$0", UNARY) FORM(select, "torch.where($0, $1, $2)", ATOM)

    FORM(stof, "^0.float()", ATOM) FORM(utof, "unsigned(@0).float()", ATOM) FORM(ftos, "^0.int()", ATOM)
    FORM(asfloat, "^0.view(torch.float32)", ATOM) FORM(asint, "^0.view(torch.int32)", ATOM)

    /* These are lowered first, or else write_special has them. */
    case OP_fma: case OP_srem: case OP_urem: case OP_umin: case OP_umax: case OP_ftou: case OP_tohalf: case OP_fromhalf:
#define OP OP_CASE
#define BASIC_OP OP_NOTHING
#define MATH_OP OP_NOTHING
#include "ir/ops.h"
        break;
    }
    return op == OP_any ? (Form){"^0.any()", ATOM} : (Form){0};
}
/* clang-format on */

typedef struct {
    const char *identifier;
    Value busy_until;
} Local;

/* The variables that stand for one name of the shader's. */
typedef struct {
    const char *name;
    LIST(Local) locals;
} Family;

typedef struct {
    const PythonModule *module;
    const Function *function;
    Text *text;
    Arena arena;
    PythonScope scope;
    LIST(Family) families;
    uint32_t depth;
    SourcePlace last_quoted;

    /* By value */
    bool *is_inlined;
    Value *last_use;
    const char **identifiers;
} FunctionWriter;

/* Planning */

static const Inst *inst_of(const FunctionWriter *w, Value value)
{
    return ir_inst(w->function, value);
}

/* The instruction whose operands a value is computed from. */
static Value maker_of(const FunctionWriter *w, Value value)
{
    return inst_of(w, value)->op == OP_result ? inst_of(w, value)->imm : value;
}

static bool is_leaf(const FunctionWriter *w, Value value)
{
    return inst_of(w, value)->op == OP_const || inst_of(w, value)->op == OP_uniform;
}

static bool is_expression(const FunctionWriter *w, Value value)
{
    Value maker = maker_of(w, value);
    return ir_has(w->function, maker, PURE | READS_LANES) ||
           (inst_of(w, maker)->op == OP_call && ir_result_count(w->function, maker) == 1);
}

static SourcePlace place_of(const FunctionWriter *w, Value value)
{
    return source_place(&w->module->module->source, inst_of(w, value)->place);
}

static bool can_join(const FunctionWriter *w, const Regions *regions, Value value, Value user)
{
    SourcePlace own = place_of(w, value), other = place_of(w, user);
    bool is_on_line = !own.line || (own.line == other.line && own.file == other.file);
    Op op = inst_of(w, user)->op;
    return is_expression(w, value) && !inst_of(w, value)->name &&
           regions->parent[value] == regions->parent[user] &&
           (op == OP_if || (op == OP_end ? !inst_of(w, user)->imm : is_on_line && op != OP_loop));
}

static void choose_inlined(FunctionWriter *w, const Regions *regions)
{
    const uint32_t *uses = use_counts(w->function, &w->arena);
    uint32_t *weights = arena_array(&w->arena, uint32_t, w->function->insts.count);
    for (Value at = 0; at < w->function->insts.count; at++) {
        uint32_t count = inst_of(w, at)->operand_count;
        w->is_inlined[at] = is_leaf(w, at);
        weights[at] = count > 1 ? count - 1 : 1;
        for (uint32_t i = 0; i < count; i++) {
            Value value = ir_operands(w->function, at)[i];
            uint32_t joined = weights[at] + weights[maker_of(w, value)];
            bool is_test = inst_of(w, at)->op == OP_if;
            if (is_leaf(w, value) || uses[value] != 1 || (joined > MAX_EXPRESSION_WEIGHT && !is_test) ||
                !can_join(w, regions, value, at))
                continue;
            w->is_inlined[value] = w->is_inlined[maker_of(w, value)] = true;
            weights[at] = joined;
        }
    }
}

static void find_last_uses(FunctionWriter *w, const Regions *regions)
{
    Value *statements = arena_array(&w->arena, Value, w->function->insts.count);
    for (Value at = w->function->insts.count; at-- > 0;) {
        Value statement = w->is_inlined[at] ? statements[at] : at;
        for (uint32_t i = 0; i < inst_of(w, at)->operand_count; i++) {
            Value value = ir_operands(w->function, at)[i], until = statement;
            statements[maker_of(w, value)] = statement;
            /* What comes from outside a loop is needed on every turn. */
            for (Value region = regions->parent[at]; region > value; region = regions->parent[region])
                if (inst_of(w, region)->op == OP_loop)
                    until = inst_of(w, region)->imm + 1;
            w->last_use[value] = until > w->last_use[value] ? until : w->last_use[value];
        }
    }
}

/* Variables */

static Family *family_of(FunctionWriter *w, Value value, Value successor)
{
    uint32_t index = inst_of(w, value)->name ? inst_of(w, value)->name : inst_of(w, successor)->name;
    const char *name = index                               ? w->module->module->names.items[index]
                       : inst_of(w, value)->type == TYPE_B ? "mask"
                                                           : "tmp";
    for (uint32_t i = 0; i < w->families.count; i++)
        if (strcmp(w->families.items[i].name, name) == 0)
            return &w->families.items[i];
    list_push(&w->arena, &w->families, (Family){.name = name});
    return &w->families.items[w->families.count - 1];
}

/* Gives a value a variable that is free once `statement` has read its operands. */
static const char *claim(FunctionWriter *w, Value value, Value statement, Value successor)
{
    Family *family = family_of(w, value, successor);
    uint32_t i = 0;
    while (i < family->locals.count && family->locals.items[i].busy_until > statement)
        i++;
    if (i == family->locals.count) {
        const char *identifier = python_identifier(&w->scope, family->name);
        list_push(&w->arena, &family->locals, (Local){identifier, 0});
    }
    family->locals.items[i].busy_until = w->last_use[value] > statement ? w->last_use[value] : statement + 1;
    return w->identifiers[value] = family->locals.items[i].identifier;
}

/* Expressions */

static void write_value(const FunctionWriter *w, Value value, Precedence least, bool must_be_tensor);

static Form form_of(const FunctionWriter *w, Value at)
{
    const Inst *inst = inst_of(w, at);
    const Value *x = ir_operands(w->function, at);
    uint32_t bits;
    bool is_first_const = inst->operand_count && ir_is_const(w->function, x[0], &bits);
    bool is_second_const = inst->operand_count > 1 && inst_of(w, x[1])->op == OP_const;
    if (inst->op == OP_fdiv && is_first_const && bits_float(bits) == 1)
        return (Form){"$0 / $1", PRODUCT};
    if (inst->op == OP_select && is_second_const && inst_of(w, x[2])->op == OP_const)
        return (Form){"torch.where($0, @1, $2)", ATOM};
    if (inst->op == OP_pow && ir_is_never_negative(w->function, x[0]))
        return (Form){"torch.pow(@0, $1)", ATOM};
    bool is_clamp = (inst->op == OP_fmin || inst->op == OP_fmax) && is_second_const &&
                    ir_is_never_nan(w->function, x[0]) && ir_is_never_nan(w->function, x[1]);
    if (is_clamp)
        return (Form){inst->op == OP_fmin ? "^0.clamp(max=$1)" : "^0.clamp(min=$1)", ATOM};
    return plain_form(inst->op);
}

static void write_form(const FunctionWriter *w, Value at, Form form)
{
    for (const char *c = form.text; *c; c++) {
        if (!strchr("$@^", *c) || c[1] < '0' || c[1] > '2') {
            text_append(w->text, c, 1);
            continue;
        }
        Precedence least = form.precedence + (c[1] != '0' || form.precedence == COMPARISON);
        if (form.precedence == ATOM || (c > form.text && c[-1] == '('))
            least = *c == '^' ? ATOM : c[2] == ' ' ? SUM : LOOSE;
        write_value(w, ir_operands(w->function, at)[c[1] - '0'], least, *c != '$');
        c++;
    }
}

static void write_list(const FunctionWriter *w, const Value *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        text_print(w->text, "%s", i ? ", " : "");
        write_value(w, values[i], LOOSE, true);
    }
}

static void write_uniform(const FunctionWriter *w, Value at)
{
    uint32_t index = inst_of(w, at)->imm, element = inst_of(w, ir_operands(w->function, at)[0])->imm;
    const TensorInput *input = &w->module->program->inputs.items[index];
    text_print(w->text, "u.%s", w->module->inputs[index]);
    for (uint32_t axis = 0, stride = tensor_input_size(input); axis < input->rank; axis++) {
        stride /= input->shape[axis];
        text_print(w->text, "%s%u", axis ? ", " : "[", element / stride % input->shape[axis]);
    }
    text_print(w->text, "%s%s", input->rank ? "]" : "", input->kind == SCALAR_BOOL ? ".int()" : "");
}

/* An instruction that has no form. */
static void write_special(const FunctionWriter *w, Value at)
{
    const Inst *inst = inst_of(w, at);
    const PythonModule *module = w->module;
    if (inst->op == OP_uniform) {
        write_uniform(w, at);
        return;
    }
    if (inst->op == OP_call)
        text_print(w->text, "%s(%s", module->functions[inst->imm],
                   !module->reads_inputs[inst->imm] ? ""
                   : inst->operand_count            ? "u, "
                                                    : "u");
    else if (inst->op == OP_word)
        text_print(w->text, "look_up(u.%s, ", module->images[inst->imm]);
    else if (inst->op == OP_table)
        text_print(w->text, "look_up(u.%s, ", module->tables[2 * inst->imm + (inst->type == TYPE_F)]);
    else /* any other op is a name that the file does not define */
        text_print(w->text, "%s%s(", op_has(inst->op, DERIVATIVE) ? "derivative" : "no_code_for_op_",
                   op_has(inst->op, DERIVATIVE) ? "" : ir_ops[inst->op].name);
    write_list(w, ir_operands(w->function, at), inst->operand_count);
    if (inst->op == OP_ddx || inst->op == OP_ddy)
        text_print(w->text, ", %d%s%s", inst->op == OP_ddy,
                   inst->imm & DERIVATIVE_COARSE ? ", coarse=True" : "",
                   inst->imm & DERIVATIVE_FINITE ? ", finite=True" : "");
    text_print(w->text, ")%s", inst->op == OP_table && inst->type == TYPE_B ? ".bool()" : "");
}

static void write_expression(const FunctionWriter *w, Value at, Precedence least)
{
    Form form = form_of(w, at);
    if (!form.text) {
        write_special(w, at);
        return;
    }
    text_print(w->text, "%s", form.precedence < least ? "(" : "");
    write_form(w, at, form);
    text_print(w->text, "%s", form.precedence < least ? ")" : "");
}

static void write_value(const FunctionWriter *w, Value value, Precedence least, bool must_be_tensor)
{
    static const char *const makers[] = {[TYPE_F] = "scalar(", [TYPE_I] = "integer(", [TYPE_B] = "boolean("};
    const Inst *inst = inst_of(w, value);
    if (inst->op == OP_const) {
        text_print(w->text, "%s", must_be_tensor ? makers[inst->type] : "");
        python_literal(w->text, inst->type, inst->imm);
        text_print(w->text, "%s", must_be_tensor ? ")" : "");
    } else if (w->is_inlined[value]) {
        write_expression(w, maker_of(w, value), least);
    } else {
        text_print(w->text, "%s", w->identifiers[value]);
    }
}

/* Statements */

static void start_line(const FunctionWriter *w)
{
    text_print(w->text, "\n%*s", (int)(INDENT * w->depth), "");
}

static void quote_source(FunctionWriter *w, Value at)
{
    SourcePlace place = place_of(w, at);
    if (!place.line || (place.line == w->last_quoted.line && place.file == w->last_quoted.file))
        return;
    w->last_quoted = place;
    size_t length;
    const char *line = source_line(&w->module->module->source.files.items[place.file], place.line, &length);
    size_t blanks = length ? strspn(line, " \t") : 0;
    start_line(w);
    text_print(w->text, "# %u: ", place.line);
    python_comment(w->text, line + blanks, length - blanks);
}

/* Assigns an instruction's operands, all at once, to the values from `first`, where they are not yet there.
 */
static void write_moves(FunctionWriter *w, Value first, Value from)
{
    const Value *operands = ir_operands(w->function, from);
    Value *moved = arena_array(&w->arena, Value, inst_of(w, from)->operand_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < inst_of(w, from)->operand_count; i++) {
        if (w->identifiers[first + i] == w->identifiers[operands[i]])
            continue;
        if (!count)
            start_line(w);
        text_print(w->text, "%s%s", count ? ", " : "", w->identifiers[first + i]);
        moved[count++] = operands[i];
    }
    text_print(w->text, "%s", count ? " = " : "");
    write_list(w, moved, count);
}

static void write_range(FunctionWriter *w, Value first, Value last);

static void write_loop(FunctionWriter *w, Value loop)
{
    const Function *function = w->function;
    Value end = inst_of(w, loop)->imm, test = tensor_loop_test(function, loop),
          exit = loop_next_exit(function, loop, test);
    quote_source(w, loop);
    for (uint32_t i = 0; i < inst_of(w, loop)->operand_count; i++)
        claim(w, loop + 1 + i, loop, ir_operands(function, end)[i]);
    write_moves(w, loop + 1, loop);
    start_line(w);
    text_print(w->text, "while True:");
    w->depth++;
    write_range(w, loop + 1, test);
    start_line(w);
    Value is_idle = ir_operands(function, test)[0];
    bool is_negation = w->is_inlined[is_idle] && inst_of(w, is_idle)->op == OP_not;
    text_print(w->text, is_negation ? "if not " : "if ");
    write_value(w, is_negation ? ir_operands(function, is_idle)[0] : is_idle, LOOSE, true);
    text_print(w->text, ":\n%*sbreak", (int)(INDENT * (w->depth + 1)), "");
    write_range(w, ir_skip(function, test), end);
    write_moves(w, loop + 1, end);
    w->depth--;
    for (uint32_t i = 0; i < inst_of(w, exit)->operand_count; i++)
        claim(w, end + 1 + i, end + 1, ir_operands(function, exit)[i]);
    write_moves(w, end + 1, exit);
}

static void write_statement(FunctionWriter *w, Value at)
{
    quote_source(w, at);
    start_line(w);
    bool is_call = inst_of(w, at)->op == OP_call;
    for (uint32_t i = 0, count = is_call ? ir_result_count(w->function, at) : 1; i < count; i++)
        text_print(w->text, "%s%s", claim(w, at + is_call + i, at, 0), i + 1 < count ? ", " : " = ");
    write_expression(w, at, LOOSE);
}

static void write_range(FunctionWriter *w, Value first, Value last)
{
    for (Value at = first; at < last; at = ir_skip(w->function, at)) {
        if (inst_of(w, at)->op == OP_loop)
            write_loop(w, at);
        else if (!w->is_inlined[at] && inst_of(w, at)->op != OP_param)
            write_statement(w, at);
    }
}

static void write_return(FunctionWriter *w, Value end)
{
    const Value *results = ir_operands(w->function, end);
    for (uint32_t i = 0; i < inst_of(w, end)->operand_count; i++)
        if (w->is_inlined[results[i]] && !is_leaf(w, results[i]))
            quote_source(w, results[i]);
    start_line(w);
    text_print(w->text, "return ");
    write_list(w, results, inst_of(w, end)->operand_count);
}

void python_write_function(const PythonModule *module, uint32_t index, Text *text)
{
    const Function *function = module->module->functions.items[index];
    FunctionWriter w = {module, function, text, .depth = 1};
    w.scope = (PythonScope){&w.arena, .outer = module->globals};
    w.is_inlined = arena_array(&w.arena, bool, function->insts.count);
    w.last_use = arena_array(&w.arena, Value, function->insts.count);
    w.identifiers = (const char **)arena_array(&w.arena, void *, function->insts.count);
    Regions regions = regions_of(function, &w.arena);
    choose_inlined(&w, &regions);
    find_last_uses(&w, &regions);

    text_print(text, "\n\ndef %s(%s", module->functions[index], module->reads_inputs[index] ? "u" : "");
    for (Value param = 1, count = ir_param_count(function, 0); param <= count; param++)
        text_print(text, "%s%s", param > 1 || module->reads_inputs[index] ? ", " : "",
                   claim(&w, param, 0, 0));
    text_print(text, "):");
    Value end = ir_inst(function, 0)->imm;
    write_range(&w, 1, end);
    write_return(&w, end);
    text_print(text, "\n");
    arena_free(&w.arena);
}
