#include "child.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static results so_far;
static double stage_began, programs_began;
static size_t rounds, next_look;

void give_up(const char *file, int line, const char *why) {
    fprintf(stderr, "%s:%d: %s\nthe last error: %s\n", file, line, why, tw_error());
    _exit(1);
}

static struct rusage usage_of(int who) {
    struct rusage usage;
    EXPECT(getrusage(who, &usage) == 0);
    return usage;
}

static double seconds_of(int who) {
    struct rusage usage = usage_of(who);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

/* Under a cap on time, the kernel's sum for a process is brought up to date only now and then;
 * asking for the thread's time does it at once. */
static double processor_seconds(void) {
    EXPECT(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0}) == 0);
    return seconds_of(RUSAGE_SELF) + seconds_of(RUSAGE_CHILDREN);
}

/* Where Linux does not allow this, a stage shows the peak of the case so far. */
static void forget_peak(void) {
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (file) {
        fputs("5", file);
        fclose(file);
    }
}

static double peak_bytes(void) {
    bool ran_programs = seconds_of(RUSAGE_CHILDREN) > programs_began;
    return 1024.0 * (double)usage_of(ran_programs ? RUSAGE_CHILDREN : RUSAGE_SELF).ru_maxrss;
}

void begin_stage(const char *name, growth work) {
    EXPECT(so_far.count < MOST_STAGES);
    so_far.stages[so_far.count] = (stage){.name = name, .work = work};
    forget_peak();
    rounds = 0;
    next_look = 1;
    programs_began = seconds_of(RUSAGE_CHILDREN);
    stage_began = processor_seconds();
}

/* The clock is a system call, so it is read ever more rarely. */
bool next_round(double least_seconds) {
    if (rounds == next_look) {
        double seconds = processor_seconds() - stage_began;
        if (seconds >= least_seconds) {
            stage *ended = &so_far.stages[so_far.count++];
            ended->seconds = seconds / (double)rounds;
            ended->bytes = peak_bytes();
            return false;
        }
        next_look += next_look / 4 + 1;
    }
    rounds++;
    return true;
}

static _Noreturn void be_child(void (*run)(size_t size), size_t size, int parent) {
    char folder[] = "case-XXXXXX";
    rlim_t bytes = (rlim_t)MOST_GIBIBYTES << 30;
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
    EXPECT(setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS}) == 0);
    EXPECT(mkdtemp(folder) && chdir(folder) == 0);
    run(size);
    EXPECT(write(parent, &so_far, sizeof so_far) == sizeof so_far);
    _exit(0);
}

bool run_capped(void (*run)(size_t size), size_t size, results *measured) {
    int ends[2];
    EXPECT(fflush(stdout) == 0 && pipe(ends) == 0);
    pid_t child = fork();
    EXPECT(child >= 0);
    if (child == 0) {
        be_child(run, size, ends[1]);
    }
    close(ends[1]);
    bool answered = read(ends[0], measured, sizeof *measured) == sizeof *measured;
    close(ends[0]);
    int status;
    EXPECT(waitpid(child, &status, 0) == child);
    if (WIFSIGNALED(status)) {
        fprintf(stderr, "the case was ended: %s\n", strsignal(WTERMSIG(status)));
    }
    return answered && status == 0;
}

static void print_amount(double amount, const char *const units[4]) {
    size_t unit = 0;
    for (; unit < 3 && amount >= 999.5; unit++) {
        amount /= 1000;
    }
    printf(" %.*f %s |", amount < 9.95, amount, units[unit]);
}

void print_seconds(double seconds) {
    print_amount(seconds * 1e9, (const char *[]){"ns", "µs", "ms", "s"});
}

void print_bytes(double bytes) {
    print_amount(bytes, (const char *[]){"B", "kB", "MB", "GB"});
}
