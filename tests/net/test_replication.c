#include "ecs/validate.h"
#include "game.h"

TW_COMPONENT(Place, (float, x), (float, y));
TW_COMPONENT(Title, (tw_text, text), (list, tw_entity, friends));
TW_STABLE_COMPONENT(Target, (tw_entity, entity));
TW_COMPONENT(Rope, (float, length));
TW_TAG(Flagged);
TW_COMPONENT(Secret, (int32_t, n));

static const tw_type *const SHARED[] = {TW_TYPE(Place), TW_TYPE(Title),   TW_TYPE(Target),
                                        TW_TYPE(Rope),  TW_TYPE(Flagged), TW_TYPE(TwChildOf)};
enum { SHARED_COUNT = sizeof SHARED / sizeof *SHARED, AGENTS = 3 };

typedef struct agent {
    tw_world *world;
    tw_replicator *replicator;
    tw_bytes message; /* the last that it published */
} agent;

static agent new_agent(tw_world_options options, size_t type_count) {
    agent made = {0};
    assert_ok(tw_create(&options, &made.world));
    tw_replicator_options types = {.types = SHARED, .type_count = type_count};
    assert_ok(tw_replicator_create(made.world, &types, &made.replicator));
    return made;
}

static void free_agent(agent *old) {
    tw_replicator_destroy(&old->replicator);
    tw_destroy(&old->world);
    tw_bytes_free(&old->message);
}

static agent agents[AGENTS];
static agent *const a = &agents[0], *const b = &agents[1], *const c = &agents[2];

static int set_up(void **state) {
    (void)state;
    for (uint32_t i = 0; i < AGENTS; i++) {
        agents[i] = new_agent((tw_world_options){.domain_bits = 2, .domain = i}, SHARED_COUNT);
    }
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    for (int i = 0; i < AGENTS; i++) {
        free_agent(&agents[i]);
    }
    return 0;
}

static agent *publish(agent *from) {
    from->message.size = 0;
    assert_ok(tw_publish(from->replicator, &from->message));
    return from;
}

static agent *publish_full(agent *from) {
    from->message.size = 0;
    assert_ok(tw_publish_full(from->replicator, &from->message));
    return from;
}

static tw_status deliver(const agent *from, agent *to) {
    return tw_replicate(to->replicator, tw_domain(from->world), from->message.data,
                        from->message.size);
}

static tw_replica_info replica(const agent *of, const agent *at) {
    tw_replica_info info;
    tw_read_replica(at->replicator, tw_domain(of->world), &info);
    return info;
}

static tw_entity place(agent *in, float x) {
    tw_entity entity;
    assert_ok(tw_spawn(in->world, &entity, TW_NEW(Place, .x = x)));
    return entity;
}

TEST(chosen_types_arrive_with_their_references) {
    tw_entity theirs = place(b, 1), ours, hidden;
    assert_ok(deliver(publish(b), a));
    Title title;
    assert_ok(tw_make_text(a->world, "Ünïcode", &title.text));
    assert_ok(tw_make_list(a->world, TW_ENTITY, &theirs, 1, &title.friends));
    assert_ok(tw_spawn(a->world, &ours, TW_VALUE(Title, &title), TW_NEW(Target, theirs),
                       TW_DEFAULT(Flagged), TW_NEW(Secret, 7)));
    assert_ok(tw_spawn(a->world, &hidden, TW_NEW(Secret, 8)));
    assert_ok(deliver(publish(a), b));

    assert_int_equal(tw_get(b->world, ours, Target)->entity, theirs);
    const Title *got = tw_get(b->world, ours, Title);
    size_t count;
    assert_string_equal(tw_text_string(&got->text), "Ünïcode");
    assert_int_equal(*(const tw_entity *)tw_list_items(&got->friends, TW_ENTITY, &count), theirs);
    assert_true(tw_has(b->world, ours, Flagged));
    assert_false(tw_has(b->world, ours, Secret));
    assert_false(tw_alive(b->world, hidden));
}

