/* Threads and locks on Win32. */
#include "base/platform.h"

#if TWI_HAS_THREADS && defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <errno.h>
#include <process.h>
#include <stdlib.h>
#include <windows.h>

_Static_assert(sizeof(twi_mutex) == sizeof(SRWLOCK) &&
                   sizeof(twi_condition) == sizeof(CONDITION_VARIABLE),
               "platform.h gives each of them the room of one pointer");

typedef struct thread_start {
    void *(*run)(void *user);
    void *user;
} thread_start;

static unsigned __stdcall enter_thread(void *argument) {
    thread_start start = *(thread_start *)argument;
    free(argument);
    start.run(start.user);
    return 0;
}

int twi_start_thread(twi_thread *thread, const twi_thread_options *options,
                     void *(*run)(void *user), void *user) {
    thread_start *start = malloc(sizeof *start);
    if (!start) {
        return ENOMEM;
    }
    *start = (thread_start){run, user};
    unsigned stack_size = options ? (unsigned)options->stack_size : 0;
    *thread = (HANDLE)_beginthreadex(NULL, stack_size, enter_thread, start,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!*thread) {
        free(start);
        return EAGAIN;
    }
    return 0;
}

void twi_join_thread(twi_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void twi_detach_thread(twi_thread thread) {
    CloseHandle(thread);
}

void twi_yield(void) {
    SwitchToThread();
}

uint64_t twi_process_id(void) {
    return GetCurrentProcessId();
}

size_t twi_core_count(void) {
    SYSTEM_INFO machine;
    GetSystemInfo(&machine);
    return machine.dwNumberOfProcessors;
}

void twi_mutex_init(twi_mutex *mutex) {
    InitializeSRWLock((SRWLOCK *)mutex);
}

void twi_mutex_destroy(twi_mutex *mutex) {
    (void)mutex;
}

void twi_mutex_lock(twi_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void twi_mutex_unlock(twi_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void twi_condition_init(twi_condition *condition) {
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void twi_condition_destroy(twi_condition *condition) {
    (void)condition;
}

void twi_wait(twi_condition *condition, twi_mutex *mutex) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void twi_wait_at_most(twi_condition *condition, twi_mutex *mutex, uint64_t nanoseconds) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              (DWORD)twi_milliseconds_in(nanoseconds), 0);
}

void twi_wake_one(twi_condition *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void twi_wake_all(twi_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

#endif
