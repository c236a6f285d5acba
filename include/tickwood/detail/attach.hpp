/* tw_attach for an object that may point into itself, as a std::string does. Include local.h
 * instead. */
#ifndef TICKWOOD_DETAIL_ATTACH_HPP
#define TICKWOOD_DETAIL_ATTACH_HPP

#include <new>
#include <type_traits>

#include "guard.hpp"

template <class T> tw_status tw_i_move_in(void *place, void *object) {
    TW_I_GUARD(::new (place) T(static_cast<T &&>(*static_cast<T *>(object))), return )
    return TW_OK;
}

template <class T, typename std::enable_if<!std::is_trivially_move_constructible<T>::value &&
                                               std::is_move_constructible<T>::value,
                                           int>::type = 0>
tw_status tw_attach(tw_world *world, tw_entity entity, const tw_local_type *type, T *object) {
    if (type->size != sizeof(T)) {
        return tw_fail(TW_INVALID, "the object to attach has %zu bytes, but its local type %zu",
                       sizeof(T), type->size);
    }
    return tw_attach_with(world, entity, type, tw_i_move_in<T>,
                          const_cast<void *>(static_cast<const void *>(object)));
}

#endif