TEST(changes_follow_and_the_receivers_own_components_stay) {
    tw_entity entity = place(a, 1), doomed = place(a, 2);
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_add(b->world, entity, TW_NEW(Secret, 5)));
    assert_ok(tw_remove(a->world, entity, Place));
    assert_ok(tw_add(a->world, entity, TW_NEW(Rope, 3)));
    assert_ok(tw_despawn(a->world, doomed));
    tw_entity heir = place(a, 4);
    assert_int_equal(tw_entity_id(heir), tw_entity_id(doomed));
    assert_ok(deliver(publish(a), b));
    assert_ok(deliver(publish_full(a), b));

    assert_false(tw_has(b->world, entity, Place));
    assert_true(tw_get(b->world, entity, Rope)->length == 3);
    assert_int_equal(tw_get(b->world, entity, Secret)->n, 5);
    assert_false(tw_alive(b->world, doomed));
    assert_true(tw_get(b->world, heir, Place)->x == 4);
}

TEST(a_deltas_size_follows_what_changed) {
    tw_entity first = place(a, 0);
    assert_ok(tw_spawn_copies(a->world, 5000, NULL, (tw_value[]){TW_DEFAULT(Place)}, 1));
    assert_true(publish(a)->message.size > 40000);
    size_t empty = publish(a)->message.size;
    assert_true(empty < 32);
    assert_ok(tw_add(a->world, first, TW_NEW(Secret, 1)));
    assert_int_equal(publish(a)->message.size, empty);
    assert_ok(tw_set(a->world, first, TW_NEW(Place, .x = 1)));
    assert_in_range(publish(a)->message.size, empty + 8, empty + 20);
}

TEST(twice_late_and_early_are_told_apart_and_a_full_state_recovers) {
    tw_entity gone = place(a, 1), kept = place(a, 2);
    assert_ok(deliver(publish(a), b));
    assert_fails(deliver(a, b), TW_OUT_OF_ORDER, "delta 1 of domain 0 came twice");
    agent old = {.world = a->world};
    assert_ok(tw_bytes_append(&old.message, a->message.data, a->message.size));
    assert_ok(deliver(publish(a), b));
    assert_fails(deliver(&old, b), TW_OUT_OF_ORDER, "late");
    assert_false(replica(a, b).needs_full);

    assert_ok(tw_despawn(a->world, gone));
    tw_entity born = place(a, 3);
    publish(a); /* lost */
    assert_ok(tw_add(a->world, kept, TW_DEFAULT(Flagged)));
    assert_fails(deliver(publish(a), b), TW_OUT_OF_ORDER, "early: 3 is missing");
    assert_true(replica(a, b).needs_full);
    assert_false(tw_has(b->world, kept, Flagged));

    assert_ok(deliver(publish_full(a), b));
    assert_false(replica(a, b).needs_full);
    assert_false(tw_alive(b->world, gone));
    assert_true(tw_alive(b->world, born) && tw_has(b->world, kept, Flagged));
    assert_ok(deliver(publish(a), b));
    assert_int_equal(replica(a, b).sequence, 5);
    tw_bytes_free(&old.message);
}

TEST(no_agent_writes_into_anothers_domain) {
    tw_entity victim = place(b, 1), parent = place(a, 0);
    assert_ok(deliver(publish(b), a));
    assert_ok(deliver(b, c));
    assert_ok(tw_set(a->world, victim, TW_NEW(Place, .x = 666)));
    assert_ok(tw_set_parent(a->world, victim, parent));
    assert_ok(deliver(publish(a), c));
    assert_true(tw_get(c->world, victim, Place)->x == 1);
    assert_int_equal(tw_parent(c->world, victim), 0);

    uint64_t hash = tw_hash(c->world);
    assert_ok(tw_despawn(b->world, victim));
    tw_bytes *message = &publish(b)->message;
    assert_fails(tw_replicate(c->replicator, 0, message->data, message->size), TW_FORBIDDEN,
                 "in the name of domain 1");
    assert_fails(deliver(b, b), TW_FORBIDDEN, "own");
    message->data[5] = 0; /* the envelope's domain */
    reseal(message);
    assert_fails(tw_replicate(c->replicator, 0, message->data, message->size), TW_FORBIDDEN,
                 "domain 0 cannot write entity");
    assert_int_equal(tw_hash(c->world), hash);
}

