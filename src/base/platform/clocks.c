/* The clocks of POSIX, which WASI has too, and those of Windows. */
#include "base/platform.h"

#include <time.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

uint64_t twi_nanoseconds(void) {
    LARGE_INTEGER now, frequency;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&frequency);
    uint64_t counts = (uint64_t)now.QuadPart, per_second = (uint64_t)frequency.QuadPart;
    return counts / per_second * TWI_SECOND + counts % per_second * TWI_SECOND / per_second;
}

/* Windows counts tenths of a microsecond from 1601. */
int64_t twi_wall_nanoseconds(void) {
    const int64_t start_of_1970 = INT64_C(116444736000000000);
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return (((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) - start_of_1970) * 100;
}

void twi_sleep(uint64_t nanoseconds) {
    Sleep((DWORD)twi_milliseconds_in(nanoseconds));
}

#else

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * TWI_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t twi_nanoseconds(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t twi_wall_nanoseconds(void) {
    return (int64_t)read_clock(CLOCK_REALTIME);
}

void twi_sleep(uint64_t nanoseconds) {
    struct timespec span = twi_timespec_of(nanoseconds);
    nanosleep(&span, NULL);
}

#endif
