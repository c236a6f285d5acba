/* Worlds, loops, processors and sessions in C++. It is compiled with exceptions and without. */
#include <csignal>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

#include "check.hpp"

struct Position {
    int32_t x = 0;
};
struct Velocity {
    int32_t x = 1;
};
struct Gravity {
    int32_t pull = 10;
};
struct Aim {
    tw::entity target{};
};
struct Poison {
    int32_t left = 2;
};
struct Mass {
    int32_t grams = 0;
};
struct Hit {
    int32_t damage;
};
struct Frozen {};
struct Inputs {
    std::array<int8_t, 2> push;
};
TW_REFLECT(Position, x);
TW_REFLECT(Velocity, x);
TW_REFLECT(Gravity, pull);
TW_REFLECT(Aim, target);
TW_REFLECT_SPARSE(Poison, left);
TW_REFLECT_STABLE(Mass, grams);
TW_REFLECT(Hit, damage);
TW_REFLECT(Frozen);
TW_REFLECT(Inputs, push);

enum { CROWD = 40000 };

static tw::world crowd(uint32_t threads, uint32_t history = 0) {
    tw_world_options options{};
    options.threads = threads;
    options.history = history;
    tw::world world(options);
    for (int32_t i = 0; i < CROWD; i++) {
        world.spawn(Position{i}, Velocity{});
    }
    return world;
}

static int64_t sum_of_positions(tw::const_world world) {
    int64_t sum = 0;
    world.each([&](const Position &position) { sum += position.x; });
    return sum;
}

/* ---- Worlds and values ---- */

template <class T> static void give_and_take(tw::world &world, tw::entity entity, const T &value) {
    assert_null(world.try_get<T>(entity));
    assert_null(world.try_get_mut<T>(entity));
    assert_fails(world.set<T>(entity, value), TW_NOT_FOUND, tw::type<T>()->name);
    world.add<T>(entity, value);
    assert_memory_equal(&world.get<T>(entity), &value, sizeof value);
    world.get_mut<T>(entity) = T{};
    assert_ptr_equal(&world.reader<T>().get(entity), &world.get<T>(entity));
    assert_ptr_equal(&world.writer<T>().get(entity), &world.get<T>(entity));
    world.remove<T>(entity);
    assert_false(world.has<T>(entity));
    world.set_resource(value);
    assert_memory_equal(&world.resource_mut<T>(), &value, sizeof value);
    world.remove_resource<T>();
    assert_null(world.try_resource<T>());
}

TEST(values_work_in_templates) {
    tw::world world;
    tw::entity entity = world.spawn<Frozen>();
    give_and_take(world, entity, Position{3});
    give_and_take(world, entity, Poison{4});
    give_and_take(world, entity, Mass{5});
    world.add<Position>(entity, {6});
    assert_int_equal(world.get<Position>(entity).x, 6);
    world.despawn(entity);
    assert_false(world.alive(entity));
    world.despawn(entity).ignore();
}

TEST(worlds_move_and_forks_outlive_them) {
    std::vector<tw::world> worlds(1);
    tw::entity ship = worlds[0].spawn(Position{1});
    tw::snapshot before = worlds[0].snapshot();
    for (int32_t i = 2; i <= 5; i++) {
        worlds.push_back(worlds.back().fork());
        worlds.back().set(ship, Position{i});
    }
    worlds.erase(worlds.begin());
    assert_int_equal(worlds[2].get<Position>(ship).x, 4);
    worlds[2].restore(before);
    assert_int_equal(worlds[2].hash(), before.hash());
    before = worlds[3].snapshot();
    tw::world::borrow(worlds[0]).set(ship, Position{9});
    assert_int_equal(worlds[0].get<Position>(ship).x, 9);
    worlds.clear();
    assert_int_equal(before.fork().get<Position>(ship).x, 5);
}