TEST(a_forged_link_cannot_kill_anothers_entity) {
    tw_entity victim = place(b, 1), bait = place(a, 0);
    assert_ok(deliver(publish(b), a));
    assert_ok(tw_link(a->world, NULL, victim, bait, TW_UNLINK, TW_NEW(Rope, 1)));
    tw_bytes *message = &publish(a)->message;
    const tw_entity ends[] = {victim, bait};
    size_t at = 0;
    while (memcmp(message->data + at, ends, sizeof ends) != 0) {
        at++;
    }
    message->data[at + sizeof ends] = 1; /* TwLink.cascade */
    reseal(message);
    assert_fails(deliver(a, b), TW_FORBIDDEN, "cannot bind");
    assert_int_equal(tw_entity_count(b->world), 1);
}

TEST(a_link_waits_for_an_end_from_a_third_agent) {
    tw_entity post = place(c, 0), boat = place(a, 0), rope;
    assert_ok(deliver(publish(c), a));
    assert_ok(tw_link(a->world, &rope, boat, post, TW_UNLINK, TW_NEW(Rope, 2)));
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_set(a->world, rope, TW_NEW(Rope, 9)));
    assert_ok(deliver(publish(a), b));
    assert_int_equal(replica(a, b).waiting_links, 1);
    assert_false(tw_alive(b->world, rope));

    assert_ok(deliver(c, b));
    tw_entity found;
    assert_int_equal(tw_links_to(b->world, post, TW_KEY(Rope), &found, 1), 1);
    assert_int_equal(found, rope);
    assert_true(tw_get(b->world, rope, Rope)->length == 9);
    assert_int_equal(replica(a, b).waiting_links, 0);
}

TEST(a_child_that_moves_out_survives_its_old_parent) {
    tw_entity child = place(a, 0), first = place(a, 1), second = place(a, 2);
    assert_ok(tw_set_parent(a->world, child, first));
    assert_ok(deliver(publish(a), b));
    assert_int_equal(tw_parent(b->world, child), first);
    assert_ok(tw_set_parent(a->world, child, second));
    assert_ok(tw_despawn(a->world, first));
    assert_ok(deliver(publish(a), b));
    assert_int_equal(tw_parent(b->world, child), second);
    assert_ok(tw_despawn(a->world, second));
    assert_ok(deliver(publish(a), b));
    assert_int_equal(tw_entity_count(b->world), 0);
}

TEST(a_replica_despawned_here_comes_back_with_a_full_state) {
    tw_entity entity = place(a, 1);
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_despawn(b->world, entity));
    assert_ok(tw_set(a->world, entity, TW_NEW(Place, .x = 2)));
    assert_ok(deliver(publish(a), b));
    assert_true(replica(a, b).needs_full);
    assert_ok(deliver(publish_full(a), b));
    assert_true(tw_get(b->world, entity, Place)->x == 2);
    assert_false(replica(a, b).needs_full);
}

TEST(a_child_that_left_just_before_its_foreign_parent_died_comes_back) {
    tw_entity child = place(a, 0), parent = place(b, 1);
    assert_ok(deliver(publish(b), a));
    assert_ok(tw_set_parent(a->world, child, parent));
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_set_parent(a->world, child, 0));
    assert_ok(tw_despawn(b->world, parent));
    assert_false(tw_alive(b->world, child));
    assert_ok(deliver(publish(a), b));
    assert_true(replica(a, b).needs_full);
    assert_ok(deliver(publish_full(a), b));
    assert_true(tw_alive(b->world, child));
}

