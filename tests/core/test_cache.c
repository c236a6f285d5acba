/* A world's cache never shows. Accessors that were made at the start, and queries and spawns that
 * are repeated until they have plans and moulds, must agree with a plain model through every kind
 * of change. */
#include <stdio.h>

#include "ecs/query/cursor.h"
#include "ecs/validate.h"
#include "support/check.h"

TW_COMPONENT(Hot, (int32_t, number));
TW_COMPONENT(Cool, (int32_t, number), (array, int32_t, filler, 11));
TW_COMPONENT(Wide, (int32_t, number), (array, int32_t, filler, 200)); /* it shortens chunks */
TW_STABLE_COMPONENT(Kept, (int32_t, number));
TW_SPARSE_COMPONENT(Rare, (int32_t, number));

enum { HOT, COOL, WIDE, KEPT, RARE, VALUED, TAGS = 7, TYPES = VALUED + TAGS };
enum { MOST = 6000, SNAPSHOTS = 2 };

typedef struct item {
    tw_entity entity; /* the latest with this id */
    bool is_alive;
    unsigned mask;
    int32_t numbers[VALUED];
} item;

typedef struct model {
    item by_id[MOST + 1];
    size_t count;
    size_t last_id;
} model;

typedef struct view {
    tw_world *world;
    tw_reader readers[VALUED];
    model expected;
} view;

typedef struct run {
    tw_rng rng;
    unsigned allowed; /* the types that it uses */
    const tw_type *types[TYPES];
    view live;
    tw_writer writers[VALUED];
    view snapshots[SNAPSHOTS];
    size_t planned_loops;
} run;

static unsigned below(run *self, size_t bound) {
    return tw_random_below(&self->rng, (uint32_t)bound);
}

static void open_readers(view *self) {
    self->readers[HOT] = tw_reader_for(self->world, Hot);
    self->readers[COOL] = tw_reader_for(self->world, Cool);
    self->readers[WIDE] = tw_reader_for(self->world, Wide);
    self->readers[KEPT] = tw_reader_for(self->world, Kept);
    self->readers[RARE] = tw_reader_for(self->world, Rare);
}

static void open_accessors(run *self) {
    open_readers(&self->live);
    self->writers[HOT] = tw_writer_for(self->live.world, Hot);
    self->writers[COOL] = tw_writer_for(self->live.world, Cool);
    self->writers[WIDE] = tw_writer_for(self->live.world, Wide);
    self->writers[KEPT] = tw_writer_for(self->live.world, Kept);
    self->writers[RARE] = tw_writer_for(self->live.world, Rare);
}

static bool has(const item *it, unsigned type) {
    return it->is_alive && it->mask >> type & 1;
}

static void check_item(const run *self, const view *seen, const item *it) {
    for (unsigned t = 0; t < VALUED; t++) {
        const tw_type *type = self->types[t];
        const int32_t *number = tw_i_read(&seen->readers[t], it->entity, type->key, type->size);
        assert_true(has(it, t) ? number && *number == it->numbers[t] : !number);
        assert_ptr_equal(number, tw_get_key(seen->world, it->entity, type->key));
    }
    assert_null(tw_reader_get(&seen->readers[HOT], twi_next_generation(it->entity), Hot));
}

static void check_all(const run *self, const view *seen) {
    assert_ok(twi_validate(seen->world));
    assert_int_equal(tw_entity_count(seen->world), seen->expected.count);
    for (size_t id = 1; id <= seen->expected.last_id; id++) {
        check_item(self, seen, &seen->expected.by_id[id]);
    }
}

static item *some_item(run *self) {
    return &self->live.expected.by_id[below(self, self->live.expected.last_id + 1)];
}

