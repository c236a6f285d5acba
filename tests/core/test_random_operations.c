/* Random operations on real worlds and on a model that does everything the slow, obvious way. */
#include <stdio.h>
#include <stdlib.h>

#include "ecs/validate.h"
#include "ecs/world.h"
#include "support/check.h"

/* Named so that their order by name is that of their bits. */
TW_COMPONENT(A, (int32_t, number));
TW_COMPONENT(B, (uint8_t, before_padding), (int64_t, number));
TW_COMPONENT(C, (tw_text, number));
TW_STABLE_COMPONENT(D, (int16_t, number));
TW_TAG(E);
TW_SPARSE_COMPONENT(F, (int32_t, number));
TW_SPARSE_COMPONENT(G, (tw_text, number));
TW_SPARSE_TAG(H);

enum { TYPES = 8, FIRST_SPARSE = 5, SHAPES = 1 << FIRST_SPARSE, MASKS = 1 << TYPES };
enum { MOST = 900, WORLDS = 4, HISTORY = 3 };

static const tw_type *const types[TYPES] = {TW_TYPE(A), TW_TYPE(B), TW_TYPE(C), TW_TYPE(D),
                                            TW_TYPE(E), TW_TYPE(F), TW_TYPE(G), TW_TYPE(H)};

typedef struct row {
    tw_entity entity;
    unsigned mask;
    int numbers[TYPES];
} row;

typedef struct set {
    tw_entity members[MOST];
    size_t count;
} set;

/* Rows of one shape are in the order of their archetype. */
typedef struct model {
    row rows[MOST];
    size_t count;
    set sets[TYPES - FIRST_SPARSE];
    tw_entity free[MOST];
    size_t free_count;
    tw_entity issued;
    int64_t tick;
} model;

typedef struct pair {
    tw_world *world;
    model now;
    model past[HISTORY + 1]; /* by tick */
} pair;

typedef struct run {
    tw_rng rng;
    tw_world_options options;
    uint32_t last_generation;
    unsigned type_count; /* in use, so that some runs have no sparse type */
    pair pairs[WORLDS];
} run;

static unsigned below(run *self, size_t bound) {
    return tw_random_below(&self->rng, (uint32_t)bound);
}

static int compare_masks(const void *a, const void *b) {
    unsigned first = *(const unsigned *)a;
    unsigned second = *(const unsigned *)b;
    while (first && second && (first & -first) == (second & -second)) {
        first &= first - 1;
        second &= second - 1;
    }
    return twi_order(first & -first, second & -second);
}

static unsigned shape_of(unsigned mask) {
    return mask % SHAPES;
}

static row *model_find(const model *m, tw_entity entity) {
    for (size_t i = 0; i < m->count; i++) {
        if (m->rows[i].entity == entity) {
            return (row *)&m->rows[i];
        }
    }
    return NULL;
}

/* A query, as masks. No type is in two of them. */
typedef struct wanted {
    unsigned with;
    unsigned without;
    unsigned any;
    unsigned optional;
    bool exact;
} wanted;

static bool is_wanted(const wanted *w, unsigned mask) {
    return (mask & w->with) == w->with && !(mask & w->without) && (!w->any || mask & w->any) &&
           !(w->exact && mask & ~(w->with | w->any | w->optional));
}

/* The smallest set that the query requires, or NULL. */
static const set *model_leader(const model *m, const wanted *w) {
    const set *leader = NULL;
    for (size_t t = FIRST_SPARSE; t < TYPES; t++) {
        const set *next = &m->sets[t - FIRST_SPARSE];
        leader = w->with >> t & 1 && (!leader || next->count < leader->count) ? next : leader;
    }
    return leader;
}