TEST(an_agent_that_left_is_forgotten_and_can_start_again) {
    place(a, 1);
    tw_entity own = place(b, 2);
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_forget_domain(b->replicator, 0));
    assert_int_equal(tw_entity_count(b->world), 1);
    assert_true(tw_alive(b->world, own));
    assert_ok(deliver(a, b));
    assert_int_equal(tw_entity_count(b->world), 2);
}

TEST(other_types_or_domain_bits_are_refused) {
    agent fewer = new_agent((tw_world_options){.domain_bits = 2, .domain = 3}, 2);
    agent wider = new_agent((tw_world_options){.domain_bits = 3, .domain = 3}, SHARED_COUNT);
    assert_fails(deliver(publish(&fewer), a), TW_MISMATCH, "other types");
    assert_fails(deliver(publish(&wider), a), TW_MISMATCH, "3 domain bits");
    assert_fails(tw_replicate(a->replicator, 4, "", 0), TW_INVALID, "domain 4");
    free_agent(&fewer);
    free_agent(&wider);

    assert_ok(tw_create(NULL, &fewer.world));
    tw_replicator_options types = {.types = SHARED, .type_count = 1};
    assert_fails(tw_replicator_create(fewer.world, &types, &fewer.replicator), TW_INVALID,
                 "domain_bits");
    free_agent(&fewer);
}

TEST(scattered_ids_cannot_take_a_page_each_without_end) {
    place(a, 1);
    tw_bytes *message = &publish(a)->message;
    enum { FIRST_RECORD = 17 };
    const uint8_t far_id[] = {0x81, 0x80, 0x80, 0x02}; /* 2^22 + 1, in place of 1 */
    tw_bytes forged = {0};
    assert_ok(tw_bytes_append(&forged, message->data, FIRST_RECORD));
    assert_ok(tw_bytes_append(&forged, far_id, sizeof far_id));
    assert_ok(tw_bytes_append(&forged, message->data + FIRST_RECORD + 1,
                              message->size - FIRST_RECORD - 1));
    reseal(&forged);
    assert_fails(tw_replicate(b->replicator, 0, forged.data, forged.size), TW_LIMIT, "max_ids");
    assert_int_equal(tw_entity_count(b->world), 0);

    tw_replicator_options roomy = {
        .types = SHARED, .type_count = SHARED_COUNT, .max_ids = TW_DEFAULT_MAX_IDS + 1};
    tw_replicator_destroy(&b->replicator);
    assert_ok(tw_replicator_create(b->world, &roomy, &b->replicator));
    assert_ok(tw_replicate(b->replicator, 0, forged.data, forged.size));
    assert_true(tw_alive(b->world, TW_DEFAULT_MAX_IDS + 1));
    tw_bytes_free(&forged);
}

static void make_scene(agent *in) {
    tw_entity parent = place(in, 1), child = place(in, 2);
    Title title = {{0}, {0}};
    assert_ok(tw_make_text(in->world, "a title of some length", &title.text));
    assert_ok(tw_add(in->world, child, TW_VALUE(Title, &title), TW_NEW(Target, parent)));
    assert_ok(tw_set_parent(in->world, child, parent));
}

TEST(damaged_and_forged_messages_leave_the_world_untouched) {
    make_scene(a);
    tw_entity own = place(b, 7);
    tw_bytes *message = &publish(a)->message;
    for (size_t size = 0; size < message->size; size++) {
        assert_fails(tw_replicate(b->replicator, 0, message->data, size), TW_CORRUPT,
                     "replication message");
    }
    size_t refused = 0;
    for (size_t bit = 0; bit < 8 * (message->size - 8); bit++) {
        uint64_t hash = tw_hash(b->world);
        message->data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_fails(deliver(a, b), TW_CORRUPT, "replication message");
        reseal(message);
        if (deliver(a, b) == TW_OK) {
            assert_ok(tw_forget_domain(b->replicator, 0));
        } else {
            assert_int_equal(tw_hash(b->world), hash);
            refused++;
        }
        assert_int_equal(tw_entity_count(b->world), 1);
        assert_true(tw_get(b->world, own, Place)->x == 7);
        message->data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        reseal(message);
    }
    assert_true(refused > message->size);
}

