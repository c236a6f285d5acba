#include "service/auth/roles.h"

#include "service/worlds/served.h"

enum { ANY_ROLE = 127 };

static const struct {
    unsigned roles;
    unsigned on_own_forks; /* further roles that may, but only there */
    bool unconfined;
    const char *text;
} rules[] = {
    [TWI_PUBLIC] = {ANY_ROLE, 0, false, "no token"},
    [TWI_SIGNED_IN] = {ANY_ROLE, 0, false, "any token"},
    [TWI_BROWSE] = {TWI_VIEWER | TWI_ADMIN | TWI_EXPLORER, 0, false,
                    "the role viewer, explorer or admin"},
    [TWI_MONITOR] = {TWI_VIEWER | TWI_ADMIN, 0, true,
                     "the role viewer or admin, and a token not confined to a world"},
    [TWI_MANAGE] = {TWI_ADMIN, 0, true, "the role admin, and a token not confined to a world"},
    [TWI_REACH] = {ANY_ROLE, 0, false, "any token that reaches the world"},
    [TWI_READ] = {TWI_VIEWER | TWI_ADMIN | TWI_EXPLORER, 0, false,
                  "the role viewer, explorer or admin"},
    [TWI_FORK] = {TWI_ADMIN | TWI_EXPLORER, 0, false, "the role explorer or admin"},
    [TWI_DRIVE] = {TWI_ADMIN, TWI_EXPLORER, false,
                   "the role admin, or explorer on a fork of its own"},
    [TWI_ROLL_OUT] = {TWI_ADMIN, 0, false, "the role admin"},
    [TWI_ERASE] = {TWI_ADMIN, 0, true, "the role admin, and a token not confined to a world"},
};

const char *twi_access_text(twi_access access) {
    return rules[access].text;
}

static tw_status refuse(const twi_actor *actor, twi_access access) {
    return tw_fail(TW_FORBIDDEN, "\"%s\" may not do this: it needs %s", actor->grant.name,
                   rules[access].text);
}

tw_status twi_check_roles(const twi_actor *actor, twi_access access) {
    bool has_role = actor->grant.roles & (rules[access].roles | rules[access].on_own_forks);
    return has_role && !(rules[access].unconfined && twi_is_confined(actor))
               ? TW_OK
               : refuse(actor, access);
}

static bool reaches(const twi_actor *actor, const twi_served *served) {
    return !twi_is_confined(actor) || served->keeper == actor ||
           strcmp(actor->grant.world.text, served->id.text) == 0;
}

tw_status twi_check_world_access(const twi_actor *actor, twi_access access,
                                 const twi_served *served) {
    if (!reaches(actor, served)) {
        return tw_fail(TW_FORBIDDEN, "\"%s\" is confined to another world", actor->grant.name);
    }
    unsigned roles =
        rules[access].roles | (served->keeper == actor ? rules[access].on_own_forks : 0);
    return actor->grant.roles & roles ? TW_OK : refuse(actor, access);
}

bool twi_may_read(const twi_actor *actor, const twi_served *served) {
    return reaches(actor, served) && (actor->grant.roles & rules[TWI_READ].roles);
}

tw_status twi_check_sender(const twi_actor *actor, const twi_command_type *type,
                           const twi_served *served) {
    if (served->keeper == actor || (actor->grant.roles & (type->roles | TWI_ADMIN))) {
        return TW_OK;
    }
    return tw_fail(TW_FORBIDDEN, "no role of \"%s\" may send %s commands to this world",
                   actor->grant.name, type->name);
}
