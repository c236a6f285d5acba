/* No label holds a user's text, so the number of series is fixed. */
#include "service/prometheus.h"

#include <inttypes.h>

#include "service/request/router.h"
#include "service/worlds/registry.h"
#include "store/bucket/follower.h"

typedef struct totals {
    uint64_t worlds, loaded, running, entities, waiting;
} totals;

static tw_status add_world(twi_served *served, void *user) {
    totals *sum = user;
    twi_mutex_lock(&served->lock);
    sum->worlds++;
    sum->running += served->run.status == TWI_RUNNING;
    sum->loaded += served->is_loaded;
    sum->entities += served->entity_count;
    sum->waiting += served->queue.pushed;
    twi_mutex_unlock(&served->lock);
    return TW_OK;
}

static void put_head(twi_writer *out, const char *name, const char *type, const char *help) {
    twi_print(out, "# HELP tickwood_%s %s\n# TYPE tickwood_%s %s\n", name, help, name, type);
}

static void put_value(twi_writer *out, const char *name, const char *help, uint64_t value) {
    put_head(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    twi_print(out, "tickwood_%s %" PRIu64 "\n", name, value);
}

static void put_requests(twi_writer *out, twi_router *router) {
    put_head(out, "requests_total", "counter", "Requests answered.");
    for (size_t i = 0; i <= router->count; i++) {
        const twi_route *route = router->routes[i].route;
        for (size_t s = 0; s < TWI_HTTP_STATUSES; s++) {
            uint64_t count = router->routes[i].replies[s];
            if (count > 0) {
                twi_print(
                    out,
                    "tickwood_requests_total{method=\"%s\",route=\"%s\",status=\"%d\"} %" PRIu64
                    "\n",
                    route ? route->method : "", route ? route->path : "", twi_http_statuses[s],
                    count);
            }
        }
    }
}

static void put_durations(twi_writer *out, twi_router *router) {
    static const char *const bounds[TWI_DURATION_BUCKETS] = {"0.0001", "0.001", "0.01", "0.1",
                                                             "1",      "10",    "+Inf"};
    put_head(out, "request_seconds", "histogram", "Time that the service took to answer.");
    uint64_t count = 0, nanoseconds = router->nanoseconds;
    for (size_t i = 0; i < TWI_DURATION_BUCKETS; i++) {
        count += router->durations[i];
        twi_print(out, "tickwood_request_seconds_bucket{le=\"%s\"} %" PRIu64 "\n", bounds[i],
                  count);
    }
    twi_print(out, "tickwood_request_seconds_sum %" PRIu64 ".%09" PRIu64 "\n",
              nanoseconds / 1000000000, nanoseconds % 1000000000);
    twi_print(out, "tickwood_request_seconds_count %" PRIu64 "\n", count);
}

tw_status twi_put_prometheus(twi_writer *out, tw_service *service) {
    totals sum = {0};
    TW_TRY(twi_each_world(service, add_world, &sum));
    put_value(out, "worlds", "Worlds, forks included.", sum.worlds);
    put_value(out, "worlds_loaded", "Worlds that are in memory.", sum.loaded);
    put_value(out, "runs", "Runs in progress.", sum.running);
    put_value(out, "entities", "Entities in all worlds.", sum.entities);
    put_value(out, "commands_waiting", "Commands waiting in the worlds that are loaded.",
              sum.waiting);
    put_value(out, "memory_bytes", "Memory of all worlds.", service->memory.used);
    put_value(out, "memory_limit_bytes", "The most that all worlds may use.",
              service->memory.limit);
    put_value(out, "ticks_total", "Ticks run.", service->ticks_run);
    put_value(out, "commands_queued_total", "Commands accepted.", service->commands_queued);
    put_value(out, "commands_applied_total", "Commands that applied.", service->commands_applied);
    put_value(out, "commands_failed_total", "Commands that failed in their tick.",
              service->commands_failed);
    put_value(out, "buckets_failing", "1 while a bucket that is followed cannot be updated.",
              twi_is_following_failing(service->store, &(twi_error){0}));
    put_requests(out, service->router);
    put_durations(out, service->router);
    return out->status;
}
