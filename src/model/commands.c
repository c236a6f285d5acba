#include "model/commands.h"

#include "base/error.h"
#include "ecs/query/loop_status.h"
#include "ecs/world.h"
#include "expr/cells/layers.h"
#include "format/names.h"
#include "format/values.h"
#include "model/library.h"
#include "model/params.h"
#include "model/rules.h"
#include "model/schema.h"
#include "model/trajectories.h"
#include "sim/step.h"

void twi_reply(const twi_call *call, const char *key, tw_kind kind, const void *item) {
    if (call->result) {
        twi_put_item_member(call->result, key, kind, item);
    }
}

/* ---- Components in a payload ---- */

typedef struct components {
    TWI_ARRAY(tw_value) values; /* each owns its data */
    bool is_update;             /* the entity's shape stays as it is */
    tw_entity base;             /* whose values the fields left out keep; 0 for the defaults */
} components;

static tw_status read_component(const twi_call *call, components *found, const char *name,
                                const json_t *fields, const char *skipped) {
    const tw_type *type;
    TW_TRY(twi_find_component(call->world, name, &type));
    const char *writer = twi_sole_writer(type);
    if (writer) {
        return tw_fail(TW_INVALID, "only the command %s writes %s", writer, type->name);
    }
    if (!found->is_update || type == twi_cell_type(call->world)) {
        TW_TRY(twi_refuse_type_of_cells(call->world, type));
    }
    for (size_t i = 0; i < found->values.count; i++) {
        if (found->values.items[i].type == type) {
            return tw_fail(TW_INVALID, "%s is given twice", type->name);
        }
    }
    if (found->base && !tw_has_key(call->world, found->base, type->key)) {
        return tw_fail(TW_NOT_FOUND, "entity %llu has no %s; add_component gives it one",
                       (unsigned long long)found->base, type->name);
    }
    TW_TRY(TWI_RESERVE(NULL, &found->values, 1));
    void *data = type->size > 0 ? twi_new_value(tw_world_allocator(call->world), type) : NULL;
    if (!data && type->size > 0) {
        return TW_NO_MEMORY;
    }
    if (data && found->base) {
        memcpy(data, tw_get_key(call->world, found->base, type->key), type->size);
    }
    found->values.items[found->values.count++] = (tw_value){type->key, type, data};
    const tw_world *owner = call->checking ? NULL : call->world;
    return fields ? twi_value_from_json(owner, type, fields, skipped, data) : TW_OK;
}

/* "Frozen", {"type": "Position", "x": 1} or {"Position": {"x": 1}}. */
static tw_status read_item(const twi_call *call, components *found, const json_t *item) {
    if (twi_json_is_text(item)) {
        return read_component(call, found, json_string_value(item), NULL, NULL);
    }
    if (!json_is_object(item)) {
        return tw_fail(TW_INVALID,
                       "a component is an object such as {\"type\": \"Position\", "
                       "\"x\": 1}, not %s",
                       twi_json_kind(item));
    }
    const char *name = json_string_value(json_object_get(item, "type"));
    if (name) {
        return read_component(call, found, name, item, "type");
    }
    TWI_JSON_EACH(item, member) {
        const char *key = json_object_iter_key(member);
        const json_t *fields = json_object_iter_value(member);
        if (!json_is_object(fields) && !tw_find_type(call->world, key)) {
            return tw_fail(TW_INVALID, "the component with \"%.100s\" needs a \"type\"", key);
        }
        TW_TRY(read_component(call, found, key, fields, NULL));
    }
    return TW_OK;
}

