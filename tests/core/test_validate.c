/* The validator passes a sound world, and names each kind of damage that is done to one. */
#include "ecs/entity/link.h"
#include "ecs/resource.h"
#include "ecs/storage/sparse.h"
#include "ecs/validate.h"
#include "support/check.h"

TW_COMPONENT(Amount, (int32_t, number));
TW_COMPONENT(Title, (tw_text, text, "none"));
TW_STABLE_COMPONENT(Weight, (double, grams));
TW_SPARSE_TAG(Chosen);

enum { ROWS = 5000, TITLED = ROWS + 1 };

/* Entities 1 and 2 are children of 3, and the ids 4 and 5 are free. */
static int make_world(void **state) {
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.domain_bits = 1}, &world));
    assert_ok(tw_spawn_copies(world, ROWS, NULL, (tw_value[]){TW_DEFAULT(Amount)}, 1));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Title), TW_DEFAULT(Weight)));
    assert_ok(tw_adopt(world, (1 << 30) + 77, NULL, 0));
    assert_ok(tw_set_parent(world, 1, 3));
    assert_ok(tw_set_parent(world, 2, 3));
    assert_ok(tw_despawn(world, 4));
    assert_ok(tw_despawn(world, 5));
    assert_ok(tw_set_resource(world, TW_DEFAULT(Title)));
    *state = world;
    return 0;
}

static int destroy_world(void **state) {
    tw_destroy(&(tw_world *){*state});
    return 0;
}

/* Does the damage, expects those words, and mends it. */
#define assert_caught(place, wrong, words)                                                         \
    do {                                                                                           \
        unsigned char right[sizeof(place)];                                                        \
        assert_ok(twi_validate(world));                                                            \
        memcpy(right, (const void *)&(place), sizeof right);                                       \
        (place) = (wrong);                                                                         \
        tw_status status = twi_validate(world);                                                    \
        memcpy((void *)&(place), right, sizeof right);                                             \
        assert_fails(status, TW_CORRUPT, words);                                                   \
    } while (0)

static tw_archetype *archetype_of(const tw_world *world, tw_entity entity) {
    return (tw_archetype *)tw_archetype_of(world, entity, NULL);
}

static twi_record *record_of(const tw_world *world, tw_entity entity) {
    return twi_record_at(&world->state, twi_slot_of(&world->state, entity));
}

TEST(records_and_rows_must_agree) {
    tw_world *world = *cmocka_state;
    twi_state *state = &world->state;
    assert_caught(*record_of(world, 9), *record_of(world, 9) + 1, "does not lead to its row");
    tw_entity *handle = (tw_entity *)tw_archetype_entities(archetype_of(world, 9), 1);
    assert_caught(*handle, 9, "does not lead to its row");
    assert_caught(*record_of(world, (1 << 30) + 77), 0, "count of entities");
    assert_caught(state->entity_count, state->entity_count + 1, "count of entities");
    assert_caught(archetype_of(world, TITLED)->rows, 0, "an entity has no row");
}

TEST(a_sparse_set_and_its_index_must_agree) {
    tw_world *world = *cmocka_state;
    assert_ok(tw_add(world, 9, TW_DEFAULT(Chosen)));
    assert_ok(tw_add(world, 8, TW_DEFAULT(Chosen)));
    twi_sparse_set *set = twi_find_sparse(&world->state, TW_KEY(Chosen));
    uint32_t *places = twi_page_of_places(set->places[TWI_HOME], 0);
    assert_caught(places[8], 2, "does not lead to its row");
    assert_caught(places[20], 1, "but no row");
    assert_caught(set->tail.handles[0], 4, "dead entity");
    assert_caught(set->tail.first_row, TW_CHUNK_ROWS, "tail is out of date");
}

TEST(free_handles_must_be_the_free_ids) {
    tw_world *world = *cmocka_state;
    tw_entity *stack = (tw_entity *)twi_column_at(world->state.free_handles, 0);
    assert_caught(stack[0], stack[1], "free handles");
    assert_caught(stack[0], 9, "free handles");
    assert_caught(world->state.free_count, 1, "free handles");
    assert_caught(*record_of(world, 4), 0, "free handles");
}