TEST(a_refused_allocation_changes_nothing_and_the_message_can_be_retried) {
    make_scene(a);
    publish(a);
    for (size_t nth = 1, refused = 1; refused; nth++) {
        meter m = {0};
        tw_world_options options = {.domain_bits = 2, .domain = 3, .allocator = metered(&m)};
        agent poor = new_agent(options, SHARED_COUNT);
        uint64_t hash = tw_hash(poor.world);
        m.refuse = m.calls + nth;
        tw_status status = deliver(a, &poor);
        refused = m.calls >= m.refuse;
        m.refuse = 0;
        if (status != TW_OK) {
            assert_int_equal(status, TW_NO_MEMORY);
            assert_int_equal(tw_hash(poor.world), hash);
            assert_ok(deliver(a, &poor));
        }
        assert_int_equal(tw_entity_count(poor.world) + replica(a, &poor).waiting_links, 3);
        free_agent(&poor);
        assert_int_equal(m.live, 0);
    }
}

static tw_entity pick(const agent *in, tw_rng *rng, bool own) {
    tw_entity all[512];
    size_t count;
    assert_ok(tw_list_entities(in->world, &(tw_query)TW_QUERY((with, Place)), all, 512, &count));
    tw_entity entity = count > 0 ? all[tw_random_below(rng, count < 512 ? count : 512)] : 0;
    return !own || tw_entity_domain(in->world, entity) == tw_domain(in->world) ? entity : 0;
}

static void act(agent *who, tw_rng *rng) {
    tw_entity own = pick(who, rng, true), any = pick(who, rng, false);
    switch (own ? tw_random_below(rng, 6) : 0) {
    case 0:
        place(who, (float)tw_random(rng));
        break;
    case 1:
    case 2:
        assert_ok(tw_despawn(who->world, own));
        break;
    case 3:
        assert_ok(tw_add(who->world, own, TW_NEW(Target, any), TW_NEW(Place, .y = 1)));
        break;
    case 4:
        assert_ok(tw_remove(who->world, own, Target));
        break;
    default:
        assert_ok(tw_link(who->world, NULL, own, any, TW_UNLINK, TW_NEW(Rope, 1)));
    }
}

static void broadcast(agent *from, tw_rng *rng, double loss) {
    publish(from);
    for (agent *to = agents; to < agents + AGENTS; to++) {
        if (to != from && !tw_chance(rng, loss) && deliver(from, to) != TW_OK) {
            assert_true(replica(from, to).needs_full);
            agent full = {.world = from->world, .replicator = from->replicator};
            assert_ok(deliver(publish_full(&full), to));
            tw_bytes_free(&full.message);
        }
    }
}

TEST(agents_that_act_at_random_over_a_lossy_network_converge) {
    tw_rng rng = {8, 0};
    for (int turn = 0; turn < 900; turn++) {
        act(&agents[turn % AGENTS], &rng);
        broadcast(&agents[turn % AGENTS], &rng, 0.2);
        assert_ok(twi_validate(agents[(turn + 1) % AGENTS].world));
    }
    for (int turn = 0; turn < 3 * AGENTS; turn++) {
        broadcast(&agents[turn % AGENTS], &rng, 0);
    }
    assert_true(tw_entity_count(a->world) > 100);
    for (agent *other = b; other <= c; other++) {
        tw_difference difference;
        assert_ok(tw_compare(a->world, other->world, &difference));
        assert_int_equal(difference.kind, TW_DIFFERENT_OTHER); /* only order and id allocators */
        assert_int_equal(tw_content_hash(a->world), tw_content_hash(other->world));
        assert_int_equal(replica(other, a).waiting_links, 0);
    }
}

