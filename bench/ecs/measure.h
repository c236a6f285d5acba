#ifndef BENCH_ECS_MEASURE_H
#define BENCH_ECS_MEASURE_H

#include <stdlib.h>
#include <string.h>

#include "tickwood/status.h"

/* Ends the program with the engine's message. */
_Noreturn void give_up(const char *why);

static inline void must(tw_status status) {
    if (status != TW_OK) {
        give_up(tw_error());
    }
}

/* Zeroed, touched, and aligned to a cache line. Release it with free. */
void *allocate(size_t count, size_t size);

double now_in_nanoseconds(void);

/* Sorts the samples. */
double median(double *samples, size_t count);

/* Runs `measure` in a child process, so that memory which was freed earlier cannot hide its cost.
 */
double in_fresh_process(double (*measure)(const void *argument), const void *argument);
double resident_bytes(void);

/* The second table, of what has no counterpart in the peers. */
void print_own_table(void);

#endif