TEST(archetypes_must_be_in_order_and_of_the_schema) {
    tw_world *world = *cmocka_state;
    twi_layout *layout = world->state.layout;
    twi_shape *shape = archetype_of(world, TITLED)->shape;
    assert_caught(layout->order[1], layout->order[0], "archetypes are out of order");
    assert_caught(shape->signature, shape->signature + 1, "by its signature");
    assert_caught(shape->types[1], shape->types[0], "types are out of order");
    assert_caught(shape->types[1], TW_TYPE(Weight), "archetype's type is not the schema's");
    twi_resource *resource = world->state.resources->items[0];
    assert_caught(resource->type, TW_TYPE(Title), "resource's type is not the schema's");
}

TEST(columns_must_hold_their_rows) {
    tw_world *world = *cmocka_state;
    tw_archetype *archetype = archetype_of(world, 9);
    twi_column *column = archetype->columns[TWI_FIRST_VALUES];
    assert_caught(column->count, 1, "shorter than its rows");
    assert_caught(twi_block_of(column->blocks[1])->capacity, 7, "shorter than its rows");
    assert_caught(column->format.item_size, 8, "for another type");
    assert_caught(column->object.references, 0, "no reference");
    assert_caught(twi_block_of(column->blocks[1])->object.references, 0, "no reference");
    assert_caught(archetype->object.references, 0, "no reference");
}

TEST(what_bears_the_claim_must_be_writable) {
    tw_world *world = *cmocka_state;
    twi_block *block = twi_block_of(archetype_of(world, 9)->columns[TWI_FIRST_VALUES]->blocks[0]);
    assert_caught(block->object.references, 2, "bears the claim");
    assert_caught(block->hash, 1, "bears the claim");
    assert_caught(world->state.records[TWI_HOME]->object.references, 2, "bears the claim");
}

TEST(links_must_be_listed_at_both_ends) {
    tw_world *world = *cmocka_state;
    twi_link_node *nodes = (twi_link_node *)twi_column_at(world->state.link_nodes[TWI_HOME], 0);
    uint32_t first = nodes[2].first[TWI_TARGET];
    twi_link_node *link =
        (twi_link_node *)twi_column_at(world->state.link_nodes[TWI_HOME], first - 1);
    assert_caught(link->next[TWI_TARGET], first, "list of links is broken");
    assert_caught(link->next[TWI_TARGET], 0, "not listed at both ends");
    assert_caught(((TwLink *)tw_get(world, first, TwLink))->target, 9, "in the wrong list");
    assert_caught(world->state.link_count, 1, "not counted");
}

TEST(local_indexes_and_stable_values_must_agree) {
    tw_world *world = *cmocka_state;
    twi_state *state = &world->state;
    tw_entity *entity =
        (tw_entity *)twi_column_at(state->local_index->entities, tw_local_index(world, 9));
    assert_caught(*entity, 8, "does not lead back");
    assert_caught(state->local_index->free_count, 0, "neither used nor free");
    assert_caught(state->stables->count, 0, "has no page");
}

TEST(text_must_be_kept_alive) {
    tw_world *world = *cmocka_state;
    tw_world *other;
    tw_text stray;
    assert_ok(tw_create(NULL, &other));
    assert_ok(tw_make_text(other, "of another world", &stray));
    Title *title = tw_get_mut(world, TITLED, Title);
    assert_caught(title->text, stray, "keeps a text");
    title = tw_resource_mut(world, Title);
    assert_caught(title->text, stray, "keeps a text");
    tw_destroy(&other);
}

#define with_world(name) cmocka_unit_test_setup_teardown(name, make_world, destroy_world)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_world(records_and_rows_must_agree),
        with_world(a_sparse_set_and_its_index_must_agree),
        with_world(free_handles_must_be_the_free_ids),
        with_world(archetypes_must_be_in_order_and_of_the_schema),
        with_world(columns_must_hold_their_rows),
        with_world(what_bears_the_claim_must_be_writable),
        with_world(links_must_be_listed_at_both_ends),
        with_world(local_indexes_and_stable_values_must_agree),
        with_world(text_must_be_kept_alive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
