#include "ecs/storage/cache.h"

#include "base/error.h"
#include "ecs/storage/sparse.h"

_Static_assert((int)TW_I_BLOCK_SHIFT == TWI_PAGE_SHIFT && (int)TW_I_BLOCK_SHIFT == TWI_FULL_SHIFT &&
                   (int)TW_I_ROW_BITS == TWI_ROW_BITS &&
                   TW_I_ROW_BITS + TW_I_ARCHETYPE_BITS == TWI_GENERATION_SHIFT &&
                   (int)TW_I_PLACE_SHIFT == TWI_PLACE_SHIFT && offsetof(twi_state, first_id) == 0 &&
                   offsetof(twi_state, issued) == 4 &&
                   TW_I_RECORDS_OFFSET == offsetof(twi_state, records) && TWI_HOME == 0 &&
                   TW_I_COUNT_OFFSET == offsetof(twi_column, count) &&
                   TW_I_BLOCKS_OFFSET == offsetof(twi_column, blocks) &&
                   TW_I_STAMP_OFFSET == TWI_LINE - offsetof(twi_block, claim),
               "a change to any of these needs a new TW_I_DIRECTORY_FORMAT");

/* A directory takes two words for each archetype, so their number is limited. */
enum { MOST_DIRECTORIES = 256, LEAST_MISSES = 100 };

static const uint32_t no_ids[2];
static const uint64_t no_stamp; /* which no block bears */
static const tw_i_directory empty_directory = {.ids = no_ids, .stamp = &no_stamp};

void *twi_cache_alloc(const tw_world *world, size_t size) {
    twi_error before = *twi_last_error();
    void *memory = twi_alloc_zeroed(twi_scratch(world), size);
    if (!memory) {
        *twi_last_error() = before;
    }
    return memory;
}

/* NULL if the archetype, which may be NULL, has no column of the type. */
static tw_i_holder holder_of(const tw_archetype *archetype, tw_key key) {
    const twi_member *member = archetype ? twi_find_member(archetype->shape, key) : NULL;
    return member && twi_has_column(member) ? &archetype->columns[member->column] : NULL;
}

/* Inline code knows only blocks of the full size. */
static bool suits_inline_code(tw_i_holder holder) {
    return holder && (*holder)->format.shift == TWI_FULL_SHIFT;
}

static void enter(twi_directory *directory, uint32_t number, const tw_archetype *archetype) {
    tw_i_holder holder = holder_of(archetype, directory->key);
    bool is_inlined = suits_inline_code(holder);
    directory->inlined.columns[number] = is_inlined ? holder : NULL;
    directory->short_columns[number] = is_inlined ? NULL : holder;
    if (holder) {
        directory->item_size = (*holder)->format.item_size;
    }
    if (!is_inlined && archetype && twi_find_member(archetype->shape, directory->key)) {
        directory->inlined.is_complete = directory->has_all = false;
    }
}

/* The set, if inline code can read it. */
static const twi_sparse_set *usable_set(const twi_state *state, tw_key key) {
    const twi_sparse_set *set = twi_find_sparse(state, key);
    return set && suits_inline_code(holder_of(set->rows, key)) ? set : NULL;
}

/* Works out what accessors may see. They must ask the library for a type that is hidden, or that
 * the state keeps in the other storage. */
static void publish(const twi_state *state, twi_directory *directory) {
    tw_i_directory *inlined = &directory->inlined;
    bool is_shown =
        !directory->is_hidden && twi_stored_key(state, directory->key) == directory->key;
    if (twi_is_sparse(directory->key)) {
        const twi_sparse_set *set = is_shown ? usable_set(state, directory->key) : NULL;
        inlined->places = set ? &set->places[TWI_HOME] : NULL;
        inlined->rows = set ? set->rows->columns : NULL;
        inlined->is_complete = set != NULL;
    } else {
        inlined->archetype_count = is_shown ? directory->capacity : 0;
        inlined->is_complete = is_shown && directory->has_all;
    }
}

static void free_columns(const tw_world *world, twi_directory *directory) {
    twi_free(twi_scratch(world), (void *)directory->inlined.columns,
             directory->capacity * sizeof(tw_i_holder[2]));
    directory->inlined.columns = directory->short_columns = NULL;
    directory->capacity = 0;
}

