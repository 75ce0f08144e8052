/* libFuzzer's entry points: fuzzer --TARGET [LIBFUZZER-OPTION...] FOLDER... */
#include "targets.h"

#include <signal.h>
#include <string.h>

/* One input in this many is also given to the slow stages. Its size decides, so that a finding repeats. */
enum { THOROUGH_ONE_IN = 16 };

static const FuzzTarget *target;

/* libFuzzer knows only the wall clock. At a limit on CPU time, ask it to finish in good order. */
static void finish(int number)
{
    (void)number;
    raise(SIGUSR1);
}

/* libFuzzer dictates these. NOLINTBEGIN(misc-use-internal-linkage, readability-non-const-parameter) */
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    const char *first = *count > 1 ? (*arguments)[1] : "";
    target = fuzz_find(first + strspn(first, "-"));
    sigaction(SIGXCPU, &(struct sigaction){.sa_handler = finish, .sa_flags = SA_RESTART}, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_run(target, (FuzzInput){bytes, size, size / sizeof(uint32_t) % THOROUGH_ONE_IN == 0});
    return 0;
}
/* NOLINTEND(misc-use-internal-linkage, readability-non-const-parameter) */
