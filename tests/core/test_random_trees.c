/* Random changes to trees and events, on a real world and on a model that keeps plain lists. */
#include <stdlib.h>

#include "base/common.h"
#include "ecs/validate.h"
#include "support/check.h"

TW_COMPONENT(Node, (tw_entity, friend));
TW_SPARSE_TAG(Marked);
TW_COMPONENT(Note, (uint8_t, before_padding), (tw_entity, about));

enum { MOST = 200 };

typedef struct node {
    tw_entity entity;
    tw_entity parent;
    tw_entity friend;
    int attached; /* when; 0 for a child by tw_set_parent */
    bool is_disabled;
    bool is_prefab;
    bool is_marked;
} node;

typedef struct model {
    node nodes[MOST];
    size_t count;
    int clock;
    tw_entity notes[MOST]; /* this tick's, and then the waiting */
    size_t note_count;
    size_t waiting;
} model;

typedef struct run {
    tw_rng rng;
    tw_world *world;
    model now;
    tw_world *earlier;
    model then;
    tw_entity last_foreign;
} run;

static uint32_t below(run *self, size_t bound) {
    return tw_random_below(&self->rng, (uint32_t)bound);
}

static node *find(model *m, tw_entity entity) {
    for (size_t i = 0; i < m->count; i++) {
        if (m->nodes[i].entity == entity) {
            return &m->nodes[i];
        }
    }
    return NULL;
}

static int compare_siblings(const void *a, const void *b) {
    const node *first = a, *second = b;
    int order = first->parent ? first->attached - second->attached : 0;
    return order != 0 ? order : twi_order(first->entity, second->entity);
}

/* For a parent of 0, the roots. */
static size_t model_children(const model *m, tw_entity parent, node *children) {
    size_t count = 0;
    for (size_t i = 0; i < m->count; i++) {
        if (m->nodes[i].parent == parent) {
            children[count++] = m->nodes[i];
        }
    }
    qsort(children, count, sizeof *children, compare_siblings);
    return count;
}

static size_t model_tree(const model *m, node root, node *tree) {
    node *children = malloc(MOST * sizeof *children);
    size_t count = 1;
    tree[0] = root;
    for (size_t i = 0, end = model_children(m, root.entity, children); i < end; i++) {
        count += model_tree(m, children[i], tree + count);
    }
    free(children);
    return count;
}

static size_t place_in(const node *tree, size_t count, tw_entity entity) {
    size_t at = 0;
    while (at < count && tree[at].entity != entity) {
        at++;
    }
    return at;
}

static void assert_lists_parents_first(const tw_world *world, model *m, bool wants_marked) {
    tw_query query = TW_QUERY((with, Node), (with, Marked));
    query.term_count = wants_marked ? 2 : 1;
    tw_entity entities[MOST], parents[MOST], matches[MOST];
    node roots[MOST], tree[MOST];
    size_t count, match_count, at = 0;
    assert_ok(tw_list_parents_first(world, &query, entities, parents, MOST, &count));
    assert_ok(tw_list_entities(world, &query, matches, MOST, &match_count));
    assert_int_equal(count, match_count);
    for (size_t i = 0; i < count; i++) {
        const node *match = find(m, matches[i]);
        assert_false(match->is_disabled || match->is_prefab);
        if (!match->parent && model_children(m, match->entity, tree) == 0) {
            assert_true(entities[at] == match->entity && parents[at++] == 0);
        }
    }
    for (size_t r = 0, root_count = model_children(m, 0, roots); r < root_count; r++) {
        for (size_t i = 0, size = model_tree(m, roots[r], tree); size > 1 && i < size; i++) {
            if (!tree[i].is_disabled && !tree[i].is_prefab &&
                (tree[i].is_marked || !wants_marked)) {
                assert_true(entities[at] == tree[i].entity && parents[at++] == tree[i].parent);
            }
        }
    }
    assert_int_equal(at, count);
}

static void assert_agrees(const tw_world *world, model *m, bool wants_marked) {
    assert_ok(twi_validate(world));
    size_t count = m->count;
    for (const node *each = m->nodes; each != m->nodes + m->count; each++) {
        count += each->parent != 0;
        assert_int_equal(tw_parent(world, each->entity), each->parent);
        assert_int_equal(tw_get(world, each->entity, Node)->friend, each->friend);
        assert_int_equal(tw_has(world, each->entity, TwDisabled), each->is_disabled);
        assert_int_equal(tw_has(world, each->entity, TwPrefab), each->is_prefab);
    }
    assert_int_equal(tw_entity_count(world), count);
    assert_lists_parents_first(world, m, wants_marked);
    const Note *notes = tw_events(world, Note, &count);
    assert_int_equal(count, m->note_count - m->waiting);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(notes[i].about, m->notes[i]);
    }
}

static void spawn_one(run *self) {
    model *m = &self->now;
    node made = {.friend = m->count > 0 ? m->nodes[below(self, m->count)].entity : 0,
                 .is_prefab = below(self, 20) == 0,
                 .is_marked = below(self, 2)};
    Node value = {made.friend};
    tw_value values[3] = {TW_VALUE(Node, &value)};
    size_t count = 1;
    if (made.is_prefab) {
        values[count++] = TW_DEFAULT(TwPrefab);
    }
    if (made.is_marked) {
        values[count++] = TW_DEFAULT(Marked);
    }
    if (below(self, 6) == 0) {
        made.entity = ++self->last_foreign;
        assert_ok(tw_adopt(self->world, made.entity, values, count));
    } else {
        assert_ok(tw_spawn_values(self->world, &made.entity, values, count));
    }
    m->nodes[m->count++] = made;
}