/* Fills a directory afresh, with room for more archetypes. Without memory it is left empty. */
static void fill(const tw_world *world, twi_directory *directory) {
    const twi_state *state = &world->state;
    uint32_t end = twi_archetype_numbers(state);
    size_t capacity = twi_min(end + end / 2 + 4, 1 << TW_I_ARCHETYPE_BITS);
    free_columns(world, directory);
    tw_i_holder *holders = twi_cache_alloc(world, capacity * sizeof(tw_i_holder[2]));
    directory->has_all = holders != NULL;
    if (holders) {
        directory->inlined.columns = holders;
        directory->short_columns = holders + capacity;
        directory->capacity = (uint32_t)capacity;
    }
    for (uint32_t number = 1; directory->capacity > 0 && number < end; number++) {
        enter(directory, number, twi_find_archetype(state, number));
    }
    publish(state, directory);
}

twi_cache *twi_own_cache(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    if (!cache && (cache = twi_cache_alloc(world, sizeof *cache))) {
        atomic_store_explicit(&world->cache, cache, memory_order_release);
    }
    return cache;
}

static bool is_hidden(const twi_cache *cache, tw_key key) {
    for (size_t i = 0; i < cache->hidden_count; i++) {
        if (cache->hidden[i] == key) {
            return true;
        }
    }
    return false;
}

tw_status twi_hide_directories(tw_world *world, const tw_key *keys, size_t count) {
    twi_cache *cache = twi_own_cache(world);
    if (!cache) {
        return twi_no_memory();
    }
    cache->hidden = keys;
    cache->hidden_count = count;
    for (twi_directory *directory = cache->newest; directory; directory = directory->older) {
        directory->is_hidden = is_hidden(cache, directory->key);
        publish(&world->state, directory);
    }
    return TW_OK;
}

static twi_directory *add_directory(tw_world *world, tw_key key) {
    twi_cache *cache = twi_own_cache(world);
    if (!cache || cache->count == MOST_DIRECTORIES) {
        return NULL;
    }
    twi_directory *directory = twi_cache_alloc(world, sizeof *directory);
    if (!directory) {
        return NULL;
    }
    twi_directory *_Atomic *bucket = &cache->buckets[twi_directory_bucket(key)];
    *directory =
        (twi_directory){.inlined = empty_directory,
                        .is_hidden = is_hidden(cache, key),
                        .key = key,
                        .next_in_bucket = atomic_load_explicit(bucket, memory_order_relaxed),
                        .older = cache->newest};
    directory->inlined.ids = twi_ids_of(&world->state);
    if (twi_is_sparse(key)) {
        publish(&world->state, directory);
    } else {
        fill(world, directory);
    }
    cache->newest = directory;
    cache->count++;
    atomic_store_explicit(bucket, directory, memory_order_release);
    return directory;
}

/* NULL if there is no room for it. */
static twi_directory *find_or_add_directory(const tw_world *shared, tw_key key) {
    tw_world *world = (tw_world *)shared;
    twi_directory *directory = twi_find_directory(world, key);
    if (!directory) {
        twi_spin_lock(&world->cache_lock);
        directory = twi_find_directory(world, key);
        directory = directory ? directory : add_directory(world, key);
        twi_spin_unlock(&world->cache_lock);
    }
    return directory;
}

const tw_i_directory *tw_i_directory_of(const tw_world *world, tw_key key, uint32_t format) {
    bool may_help = format == TW_I_DIRECTORY_FORMAT && world->family;
    const twi_directory *directory = may_help ? find_or_add_directory(world, key) : NULL;
    return directory ? &directory->inlined : &empty_directory;
}

/* Whether enough have been counted to pay for a directory. Threads may lose each other's counts,
 * which only delays it. */
static bool count_miss(const tw_world *world) {
    atomic_ushort *misses = &((tw_world *)world)->misses;
    unsigned count = atomic_load_explicit(misses, memory_order_relaxed) + 1u;
    bool is_time = count > LEAST_MISSES + twi_archetype_count(&world->state) / 2;
    atomic_store_explicit(misses, (unsigned short)(is_time ? 0 : count), memory_order_relaxed);
    return is_time;
}

twi_cache *twi_earn_cache(tw_world *world) {
    return twi_cache_of(world) || count_miss(world) ? twi_own_cache(world) : NULL;
}

void twi_count_miss(const tw_world *world, tw_key key) {
    if (world->state.layout && count_miss(world) && twi_schema_find(world->state.schema, key)) {
        find_or_add_directory(world, key);
    }
}

void twi_allow_quick_writes(tw_world *world, twi_directory *directory) {
    if (directory->inlined.stamp == &no_stamp) {
        twi_cache *cache = twi_cache_of(world);
        directory->inlined.stamp = &world->state.claim;
        directory->next_writable = cache->first_writable;
        cache->first_writable = directory;
    }
}

void twi_forbid_quick_writes(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    for (; cache && cache->first_writable;
         cache->first_writable = cache->first_writable->next_writable) {
        cache->first_writable->inlined.stamp = &no_stamp;
    }
}

