#include "expr/cells/layers.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "ecs/entity/index.h"
#include "sim/hash.h"
#include "tickwood/resource.h"
#include "tickwood/text.h"

/* `names` has a space on each side of each layer. `fingerprint` is of the cells as they were made.
 */
TW_COMPONENT(TickwoodLayers, (int64_t, width), (int64_t, height), (tw_text, names),
             (uint64_t, fingerprint));

typedef struct cell_coordinates {
    int32_t x, y;
} cell_coordinates;

/* ---- Which types are of cells ---- */

const tw_type *twi_cell_type(const tw_world *world) {
    const tw_type *cell = tw_resource(world, TickwoodLayers) ? tw_find_type(world, TWI_CELL) : NULL;
    return cell && cell->field_count == 2 ? cell : NULL;
}

static bool is_layer(const tw_world *world, const tw_type *type) {
    const TickwoodLayers *made = tw_resource(world, TickwoodLayers);
    if (!made || type->storage != TW_CHUNKED || type->field_count != 1 ||
        type->fields->form != TW_SCALAR || type->fields->kind == TW_TEXT ||
        type->size != tw_kind_size(type->fields->kind)) {
        return false;
    }
    const char *names = tw_text_string(&made->names);
    size_t size = strlen(type->name);
    for (const char *at = strchr(names, ' '); at; at = strchr(at + 1, ' ')) {
        if (strncmp(at + 1, type->name, size) == 0 && at[size + 1] == ' ') {
            return true;
        }
    }
    return false;
}

const tw_type *twi_find_layer(const tw_world *world, const char *name) {
    const tw_type *type = tw_find_type(world, name);
    return type && twi_cell_type(world) && is_layer(world, type) ? type : NULL;
}

bool twi_is_word_of_cells(const char *name) {
    static const char *const words[] = {"cell",  "here",     "empty",     "x",    "y",     "dx",
                                        "dy",    "distance", "tick",      "self", "pi",    "index",
                                        "inf",   "nan",      "entity_id", "none", "true",  "false",
                                        "inbox", "message",  "if",        "then", "else",  "and",
                                        "or",    "not",      "in",        "let",  "params"};
    for (size_t i = 0; i < TWI_LENGTH(words); i++) {
        if (twi_compare_names(name, words[i]) == 0) {
            return true;
        }
    }
    return false;
}

bool twi_is_of_cells(const tw_world *world, const tw_type *type) {
    const tw_type *cell = twi_cell_type(world);
    return cell && (type == cell || is_layer(world, type));
}

tw_status twi_refuse_cell(const tw_world *world, tw_entity entity) {
    const tw_type *cell = twi_cell_type(world);
    if (cell && tw_has_key(world, entity, cell->key)) {
        return tw_fail(
            TW_INVALID,
            "entity %llu is a cell of the grid; only the values of its layers can change",
            (unsigned long long)entity);
    }
    return TW_OK;
}

tw_status twi_refuse_type_of_cells(const tw_world *world, const tw_type *type) {
    if (twi_is_of_cells(world, type)) {
        return tw_fail(TW_INVALID, "only the grid's cells have %s, and they come with the world",
                       type->name);
    }
    return TW_OK;
}

tw_status twi_check_layer_size(const tw_world *world, const int64_t size[2]) {
    const TickwoodLayers *made = tw_resource(world, TickwoodLayers);
    if (made && (made->width != size[0] || made->height != size[1])) {
        return tw_fail(TW_INVALID,
                       "the grid has layers of %lld by %lld cells, so it cannot become %lld by "
                       "%lld; create a world of that size",
                       (long long)made->width, (long long)made->height, (long long)size[0],
                       (long long)size[1]);
    }
    return TW_OK;
}

/* ---- Finding the cells ---- */

/* NULL unless all entities with coordinates are in one archetype. */
static tw_status find_archetype(const tw_world *world, const tw_type *cell,
                                const tw_archetype **cells) {
    tw_query query = {.term_count = 1, .terms = {{cell->key, cell, TW_ALL, TW_FILTER}}};
    size_t count;
    TW_TRY(tw_list_archetypes(world, &query, cells, 1, &count));
    if (count != 1) {
        *cells = NULL;
    }
    return TW_OK;
}

