/* Text and list values. They are immutable and the engine owns them, so plain assignment copies one
 * between the rows of a world. Calls that take values, such as tw_set, also accept another world's.
 *
 * A value that no field holds is reclaimed by a later tw_step, tw_trim or restore of its world. The
 * pointers below are good for as long as their value is. */
#ifndef TICKWOOD_TEXT_H
#define TICKWOOD_TEXT_H

#include "type.h"

TW_BEGIN_C

/* Copies `size` bytes of UTF-8, or a C string; anything else is TW_INVALID. These may be called on
 * a chunk's world from inside a processor, on any thread, but not on a snapshot. */
TW_API tw_status tw_make_text(const tw_world *world, const char *string, tw_text *text);
TW_API tw_status tw_make_text_sized(const tw_world *world, const char *utf8, size_t size,
                                    tw_text *text);

/* Copies `count` items of any kind but TW_TEXT. */
TW_API tw_status tw_make_list(const tw_world *world, tw_kind kind, const void *items, size_t count,
                              tw_list *list);

/* The bytes, with a terminator; "" for empty text. */
TW_API const char *tw_text_string(const tw_text *text);
TW_API size_t tw_text_size(const tw_text *text);
TW_API bool tw_text_equal(const tw_text *a, const tw_text *b);

/* The items and their number, if they are of `kind`; otherwise the list reads as empty. */
TW_API const void *tw_list_items(const tw_list *list, tw_kind kind, size_t *count);

TW_END_C
#endif
