/* A short switch is a row of `if`s. A long one would take long to compile and to run that way.
 *
 * So its cases are numbered, and the selector is turned into that number, its "rank": by a subtraction or a
 * table when the labels lie close together, and by a binary search when they do not. A tree of `if`s on the
 * rank then leads to the case. Cases such as `case 7: return vec2(.1, .2);` differ only in their constants.
 * These share one leaf of the tree, which reads the constants from tables. */
#include "front/spirv/walk.h"

#include <stdlib.h>

enum { MAX_SHORT_LABELS = 64, MAX_GROUPS = 16, MIN_GROUP_SIZE = 16, MAX_SPAN_PER_LABEL = 4 };

typedef struct Case {
    uint32_t block;
    struct Case *falls_into;
    bool is_fallen_into;
    Value is_chosen; /* in a short switch */

    uint32_t rank;
    LIST(Value) stores; /* of constants, if it has a group */
    bool returns;
    struct Leaf *group;
} Case;

/* A group of cases that store constants in the same places, or a chain that fall into one another. */
typedef struct Leaf {
    LIST(Case *) cases;
    bool is_group;
} Leaf;

typedef struct {
    Walk *walk;
    const uint32_t *words;
    uint32_t merge;
    Value selector;
    Case *cases;
    uint32_t case_count, label_count;
    LIST(Leaf) leaves;
} Switch;

/* Labels and cases */

static uint32_t label_at(const Switch *s, uint32_t index)
{
    const SpirvType *type = type_at(s->walk->im, s->words[1]);
    uint32_t bits = s->words[3 + 2 * index];
    return type->bytes < 4 ? bits & ((1U << 8 * type->bytes) - 1) : bits;
}

/* The label after the last is `default`. */
static uint32_t block_at(const Switch *s, uint32_t index)
{
    return s->words[index < s->label_count ? 4 + 2 * index : 2];
}

static Case *find_case(const Switch *s, uint32_t block)
{
    uint32_t index = id_at(s->walk->im, block)->case_index;
    return index < s->case_count && s->cases[index].block == block ? &s->cases[index] : NULL;
}

static void list_cases(Switch *s)
{
    s->cases = arena_array(&s->walk->im->arena, Case, s->label_count + 1);
    for (uint32_t i = 0; i <= s->label_count; i++) {
        if (find_case(s, block_at(s, i)))
            continue;
        id_at(s->walk->im, block_at(s, i))->case_index = s->case_count;
        s->cases[s->case_count++].block = block_at(s, i);
    }
}

/* Searches the blocks of a case for a branch into another. */
static void find_fallthrough(const Switch *s, Case *from)
{
    Importer *im = s->walk->im;
    LIST(uint32_t) pending = {0};
    uint32_t search = ++im->search_count;
    list_push(&im->arena, &pending, from->block);
    while (pending.count) {
        uint32_t block = pending.items[--pending.count];
        if (id_at(im, block)->last_search == search || find_target(s->walk, block))
            continue;
        id_at(im, block)->last_search = search;
        from->falls_into = block == from->block ? NULL : find_case(s, block);
        if (from->falls_into) {
            from->falls_into->is_fallen_into = true;
            return;
        }
        const uint32_t *last = ending_of(im, block).last;
        SpvOp opcode = opcode_of(last);
        uint32_t end = opcode == SpvOpBranchConditional ? 4 : opcode <= SpvOpSwitch ? length_of(last) : 0;
        for (uint32_t i = opcode == SpvOpBranch ? 1 : 2; i < end; i += opcode == SpvOpSwitch ? 2 : 1)
            list_push(&im->arena, &pending, last[i]);
    }
}

/* Lanes that break have left the switch, so a case also runs for whichever are still here from the case that
 * falls into it. Exactly one chain runs, so reaching the merge at its end need not skip the rest. */
static void import_case(const Switch *s, const Case *current, Value runs)
{
    Builder *b = s->walk->im->b;
    uint32_t stop = current->falls_into ? current->falls_into->block : s->merge;
    ir_if(b, runs);
    open_target(s->walk, stop, ir_block(b));
    follow(s->walk, current->block, stop);
    close_target(s->walk);
    ir_close(b);
}

/* Short switches */

static void test_labels(const Switch *s)
{
    Builder *b = s->walk->im->b;
    Value is_listed = ir_bool(b, false);
    for (uint32_t i = 0; i <= s->label_count; i++) {
        bool is_default = i == s->label_count;
        Value matches = is_default ? ir_not(b, is_listed) : ir_ieq(b, s->selector, ir_int(b, label_at(s, i)));
        is_listed = is_default ? is_listed : ir_or(b, is_listed, matches);
        Case *chosen = find_case(s, block_at(s, i));
        chosen->is_chosen = chosen->is_chosen ? ir_or(b, chosen->is_chosen, matches) : matches;
    }
}

