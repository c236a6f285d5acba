#include "service/worlds/pin.h"

#include "service/worlds/served.h"

void twi_take_pin(twi_served *served, uint64_t key, twi_pin *pin) {
    twi_mutex_lock(&served->lock);
    for (size_t i = 0; i < TWI_PINS && !pin->key; i++) {
        if (served->pins[i].key == key) {
            *pin = served->pins[i];
            served->pins[i] = (twi_pin){0};
        }
    }
    twi_mutex_unlock(&served->lock);
}

void twi_keep_pin(twi_served *served, twi_pin *pin) {
    twi_mutex_lock(&served->lock);
    for (size_t i = 0; i < TWI_PINS && pin->key; i++) {
        twi_pin older = served->pins[i];
        served->pins[i] = *pin;
        *pin = older;
    }
    twi_mutex_unlock(&served->lock);
}

void twi_pin_free(twi_pin *pin) {
    tw_bytes_free(&pin->entities);
    tw_bytes_free(&pin->columns);
    twi_view_release(pin->view);
    twi_account_give_back(pin->account, pin->set_aside);
    *pin = (twi_pin){0};
}
