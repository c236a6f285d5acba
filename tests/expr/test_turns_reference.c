/* Seeded random rules give in turns what a plain interpreter gives, which scans the world for each
 * aggregate. And entities that act at once get the same from tiles and from the machine. */
#include <stdio.h>

#include "ecs/validate.h"
#include "fixture.h"
#include "turn_programs.h"

enum { MOST_AGENTS = 16, FIRST_AGENTS = 10 };

/* ---- The interpreter ---- */

typedef struct agent {
    tw_entity handle; /* 0 if no agent has the id */
    int64_t fields[4];
    tw_entity mate;
    bool has_extra, has_mark;
} agent;

typedef struct model {
    agent agents[MOST_AGENTS]; /* by id */
    tw_entity free_handles[MOST_AGENTS];
    size_t free_count, issued;
    int64_t tally;

    tw_entity self;
    int64_t locals[MOST_LOCALS];
    uint64_t stream; /* mixed with the pass of each loop */
} model;

typedef enum outcome { GO_ON, LEAVE_LOOP, NEXT_PASS, END_TURN } outcome;

/* A dead entity is one that has nothing. */
static agent *find(model *m, tw_entity entity) {
    static agent nobody;
    agent *found = &m->agents[tw_entity_id(entity)];
    nobody = (agent){0};
    return entity && found->handle == entity ? found : &nobody;
}

static int64_t modulo(int64_t a, int64_t b) {
    return (a % b + b) % b;
}

static int64_t value_of(model *m, const part *p, tw_entity row);

/* By id. `asker` gives the key. */
static size_t list_members(model *m, const part *p, tw_entity asker, tw_entity *members) {
    size_t count = 0;
    int64_t key = p->c ? modulo(value_of(m, p->c, asker), 3) : 0;
    bool is_of_others = p->kind == CAN_PICK || p->kind == EACH;
    for (const agent *a = m->agents; a != m->agents + MOST_AGENTS; a++) {
        if (a->handle && !(is_of_others && a->handle == asker) &&
            (a->has_extra || !p->needs_extra) && (!p->c || a->fields[CORE_K] == key) &&
            value_of(m, p->a, a->handle)) {
            members[count++] = a->handle;
        }
    }
    return count;
}

static int64_t fold(model *m, const part *p, tw_entity asker) {
    tw_entity members[MOST_AGENTS], best = 0;
    size_t count = list_members(m, p, asker, members);
    int64_t sum = 0, least = 0, most = 0;
    for (size_t i = 0; p->b && i < count; i++) {
        int64_t value = value_of(m, p->b, members[i]);
        sum += value;
        least = i == 0 || value < least ? value : least;
        if (i == 0 || value > most || (value == most && members[i] < best)) {
            most = value;
            best = members[i];
        }
    }
    if (p->kind != AGGREGATE) {
        return p->kind == ARGMAX ? (int64_t)best : count > 0;
    }
    return (int64_t[]){(int64_t)count, sum, least, most, sum}[p->number];
}

static agent *owner_of(model *m, const part *p, tw_entity row) {
    return find(m, p->a ? (tw_entity)value_of(m, p->a, row) : row);
}

static int64_t value_of(model *m, const part *p, tw_entity row) {
    switch (p->kind) {
    case NUMBER:
    case HANDLE:
        return p->number;
    case LOCAL:
        return m->locals[p->number];
    case FIELD:
        return owner_of(m, p, row)->fields[p->number];
    case TALLY:
        return m->tally;
    case ARITHMETIC: {
        int64_t a = value_of(m, p->a, row), b = value_of(m, p->b, row);
        return modulo(p->number == '+' ? a + b : p->number == '-' ? a - b : a * b, 17);
    }
    case CHOICE:
        return modulo(value_of(m, value_of(m, p->c, row) ? p->a : p->b, row), 17);
    case DRAW:
        return tw_random_below(&(tw_rng){tw_rng_for(m->stream, row).key, (uint64_t)p->number}, 10);
    case LESS:
        return value_of(m, p->a, row) < value_of(m, p->b, row);
    case EQUAL:
        return value_of(m, p->a, row) == value_of(m, p->b, row);
    case BOTH:
        return value_of(m, p->a, row) && value_of(m, p->b, row);
    case EITHER:
        return value_of(m, p->a, row) || value_of(m, p->b, row);
    case NEGATION:
        return !value_of(m, p->a, row);
    case HAS_MARK:
        return owner_of(m, p, row)->has_mark;
    case IS_ALIVE:
        return owner_of(m, p, row)->handle != 0;
    case SELF:
        return (int64_t)row;
    case MATE:
        return (int64_t)find(m, row)->mate;
    default:
        return fold(m, p, row);
    }
}

