#include "service/commit.h"

#include "base/error.h"

typedef struct twi_shared_commit {
    twi_transaction *work;
    void *user;
    struct twi_shared_commit *next;
    bool done;
    twi_error outcome;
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
    /* A full disk fails them all, but another failure may be one job's alone. */
    bool one_by_one = status != TW_OK && status != TW_DISK_FULL && jobs->next;
    for (twi_shared_commit *job = jobs; job; job = job->next) {
        twi_keep_error(one_by_one ? twi_catalog_write(service->store, job->work, job->user)
                                  : status,
                       &job->outcome);
    }
    twi_mutex_lock(&service->lock);
    for (twi_shared_commit *job = jobs; job; job = job->next) {
        job->done = true;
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
    return twi_restore_error(&job.outcome);
}
