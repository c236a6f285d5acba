#include "table/import/edges.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "format/model_resource.h"
#include "format/value_text.h"
#include "table/import/batches.h"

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
    if (key->form != TW_SCALAR || key->kind == TW_BOOL || twi_is_float(key->kind)) {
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

/* ---- Nodes ---- */

/* A key is a field's bytes, with zeros after them. */
typedef struct keyed_node {
    tw_text key;
    tw_entity entity;
    tw_entity namesake; /* another with that key, if any */
} keyed_node;

typedef struct linking {
    tw_import *import;
    tw_world *world;
    TWI_ARRAY(keyed_node) nodes;
    twi_map places; /* from a key's hash to its place in `nodes`, plus 1 */
    twi_map links;  /* by the ids of their ends */
    TWI_ARRAY(tw_value) new_node;
    tw_entity *row_links;
} linking;

/* A no-break space looks like any other, so it must not make a second node. */
static uint8_t next_key_byte(const char **text) {
    bool is_space = (*text)[0] == '\xc2' && (*text)[1] == '\xa0';
    *text += 1 + is_space;
    return is_space ? ' ' : (uint8_t)(*text)[-1];
}

static uint64_t hash_key_text(const char *text) {
    uint64_t hash = 0;
    while (*text) {
        hash = twi_mix(hash, next_key_byte(&text));
    }
    return hash;
}

static bool is_same_key_text(const char *a, const char *b) {
    while (*a && *b) {
        if (next_key_byte(&a) != next_key_byte(&b)) {
            return false;
        }
    }
    return *a == *b;
}

/* The node with that key, whose entity is 0 if it has just been added. NULL when out of memory. */
static keyed_node *node_for(linking *work, tw_text key) {
    bool is_text = work->import->edges.key->kind == TW_TEXT;
    uint64_t hash = is_text ? hash_key_text(tw_text_string(&key)) : key.opaque;
    for (uint64_t attempt = 0;; attempt++) {
        twi_map_entry *place = twi_map_insert(&work->places, twi_mix(hash, attempt) | 1);
        if (!place || TWI_RESERVE(work->places.allocator, &work->nodes, 1) != TW_OK) {
            return NULL;
        }
        if (!place->number) {
            work->nodes.items[work->nodes.count++] = (keyed_node){.key = key};
            place->number = work->nodes.count;
        }
        keyed_node *node = &work->nodes.items[place->number - 1];
        if (is_text ? is_same_key_text(tw_text_string(&node->key), tw_text_string(&key))
                    : node->key.opaque == key.opaque) {
            return node;
        }
    }
}

static tw_status note_node(linking *work, tw_entity entity) {
    const twi_edge_list *edges = &work->import->edges;
    const char *value = tw_get_key(work->world, entity, edges->node_types.items[0]->key);
    tw_text key = {0};
    memcpy(&key, value + edges->key->offset, tw_kind_size(edges->key->kind));
    keyed_node *node = node_for(work, key);
    if (!node) {
        return twi_no_memory();
    }
    *(node->entity ? &node->namesake : &node->entity) = entity;
    return TW_OK;
}

static tw_status add_node(linking *work, keyed_node *node) {
    twi_edge_list *edges = &work->import->edges;
    const tw_type *type = edges->node_types.items[0];
    void *value = twi_alloc_aligned(NULL, type->size, twi_max(type->align, TWI_ALIGN));
    if (!value) {
        return TW_NO_MEMORY;
    }
    tw_read_defaults(type, value);
    memcpy((char *)value + edges->key->offset, &node->key, tw_kind_size(edges->key->kind));
    work->new_node.items[0].data = value;
    tw_status status =
        tw_spawn_values(work->world, &node->entity, work->new_node.items, work->new_node.count);
    twi_free(NULL, value, type->size);
    edges->new_nodes++;
    return status;
}

static tw_status fail_key(const tw_import *import, const keyed_node *node) {
    const twi_edge_list *edges = &import->edges;
    char key[TWI_NUMBER_TEXT + 104] = "", name[TWI_COLUMN_NAME];
    if (edges->key->kind == TW_TEXT) {
        snprintf(key, sizeof key, "\"%.100s\"", tw_text_string(&node->key));
    } else {
        key[twi_item_text(edges->key->kind, &node->key, 0, key)] = '\0';
    }
    twi_field_column_name(edges->node_types.items[0], edges->key, name);
    if (node->namesake) {
        return tw_fail(TW_INVALID,
                       "entities %" PRIu64 " and %" PRIu64 " both have %s for their %s; a key must "
                       "name one",
                       node->entity, node->namesake, key, name);
    }
    return tw_fail(TW_INVALID, "no entity has %s for its %s; %s makes the nodes that are missing",
                   key, name, TWI_WORDING(import, "--add-nodes", "add_nodes=True"));
}

static tw_status find_end(linking *work, tw_text key, tw_entity *entity) {
    const twi_edge_list *edges = &work->import->edges;
    if (!edges->key) {
        *entity = key.opaque;
        return tw_alive(work->world, *entity)
                   ? TW_OK
                   : tw_fail(TW_INVALID, "entity %" PRIu64 " is not alive", *entity);
    }
    keyed_node *node = node_for(work, key);
    if (!node) {
        return twi_no_memory();
    }
    if (!node->entity && edges->adds_nodes) {
        TW_TRY(add_node(work, node));
    }
    *entity = node->entity;
    return node->entity && !node->namesake ? TW_OK : fail_key(work->import, node);
}

/* Puts entities in place of a row's two keys. */
static tw_status find_ends(linking *work, const twi_import_batch *batch, size_t row) {
    tw_text *keys = twi_batch_value(batch, &work->import->parts.items[TWI_ENDS_PART], row);
    TW_TRY(find_end(work, keys[0], &keys[0].opaque));
    return find_end(work, keys[1], &keys[1].opaque);
}

/* ---- Links ---- */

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
    tw_query query = {0};
    TW_TRY(tw_query_add(&query, type, TW_ALL, TW_FILTER));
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

static bool is_same_field(const tw_field *field, const void *a, const void *b) {
    size_t count = twi_max(field->length, 1), other_count = count;
    if (field->kind == TW_TEXT) {
        return tw_text_equal(a, b);
    }
    if (field->form == TW_LIST) {
        a = tw_list_items(a, field->kind, &count);
        b = tw_list_items(b, field->kind, &other_count);
    }
    return count == other_count &&
           (count == 0 || memcmp(a, b, count * tw_kind_size(field->kind)) == 0);
}

/* Many lists give each link in both directions. That is harmless unless the two disagree. */
static tw_status check_repeat(linking *work, tw_entity link, const char *data) {
    const tw_import *import = work->import;
    const char *known = tw_get_key(work->world, link, import->edges.network->key);
    for (size_t i = 0; i < import->columns.count; i++) {
        const twi_import_column *column = &import->columns.items[i];
        const tw_field *field = column->part == TWI_DATA_PART ? column->field : NULL;
        if (field && !is_same_field(field, known + field->offset, data + field->offset)) {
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
    TW_TRY(TWI_RESERVE(NULL, &work->new_node, import->edges.node_types.count));
    for (size_t i = 0; i < import->edges.node_types.count; i++) {
        const tw_type *type = import->edges.node_types.items[i];
        work->new_node.items[work->new_node.count++] = (tw_value){type->key, type, NULL};
    }
    if (import->edges.key) {
        TW_TRY(note_all(work, import->edges.node_types.items[0], note_node));
    }
    TW_TRY(note_all(work, import->edges.network, note_link));
    TW_TRY(visit_rows(work, find_ends));
    return visit_rows(work, link_row);
}

tw_status twi_link_rows(tw_import *import, tw_world *world, tw_entity *links) {
    linking work = {.import = import,
                    .world = world,
                    .places.allocator = import->allocator,
                    .links.allocator = import->allocator,
                    .row_links = links};
    tw_status status = tw_atomically(world, link_all, &work);
    TWI_ARRAY_FREE(import->allocator, &work.nodes);
    TWI_ARRAY_FREE(NULL, &work.new_node);
    twi_map_free(&work.places);
    twi_map_free(&work.links);
    return status;
}
