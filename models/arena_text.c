/* The arena as text: its actions coming in, and its frames going out. */
#include "arena_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

/* ---- Actions ---- */

/* The text after the colon of a JSON object's own member, or NULL. Three small integers are not
 * worth making every game that embeds the arena link a JSON library. */
static const char *find_member(const char *json, const char *name) {
    size_t size = strlen(name);
    int depth = 0;
    for (const char *at = json; *at; at++) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (*at != '"') {
            continue;
        }
        const char *start = ++at;
        for (; *at != '"'; at++) {
            if (!*at || (*at == '\\' && !*++at)) {
                return NULL;
            }
        }
        const char *after = at + 1 + strspn(at + 1, SPACES);
        if (depth == 1 && *after == ':' && (size_t)(at - start) == size &&
            memcmp(start, name, size) == 0) {
            return after + 1;
        }
    }
    return NULL;
}

/* 0 if the member is absent. */
static tw_status read_integer(const char *json, const char *name, int low, int high, int *value) {
    const char *text = find_member(json, name);
    *value = 0;
    if (!text) {
        return TW_OK;
    }
    char *end;
    long number = strtol(text, &end, 10);
    const char *after = end + (*end == '.' ? 1 + strspn(end + 1, "0") : 0);
    after += strspn(after, SPACES);
    if (end == text || (*after != ',' && *after != '}') || number < low || number > high) {
        return tw_fail(TW_INVALID, "%s must be a whole number from %d to %d", name, low, high);
    }
    *value = (int)number;
    return TW_OK;
}

/* Keeps those of the named player's buttons that are in `kept`, and adds `pressed`. */
static tw_status change_buttons(tw_world *world, const char *payload, int kept, int pressed) {
    int number;
    TW_TRY(read_integer(payload, "player", 0, TW_ARENA_MAX_PLAYERS - 1, &number));
    bool playing = false;
    TW_EACH(world, entity, (read, Player, player)) {
        playing |= player->number == number;
    }
    TW_TRY(tw_loop_status());
    const Inputs *inputs = tw_resource(world, Inputs);
    if (!playing || !inputs) {
        return tw_fail(TW_NOT_FOUND, "no player %d is in the arena", number);
    }
    return tw_arena_press(world, number, (uint8_t)((inputs->buttons[number] & kept) | pressed));
}

tw_status twi_arena_steer(tw_world *world, const char *payload) {
    static const int across[] = {TW_ARENA_LEFT, 0, TW_ARENA_RIGHT};
    static const int along[] = {TW_ARENA_DOWN, 0, TW_ARENA_UP};
    int x;
    int y;
    TW_TRY(read_integer(payload, "x", -1, 1, &x));
    TW_TRY(read_integer(payload, "y", -1, 1, &y));
    return change_buttons(world, payload, TW_ARENA_FIRE, across[x + 1] | along[y + 1]);
}

tw_status twi_arena_fire(tw_world *world, const char *payload) {
    return change_buttons(world, payload, UINT8_MAX, TW_ARENA_FIRE);
}

/* ---- Frames ---- */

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
