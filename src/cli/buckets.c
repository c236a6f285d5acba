#include "cli/buckets.h"

#include "cli/rows.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/worlds.h"
#include "service/service.h"
#include "store/bucket/follower.h"
#include "tickwood/bucket.h"
#include "tickwood/interrupt.h"

enum { UNEXPLAINED_NANOSECONDS = 2000000000 };

tw_status cli_show_published(cli_session *session, const json_t *reply) {
    const char *url = cli_text(reply, "url");
    long long written = cli_integer(reply, "objects_written");
    if (cli_given(session->args, "--stop")) {
        cli_say("No longer following %s. What is there stays.", url);
        return TW_OK;
    }
    if (written == 0) {
        cli_say("%s is up to date.", url);
    } else {
        cli_say("Published to %s: wrote %lld object%s, with %lld bytes, and deleted %lld.", url,
                written, cli_plural(written), cli_integer(reply, "bytes_sent"),
                cli_integer(reply, "objects_deleted"));
    }
    if (cli_given(session->args, "--follow")) {
        cli_say("It now follows each seal of this data folder.");
    }
    return TW_OK;
}

static tw_status show_published_worlds(cli_session *session, const json_t *reply) {
    return cli_print_list(cli_format_of(session->args), reply,
                          "name tick entity_count backend world_id");
}

tw_status cli_run_list(cli_session *session) {
    const char *url = cli_given(session->args, "URL");
    if (!url) {
        return cli_run_route(session, cli_show_worlds);
    }
    cli_request request;
    cli_request_start(&request, session->args, "POST /published-worlds");
    cli_request_add(&request, "url", url);
    return cli_send_and_show(session, &request, show_published_worlds);
}

void cli_print_buckets(const json_t *status) {
    size_t i;
    const json_t *bucket;
    json_array_foreach(json_object_get(status, "buckets"), i, bucket) {
        const char *problem = cli_text(bucket, "problem");
        bool is_followed = json_is_true(json_object_get(bucket, "followed"));
        bool is_behind = json_is_true(json_object_get(bucket, "behind"));
        cli_say("%s%s is %s, and %s%s%s.", i == 0 ? "\n" : "", cli_text(bucket, "url"),
                is_followed ? "followed" : "not followed", is_behind ? "behind" : "up to date",
                *problem ? ": " : "", problem);
    }
}

void cli_watch_buckets(cli_session *session) {
    twi_error failure;
    if (session->service && !session->has_warned_of_bucket && session->args->command->is_run &&
        twi_is_following_failing(session->service->store, &failure)) {
        cli_progress_clear(&session->progress);
        cli_warn("warning: %s; the run goes on in the data folder", failure.message);
        session->has_warned_of_bucket = true;
    }
}

typedef struct waiting {
    uint64_t began;
    bool is_explained;
} waiting;

static bool is_interrupted(void *user) {
    waiting *wait = user;
    if (!wait->is_explained && twi_nanoseconds() - wait->began > UNEXPLAINED_NANOSECONDS) {
        cli_warn("publishing to the bucket that this folder follows; Ctrl-C leaves that for later");
        wait->is_explained = true;
    }
    return cli_is_interrupted();
}

void cli_await_buckets(cli_session *session) {
    tw_store *store = session->service ? session->service->store : NULL;
    if (!store || !twi_has_follower(store)) {
        return;
    }
    (void)tw_store_flush(store); /* which no signal may cut short; closing reports a failure */
    tw_interrupt outer;
    waiting wait = {twi_nanoseconds(), .is_explained = !cli_is_terminal(stderr)};
    tw_set_interrupt(&(tw_interrupt){is_interrupted, &wait}, &outer);
    tw_status status = tw_store_publish(store, NULL, TW_PUBLISH_ONCE, NULL);
    tw_set_interrupt(&outer, NULL);
    if (status != TW_OK) {
        cli_warn("warning: %s; nothing is lost, and each command that writes tries again",
                 tw_error());
    }
}
