#include "model/library.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/error.h"
#include "ecs/types/flatten.h"
#include "format/model_resource.h"
#include "model/commands.h"
#include "model/gallery.h"
#include "model/params.h"
#include "model/schema.h"
#include "tickwood/models.h"
#include "tickwood/plugin.h"

struct tw_library {
    TWI_ARRAY(const tw_native_model *) models;
    TWI_ARRAY(void *) plugins;
    tw_host host;
};

static const tw_native_model *find(const tw_library *library, const char *name) {
    for (size_t i = 0; library && i < library->models.count; i++) {
        if (twi_compare_names(library->models.items[i]->name, name) == 0) {
            return library->models.items[i];
        }
    }
    return NULL;
}

tw_status twi_library_find(const tw_library *library, const char *name,
                           const tw_native_model **model, const twi_embedded **model_file) {
    *model = find(library, name);
    *model_file = *model ? NULL : twi_find_in_gallery(name);
    if (*model || *model_file) {
        return TW_OK;
    }
    twi_nearest nearest = {.wanted = name};
    for (size_t i = 0; i < library->models.count; i++) {
        twi_nearest_offer(&nearest, library->models.items[i]->name);
    }
    for (const twi_embedded *file = twi_gallery; file->name; file++) {
        twi_nearest_offer(&nearest, file->name);
    }
    return twi_fail_unknown(TW_NOT_FOUND, "model", &nearest);
}

/* ---- The host ---- */

tw_status twi_native_model(const tw_world *world, const tw_native_model **model) {
    const TickwoodModel *stored = tw_resource(world, TickwoodModel);
    *model = NULL;
    if (!stored || !stored->native) {
        return TW_OK;
    }
    const tw_host *host = tw_get_host(world);
    const char *name = tw_text_string(&stored->name);
    *model = find(host && host->apply == twi_apply_command ? host->user : NULL, name);
    if (!*model) {
        return tw_fail(TW_NOT_FOUND,
                       "the native model \"%s\" is not loaded, so the world can only be read; load "
                       "its plug-in with --plugin",
                       name);
    }
    return TW_OK;
}

tw_status twi_find_native_processor(const tw_world *world, const char *name,
                                    const tw_native_processor **found) {
    const tw_native_model *model;
    TW_TRY(twi_native_model(world, &model));
    twi_nearest nearest = {.wanted = name};
    for (*found = model ? model->processors : NULL; *found && (*found)->processor; (*found)++) {
        if (strcmp((*found)->processor->name, name) == 0) {
            return TW_OK;
        }
        twi_nearest_offer(&nearest, (*found)->processor->name);
    }
    twi_fail_unknown(TW_INVALID, "native processor", &nearest);
    return TW_INVALID;
}

static tw_status bind_processor(tw_world *world, const char *name, const char *source, void *user) {
    if (tw_expr_is_source(source)) {
        return tw_expr_bind(world, name, source, user);
    }
    if (source && strcmp(source, "python") == 0) {
        return tw_fail(TW_INVALID,
                       "processor %s is a Python function, which only Python can run: open the "
                       "world there, with code=",
                       name);
    }
    const tw_native_processor *native;
    TW_TRY(twi_find_native_processor(world, name, &native));
    return tw_bind_processor(world, native->processor);
}

const tw_host *tw_library_host(const tw_library *library) {
    return &library->host;
}

/* ---- Filling it ---- */

tw_status tw_library_add(tw_library *library, const tw_native_model *model) {
    if (!model || !model->name || !model->name[0]) {
        return tw_fail(TW_INVALID, "a native model needs a name");
    }
    if (model->params && strcmp(model->params->name, TWI_PARAMS) != 0) {
        return tw_fail(TW_INVALID, "the parameters of the model \"%s\" must be a type named %s",
                       model->name, TWI_PARAMS);
    }
    if (find(library, model->name)) {
        return tw_fail(TW_EXISTS, "there is already a model \"%s\"", model->name);
    }
    TW_TRY(TWI_RESERVE(NULL, &library->models, 1));
    library->models.items[library->models.count++] = model;
    return TW_OK;
}

static tw_status add_all(tw_library *library, const tw_native_model *const *models) {
    size_t before = library->models.count;
    for (; *models; models++) {
        tw_status status = tw_library_add(library, *models);
        if (status != TW_OK) {
            library->models.count = before;
            return status;
        }
    }
    return TW_OK;
}

tw_status tw_library_create(tw_library **library) {
    *library = twi_alloc_zeroed(NULL, sizeof **library);
    if (!*library) {
        return TW_NO_MEMORY;
    }
    (*library)->host =
        (tw_host){.bind = bind_processor, .apply = twi_apply_command, .user = *library};
    tw_status status = add_all(*library, tw_bundled_models);
    if (status != TW_OK) {
        tw_library_destroy(library);
    }
    return status;
}