static void spawn(run *self, unsigned mask) {
    model *m = &self->live.expected;
    Wide data = {.number = (int32_t)below(self, 1000)};
    bool has_defaults = below(self, 8) == 0;
    tw_value values[TYPES];
    size_t count = 0;
    for (unsigned t = 0; t < TYPES; t++) {
        if (mask >> t & 1) {
            values[count++] =
                (tw_value){self->types[t]->key, self->types[t], has_defaults ? NULL : &data};
        }
    }
    tw_entity entity;
    assert_ok(tw_spawn_values(self->live.world, &entity, values, count));
    assert_in_range(tw_entity_id(entity), 1, MOST);
    item *it = &m->by_id[tw_entity_id(entity)];
    assert_false(it->is_alive);
    *it = (item){entity, true, mask, {0}};
    for (unsigned t = 0; t < VALUED && !has_defaults; t++) {
        it->numbers[t] = data.number;
    }
    m->count++;
    m->last_id = twi_max(m->last_id, tw_entity_id(entity));
}

/* Mostly of two kinds in turn, which outgrow their chunks, and otherwise each of its own. */
static void spawn_some(run *self) {
    bool is_varied = below(self, 4) == 0;
    bool is_deferred = below(self, 4) == 0;
    tw_iter iter;
    if (is_deferred) {
        assert_ok(tw_iter_open(&iter, self->live.world, NULL));
    }
    for (size_t n = below(self, is_varied ? 60 : 400); n > 0 && self->live.expected.count < MOST;
         n--) {
        unsigned usual = n % 4 ? 1u << HOT : 1u << HOT | 1u << COOL;
        spawn(self, (is_varied ? below(self, 1u << TYPES) : usual) & self->allowed);
    }
    if (is_deferred) {
        assert_ok(tw_iter_close(&iter));
    }
}

static void despawn_some(run *self) {
    for (size_t n = below(self, 200); n > 0; n--) {
        item *it = some_item(self);
        assert_int_equal(tw_despawn(self->live.world, it->entity),
                         it->is_alive ? TW_OK : TW_NOT_FOUND);
        self->live.expected.count -= it->is_alive;
        it->is_alive = false;
    }
}

static void toggle_one(run *self) {
    item *it = some_item(self);
    unsigned t = below(self, TYPES);
    tw_value value = {self->types[t]->key, self->types[t], NULL};
    if (!it->is_alive || !(self->allowed >> t & 1)) {
        return;
    }
    assert_ok(has(it, t) ? tw_remove_key(self->live.world, it->entity, value.key)
                         : tw_add_values(self->live.world, it->entity, &value, 1));
    it->mask ^= 1u << t;
    if (t < VALUED) {
        it->numbers[t] = 0;
    }
}

/* Archetypes swap their numbers and their columns. */
static void toggle_on_all(run *self) {
    unsigned t = VALUED + below(self, TAGS);
    bool adds = below(self, 3) == 0;
    tw_value value = {self->types[t]->key, self->types[t], NULL};
    assert_ok(adds ? tw_add_all_values(self->live.world, NULL, &value, 1)
                   : tw_remove_all_key(self->live.world, NULL, value.key));
    for (item *it = self->live.expected.by_id; it <= &self->live.expected.by_id[MOST]; it++) {
        it->mask = adds ? it->mask | 1u << t : it->mask & ~(1u << t);
    }
}

static void write_one(run *self, unsigned t, bool is_refused) {
    item *it = some_item(self);
    const tw_type *type = self->types[t];
    int32_t *number = below(self, 2)
                          ? tw_i_write(&self->writers[t], it->entity, type->key, type->size)
                          : tw_get_mut_key(self->live.world, it->entity, type->key);
    assert_int_equal(number != NULL, has(it, t) && !is_refused);
    if (number) {
        *number = it->numbers[t] = (int32_t)below(self, 1000);
    }
}

static void write_some(run *self) {
    for (size_t n = below(self, 100); n > 0; n--) {
        write_one(self, below(self, VALUED), false);
    }
}

/* Adds 1 to each Hot, in the order that tw_list_entities gives, and now and then writes elsewhere.
 */