TEST(a_failure_that_nobody_reads_ends_the_program) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        []() noexcept { tw::world().load(std::string("no save")); }();
        _exit(0);
    }
    close(ends[1]);
    std::string said;
    for (char c; read(ends[0], &c, 1) == 1;) {
        said += c;
    }
    close(ends[0]);
    int ended = 0;
    waitpid(child, &ended, 0);
    assert_true(WIFSIGNALED(ended) && WTERMSIG(ended) == SIGABRT);
    assert_fails(tw::world().load(std::string("no save")), TW_CORRUPT, "save");
    assert_non_null(std::strstr(said.c_str(), tw_error()));
}

/* ---- Loops ---- */

TEST(a_loop_takes_what_its_parameters_say) {
    tw::world world;
    int64_t expected[3] = {};
    for (int32_t i = 0; i < 700; i++) {
        tw::entity entity = world.spawn(Position{i});
        int32_t left = i % 3 == 0 ? i + 1 : 0;
        int32_t grams = i % 5 == 0 ? i + 2 : 0;
        if (left) {
            world.add(entity, Poison{left});
        }
        if (grams) {
            world.add(entity, Mass{grams});
        }
        if (i % 7 == 0) {
            world.add<Frozen>(entity);
        }
        expected[0] += i % 7 ? i + 2 * left + 3 * grams : 0;
        expected[1] += left ? i + left + grams : 0;
        expected[2] += !left && (grams || i % 7 == 0) ? i : 0;
    }
    int64_t sums[3] = {};
    world.each([&](tw::without<Frozen>, const Position &p, const Poison *poison, const Mass *mass) {
        sums[0] += p.x + (poison ? 2 * poison->left : 0) + (mass ? 3 * mass->grams : 0);
    });
    world.each([&](Poison &poison, tw::entity entity, const Position &p, Mass *mass) {
        assert_ptr_equal(&poison, &world.get<Poison>(entity));
        sums[1] += p.x + poison.left + (mass ? mass->grams : 0);
    });
    world.each([&](tw::with_any<Mass, Frozen>, tw::without<Poison>, const Position &p) {
        sums[2] += p.x;
    });
    assert_memory_equal(sums, expected, sizeof sums);
    assert_int_equal((world.count<Poison, tw::without<Mass>>()), 234 - 47);

    world.each([&](tw_entity entity, tw::with<Poison>) { world.despawn(entity); });
    assert_int_equal(world.list<Position>().size(), 700 - 234);
    int visits = 0;
    world.each([&](const Position &) { return ++visits < 3; });
    assert_int_equal(visits, 3);
}

TEST(a_loop_that_fails_says_so) {
    tw::world world;
    tw::entity ship = world.spawn(Position{}, Velocity{});
    auto outer = [&](const Position &) { return world.each([](Position &p) { p.x++; }); };
    assert_fails(world.each(outer), TW_BUSY, "only reads Position");
    assert_int_equal(world.get<Position>(ship).x, 0);
    assert_ok(world.step());
}

TEST(lists_are_sorted_and_trees_keep_their_order) {
    tw::world world;
    tw::entity root = world.spawn(Position{2});
    std::vector<tw::entity> children = {world.spawn(Position{3}), world.spawn(Position{1}),
                                        world.spawn(Position{3}, Frozen{})};
    auto by_x = [](const Position &a, const Position &b) { return a.x > b.x; };
    assert_true(world.sorted(by_x) ==
                (std::vector<tw::entity>{children[0], children[2], root, children[1]}));
    std::swap(children[0], children[2]);
    for (tw::entity child : children) {
        world.set_parent(child, root);
    }
    assert_true(world.children(root) == children && world.parent(children[1]) == root);
    assert_true(world.parents_first<Position>().front() == root);

    world.enable(world.clone_tree(root, Position{7}), false);
    assert_int_equal(world.count<Position>(), 4);
    assert_int_equal((world.count<Position, tw::with_optional<TwDisabled>>()), 8);
    assert_int_equal(world.children(world.instantiate(root)).size(), 3);
}

/* ---- Processors ---- */

