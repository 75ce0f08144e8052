#include "ir/parser.h"

static Symbol *slot_of(const Symbols *symbols, Word name)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (uint8_t)name.text[i]) * 16777619U;
    for (;; hash++) {
        Symbol *slot = &symbols->slots[hash & (symbols->capacity - 1)];
        if (!slot->name.text ||
            (slot->name.length == name.length && memcmp(slot->name.text, name.text, name.length) == 0))
            return slot;
    }
}

static void grow(Symbols *symbols, Arena *arena)
{
    Symbols old = *symbols;
    symbols->capacity = old.capacity ? 4 * old.capacity : 64;
    symbols->slots = arena_array(arena, Symbol, symbols->capacity);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].name.text)
            *slot_of(symbols, old.slots[i].name) = old.slots[i];
}

void symbols_define(IrParser *p, Symbols *symbols, Word name, uint32_t meaning)
{
    if (2 * symbols->count >= symbols->capacity)
        grow(symbols, &p->arena);
    Symbol *slot = slot_of(symbols, name);
    if (slot->name.text)
        scanner_fail(&p->s, "%.*s is defined twice", (int)name.length, name.text);
    *slot = (Symbol){name, meaning};
    symbols->count++;
}

uint32_t symbols_find(IrParser *p, const Symbols *symbols, Word name)
{
    const Symbol *slot = symbols->count ? slot_of(symbols, name) : NULL;
    if (slot && slot->name.text)
        return slot->meaning;
    return scanner_fail(&p->s, "%.*s is not defined", (int)name.length, name.text);
}
