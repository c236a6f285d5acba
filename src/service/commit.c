/* The service's tables in the store's catalog. Times are milliseconds since 1970. */
#include "service/commit.h"

static const char schema[] =
    /* A command waits until it has an outcome: a result, as JSON, or an error. */
    "CREATE TABLE IF NOT EXISTS service_commands("
    " number INTEGER PRIMARY KEY, id TEXT NOT NULL, world_id TEXT NOT NULL, type TEXT NOT NULL,"
    " tick INTEGER NOT NULL, priority INTEGER NOT NULL, actor TEXT NOT NULL,"
    " actor_key INTEGER NOT NULL, submitted_at INTEGER NOT NULL, payload TEXT NOT NULL);"
    "CREATE INDEX IF NOT EXISTS service_commands_by_world ON service_commands(world_id);"
    "CREATE TABLE IF NOT EXISTS service_outcomes("
    " number INTEGER PRIMARY KEY, applied_tick INTEGER, result TEXT, error TEXT);"
    /* No command of the world with a lower number still waits. */
    "CREATE TABLE IF NOT EXISTS service_queues("
    " world_id TEXT PRIMARY KEY, durable INTEGER NOT NULL, first_waiting INTEGER NOT NULL)"
    " WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS service_tokens("
    " key INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, hash BLOB NOT NULL,"
    " roles INTEGER NOT NULL, world_id TEXT NOT NULL, created_at INTEGER NOT NULL,"
    " expires_at INTEGER NOT NULL, commands_per_tick INTEGER NOT NULL, daily_cost INTEGER NOT NULL,"
    " max_forks INTEGER NOT NULL, max_memory INTEGER NOT NULL, daily_entity_ticks INTEGER NOT NULL,"
    " day INTEGER NOT NULL DEFAULT 0, cost INTEGER NOT NULL DEFAULT 0,"
    " entity_ticks INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE IF NOT EXISTS service_audit("
    " number INTEGER PRIMARY KEY, time INTEGER NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,"
    " name TEXT NOT NULL, world_id TEXT);"
    /* What requests with an idempotency key were answered. The reply is null until it is known. */
    "CREATE TABLE IF NOT EXISTS service_replies("
    " key BLOB PRIMARY KEY, time INTEGER NOT NULL, request BLOB NOT NULL, reply BLOB);"
    "CREATE INDEX IF NOT EXISTS service_replies_by_time ON service_replies(time);";

/* Worlds that were not durable ended with the last process. */
static const char sweep[] =
    "DELETE FROM service_outcomes WHERE number IN (SELECT number FROM service_commands"
    " WHERE world_id IN (SELECT world_id FROM service_queues WHERE NOT durable));"
    "DELETE FROM service_commands"
    " WHERE world_id IN (SELECT world_id FROM service_queues WHERE NOT durable);"
    "DELETE FROM service_queues WHERE NOT durable;";

static tw_status prepare(twi_db *db, void *user) {
    tw_service *service = user;
    TW_TRY(twi_db_script(db, schema));
    TW_TRY(twi_db_script(db, sweep));
    twi_query query =
        TWI_QUERY(db, "SELECT max(coalesce((SELECT max(number) + 1 FROM service_commands), 1),"
                      " coalesce((SELECT max(first_waiting) FROM service_queues), 1)) AS number");
    if (twi_next_row(&query) && (query.status = twi_expect_counts(&query, 0, 0)) == TW_OK) {
        service->next_command = twi_int_at(&query, 0);
    }
    return twi_end_query(&query);
}

tw_status twi_prepare_catalog(tw_service *service) {
    return twi_catalog_write(service->store, prepare, service);
}

/* ---- Sharing a transaction ---- */

typedef struct twi_shared_commit {
    twi_transaction *work;
    void *user;
    struct twi_shared_commit *next;
    bool done;
    tw_status status;
    char message[TW_MAX_ERROR];
} twi_shared_commit;

static tw_status run_jobs(twi_db *db, void *user) {
    for (twi_shared_commit *job = user; job; job = job->next) {
        TW_TRY(job->work(db, job->user));
    }
    return TW_OK;
}

/* Called with the lock held. Commits the jobs of everyone who is waiting, oldest first. */
static void lead(tw_service *service) {
    twi_shared_commit *jobs = NULL;
    while (service->jobs) {
        twi_shared_commit *job = service->jobs;
        service->jobs = job->next;
        job->next = jobs;
        jobs = job;
    }
    service->committing = true;
    twi_mutex_unlock(&service->lock);
    tw_status status = twi_catalog_write(service->store, run_jobs, jobs);
    twi_mutex_lock(&service->lock);
    for (twi_shared_commit *job = jobs; job; job = job->next) {
        job->done = true;
        job->status = status;
        twi_copy_text(job->message, sizeof job->message, status == TW_OK ? "" : tw_error());
    }
    service->committing = false;
    twi_wake_all(&service->changed);
}

tw_status twi_commit_shared(tw_service *service, twi_transaction *work, void *user) {
    twi_shared_commit job = {.work = work, .user = user};
    twi_mutex_lock(&service->lock);
    job.next = service->jobs;
    service->jobs = &job;
    while (!job.done) {
        if (service->committing) {
            twi_wait(&service->changed, &service->lock);
        } else {
            lead(service);
        }
    }
    twi_mutex_unlock(&service->lock);
    return job.status == TW_OK ? TW_OK : tw_set_error(job.status, job.message);
}
