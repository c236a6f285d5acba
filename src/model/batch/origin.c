#include "model/batch/origin.h"

#include "base/error.h"
#include "ecs/query/loop_status.h"
#include "ecs/world.h"
#include "expr/cells/layers.h"
#include "model/files.h"
#include "model/grid.h"
#include "model/library.h"
#include "model/model_text.h"
#include "sim/schedule.h"

enum { MOST_SHAPES = 64 };

static tw_status populate_native(tw_world *world, void *user) {
    const tw_native_model *model = user;
    if (model->check) {
        TW_TRY(twi_after_callback(model->check(world)));
    }
    return model->populate ? twi_after_callback(model->populate(world)) : TW_OK;
}

/* The cells were made with the base. */
static tw_status check_grid(const twi_batch_origin *origin, const tw_world *world) {
    int64_t size[2];
    TW_TRY(twi_measure_grid(world, &origin->model, size));
    if (twi_check_layer_size(world, size) != TW_OK) {
        return tw_fail(TW_INVALID,
                       "in a batch, a grid with layers must have the same size for every seed");
    }
    return TW_OK;
}

static tw_status populate_declared(const twi_batch_origin *origin, tw_world *world) {
    if (twi_cell_type(world)) {
        TW_TRY(check_grid(origin, world));
    }
    return twi_populate_declared(world, &origin->model, origin->file, origin->spawners);
}

tw_status twi_make_world(const twi_batch_origin *origin, uint64_t seed, tw_world **world) {
    tw_fork_options options = {.seed = seed, .reseed = true};
    const tw_world *start = origin->shaped ? origin->shaped : origin->base;
    TW_TRY(tw_fork(origin->is_model ? start : origin->first, &options, world));
    tw_status status = TW_OK;
    if (origin->native) {
        status = tw_atomically(*world, populate_native, (void *)origin->native);
    } else if (origin->file) {
        status = populate_declared(origin, *world);
    }
    if (status != TW_OK) {
        tw_destroy(world);
    }
    return status;
}

tw_status twi_fork_for_batch(const tw_world *world, tw_world **fork) {
    TW_TRY(tw_fork(world, NULL, fork));
    tw_status status = twi_bind_all(*fork);
    if (!twi_is_temporary(status)) {
        return TW_OK; /* code that is missing fails only a step */
    }
    tw_destroy(fork);
    return status;
}

/* ---- Opening ---- */

/* Sets `native` or `file`. */
static tw_status find_model(twi_batch_origin *origin, const tw_batch_options *options) {
    if (options->model) {
        const twi_embedded *text;
        TW_TRY(twi_library_find(options->library, options->model, &origin->native, &text));
        return text ? twi_parse_model_text(text->bytes, text->size, &origin->file) : TW_OK;
    }
    TW_TRY(twi_parse_model_text(options->file, options->file_size, &origin->file));
    return options->path ? twi_inline_files(origin->file, options->path) : TW_OK;
}

static tw_status prepare(twi_batch_origin *origin, tw_world *world, const tw_library *library,
                         const json_t *params) {
    TW_TRY(tw_set_host(world, tw_library_host(library)));
    if (origin->native) {
        tw_native_model empty = *origin->native;
        empty.populate = NULL;
        return twi_start_from_native(world, &empty, params);
    }
    TW_TRY(twi_prepare_declared(world, origin->file, params, &origin->model));
    size_t count = json_array_size(json_object_get(origin->file, "spawn"));
    origin->spawners = twi_alloc_zeroed(NULL, (count + 1) * sizeof *origin->spawners);
    origin->spawner_count = origin->spawners ? count : 0;
    return origin->spawners ? TW_OK : TW_NO_MEMORY;
}

static tw_status make_base(twi_batch_origin *origin, const tw_batch_options *options,
                           uint64_t seed) {
    json_t *params;
    TW_TRY(twi_json_parse_object(options->params, "params", &params));
    tw_world *world;
    tw_status status = tw_create(&(tw_world_options){.seed = seed}, &world);
    if (status == TW_OK) {
        status = prepare(origin, world, options->library, params);
    }
    if (status == TW_OK) {
        status = tw_snapshot(world, &origin->base);
    }
    tw_destroy(&world);
    json_decref(params);
    return status;
}

