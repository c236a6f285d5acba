/* Accessors: tw_get and tw_get_mut for loops that follow many handles.
 *
 *     tw_reader positions = tw_reader_for(world, Position);
 *     tw_writer healths = tw_writer_for(world, Health);
 *     TW_EACH(world, entity, (read, Aim, aim)) {
 *         const Position *at = tw_reader_get(&positions, aim->target, Position);
 *         Health *health = tw_writer_get(&healths, aim->target, Health);
 *     }
 *
 * An accessor finds its type once, and the rest of each access is inlined. It gives exactly what
 * tw_get or tw_get_mut would give at that moment: the same pointer, good for as long, or NULL for
 * the same reasons. So it stays right whatever happens to its world, until the world is destroyed.
 * Making one cannot fail, and there is nothing to close. Threads may share a snapshot's reader. */
#ifndef TICKWOOD_ACCESSOR_H
#define TICKWOOD_ACCESSOR_H

#include "detail/directory.h"

TW_BEGIN_C

/* The members of both are private. */
typedef struct tw_reader {
    const tw_world *world;
    const tw_i_directory *directory;
    tw_i_ids ids;
    tw_key key;
    const tw_chunk *chunk; /* if it is for lookups */
} tw_reader;

typedef struct tw_writer {
    tw_world *world;
    const tw_i_directory *directory;
    tw_i_ids ids;
    tw_key key;
} tw_writer;

#define tw_reader_for(world, Name) tw_i_reader_for(world, TW_I_DATA_KEY(Name))
#define tw_writer_for(world, Name) tw_i_writer_for(world, TW_I_DATA_KEY(Name))

/* In a chunk processor, a reader that gives what tw_lookup would. It lasts for the one chunk. */
#define tw_lookup_for(chunk, Name) tw_i_lookup_for(chunk, TW_I_DATA_KEY(Name))

/* Naming another type than the accessor's calls tw_get, tw_get_mut or tw_lookup for that type. */
#define tw_reader_get(reader, entity, Name)                                                        \
    TW_I_POINTER_TO(const, Name, tw_i_read(reader, entity, TW_I_DATA_KEY(Name), sizeof(Name)))
#define tw_writer_get(writer, entity, Name)                                                        \
    TW_I_POINTER_TO(, Name, tw_i_write(writer, entity, TW_I_DATA_KEY(Name), sizeof(Name)))

/* The rest is private. */

TW_INLINE tw_reader tw_i_reader_for(const tw_world *world, tw_key key) {
    const tw_i_directory *directory = tw_i_directory_of(world, key, TW_I_DIRECTORY_FORMAT);
    tw_reader reader = {world, directory, directory->ids, key, NULL};
    return reader;
}

TW_INLINE tw_reader tw_i_lookup_for(const tw_chunk *chunk, tw_key key) {
    tw_reader reader = tw_i_reader_for(tw_i_lookup_world(chunk, key), key);
    reader.chunk = chunk;
    return reader;
}

TW_INLINE tw_writer tw_i_writer_for(tw_world *world, tw_key key) {
    const tw_i_directory *directory = tw_i_directory_of(world, key, TW_I_DIRECTORY_FORMAT);
    tw_writer writer = {world, directory, directory->ids, key};
    return writer;
}

/* Calls that are marked as rare leave the loop around them all its registers. */
static TW_I_RARE const void *tw_i_ask_to_read(const tw_world *world, tw_entity entity, tw_key key) {
    return tw_get_key(world, entity, key);
}

static TW_I_RARE void *tw_i_ask_to_write(tw_world *world, tw_entity entity, tw_key key) {
    return tw_get_mut_key(world, entity, key);
}

/* For an accessor in a local variable, the compiler sees that the keys are equal. */
TW_INLINE const void *tw_i_read(const tw_reader *reader, tw_entity entity, tw_key key,
                                size_t size) {
    if (TW_I_UNLIKELY(reader->key != key)) {
        return reader->chunk ? tw_lookup_key(reader->chunk, entity, key)
                             : tw_get_key(reader->world, entity, key);
    }
    tw_i_spot spot;
    if (TW_I_UNLIKELY(!tw_i_find(reader->directory, reader->ids, entity, key, &spot))) {
        return tw_i_is_absent(reader->directory, reader->ids, entity)
                   ? NULL
                   : tw_i_ask_to_read(reader->world, entity, key);
    }
    return spot.block + spot.within * size;
}

/* A failure always makes the call, which leaves its reason in tw_error. */
TW_INLINE void *tw_i_write(const tw_writer *writer, tw_entity entity, tw_key key, size_t size) {
    tw_i_spot spot;
    if (TW_I_UNLIKELY(writer->key != key ||
                      !tw_i_find(writer->directory, writer->ids, entity, key, &spot) ||
                      !tw_i_is_stamped(writer->directory, spot))) {
        return tw_i_ask_to_write(writer->world, entity, key);
    }
    return spot.block + spot.within * size;
}

TW_END_C
#endif