static tw_status read_components(const twi_call *call, components *found) {
    const json_t *list = json_object_get(call->payload, "components");
    if (json_is_object(list)) {
        return read_item(call, found, list);
    }
    TW_TRY(twi_json_list(call->payload, "components", true, &list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        TW_TRY(read_item(call, found, json_array_get(list, i)));
    }
    return TW_OK;
}

static void release_components(const twi_call *call, components *found) {
    for (size_t i = 0; i < found->values.count; i++) {
        const tw_value *value = &found->values.items[i];
        twi_free(tw_world_allocator(call->world), (void *)value->data, value->type->size);
    }
    TWI_ARRAY_FREE(NULL, &found->values);
}

/* ---- Entities ---- */

static tw_status read_target(const twi_call *call, tw_entity *entity) {
    TW_TRY(twi_json_item(call->payload, "entity_id", true, TW_ENTITY, entity));
    if (!call->checking && !tw_alive(call->world, *entity)) {
        return tw_fail(TW_NOT_FOUND, "there is no entity %llu", (unsigned long long)*entity);
    }
    twi_reply(call, "entity_id", TW_ENTITY, entity);
    return TW_OK;
}

static tw_status spawn(const twi_call *call) {
    components found = {0};
    tw_entity entity = 0;
    tw_status status = read_components(call, &found);
    if (status == TW_OK && !call->checking) {
        status = tw_spawn_values(call->world, &entity, found.values.items, found.values.count);
    }
    release_components(call, &found);
    twi_reply(call, "entity_id", TW_ENTITY, &entity);
    return status;
}

static tw_status despawn(const twi_call *call) {
    tw_entity entity = 0;
    TW_TRY(read_target(call, &entity));
    TW_TRY(twi_refuse_cell(call->world, entity));
    return call->checking ? TW_OK : tw_despawn(call->world, entity);
}

static tw_status write_components(const twi_call *call, bool is_update) {
    tw_entity entity = 0;
    TW_TRY(read_target(call, &entity));
    if (!is_update) {
        TW_TRY(twi_refuse_cell(call->world, entity));
    }
    components found = {.is_update = is_update, .base = is_update && !call->checking ? entity : 0};
    tw_status status = read_components(call, &found);
    if (status == TW_OK && !call->checking) {
        status = (is_update ? tw_set_values : tw_add_values)(
            call->world, entity, found.values.items, found.values.count);
    }
    release_components(call, &found);
    return status;
}

static tw_status update(const twi_call *call) {
    return write_components(call, true);
}

static tw_status add_component(const twi_call *call) {
    return write_components(call, false);
}

static tw_status remove_component(const twi_call *call) {
    tw_entity entity = 0;
    const json_t *names = NULL;
    TW_TRY(read_target(call, &entity));
    TW_TRY(twi_refuse_cell(call->world, entity));
    TW_TRY(twi_json_list(call->payload, "component_types", true, &names));
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        if (!twi_json_is_text(name)) {
            return tw_fail(TW_INVALID, "component_types[%zu] must be a name, not %s", i,
                           twi_json_kind(name));
        }
        const tw_type *type;
        TW_TRY(twi_find_component(call->world, json_string_value(name), &type));
        if (!call->checking) {
            TW_TRY(tw_remove_key(call->world, entity, type->key));
        }
    }
    return TW_OK;
}

/* ---- The model ---- */

static tw_status define_component(const twi_call *call) {
    const char *name = NULL;
    const json_t *fields = NULL;
    TW_TRY(twi_json_text(call->payload, "name", true, &name));
    TW_TRY(twi_json_object(call->payload, "fields", true, &fields));
    bool is_sparse = false;
    TW_TRY(twi_json_item(call->payload, "sparse", false, TW_BOOL, &is_sparse));
    return twi_define_component(call->world, "", name, fields, is_sparse);
}

static tw_status add_native_processor(const twi_call *call, const char *name) {
    const tw_native_processor *native;
    TW_TRY(twi_find_native_processor(call->world, name, &native));
    return tw_add_processor_from(call->world, native->processor, native->priority);
}

static tw_status add_processor(const twi_call *call) {
    const json_t *processor = json_object_get(call->payload, "processor");
    const char *name = json_string_value(
        twi_json_is_text(processor) ? processor : json_object_get(processor, "name"));
    /* A command ahead of this one may free the name, so only its tick can tell. */
    if (call->checking && name) {
        tw_status status = tw_remove_processor(call->world, name);
        if (twi_is_temporary(status)) {
            return status;
        }
    }
    if (twi_json_is_text(processor)) {
        return add_native_processor(call, name);
    }
    twi_model model;
    TW_TRY(twi_json_object(call->payload, "processor", true, &processor));
    TW_TRY(twi_read_model(call->world, &model));
    tw_status status = twi_add_rule(call->world, &model, processor);
    json_decref(model.outline);
    return status;
}

static tw_status remove_processor(const twi_call *call) {
    const char *name = NULL;
    TW_TRY(twi_json_text(call->payload, "name", true, &name));
    return call->checking ? TW_OK : tw_remove_processor(call->world, name);
}

