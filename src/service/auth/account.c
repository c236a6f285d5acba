#include "service/auth/account.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

static _Thread_local bool is_sparing;
static _Thread_local uint64_t refusals;

uint64_t twi_account_refusals(void) {
    return refusals;
}

void twi_account_be_sparing(bool sparing) {
    is_sparing = sparing;
}

static bool take(twi_account *account, uint64_t size, uint64_t limit) {
    uint64_t used = atomic_load(&account->used);
    do {
        if (size > limit || used > limit - size) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&account->used, &used, used + size));
    return true;
}

uint64_t twi_account_spare_limit(const twi_account *account) {
    return account->limit - account->limit / 4;
}

bool twi_account_take_spare(twi_account *account, uint64_t size) {
    return take(account, size, twi_account_spare_limit(account));
}

bool twi_account_take(twi_account *account, uint64_t size) {
    twi_account *parent = account->parent;
    if (!parent && is_sparing) {
        return twi_account_take_spare(account, size);
    }
    if (!take(account, size, account->limit)) {
        return false;
    }
    if (parent && !twi_account_take_spare(parent, size)) {
        atomic_fetch_sub(&account->used, size);
        return false;
    }
    if (parent) {
        parent->lent += size;
    }
    return true;
}

void twi_account_give_back(twi_account *account, uint64_t size) {
    if (account && account->parent) {
        account->parent->lent -= size;
    }
    for (; account; account = account->parent) {
        atomic_fetch_sub(&account->used, size);
    }
}

static void *allocate(void *user, size_t size, size_t align) {
    if (!twi_account_take(user, size)) {
        refusals++;
        return NULL;
    }
    void *memory = twi_alloc_aligned(NULL, size, align);
    if (!memory) {
        twi_account_give_back(user, size);
    }
    return memory;
}

static void release(void *user, void *memory, size_t size) {
    twi_free(NULL, memory, size);
    twi_account_give_back(user, size);
}

void twi_account_init(twi_account *account, uint64_t limit, twi_account *parent) {
    account->allocator = (tw_allocator){allocate, release, account};
    atomic_init(&account->used, 0);
    atomic_init(&account->lent, 0);
    account->limit = limit;
    account->parent = parent;
}

void twi_return_free_memory(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* A container's limit, where there is one. The file says "max" otherwise. */
static uint64_t container_memory(void) {
    char text[32] = "";
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "r");
    if (file) {
        (void)!fgets(text, sizeof text, file);
        (void)fclose(file);
    }
    uint64_t limit = strtoull(text, NULL, 10);
    return limit ? limit : UINT64_MAX;
}

uint64_t twi_machine_memory(void) {
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t container = container_memory();
    return container < physical ? container : physical;
}
