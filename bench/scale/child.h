/* Runs a case in a process of its own, under a cap on memory and time, and measures its stages. */
#ifndef BENCH_SCALE_CHILD_H
#define BENCH_SCALE_CHILD_H

#include <string.h>

#include "tickwood/tickwood.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MOST_STAGES = 12, MOST_GIBIBYTES = 8, MOST_SECONDS = 120 };

/* How much more work a stage has at ten times the size. */
typedef enum growth { SAME_WORK = 1, TEN_TIMES = 10 } growth;

typedef struct stage {
    const char *name;
    growth work;
    double seconds; /* of processor time, over all threads and the programs that it ran */
    double bytes;   /* the most that was resident, with what earlier stages left */
} stage;

typedef struct results {
    size_t count;
    stage stages[MOST_STAGES];
} results;

/* The case starts in a new, empty folder. False if it failed or met a cap. */
bool run_capped(void (*run)(size_t size), size_t size, results *measured);

/* Measure the statement that follows: run once, or over and over for its mean. */
#define ONCE(name, work) for (begin_stage(name, work); next_round(0);)
#define REPEATED(name, work) for (begin_stage(name, work); next_round(0.2);)
void begin_stage(const char *name, growth work);
bool next_round(double least_seconds);

/* These end the case as a failure. */
#define EXPECT(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define MUST(call) ((call) == TW_OK ? (void)0 : give_up(__FILE__, __LINE__, #call))
#define REFUSED(call, words)                                                                       \
    ((call) != TW_OK && strstr(tw_error(), words)                                                  \
         ? (void)0                                                                                 \
         : give_up(__FILE__, __LINE__, "not refused for " words))
_Noreturn void give_up(const char *file, int line, const char *why);

/* Each prints a cell of a Markdown table. */
void print_seconds(double seconds);
void print_bytes(double bytes);

#endif
