#include "core/budget.h"

#include "base/memory.h"

static void *allocate(void *user, size_t size, size_t align) {
    budget *self = user;
    if (++self->calls == self->refused_call) {
        return NULL;
    }
    self->bytes += size;
    return twi_alloc_aligned(NULL, size, align);
}

static void release(void *user, void *memory, size_t size) {
    ((budget *)user)->bytes -= size;
    twi_free(NULL, memory, size);
}

tw_allocator budget_allocator(budget *self) {
    return (tw_allocator){allocate, release, self};
}