static size_t population(const model *m) {
    return m->issued - m->free_count;
}

static void change(model *m, const part *p) {
    agent *target = owner_of(m, p, m->self);
    if (p->kind == SPAWN && population(m) < 14) {
        tw_entity handle = m->free_count ? m->free_handles[--m->free_count] : ++m->issued;
        m->agents[tw_entity_id(handle)] =
            (agent){handle, {target->fields[CORE_A]}, m->self, false, false};
    } else if (p->kind == DESPAWN && target->handle) {
        m->free_handles[m->free_count++] = target->handle + (UINT64_C(1) << 31);
        *target = (agent){0};
    } else if (p->kind == ADD_MARK || p->kind == REMOVE_MARK) {
        target->has_mark = p->kind == ADD_MARK;
    } else if (p->kind == ADD_EXTRA || p->kind == REMOVE_EXTRA) {
        target->has_extra = p->kind == ADD_EXTRA;
        target->fields[EXTRA_V] = target->has_extra ? 5 : 0;
        target->fields[EXTRA_W] = 0;
    }
}

static outcome run(model *m, const part *p);

static outcome run_loop(model *m, const part *p) {
    tw_entity members[MOST_AGENTS];
    size_t count = p->kind == EACH    ? list_members(m, p, m->self, members)
                   : p->kind == WHILE ? 3
                                      : (size_t)modulo(value_of(m, p->a, m->self), 4);
    uint64_t stream = m->stream, passes = 0;
    outcome last = GO_ON;
    for (size_t i = 0; i < count && last != LEAVE_LOOP && last != END_TURN; i++) {
        if (p->kind != EACH || find(m, members[i])->handle) {
            m->locals[p->number] = (int64_t)(p->kind == EACH ? members[i] : i + (p->kind == WHILE));
            m->stream = tw_rng_for(stream, ++passes).key;
            last = run(m, p->b);
        }
    }
    m->stream = stream;
    return last == END_TURN ? END_TURN : GO_ON;
}

static outcome run_one(model *m, const part *p) {
    if (p->kind >= RANGE && p->kind <= EACH) {
        return run_loop(m, p);
    }
    if (p->kind == IF) {
        return run(m, value_of(m, p->a, m->self) ? p->b : p->c);
    }
    if (p->kind == BREAK || p->kind == CONTINUE) {
        return !value_of(m, p->a, m->self) ? GO_ON : p->kind == BREAK ? LEAVE_LOOP : NEXT_PASS;
    }
    if (p->kind >= SPAWN) {
        change(m, p);
        return find(m, m->self)->handle ? GO_ON : END_TURN;
    }
    int64_t value = value_of(m, p->b, m->self);
    agent *target = owner_of(m, p, m->self);
    if (p->kind == SET_MATE) {
        target->mate = (tw_entity)value;
    } else if (p->kind == SET_TALLY) {
        m->tally = modulo(value, 1000);
    } else if (p->kind != SET_FIELD) {
        m->locals[p->number] = value;
    } else if (p->number < EXTRA_V || target->has_extra) {
        target->fields[p->number] = modulo(value, p->number == CORE_K ? 3 : 1000);
    }
    return GO_ON;
}

static outcome run(model *m, const part *p) {
    outcome last = GO_ON;
    for (; p && last == GO_ON; p = p->next) {
        last = run_one(m, p);
    }
    return last;
}

/* The order of rows is the engine's own business, so the turns are a shuffle of its list. */
static void step_model(model *m, const turn_program *program, const tw_world *world) {
    tw_entity turns[MOST_AGENTS];
    size_t count = 0;
    TW_EACH(world, entity, (read, Core, core)) {
        (void)core;
        turns[count++] = entity;
    }
    m->stream = tw_stream(world, "random");
    tw_rng rng = tw_rng_for(m->stream, 0);
    tw_shuffle(&rng, turns, count);
    for (size_t i = 0; i < count; i++) {
        m->self = turns[i];
        if (find(m, m->self)->handle) {
            run(m, program->first);
        }
    }
}

/* ---- Comparing ---- */

static void define_as(tw_world *world, const tw_type *declared, tw_storage storage) {
    tw_type type = *declared;
    type.storage = storage;
    type.key = 0;
    assert_ok(tw_define(world, &type, NULL));
}

