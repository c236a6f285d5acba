#include "ecs/types/patch.h"

#include "ecs/types/migration.h"
#include "ecs/types/upgrade.h"

static const tw_type *find_declared(const tw_type *const *types, const char *name) {
    for (const tw_type *const *type = types; type && *type; type++) {
        if ((*type)->name && strcmp((*type)->name, name) == 0) {
            return *type;
        }
    }
    return NULL;
}

static const tw_type *find_saved(const tw_world *world, const char *name) {
    const tw_type *type = tw_find_type(world, name);
    return type && strcmp(type->name, name) == 0 ? type : NULL;
}

/* For a save that has a renamed type's old name just as today's program has it, and lacks the new
 * name. It is from after the patch if the rename could not be carried out. */
static tw_status check_not_from_before(const tw_world *world, const tw_type *saved,
                                       const tw_type *target, const tw_migration *migrations) {
    twi_conversion conversion = {.older = saved};
    TW_TRY(twi_intern(world->family, target, &conversion.newer));
    if (twi_plan_conversion(&conversion, migrations) != TW_OK) {
        return TW_OK;
    }
    return tw_fail(TW_MISMATCH,
                   "%s was renamed to %s and the program has a new %s just like it, so the save "
                   "cannot show which one it has; give the new type another name",
                   saved->name, target->name, saved->name);
}

/* A name that the program has used again since the patch is no sign of a save from before it. */
static tw_status migrate_type(tw_world *world, const tw_type *const *types,
                              const tw_migration *migrations, const tw_migration *rule) {
    const tw_type *saved = find_saved(world, rule->type);
    const tw_type *namesake = find_declared(types, rule->type);
    if (!saved) {
        return TW_OK;
    }
    bool is_todays = namesake && twi_same_but_for_storage(tw_type_key(namesake), saved->key);
    if (!rule->to) {
        return is_todays ? TW_OK : twi_upgrade(world, saved, NULL, NULL);
    }
    const tw_type *target = find_declared(types, rule->to);
    if (!target) {
        return tw_fail(TW_INVALID,
                       "a migration renames %s to %s, which is not among the "
                       "program's types",
                       rule->type, rule->to);
    }
    const tw_type *occupant = tw_find_type(world, rule->to);
    if (occupant && occupant != saved) {
        return namesake ? TW_OK
                        : tw_fail(TW_MISMATCH, "cannot rename %s to %s: the save has both",
                                  rule->type, rule->to);
    }
    if (is_todays && !occupant) {
        return check_not_from_before(world, saved, target, migrations);
    }
    return twi_upgrade(world, saved, target, migrations);
}

tw_status twi_apply_patch(tw_world *world, const tw_type *const *types,
                          const tw_migration *migrations) {
    TW_TRY(twi_check_migrations(migrations));
    for (const tw_migration *rule = migrations; rule && rule->type; rule++) {
        if (!rule->field) {
            TW_TRY(migrate_type(world, types, migrations, rule));
        }
    }
    for (const tw_migration *rule = migrations; rule && rule->type; rule++) {
        if (rule->field && find_saved(world, rule->type) && !find_declared(types, rule->type)) {
            return tw_fail(TW_INVALID,
                           "%s.%s has a migration, but %s is not among the program's "
                           "types",
                           rule->type, rule->field, rule->type);
        }
    }
    for (const tw_type *const *type = types; type && *type; type++) {
        const tw_type *saved = tw_find_type(world, (*type)->name);
        if (saved && strcmp(saved->name, (*type)->name) != 0) {
            return twi_check_agrees(world, *type);
        }
        if (saved) {
            TW_TRY(twi_upgrade(world, saved, *type, migrations));
        }
    }
    return TW_OK;
}
