/* A native model as a plug-in: atoms that decay at random.
 *
 *     cc -shared -fPIC -O2 -ffp-contract=off -I include examples/plugin/decay.c -o decay.so
 *     tickwood --plugin decay.so world create sample --model decay --set atoms=5000
 *     tickwood --plugin decay.so run sample --steps 100
 *     tickwood metrics sample --every 10 */
#include <tickwood/plugin.h>
#include <tickwood/tickwood.h>

TW_COMPONENT(Params, (uint32_t, atoms, 1000), (double, chance, 0.05));
TW_COMPONENT(Atom, (int32_t, age));

TW_PROCESSOR(decay, (write, Atom, atom), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        atom[i].age++;
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        if (tw_chance(&rng, params->chance)) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

static tw_status check(const tw_world *world) {
    double chance = tw_resource(world, Params)->chance;
    return chance >= 0 && chance <= 1 ? TW_OK : tw_fail(TW_INVALID, "chance must be from 0 to 1");
}

static tw_status spawn_atoms(tw_world *world, size_t count) {
    tw_value atom = TW_DEFAULT(Atom);
    return tw_spawn_copies(world, count, NULL, &atom, 1);
}

static tw_status populate(tw_world *world) {
    return spawn_atoms(world, tw_resource(world, Params)->atoms);
}

/* The custom command {"action": "refill", "atoms": 50} arrives as one of these. */
TW_COMPONENT(Refill, (uint16_t, atoms, 100));

static tw_status refill(tw_world *world, const void *arguments) {
    const Refill *asked = arguments;
    return spawn_atoms(world, asked->atoms);
}

static const tw_native_model decay_model = {
    .name = "decay",
    .description = "Atoms that decay at random",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Atom), NULL},
    .processors = (const tw_native_processor[]){{.processor = TW_PROCESSOR_OF(decay)}, {0}},
    .check = check,
    .populate = populate,
    .metrics = (const tw_native_metric[]){{"atoms", "count(Atom)"}, {0}},
    .actions = (const tw_native_action[]){{"refill", refill, TW_TYPE(Refill)}, {0}},
    .view = {.y = "atom.age"},
};

TW_PLUGIN(&decay_model);
