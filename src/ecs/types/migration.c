#include "ecs/types/migration.h"

#include <stdio.h>

#include "base/error.h"
#include "ecs/types/convert.h"
#include "ecs/types/label.h"
#include "ecs/types/narrow.h"

tw_status twi_check_migrations(const tw_migration *migrations) {
    for (const tw_migration *rule = migrations; rule && rule->type; rule++) {
        if (rule->convert && (!rule->field || rule->to)) {
            return tw_fail(TW_INVALID,
                           "a migration of %s that has a function needs a `field` and "
                           "no `to`",
                           rule->type);
        }
        for (const tw_migration *earlier = migrations; earlier != rule; earlier++) {
            bool is_same_field = rule->field && earlier->field
                                     ? strcmp(rule->field, earlier->field) == 0
                                     : rule->field == earlier->field;
            if (is_same_field && strcmp(rule->type, earlier->type) == 0) {
                return tw_fail(TW_INVALID, "%s%s%s has two migrations", rule->type,
                               rule->field ? "." : "", rule->field ? rule->field : "");
            }
        }
    }
    return TW_OK;
}

/* The migration of a leaf itself, or else of the innermost struct around it that has one. */
static const tw_migration *find_rule(const tw_migration *migrations, const tw_type *type,
                                     const tw_field *leaf) {
    const tw_migration *found = NULL;
    for (const tw_migration *rule = migrations; rule && rule->type; rule++) {
        size_t size = rule->field ? strlen(rule->field) : 0;
        if (size > 0 && strcmp(rule->type, type->name) == 0 &&
            strncmp(rule->field, leaf->name, size) == 0 &&
            (leaf->name[size] == '\0' || leaf->name[size] == '.') &&
            (!found || size > strlen(found->field))) {
            found = rule;
        }
    }
    return found;
}

static bool is_same_field(const tw_field *a, const tw_field *b) {
    return a->kind == b->kind && a->form == b->form && a->length == b->length &&
           twi_same_labels(tw_field_enum(a), tw_field_enum(b));
}

static tw_status plan_plainly(const twi_conversion *self, const tw_field *from,
                              twi_field_fate *fate) {
    fate->to = tw_find_field(self->newer, from->name);
    if (!fate->to) {
        return tw_fail(TW_MISMATCH, "dropping %s.%s would lose its values; that takes a migration",
                       self->older->name, from->name);
    }
    return twi_check_field_fits(self->older, from, fate->to);
}

static tw_status plan_move(const twi_conversion *self, const tw_migration *migrations,
                           const tw_migration *rule, const tw_field *from, twi_field_fate *fate) {
    char name[2 * TW_MAX_NAME + 2];
    snprintf(name, sizeof name, "%s%s", rule->to, from->name + strlen(rule->field));
    const tw_field *occupant = tw_find_field(self->older, name);
    if (occupant && occupant != from && tw_find_field(self->newer, from->name)) {
        /* Both forms have both names, so the old one has been used again since. */
        const tw_migration *other = find_rule(migrations, self->older, occupant);
        if (other && other->to && tw_find_field(self->newer, name) &&
            strcmp(other->to, rule->field) == 0) {
            return tw_fail(TW_INVALID,
                           "%s.%s and %s swap names, so no save could show whether "
                           "it is from before that; rename one anew",
                           self->older->name, from->name, name);
        }
        if (!other || !other->to || strcmp(other->to, other->field) == 0) {
            return plan_plainly(self, from, fate);
        }
    }
    fate->to = tw_find_field(self->newer, name);
    if (!fate->to) {
        return tw_fail(TW_INVALID, "a migration moves %s.%s to %s, but %s has no such field",
                       self->older->name, from->name, name, self->newer->name);
    }
    fate->may_not_fit = twi_check_field_fits(self->older, from, fate->to) != TW_OK;
    return fate->may_not_fit ? twi_check_narrowable(self->older, from, fate->to) : TW_OK;
}

static bool is_taken(const twi_conversion *self, const tw_field *to) {
    for (size_t i = 0; i < self->older->field_count; i++) {
        if (self->fates[i].to == to) {
            return true;
        }
    }
    return false;
}

/* A field that is already as it is today needs no migration, unless another takes its place. */
static tw_status plan_staying(const twi_conversion *self, const tw_migration *rule,
                              const tw_field *from, twi_field_fate *fate) {
    const tw_field *namesake = tw_find_field(self->newer, from->name);
    if (!rule || (namesake && is_same_field(from, namesake) && !is_taken(self, namesake))) {
        return plan_plainly(self, from, fate);
    }
    fate->rule = rule->convert ? rule : NULL;
    return TW_OK;
}

tw_status twi_plan_conversion(twi_conversion *conversion, const tw_migration *migrations) {
    const tw_type *older = conversion->older;
    for (size_t i = 0; i < older->field_count; i++) {
        const tw_migration *rule = find_rule(migrations, older, &older->fields[i]);
        if (rule && rule->to) {
            TW_TRY(
                plan_move(conversion, migrations, rule, &older->fields[i], &conversion->fates[i]));
        }
    }
    for (size_t i = 0; i < older->field_count; i++) {
        twi_field_fate *fate = &conversion->fates[i];
        if (!fate->to) {
            const tw_field *from = &older->fields[i];
            TW_TRY(plan_staying(conversion, find_rule(migrations, older, from), from, fate));
        }
        for (size_t j = 0; fate->to && j < i; j++) {
            if (conversion->fates[j].to == fate->to) {
                return tw_fail(TW_MISMATCH, "both %s.%s and %s would become %s", older->name,
                               older->fields[j].name, older->fields[i].name, fate->to->name);
            }
        }
    }
    return TW_OK;
}

tw_status twi_convert_value(const twi_conversion *conversion, const tw_world *world,
                            const void *old_value, void *value) {
    const tw_type *older = conversion->older;
    tw_read_defaults(conversion->newer, value);
    for (size_t i = 0; i < older->field_count; i++) {
        const twi_field_fate *fate = &conversion->fates[i];
        if (fate->may_not_fit) {
            TW_TRY(twi_narrow_field(world, older, &older->fields[i], old_value, fate->to, value));
        } else if (fate->to) {
            TW_TRY(twi_convert_field(older, &older->fields[i], old_value, fate->to, value));
        }
    }
    for (size_t i = 0; i < older->field_count; i++) {
        const tw_migration *rule = conversion->fates[i].rule;
        const tw_field *from = &older->fields[i];
        if (rule) {
            const void *saved = (const uint8_t *)old_value + from->offset;
            TW_TRY(twi_at(rule->convert(world, from, saved, value, rule->user), "%s.%s",
                          older->name, from->name));
        }
    }
    return TW_OK;
}
