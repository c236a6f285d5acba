/* The main function that the examples share: it hands an empty world to `example`. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <stdio.h>

#include <tickwood/tickwood.h>

static tw_status example(tw_world *world);

int main(void) {
    tw_world *world = NULL;
    tw_status status = tw_create(NULL, &world);
    if (status == TW_OK) {
        status = example(world);
    }
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
    }
    tw_destroy(&world);
    return status != TW_OK;
}

#endif
