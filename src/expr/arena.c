#include "expr/arena.h"

enum { PAGE_BYTES = 4096 };

typedef struct twi_expr_page {
    struct twi_expr_page *previous;
    size_t size;
    size_t used;
} page;

static void *allocate(void *user, size_t size, size_t align) {
    twi_expr_arena *arena = user;
    page *last = arena->page;
    if (!last || last->size - last->used < size + align) {
        size_t bytes = twi_max(PAGE_BYTES, sizeof *last + size + align);
        last = twi_alloc(arena->source, bytes);
        if (!last) {
            return NULL;
        }
        *last = (page){.previous = arena->page, .size = bytes, .used = sizeof *last};
        arena->page = last;
    }
    size_t start = twi_round_up((uintptr_t)last + last->used, align) - (uintptr_t)last;
    last->used = start + size;
    return memset((char *)last + start, 0, size);
}

static void release(void *user TW_I_UNUSED, void *memory TW_I_UNUSED, size_t size TW_I_UNUSED) {
}

void twi_expr_open_arena(twi_expr_arena *arena, const tw_allocator *source) {
    *arena = (twi_expr_arena){.allocator = {allocate, release, arena}, .source = source};
}

void twi_expr_close_arena(twi_expr_arena *arena) {
    while (arena->page) {
        page *last = arena->page;
        arena->page = last->previous;
        twi_free(arena->source, last, last->size);
    }
}
