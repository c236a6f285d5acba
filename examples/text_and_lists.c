/* Text and lists are immutable values that the engine owns: make a new one to change a field. */
#include "example.h"

TW_COMPONENT(Student, (tw_text, name, "anonymous"), (list, int32_t, marks));

static tw_status example(tw_world *world) {
    Student ada;
    TW_TRY(tw_make_text(world, "Ada", &ada.name));
    TW_TRY(tw_make_list(world, TW_I32, (int32_t[]){9, 7, 10}, 3, &ada.marks));
    TW_TRY(tw_spawn(world, NULL, TW_VALUE(Student, &ada)));

    tw_entity copycat;
    TW_TRY(tw_spawn(world, &copycat, TW_DEFAULT(Student)));
    tw_get_mut(world, copycat, Student)->marks = ada.marks; /* nothing to free, ever */

    TW_EACH(world, entity, (read, Student, student)) {
        size_t count;
        const int32_t *marks = tw_list_items(&student->marks, TW_I32, &count);
        printf("%s:", tw_text_string(&student->name));
        for (size_t i = 0; i < count; i++) {
            printf(" %d", marks[i]);
        }
        printf("\n");
    }
    return TW_OK;
}
