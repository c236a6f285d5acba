/* Scratch memory: a bump allocator that a world keeps between ticks. It adds blocks as it needs
 * them, and trades them for one large enough when it is next opened. */
#include "space/scratch.h"

#include "base/memory.h"
#include "tickwood/resource.h"
#include "tickwood/space.h"

#define RESOURCE_NAME "tickwood.scratch"

enum { LINE = 64, SMALLEST_BLOCK = 1024 };

/* The first line of a block; what it hands out follows. */
typedef struct block {
    struct block *older;
    size_t size;
    size_t used;
} block;

typedef struct arena {
    tw_allocator face; /* what callers hold */
    tw_allocator source;
    block *newest;
    size_t outgrown; /* bytes in the blocks that the last opening gave up */
} arena;

/* Returns the bytes that they held. */
static size_t free_blocks(arena *self) {
    size_t total = 0;
    while (self->newest) {
        block *freed = self->newest;
        self->newest = freed->older;
        total += freed->size;
        TWI_UNPOISON(freed, freed->size);
        twi_free(&self->source, freed, freed->size);
    }
    return total;
}

static bool add_block(arena *self, size_t room) {
    size_t size = self->newest ? self->newest->size / 2 : self->outgrown;
    size = twi_max(twi_max(size, SMALLEST_BLOCK), LINE + room);
    block *added = twi_alloc_aligned(&self->source, size, LINE);
    self->outgrown = 0;
    if (!added) {
        return false;
    }
    *added = (block){.older = self->newest, .size = size, .used = LINE};
    TWI_POISON((char *)added + LINE, size - LINE);
    self->newest = added;
    return true;
}

static void *allocate(void *user, size_t size, size_t align) {
    arena *self = user;
    if (size > PTRDIFF_MAX / 2 || align > PTRDIFF_MAX / 2) {
        return NULL;
    }
    size_t room = twi_round_up(size, LINE) + (align > LINE ? align : 0);
    if ((!self->newest || room > self->newest->size - self->newest->used) &&
        !add_block(self, room)) {
        return NULL;
    }
    char *memory = (char *)self->newest + self->newest->used;
    memory += -(uintptr_t)memory & (align - 1);
    self->newest->used += room;
    TWI_UNPOISON(memory, size);
    return memory;
}

static void release(void *user TW_I_UNUSED, void *memory TW_I_UNUSED, size_t size TW_I_UNUSED) {
    TWI_POISON(memory, size);
}

static tw_status create_arena(const tw_allocator *source, void **created) {
    arena *self = twi_alloc(source, sizeof *self);
    if (!self) {
        return TW_NO_MEMORY;
    }
    *self = (arena){.face = {allocate, release, self}};
    if (source) {
        self->source = *source;
    }
    *created = self;
    return TW_OK;
}

/* A snapshot may be forked while its world steps, so this reads only what never changes. */
static tw_status clone_arena(void *pointer, void **copy) {
    const arena *self = pointer;
    return create_arena(&self->source, copy);
}

static void destroy_arena(void *pointer) {
    arena *self = pointer;
    tw_allocator source = self->source;
    free_blocks(self);
    twi_free(&source, self, sizeof *self);
}

static tw_status attach_arena(tw_world *world, arena **attached) {
    tw_opaque opaque = {.clone = clone_arena, .destroy = destroy_arena};
    TW_TRY(create_arena(tw_world_allocator(world), &opaque.pointer));
    tw_status status = tw_set_opaque(world, RESOURCE_NAME, &opaque);
    if (status != TW_OK) {
        destroy_arena(opaque.pointer);
        return status;
    }
    *attached = opaque.pointer;
    return TW_OK;
}

bool twi_has_scratch(const tw_world *world) {
    return tw_get_opaque(world, RESOURCE_NAME) != NULL;
}

tw_status tw_open_scratch(tw_world *world, const tw_allocator **scratch) {
    if (tw_is_snapshot(world)) {
        return tw_fail(TW_READ_ONLY, "a snapshot has no scratch memory: fork it");
    }
    arena *self = tw_get_opaque(world, RESOURCE_NAME);
    if (!self) {
        TW_TRY(attach_arena(world, &self));
    } else if (self->newest && self->newest->older) {
        self->outgrown = free_blocks(self);
    } else if (self->newest) {
        TWI_POISON((char *)self->newest + LINE, self->newest->used - LINE);
        self->newest->used = LINE;
    }
    *scratch = &self->face;
    return TW_OK;
}

void *tw_scratch_items(const tw_allocator *scratch, size_t count, size_t size) {
    if (size > 0 && count > PTRDIFF_MAX / size) {
        twi_no_memory();
        return NULL;
    }
    void *items = twi_alloc_aligned(scratch, count * size, LINE);
    return items ? memset(items, 0, count * size) : NULL;
}
