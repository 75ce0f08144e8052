/* Telling shoal's files from the user's. A folder keeps no list of them, so each is known by what it holds:
 *
 *   gl      the manifest by its format, and the weights and shaders because it lists them
 *   webgl   and mpv, by their opening words
 *   unity   an asset by the GUID in its .meta file, which shoal makes from the path and Unity never changes
 *
 * Every release's marks must stay known. */
#include "bake/driver/disk.h"

#include "bake/hosts/unity/unity.h"
#include "base/encoding.h"
#include "base/prefix.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPENING_BYTES = 8192 };

#define MODULE_OPENING "// A neural network as WebGL 2 shaders, baked by shoal."
#define DETECTIONS_NAME "detections.glsl"

static const char *full_path(const EarlierBake *earlier, const char *path)
{
    return path_join(earlier->bake->arena, earlier->folder, path);
}

static bool is_of_type(const EarlierBake *earlier, const char *path, mode_t type)
{
    struct stat status;
    return folder_entry(earlier->bake->arena, earlier->folder, path) == path &&
           lstat(full_path(earlier, path), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

/* Empty unless it is a plain file. Line ends are made alike, since git may have changed them. */
static const char *opening_of(const EarlierBake *earlier, const char *path)
{
    char bytes[OPENING_BYTES];
    int descriptor =
        is_of_type(earlier, path, S_IFREG) ? open(full_path(earlier, path), O_RDONLY | O_CLOEXEC) : -1;
    size_t size = descriptor < 0 ? 0 : descriptor_read(descriptor, bytes, sizeof bytes);
    descriptor_close(descriptor);
    return encoding_to_utf8(earlier->bake->arena, bytes, size, NULL);
}

static bool opens_with(const EarlierBake *earlier, const char *path, const char *words)
{
    return starts_with(opening_of(earlier, path), words);
}

EarlierBake earlier_bake_find(const Bake *bake, const char *folder)
{
    EarlierBake earlier = {bake, folder, false, 0};
    json_t *manifest = is_of_type(&earlier, MANIFEST_NAME, S_IFREG)
                           ? json_load_file(full_path(&earlier, MANIFEST_NAME), 0, NULL)
                           : NULL;
    const char *format = json_string_value(json_object_get(manifest, "format"));
    earlier.has_manifest = format && strcmp(format, MANIFEST_FORMAT) == 0;
    earlier.shader_count = earlier.has_manifest ? json_array_size(json_object_get(manifest, "shaders")) : 0;
    json_decref(manifest);
    return earlier;
}

/* `path` is an asset or its .meta file. */
static bool has_our_guid(const EarlierBake *earlier, const char *path)
{
    Arena *arena = earlier->bake->arena;
    const char *asset =
        path_has_extension(path, ".meta") ? arena_string(arena, path, strlen(path) - strlen(".meta")) : path;
    return strstr(opening_of(earlier, arena_format(arena, "%s.meta", asset)),
                  arena_format(arena, "\nguid: %s", package_guid(arena, asset)));
}

/* Ours begins with the folder that is named for the model. */
static bool is_our_package(const EarlierBake *earlier, const char *path)
{
    const char *guid = package_guid(earlier->bake->arena, earlier->bake->name);
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    bool is_ours =
        archive && archive_read_support_filter_gzip(archive) == ARCHIVE_OK &&
        archive_read_support_format_tar(archive) == ARCHIVE_OK &&
        archive_read_open_filename(archive, full_path(earlier, path), OPENING_BYTES) == ARCHIVE_OK &&
        archive_read_next_header(archive, &entry) == ARCHIVE_OK && archive_entry_pathname(entry) &&
        starts_with(archive_entry_pathname(entry), guid);
    archive_read_free(archive);
    return is_ours;
}

static bool is_listed_shader(const EarlierBake *earlier, const char *path)
{
    size_t number = strtoul(path_name(path), NULL, 10);
    return number < earlier->shader_count &&
           strcmp(path, arena_format(earlier->bake->arena, SHADER_PATH_FORMAT, number)) == 0;
}

bool earlier_bake_wrote(const EarlierBake *earlier, const char *path)
{
    if (!is_of_type(earlier, path, S_IFREG))
        return false;
    if (strcmp(path, MANIFEST_NAME) == 0 || strcmp(path, "weights.bin") == 0)
        return earlier->has_manifest;
    if (strcmp(path, "network.js") == 0)
        return opens_with(earlier, path, MODULE_OPENING);
    if (strcmp(path, "index.html") == 0)
        return strstr(opening_of(earlier, path),
                      "so network.js is repeated here. -->\n<script type=\"module\">\n" MODULE_OPENING);
    if (path_has_extension(path, ".unitypackage"))
        return is_our_package(earlier, path);
    if (path_has_extension(path, ".glsl") && earlier->bake->options->host == SHOAL_HOST_MPV)
        return opens_with(earlier, path,
                          arena_format(earlier->bake->arena, "// %s, baked by shoal.", earlier->bake->name));
    if (strcmp(path, DETECTIONS_NAME) == 0)
        return opens_with(earlier, path, "// Reads the box texture. It has one row for each detection");
    return is_listed_shader(earlier, path) || has_our_guid(earlier, path);
}

/* Returns whether the file goes. */
static bool add_leftover(const EarlierBake *earlier, const char *path, FolderChanges *changes)
{
    const Bake *bake = earlier->bake;
    for (uint32_t i = 0; i < bake->files.count; i++)
        if (strcmp(bake->files.items[i].path, path) == 0)
            return false;
    if (!earlier_bake_wrote(earlier, path))
        return false;
    list_push(bake->arena, changes, (FolderChange){path, .is_removed = true});
    return true;
}

/* Returns whether the asset goes. A folder does once all that it holds has gone. */
static bool add_asset_leftovers(const EarlierBake *earlier, const char *path, FolderChanges *changes)
{
    Arena *arena = earlier->bake->arena;
    DIR *listing = is_of_type(earlier, path, S_IFDIR) ? opendir(full_path(earlier, path)) : NULL;
    bool goes = listing ? has_our_guid(earlier, path) : add_leftover(earlier, path, changes);
    bool enters = listing && goes;
    for (const struct dirent *entry; enters && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !path_has_extension(entry->d_name, ".meta"))
            goes &= add_asset_leftovers(earlier, path_join(arena, path, entry->d_name), changes);
    if (listing)
        closedir(listing);
    if (goes)
        add_leftover(earlier, arena_format(arena, "%s.meta", path), changes);
    return goes;
}

void earlier_bake_add_leftovers(const EarlierBake *earlier, FolderChanges *changes)
{
    const Bake *bake = earlier->bake;
    if (bake->options->host == SHOAL_HOST_UNITY)
        add_asset_leftovers(earlier, bake->name, changes);
    if (bake->options->host != SHOAL_HOST_GL || !earlier->has_manifest)
        return;
    add_leftover(earlier, DETECTIONS_NAME, changes);
    /* Their names are made here, so that a damaged manifest cannot point at other files. */
    for (size_t i = 0; i < earlier->shader_count; i++)
        add_leftover(earlier, arena_format(bake->arena, SHADER_PATH_FORMAT, i), changes);
}