TW_PROCESSOR(jitter, (write, Position, p), (read, Velocity, v), (resource, Gravity, gravity)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        p[i].x += v[i].x * gravity->pull + static_cast<int32_t>(tw_random_below(&rng, 5));
        if (tw_chance(&rng, 0.01)) {
            tw_buffer_add(tw_later(chunk, i), chunk->entities[i], TW_DEFAULT(Poison));
            tw_buffer_spawn(tw_later(chunk, i), NULL, TW_NEW(Mass, p[i].x));
        }
    }
}

TEST(a_lambda_on_threads_gives_what_the_macro_gives_alone) {
    tw::world with_macro = crowd(1);
    tw::world with_lambda = crowd(3);
    assert_ok(tw_add_processor(with_macro, jitter, 0));
    with_lambda.add_processor(
        "jitter", 0,
        [](tw::entity entity, Position &p, const Velocity &v, tw::resource<Gravity> gravity,
           tw::random &random, tw::later later) {
            p.x += v.x * gravity->pull + static_cast<int32_t>(random.below(5));
            if (random.chance(0.01)) {
                later.add<Poison>(entity);
                later.spawn(Mass{p.x});
            }
        });
    for (tw::world *world : {&with_macro, &with_lambda}) {
        world->set_resource(Gravity{});
        world->run(3);
    }
    assert_true(with_lambda.count<Poison>() > 500);
    assert_int_equal(with_lambda.hash(), with_macro.hash());
}

static void follow(Position &p, const Aim &aim, tw::reader<Position> positions, tw::later later) {
    p = positions.get(aim.target);
    later.raise(Hit{p.x});
}

TEST(processors_look_up_raise_and_wait) {
    tw::world world;
    tw::entity a = world.spawn(Position{1});
    tw::entity b = world.spawn(Position{2}, Aim{a}, Mass{});
    world.add(a, Aim{b});
    world.set_resource(Gravity{0});
    world.add_processor("swap", 0, follow);
    world.add_processor("suffer", 1, [](Mass &mass, tw::events<Hit> hits) {
        for (const Hit &hit : hits) {
            mass.grams += hit.damage;
        }
    });
    world.add_processor(
        "count", 2, [](tw::world &self) { self.resource_mut<Gravity>().pull++; },
        [](tw::const_world self) { return self.tick() >= 2; });
    world.set_interval("count", 2);
    world.run(7);
    assert_int_equal(world.get<Position>(a).x, 2);
    assert_int_equal(world.get<Mass>(b).grams, 7 * 3);
    assert_int_equal(world.resource<Gravity>().pull, 3);
    assert_int_equal(world.events<Hit>().size(), 2);
    world.apply("double", [](Position &p) { p.x *= 2; });
    assert_int_equal(sum_of_positions(world), 6);
}

TEST(captures_last_as_long_as_some_world_has_them) {
    auto token = std::make_shared<int32_t>(5);
    auto adding = [&] {
        return
            [token, owned = std::make_unique<int32_t>(2)](Position &p) { p.x += *token * *owned; };
    };
    {
        tw::world world;
        tw::entity ship = world.spawn<Position>();
        world.add_processor("add", 0, adding());
        assert_fails(world.add_processor("add", 0, adding()), TW_EXISTS, "add");
        uint32_t id = world.observe<Position>(
            TW_ON_SET, [token, &id](tw::world &self, tw::entity, const Position &p) {
                self.unobserve(id);
                *token += p.x;
            });
        assert_int_equal(token.use_count(), 3);
        world = world.fork();
        world.add_hook(TW_POST_TICK, [token](tw::world &, int64_t tick) { *token += tick == 1; });
        world.step();
        assert_int_equal(world.get<Position>(ship).x, 10);
        world.set(ship, Position{100});
        world.set(ship, Position{100});
        assert_int_equal(*token, 106);
        assert_int_equal(token.use_count(), 3);
    }
    assert_int_equal(token.use_count(), 1);
}

