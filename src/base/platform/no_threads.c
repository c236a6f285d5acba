/* A build without threads. None can be started, so there is nobody to lock out or to wait for. */
#include "base/platform.h"

#if !TWI_HAS_THREADS
#include <errno.h>

/* clang-format off */
int twi_start_thread(twi_thread *thread, const twi_thread_options *options,
                     void *(*run)(void *user), void *user) {
    (void)thread, (void)options, (void)run, (void)user;
    return ENOSYS;
}

void twi_join_thread(twi_thread thread) { (void)thread; }
void twi_detach_thread(twi_thread thread) { (void)thread; }
void twi_yield(void) {}
uint64_t twi_process_id(void) { return 0; }
size_t twi_core_count(void) { return 1; }

void twi_mutex_init(twi_mutex *mutex) { (void)mutex; }
void twi_mutex_destroy(twi_mutex *mutex) { (void)mutex; }
void twi_mutex_lock(twi_mutex *mutex) { (void)mutex; }
void twi_mutex_unlock(twi_mutex *mutex) { (void)mutex; }

void twi_condition_init(twi_condition *condition) { (void)condition; }
void twi_condition_destroy(twi_condition *condition) { (void)condition; }
void twi_wait(twi_condition *condition, twi_mutex *mutex) { (void)condition, (void)mutex; }
void twi_wait_at_most(twi_condition *condition, twi_mutex *mutex, uint64_t nanoseconds) {
    (void)condition, (void)mutex, (void)nanoseconds;
}
void twi_wake_one(twi_condition *condition) { (void)condition; }
void twi_wake_all(twi_condition *condition) { (void)condition; }
/* clang-format on */

#endif
