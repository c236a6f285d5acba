/* The linker's --wrap sends our calls of NAME to __wrap_NAME, and those of __real_NAME to NAME. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#include "shortage.h"

#include <errno.h>
#include <jansson.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
int __real_posix_memalign(void **memory, size_t align, size_t size);
char *__real_strdup(const char *text);

void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
int __wrap_posix_memalign(void **memory, size_t align, size_t size);
char *__wrap_strdup(const char *text);
ZSTD_CCtx *__wrap_ZSTD_createCCtx(void);
ZSTD_DCtx *__wrap_ZSTD_createDCtx(void);

static atomic_int short_source = SHORTAGE_SOURCES;
static atomic_long countdown;
static atomic_bool is_lasting;
static bool (*spared)(void);
static sqlite3_mem_methods sqlite_own;

static bool refuses(shortage_source source) {
    if (short_source != (int)source || (spared && spared())) {
        return false;
    }
    long left = countdown--;
    return left == 0 || (left < 0 && is_lasting);
}

void shortage_begin(shortage_source source, long nth, bool lasts) {
    countdown = nth;
    is_lasting = lasts;
    short_source = (int)source;
}

bool shortage_end(void) {
    short_source = SHORTAGE_SOURCES;
    return countdown < 0;
}

void *__wrap_malloc(size_t size) {
    return refuses(SHORTAGE_OURS) ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
    return refuses(SHORTAGE_OURS) ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size) {
    return refuses(SHORTAGE_OURS) ? NULL : __real_realloc(memory, size);
}

int __wrap_posix_memalign(void **memory, size_t align, size_t size) {
    return refuses(SHORTAGE_OURS) ? ENOMEM : __real_posix_memalign(memory, align, size);
}

char *__wrap_strdup(const char *text) {
    return refuses(SHORTAGE_OURS) ? NULL : __real_strdup(text);
}

static void release(void *user TW_I_UNUSED, void *memory) {
    free(memory);
}

static void *allocate_for_zstd(void *user TW_I_UNUSED, size_t size) {
    return refuses(SHORTAGE_ZSTD) ? NULL : __real_malloc(size);
}

ZSTD_CCtx *__wrap_ZSTD_createCCtx(void) {
    return ZSTD_createCCtx_advanced((ZSTD_customMem){allocate_for_zstd, release, NULL});
}

ZSTD_DCtx *__wrap_ZSTD_createDCtx(void) {
    return ZSTD_createDCtx_advanced((ZSTD_customMem){allocate_for_zstd, release, NULL});
}

static void *allocate_for_jansson(size_t size) {
    return refuses(SHORTAGE_JANSSON) ? NULL : __real_malloc(size);
}

static void *allocate_for_sqlite(int size) {
    return refuses(SHORTAGE_SQLITE) ? NULL : sqlite_own.xMalloc(size);
}

static void *resize_for_sqlite(void *memory, int size) {
    return refuses(SHORTAGE_SQLITE) ? NULL : sqlite_own.xRealloc(memory, size);
}

void shortage_install(bool (*is_spared)(void)) {
    spared = is_spared;
    json_set_alloc_funcs(allocate_for_jansson, free);
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own);
    sqlite3_mem_methods methods = sqlite_own;
    methods.xMalloc = allocate_for_sqlite;
    methods.xRealloc = resize_for_sqlite;
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK) {
        abort();
    }
}

static void *allocate_spared(void *user TW_I_UNUSED, size_t size, size_t align) {
    void *memory = NULL;
    return __real_posix_memalign(&memory, align < sizeof memory ? sizeof memory : align, size) == 0
               ? memory
               : NULL;
}

static void release_spared(void *user TW_I_UNUSED, void *memory, size_t size TW_I_UNUSED) {
    free(memory);
}

tw_allocator shortage_spared_allocator(void) {
    return (tw_allocator){.allocate = allocate_spared, .release = release_spared};
}
/* NOLINTEND(bugprone-reserved-identifier) */
