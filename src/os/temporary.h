/* The hidden files and folders in which outputs are made, and clearing those that a killed process left. */
#ifndef SHOAL_OS_TEMPORARY_H
#define SHOAL_OS_TEMPORARY_H

#include "os/file.h"

#include <sys/stat.h>

/* Makes one beside `target`, and returns its descriptor, which marks it as in use; or -1 with errno set. */
int temporary_create(char path[FILE_MAX_PATH], const char *target, bool is_folder);

/* Gives a new file the owner and permissions of the one that it will replace, as far as is allowed. */
void temporary_take_permissions(int descriptor, const struct stat *replaced);

/* Removes those in a folder whose process has gone. */
void temporary_sweep(const char *folder);

/* The same before each of many files. A large folder is listed only now and then, so that the time taken does
 * not grow with the square of their number. */
void temporary_sweep_in_passing(const char *folder);

#endif
