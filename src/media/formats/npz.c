#include "media/formats/npy.h"

#include "os/file.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <sys/stat.h>

typedef struct {
    OutputFile file;
    ShoalError *error;
} Sink;

static la_ssize_t write_bytes(struct archive *archive, void *context, const void *bytes, size_t size)
{
    (void)archive;
    Sink *sink = context;
    return output_write(&sink->file, bytes, size, sink->error) ? (la_ssize_t)size : -1;
}

static bool add_array(struct archive *archive, const NpzArray *array)
{
    char made[NPY_MAX_HEADER];
    const void *header = array->header ? array->header : made;
    size_t header_size =
        array->header ? array->header_size : npy_header(made, array->type, array->shape, array->rank);
    Arena arena = {0};
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, arena_format(&arena, "%s.npy", array->name));
    archive_entry_set_mode(entry, AE_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    archive_entry_set_size(entry, (la_int64_t)(header_size + array->size));
    bool ok = archive_write_header(archive, entry) >= ARCHIVE_WARN &&
              archive_write_data(archive, header, header_size) >= 0 &&
              (!array->size || archive_write_data(archive, array->items, array->size) >= 0);
    archive_entry_free(entry);
    arena_free(&arena);
    return ok;
}

static bool write_archive(Sink *sink, const NpzArray *arrays, size_t count)
{
    struct archive *archive = archive_write_new();
    bool ok = archive && archive_write_set_format_zip(archive) == ARCHIVE_OK &&
              archive_write_zip_set_compression_store(archive) == ARCHIVE_OK &&
              archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
              archive_write_open(archive, sink, NULL, write_bytes, NULL) == ARCHIVE_OK;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_array(archive, &arrays[i]);
    ok = ok && archive_write_close(archive) == ARCHIVE_OK;
    archive_write_free(archive);
    return ok || fail_file(of_kind(FILE, sink->error), sink->file.path, "cannot write the archive");
}

bool npz_write(const char *path, const NpzArray *arrays, size_t count, ShoalError *error)
{
    /* libarchive marks names as UTF-8 only when that is the thread's locale. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), earlier = uselocale(utf8);
    Sink sink = {.error = error};
    bool ok = output_open(&sink.file, path, error) && write_archive(&sink, arrays, count) &&
              output_commit(&sink.file, error);
    output_discard(&sink.file);
    uselocale(earlier);
    if (utf8)
        freelocale(utf8);
    return ok;
}
