/* A baked folder as one file, since a page cannot save a folder. */
#include "page/browser.h"

#include "base/attempt.h"
#include "cli/options.h"
#include "cli/report.h"

#include <archive.h>
#include <archive_entry.h>
#include <time.h>

static la_ssize_t write_piece(struct archive *archive, void *user, const void *bytes, size_t size)
{
    (void)archive, (void)user;
    browser_write("zip", bytes, size);
    return (la_ssize_t)size;
}

static bool add_file(struct archive *archive, struct archive_entry *entry, const char *path)
{
    Arena arena = {0};
    size_t size;
    const char *bytes = page_read_file(&arena, path, &size);
    archive_entry_set_pathname(entry, path);
    archive_entry_set_size(entry, (la_int64_t)size);
    bool added = archive_write_header(archive, entry) == ARCHIVE_OK &&
                 (!size || archive_write_data(archive, bytes, size) == (la_ssize_t)size);
    arena_free(&arena);
    return added;
}

static bool write_zip(int count, char **paths, ShoalError *error)
{
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    bool ok = archive && entry && archive_write_set_format_zip(archive) == ARCHIVE_OK &&
              archive_write_set_options(archive, "zip:compression-level=1") == ARCHIVE_OK &&
              archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
              archive_write_open(archive, NULL, NULL, write_piece, NULL) == ARCHIVE_OK;
    if (ok) {
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_mtime(entry, time(NULL), 0);
    }
    for (int i = 0; ok && i < count; i++)
        ok = add_file(archive, entry, paths[i]);
    /* With no disk to fail, nothing else can go wrong. */
    return (ok && archive_write_close(archive) == ARCHIVE_OK) || fail_memory(error);
}

int page_zip(int count, char **arguments)
{
    ShoalError error = {0};
    return SHELTER(NULL, &error, write_zip(count, arguments, &error)) ? STATUS_OK : report_error(&error);
}
