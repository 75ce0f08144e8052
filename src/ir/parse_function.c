/* A function's instructions. This checks the shape that the builder always gives and the verifier takes for
 * granted: how regions nest, where parameters and results stand, and which code is unreachable. */
#include "ir/parser.h"
#include "ir/spelling.h"

typedef struct {
    Value opener;
    bool has_else, is_left;
} Region;

typedef struct {
    IrParser *p;
    Scanner *s;
    Function *function;
    Symbols names;
    LIST(Region) open;
    LIST(Value) operands; /* of the instruction being read */
    Value owner;          /* the last instruction that is neither a parameter nor a result */
    bool unreachable;
} Body;

static Value append(Body *body, Inst inst, const Value *operands)
{
    inst.place = body->p->lines.places.count - 1;
    return function_append(body->function, inst, operands);
}

/* A constant becomes an instruction just before its user. */
static Value parse_operand(Body *body)
{
    if (scanner_peek(body->s) == '%')
        return symbols_find(body->p, &body->names, scanner_symbol(body->s, "%"));
    Type type;
    uint32_t bits = scanner_constant(body->s, &type);
    return append(body, (Inst){.op = OP_const, .type = type, .imm = bits}, NULL);
}

/* A comment is free text, unless it is wholly what the printer writes: "name" file:line */
static void parse_comment(Body *body, Inst *inst)
{
    IrParser *p = body->p;
    Module *module = p->module;
    if (scanner_peek(body->s) || *body->s->at != ';')
        return;
    ShoalError misfit = {0};
    const SourceFile nowhere = {.name = ""};
    Scanner s = {&nowhere, body->s->at + 1, body->s->line_start, .error = &misfit};
    const char *name = scanner_peek(&s) == '"' ? scanner_string(&s, &module->arena) : NULL;
    SourcePlace place = {0};
    if (scanner_peek(&s)) {
        place.file = scanner_number(&s, UINT32_MAX);
        scanner_expect(&s, ":");
        place.line = scanner_number(&s, UINT32_MAX);
    }
    if (scanner_peek(&s) || misfit.failed)
        return;
    if (name) {
        inst->name = module->names.count;
        list_push(&module->arena, &module->names, name);
    }
    if (place.line && place.file < module->source.files.count) {
        p->commented_places.items[p->commented_places.count - 1] = module->source.places.count;
        list_push(&module->arena, &module->source.places, place);
    }
}

static const char *check_follower(const Body *body, const Inst *inst)
{
    const Inst *owner = ir_inst(body->function, body->owner);
    if (inst->op == OP_result)
        return owner->op == OP_end || op_has(owner->op, HAS_RESULTS)
                   ? NULL
                   : "a result must follow an end, or an op that has results";
    if (body->owner == 0)
        return NULL;
    uint32_t index = body->function->insts.count - body->owner - 1;
    if (owner->op != OP_loop || index >= owner->operand_count)
        return "a parameter belongs to a function, or to one of a loop's first values";
    return ir_inst(body->function, ir_operands(body->function, body->owner)[index])->type == inst->type
               ? NULL
               : "the parameter's type is not that of its first value";
}

static const char *close_arm(Body *body, Inst *inst)
{
    Region *region = &body->open.items[body->open.count - 1];
    Inst *opener = &body->function->insts.items[region->opener];
    if (body->unreachable != !!(inst->flags & INST_UNREACHED))
        return body->unreachable ? "nothing reaches this, so it needs '.unreached'" : "this can be reached";
    if ((inst->op == OP_else) != (opener->op == OP_if && !region->has_else))
        return "an if needs one else, and no other region has any";
    inst->imm = region->opener;
    region->is_left |= !body->unreachable && opener->op != OP_loop;
    region->has_else = true;
    body->unreachable = inst->op == OP_end && !region->is_left;
    if (inst->op == OP_end) {
        opener->imm = body->function->insts.count;
        body->open.count--;
    }
    return NULL;
}

static const char *leave(Body *body, Value label)
{
    body->unreachable = true;
    for (uint32_t i = body->open.count; i-- > 0;)
        if (body->open.items[i].opener == label) {
            body->open.items[i].is_left = true;
            return NULL;
        }
    return "the label does not enclose the exit";
}