TEST(a_body_fails_the_tick_with_a_status) {
    tw::world world = crowd(3, 2);
    world.add_processor("picky", 0, [](Position &p) {
        return p.x++ % 30000 == 7 ? tw_fail(TW_INVALID, "%d is unlucky", p.x - 1) : TW_OK;
    });
    uint64_t before = world.hash();
    assert_fails(world.step(), TW_FAILED, ": 7 is unlucky");
    assert_int_equal(world.hash(), before);
    auto half = [](tw::world &self) {
        self.spawn<Frozen>();
        return self.despawn(0);
    };
    assert_fails(world.atomically(half), TW_NOT_FOUND, "entity");
    assert_int_equal(world.hash(), before);
}

/* ---- Local components ---- */

struct Sound {
    Sound(std::string name, int *playing) : file(std::move(name)), self(this), count(playing) {
        ++*count;
    }
    Sound(Sound &&) = delete;
    ~Sound() {
        *count -= self == this;
    }
    std::string file;
    const Sound *self;
    int *count;
};

struct alignas(128) Mesh {
    std::unique_ptr<int> handle;
};

TEST(locals_are_constructed_and_destroyed_in_place) {
    int playing = 0;
    {
        tw::world world;
        tw::entity ship = world.spawn();
        tw::entity rock = world.spawn();
        world.attach<Sound>(ship, "hum", &playing);
        world.attach<Sound>(rock, "thud", &playing);
        Sound &sound = world.attach<Sound>(ship, world.attached<Sound>(ship)->file + "!", &playing);
        assert_int_equal(playing, 2);
        assert_true(world.attached<Sound>(ship) == &sound && sound.file == "hum!");
        assert_null(world.fork().attached<Sound>(ship));
        Mesh &mesh = world.attach<Mesh>(ship, std::make_unique<int>(7));
        assert_true(*mesh.handle == 7 && reinterpret_cast<uintptr_t>(&mesh) % 128 == 0);
        world.detach<Mesh>(ship);
        assert_null(world.attached<Mesh>(ship));
        world.despawn(ship);
        assert_int_equal(playing, 1);
    }
    assert_int_equal(playing, 0);
}

/* ---- Saves and sessions ---- */

namespace old {
TW_COMPONENT(Foe, (int16_t, hp), (float, degrees), (int32_t, mana));
}

struct Enemy {
    int32_t health;
    float turns;
    uint8_t armour = 3;
};
TW_REFLECT(Enemy, health, turns, armour);

TEST(an_old_save_is_migrated) {
    tw::world before;
    tw::entity foe = before.spawn(old::Foe{9, 90, 1});
    tw::world world;
    world.add_processor("heal", 0, [](Enemy &enemy) { enemy.health++; });
    auto load = [&](const tw::migration &angle) {
        return world.load_patched(
            before.save(),
            {{"Foe", nullptr, "Enemy"}, {"Foe", "hp", "health"}, {"Foe", "mana"}, angle});
    };
    assert_fails(load({"Foe", "degrees", [](int32_t, Enemy &) {}}), TW_MISMATCH, "4 bytes of f32");
    assert_fails(load({"Foe", "degrees", [](float, Mass &) {}}), TW_INVALID, "writes a Mass");
    load({"Foe", "degrees", [](float degrees, Enemy &enemy) { enemy.turns = degrees / 360; }});
    world.step();
    const Enemy &enemy = world.get<Enemy>(foe);
    assert_true(enemy.health == 10 && enemy.turns == 0.25f && enemy.armour == 3);
}

struct Peer {
    tw::world world;
    tw::session<Inputs> session;
    int32_t library = 0; /* state that is outside the world */
    int32_t heard = 0;
    int64_t confirmed_sum = 0;

    Peer() {
        world.spawn<Position>();
        world.add_processor("push", 0, [this](tw::world &self) {
            const Inputs inputs = self.resource<Inputs>();
            library += inputs.push[0] + inputs.push[1];
            self.each([&](Position &p) { p.x = library; });
            return inputs.push[1] ? tw_status(self.raise(Hit{library})) : TW_OK;
        });
    }

