#include "live_threads.h"

#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As in proc(5). Linux sets the flag before it lets a join return. */
enum { FIELDS_FROM_NAME_TO_FLAGS = 7, PF_EXITING = 4 };

static bool is_live(const char *stat_path)
{
    char line[256] = "";
    int file = open(stat_path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const char *field = read(file, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
    close(file);
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_FLAGS; i++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & PF_EXITING);
}

long live_threads(void)
{
    glob_t found = {0};
    if (glob("/proc/self/task/*/stat", 0, NULL, &found) != 0)
        abort();
    long count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += is_live(found.gl_pathv[i]);
    globfree(&found);
    return count;
}
