#include <stdio.h>
#include <tickwood/tickwood.h>

TW_COMPONENT(Position, (float, x), (float, y));
TW_COMPONENT(Velocity, (float, x), (float, y));

int main(void) {
    tw_world *world;
    tw_entity ship;
    if (tw_create(NULL, &world) ||
        tw_spawn(world, &ship, TW_NEW(Position, .x = 7), TW_NEW(Velocity, .x = 1))) {
        return fprintf(stderr, "%s\n", tw_error()), 1;
    }
    TW_EACH(world, entity, (write, Position, p), (read, Velocity, v)) {
        p->x += v->x;
        p->y += v->y;
    }
    printf("the ship is at x = %g\n", tw_get(world, ship, Position)->x);
    tw_destroy(&world);
}