    tw::session_options<Inputs> options(uint32_t players) {
        tw::session_options<Inputs> made;
        made.local_players = players;
        made.on_confirm = [this](int64_t, tw::const_world state) {
            confirmed_sum = sum_of_positions(state);
        };
        made.save_library = [this](tw_bytes *state) {
            return tw_bytes_append(state, &library, sizeof library);
        };
        made.load_library = [this](tw::bytes state) {
            std::memcpy(&library, state.data, sizeof library);
            return TW_OK;
        };
        return made;
    }
};

TEST(two_peers_agree_after_rewinds) {
    Peer peers[2];
    std::vector<uint8_t> packet;
    for (uint32_t p = 0; p < 2; p++) {
        peers[p].session = tw::session<Inputs>(peers[p].world, peers[p].options(1 << p));
        peers[p].session.set_peer(0, 2 >> p);
        peers[p].session.listen([&peers, p](int64_t, const Hit &, bool cancelled) {
            peers[p].heard += cancelled ? -1 : 1;
        });
    }
    for (int tick = 1; tick <= 30; tick++) {
        for (Peer &peer : peers) {
            bool stepped = false;
            peer.session.step({{1, static_cast<int8_t>(tick % 5 == 0 ? 10 : 0)}}, &stepped);
            assert_true(stepped);
        }
        for (int p = 0; p < 2 && tick % 3 == 0; p++) {
            peers[p].session.write(0, packet);
            peers[1 - p].session.read(0, packet);
        }
    }
    for (Peer &peer : peers) {
        peer.session.settle();
        assert_true(peer.confirmed_sum == 90 && peer.library == 90 && peer.heard == 6);
        assert_false(peer.session.peer(0).desynced);
    }
    assert_true(peers[0].session.info().rewinds > 0);

    Peer late;
    assert_fails(late.session.join(late.world, late.options(0), packet), TW_CORRUPT, " ");
    late.session.join(late.world, late.options(0), peers[0].session.save());
    assert_true(late.world.hash() == peers[0].world.hash() && late.library == 90);
}

/* ---- Exceptions ---- */

#ifdef __cpp_exceptions
TEST(failures_throw) {
    tw::world world;
    tw::entity ship = world.spawn<Position>();
    assert_throws(world.get<Mass>(ship), TW_NOT_FOUND, "has no Mass");
    assert_throws(world.get_mut<Mass>(ship), TW_NOT_FOUND, "Mass");
    assert_throws(world.resource<Mass>(), TW_NOT_FOUND, "no resource Mass");
    assert_throws(world.set(ship, Mass{}), TW_NOT_FOUND, "Mass");
    assert_throws(world.each([&](const Position &) { world.try_get_mut<Position>(ship); }), TW_BUSY,
                  "only reads Position");
    assert_throws(world.attach<std::string>(ship, std::string(), 1), TW_FAILED, "exception");
    assert_null(world.attached<std::string>(ship));
    assert_throws(tw::session<Inputs>().settle(), TW_INVALID, "the session is empty");
    world.despawn(ship);
    assert_throws(world.reader<Position>().get(ship), TW_NOT_FOUND, "is not alive");
    assert_ok(world.step());
}

TEST(a_write_that_finds_no_memory_says_so) {
    bool is_full = false;
    tw_world_options options{};
    options.allocator.user = &is_full;
    options.allocator.allocate = [](void *full, size_t size, size_t align) {
        return *static_cast<bool *>(full) ? nullptr
                                          : std::aligned_alloc(align, (size / align + 1) * align);
    };
    options.allocator.release = [](void *, void *memory, size_t) { std::free(memory); };
    tw::world world(options);
    tw::entity ship = world.spawn(Position{1});
    constexpr size_t many = 2000; /* whose copies need more than the pool has at hand */
    std::vector<tw::world> forks;
    forks.reserve(many);
    while (forks.size() < many) {
        forks.push_back(world.fork());
    }
    auto write_to_each = [&] {
        for (tw::world &fork : forks) {
            fork.get_mut<Position>(ship).x = 2;
        }
    };
    is_full = true;
    assert_throws(write_to_each(), TW_NO_MEMORY, "memory");
}

