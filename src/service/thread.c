#include "service/thread.h"

#include <unistd.h>

#include "service/service.h"

enum { STACK_SIZE = 8 << 20, NICENESS = 12 };

tw_status twi_start_thread(pthread_t *thread, void *(*run)(void *user), void *user) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(thread, &attributes, run, user);
    pthread_attr_destroy(&attributes);
    return error == 0 ? TW_OK : tw_fail(TW_NO_MEMORY, "cannot start a thread: %s", strerror(error));
}

typedef struct errand {
    tw_status (*work)(void *user);
    void *user;
    tw_status status;
    char message[TW_MAX_ERROR];
} errand;

static void *run_errand(void *user) {
    errand *e = user;
#ifdef __linux__
    (void)!nice(NICENESS);
#endif
    e->status = e->work(e->user);
    twi_copy_text(e->message, sizeof e->message, tw_error());
    return NULL;
}

tw_status twi_call_politely(tw_status (*work)(void *user), void *user) {
    errand e = {.work = work, .user = user};
    pthread_t thread;
    TW_TRY(twi_start_thread(&thread, run_errand, &e));
    pthread_join(thread, NULL);
    return e.status == TW_OK ? TW_OK : tw_set_error(e.status, e.message);
}