void tw_library_destroy(tw_library **library) {
    if (!*library) {
        return;
    }
    for (size_t i = 0; i < (*library)->plugins.count; i++) {
        dlclose((*library)->plugins.items[i]);
    }
    TWI_ARRAY_FREE(NULL, &(*library)->plugins);
    TWI_ARRAY_FREE(NULL, &(*library)->models);
    twi_free(NULL, *library, sizeof **library);
    *library = NULL;
}

/* Orders versions by their first two numbers: a patch adds nothing that a plug-in could need. */
static unsigned long release_of(const char *version) {
    char *rest;
    unsigned long major = strtoul(version, &rest, 10);
    return major * 1000 + (*rest == '.' ? strtoul(rest + 1, NULL, 10) : 0);
}

static tw_status add_plugin(tw_library *library, void *handle) {
    const tw_plugin *plugin = dlsym(handle, "tw_plugin_entry");
    if (!plugin) {
        return tw_fail(TW_INVALID, "it is not a Tickwood plug-in: it lacks TW_PLUGIN(...)");
    }
    if (release_of(plugin->version) > release_of(TW_VERSION)) {
        return tw_fail(TW_UNSUPPORTED,
                       "it was built for Tickwood %s, which is newer than this %s; rebuild it",
                       plugin->version, TW_VERSION);
    }
    TW_TRY(TWI_RESERVE(NULL, &library->plugins, 1));
    TW_TRY(add_all(library, plugin->models));
    library->plugins.items[library->plugins.count++] = handle;
    return TW_OK;
}

tw_status tw_library_load(tw_library *library, const char *path) {
    /* Without a slash, dlopen would search the system's folders and not this one. */
    tw_bytes full = {0};
    twi_writer writer = {.bytes = &full};
    twi_print(&writer, "%s%s", strchr(path, '/') ? "" : "./", path);
    TW_TRY(writer.status);
    void *handle = dlopen((const char *)full.data, RTLD_NOW | RTLD_LOCAL);
    tw_bytes_free(&full);
    if (!handle) {
        return tw_fail(TW_IO, "cannot load the plug-in: %s", dlerror());
    }
    tw_status status = add_plugin(library, handle);
    if (status != TW_OK) {
        dlclose(handle);
    }
    return twi_at(status, "cannot load %s", path);
}

/* ---- Listing it ---- */

static void put_name(twi_writer *writer, const char *name) {
    twi_put_json_comma(writer);
    twi_put_json_string(writer, name);
}

/* A model's types are as they were declared, and a listing shows their leaves. */
static tw_status put_types(twi_writer *writer, const tw_native_model *model) {
    twi_flat flat;
    if (model->params) {
        TW_TRY(twi_flatten(model->params, &flat));
    }
    twi_put_params(writer, model->params ? &flat.type : NULL, NULL, false);
    twi_put_literal(writer, ",\"components\":{");
    for (const tw_type *const *type = model->components; type && *type; type++) {
        TW_TRY(twi_flatten(*type, &flat));
        twi_put_fields(writer, &flat.type);
    }
    twi_put_u8(writer, '}');
    return TW_OK;
}

static void put_model(twi_writer *writer, const tw_native_model *model) {
    twi_put_open(writer, NULL, '{');
    twi_put_string_member(writer, "name", model->name);
    twi_put_string_member(writer, "description", model->description ? model->description : "");
    tw_status status = twi_at(put_types(writer, model), "model %s", model->name);
    if (status != TW_OK) {
        writer->status = status;
    }
    size_t sparse = 0;
    for (const tw_type *const *type = model->components; type && *type; type++) {
        twi_add_if_sparse(writer, *type, &sparse);
    }
    twi_end_sparse(writer, sparse);
    twi_put_literal(writer, ",\"processors\":[");
    for (const tw_native_processor *each = model->processors; each && each->processor; each++) {
        put_name(writer, each->processor->name);
    }
    twi_put_literal(writer, "],\"metrics\":[");
    for (const tw_native_metric *metric = model->metrics; metric && metric->name; metric++) {
        put_name(writer, metric->name);
    }
    twi_put_literal(writer, "]}");
}

tw_status tw_library_list(const tw_library *library, tw_bytes *json) {
    twi_writer writer = {.bytes = json};
    size_t start = json->size;
    twi_put_u8(&writer, '[');
    for (size_t i = 0; i < library->models.count; i++) {
        put_model(&writer, library->models.items[i]);
    }
    for (const twi_embedded *file = twi_gallery; file->name; file++) {
        if (!find(library, file->name)) {
            twi_put_gallery_model(&writer, file);
        }
    }
    twi_put_u8(&writer, ']');
    return twi_end_json(&writer, start);
}