static void boom() {
    throw std::runtime_error("boom");
}

TW_PROCESSOR(explode, (write, Position, p)) {
    p[0].x++;
    boom();
}

TW_WORLD_PROCESSOR(explode_alone) {
    TW_EACH(world, entity, (write, Position, p)) {
        p->x++;
        boom();
    }
    return TW_OK;
}

TEST(an_exception_fails_the_tick_and_no_later_one) {
    using adding = void (*)(tw::world &);
    const adding ways[] = {
        [](tw::world &w) { tw::must(tw_add_processor(w, explode, 0)); },
        [](tw::world &w) { tw::must(tw_add_processor(w, explode_alone, 0)); },
        [](tw::world &w) {
            w.add_processor("p", 0, [](Position &p) { p.x++ % 999 ? void() : boom(); });
        },
        [](tw::world &w) {
            w.add_processor("p", 0, [](tw::world &self) { self.each([](Position &) { boom(); }); });
        },
        [](tw::world &w) {
            w.add_processor(
                "p", 0, [](Position &) {}, [](tw::const_world) { return boom(), true; });
        },
        [](tw::world &w) {
            w.add_processor("p", 0, [](tw::world &self) { self.spawn<Frozen>(); });
            w.observe<Frozen>(TW_ON_ENTER, [](tw::world &, tw::entity) { boom(); });
        },
        [](tw::world &w) {
            w.add_processor("p", 0, [](Position &) {});
            w.add_hook(TW_PRE_TICK, [first = true](tw::world &, int64_t) mutable {
                return std::exchange(first, false) ? boom() : void();
            });
        },
    };
    const tw::world start = crowd(3);
    for (adding add : ways) {
        tw_fork_options options{};
        options.history = 2;
        tw::world world = start.fork(options);
        add(world);
        uint64_t before = world.hash();
        assert_fails(world.step(), TW_FAILED, "an exception was thrown: boom");
        assert_int_equal(world.hash(), before);
        tw_processor_info only;
        tw_list_processors(world, &only, 1);
        world.remove_processor(std::string(only.name).c_str());
        assert_ok(world.step());
    }
}

TEST(an_exception_in_a_session_fails_its_call) {
    Peer peer;
    tw::session_options<Inputs> options = peer.options(3);
    options.on_confirm = [](int64_t tick, tw::const_world) { tick == 0 ? boom() : void(); };
    tw::session<Inputs> session(peer.world, options);
    assert_fails(session.step({}), TW_FAILED, "callback, an exception was thrown: boom");
    assert_ok(session.step({}));
    assert_int_equal(session.info().confirmed, 1);
}
#endif

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(values_work_in_templates),
        cmocka_unit_test(worlds_move_and_forks_outlive_them),
        cmocka_unit_test(a_failure_that_nobody_reads_ends_the_program),
        cmocka_unit_test(a_loop_takes_what_its_parameters_say),
        cmocka_unit_test(a_loop_that_fails_says_so),
        cmocka_unit_test(lists_are_sorted_and_trees_keep_their_order),
        cmocka_unit_test(a_lambda_on_threads_gives_what_the_macro_gives_alone),
        cmocka_unit_test(processors_look_up_raise_and_wait),
        cmocka_unit_test(captures_last_as_long_as_some_world_has_them),
        cmocka_unit_test(a_body_fails_the_tick_with_a_status),
        cmocka_unit_test(locals_are_constructed_and_destroyed_in_place),
        cmocka_unit_test(an_old_save_is_migrated),
        cmocka_unit_test(two_peers_agree_after_rewinds),
#ifdef __cpp_exceptions
        cmocka_unit_test(failures_throw),
        cmocka_unit_test(a_write_that_finds_no_memory_says_so),
        cmocka_unit_test(an_exception_fails_the_tick_and_no_later_one),
        cmocka_unit_test(an_exception_in_a_session_fails_its_call),
#endif
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
