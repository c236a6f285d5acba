/* Draws the arena as text. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tickwood/arena.h"

enum { COLUMNS = 41, ROWS = 21 };

/* Cut short if it is long. */
TW_PRINTF(2, 3) static tw_status print(tw_bytes *text, const char *format, ...) {
    char line[128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return tw_bytes_append(text, line, strlen(line));
}

/* Where `fraction`, from -1 to 1, falls among `cells`. */
static int cell_for(double fraction, int cells) {
    return (int)round((fmin(fmax(fraction, -1), 1) + 1) / 2 * (cells - 1));
}

static tw_status draw_map(const tw_world *world, double reach, tw_bytes *text) {
    char map[ROWS][COLUMNS + 1];
    memset(map, '.', sizeof map);
    for (size_t row = 0; row < ROWS; row++) {
        map[row][COLUMNS] = '\n';
    }
    TW_EACH(world, entity, (read, Position, p), (any, Player, player), (any, Enemy, enemy),
            (with_any, Projectile)) {
        char *cell = &map[cell_for(-p->y / reach, ROWS)][cell_for(p->x / reach, COLUMNS)];
        if (player) {
            *cell = "01234567"[(uint32_t)player->number % TW_ARENA_MAX_PLAYERS];
        } else if (*cell == '.' || *cell == '*') {
            *cell = enemy ? 'E' : '*';
        }
    }
    TW_TRY(tw_loop_status());
    return tw_bytes_append(text, map, sizeof map);
}

static tw_status list_entities(const tw_world *world, tw_bytes *text) {
    TW_EACH(world, entity, (read, Render, render), (read, Position, p), (optional, Health, health),
            (optional, Player, player)) {
        TW_TRY(print(text, "%" PRIu64 " ", entity));
        TW_TRY(
            tw_bytes_append(text, tw_text_string(&render->sprite), tw_text_size(&render->sprite)));
        TW_TRY(print(text, " at (%.1f, %.1f)", p->x, p->y));
        if (health) {
            TW_TRY(print(text, ", health %g/%g", health->current, health->max));
        }
        if (player) {
            TW_TRY(print(text, ", score %d", player->score));
        }
        TW_TRY(tw_bytes_append(text, "\n", 1));
    }
    return tw_loop_status();
}

tw_status tw_arena_render(const tw_world *world, tw_bytes *text) {
    const Walls *walls = tw_resource(world, Walls);
    if (!walls) {
        return tw_fail(TW_NOT_FOUND, "the world is not an arena: it has no Walls");
    }
    size_t size = text->size;
    tw_status status = draw_map(world, walls->reach, text);
    if (status == TW_OK) {
        status = list_entities(world, text);
    }
    if (status != TW_OK) {
        text->size = size;
    }
    return status;
}
