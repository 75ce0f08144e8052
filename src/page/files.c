/* Reading the files that the user has given to the page. */
#include "page/browser.h"

#include "base/attempt.h"

char *page_read_file(Arena *arena, const char *name, size_t *size)
{
    double exact_size = browser_file_size(name);
    if (exact_size < 0 || exact_size > INT32_MAX)
        attempt_leave(SHOAL_ERROR_MEMORY);
    *size = (size_t)exact_size;
    char *bytes = arena_alloc(arena, *size + 1);
    browser_read(name, 0, bytes, *size);
    return bytes;
}

static bool read_external(void *user, const char *name, int64_t offset, void *bytes, size_t size,
                          ShoalError *error)
{
    (void)user;
    double whole = browser_file_size(name);
    if (whole < 0)
        return fail(of_kind(FILE, error), "is missing");
    if (offset < 0 || (double)offset + (double)size > whole)
        return fail(error, "is truncated");
    browser_read(name, (double)offset, bytes, size);
    return true;
}

OnnxFile page_read_model(Arena *arena, const char *name)
{
    OnnxFile model = {.read_external = read_external};
    model.bytes = page_read_file(arena, name, &model.size);
    return model;
}