static void import_row(const Switch *s)
{
    Importer *im = s->walk->im;
    for (const Case *first = s->cases; first < s->cases + s->case_count; first++) {
        Value runs = ir_bool(im->b, false);
        for (const Case *c = first->is_fallen_into ? NULL : first; c && !has_failed(im); c = c->falls_into) {
            runs = ir_or(im->b, runs, c->is_chosen);
            import_case(s, c, runs);
        }
    }
}

/* Groups */

static bool may_be_constant(const Switch *s, const Case *c)
{
    Importer *im = s->walk->im;
    if (c->falls_into || c->is_fallen_into || find_target(s->walk, c->block))
        return false;
    Ending ending = ending_of(im, c->block);
    for (const uint32_t *words = id_at(im, c->block)->words; words < ending.last; words += length_of(words))
        if (opcode_of(words) == SpvOpLoad && !id_at(im, id_at(im, words[3])->pointer.root)->data)
            return false;
    SpvOp opcode = opcode_of(ending.last);
    return !ending.merge && (opcode == SpvOpReturn || opcode == SpvOpReturnValue ||
                             (opcode == SpvOpBranch && ending.last[1] == s->merge));
}

/* Imports the case where it never runs, to see whether it folds to stores of constants. */
static bool find_stores(const Switch *s, Case *c)
{
    Importer *im = s->walk->im;
    const Function *function = im->b->function;
    Value first = ir_if(im->b, ir_bool(im->b, false)) + 1;
    follow(s->walk, c->block, s->merge);
    id_at(im, c->block)->last_import = 0;
    c->returns = im->b->unreachable;
    bool is_constant = !has_failed(im);
    for (Value at = first; is_constant && at < function->insts.count - c->returns; at++) {
        const Inst *inst = ir_inst(function, at);
        is_constant = inst->op == OP_const || inst->op == OP_store;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            is_constant &= ir_inst(function, ir_operands(function, at)[i])->op == OP_const;
        if (inst->op == OP_store)
            list_push(&im->arena, &c->stores, at);
    }
    ir_close(im->b);
    return is_constant;
}

enum { STORE_INDEX, STORE_VALUE };

static Inst stored(const Function *function, const Case *c, uint32_t store, uint32_t operand)
{
    return *ir_inst(function, ir_operands(function, c->stores.items[store])[operand]);
}

static bool are_alike(const Function *function, const Case *x, const Case *y)
{
    bool alike = x->returns == y->returns && x->stores.count == y->stores.count;
    for (uint32_t i = 0; alike && i < x->stores.count; i++)
        alike = ir_inst(function, x->stores.items[i])->imm == ir_inst(function, y->stores.items[i])->imm &&
                stored(function, x, i, STORE_INDEX).imm == stored(function, y, i, STORE_INDEX).imm;
    return alike;
}

static void find_leaves(Switch *s)
{
    Importer *im = s->walk->im;
    Leaf groups[MAX_GROUPS] = {0}, *end = groups + MAX_GROUPS;
    for (Case *c = s->cases; c < s->cases + s->case_count; c++) {
        if (!may_be_constant(s, c) || !find_stores(s, c))
            continue;
        Leaf *group = groups;
        while (group < end && group->is_group && !are_alike(im->b->function, group->cases.items[0], c))
            group++;
        if (group == end)
            continue;
        group->is_group = true;
        list_push(&im->arena, &group->cases, c);
        c->group = group;
    }
    for (Case *first = s->cases; first < s->cases + s->case_count; first++) {
        bool is_grouped = first->group && first->group->cases.count >= MIN_GROUP_SIZE;
        if (first->is_fallen_into || (is_grouped && first != first->group->cases.items[0]))
            continue;
        Leaf leaf = is_grouped ? *first->group : (Leaf){0};
        for (Case *c = first; !is_grouped && c && leaf.cases.count < s->case_count; c = c->falls_into)
            list_push(&im->arena, &leaf.cases, c);
        list_push(&im->arena, &s->leaves, leaf);
    }
    for (uint32_t i = 0, rank = 0; i < s->leaves.count; i++)
        for (uint32_t j = 0; j < s->leaves.items[i].cases.count; j++)
            s->leaves.items[i].cases.items[j]->rank = rank++;
}

static uint32_t add_table(Importer *im, Type type, const uint32_t *contents, uint32_t count)
{
    uint8_t *types = memset(arena_array(&im->arena, uint8_t, count), type, count);
    return module_add_table(im->module, "cases", count, types, contents);
}

static void import_group(const Switch *s, const Leaf *group, Value rank)
{
    Importer *im = s->walk->im;
    Builder *b = im->b;
    const Case *first = group->cases.items[0];
    uint32_t count = group->cases.count, *column = arena_array(&im->arena, uint32_t, count);
    Value row = ir_umin(b, ir_isub(b, rank, ir_int(b, first->rank)), ir_int(b, count - 1));
    for (uint32_t i = 0; i < first->stores.count; i++) {
        bool varies = false;
        for (uint32_t j = 0; j < count; j++) {
            column[j] = stored(b->function, group->cases.items[j], i, STORE_VALUE).imm;
            varies |= column[j] != column[0];
        }
        Type type = stored(b->function, first, i, STORE_VALUE).type;
        Value value =
            varies ? ir_load(b, add_table(im, type, column, count), type, row) : ir_const(b, type, column[0]);
        Value index = ir_int(b, stored(b->function, first, i, STORE_INDEX).imm);
        ir_store(b, ir_inst(b->function, first->stores.items[i])->imm, index, value);
    }
    if (first->returns)
        ir_exit(b, s->walk->body, NULL, 0);
}