static void loop_once(run *self) {
    static tw_entity order[MOST];
    tw_query query = TW_QUERY((write, Hot, hot), (optional, Cool, cool));
    size_t count;
    assert_ok(tw_list_entities(self->live.world, &query, order, MOST, &count));
    bool meddles = below(self, 3) == 0;
    size_t seen = 0;
    tw_iter iter;
    assert_ok(tw_iter_open(&iter, self->live.world, &query));
    self->planned_loops += twi_cursor_of(&iter)->step != NULL;
    while (tw_iter_next(&iter)) {
        Hot *hot = iter.chunk.columns[0];
        const Cool *cool = iter.chunk.columns[1];
        size_t row;
        tw_archetype_of(self->live.world, iter.chunk.entities[0], &row);
        assert_int_equal(iter.chunk.first_row, row);
        for (size_t i = 0; i < iter.chunk.count; i++) {
            item *it = &self->live.expected.by_id[tw_entity_id(iter.chunk.entities[i])];
            assert_true(seen < count && iter.chunk.entities[i] == order[seen++]);
            assert_true(has(it, COOL) ? cool && cool[i].number == it->numbers[COOL] : !cool);
            assert_int_equal(++hot[i].number, ++it->numbers[HOT]);
        }
        if (meddles) {
            unsigned t = below(self, VALUED);
            write_one(self, t, t == COOL);
        }
    }
    assert_ok(tw_iter_close(&iter));
    assert_int_equal(seen, count);
}

TW_PROCESSOR(warm, (write, Cool, cool)) {
    for (size_t i = 0; i < count; i++) {
        cool[i].number++;
    }
}

static void step(run *self) {
    assert_ok(tw_step(self->live.world));
    for (item *it = self->live.expected.by_id; it <= &self->live.expected.by_id[MOST]; it++) {
        it->numbers[COOL]++;
    }
}

static tw_status change_and_fail(tw_world *world TW_I_UNUSED, void *self) {
    spawn_some(self);
    write_some(self);
    toggle_on_all(self);
    return tw_fail(TW_FAILED, "as planned");
}

static void roll_back(run *self) {
    static model before;
    before = self->live.expected;
    assert_fails(tw_atomically(self->live.world, change_and_fail, self), TW_FAILED, "as planned");
    self->live.expected = before;
}

static void take_snapshot(run *self, view *snapshot) {
    if (snapshot->world) {
        check_all(self, snapshot);
        tw_destroy(&snapshot->world);
    }
    assert_ok(tw_snapshot(self->live.world, &snapshot->world));
    snapshot->expected = self->live.expected;
    open_readers(snapshot);
}

static void return_to(run *self, const view *snapshot) {
    tw_bytes bytes = {0};
    unsigned route = below(self, 4);
    if (route == 0) {
        tw_destroy(&self->live.world);
        assert_ok(tw_fork(snapshot->world, NULL, &self->live.world));
        open_accessors(self);
    } else if (route == 1) {
        assert_ok(tw_save(snapshot->world, &bytes));
        assert_ok(tw_load(self->live.world, bytes.data, bytes.size));
    } else {
        assert_ok(tw_restore(self->live.world, snapshot->world));
    }
    tw_bytes_free(&bytes);
    self->live.expected = snapshot->expected;
}

/* A write that left a block's old hash in place would make these differ. */
static void check_hash(const tw_world *world) {
    tw_bytes bytes = {0};
    tw_world *loaded;
    assert_ok(tw_create(NULL, &loaded));
    assert_ok(tw_save(world, &bytes));
    assert_ok(tw_load(loaded, bytes.data, bytes.size));
    assert_int_equal(tw_hash(loaded), tw_hash(world));
    tw_bytes_free(&bytes);
    tw_destroy(&loaded);
}