/* The matching rows, in the order that a query would give them. */
static size_t model_list(const model *m, const wanted *w, row *rows) {
    const set *leader = model_leader(m, w);
    size_t count = 0;
    for (size_t i = 0; leader && i < leader->count; i++) {
        rows[count] = *model_find(m, leader->members[i]);
        count += is_wanted(w, rows[count].mask);
    }
    unsigned shapes[SHAPES];
    for (unsigned i = 0; i < SHAPES; i++) {
        shapes[i] = i;
    }
    qsort(shapes, SHAPES, sizeof *shapes, compare_masks);
    for (size_t k = 0; !leader && k < SHAPES; k++) {
        for (size_t i = 0; i < m->count; i++) {
            if (shape_of(m->rows[i].mask) == shapes[k] && is_wanted(w, m->rows[i].mask)) {
                rows[count++] = m->rows[i];
            }
        }
    }
    return count;
}

/* For an entity whose types go from one mask to another. */
static void model_update_sets(model *m, tw_entity entity, unsigned before, unsigned after) {
    for (size_t t = FIRST_SPARSE; t < TYPES; t++) {
        set *changed = &m->sets[t - FIRST_SPARSE];
        if ((after & ~before) >> t & 1) {
            changed->members[changed->count++] = entity;
        }
        for (size_t i = 0; (before & ~after) >> t & 1 && i < changed->count; i++) {
            if (changed->members[i] == entity) {
                changed->members[i] = changed->members[--changed->count];
            }
        }
    }
}

static row model_take(model *m, row *hole) {
    row taken = *hole;
    size_t last = m->count - 1;
    while (shape_of(m->rows[last].mask) != shape_of(taken.mask)) {
        last--;
    }
    *hole = m->rows[last];
    memmove(&m->rows[last], &m->rows[last + 1], (--m->count - last) * sizeof(row));
    return taken;
}

static tw_entity model_issue(model *m) {
    return m->free_count > 0 ? m->free[--m->free_count] : ++m->issued;
}

static void model_despawn(const run *self, model *m, tw_entity entity) {
    if (model_find(m, entity)) {
        model_update_sets(m, entity, model_take(m, model_find(m, entity)).mask, 0);
        if (tw_entity_generation(entity) < self->last_generation) {
            m->free[m->free_count++] = entity + ((tw_entity)1 << 31);
        }
    }
}

/* Gives the entity the types of `added`, all holding `number`, and takes `removed` away. */
static void model_change(model *m, tw_entity entity, unsigned added, int number, unsigned removed) {
    row *found = model_find(m, entity);
    if (!found) {
        return;
    }
    for (size_t t = 0; t < TYPES; t++) {
        found->numbers[t] = added >> t & 1 ? number : found->numbers[t];
    }
    unsigned mask = (found->mask | added) & ~removed;
    model_update_sets(m, entity, found->mask, mask);
    if (shape_of(mask) == shape_of(found->mask)) {
        found->mask = mask;
    } else {
        row moved = model_take(m, found);
        moved.mask = mask;
        m->rows[m->count++] = moved;
    }
}

static void model_spawn(model *m, tw_entity entity, unsigned mask, int number) {
    m->rows[m->count++] = (row){entity, mask, {number, number, number, number, 0, number, number}};
    model_update_sets(m, entity, 0, mask);
}

typedef struct values {
    A a;
    B b;
    C c;
    D d;
    F f;
    G g;
    tw_value list[TYPES];
    size_t count;
} values;

static void make_values(const tw_world *world, values *v, unsigned mask, int number) {
    memset(v, number, sizeof *v); /* so that padding differs */
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    v->a.number = number;
    v->b.before_padding = 1;
    v->b.number = number;
    v->d.number = (int16_t)number;
    assert_ok(tw_make_text(world, text, &v->c.number));
    v->f.number = number;
    v->g.number = v->c.number;
    tw_value all[] = {TW_DEFAULT(H),      TW_VALUE(G, &v->g), TW_VALUE(F, &v->f),
                      TW_DEFAULT(E),      TW_VALUE(D, &v->d), TW_VALUE(C, &v->c),
                      TW_VALUE(B, &v->b), TW_VALUE(A, &v->a)};
    v->count = 0;
    for (size_t t = 0; t < TYPES; t++) {
        if (mask >> (TYPES - 1 - t) & 1) {
            v->list[v->count++] = all[t];
        }
    }
}

