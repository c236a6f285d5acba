#include "model/episode.h"

#include "tickwood/tickwood.h"

/* `until` is tested as if the changes that processors deferred had been made. The last row is taken
 * from the same state, or it could contradict the reason that the episode ended. */
static tw_status take_last_row(const tw_world *world, const twi_episode_plan *plan) {
    tw_stats stats = {0};
    if (plan->until) {
        tw_read_stats(world, &stats);
    }
    if (stats.pending_changes == 0) {
        return plan->take_row(world, plan->user);
    }
    tw_world *settled;
    TW_TRY(tw_fork(world, NULL, &settled));
    tw_status status = tw_apply_pending(settled);
    if (status == TW_OK) {
        status = plan->take_row(settled, plan->user);
    }
    tw_destroy(&settled);
    return status;
}

tw_status twi_play_episode(tw_world *world, const twi_episode_plan *plan, tw_episode *episode) {
    while (episode->steps < plan->steps && !episode->reached) {
        TW_TRY(plan->before_step(world, plan->user));
        TW_TRY(tw_step(world));
        episode->steps++;
        if (plan->until) {
            TW_TRY(tw_expr_holds(plan->until, world, &episode->reached));
        }
        bool is_due = plan->every <= 1 || episode->steps % plan->every == 0;
        if (plan->take_row && (episode->reached || episode->steps == plan->steps)) {
            TW_TRY(take_last_row(world, plan));
        } else if (plan->take_row && is_due) {
            TW_TRY(plan->take_row(world, plan->user));
        }
    }
    return TW_OK;
}
