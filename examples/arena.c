/* Ten frames of the bundled arena game, as text. Its rules are in models/arena.c. */
#include <tickwood/arena.h>

#include "example.h"

static tw_status show_frame(tw_world *world, tw_bytes *text) {
    TW_TRY(tw_step(world));
    text->size = 0;
    TW_TRY(tw_arena_render(world, text));
    fwrite(text->data, 1, text->size, stdout);
    return TW_OK;
}

static tw_status example(tw_world *world) {
    tw_bytes text = {0};
    tw_status status = tw_start_native(world, &tw_arena_model, NULL);
    for (int frame = 0; frame < 10 && status == TW_OK; frame++) {
        status = show_frame(world, &text);
    }
    tw_bytes_free(&text);
    return status;
}