static tw_query make_query(const wanted *w, tw_access access) {
    tw_query query = {.exact = w->exact};
    for (size_t t = 0; t < TYPES; t++) {
        if (w->without >> t & 1) {
            assert_ok(tw_query_add(&query, types[t], TW_NONE, TW_FILTER));
        } else if ((w->with | w->any | w->optional) >> t & 1) {
            tw_match match = w->with >> t & 1 ? TW_ALL : w->any >> t & 1 ? TW_ANY : TW_OPTIONAL;
            assert_ok(tw_query_add(&query, types[t], match, access));
        }
    }
    return query;
}

static long number_in(const tw_text *text) {
    return strtol(tw_text_string(text), NULL, 10);
}

static void assert_agrees(const tw_world *world, const model *m) {
    static row rows[MOST];
    assert_ok(twi_validate(world));
    size_t count = model_list(m, &(wanted){0}, rows);
    assert_int_equal(tw_entity_count(world), count);
    assert_int_equal(tw_tick(world), m->tick);
    const row *next = rows;
    TW_EACH(world, entity, (optional, A, a), (optional, B, b), (optional, C, c), (optional, D, d),
            (optional, F, f), (optional, G, g)) {
        unsigned mask = (a ? 1 : 0) | (b ? 2 : 0) | (c ? 4 : 0) | (d ? 8 : 0) |
                        (tw_has(world, entity, E) ? 16 : 0) | (f ? 32 : 0) | (g ? 64 : 0) |
                        (tw_has(world, entity, H) ? 128 : 0);
        assert_int_equal(entity, next->entity);
        assert_int_equal(mask, next->mask);
        assert_true(!a || (a->number == next->numbers[0] && a == tw_get(world, entity, A)));
        assert_true(!b || b->number == next->numbers[1]);
        assert_true(!c || number_in(&c->number) == next->numbers[2]);
        assert_true(!d || (d->number == next->numbers[3] &&
                           tw_entity_at(world, tw_local_index(world, entity)) == entity));
        assert_true(!f || (f->number == next->numbers[5] && f == tw_get(world, entity, F)));
        assert_true(!g || number_in(&g->number) == next->numbers[6]);
        next++;
    }
    assert_ptr_equal(next, rows + count);
}

static unsigned any_mask(run *self) {
    return below(self, 1u << self->type_count);
}

static unsigned thin_mask(run *self) {
    unsigned mask = any_mask(self);
    return mask & any_mask(self);
}

/* Mostly one of a few shapes, so that archetypes grow past a chunk. */
static unsigned some_mask(run *self) {
    unsigned mask = below(self, 3) ? 3u << below(self, 2) : any_mask(self);
    return mask | (thin_mask(self) & ~(SHAPES - 1u));
}

static wanted some_query(run *self) {
    wanted w = {.exact = below(self, 10) == 0};
    unsigned *masks[] = {&w.with, &w.without, &w.any, &w.optional, &w.optional};
    for (size_t t = 0, end = below(self, 10) ? self->type_count : 0; t < end; t++) {
        if (below(self, 2)) {
            *masks[below(self, TWI_LENGTH(masks))] |= 1u << t;
        }
    }
    return w;
}

static tw_entity some_entity(run *self, const model *m) {
    return m->count > 0 && below(self, 20)
               ? m->rows[below(self, m->count)].entity
               : below(self, m->issued + 2) | (tw_entity)below(self, 2) << 31;
}

static void spawn_some(run *self, pair *p) {
    size_t count = twi_min(below(self, 4) ? 1 : below(self, 200), MOST - p->now.count);
    unsigned mask = some_mask(self);
    int number = (int)below(self, 1000);
    values v;
    make_values(p->world, &v, mask, number);
    tw_entity entities[200];
    assert_ok(count == 1 ? tw_spawn_values(p->world, entities, v.list, v.count)
                         : tw_spawn_copies(p->world, count, entities, v.list, v.count));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(entities[i], model_issue(&p->now));
        model_spawn(&p->now, entities[i], mask, number);
    }
}

