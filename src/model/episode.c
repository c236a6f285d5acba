#include "model/episode.h"

tw_status twi_play_episode(tw_world *world, const twi_episode_plan *plan, tw_episode *episode) {
    while (episode->steps < plan->steps && !episode->reached) {
        TW_TRY(plan->before_step(world, plan->user));
        TW_TRY(tw_step(world));
        episode->steps++;
        if (plan->until) {
            TW_TRY(tw_expr_holds(plan->until, world, &episode->reached));
        }
        bool is_due = plan->every <= 1 || episode->steps % plan->every == 0;
        if (plan->take_row && (is_due || episode->reached || episode->steps == plan->steps)) {
            TW_TRY(plan->take_row(world, plan->user));
        }
    }
    return TW_OK;
}
