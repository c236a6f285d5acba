/* A plug-in as someone wrote it for release 0.1. It is built against that release's headers, which
 * lie beside it, so it holds their inline code and their idea of every struct. Never edit either.
 *
 * It uses what those headers compile into a plug-in: both kinds of loop, processors, keys, access
 * by handle and an iterator on its own stack. */
#include <tickwood/plugin.h>
#include <tickwood/tickwood.h>

TW_COMPONENT(Params, (uint32_t, beasts, 300), (double, pace, 0.25));
TW_COMPONENT(Place, (double, x));
TW_COMPONENT(Beast, (int32_t, age), (int32_t, followers), (tw_entity, leader));
TW_STABLE_COMPONENT(Fleece, (int64_t, grams, 5));
TW_COMPONENT(Tally, (int64_t, resting), (int64_t, grams), (int64_t, branded), (int64_t, marks));
TW_TAG(Resting);

TW_PROCESSOR(follow, (write, Place, place), (read, Beast, beast), (without, Resting),
             (lookup, Place), (resource, Params, params)) {
    for (size_t i = 0; i < count; i++) {
        const Place *ahead = tw_lookup(chunk, beast[i].leader, Place);
        place[i].x += ahead ? (ahead->x - place[i].x) * params->pace : 1;
    }
}

TW_PROCESSOR(tire, (write, Beast, beast), (optional_write, Fleece, fleece)) {
    for (size_t i = 0; i < count; i++) {
        tw_rng rng = tw_rng_for(chunk->stream, chunk->entities[i]);
        beast[i].age++;
        if (fleece) {
            fleece[i].grams += tw_random_below(&rng, 4);
        }
        if (tw_chance(&rng, 0.2)) {
            tw_buffer_add(tw_later(chunk, i), chunk->entities[i], TW_DEFAULT(Resting));
        } else if (tw_chance(&rng, 0.02)) {
            tw_buffer_despawn(tw_later(chunk, i), chunk->entities[i]);
        }
    }
}

/* Brand is not the plug-in's: a world may have it, with one i32. */
static tw_status count_brands(const tw_world *world, Tally *tally) {
    const tw_type *brand = tw_find_type(world, "Brand");
    if (!brand) {
        return TW_OK;
    }
    tw_query query = TW_QUERY((read, Beast, beast));
    TW_TRY(tw_query_add(&query, brand, TW_ALL, TW_READ));
    tw_iter iter;
    (void)tw_iter_read(&iter, world, &query);
    while (tw_iter_next(&iter)) {
        const Beast *beast = iter.chunk.columns[0];
        const int32_t *marks = iter.chunk.columns[1];
        for (size_t i = 0; i < iter.chunk.count; i++) {
            tally->branded++;
            tally->marks += (int64_t)marks[i] * beast[i].age;
        }
    }
    return tw_iter_close(&iter);
}

TW_WORLD_PROCESSOR(muster) {
    Tally tally = {0};
    TW_EACH(world, entity, (write, Beast, beast), (with, Resting)) {
        Beast *leader = tw_get_mut(world, beast->leader, Beast);
        if (leader) {
            leader->followers++;
        }
        tally.resting++;
        if (beast->age % 3 == 0 || !tw_has(world, entity, Fleece)) {
            TW_TRY(tw_remove(world, entity, Resting));
        }
    }
    TW_TRY(tw_loop_status());
    TW_EACH_CHUNK(world, chunk, (read, Fleece, fleece)) {
        for (size_t i = 0; i < chunk->count; i++) {
            tally.grams += fleece[i].grams;
        }
    }
    TW_TRY(count_brands(world, &tally));
    return tw_set_resource(world, TW_VALUE(Tally, &tally));
}

static tw_status populate(tw_world *world) {
    tw_entity last = 0;
    for (uint32_t i = 0; i < tw_resource(world, Params)->beasts; i++) {
        TW_TRY(tw_spawn(world, &last, TW_NEW(Place, i), TW_NEW(Beast, .leader = last)));
        if (i % 2 == 0) {
            TW_TRY(tw_add(world, last, TW_DEFAULT(Fleece)));
        }
    }
    return tw_set_resource(world, TW_DEFAULT(Tally));
}

static const tw_native_model herd = {
    .name = "herd",
    .params = TW_TYPE(Params),
    .components = (const tw_type *const[]){TW_TYPE(Place), TW_TYPE(Beast), TW_TYPE(Fleece),
                                           TW_TYPE(Resting), NULL},
    .processors = (const tw_native_processor[]){{.processor = TW_PROCESSOR_OF(follow)},
                                                {.processor = TW_PROCESSOR_OF(tire)},
                                                {.processor = TW_PROCESSOR_OF(muster)},
                                                {0}},
    .populate = populate,
};

TW_PLUGIN(&herd);