static void change_one(run *self, pair *p) {
    tw_entity entity = some_entity(self, &p->now);
    const row *found = model_find(&p->now, entity);
    tw_status expected = found ? TW_OK : TW_NOT_FOUND;
    unsigned mask = below(self, 2) ? any_mask(self) : 1u << below(self, self->type_count);
    unsigned type = below(self, self->type_count);
    int number = (int)below(self, 1000);
    values v;
    make_values(p->world, &v, mask, number);
    switch (below(self, 5)) {
    case 0:
        assert_int_equal(tw_despawn(p->world, entity), expected);
        model_despawn(self, &p->now, entity);
        break;
    case 1:
        assert_int_equal(tw_add_values(p->world, entity, v.list, v.count), expected);
        model_change(&p->now, entity, mask, number, 0);
        break;
    case 2:
        assert_int_equal(tw_remove_key(p->world, entity, tw_type_key(types[type])), expected);
        model_change(&p->now, entity, 0, 0, 1u << type);
        break;
    case 3:
        expected = found && (found->mask & mask) == mask ? TW_OK : TW_NOT_FOUND;
        assert_int_equal(tw_set_values(p->world, entity, v.list, v.count), expected);
        model_change(&p->now, entity, expected == TW_OK ? mask : 0, number, 0);
        break;
    default:
        if (found && found->mask & 1) {
            tw_get_mut(p->world, entity, A)->number = number;
            model_change(&p->now, entity, 1, number, 0);
        }
        if (found && found->mask & 32) {
            tw_get_mut(p->world, entity, F)->number = number;
            model_change(&p->now, entity, 32, number, 0);
        }
    }
}

static void change_matches(run *self, pair *p) {
    static row rows[MOST];
    wanted w = some_query(self);
    tw_query query = make_query(&w, TW_FILTER);
    size_t count = model_list(&p->now, &w, rows);
    unsigned type = below(self, self->type_count);
    unsigned kind = below(self, 10);
    int number = (int)below(self, 1000);
    values v;
    make_values(p->world, &v, 1u << type, number);
    assert_ok(kind == 0   ? tw_despawn_all(p->world, &query)
              : kind <= 3 ? tw_add_all_values(p->world, &query, v.list, 1)
              : kind <= 5 ? tw_set_all_values(p->world, &query, v.list, 1)
                          : tw_remove_all_key(p->world, &query, v.list[0].key));
    for (size_t i = 0; i < count; i++) {
        if (kind == 0) {
            model_despawn(self, &p->now, rows[count - 1 - i].entity);
        } else {
            unsigned added = kind <= 3 ? 1u << type : kind <= 5 ? rows[i].mask & 1u << type : 0;
            model_change(&p->now, rows[i].entity, added, number, kind > 5 ? 1u << type : 0);
        }
    }
}

/* Adds one to each number that a chunk has, apart from the texts. */
static void count_up(const tw_query *query, const tw_chunk *chunk) {
    for (size_t t = 0; t < query->term_count; t++) {
        const tw_type *type = query->terms[t].type;
        for (size_t i = 0; chunk->columns[t] && i < chunk->count; i++) {
            if (type == TW_TYPE(A) || type == TW_TYPE(F)) {
                ((int32_t *)chunk->columns[t])[i]++;
            } else if (type == TW_TYPE(B)) {
                ((B *)chunk->columns[t])[i].number++;
            } else if (type == TW_TYPE(D)) {
                ((D *)chunk->columns[t])[i].number++;
            }
        }
    }
}

static void model_count_up(model *m, const wanted *w, tw_entity entity) {
    for (size_t t = 0; t < TYPES; t++) {
        bool is_counted = t == 0 || t == 1 || t == 3 || t == 5;
        model_find(m, entity)->numbers[t] +=
            is_counted && (w->with | w->any | w->optional) >> t & 1;
    }
}

