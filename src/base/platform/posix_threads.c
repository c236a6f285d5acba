/* Threads and locks on POSIX. */
#include "base/platform.h"

#if TWI_HAS_THREADS && !defined(_WIN32)
#include <sched.h>
#include <signal.h>
#include <unistd.h>

/* A new thread inherits the signal mask of the one that starts it. */
static int start_without_signals(twi_thread *thread, const pthread_attr_t *attributes,
                                 void *(*run)(void *user), void *user) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, attributes, run, user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int twi_start_thread(twi_thread *thread, const twi_thread_options *options,
                     void *(*run)(void *user), void *user) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (options && options->stack_size > 0) {
        pthread_attr_setstacksize(&attributes, options->stack_size);
    }
    int error = options && options->ignores_signals
                    ? start_without_signals(thread, &attributes, run, user)
                    : pthread_create(thread, &attributes, run, user);
    pthread_attr_destroy(&attributes);
    return error;
}

void twi_join_thread(twi_thread thread) {
    pthread_join(thread, NULL);
}

void twi_detach_thread(twi_thread thread) {
    pthread_detach(thread);
}

void twi_yield(void) {
    sched_yield();
}

uint64_t twi_process_id(void) {
    return (uint64_t)getpid();
}

size_t twi_core_count(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : (size_t)count;
}

void twi_mutex_init(twi_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void twi_mutex_destroy(twi_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void twi_mutex_lock(twi_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void twi_mutex_unlock(twi_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void twi_condition_init(twi_condition *condition) {
    pthread_cond_init(condition, NULL);
}

void twi_condition_destroy(twi_condition *condition) {
    pthread_cond_destroy(condition);
}

void twi_wait(twi_condition *condition, twi_mutex *mutex) {
    pthread_cond_wait(condition, mutex);
}

void twi_wait_at_most(twi_condition *condition, twi_mutex *mutex, uint64_t nanoseconds) {
    struct timespec until = twi_timespec_of((uint64_t)twi_wall_nanoseconds() + nanoseconds);
    pthread_cond_timedwait(condition, mutex, &until);
}

void twi_wake_one(twi_condition *condition) {
    pthread_cond_signal(condition);
}

void twi_wake_all(twi_condition *condition) {
    pthread_cond_broadcast(condition);
}

#endif
