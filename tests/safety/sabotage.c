/* Preloaded into shoal. At call number $SABOTAGE_AT among those that change a folder, it raises
 * $SABOTAGE_SIGNAL, or else fails. With $SABOTAGE_LINKS, the disk has no links. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

static bool fails(const char *function)
{
    static long calls;
    const char *at = getenv("SABOTAGE_AT"), *signal_number = getenv("SABOTAGE_SIGNAL");
    errno = EPERM;
    if (getenv("SABOTAGE_LINKS") && strstr("symlink", function))
        return true;
    if (!at || ++calls != strtol(at, NULL, 10))
        return false;
    if (signal_number)
        raise((int)strtol(signal_number, NULL, 10));
    errno = EIO;
    return !signal_number;
}

#define WRAP(name, parameters, ...)                                                            \
    int name parameters                                                                        \
    {                                                                                          \
        return fails(#name) ? -1 : ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__); \
    }

WRAP(rename, (const char *from, const char *to), from, to)
WRAP(renameat2, (int a, const char *from, int b, const char *to, unsigned flags), a, from, b, to, flags)
WRAP(link, (const char *from, const char *to), from, to)
WRAP(symlink, (const char *from, const char *to), from, to)
WRAP(mkdir, (const char *path, mode_t mode), path, mode)
WRAP(unlink, (const char *name), name)
WRAP(remove, (const char *path), path)
