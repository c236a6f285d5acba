/* The main function that these programs share. Each uses one library, as a user's program would. */
#ifndef CONSUMER_H
#define CONSUMER_H

#include <inttypes.h>
#include <stdio.h>

#include <tickwood/tickwood.h>

/* `plugin` is the program's argument, or NULL. */
static tw_status use(tw_world *world, const char *plugin);

int main(int argc, char **argv) {
    tw_world *world = NULL;
    tw_status status = tw_create(&(tw_world_options){.seed = 7, .threads = 2}, &world);
    if (status == TW_OK) {
        status = use(world, argc > 1 ? argv[1] : NULL);
    }
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
    }
    tw_destroy(&world);
    return status != TW_OK;
}

#endif