/* The seed also chooses how Extra and Mark are stored. */
static tw_world *first_world(uint64_t seed) {
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.seed = seed}, &world));
    assert_ok(tw_define(world, TW_TYPE(Core), NULL));
    define_as(world, TW_TYPE(Extra),
              (tw_storage[]){TW_CHUNKED, TW_SPARSE, TW_CHUNKED, TW_STABLE}[seed % 4]);
    define_as(world, TW_TYPE(Mark), seed % 3 ? TW_CHUNKED : TW_SPARSE);
    assert_ok(tw_set_resource(world, TW_NEW(Tally, 1)));
    spawn(world, "10",
          "core.a = random_int(0, 9); core.k = random_int(0, 2); core.mate = entity(random_int(0, "
          "10))\n"
          "if chance(0.6) then add Extra(v = index, w = index / 2); if chance(0.4) then add Mark");
    return world;
}

static agent read_agent(const tw_world *world, tw_entity entity) {
    const Core *core = tw_get(world, entity, Core);
    const Extra *extra = tw_get_key(world, entity, tw_find_type(world, "Extra")->key);
    if (!core) {
        return (agent){0};
    }
    return (agent){entity,
                   {core->a, core->k, extra ? extra->v : 0, extra ? (int64_t)(2 * extra->w) : 0},
                   core->mate,
                   extra != NULL,
                   tw_has_key(world, entity, tw_find_type(world, "Mark")->key)};
}

static bool agrees(const model *m, const tw_world *world) {
    bool is_same =
        tw_entity_count(world) == population(m) && tw_resource(world, Tally)->t == m->tally;
    for (const agent *a = m->agents; a != m->agents + MOST_AGENTS; a++) {
        agent got = read_agent(world, a->handle);
        is_same &= got.handle == a->handle &&
                   memcmp(got.fields, a->fields, sizeof got.fields) == 0 && got.mate == a->mate &&
                   got.has_extra == a->has_extra && got.has_mark == a->has_mark;
    }
    return is_same;
}

static void add_program(tw_world *world, const char *order, const char *const *texts,
                        size_t count) {
    tw_expr_rule rule = {
        .name = "random", .statements = texts, .statement_count = count, .order = order};
    assert_ok(tw_expr_add_processor(world, &rule, 0));
}

TEST(turns_agree_with_an_interpreter) {
    turn_program *program = test_malloc(sizeof *program);
    for (uint64_t seed = 0; seed < 400; seed++) {
        write_turn_program(program, seed, false);
        tw_world *world = first_world(seed), *before;
        model m = {.issued = FIRST_AGENTS, .tally = 1};
        for (tw_entity entity = 1; entity <= FIRST_AGENTS; entity++) {
            m.agents[entity] = read_agent(world, entity);
        }
        /* A rule that writes a resource must name its entity. */
        add_program(world, "random", (const char *[]){program->text, "let me = self"}, 2);
        for (int tick = 0; tick < 2; tick++) {
            model old = m;
            assert_ok(tw_snapshot(world, &before));
            step_model(&m, program, world);
            assert_ok(tw_step(world));
            if (!agrees(&m, world) || !agrees(&old, before)) {
                fail_msg("seed %d differs after tick %d of%s", (int)seed, tick, program->text);
            }
            tw_destroy(&before);
        }
        assert_ok(twi_validate(world));
        tw_destroy(&world);
    }
    test_free(program);
}

/* A loop that does nothing sends a rule to the machine. */
static uint64_t hash_after(uint64_t seed, const char *text, bool on_machine) {
    tw_world *world = first_world(seed);
    add_program(world, NULL, (const char *[]){text, "while false {}"}, on_machine ? 2 : 1);
    assert_ok(tw_run(world, 3));
    assert_ok(tw_remove_processor(world, "random"));
    uint64_t hash = tw_hash(world);
    tw_destroy(&world);
    return hash;
}

TEST(the_machine_agrees_with_tiles) {
    turn_program *program = test_malloc(sizeof *program);
    for (uint64_t seed = 0; seed < 200; seed++) {
        write_turn_program(program, seed, true);
        if (hash_after(seed, program->text, false) != hash_after(seed, program->text, true)) {
            fail_msg("seed %d differs after%s", (int)seed, program->text);
        }
    }
    test_free(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(turns_agree_with_an_interpreter),
                                       cmocka_unit_test(the_machine_agrees_with_tiles)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
