/* Runs a fuzz target on files, with any compiler: fuzzer --TARGET FILE... Prints what became of each. */
#include "targets.h"

#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 1 << 24 };

int main(int count, char **arguments)
{
    const char *first = count > 1 ? arguments[1] : "";
    const FuzzTarget *target = fuzz_find(first + strspn(first, "-"));
    for (int i = 2; i < count; i++) {
        FileContents file;
        ShoalError error = {0};
        if (!file_read(arguments[i], MAX_BYTES, &file, &error)) {
            fprintf(stderr, "%s: %s\n", arguments[i], error.message);
            return 1;
        }
        printf("%s: ", path_name(arguments[i]));
        fflush(stdout);
        error = fuzz_run(target, (FuzzInput){file.bytes, file.size, true});
        printf("%.*s\n", error.failed ? (int)strcspn(error.message, "\n") : -1,
               error.failed ? error.message : "accepted");
        free(file.bytes);
    }
    return 0;
}
