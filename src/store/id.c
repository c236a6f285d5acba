/* UUIDv7, RFC 9562. The twelve bits after the version are a fraction of the millisecond, so that
 * ids made one after another sort in that order. */
#include "store/id.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/platform.h"

void tw_make_id(tw_id *id) {
    uint64_t noise = 0;
    (void)!getentropy(&noise, sizeof noise); /* fails only on a kernel that lacks the call */
    uint64_t now = (uint64_t)twi_wall_nanoseconds();
    uint64_t whole = now / 1000000;
    unsigned fraction = (unsigned)(now % 1000000 * 4096 / 1000000);
    snprintf(id->text, sizeof id->text, "%08x-%04x-7%03x-%04x-%012" PRIx64,
             (unsigned)(whole >> 16 & 0xffffffff), (unsigned)(whole & 0xffff), fraction & 0xfff,
             (unsigned)(0x8000 | noise >> 50), noise & UINT64_C(0xffffffffffff));
}

bool twi_is_id(const char *text) {
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; i < sizeof shape; i++) {
        bool is_digit = (text[i] >= '0' && text[i] <= '9') || (text[i] >= 'a' && text[i] <= 'f');
        if (shape[i] == 'x' ? !is_digit : text[i] != shape[i]) {
            return false;
        }
    }
    return true;
}
