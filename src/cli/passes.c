/* --time-passes and --print-pass. */
#include "shader.h"

#include "report.h"

#include <stdio.h>
#include <string.h>

/* Compilers report from several threads, so these change only while standard error is locked. */
static PassWatch wanted;
static bool has_printed;
static char names_seen[900];

static bool is_wanted(const char *full_name, const char *name)
{
    return wanted.print &&
           (!strcmp(wanted.print, "all") || !strcmp(wanted.print, name) || !strcmp(wanted.print, full_name));
}

static void on_compiler_pass(void *user, const ShoalCompilerPass *pass)
{
    (void)user;
    char name[128];
    snprintf(name, sizeof name, "%s:%s", pass->target, pass->name);
    flockfile(stderr);
    progress_erase();
    size_t length = strlen(names_seen);
    if (!strstr(names_seen, name))
        snprintf(names_seen + length, sizeof names_seen - length, " %s", name);
    if (wanted.time)
        fprintf(stderr, "; %-24s %9.3f ms %8llu instructions\n", name, 1e3 * pass->seconds,
                (unsigned long long)pass->instructions);
    if (is_wanted(name, pass->name)) {
        ShoalError error = {0};
        char *ir = shoal_compiler_pass_ir(pass, &error);
        fprintf(stderr, "; after %s\n%s", name, ir ? ir : error.message);
        shoal_free(ir);
        has_printed = true;
    }
    funlockfile(stderr);
}

void passes_watch(PassWatch watch, ShoalOptions *options)
{
    flockfile(stderr);
    wanted = watch;
    funlockfile(stderr);
    options->on_compiler_pass = watch.time || watch.print ? on_compiler_pass : NULL;
}

bool passes_check_printed(ShoalError *error)
{
    return !wanted.print || has_printed ||
           fail_with(error, NULL, "no compiler pass named '%s' ran; those that did:%s", wanted.print,
                     *names_seen ? names_seen : " none");
}
