/* An entry is a hash of its key and its object file, and then the object file. */
#include "back/cpu/cache.h"

#include "os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/blake3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_CACHE_BYTES = 256 << 20 };

/* The version of the entries' format. Trimming removes no file without it. */
static const char suffix[] = ".code1";

static void hash_pair(const void *first, size_t first_size, LLVMMemoryBufferRef second, uint8_t *hash)
{
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    llvm_blake3_hasher_update(&hasher, first, first_size);
    llvm_blake3_hasher_update(&hasher, LLVMGetBufferStart(second), LLVMGetBufferSize(second));
    llvm_blake3_hasher_finalize(&hasher, hash, CACHE_HASH_BYTES);
}

static const char *setting(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static const char *cache_folder(Arena *arena)
{
    if (setting("SHOAL_CACHE"))
        return strcmp(setting("SHOAL_CACHE"), "off") == 0 ? NULL : setting("SHOAL_CACHE");
    if (setting("XDG_CACHE_HOME"))
        return path_join(arena, setting("XDG_CACHE_HOME"), "shoal");
    return setting("HOME") ? path_join(arena, setting("HOME"), ".cache/shoal") : NULL;
}

static CacheEntry entry_for(const char *settings, LLVMMemoryBufferRef contents, Arena *arena)
{
    CacheEntry entry = {.folder = cache_folder(arena)};
    hash_pair(settings, strlen(settings) + 1, contents, entry.key);
    LLVMDisposeMemoryBuffer(contents);
    Text name = {.arena = arena};
    text_append_hex(&name, entry.key, sizeof entry.key);
    text_print(&name, "%s", suffix);
    entry.path = path_join(arena, entry.folder, name.data);
    return entry;
}

CacheEntry cache_entry(LLVMModuleRef module, const char *settings, Arena *arena)
{
    /* The bitcode names LLVM's version. */
    return cache_folder(arena) ? entry_for(settings, LLVMWriteBitcodeToMemoryBuffer(module), arena)
                               : (CacheEntry){0};
}

static LLVMMemoryBufferRef checked_object(const CacheEntry *entry, const FileContents *file)
{
    if (file->size <= CACHE_HASH_BYTES)
        return NULL;
    uint8_t hash[CACHE_HASH_BYTES];
    LLVMMemoryBufferRef object = LLVMCreateMemoryBufferWithMemoryRangeCopy(
        (const char *)file->bytes + CACHE_HASH_BYTES, file->size - CACHE_HASH_BYTES, "object");
    hash_pair(entry->key, CACHE_HASH_BYTES, object, hash);
    if (memcmp(hash, file->bytes, CACHE_HASH_BYTES) == 0)
        return object;
    LLVMDisposeMemoryBuffer(object);
    return NULL;
}

LLVMMemoryBufferRef cache_read(const CacheEntry *entry)
{
    int descriptor = entry->path ? open(entry->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW) : -1;
    if (descriptor < 0)
        return NULL;
    struct stat status;
    FileContents file = {0};
    bool is_ours = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
                   !(status.st_mode & (S_IWGRP | S_IWOTH));
    bool is_read =
        is_ours && file_read_descriptor(descriptor, entry->path, MAX_CACHE_BYTES, &file, &(ShoalError){0});
    LLVMMemoryBufferRef object = is_read ? checked_object(entry, &file) : NULL;
    if (object)
        futimens(descriptor, NULL); /* trimming goes by the last use */
    close(descriptor);
    free(file.bytes);
    return object;
}

typedef struct {
    const char *name;
    time_t used;
    off_t size;
} Listed;

static int newest_first(const void *a, const void *b)
{
    time_t first = ((const Listed *)a)->used, second = ((const Listed *)b)->used;
    return (first < second) - (first > second);
}

static void trim(const char *folder, Arena *arena)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    int descriptor = dirfd(listing);
    LIST(Listed) files = {0};
    for (const struct dirent *item; descriptor >= 0 && (item = readdir(listing));) {
        struct stat status;
        if (!strstr(item->d_name, suffix) || fstatat(descriptor, item->d_name, &status, 0) != 0)
            continue;
        Listed file = {arena_strdup(arena, item->d_name), status.st_mtime, status.st_size};
        list_push(arena, &files, file);
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    off_t total = 0;
    for (uint32_t i = 0; i < files.count; i++)
        if ((total += files.items[i].size) > MAX_CACHE_BYTES)
            unlinkat(descriptor, files.items[i].name, 0);
    closedir(listing);
}

void cache_write(const CacheEntry *entry, LLVMMemoryBufferRef object)
{
    if (!entry->path)
        return;
    Arena arena = {0};
    mkdir(path_folder(&arena, entry->folder), S_IRWXU);
    mkdir(entry->folder, S_IRWXU);
    OutputFile file;
    ShoalError ignored = {0};
    uint8_t hash[CACHE_HASH_BYTES];
    hash_pair(entry->key, CACHE_HASH_BYTES, object, hash);
    if (output_open_private(&file, entry->path) && output_write(&file, hash, sizeof hash, &ignored) &&
        output_write(&file, LLVMGetBufferStart(object), LLVMGetBufferSize(object), &ignored))
        output_commit(&file, &ignored);
    output_discard(&file);
    trim(entry->folder, &arena);
    arena_free(&arena);
}

static LLVMMemoryBufferRef buffer_over(const void *bytes, size_t size)
{
    return LLVMCreateMemoryBufferWithMemoryRange(bytes, size, "note", false);
}

CacheEntry cache_note_entry(const Text *subject, Arena *arena)
{
    return cache_folder(arena)
               ? entry_for("note " SHOAL_VERSION, buffer_over(subject->data, subject->length), arena)
               : (CacheEntry){0};
}

uint32_t cache_read_note(const CacheEntry *entry)
{
    LLVMMemoryBufferRef buffer = cache_read(entry);
    uint32_t note = 0;
    if (buffer && LLVMGetBufferSize(buffer) == sizeof note)
        memcpy(&note, LLVMGetBufferStart(buffer), sizeof note);
    LLVMDisposeMemoryBuffer(buffer);
    return note;
}

void cache_write_note(const CacheEntry *entry, uint32_t note)
{
    LLVMMemoryBufferRef buffer = buffer_over(&note, sizeof note);
    cache_write(entry, buffer);
    LLVMDisposeMemoryBuffer(buffer);
}
