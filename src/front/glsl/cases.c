/* Cuts a very long switch into several, since glslang compares each label with all those before it.
 *
 * The selector goes into a variable, and each part is a switch on that. A case that falls out of one part
 * sets the variable to the first label of the next. `default` becomes a label that no case has, and a search
 * of the labels turns every other selector into that one. */
#include "front/glsl/cases.h"

#include <stdlib.h>

#include "front/glsl/literals.h"

enum { LABELS_IN_A_PART = 1024 };

void cases_note_label(Parser *p, uint32_t first, const Expression *value)
{
    OpenSwitch *open = p->open_switch;
    if (!open)
        return;
    open->is_odd |= p->scope != open->scope || (value && (!value->known || value->type->base != BASE_INT));
    /* A variable that one case declares is in scope in the later ones. */
    bool may_cut = p->symbols.count == open->symbol_count;
    int32_t bits = value && !open->is_odd ? (int32_t)(uint32_t)(int64_t)value->value : 0;
    list_push(p->arena, &open->labels, (CaseLabel){first, p->at - 1, bits, !value, may_cut});
}

static int compare_numbers(const void *x, const void *y)
{
    double first = ((const Number *)x)->value, second = ((const Number *)y)->value;
    return (first > second) - (first < second);
}

/* Returns NULL if a label is repeated, for glslang to say so. */
static Datum *sort_labels(Parser *p, const OpenSwitch *open)
{
    Number *sorted = arena_array(p->arena, Number, open->labels.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < open->labels.count; i++)
        if (!open->labels.items[i].is_default)
            sorted[count++].value = open->labels.items[i].value;
    qsort(sorted, count, sizeof *sorted, compare_numbers);
    for (uint32_t i = 1; i < count; i++)
        if (sorted[i].value == sorted[i - 1].value)
            return NULL;
    Datum labels = {*type_array(p, &type_int, count), .numbers = sorted};
    return count + 1 < open->labels.count ? NULL : arena_copy(p->arena, &labels, sizeof labels);
}

/* The first gap, so that labels that lie close together still do. */
static int32_t unused_label(const Datum *labels)
{
    uint32_t i = 1;
    while (i < labels->type.length && labels->numbers[i].value == labels->numbers[i - 1].value + 1)
        i++;
    double last = labels->numbers[i - 1].value;
    return (int32_t)(last < INT32_MAX ? last + 1 : labels->numbers[0].value - 1);
}

static const char *spell_search(Parser *p, const Datum *labels, const char *selector, int32_t other)
{
    return arena_format(p->arena,
                        "int shoal_at = 0; for (int shoal_n = %u; shoal_n > 1; shoal_n -= shoal_n / 2) "
                        "if (%s[shoal_at + shoal_n / 2] <= %s) shoal_at += shoal_n / 2; "
                        "if (%s[shoal_at] != %s) %s = %#x;",
                        labels->type.length, labels->name, selector, labels->name, selector, selector, other);
}

/* Returns the first label of the next part. */
static const CaseLabel *write_part(Parser *p, const OpenSwitch *open, const CaseLabel *first,
                                   const char *selector)
{
    const CaseLabel *end = open->labels.items + open->labels.count, *label = first;
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    for (; label < end && (label - first < LABELS_IN_A_PART || !label->may_cut); label++) {
        lowest = label->value < lowest ? label->value : lowest;
        highest = label->value > highest ? label->value : highest;
        data_replace(p, label->first, label->last, arena_format(p->arena, "case %#x:", label->value));
    }
    const char *closing = first == open->labels.items
                              ? ""
                              : arena_format(p->arena, "%s = %#x; break; }", selector, first->value);
    data_replace(p, first->first, first->last,
                 arena_format(p->arena, "%s if (%s >= %#x && %s <= %#x) switch (%s) { case %#x:", closing,
                              selector, lowest, selector, highest, selector, first->value));
    return label;
}

void cases_cut(Parser *p, OpenSwitch *open)
{
    CaseLabel *first = open->labels.items;
    if (open->labels.count <= LABELS_IN_A_PART || open->is_odd || p->error->failed ||
        first->first != open->opening + 1)
        return;
    Datum *labels = sort_labels(p, open);
    bool has_default = labels && labels->type.length < open->labels.count;
    if (!labels || (has_default && !data_declare(p, labels)))
        return;
    int32_t other = unused_label(labels);
    for (uint32_t i = 0; i < open->labels.count; i++)
        first[i].value = first[i].is_default ? other : first[i].value;

    const char *selector = arena_format(p->arena, "shoal_selector_%u", open->keyword);
    data_replace(p, open->keyword, open->keyword, arena_format(p->arena, "{ int %s = int(", selector));
    /* Only an integer can be shifted. */
    data_replace(
        p, open->opening, open->opening,
        arena_format(p->arena, "<< 0); %s", has_default ? spell_search(p, labels, selector, other) : ""));
    for (const CaseLabel *label = first; label < first + open->labels.count;)
        label = write_part(p, open, label, selector);
    data_replace(p, p->at - 1, p->at - 1, "} }");
}
