#include "table/import/edge_nodes.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "format/value_text.h"
#include "table/import/importer.h"

typedef struct twi_keyed_node {
    tw_text key;
    tw_entity entity;
    tw_entity namesake; /* another with that key, if any */
} keyed_node;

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
static keyed_node *node_for(twi_node_index *index, tw_text key) {
    bool is_text = index->import->edges.key->kind == TW_TEXT;
    uint64_t hash = is_text ? hash_key_text(tw_text_string(&key)) : key.opaque;
    for (uint64_t attempt = 0;; attempt++) {
        twi_map_entry *place = twi_map_insert(&index->places, twi_mix(hash, attempt) | 1);
        if (!place || TWI_RESERVE(index->places.allocator, &index->nodes, 1) != TW_OK) {
            return NULL;
        }
        if (!place->number) {
            index->nodes.items[index->nodes.count++] = (keyed_node){.key = key};
            place->number = index->nodes.count;
        }
        keyed_node *node = &index->nodes.items[place->number - 1];
        if (is_text ? is_same_key_text(tw_text_string(&node->key), tw_text_string(&key))
                    : node->key.opaque == key.opaque) {
            return node;
        }
    }
}

tw_status twi_index_node(twi_node_index *index, tw_entity entity) {
    const twi_edge_list *edges = &index->import->edges;
    const char *value = tw_get_key(index->world, entity, edges->node_types.items[0]->key);
    tw_text key = {0};
    memcpy(&key, value + edges->key->offset, tw_kind_size(edges->key->kind));
    keyed_node *node = node_for(index, key);
    if (!node) {
        return twi_no_memory();
    }
    *(node->entity ? &node->namesake : &node->entity) = entity;
    return TW_OK;
}

static tw_status add_node(twi_node_index *index, keyed_node *node) {
    twi_edge_list *edges = &index->import->edges;
    while (index->new_node.count < edges->node_types.count) {
        const tw_type *given = edges->node_types.items[index->new_node.count];
        TW_TRY(TWI_RESERVE(NULL, &index->new_node, 1));
        index->new_node.items[index->new_node.count++] = (tw_value){given->key, given, NULL};
    }
    const tw_type *type = edges->node_types.items[0];
    void *value = twi_alloc_aligned(NULL, type->size, twi_max(type->align, TWI_ALIGN));
    if (!value) {
        return TW_NO_MEMORY;
    }
    tw_read_defaults(type, value);
    memcpy((char *)value + edges->key->offset, &node->key, tw_kind_size(edges->key->kind));
    index->new_node.items[0].data = value;
    tw_status status =
        tw_spawn_values(index->world, &node->entity, index->new_node.items, index->new_node.count);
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

tw_status twi_find_node(twi_node_index *index, tw_text key, tw_entity *entity) {
    const twi_edge_list *edges = &index->import->edges;
    if (!edges->key) {
        *entity = key.opaque;
        return tw_alive(index->world, *entity)
                   ? TW_OK
                   : tw_fail(TW_INVALID, "entity %" PRIu64 " is not alive", *entity);
    }
    keyed_node *node = node_for(index, key);
    if (!node) {
        return twi_no_memory();
    }
    if (!node->entity && edges->adds_nodes) {
        TW_TRY(add_node(index, node));
    }
    *entity = node->entity;
    return node->entity && !node->namesake ? TW_OK : fail_key(index->import, node);
}

void twi_free_node_index(twi_node_index *index) {
    TWI_ARRAY_FREE(index->places.allocator, &index->nodes);
    TWI_ARRAY_FREE(NULL, &index->new_node);
    twi_map_free(&index->places);
}
