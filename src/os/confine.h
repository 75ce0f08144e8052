/* Keeping the paths that a stranger's text names inside folders that the user chose. */
#ifndef SHOAL_OS_CONFINE_H
#define SHOAL_OS_CONFINE_H

#include "os/file.h"

/* Zeroed, it allows every path. */
typedef struct {
    const char *folder;
    const char *const *others; /* allowed too, if there is a `folder` */
    size_t other_count;
} Confinement;

static inline Confinement confinement_of(const ShoalOptions *options)
{
    return (Confinement){options->confine_dir, options->include_dirs, options->include_dir_count};
}

/* By their text alone, so both should be real paths. A folder is within itself. */
bool path_is_within(const char *path, const char *folder);

/* Whether `name`, starting from the folder `from`, stays inside. The file need not exist, and the answer does
 * not depend on what exists outside. */
bool confinement_allows(const Confinement *confinement, const char *from, const char *name);

/* Fails if there is no such folder. Accepts NULL. */
bool confinement_check(const char *folder, ShoalError *error);

/* The words of a refusal, which take the name. */
#define CONFINEMENT_REFUSAL "'%s' leads outside the folder given with ShoalOptions.confine_dir"

#endif
