/* An allocator that counts, and can refuse one allocation. For one thread. */
#ifndef TESTS_CORE_BUDGET_H
#define TESTS_CORE_BUDGET_H

#include "tickwood/memory.h"

typedef struct budget {
    size_t calls;
    size_t refused_call; /* from 1; 0 refuses none */
    size_t bytes;        /* outstanding */
} budget;

tw_allocator budget_allocator(budget *self);

#endif
