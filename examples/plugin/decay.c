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

static tw_status populate(tw_world *world) {
    tw_value atom = TW_DEFAULT(Atom);
    return tw_spawn_copies(world, tw_resource(world, Params)->atoms, NULL, &atom, 1);
}

/* Handles the custom command {"action": "refill"}. */
static tw_status refill(tw_world *world, const char *payload) {
    (void)payload;
    TW_TRY(tw_clear(world));
    return populate(world);
}

static const tw_native_model decay_model = {
    .name = "decay",
    .summary = "Atoms that decay at random",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Atom), NULL},
    .processors = (const tw_native_processor[]){{.processor = TW_PROCESSOR_OF(decay)}, {0}},
    .check = check,
    .populate = populate,
    .metrics = (const tw_native_metric[]){{"atoms", "count(Atom)"}, {0}},
    .actions = (const tw_native_action[]){{"refill", refill}, {0}},
};

TW_PLUGIN(&decay_model);
