/* Threads and clocks on POSIX, which MinGW also offers. */
#include "base/platform.h"

#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static struct timespec to_timespec(uint64_t nanoseconds) {
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND),
                             .tv_nsec = (long)(nanoseconds % SECOND)};
}

uint64_t twi_nanoseconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t twi_wall_nanoseconds(void) {
    return (int64_t)read_clock(CLOCK_REALTIME);
}

/* A new thread inherits the signal mask of the one that starts it. Windows has no such mask. */
static int start_without_signals(twi_thread *thread, const pthread_attr_t *attributes,
                                 void *(*run)(void *user), void *user) {
#ifdef _WIN32
    return pthread_create(thread, attributes, run, user);
#else
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, attributes, run, user);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
#endif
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

void twi_sleep(uint64_t nanoseconds) {
    struct timespec span = to_timespec(nanoseconds);
    nanosleep(&span, NULL);
}

size_t twi_core_count(void) {
#ifdef _WIN32
    long count = pthread_num_processors_np();
#else
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#endif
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
    struct timespec until = to_timespec(read_clock(CLOCK_REALTIME) + nanoseconds);
    pthread_cond_timedwait(condition, mutex, &until);
}

void twi_wake_one(twi_condition *condition) {
    pthread_cond_signal(condition);
}

void twi_wake_all(twi_condition *condition) {
    pthread_cond_broadcast(condition);
}
