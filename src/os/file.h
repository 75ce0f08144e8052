/* Reading whole files, naming them, and replacing them without ever leaving half of one.
 *
 * Errors name the file in ShoalError.file and give the system's reason. */
#ifndef SHOAL_OS_FILE_H
#define SHOAL_OS_FILE_H

#include "base/arena.h"
#include "base/error.h"

/* `bytes` comes from malloc, and a zero byte follows the last one. */
typedef struct {
    uint8_t *bytes;
    size_t size;
} FileContents;

/* Reads a file or a pipe. One of more than `limit` bytes is refused, naming the limit. */
bool file_read(const char *path, size_t limit, FileContents *contents, ShoalError *error);

/* The same from something already open, which `path` names in messages. */
bool file_read_descriptor(int descriptor, const char *path, size_t limit, FileContents *contents,
                          ShoalError *error);

/* The same, into an arena; NULL on failure. `size` may be NULL. */
char *file_read_into(Arena *arena, const char *path, size_t limit, size_t *size, ShoalError *error);

/* Whether something other than a folder has this name. */
bool file_exists(const char *path);

/* Blames the file at `path` as a whole, and returns false. */
bool fail_file(ShoalError *error, const char *path, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* "cannot VERB: ..." with the reason for an error number, of the kind FILE. */
bool fail_to(const char *verb, const char *path, int cause, ShoalError *error);

/* What follows the last slash. */
const char *path_name(const char *path);

/* From the name's last dot on; empty when there is none. */
const char *path_extension(const char *path);

/* `extension` includes its dot. Case is ignored. */
bool path_has_extension(const char *path, const char *extension);

/* What precedes the last slash: "." when there is none. */
char *path_folder(Arena *arena, const char *path);

/* `name` itself when it is absolute or `folder` is empty or ".". */
char *path_join(Arena *arena, const char *folder, const char *name);

/* `name`, which may be absolute, from the folder of the file that holds shoal's code. */
char *path_beside_library(Arena *arena, const char *name);

/* A file being written. The data go to a hidden file beside the target, which takes the target's name and
 * permissions on commit. A symbolic link is followed, not replaced. A device, a pipe or /dev/stdout cannot
 * be replaced, so it is written directly. A zeroed OutputFile may be discarded. */
enum { FILE_MAX_PATH = 4096 };

typedef struct {
    bool open;
    int descriptor;
    char path[FILE_MAX_PATH];      /* as the user gave it */
    char target[FILE_MAX_PATH];    /* with links followed */
    char temporary[FILE_MAX_PATH]; /* empty when writing directly */
} OutputFile;

/* Unlike realpath, this follows a link to a file that does not exist yet. Fails on a loop. */
bool path_follow_links(char path[FILE_MAX_PATH]);

/* The first says whether the second would succeed, without creating anything. Both clear the folder of the
 * hidden files that killed processes left. */
bool output_check(const char *path, ShoalError *error);
bool output_open(OutputFile *file, const char *path, ShoalError *error);
bool output_write(OutputFile *file, const void *bytes, size_t size, ShoalError *error);

/* For shoal's own files, such as the cache's: whatever has the name is replaced, even a link, by a file that
 * only the user can read or write. The temporary name begins with `path`. */
bool output_open_private(OutputFile *file, const char *path);

/* Gives up the descriptor early, so that any number of files can be written before the first is committed. */
bool output_close(OutputFile *file, ShoalError *error);

/* Both close the file. After a failed commit, the target is as it was. */
bool output_commit(OutputFile *file, ShoalError *error);
void output_discard(OutputFile *file);

/* Renames, and can also put a folder in the place of a file or a link. Sets errno on failure. */
bool file_move(const char *from, const char *to);

/* Opens, writes and commits. */
bool file_write(const char *path, const void *bytes, size_t size, ShoalError *error);

/* Writes everything, or returns false with errno set. A closed pipe is an error, never a SIGPIPE. */
bool descriptor_write(int descriptor, const void *bytes, size_t size);

/* Reads until `size` bytes, the end or an error, and returns how many arrived. errno is 0 at the end. */
size_t descriptor_read(int descriptor, void *bytes, size_t size);

void descriptor_close(int descriptor); /* accepts -1 */

/* An open file with no name in $TMPDIR, gone once closed; -1 on failure. */
int file_scratch(ShoalError *error);

/* The same in memory, holding `text` and read from its start; -1 with errno set on failure. */
int file_in_memory(const char *text);

/* Reads the whole of such a file, and closes it. */
char *file_take_text(int descriptor, Arena *arena);

#endif