static void operate(run *self) {
    view *snapshot = &self->snapshots[below(self, SNAPSHOTS)];
    unsigned choice = below(self, 100);
    if (choice < 20) {
        spawn_some(self);
    } else if (choice < 28) {
        despawn_some(self);
    } else if (choice < 38) {
        toggle_one(self);
    } else if (choice < 54) {
        write_some(self);
    } else if (choice < 80) {
        for (size_t n = below(self, 3) + 1; n > 0; n--) {
            loop_once(self);
        }
    } else if (choice < 83) {
        toggle_on_all(self);
    } else if (choice < 86) {
        step(self);
    } else if (choice < 88) {
        roll_back(self);
    } else if (choice < 90) {
        assert_ok(tw_trim(self->live.world));
    } else if (choice < 93) {
        check_hash(self->live.world);
    } else if (choice < 97) {
        take_snapshot(self, snapshot);
    } else if (snapshot->world) {
        return_to(self, snapshot);
    }
    assert_true(twi_is_cache_right(self->live.world));
    for (size_t i = 0; i < 20; i++) {
        check_item(self, &self->live, some_item(self));
    }
}

static void start(run *self, uint64_t seed) {
    const tw_type *const valued[] = {TW_TYPE(Hot), TW_TYPE(Cool), TW_TYPE(Wide), TW_TYPE(Kept),
                                     TW_TYPE(Rare)};
    memset(self, 0, sizeof *self);
    self->rng = tw_rng_for(seed, 0);
    self->allowed = seed % 2 ? ~0u : ~(1u << KEPT); /* a stable type rules moulds out */
    assert_ok(tw_create(NULL, &self->live.world));
    open_accessors(self);
    for (unsigned t = 0; t < TYPES; t++) {
        char name[16];
        snprintf(name, sizeof name, "Tag%u", t);
        assert_ok(tw_define(self->live.world, t < VALUED ? valued[t] : &(tw_type){.name = name},
                            &self->types[t]));
    }
    assert_ok(tw_add_processor(self->live.world, warm, 1));
}

TEST(accessors_plans_and_moulds_agree_with_the_model) {
    static run self;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        start(&self, seed);
        size_t most_archetypes = 0;
        for (size_t i = 0; i < 500; i++) {
            operate(&self);
            most_archetypes =
                twi_max(most_archetypes, twi_archetype_count(&self.live.world->state));
        }
        assert_in_range(self.planned_loops, 30, SIZE_MAX);
        assert_in_range(most_archetypes, TWI_ARCHETYPES_IN_PAGE, SIZE_MAX);
        check_all(&self, &self.live);
        check_hash(self.live.world);
        tw_destroy(&self.live.world);
        for (view *snapshot = self.snapshots; snapshot < self.snapshots + SNAPSHOTS; snapshot++) {
            check_all(&self, snapshot);
            tw_destroy(&snapshot->world);
        }
    }
}

/* The spawns in bulk fill the first chunk again with no new block, and leave the mould as it is. */
TEST(a_mould_does_not_outlive_its_chunk) {
    static tw_entity entities[TW_CHUNK_ROWS + 10];
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    for (int round = 0; round < 3; round++) {
        assert_ok(tw_spawn_copies(world, TW_CHUNK_ROWS, entities, TW_I_VALUES(TW_DEFAULT(Hot))));
        for (size_t i = TW_CHUNK_ROWS; i < TWI_LENGTH(entities); i++) {
            for (int n = 0; n < 20; n++) {
                assert_ok(tw_spawn(world, &entities[i], TW_NEW(Hot, n)));
                assert_ok(twi_validate(world));
                assert_ok(n < 19 ? tw_despawn(world, entities[i]) : TW_OK);
            }
        }
        for (size_t i = TWI_LENGTH(entities); i-- > 0;) {
            assert_ok(tw_despawn(world, entities[i]));
        }
    }
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accessors_plans_and_moulds_agree_with_the_model),
        cmocka_unit_test(a_mould_does_not_outlive_its_chunk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
