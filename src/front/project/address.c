/* What the user's own directives and options may give a sampler to read. */
#include "front/project/readers.h"

#include "base/prefix.h"
#include "media/picture.h"
#include "os/confine.h"

/* The names that "{}" takes in a cubemap's path, for +X -X +Y -Y +Z -Z. */
static const char *const face_names[][6] = {{"px", "nx", "py", "ny", "pz", "nz"},
                                            {"posx", "negx", "posy", "negy", "posz", "negz"},
                                            {"e", "w", "u", "d", "n", "s"},
                                            {"east", "west", "up", "down", "north", "south"}};

const char *address_cube_face(Arena *arena, const char *first, int face)
{
    const char *extension = path_extension(first);
    int stem = (int)(strlen(first) - strlen(extension));
    return face ? arena_format(arena, "%.*s_%d%s", stem, first, face, extension) : first;
}

const char *project_resolve(Project *project, const char *folder, const char *name, ShoalError *error)
{
    Confinement confinement = confinement_of(project->options);
    if (!*folder || confinement_allows(&confinement, folder, name))
        return path_join(&project->arena, folder, name);
    fail(of_kind(FILE, error), CONFINEMENT_REFUSAL, name);
    return NULL;
}

static const char *face_name(Arena *arena, const char *name, size_t set, int face)
{
    const char *blank = strstr(name, "{}");
    return blank
               ? arena_format(arena, "%.*s%s%s", (int)(blank - name), name, face_names[set][face], blank + 2)
               : address_cube_face(arena, name, face);
}

/* Says whether all six files exist, and in which set of names; otherwise that is the first. */
static bool find_faces(Project *project, const char *folder, const char *name, size_t *set)
{
    bool found = false;
    for (*set = COUNT_OF(face_names); *set > 0 && !found;) {
        --*set;
        found = true;
        for (int i = 0; found && i < 6; i++) {
            const char *path =
                project_resolve(project, folder, face_name(&project->arena, name, *set, i), &(ShoalError){0});
            found = path && file_exists(path);
        }
    }
    return found;
}

/* A missing file is reported later, when it is read. */
static bool check_medium(const Project *project, const Request *request, const char *path, ShoalError *error)
{
    return !project->options->confine_dir || !*request->folder || !file_exists(path) ||
           media_check_self_contained(path, error);
}

static Source *cube_source(Project *project, const char *name, size_t set, const Request *request,
                           ShoalError *error)
{
    Source source = {.kind = SOURCE_PICTURE, .texture = TEXTURE_CUBE, .flip = request->flip == SHOAL_FLIP};
    for (int i = 0; i < 6; i++) {
        source.paths[i] =
            project_resolve(project, request->folder, face_name(&project->arena, name, set, i), error);
        if (!source.paths[i] || !check_medium(project, request, source.paths[i], error))
            return NULL;
    }
    return project_source(project, source);
}

static Source *file_source(Project *project, const char *name, const Request *request, ShoalError *error)
{
    size_t set;
    bool has_faces = find_faces(project, request->folder, name, &set);
    if (request->kind_is_known ? request->kind == TEXTURE_CUBE : has_faces)
        return cube_source(project, name, set, request, error);

    const char *path = project_resolve(project, request->folder, name, error);
    if (!path)
        return NULL;
    MediaKind kind;
    project_note(project, &project->files, path);
    if (!check_medium(project, request, path, error) || !media_identify(path, &kind, error))
        return NULL;
    Source source = {.kind = SOURCE_PICTURE, .paths = {path}};
    switch (kind) {
    case MEDIA_PICTURE: break;
    case MEDIA_VOLUME: source.texture = TEXTURE_3D; break;
    case MEDIA_VIDEO: source.kind = SOURCE_VIDEO; break;
    case MEDIA_AUDIO: source.kind = SOURCE_AUDIO; break;
    }
    source.flip = (kind == MEDIA_PICTURE || kind == MEDIA_VIDEO) && request->flip != SHOAL_NO_FLIP;
    return project_source(project, source);
}

static Source *stock_source(Project *project, const char *name, ShoalFlip flip, ShoalError *error)
{
    static const struct {
        const char *name;
        SourceKind kind;
    } others[] = {{"keyboard", SOURCE_KEYBOARD}, {"video", SOURCE_VIDEO}, {"music", SOURCE_AUDIO}};
    Text names = {.arena = &project->arena};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        bool flips = others[i].kind == SOURCE_VIDEO && flip != SHOAL_NO_FLIP;
        if (strcmp(name, others[i].name) == 0)
            return project_source(project, (Source){.kind = others[i].kind, .flip = flips});
        text_print(&names, "%s%s", i ? ", " : "", others[i].name);
    }
    for (size_t i = 0; stock_at(i); i++) {
        const StockMedium *stock = stock_at(i);
        bool flips = stock->kind == TEXTURE_2D && flip != SHOAL_NO_FLIP;
        if (strcmp(name, stock->name) == 0)
            return project_source(project, (Source){SOURCE_STOCK, stock->kind, flips, .stock = stock});
        text_print(&names, ", %s", stock->name);
    }
    fail(error, "there is no stock medium '%s'; there are: %s", name, names.data);
    return NULL;
}

static Source *url_source(Project *project, const char *url, ShoalFlip flip, ShoalError *error)
{
    const StockMedium *stock = stock_find(NULL, url);
    if (!stock) {
        fail(of_kind(UNSUPPORTED, error), "shoal does not use the network: save '%s' and name the file", url);
        return NULL;
    }
    Source source = {SOURCE_PICTURE, stock->kind, .flip = stock->kind == TEXTURE_2D && flip != SHOAL_NO_FLIP};
    stock_media_resolve(project, &source, NULL, url);
    return project_source(project, source);
}

static Source *pass_source(Project *project, RenderPass *writer, ShoalError *error)
{
    if (writer && writer->kind == GLSL_PASS_SOUND)
        fail(error, "'%s' makes sound, which a channel cannot read", writer->name);
    return error->failed ? NULL : project_target(project, writer);
}

static bool is_shader(const char *path)
{
    static const char *const extensions[] = {".glsl", ".frag", ".fs", ".fsh", ".shader"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (path_has_extension(path, extensions[i]))
            return true;
    return false;
}

static Source *resolve(Project *project, RenderPass *pass, const Request *request, ShoalError *error)
{
    const char *address = request->address, *name = after_prefix(address, "stock:");
    if (strcmp(address, "self") == 0)
        return pass_source(project, pass, error);
    if (name)
        return stock_source(project, name, request->flip, error);
    if (starts_with(address, "http://") || starts_with(address, "https://"))
        return url_source(project, address, request->flip, error);
    name = after_prefix(address, "file://");
    name = name ? name : address;
    if (!is_shader(name))
        return file_source(project, name, request, error);
    const char *path = project_resolve(project, request->folder, name, error);
    return path ? pass_source(project, directives_read_pass(project, (GlslText){.name = path}, error), error)
                : NULL;
}

ChannelInput *address_bind(Project *project, RenderPass *pass, const char *sampler, Request request,
                           ShoalError *error)
{
    ChannelInput input = {sampler, resolve(project, pass, &request, error), FILTER_MIPMAP, WRAP_REPEAT};
    if (!input.source)
        return NULL;
    SourceKind kind = input.source->kind;
    if (kind == SOURCE_BUFFER || kind == SOURCE_AUDIO || kind == SOURCE_KEYBOARD) {
        input.filter = kind == SOURCE_KEYBOARD ? FILTER_NEAREST : FILTER_LINEAR;
        input.wrap = WRAP_CLAMP;
    }
    return render_pass_bind(pass, input);
}