TEST(only_so_many_links_may_wait) {
    tw_entity post = place(c, 0), boat = place(a, 0);
    assert_ok(deliver(publish(c), a));
    assert_ok(tw_spawn_copies(a->world, TW_MAX_WAITING_LINKS, NULL,
                              (tw_value[]){TW_NEW(TwLink, boat, post, false), TW_DEFAULT(Rope)},
                              2));
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_link(a->world, NULL, boat, post, TW_UNLINK, TW_DEFAULT(Rope)));
    assert_ok(deliver(publish(a), b));
    assert_ok(tw_set(a->world, boat, TW_NEW(Place, .x = 1)));
    uint64_t hash = tw_hash(b->world);
    assert_fails(deliver(publish(a), b), TW_LIMIT, "65536 links");
    assert_int_equal(tw_hash(b->world), hash);
    assert_ok(deliver(c, b));
    assert_int_equal(tw_links_to(b->world, post, 0, NULL, 0), TW_MAX_WAITING_LINKS + 1);
}

static size_t awake_places(const agent *of) {
    size_t count;
    assert_ok(tw_count(of->world, &(tw_query)TW_QUERY((with, Place)), &count));
    return count;
}

TEST(replicas_are_dormant_and_in_order_as_their_originals_are) {
    tw_entity root, first, second, children[2];
    assert_ok(tw_spawn(a->world, NULL, TW_DEFAULT(Place), TW_DEFAULT(TwPrefab)));
    assert_ok(tw_spawn(a->world, &root, TW_DEFAULT(Place)));
    assert_ok(tw_spawn(a->world, &second, TW_DEFAULT(Place)));
    assert_ok(tw_spawn(a->world, &first, TW_DEFAULT(Place)));
    assert_ok(tw_attach_to(a->world, first, root));
    assert_ok(tw_attach_to(a->world, second, root));
    assert_ok(deliver(publish(a), b));
    assert_int_equal(awake_places(b), 3);
    assert_int_equal(tw_children(b->world, root, children, 2), 2);
    assert_int_equal(children[0], first);

    assert_ok(tw_enable(a->world, root, false));
    assert_ok(deliver(publish(a), b));
    assert_ok(deliver(publish_full(a), c));
    assert_int_equal(awake_places(b) + awake_places(c), 0);

    assert_ok(tw_enable(a->world, second, true));
    assert_ok(deliver(publish(a), b));
    assert_ok(deliver(publish_full(a), c));
    assert_int_equal(awake_places(b), 1);
    assert_int_equal(awake_places(c), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(chosen_types_arrive_with_their_references, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(changes_follow_and_the_receivers_own_components_stay,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_deltas_size_follows_what_changed, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            twice_late_and_early_are_told_apart_and_a_full_state_recovers, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_agent_writes_into_anothers_domain, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_forged_link_cannot_kill_anothers_entity, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_link_waits_for_an_end_from_a_third_agent, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_child_that_moves_out_survives_its_old_parent, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_replica_despawned_here_comes_back_with_a_full_state,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_child_that_left_just_before_its_foreign_parent_died_comes_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_agent_that_left_is_forgotten_and_can_start_again, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(other_types_or_domain_bits_are_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(scattered_ids_cannot_take_a_page_each_without_end, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(damaged_and_forged_messages_leave_the_world_untouched,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_refused_allocation_changes_nothing_and_the_message_can_be_retried, set_up, tear_down),
        cmocka_unit_test_setup_teardown(agents_that_act_at_random_over_a_lossy_network_converge,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(replicas_are_dormant_and_in_order_as_their_originals_are,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_so_many_links_may_wait, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
