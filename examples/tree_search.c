/* Plays every game of tic-tac-toe by forking the world at each move. */
#include "example.h"

TW_COMPONENT(Mark, (uint8_t, square), (uint8_t, player));

typedef struct results {
    long wins[2];
    long draws;
} results;

static bool has_line(unsigned squares) {
    static const unsigned lines[] = {0007, 0070, 0700, 0111, 0222, 0444, 0421, 0124};
    for (int i = 0; i < 8; i++) {
        if ((squares & lines[i]) == lines[i]) {
            return true;
        }
    }
    return false;
}

static tw_status explore(const tw_world *world, results *found) {
    unsigned taken[2] = {0, 0};
    TW_EACH(world, entity, (read, Mark, mark)) {
        taken[mark->player] |= 1u << mark->square;
    }
    uint8_t player = tw_entity_count(world) % 2;
    if (has_line(taken[!player])) {
        found->wins[!player]++;
        return TW_OK;
    }
    found->draws += tw_entity_count(world) == 9;

    tw_status status = TW_OK;
    for (uint8_t square = 0; square < 9 && status == TW_OK; square++) {
        if (!((taken[0] | taken[1]) >> square & 1)) {
            tw_world *next;
            TW_TRY(tw_fork(world, NULL, &next));
            status = tw_spawn(next, NULL, TW_NEW(Mark, square, player));
            status = status == TW_OK ? explore(next, found) : status;
            tw_destroy(&next);
        }
    }
    return status;
}

static tw_status example(tw_world *world) {
    results found = {{0, 0}, 0};
    TW_TRY(explore(world, &found));
    printf("%ld wins, %ld losses and %ld draws for the first player\n", found.wins[0],
           found.wins[1], found.draws);
    return TW_OK;
}
