#include "service/thread.h"

#include <unistd.h>

#include "base/error.h"

enum { STACK_SIZE = 8 << 20, NICENESS = 12 };

tw_status twi_start_deep_thread(twi_thread *thread, void *(*run)(void *user), void *user) {
    int error =
        twi_start_thread(thread, &(twi_thread_options){.stack_size = STACK_SIZE}, run, user);
    return error == 0 ? TW_OK : tw_fail(TW_NO_MEMORY, "cannot start a thread: %s", strerror(error));
}

typedef struct errand {
    tw_status (*work)(void *user);
    void *user;
    twi_error outcome;
} errand;

static void *run_errand(void *user) {
    errand *e = user;
#ifdef __linux__
    (void)!nice(NICENESS);
#endif
    twi_keep_error(e->work(e->user), &e->outcome);
    return NULL;
}

tw_status twi_call_politely(tw_status (*work)(void *user), void *user) {
    errand e = {.work = work, .user = user};
    twi_thread thread;
    TW_TRY(twi_start_deep_thread(&thread, run_errand, &e));
    twi_join_thread(thread);
    return twi_restore_error(&e.outcome);
}
