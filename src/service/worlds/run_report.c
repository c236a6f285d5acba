#include "service/worlds/run_report.h"

#include "format/json_write.h"
#include "service/worlds/served.h"

void twi_put_timing(twi_writer *out, const twi_processor_timing *timing) {
    twi_put_int(out, "calls", (int64_t)timing->calls);
    twi_put_seconds(out, "seconds", timing->nanoseconds);
}

void twi_put_durable_tick(twi_writer *out, const twi_served *served) {
    bool is_durable = served->storage.history == TWI_DURABLE;
    twi_put_int_or_null(out, "durable_tick", is_durable, is_durable ? twi_durable_tick(served) : 0);
}

void twi_put_run(twi_writer *out, const twi_served *served) {
    static const char *const words[] = {[TWI_RUNNING] = "running",
                                        [TWI_COMPLETED] = "completed",
                                        [TWI_UNTIL] = "until",
                                        [TWI_STOPPED] = "stopped",
                                        [TWI_FAILED] = "failed"};
    const twi_run_report *run = &served->run;
    twi_put_open(out, NULL, '{');
    twi_put_text(out, "world_id", served->id.text);
    twi_put_text(out, "run_id", run->id.text);
    twi_put_text(out, "status", words[run->status]);
    twi_put_int(out, "num_steps", run->steps);
    twi_put_int(out, "ticks_completed", run->ticks_completed);
    twi_put_int(out, "commands_applied", run->commands_applied);
    twi_put_int(out, "commands_failed", run->commands_failed);
    twi_put_int(out, "final_tick", run->final_tick);
    twi_put_durable_tick(out, served);
    twi_put_seconds(out, "seconds",
                    (run->status == TWI_RUNNING ? twi_nanoseconds() : run->ended) - run->began);
    twi_put_text(out, "error", run->error);
    if (run->profiled) {
        twi_put_open(out, "profile", '[');
        for (size_t i = 0; i < served->timings.count; i++) {
            twi_put_open(out, NULL, '{');
            twi_put_text(out, "name", served->timings.items[i].name);
            twi_put_timing(out, &served->timings.items[i]);
            twi_put_close(out, '}');
        }
        twi_put_close(out, ']');
    }
    twi_put_close(out, '}');
}

void twi_keep_timings(twi_served *served) {
    size_t count = tw_list_processors(served->live, NULL, 0);
    tw_processor_info *infos = calloc(count + 1, sizeof *infos);
    twi_mutex_lock(&served->lock);
    served->timings.count = 0;
    if (infos && TWI_RESERVE(NULL, &served->timings, count) == TW_OK) {
        served->timings.count = tw_list_processors(served->live, infos, count);
        for (size_t i = 0; i < count; i++) {
            twi_processor_timing *timing = &served->timings.items[i];
            *timing = (twi_processor_timing){"", infos[i].calls, infos[i].nanoseconds};
            twi_copy_text(timing->name, sizeof timing->name, infos[i].name);
        }
        served->run.profiled = true;
    }
    twi_mutex_unlock(&served->lock);
    free(infos);
}