/* Ranks */

typedef struct {
    uint32_t label, rank;
} Entry;

static int compare_entries(const void *x, const void *y)
{
    int32_t first = (int32_t)((const Entry *)x)->label, second = (int32_t)((const Entry *)y)->label;
    return (first > second) - (first < second);
}

/* The place of the last of the sorted keys that is at most `key`. */
static Value search(Builder *b, uint32_t keys, uint32_t count, Value key)
{
    Value place = ir_int(b, 0);
    for (; count > 1; count -= count / 2) {
        Value middle = ir_iadd(b, place, ir_int(b, count / 2));
        middle = ir_umin(b, middle, ir_int(b, b->module->variables.items[keys].size - 1));
        place = ir_select(b, ir_slt(b, key, ir_load(b, keys, TYPE_I, middle)), place, middle);
    }
    return place;
}

static Value find_rank(const Switch *s)
{
    Importer *im = s->walk->im;
    Builder *b = im->b;
    uint32_t count = s->label_count, other = find_case(s, block_at(s, count))->rank;
    Entry *entries = arena_array(&im->arena, Entry, count);
    for (uint32_t i = 0; i < count; i++)
        entries[i] = (Entry){label_at(s, i), find_case(s, block_at(s, i))->rank};
    qsort(entries, count, sizeof *entries, compare_entries);

    uint32_t lowest = entries[0].label, span = entries[count - 1].label - lowest;
    bool is_dense = span < MAX_SPAN_PER_LABEL * count, is_in_order = span == count - 1;
    uint32_t size = is_dense ? span + 1 : count, *ranks = arena_array(&im->arena, uint32_t, size);
    uint32_t *labels = arena_array(&im->arena, uint32_t, count);
    for (uint32_t i = 0; i < size; i++)
        ranks[i] = other;
    for (uint32_t i = 0; i < count; i++) {
        labels[i] = entries[i].label;
        ranks[is_dense ? labels[i] - lowest : i] = entries[i].rank;
        is_in_order &= entries[i].rank == i;
    }

    Value place, is_listed;
    if (is_dense) {
        Value offset = ir_isub(b, s->selector, ir_int(b, lowest));
        is_listed = ir_ult(b, offset, ir_int(b, size));
        place = ir_umin(b, offset, ir_int(b, span));
    } else {
        uint32_t keys = add_table(im, TYPE_I, labels, count);
        place = search(b, keys, count, s->selector);
        is_listed = ir_ieq(b, ir_load(b, keys, TYPE_I, place), s->selector);
    }
    Value rank = is_in_order ? place : ir_load(b, add_table(im, TYPE_I, ranks, size), TYPE_I, place);
    return ir_select(b, is_listed, rank, ir_int(b, other));
}

static void import_tree(const Switch *s, const Leaf *leaves, uint32_t count, Value rank)
{
    Builder *b = s->walk->im->b;
    if (count > 1) {
        uint32_t half = count / 2;
        ir_if(b, ir_slt(b, rank, ir_int(b, leaves[half].cases.items[0]->rank)));
        import_tree(s, leaves, half, rank);
        ir_else(b, NULL, 0);
        import_tree(s, leaves + half, count - half, rank);
        ir_close(b);
    } else if (count && leaves->is_group) {
        import_group(s, leaves, rank);
    } else {
        for (uint32_t i = 0; count && i < leaves->cases.count; i++) {
            const Case *c = leaves->cases.items[i];
            import_case(s, c, c->falls_into ? ir_slt(b, rank, ir_int(b, c->rank + 1)) : ir_bool(b, true));
        }
    }
}

void import_switch(Walk *walk, uint32_t block, const uint32_t *words, uint32_t merge)
{
    Importer *im = walk->im;
    Switch s = {walk, words, merge, value_of(im, words[1]).at[0], .label_count = (length_of(words) - 3) / 2};
    if (is_wide(type_at(im, words[1]))) {
        import_fail_as(UNSUPPORTED, im, "a switch on a 64-bit integer is not supported");
        return;
    }
    bool is_short = s.label_count <= MAX_SHORT_LABELS;
    list_cases(&s);
    if (is_short)
        test_labels(&s);
    open_target(walk, merge, ir_block(im->b));
    for (uint32_t i = 0; i < s.case_count; i++) {
        find_fallthrough(&s, &s.cases[i]);
        feed_phis(im, block, s.cases[i].block);
    }
    if (is_short) {
        import_row(&s);
    } else {
        find_leaves(&s);
        if (!has_failed(im))
            import_tree(&s, s.leaves.items, s.leaves.count, find_rank(&s));
    }
    close_target(walk);
}
