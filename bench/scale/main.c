/* Checks growth and the large limits; docs/limits.md has the method. Start it through `run`. */
#include <stdio.h>

#include "cases.h"

int main(int argc, char **argv) {
    const char *words = argc > 1 ? argv[1] : "";
    bool grows_well = check_growth(words);
    putchar('\n');
    return !(check_limits(words) && grows_well);
}