/* Covers the shape, and every row's coordinates. Blocks keep their hashes until they are written,
 * so those are not read again. */
static uint64_t fingerprint_of(const tw_world *world, const tw_archetype *cells,
                               const tw_type *cell) {
    const twi_member *coordinates = twi_member_of(cells->shape, cell->key);
    uint64_t hash =
        twi_has_column(coordinates) ? twi_hash_type_column(world, cells, coordinates->index) : 0;
    for (size_t i = 0; i < cells->shape->count; i++) {
        hash = twi_mix(hash, twi_facts(cells->shape->types[i])->layout_hash);
    }
    return hash;
}

static bool has_size(const tw_archetype *cells, int64_t width, int64_t height) {
    return width >= 1 && width <= cells->rows && cells->rows % width == 0 &&
           cells->rows / width == height;
}

tw_status twi_find_cells(const tw_world *world, twi_layers *layers) {
    const TickwoodLayers *made = tw_resource(world, TickwoodLayers);
    const tw_type *cell = twi_cell_type(world);
    if (!cell) {
        return tw_fail(TW_NOT_FOUND, "the world has no layers");
    }
    const tw_archetype *cells;
    TW_TRY(find_archetype(world, cell, &cells));
    if (!cells || !has_size(cells, made->width, made->height) ||
        fingerprint_of(world, cells, cell) != made->fingerprint) {
        return tw_fail(TW_INVALID,
                       "the grid's layers cannot be used: a cell was spawned, despawned or moved, "
                       "or it gained or lost a component");
    }
    twi_record first = twi_find(&world->state, twi_entity_in_row(cells, 0));
    *layers = (twi_layers){{made->width, made->height}, twi_record_archetype(first)};
    return TW_OK;
}

/* ---- Making them ---- */

static tw_status spawn_cells(tw_world *world, const int64_t size[2], tw_value *values,
                             size_t count) {
    const tw_allocator *allocator = tw_world_allocator(world);
    size_t rows = (size_t)(size[0] * size[1]), width = (size_t)size[0];
    cell_coordinates *coordinates = twi_alloc(allocator, rows * sizeof *coordinates);
    if (!coordinates) {
        return twi_no_memory();
    }
    for (size_t row = 0; row < rows; row++) {
        coordinates[row] = (cell_coordinates){(int32_t)(row % width), (int32_t)(row / width)};
    }
    values[0].data = coordinates;
    tw_status status = tw_spawn_arrays(world, rows, NULL, values, count);
    twi_free(allocator, coordinates, rows * sizeof *coordinates);
    return status;
}

static tw_status list_names(const tw_world *world, const tw_value *layers, size_t count,
                            tw_text *names) {
    tw_bytes text = {.allocator = tw_world_allocator(world)};
    twi_writer writer = {.bytes = &text};
    twi_print(&writer, " ");
    for (size_t i = 0; i < count; i++) {
        twi_print(&writer, "%s ", layers[i].type->name);
    }
    tw_status status = writer.status;
    if (status == TW_OK) {
        status = tw_make_text(world, (const char *)text.data, names);
    }
    tw_bytes_free(&text);
    return status;
}

tw_status twi_create_cells(tw_world *world, const int64_t size[2], const tw_value *layers,
                           size_t count) {
    static const tw_field fields[] = {{.name = "x", .kind = TW_I32}, {.name = "y", .kind = TW_I32}};
    const tw_type *cell;
    TW_TRY(
        tw_define(world, &(tw_type){.name = TWI_CELL, .fields = fields, .field_count = 2}, &cell));
    tw_value values[1 + TWI_MAX_LAYERS] = {{cell->key, cell, NULL}};
    memcpy(values + 1, layers, count * sizeof *layers);
    TW_TRY(spawn_cells(world, size, values, 1 + count));

    const tw_archetype *cells;
    TW_TRY(find_archetype(world, cell, &cells));
    if (!cells) {
        return tw_fail(TW_EXISTS, "the world has cells already");
    }
    TickwoodLayers made = {size[0], size[1], .fingerprint = fingerprint_of(world, cells, cell)};
    TW_TRY(list_names(world, layers, count, &made.names));
    return tw_set_resource(world, TW_VALUE(TickwoodLayers, &made));
}