/* Returns what is wrong with the instruction coming next, if anything. */
static const char *fit_in(Body *body, Inst *inst)
{
    const Function *function = body->function;
    unsigned traits = ir_ops[inst->op].traits;
    if (inst->flags & INST_UNREACHED && (!(traits & CLOSES) || inst->operand_count))
        return "'.unreached' is for an else or an end with no operands";
    if (inst->op == OP_param || inst->op == OP_result) {
        inst->imm = body->owner;
        return check_follower(body, inst);
    }
    if (function->insts.count && !body->open.count)
        return "only results may follow a function's end";
    if (body->owner && ir_inst(function, body->owner)->op == OP_loop &&
        ir_param_count(function, body->owner) != ir_inst(function, body->owner)->operand_count)
        return "the loop before this needs a parameter for each first value";
    body->owner = function->insts.count;
    if (traits & CLOSES)
        return close_arm(body, inst);
    if (body->unreachable)
        return "nothing reaches this";
    if (traits & OPENS)
        list_push(&body->p->arena, &body->open, (Region){.opener = body->owner});
    return inst->op == OP_exit ? leave(body, inst->imm) : NULL;
}

/* [%name: type = | ^label:] op[.flag...] [immediate] [operand, ...] */
static void parse_inst(Body *body)
{
    IrParser *p = body->p;
    Scanner *s = body->s;
    char sigil = scanner_peek(s);
    const char *start = s->at;
    list_push(&p->arena, &p->lines.places, (SourcePlace){0, s->line, (uint32_t)(start - s->line_start) + 1});
    list_push(&p->arena, &p->commented_places, 0);

    Inst inst = {0};
    Word name = {0};
    if (sigil == '%' || sigil == '^') {
        name = scanner_symbol(s, sigil == '%' ? "%" : "^");
        scanner_expect(s, ":");
    }
    if (sigil == '%') {
        inst.type = TYPE_F + scanner_one_of(s, type_names + TYPE_F);
        scanner_expect(s, "=");
    }
    Op op = inst.op = scanner_op(s);
    if (body->function->insts.count == 0 && op != OP_block)
        scanner_fail(s, "a function starts with a block");
    if (op == OP_const)
        scanner_fail(s, "a constant is written where it is used");
    if ((sigil == '%') != (ir_ops[op].result != TYPE_V))
        scanner_fail(s, sigil == '%' ? "%s gives no value" : "%s needs '%%name: type =' before it",
                     ir_ops[op].name);
    if (sigil == '^' && op != OP_block && op != OP_loop)
        scanner_fail(s, "only a block or a loop has a label");
    inst.flags = scanner_accept(s, ".exact") ? INST_EXACT : 0;
    inst.flags |= scanner_accept(s, ".unreached") ? INST_UNREACHED : 0;
    inst.imm =
        op == OP_exit ? symbols_find(p, &body->names, scanner_symbol(s, "^")) : ir_parse_immediate(p, op);

    body->operands.count = 0;
    for (bool more = scanner_peek(s); more; more = scanner_accept(s, ",")) {
        Value operand = parse_operand(body);
        list_push(&p->arena, &body->operands, operand);
    }
    inst.operand_count = body->operands.count;
    if (!*ir_ops[op].operands && inst.operand_count)
        scanner_fail(s, "%s takes no operands", ir_ops[op].name);
    parse_comment(body, &inst);
    if (s->error->failed)
        return;

    s->token = start;
    const char *fault = fit_in(body, &inst);
    if (fault)
        scanner_fail(s, "%s", fault);
    Value value = append(body, inst, body->operands.items);
    if (name.text)
        symbols_define(p, &body->names, name, value);
}

Function *ir_parse_function(IrParser *p)
{
    Function *function = function_create(scanner_string(&p->s, &p->module->arena));
    Body body = {p, &p->s, .function = function};
    scanner_next_line(&p->s);
    do {
        parse_inst(&body);
        scanner_next_line(&p->s);
    } while (scanner_peek(&p->s) && (body.open.count || scanner_peek(&p->s) == '%'));
    if (body.open.count)
        scanner_fail(&p->s, "the text ends inside a region");
    return function;
}
