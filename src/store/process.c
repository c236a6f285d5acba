#include "store/process.h"

#include "store/write/queue.h"

/* The one piece of state that stores share, since a fork is an event of the whole process. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static twi_mutex mutex;
static tw_store *open_stores;

/* Brings each store to rest, so that the child finds no lock held by a thread that it lacks. */
static void before_fork(void) {
    twi_mutex_lock(&mutex);
    for (tw_store *store = open_stores; store; store = store->next_open) {
        twi_pause_queue(store);
        twi_mutex_lock(&store->catalog.write_mutex);
        twi_mutex_lock(&store->catalog.idle_mutex);
        twi_mutex_lock(&store->mutex);
    }
}

static void after_fork(bool is_child) {
    for (tw_store *store = open_stores; store; store = store->next_open) {
        if (is_child) {
            store->is_inherited = true;
            store->queue = NULL;
            twi_file_close(&store->lock);
        }
        twi_mutex_unlock(&store->mutex);
        twi_mutex_unlock(&store->catalog.idle_mutex);
        twi_mutex_unlock(&store->catalog.write_mutex);
        twi_resume_queue(store);
    }
    twi_mutex_unlock(&mutex);
}

static void in_parent(void) {
    after_fork(false);
}

static void in_child(void) {
    after_fork(true);
}

static void start_watching(void) {
    twi_mutex_init(&mutex);
    pthread_atfork(before_fork, in_parent, in_child);
}

static void lock_list(void) {
    pthread_once(&once, start_watching);
    twi_mutex_lock(&mutex);
}

void twi_watch_for_forks(tw_store *store) {
    lock_list();
    store->next_open = open_stores;
    open_stores = store;
    twi_mutex_unlock(&mutex);
}

void twi_stop_watching(tw_store *store) {
    lock_list();
    tw_store **link = &open_stores;
    while (*link != store) {
        link = &(*link)->next_open;
    }
    *link = store->next_open;
    twi_mutex_unlock(&mutex);
}

tw_status twi_drop_inherited(const char *folder) {
    bool is_in_use = false;
    lock_list();
    for (tw_store *store = open_stores; store; store = store->next_open) {
        if (store->is_inherited) {
            twi_close_catalog(store);
            is_in_use |= store->catalog.busy_count > 0 && strcmp(store->folder.text, folder) == 0;
        }
    }
    twi_mutex_unlock(&mutex);
    if (is_in_use) {
        return tw_fail(TW_BUSY,
                       "this process was forked in the middle of reading %s, and cannot open it: "
                       "start a new process instead",
                       folder);
    }
    return TW_OK;
}
