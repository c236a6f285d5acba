/* A world's values as JSON text, appended as model.h describes.
 *
 * Integers and entities are exact to 64 bits. Floats have the fewest digits that read back exactly;
 * those that JSON has no number for are the strings "NaN", "Infinity" and "-Infinity". Arrays and
 * lists are arrays. Commands accept all of this back. */
#ifndef TICKWOOD_JSON_H
#define TICKWOOD_JSON_H

#include "entity.h"

TW_BEGIN_C

enum {
    TW_MAX_JSON_SIZE = 16 << 20, /* bytes in a model file or a payload */
    TW_MAX_JSON_DEPTH = 64,
    TW_MAX_JSON_CONTAINERS = 1000000 /* lists and objects in one text */
};

/* Appends a text file as UTF-8, with no byte order mark and no terminator. `encoding` is one of
 * iconv's names, such as "CP1251"; NULL takes those that tw_clean_json does. An unknown name, or
 * bytes that are not in that encoding, are TW_INVALID and append nothing. */
TW_API tw_status tw_to_utf8(const void *bytes, size_t size, const char *encoding, tw_bytes *utf8);

/* Turns a JSON file as an editor saved it (UTF-8 with or without a mark, UTF-16, UTF-32 or
 * Windows-1252) into compact UTF-8. A syntax error names its line and column. */
TW_API tw_status tw_clean_json(const void *bytes, size_t size, tw_bytes *json);

/* {"Frozen": {}, "Position": {"x": 1, "y": 2}}. A dead entity is TW_NOT_FOUND. */
TW_API tw_status tw_entity_json(const tw_world *world, tw_entity entity, tw_bytes *json);

/* [{"entity_id": 1, "position__x": 1, "position__y": 2}], with every column of each entity. */
TW_API tw_status tw_rows_json(const tw_world *world, const tw_entity *entities, size_t count,
                              tw_bytes *json);

/* {"Params": {"dt": 0.1}}: the declared resources, without the model's own text. */
TW_API tw_status tw_resources_json(const tw_world *world, tw_bytes *json);

TW_END_C
#endif