/* Enters what the state has at a number in the directories of an archetype's types. */
static void enter_types_of(tw_world *world, uint32_t number, const tw_archetype *archetype) {
    for (size_t t = 0; archetype && t < archetype->shape->count; t++) {
        twi_directory *directory = twi_find_directory(world, archetype->shape->types[t]->key);
        if (directory && number < directory->capacity) {
            enter(directory, number, twi_find_archetype(&world->state, number));
        }
    }
}

/* Lengthens the directories that some archetype's number is beyond. */
static void cover_numbers(tw_world *world, twi_cache *cache) {
    uint32_t end = twi_archetype_numbers(&world->state);
    for (twi_directory *directory = cache->newest; directory; directory = directory->older) {
        if (!twi_is_sparse(directory->key) && directory->capacity < end) {
            fill(world, directory);
        }
    }
}

void twi_note_archetype(tw_world *world, uint32_t number, const tw_archetype *old,
                        const tw_archetype *fresh) {
    twi_cache *cache = twi_cache_of(world);
    if (!cache) {
        return;
    }
    if (!old) {
        cover_numbers(world, cache);
    }
    if (!old || !fresh || old->shape != fresh->shape) {
        enter_types_of(world, number, old);
    }
    enter_types_of(world, number, fresh);
}

void twi_note_sparse_sets(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    for (twi_directory *directory = cache ? cache->newest : NULL; directory;
         directory = directory->older) {
        publish(&world->state, directory);
    }
}

static void note_page(tw_world *world, const twi_state *old, uint32_t first, uint32_t end) {
    for (uint32_t number = first; number < end; number++) {
        const tw_archetype *was = twi_find_archetype(old, number);
        const tw_archetype *fresh = twi_find_archetype(&world->state, number);
        if (was != fresh) {
            enter_types_of(world, number, was);
            enter_types_of(world, number, fresh);
        }
    }
}

/* It passes over shared pages, so a rollback costs what it changes. */
void twi_note_state(tw_world *world, const twi_state *old) {
    twi_cache *cache = twi_cache_of(world);
    if (!cache) {
        return;
    }
    const twi_state *state = &world->state;
    twi_note_sparse_sets(world);
    cover_numbers(world, cache);
    uint32_t end = (uint32_t)twi_max(twi_archetype_numbers(old), twi_archetype_numbers(state));
    for (uint32_t first = 0; first < end; first += TWI_ARCHETYPES_IN_PAGE) {
        if (twi_find_archetype_page(old, first) != twi_find_archetype_page(state, first)) {
            note_page(world, old, first, (uint32_t)twi_min(first + TWI_ARCHETYPES_IN_PAGE, end));
        }
    }
}

static bool is_entry_right(const twi_state *state, const twi_directory *directory,
                           uint32_t number) {
    const tw_archetype *archetype = twi_find_archetype(state, number);
    tw_i_holder holder = holder_of(archetype, directory->key);
    if (number < directory->capacity && directory->inlined.columns[number]) {
        return directory->inlined.columns[number] == holder && suits_inline_code(holder);
    }
    if (number < directory->capacity && directory->short_columns[number] != holder) {
        return false;
    }
    return !directory->inlined.is_complete || !archetype ||
           !twi_find_member(archetype->shape, directory->key);
}

static bool is_directory_right(const twi_state *state, const twi_directory *directory) {
    const tw_i_directory *inlined = &directory->inlined;
    if (twi_is_sparse(directory->key)) {
        twi_directory fresh = {.is_hidden = directory->is_hidden, .key = directory->key};
        publish(state, &fresh);
        return inlined->places == fresh.inlined.places && inlined->rows == fresh.inlined.rows &&
               inlined->is_complete == fresh.inlined.is_complete;
    }
    bool is_right = true;
    size_t end = twi_max(directory->capacity, twi_archetype_numbers(state));
    for (uint32_t number = 0; is_right && number < end; number++) {
        is_right = is_entry_right(state, directory, number);
    }
    return is_right;
}

bool twi_is_cache_right(const tw_world *world) {
    twi_spinlock *lock = &((tw_world *)world)->cache_lock;
    twi_spin_lock(lock);
    const twi_cache *cache = twi_cache_of(world);
    const twi_directory *directory = cache ? cache->newest : NULL;
    while (directory && is_directory_right(&world->state, directory)) {
        directory = directory->older;
    }
    twi_spin_unlock(lock);
    return !directory;
}

void twi_free_cache(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    if (!cache) {
        return;
    }
    while (cache->newest) {
        twi_directory *directory = cache->newest;
        cache->newest = directory->older;
        free_columns(world, directory);
        twi_free(twi_scratch(world), directory, sizeof *directory);
    }
    twi_free(twi_scratch(world), cache, sizeof *cache);
}