static void iterate(run *self, pair *p) {
    static row rows[MOST];
    wanted w = some_query(self);
    tw_query query = make_query(&w, TW_WRITE);
    size_t count = model_list(&p->now, &w, rows);
    size_t seen;
    assert_ok(tw_count(p->world, &query, &seen));
    assert_int_equal(seen, count);
    seen = 0;
    tw_iter iter;
    assert_ok(tw_iter_open(&iter, p->world, &query));
    while (tw_iter_next(&iter)) {
        count_up(&query, &iter.chunk);
        for (size_t i = 0; i < iter.chunk.count; i++, seen++) {
            assert_int_equal(iter.chunk.entities[i], rows[seen].entity);
            model_count_up(&p->now, &w, rows[seen].entity);
        }
    }
    assert_ok(tw_iter_close(&iter));
    assert_int_equal(seen, count);
}

/* The order in which its spawns get their handles shows the order of its deferred changes. */
static void count_up_and_spawn(const tw_chunk *chunk) {
    count_up(chunk->user, chunk);
    for (size_t i = 0; i < chunk->count; i++) {
        if (tw_entity_id(chunk->entities[i]) % 16 == 0) {
            tw_buffer_spawn(tw_later(chunk, i), NULL,
                            TW_NEW(A, (int32_t)tw_entity_id(chunk->entities[i])));
        }
    }
}

static void process(run *self, pair *p) {
    static row rows[MOST];
    wanted w = some_query(self);
    tw_query query = make_query(&w, TW_WRITE);
    size_t count = model_list(&p->now, &w, rows);
    assert_ok(tw_apply_processor(
        p->world, &(tw_processor){
                      .name = "count", .run = count_up_and_spawn, .user = &query, .query = query}));
    for (size_t i = 0; i < count; i++) {
        model_count_up(&p->now, &w, rows[i].entity);
        if (tw_entity_id(rows[i].entity) % 16 == 0) {
            model_spawn(&p->now, model_issue(&p->now), 1, (int)tw_entity_id(rows[i].entity));
        }
    }
}

/* The model issues all handles before it makes any change, as a world does. */
static void change_in_a_loop(run *self, pair *p) {
    struct {
        unsigned kind;
        tw_entity entity;
    } made[MOST];
    size_t count = 0;
    size_t room = MOST - p->now.count;
    TW_EACH(p->world, entity, (write, A, a)) {
        model_find(&p->now, entity)->numbers[0] = ++a->number;
        unsigned kind = made[count].kind = below(self, 40);
        made[count].entity = p->now.rows[below(self, p->now.count)].entity;
        if (kind == 0 && room > 0) {
            room--;
            assert_ok(tw_spawn(p->world, &made[count].entity, TW_NEW(A, 5)));
            assert_int_equal(made[count++].entity, model_issue(&p->now));
        } else if (kind == 1) {
            assert_ok(tw_despawn(p->world, made[count++].entity));
        } else if (kind == 2) {
            assert_ok(tw_add(p->world, made[count++].entity, TW_NEW(D, 6)));
        } else if (kind == 3 && self->type_count == TYPES) {
            assert_ok(tw_add(p->world, made[count++].entity, TW_NEW(F, 6)));
        } else if (kind == 4) {
            assert_ok(tw_remove(p->world, made[count++].entity, F));
        }
    }
    assert_ok(tw_loop_status());
    for (size_t i = 0; i < count; i++) {
        if (made[i].kind == 0) {
            model_spawn(&p->now, made[i].entity, 1, 5);
        } else if (made[i].kind == 1) {
            model_despawn(self, &p->now, made[i].entity);
        } else if (made[i].kind == 4) {
            model_change(&p->now, made[i].entity, 0, 0, 32);
        } else {
            model_change(&p->now, made[i].entity, made[i].kind == 2 ? 8 : 32, 6, 0);
        }
    }
}

static void step_or_rewind(run *self, pair *p) {
    int64_t first;
    int64_t last;
    bool has_past = tw_history_range(p->world, &first, &last);
    if (has_past && below(self, 3) == 0) {
        int64_t tick = first + below(self, (size_t)(last - first + 1));
        assert_ok(tw_rewind(p->world, tick, NULL, NULL));
        p->now = p->past[(tick + 1) % (HISTORY + 1)];
        return;
    }
    if (!has_past) {
        p->past[p->now.tick % (HISTORY + 1)] = p->now;
    }
    assert_ok(tw_step(p->world));
    p->now.tick++;
    p->past[p->now.tick % (HISTORY + 1)] = p->now;
}

