/* The one seam to the operating system's threads and clocks. A port to another system adds to
 * this header and to platform/, and changes nothing else of the core. */
#ifndef TWI_BASE_PLATFORM_H
#define TWI_BASE_PLATFORM_H

#include <time.h>

#include "tickwood/status.h"

/* WebAssembly has threads only if it is compiled with -pthread. */
#if defined(TW_NO_THREADS) || (defined(__wasm__) && !defined(_REENTRANT))
#define TWI_HAS_THREADS 0
#else
#define TWI_HAS_THREADS 1
#endif

#if TWI_HAS_THREADS && !defined(_WIN32)
#include <pthread.h>
typedef pthread_t twi_thread;
typedef pthread_mutex_t twi_mutex;
typedef pthread_cond_t twi_condition;
#else
/* Each of Win32's is one pointer, so <windows.h> and its macros can stay out of other files. */
typedef void *twi_thread;
typedef void *twi_mutex;
typedef void *twi_condition;
#endif

/* ---- Clocks ---- */

enum { TWI_SECOND = 1000000000 }; /* nanoseconds */

/* For measuring intervals: it never runs backwards. */
uint64_t twi_nanoseconds(void);

/* The time of day, since 1970 in UTC. */
int64_t twi_wall_nanoseconds(void);

static inline int64_t twi_wall_milliseconds(void) {
    return twi_wall_nanoseconds() / 1000000;
}

/* Rounded up, so that a short wait is not none. */
static inline uint64_t twi_milliseconds_in(uint64_t nanoseconds) {
    return (nanoseconds + 999999) / 1000000;
}

static inline struct timespec twi_timespec_of(uint64_t nanoseconds) {
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / TWI_SECOND),
                             .tv_nsec = (long)(nanoseconds % TWI_SECOND)};
}

void twi_sleep(uint64_t nanoseconds);

/* ---- Threads ---- */

typedef struct twi_thread_options {
    size_t stack_size;    /* 0 for the system's own */
    bool ignores_signals; /* so that they go to the program's own threads */
} twi_thread_options;

/* Gives 0 or an errno value, and sets no message. `options` may be NULL. Every thread must then be
 * joined or detached. */
int twi_start_thread(twi_thread *thread, const twi_thread_options *options,
                     void *(*run)(void *user), void *user);
void twi_join_thread(twi_thread thread);
void twi_detach_thread(twi_thread thread);

/* Lets another thread have this core. */
void twi_yield(void);

/* Differs in the child of a POSIX fork, which has none of its parent's other threads. */
uint64_t twi_process_id(void);

/* The cores that are online: at least 1. */
size_t twi_core_count(void);

/* ---- Locks, and waiting under one ---- */

void twi_mutex_init(twi_mutex *mutex);
void twi_mutex_destroy(twi_mutex *mutex);
void twi_mutex_lock(twi_mutex *mutex);
void twi_mutex_unlock(twi_mutex *mutex);

void twi_condition_init(twi_condition *condition);
void twi_condition_destroy(twi_condition *condition);

/* Both give up `mutex` while they wait, and may return early for no reason. */
void twi_wait(twi_condition *condition, twi_mutex *mutex);
void twi_wait_at_most(twi_condition *condition, twi_mutex *mutex, uint64_t nanoseconds);

void twi_wake_one(twi_condition *condition);
void twi_wake_all(twi_condition *condition);

#endif
