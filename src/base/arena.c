#include "base/arena.h"

#include "base/attempt.h"
#include "base/format.h"

#include <stdalign.h>
#include <stdarg.h>
#include <string.h>

/* Under AddressSanitizer every allocation is its own chunk, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_SIZE = 0, ALIGNMENT = 1 };
#else
enum { CHUNK_SIZE = 32 * 1024, ALIGNMENT = alignof(max_align_t) };
#endif

struct ArenaChunk {
    ArenaChunk *next;
    alignas(max_align_t) unsigned char bytes[];
};

void *arena_alloc(Arena *arena, size_t size)
{
    attempt_poll();
    if (size > PTRDIFF_MAX) /* rounding it up could wrap round */
        attempt_leave(SHOAL_ERROR_MEMORY);
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->chunks || size > arena->capacity - arena->used) {
        size_t capacity = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        ArenaChunk *chunk = attempt_allocate(sizeof *chunk + capacity, arena->chunks);
        chunk->next = arena->chunks;
        *arena = (Arena){.chunks = chunk, .capacity = capacity};
    }
    void *memory = arena->chunks->bytes + arena->used;
    arena->used += size;
    return memory;
}

void *arena_alloc_array(Arena *arena, uint64_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        attempt_leave(SHOAL_ERROR_MEMORY);
    return arena_alloc(arena, size);
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return text ? arena_string(arena, text, strlen(text)) : NULL;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)format_list(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = arena_alloc(arena, size);
    va_start(arguments, format);
    format_list(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(Arena *arena)
{
    while (arena->chunks) {
        ArenaChunk *next = arena->chunks->next;
        attempt_free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (Arena){0};
}

void *list_reserve(Arena *arena, void *items, size_t item_size, uint32_t count, uint32_t *capacity)
{
    enum { POLL_EVERY = 16 };
    if (count % POLL_EVERY == 0)
        attempt_poll();
    if (count < *capacity)
        return items;
    uint32_t room = count < 4 ? 8 : 2 * count;
    void *grown = arena_alloc_array(arena, room, item_size);
    *capacity = room; /* only now, as the allocation may not return */
    return count ? memcpy(grown, items, item_size * count) : grown;
}