static tw_world *new_world(const run *self) {
    tw_world *world;
    assert_ok(tw_create(&self->options, &world));
    world->family->last_generation = self->last_generation;
    world->family->always_spread = true;
    world->family->signature_mask = self->options.seed % 3 == 0 ? 0 : UINT64_MAX;
    return world;
}

/* Makes one pair the twin of another, by each route there is. */
static void copy_over(run *self, pair *to, pair *from) {
    tw_bytes bytes = {0};
    unsigned route = below(self, 4);
    if (route <= 1) {
        tw_destroy(&to->world);
    }
    if (route == 0) {
        assert_ok(tw_fork(from->world, &(tw_fork_options){.history = HISTORY}, &to->world));
        memcpy(to->past, from->past, sizeof to->past);
    } else if (route == 1) {
        to->world = new_world(self);
        assert_ok(tw_save(from->world, &bytes));
        assert_ok(tw_load(to->world, bytes.data, bytes.size));
    } else if (route == 2) {
        assert_ok(tw_save_delta(to->world, from->world, &bytes));
        assert_ok(tw_load(to->world, bytes.data, bytes.size));
    } else {
        assert_ok(tw_restore(to->world, from->world));
    }
    if (route >= 2) {
        assert_ok(tw_set_history(to->world, 0));
        assert_ok(tw_set_history(to->world, HISTORY));
    }
    tw_bytes_free(&bytes);
    to->now = from->now;
    tw_difference difference;
    assert_ok(tw_compare(to->world, from->world, &difference));
    assert_int_equal(difference.kind, TW_SAME);
    assert_int_equal(tw_hash(to->world), tw_hash(from->world));
}

static void operate(run *self) {
    pair *p = &self->pairs[below(self, WORLDS)];
    pair *other = &self->pairs[below(self, WORLDS)];
    unsigned choice = below(self, 100);
    if (choice < 20 &&
        (p->now.count + p->now.free_count < MOST - 200 || p->now.free_count >= 200)) {
        spawn_some(self, p);
    } else if (choice < 62) {
        change_one(self, p);
    } else if (choice < 66) {
        iterate(self, p);
    } else if (choice < 70 && p->now.count + p->now.free_count < MOST - 100) {
        process(self, p);
    } else if (choice < 77) {
        change_matches(self, p);
    } else if (choice < 81 && p->now.count + p->now.free_count < MOST - 100) {
        change_in_a_loop(self, p);
    } else if (choice < 90) {
        step_or_rewind(self, p);
    } else if (choice < 92) {
        assert_ok(tw_trim(p->world));
    } else if (p != other) {
        copy_over(self, p, other);
    }
    assert_agrees(p->world, &p->now);
    if (choice % 8 == 0) {
        assert_agrees(other->world, &other->now);
        tw_hash(other->world); /* leaves cached hashes behind, for a later write to spoil */
    }
}

TEST(worlds_agree_with_the_model) {
    static run self;
    for (uint64_t seed = 1; seed <= 6; seed++) {
        memset(&self, 0, sizeof self);
        self.rng = tw_rng_for(seed, 0);
        self.options = (tw_world_options){.seed = seed,
                                          .history = HISTORY,
                                          .chunk_bytes = seed % 2,
                                          .threads = seed == 3 ? 3 : 1};
        self.type_count = seed == 2 ? FIRST_SPARSE : TYPES;
        self.last_generation = seed > 4 ? 1 : TWI_LAST_GENERATION;
        for (size_t i = 0; i < WORLDS; i++) {
            self.pairs[i].world = new_world(&self);
        }
        for (size_t i = 0; i < 2000; i++) {
            operate(&self);
        }
        for (size_t i = 0; i < WORLDS; i++) {
            tw_destroy(&self.pairs[i].world);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(worlds_agree_with_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
