/* The commands that change a world, and the one list of them. Each has one function, which both
 * checks it on submission and carries it out, so the two cannot disagree. */
#ifndef TWI_MODEL_COMMANDS_H
#define TWI_MODEL_COMMANDS_H

#include "format/json_read.h"
#include "format/json_write.h"
#include "tickwood/model.h"

/* The roles that a server's tokens may have; the bits are stored. A command type names those
 * that may send it. */
enum {
    TWI_VIEWER = 1,
    TWI_PLAYER = 2,
    TWI_CODER = 4,
    TWI_OPERATOR = 8,
    TWI_MAINTAINER = 16,
    TWI_ADMIN = 32,
    TWI_EXPLORER = 64
};

/* A command on its way. When `checking`, the world is a draft and the command need only be judged.
 * `result` is an open JSON object that takes more members, or NULL. */
typedef struct twi_call {
    const struct twi_command_type *type;
    tw_world *world;
    const json_t *payload;
    const char *text; /* the payload as it came */
    bool checking;
    twi_writer *result;
} twi_call;

typedef struct twi_command_type {
    const char *name;
    int64_t cost;                           /* against its sender's quota */
    unsigned roles;                         /* besides admin */
    tw_status (*run)(const twi_call *call); /* NULL for import, which a server only logs */
    bool needs_undo;                        /* it may fail with part of its work done */
    const char *keys[8];                    /* of its payload; none to allow any */
} twi_command_type;

tw_status twi_find_command_type(const char *name, const twi_command_type **type);

/* The `apply` of a library's host. */
tw_status twi_apply_command(tw_world *world, const tw_command *command, void *result, void *user);

/* tw_check_command and tw_sign_command, for a payload that is parsed. It is signed in place. */
tw_status twi_check_parsed_command(tw_world *draft, const tw_command *command,
                                   const json_t *payload);
tw_status twi_sign_payload(const char *type, json_t *payload, const char *actor);

/* Adds a member to the call's result. */
void twi_reply(const twi_call *call, const char *key, tw_kind kind, const void *item);

#endif
