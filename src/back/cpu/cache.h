/* Machine code kept on disk. $SHOAL_CACHE is `off` or a folder; the default is $XDG_CACHE_HOME/shoal.
 *
 * An entry is named by a hash of all that LLVM is given, so another processor, LLVM or shoal can only
 * miss. Entries appear by renaming, and one that is damaged or someone else's is ignored. The cache never
 * causes an error. */
#ifndef SHOAL_BACK_CPU_CACHE_H
#define SHOAL_BACK_CPU_CACHE_H

#include "base/text.h"

#include <llvm-c/Core.h>

enum { CACHE_HASH_BYTES = 32 };

typedef struct {
    const char *folder, *path; /* NULL when there is no cache */
    uint8_t key[CACHE_HASH_BYTES];
} CacheEntry;

/* `settings` describes whatever else decides the code. */
CacheEntry cache_entry(LLVMModuleRef module, const char *settings, Arena *arena);

/* The object file, or NULL. */
LLVMMemoryBufferRef cache_read(const CacheEntry *entry);
void cache_write(const CacheEntry *entry, LLVMMemoryBufferRef object);

/* A note is a number that was learned about some subject; 0 when there is none. */
CacheEntry cache_note_entry(const Text *subject, Arena *arena);
uint32_t cache_read_note(const CacheEntry *entry);
void cache_write_note(const CacheEntry *entry, uint32_t note);

#endif
