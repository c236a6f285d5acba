#include "table/import/edges.h"

#include <inttypes.h>
#include <stdio.h>

#include "ecs/query/match.h"
#include "ecs/types/value.h"
#include "format/model_resource.h"
#include "table/import/batches.h"
#include "table/import/edge_nodes.h"

/* ---- Options ---- */

static tw_status find_network(const tw_world *world, const char *name, twi_edge_list *edges) {
    const TickwoodModel *model = tw_resource(world, TickwoodModel);
    json_t *outline;
    TW_TRY(twi_json_parse_object(model ? tw_text_string(&model->outline) : NULL, "the stored model",
                                 &outline));
    twi_nearest nearest = {.wanted = name};
    TWI_JSON_EACH(json_object_get(outline, "networks"), member) {
        twi_nearest_offer(&nearest, json_object_iter_key(member));
        if (twi_compare_names(name, json_object_iter_key(member)) == 0) {
            edges->network = tw_find_type(world, name);
            edges->is_directed =
                json_is_true(json_object_get(json_object_iter_value(member), "directed"));
        }
    }
    tw_status status = edges->network ? TW_OK : twi_fail_unknown(TW_INVALID, "network", &nearest);
    json_decref(outline);
    return status;
}

static tw_status add_node_type(const tw_world *world, const char *name, twi_edge_list *edges) {
    const tw_type *type;
    TW_TRY(twi_find_component(world, name, &type));
    for (size_t i = 0; i < edges->node_types.count; i++) {
        if (edges->node_types.items[i] == type) {
            return TW_OK;
        }
    }
    TW_TRY(TWI_RESERVE(NULL, &edges->node_types, 1));
    edges->node_types.items[edges->node_types.count++] = type;
    return TW_OK;
}

static tw_status find_key(const tw_world *world, const char *text, twi_edge_list *edges) {
    const char *field = NULL;
    size_t length = text ? twi_split_column_name(text, &field) : 0;
    if (text && strcmp(text, "entity_id") == 0) {
        return edges->adds_nodes ? tw_fail(TW_INVALID, "new nodes need a field for their keys")
                                 : TW_OK;
    }
    if (!field) {
        return tw_fail(TW_INVALID, "name the field by which the table knows the nodes, such as "
                                   "person.id, or else entity_id");
    }
    char component[TWI_COLUMN_NAME];
    snprintf(component, sizeof component, "%.*s", (int)length, text);
    TW_TRY(add_node_type(world, component, edges));
    TW_TRY(twi_find_field(edges->node_types.items[0], field, "field", &edges->key));
    const tw_field *key = edges->key;
    if (key->form != TW_SCALAR || tw_field_enum(key) || key->kind == TW_BOOL ||
        twi_is_float(key->kind)) {
        return tw_fail(TW_INVALID, "%.100s must be an integer or text", text);
    }
    return TW_OK;
}

tw_status twi_prepare_edges(tw_import *import, const tw_import_options *options) {
    twi_edge_list *edges = &import->edges;
    edges->adds_nodes = options->add_nodes;
    if (!options->network) {
        return tw_fail(TW_INVALID, "a key is for an edge list, so %s is needed",
                       TWI_WORDING(import, "--network", "network="));
    }
    if (options->with_count > 0 && !options->add_nodes) {
        return tw_fail(TW_INVALID, "an edge list gives components only to new nodes; use %s",
                       TWI_WORDING(import, "--add-nodes", "add_nodes=True"));
    }
    TW_TRY(find_network(import->world, options->network, edges));
    TW_TRY(
        twi_at(find_key(import->world, options->key, edges), TWI_WORDING(import, "--key", "key=")));
    for (size_t i = 0; i < options->with_count; i++) {
        TW_TRY(twi_at(add_node_type(import->world, options->with[i], edges),
                      TWI_WORDING(import, "--with", "components")));
    }
    tw_kind kind = edges->key ? edges->key->kind : TW_ENTITY;
    edges->end_fields[0] = (tw_field){.name = "source", .kind = kind};
    edges->end_fields[1] = (tw_field){.name = "target", .kind = kind, .offset = sizeof(uint64_t)};
    edges->ends = (tw_type){.name = "TwLink",
                            .fields = edges->end_fields,
                            .field_count = 2,
                            .size = 2 * sizeof(uint64_t),
                            .align = sizeof(uint64_t)};
    size_t part;
    TW_TRY(twi_import_part(import, &edges->ends, &part));
    return twi_import_part(import, edges->network, &part);
}

tw_status twi_check_end_columns(const tw_import *import) {
    for (size_t end = 0; end < 2; end++) {
        const tw_field *field = &import->edges.end_fields[end];
        bool is_found = false;
        for (size_t i = 0; i < import->columns.count; i++) {
            is_found |= import->columns.items[i].field == field;
        }
        if (!is_found) {
            return tw_fail(TW_INVALID,
                           TWI_WORDING(import,
                                       "the edge list has no column for each link's %s; use --map "
                                       "HEADER=%s",
                                       "the edge list has no column for each link's %s; use "
                                       "map={HEADER: \"%s\"}"),
                           field->name, field->name);
        }
    }
    return TW_OK;
}

/* ---- Links ---- */