static tw_status set_params(const twi_call *call) {
    const json_t *params = NULL;
    TW_TRY(twi_json_object(call->payload, "params", true, &params));
    return twi_change_params(call->world, params);
}

/* ---- Messages and actions ---- */

static tw_status send_message(const twi_call *call) {
    tw_message message = {0};
    TW_TRY(twi_json_item(call->payload, "sender_id", false, TW_ENTITY, &message.sender));
    TW_TRY(twi_json_item(call->payload, "receiver_id", false, TW_ENTITY, &message.receiver));
    TW_TRY(twi_json_text(call->payload, "channel", false, &message.channel));
    TW_TRY(twi_json_text(call->payload, "content", true, &message.content));
    return call->checking ? TW_OK : tw_send(call->world, &message);
}

static tw_status carry_out_action(const twi_call *call, const tw_native_action *action) {
    if (!action->arguments) {
        return call->checking ? TW_OK : twi_after_callback(action->handle(call->world, call->text));
    }
    /* The type is not defined in the world, where it would pass for a component. */
    const tw_type *type;
    TW_TRY(twi_intern(call->world->family, action->arguments, &type));
    void *arguments = twi_new_value(NULL, type);
    if (!arguments) {
        return TW_NO_MEMORY;
    }
    const tw_world *owner = call->checking ? NULL : call->world;
    tw_status status = twi_value_from_json(owner, type, call->payload, "action", arguments);
    if (status == TW_OK && !call->checking) {
        status = twi_after_callback(action->handle(call->world, arguments));
    }
    twi_free(NULL, arguments, type->size);
    return status;
}

static tw_status custom(const twi_call *call) {
    twi_nearest nearest = {0};
    const tw_native_model *model;
    TW_TRY(twi_json_text(call->payload, "action", true, &nearest.wanted));
    TW_TRY(twi_native_model(call->world, &model));
    for (const tw_native_action *each = model ? model->actions : NULL; each && each->name; each++) {
        if (strcmp(each->name, nearest.wanted) == 0) {
            return carry_out_action(call, each);
        }
        twi_nearest_offer(&nearest, each->name);
    }
    return twi_fail_unknown(TW_INVALID, "handler in this model for the action", &nearest);
}

/* ---- Dispatch ---- */

/* clang-format off */
static const twi_command_type command_types[] = {
    {"spawn", 10, TWI_PLAYER | TWI_MAINTAINER, spawn, false, {"components"}},
    {"despawn", 5, TWI_PLAYER | TWI_MAINTAINER, despawn, false, {"entity_id"}},
    {"update", 8, TWI_PLAYER | TWI_CODER | TWI_MAINTAINER, update, false,
     {"entity_id", "components"}},
    {"add_component", 8, TWI_CODER | TWI_MAINTAINER, add_component, false,
     {"entity_id", "components"}},
    {"remove_component", 5, TWI_CODER | TWI_MAINTAINER, remove_component, true,
     {"entity_id", "component_types"}},
    {"define_component", 15, TWI_CODER | TWI_MAINTAINER, define_component, false,
     {"name", "fields", "sparse"}},
    {"add_processor", 15, TWI_MAINTAINER, add_processor, true, {"processor"}},
    {"remove_processor", 5, TWI_MAINTAINER, remove_processor, false, {"name"}},
    {"set_params", 8, TWI_MAINTAINER, set_params, true, {"params"}},
    {"import", 10, TWI_MAINTAINER, NULL, false, {NULL}},
    {"message", 3, TWI_PLAYER, send_message, false,
     {"sender_id", "receiver_id", "content", "channel"}},
    {"custom", 10, TWI_PLAYER, custom, true, {NULL}},
    {"ingest_trajectory", 10, TWI_OPERATOR, twi_ingest_trajectory, true,
     {"trajectory_id", "source", "outcome", "tags", "metadata", "turns"}},
    {"label_trajectory", 8, TWI_OPERATOR, twi_label_trajectory, true,
     {"trajectory_id", "technique", "value", "score", "rationale", "labelled_by"}},
};
/* clang-format on */

tw_status twi_find_command_type(const char *name, const twi_command_type **type) {
    twi_nearest nearest = {.wanted = name ? name : ""};
    for (*type = command_types; *type < command_types + TWI_LENGTH(command_types); (*type)++) {
        if (strcmp((*type)->name, nearest.wanted) == 0) {
            return TW_OK;
        }
    }
    for (size_t i = 0; i < TWI_LENGTH(command_types); i++) {
        twi_nearest_offer(&nearest, command_types[i].name);
    }
    twi_fail_unknown(TW_INVALID, "command type", &nearest);
    return TW_INVALID;
}

