#include "model/gallery.h"

#include "base/utf8.h"
#include "format/json_write.h"
#include "model/model_text.h"

const twi_embedded *twi_find_in_gallery(const char *name) {
    for (const twi_embedded *model = twi_gallery; model->name; model++) {
        if (twi_compare_names(model->name, name) == 0) {
            return model;
        }
    }
    return NULL;
}

static void put_object(twi_writer *writer, const json_t *file, const char *key) {
    const json_t *part = json_object_get(file, key);
    twi_put_json_key(writer, key);
    if (part) {
        twi_put_json(writer, part);
    } else {
        twi_put_literal(writer, "{}");
    }
}

static void put_names(twi_writer *writer, const json_t *file) {
    const json_t *processors = json_object_get(file, "processors");
    twi_put_literal(writer, ",\"processors\":[");
    for (size_t i = 0; i < json_array_size(processors); i++) {
        twi_put_json_comma(writer);
        twi_put_json(writer, json_object_get(json_array_get(processors, i), "name"));
    }
    twi_put_literal(writer, "],\"metrics\":[");
    TWI_JSON_EACH(json_object_get(file, "metrics"), metric) {
        twi_put_json_comma(writer);
        twi_put_json_string(writer, json_object_iter_key(metric));
    }
    twi_put_u8(writer, ']');
}

void twi_put_gallery_model(twi_writer *writer, const twi_embedded *model) {
    json_t *file = NULL;
    if (writer->status == TW_OK) {
        writer->status = twi_parse_model_text(model->bytes, model->size, &file);
    }
    if (writer->status != TW_OK) {
        return;
    }
    twi_put_open(writer, NULL, '{');
    twi_put_string_member(writer, "name", model->name);
    twi_put_string_member(writer, "description",
                          json_string_value(json_object_get(file, "description")));
    put_object(writer, file, "params");
    put_object(writer, file, "components");
    put_names(writer, file);
    twi_put_string_member(writer, "source", (const char *)model->bytes);
    twi_put_u8(writer, '}');
    json_decref(file);
}