static void move_tree(run *self, const node *tree, size_t size) {
    model *m = &self->now;
    node *child = find(m, tree->entity);
    const node *parent = &m->nodes[below(self, below(self, 2) ? m->count : twi_min(m->count, 2))];
    bool attaches = below(self, 4) > 0;
    tw_status status =
        (attaches ? tw_attach_to : tw_set_parent)(self->world, child->entity, parent->entity);
    assert_int_equal(status, place_in(tree, size, parent->entity) < size ? TW_INVALID : TW_OK);
    if (status != TW_OK || (!attaches && child->parent == parent->entity)) {
        return;
    }
    child->parent = parent->entity;
    child->attached = attaches ? ++m->clock : 0;
    for (size_t i = 0; attaches && i < size; i++) {
        find(m, tree[i].entity)->is_prefab |= parent->is_prefab;
    }
}

static void copy_tree(run *self, const node *tree, size_t size) {
    model *m = &self->now;
    bool instantiates = below(self, 2);
    tw_entity copies[MOST];
    size_t count;
    assert_ok((instantiates ? tw_instantiate : tw_clone_tree)(self->world, tree->entity, copies,
                                                              NULL, 0));
    assert_ok(tw_list_tree(self->world, copies[0], copies, NULL, MOST, &count));
    assert_int_equal(count, size);
    for (size_t i = 0; i < size; i++) {
        node copy = tree[i];
        size_t friend = place_in(tree, size, copy.friend);
        copy.entity = copies[i];
        copy.parent = i > 0 ? copies[place_in(tree, size, copy.parent)] : 0;
        copy.friend = friend < size ? copies[friend] : copy.friend;
        copy.attached = ++m->clock;
        copy.is_prefab &= !instantiates;
        m->nodes[m->count++] = copy;
    }
}

/* Moves a child to the front, by writing its link's order. */
static void put_first(run *self, node *child) {
    tw_entity link = 0;
    tw_links_from(self->world, child->entity, TW_KEY(TwAttached), &link, 1);
    if (link) {
        tw_get_mut(self->world, link, TwAttached)->order = 0;
        child->attached = 0;
    }
}

static void change_tree(run *self) {
    model *m = &self->now;
    node tree[MOST], children[MOST];
    tw_entity found[MOST];
    size_t size = model_tree(m, m->nodes[below(self, m->count)], tree);
    size_t count = model_children(m, tree->entity, children);
    assert_int_equal(tw_children(self->world, tree->entity, found, MOST), count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(found[i], children[i].entity);
    }
    uint32_t choice = below(self, 20);
    if (choice < 10) {
        move_tree(self, tree, size);
    } else if (choice < 13 && m->count + size <= MOST) {
        copy_tree(self, tree, size);
    } else if (choice < 16) {
        assert_ok(tw_enable(self->world, tree->entity, choice < 15));
        for (size_t i = 0; i < size; i++) {
            find(m, tree[i].entity)->is_disabled = choice == 15;
        }
    } else if (choice < 18) {
        put_first(self, find(m, tree->entity));
    } else {
        assert_ok(tw_despawn(self->world, tree->entity));
        for (size_t i = 0; i < size; i++) {
            node *hole = find(m, tree[i].entity);
            *hole = m->nodes[--m->count];
        }
    }
}

static void raise_or_step(run *self) {
    model *m = &self->now;
    if (m->note_count < MOST && below(self, 4) > 0) {
        Note note;
        memset(&note, (int)below(self, 256), sizeof note); /* so that padding differs */
        note.about = m->notes[m->note_count++] = below(self, 1000);
        m->waiting++;
        assert_ok(tw_raise(self->world, TW_VALUE(Note, &note)));
        return;
    }
    assert_ok(tw_step(self->world));
    memmove(m->notes, m->notes + m->note_count - m->waiting, m->waiting * sizeof *m->notes);
    m->note_count = m->waiting;
    m->waiting = 0;
}

/* Keeps the present as a snapshot, or goes back to the last one by each route there is. */
static void travel(run *self) {
    uint32_t route = self->earlier ? below(self, 6) : 5;
    if (route > 2) {
        tw_destroy(&self->earlier);
        assert_ok(tw_snapshot(self->world, &self->earlier));
        self->then = self->now;
        return;
    }
    assert_agrees(self->earlier, &self->then, false);
    tw_bytes bytes = {0};
    if (route == 0) {
        assert_ok(tw_restore(self->world, self->earlier));
    } else {
        assert_ok(route == 1 ? tw_save(self->earlier, &bytes)
                             : tw_save_delta(self->world, self->earlier, &bytes));
        assert_ok(tw_load(self->world, bytes.data, bytes.size));
    }
    tw_bytes_free(&bytes);
    assert_int_equal(tw_hash(self->world), tw_hash(self->earlier));
    self->now = self->then;
}

TEST(trees_and_events_agree_with_the_model) {
    static run self;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        self = (run){.rng = tw_rng_for(seed, 0), .last_foreign = 1 << 30};
        assert_ok(
            tw_create(&(tw_world_options){.domain_bits = 1, .chunk_bytes = seed % 2}, &self.world));
        for (size_t i = 0; i < 700; i++) {
            uint32_t choice = below(&self, 100);
            if (self.now.count == 0 || (choice < 20 && self.now.count < MOST)) {
                spawn_one(&self);
            } else if (choice < 75) {
                change_tree(&self);
            } else if (choice < 90) {
                raise_or_step(&self);
            } else if (choice < 98) {
                travel(&self);
            } else {
                assert_ok(tw_trim(self.world));
            }
            assert_agrees(self.world, &self.now, choice % 3 == 0);
        }
        tw_destroy(&self.earlier);
        tw_destroy(&self.world);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trees_and_events_agree_with_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
