/* Memory that is freed all at once, and arrays that grow inside it.
 *
 * Arenas hold compiler data. When memory runs out or the work is cancelled, an allocation does not return:
 * see base/attempt.h. Memory whose size the user chooses (pictures, files) comes from malloc. */
#ifndef SHOAL_BASE_ARENA_H
#define SHOAL_BASE_ARENA_H

#include <stddef.h>
#include <stdint.h>

typedef struct ArenaChunk ArenaChunk;

/* A zeroed Arena is empty and ready. */
typedef struct {
    ArenaChunk *chunks;
    size_t used, capacity;
} Arena;

/* Returns zeroed memory aligned for any scalar, never NULL. A size too large to count is a lack of memory. */
void *arena_alloc(Arena *arena, size_t size);
void *arena_alloc_array(Arena *arena, uint64_t count, size_t item_size);
void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);
char *arena_strdup(Arena *arena, const char *text); /* NULL gives NULL */
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
void arena_free(Arena *arena);

#define arena_array(arena, Type, count) ((Type *)arena_alloc_array((arena), (uint64_t)(count), sizeof(Type)))
#define arena_new(arena, Type) arena_array(arena, Type, 1)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array; zeroed, it is empty. A push may move the items. */
#define LIST(Type)                \
    struct {                      \
        Type *items;              \
        uint32_t count, capacity; \
    }

void *list_reserve(Arena *arena, void *items, size_t item_size, uint32_t count, uint32_t *capacity);

/* The item must not itself read or change the list. */
#define list_push(arena, list, ...)                                                                        \
    ((list)->items =                                                                                       \
         list_reserve((arena), (list)->items, sizeof((list)->items[0]), (list)->count, &(list)->capacity), \
     (list)->items[(list)->count++] = (__VA_ARGS__))

#endif
