#include "cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/platform.h"

/* timeout(1) sends its signal to the program, and then again to the program's group. */
enum { ECHO_NANOSECONDS = 50000000 };

/* The program's only globals: a signal handler can reach nothing else. */
static atomic_int caught;
static atomic_uint_least64_t caught_at;
static bool was_awaited;

static void die_of(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void note_signal(int number) {
    uint64_t now = twi_nanoseconds();
    int first = 0;
    if (atomic_compare_exchange_strong(&caught, &first, number)) {
        caught_at = now;
        return;
    }
    uint64_t then = caught_at; /* 0 if another thread is noting the first just now */
    bool is_echo = number == first && (then == 0 || now < then + ECHO_NANOSECONDS);
    if (!is_echo && (number == SIGINT || number == SIGTERM)) {
        die_of(number);
    }
}

/* A reader that has paused, such as a pager, must not hold up a command that was told to stop. So
 * from then on, once a second, output that would have to wait is thrown away. */
static void drop_stalled_output(int number) {
    (void)number;
    int saved = errno;
    if (poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, 0) == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    }
    alarm(1);
    errno = saved;
}

static void stop_command(int number) {
    note_signal(number);
    sigaction(SIGALRM,
              &(struct sigaction){.sa_handler = drop_stalled_output, .sa_flags = SA_RESTART}, NULL);
    drop_stalled_output(number);
}

void cli_catch_signals(bool is_server) {
    /* A command's wait for a pipe should end with the signal. A server's writes should go on. */
    struct sigaction action = {.sa_handler = is_server ? note_signal : stop_command,
                               .sa_flags = is_server ? SA_RESTART : 0};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) { /* nohup */
        sigaction(SIGHUP, &action, NULL);
    }
    if (is_server) {
        signal(SIGPIPE, SIG_IGN);
    } else {
        sigaction(SIGPIPE, &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* a file at its size limit fails a write, as a full disk does */
}

int cli_caught_signal(void) {
    return caught;
}

bool cli_is_interrupted(void) {
    return caught && caught != SIGPIPE && !was_awaited;
}

static void mask_signals(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(how, &signals, NULL);
}

void cli_hold_signals(void) {
    mask_signals(SIG_BLOCK);
}

void cli_await_signal(void) {
    sigset_t none;
    sigemptyset(&none);
    while (!caught) {
        sigsuspend(&none);
    }
    was_awaited = true;
    mask_signals(SIG_UNBLOCK);
}

void cli_pass_on_signal(void) {
    if (caught && !was_awaited) {
        die_of(caught);
    }
}
