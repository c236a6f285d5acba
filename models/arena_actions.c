#include "arena_actions.h"

/* Keeps those of a player's buttons that are in `kept`, and adds `pressed`. */
static tw_status change_buttons(tw_world *world, int32_t number, int kept, int pressed) {
    bool playing = false;
    TW_EACH(world, entity, (read, Player, player)) {
        playing |= player->number == number;
    }
    TW_TRY(tw_loop_status());
    const Inputs *inputs = tw_resource(world, Inputs);
    if (!playing || !inputs || number < 0 || number >= TW_ARENA_MAX_PLAYERS) {
        return tw_fail(TW_NOT_FOUND, "no player %d is in the arena", (int)number);
    }
    return tw_arena_press(world, number, (uint8_t)((inputs->buttons[number] & kept) | pressed));
}

tw_status twi_arena_steer(tw_world *world, const void *arguments) {
    static const int across[] = {TW_ARENA_LEFT, 0, TW_ARENA_RIGHT};
    static const int along[] = {TW_ARENA_DOWN, 0, TW_ARENA_UP};
    const Steer *steer = arguments;
    if (steer->x < -1 || steer->x > 1 || steer->y < -1 || steer->y > 1) {
        return tw_fail(TW_INVALID, "x and y must be -1, 0 or 1");
    }
    return change_buttons(world, steer->player, TW_ARENA_FIRE,
                          across[steer->x + 1] | along[steer->y + 1]);
}

tw_status twi_arena_fire(tw_world *world, const void *arguments) {
    const Fire *fire = arguments;
    return change_buttons(world, fire->player, UINT8_MAX, TW_ARENA_FIRE);
}
