#include "ecs/lineage.h"

void twi_leave_line(twi_ancestry *ancestry, uint64_t moment) {
    if (moment == TWI_NOWHERE) {
        return;
    }
    if (ancestry->count == TWI_KEPT_LINES) {
        ancestry->count--;
        memmove(ancestry->left_at + 1, ancestry->left_at + 2,
                (ancestry->count - 1) * sizeof *ancestry->left_at);
    }
    ancestry->left_at[ancestry->count++] = moment & ~(uint64_t)TWI_OFF_LINE;
}

bool twi_part_from(twi_ancestry *ancestry, uint64_t moment, uint64_t *shared) {
    moment &= ~(uint64_t)TWI_OFF_LINE;
    while (ancestry->count > 0) {
        uint64_t left_at = ancestry->left_at[--ancestry->count];
        if (left_at >> TWI_LINE_SHIFT == moment >> TWI_LINE_SHIFT) {
            *shared = left_at < moment ? left_at : moment;
            return true;
        }
    }
    return false;
}
