/* Two agents spawn in domains of their own, and replicate chosen types to each other. */
#include <stdio.h>

#include <tickwood/tickwood.h>

TW_COMPONENT(Unit, (int32_t, x), (tw_entity, chasing));
TW_COMPONENT(Plan, (int32_t, goal)); /* stays private */

typedef struct agent {
    tw_world *world;
    tw_replicator *replicator;
    tw_bytes message;
} agent;

static tw_status start(agent *self, uint32_t domain) {
    TW_TRY(tw_create(&(tw_world_options){.domain_bits = 4, .domain = domain}, &self->world));
    const tw_type *shared[] = {TW_TYPE(Unit)};
    tw_replicator_options options = {.types = shared, .type_count = 1};
    return tw_replicator_create(self->world, &options, &self->replicator);
}

static tw_status tell(agent *from, agent *to) {
    from->message.size = 0;
    TW_TRY(tw_publish(from->replicator, &from->message));
    /* A socket would go here. */
    return tw_replicate(to->replicator, tw_domain(from->world), from->message.data,
                        from->message.size);
}

static tw_status run(agent *cat, agent *mouse) {
    TW_TRY(start(cat, 1));
    TW_TRY(start(mouse, 2));
    tw_entity prey;
    TW_TRY(tw_spawn(mouse->world, &prey, TW_NEW(Unit, .x = 5)));
    TW_TRY(tell(mouse, cat));
    TW_TRY(tw_spawn(cat->world, NULL, TW_NEW(Unit, .x = 1, .chasing = prey), TW_NEW(Plan, 5)));
    TW_TRY(tell(cat, mouse));

    TW_EACH(mouse->world, entity, (read, Unit, unit), (optional, Plan, plan)) {
        printf("domain %u has a unit at %d%s%s\n", tw_entity_domain(mouse->world, entity), unit->x,
               unit->chasing == prey ? ", chasing the mouse" : "", plan ? ", with a plan" : "");
    }
    return TW_OK;
}

int main(void) {
    agent agents[2] = {{0}};
    tw_status status = run(&agents[0], &agents[1]);
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
    }
    for (int i = 0; i < 2; i++) {
        tw_bytes_free(&agents[i].message);
        tw_replicator_destroy(&agents[i].replicator);
        tw_destroy(&agents[i].world);
    }
    return status != TW_OK;
}