typedef struct linking {
    tw_import *import;
    tw_world *world;
    twi_node_index nodes;
    twi_map links; /* by the ids of their ends */
    tw_entity *row_links;
} linking;

static tw_status note_node(linking *work, tw_entity entity) {
    return twi_index_node(&work->nodes, entity);
}

/* Puts entities in place of a row's two keys. */
static tw_status find_ends(linking *work, const twi_import_batch *batch, size_t row) {
    tw_text *keys = twi_batch_value(batch, &work->import->parts.items[TWI_ENDS_PART], row);
    TW_TRY(twi_find_node(&work->nodes, keys[0], &keys[0].opaque));
    return twi_find_node(&work->nodes, keys[1], &keys[1].opaque);
}

/* NULL when out of memory. */
static twi_map_entry *pair_of(linking *work, const TwLink *ends) {
    uint64_t source = tw_entity_id(ends->source), target = tw_entity_id(ends->target);
    bool is_in_order = work->import->edges.is_directed || source < target;
    return twi_map_insert(&work->links,
                          is_in_order ? source << 32 | target : target << 32 | source);
}

static tw_status note_link(linking *work, tw_entity link) {
    const TwLink *ends = tw_get(work->world, link, TwLink);
    twi_map_entry *pair = ends ? pair_of(work, ends) : NULL;
    if (pair) {
        pair->number = link;
    }
    return pair || !ends ? TW_OK : twi_no_memory();
}

static tw_status note_all(linking *work, const tw_type *type,
                          tw_status (*note)(linking *work, tw_entity entity)) {
    tw_query query;
    TW_TRY(twi_query_holders(&query, type, TW_FILTER));
    tw_iter iter;
    tw_iter_read(&iter, work->world, &query);
    tw_status status = TW_OK;
    while (status == TW_OK && tw_iter_next(&iter)) {
        status = tw_check_interrupt();
        for (size_t i = 0; status == TW_OK && i < iter.chunk.count; i++) {
            status = note(work, iter.chunk.entities[i]);
        }
    }
    tw_status closed = tw_iter_close(&iter);
    return status == TW_OK ? closed : status;
}

/* Many lists give each link in both directions. That is harmless unless the two disagree. */
static tw_status check_repeat(linking *work, tw_entity link, const char *data) {
    const tw_import *import = work->import;
    const char *known = tw_get_key(work->world, link, import->edges.network->key);
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        const tw_field *field = column->part == TWI_DATA_PART ? column->field : NULL;
        if (field && !twi_fields_equal(field, known, data)) {
            return tw_fail(TW_INVALID, "the two are linked already, with another %s%s", field->name,
                           import->edges.is_directed ? "" : "; the network is not directed");
        }
    }
    work->import->edges.repeats++;
    return TW_OK;
}

static tw_status link_row(linking *work, const twi_import_batch *batch, size_t row) {
    tw_import *import = work->import;
    const tw_type *network = import->edges.network;
    const tw_entity *found = twi_batch_value(batch, &import->parts.items[TWI_ENDS_PART], row);
    const void *data = twi_batch_value(batch, &import->parts.items[TWI_DATA_PART], row);
    TwLink ends = {found[0], found[1], false};
    twi_map_entry *pair = pair_of(work, &ends);
    if (!pair) {
        return twi_no_memory();
    }
    if (pair->number) {
        TW_TRY(check_repeat(work, pair->number, data));
    } else {
        tw_value values[] = {TW_VALUE(TwLink, &ends),
                             {network->key, network, network->size ? data : NULL}};
        TW_TRY(tw_spawn_values(work->world, &pair->number, values, 2));
        import->first_entity = import->first_entity ? import->first_entity : pair->number;
        import->last_entity = pair->number;
    }
    if (work->row_links) {
        *work->row_links++ = pair->number;
    }
    return TW_OK;
}

static tw_status visit_rows(linking *work,
                            tw_status (*visit)(linking *work, const twi_import_batch *batch,
                                               size_t row)) {
    const tw_import *import = work->import;
    for (size_t i = 0; i < import->batches.count; i++) {
        const twi_import_batch *batch = &import->batches.items[i];
        TW_TRY(tw_check_interrupt());
        for (size_t row = 0; row < batch->count; row++) {
            tw_status status = visit(work, batch, row);
            if (status != TW_OK) {
                return twi_at(status, "row %" PRIu64, twi_batch_ids(import, batch)[row]);
            }
        }
    }
    return TW_OK;
}

static tw_status link_all(tw_world *world TW_I_UNUSED, void *user) {
    linking *work = user;
    const tw_import *import = work->import;
    if (import->edges.key) {
        TW_TRY(note_all(work, import->edges.node_types.items[0], note_node));
    }
    TW_TRY(note_all(work, import->edges.network, note_link));
    TW_TRY(visit_rows(work, find_ends));
    return visit_rows(work, link_row);
}

tw_status twi_link_edge_rows(tw_import *import, tw_world *world, tw_entity *links) {
    linking work = {.import = import,
                    .world = world,
                    .nodes = {import, world, .places.allocator = import->allocator},
                    .links.allocator = import->allocator,
                    .row_links = links};
    tw_status status = tw_atomically(world, link_all, &work);
    twi_free_node_index(&work.nodes);
    twi_map_free(&work.links);
    return status;
}
