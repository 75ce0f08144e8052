#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "closefrom.h"

/* Trying every number would take minutes where a container allows a billion descriptors. */
void closefrom(int first)
{
    DIR *list = opendir("/proc/self/fd");
    if (!list)
        return;
    for (const struct dirent *entry; (entry = readdir(list)) != NULL;) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor >= first && descriptor != dirfd(list))
            close(descriptor);
    }
    closedir(list);
}