static bool can_have(const tw_world *world, const twi_shape *shape) {
    bool knows_all = !shape->has_stable;
    for (size_t i = 0; i < shape->count; i++) {
        knows_all &= twi_schema_find(world->state.schema, shape->types[i]->key) != NULL;
    }
    return knows_all;
}

/* Empty archetypes are not state, so they change no result. */
static tw_status make_shaped(twi_batch_origin *origin) {
    const twi_state *first = &origin->first->state;
    tw_world *world;
    tw_status status = tw_fork(origin->base, NULL, &world);
    for (size_t i = 0; status == TW_OK && i < twi_min(twi_archetype_count(first), MOST_SHAPES);
         i++) {
        const twi_shape *shape = twi_archetype_in_order(first, i)->shape;
        uint32_t number;
        if (can_have(world, shape)) {
            status = twi_make_archetype(world, shape, NULL, 0, 0, &number);
        }
    }
    if (status == TW_OK) {
        status = tw_snapshot(world, &origin->shaped);
    }
    tw_destroy(&world);
    return status;
}

/* Making the first world compiles the spawn rules. After that the origin is only read. */
static tw_status make_first(twi_batch_origin *origin, const tw_batch_options *options,
                            uint64_t seed) {
    TW_TRY(find_model(origin, options));
    TW_TRY(make_base(origin, options, seed));
    tw_world *world;
    TW_TRY(twi_make_world(origin, seed, &world));
    tw_status status = tw_snapshot(world, &origin->first);
    tw_destroy(&world);
    return status == TW_OK ? make_shaped(origin) : status;
}

/* The ordinary start fails in the same way, and also finds the line of the file. */
static tw_status explain(tw_status status, const tw_batch_options *options, uint64_t seed) {
    tw_world *world;
    TW_TRY(tw_create(&(tw_world_options){.seed = seed}, &world));
    tw_status again = twi_start_from_texts(world, options->library, options->file,
                                           options->file_size, options->path, options->params);
    tw_destroy(&world);
    return again == TW_OK ? status : again;
}

static tw_status open_model(twi_batch_origin *origin, const tw_batch_options *options) {
    uint64_t seed = options->seeds ? options->seeds[0] : 0;
    origin->is_model = true;
    tw_status status = make_first(origin, options, seed);
    if (status != TW_OK && !twi_is_temporary(status) && options->file) {
        return explain(status, options, seed);
    }
    return status;
}

tw_status twi_open_origin(twi_batch_origin *origin, const tw_batch_options *options) {
    bool has_file = options->file || options->path;
    int sources = (options->world != NULL) + (options->model != NULL) + has_file;
    if (sources != 1 || (!options->world && !options->library)) {
        return tw_fail(TW_INVALID, "a batch needs either a world, or a library and one model");
    }
    if (options->world) {
        tw_world *world;
        TW_TRY(twi_fork_for_batch(options->world, &world));
        tw_status status = tw_set_params(world, options->params);
        if (status == TW_OK) {
            status = tw_snapshot(world, &origin->first);
        }
        tw_destroy(&world);
        return status;
    }
    if (options->model || options->file) {
        return open_model(origin, options);
    }
    tw_bytes text = {0};
    tw_status status = twi_read_small_file(options->path, &text);
    if (status == TW_OK) {
        tw_batch_options with_text = *options;
        with_text.file = text.data ? (const void *)text.data : "";
        with_text.file_size = text.size;
        status = open_model(origin, &with_text);
    }
    tw_bytes_free(&text);
    return status;
}

void twi_close_origin(twi_batch_origin *origin) {
    for (size_t i = 0; i < origin->spawner_count; i++) {
        twi_free_spawner(&origin->spawners[i]);
    }
    twi_free(NULL, origin->spawners, (origin->spawner_count + 1) * sizeof *origin->spawners);
    json_decref(origin->model.outline);
    json_decref(origin->file);
    tw_destroy(&origin->shaped);
    tw_destroy(&origin->base);
    tw_destroy(&origin->first);
}