static tw_status run_call(tw_world *world, void *user) {
    (void)world;
    const twi_call *call = user;
    return call->type->run(call);
}

/* `call.payload` is the command's own, if that has been parsed already. */
static tw_status dispatch(const tw_command *command, twi_call call) {
    json_t *parsed = NULL;
    call.text = command->payload ? command->payload : "{}";
    TW_TRY(twi_find_command_type(command->type, &call.type));
    if (!call.type->run) {
        return tw_fail(TW_INVALID, "there is no command type \"%s\"", command->type);
    }
    if (!call.payload) {
        TW_TRY(twi_json_parse_object(call.text, "the payload", &parsed));
        call.payload = parsed;
    }
    tw_status status =
        call.type->keys[0] ? twi_json_check_keys(call.payload, call.type->keys) : TW_OK;
    if (status == TW_OK) {
        status = call.type->needs_undo ? tw_atomically(call.world, run_call, &call)
                                       : call.type->run(&call);
    }
    json_decref(parsed);
    return twi_at(status, "%s", call.type->name);
}

/* Release 0.1 took a huge integer where text was wanted, and the ticks that it stored must replay.
 * A command that is refused is never recorded, so no later tick is read this way. */
static tw_status replay(tw_world *world, const tw_command *command) {
    tw_status status = dispatch(command, (twi_call){.world = world});
    if (status != TW_INVALID || !command->payload) {
        return status;
    }
    tw_bytes quoted = {0};
    status = twi_quote_huge_integers(command->payload, &quoted);
    if (status == TW_OK) {
        tw_command again = {command->type, (const char *)quoted.data};
        status = dispatch(&again, (twi_call){.world = world});
    }
    tw_bytes_free(&quoted);
    return status;
}

tw_status twi_apply_command(tw_world *world, const tw_command *command, void *result, void *user) {
    enum { LONGEST_RESULT = 128 };
    (void)user;
    if (world->step && world->step->replaying == command) {
        return replay(world, command);
    }
    if (!result) {
        return dispatch(command, (twi_call){.world = world});
    }
    /* Room is made first: once the world has changed, the command may no longer fail. */
    twi_writer writer = {.bytes = result};
    size_t start = writer.bytes->size;
    twi_put_space(&writer, LONGEST_RESULT);
    TW_TRY(writer.status);
    writer.bytes->size = start;
    twi_put_u8(&writer, '{');
    writer.status = dispatch(command, (twi_call){.world = world, .result = &writer});
    twi_put_u8(&writer, '}');
    return twi_end_json(&writer, start);
}

tw_status tw_check_command(tw_world *draft, const tw_command *command) {
    return twi_check_parsed_command(draft, command, NULL);
}

tw_status twi_check_parsed_command(tw_world *draft, const tw_command *command,
                                   const json_t *payload) {
    return dispatch(command, (twi_call){.world = draft, .checking = true, .payload = payload});
}

static bool is_signed(const char *type) {
    return strcmp(type, "label_trajectory") == 0;
}

tw_status twi_sign_payload(const char *type, json_t *payload, const char *actor) {
    if (!payload || !is_signed(type)) {
        return TW_OK;
    }
    if (twi_utf8_prefix(actor, strlen(actor)) < strlen(actor)) {
        return tw_fail(TW_INVALID, "the actor's name must be UTF-8");
    }
    return json_object_set_new(payload, "labelled_by", json_string(actor)) == 0 ? TW_OK
                                                                                : twi_no_memory();
}

tw_status tw_sign_command(const tw_command *command, const char *actor, tw_bytes *payload) {
    twi_writer writer = {.bytes = payload};
    size_t start = payload->size;
    if (is_signed(command->type)) {
        json_t *object;
        TW_TRY(twi_json_parse_object(command->payload, "the payload", &object));
        writer.status = twi_sign_payload(command->type, object, actor);
        twi_put_json(&writer, object);
        json_decref(object);
    } else {
        twi_put_literal(&writer, command->payload ? command->payload : "{}");
    }
    return twi_end_json(&writer, start);
}
