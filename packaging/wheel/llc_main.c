#include "llc.h"

int main(int count, char **words)
{
    return shoal_private_llc(count, (const char **)words);
}
