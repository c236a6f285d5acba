/* Which hosts count as loopback. Nothing here connects, and only numbers reach the resolver. */
#include "store/s3/loopback.h"
#include "support/check.h"

static void expect(bool (*test)(const char *), bool expected, const char *const *hosts) {
    for (; *hosts; hosts++) {
        if (test(*hosts) != expected) {
            fail_msg("\"%s\" should give %d", *hosts, expected);
        }
    }
}

#define HOSTS(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(a_name_is_loopback_by_its_spelling_alone) {
    expect(twi_is_loopback_name, true,
           HOSTS("127.0.0.1", "127.255.3.2", "[::1]", "[0:0:0:0:0:0:0:1]", "[::ffff:127.0.0.2]",
                 "[::FFFF:7f00:1]", "localhost", "LOCALHOST", "localhost.", "a.b.LocalHost."));
    expect(twi_is_loopback_name, false,
           HOSTS("", ".", "[", "[]", "128.0.0.1", "0.0.0.0", "[::]", "[::ffff:128.0.0.1]",
                 "notlocalhost", "localhost.example", "127.0.0.1.example"));
}

TEST(other_spellings_lead_there) {
    expect(twi_leads_to_loopback, true,
           HOSTS("127.1", "2130706433", "0x7f.0.0.2", "0177.0.0.1", "0.0.0.0", "[::]",
                 "[::ffff:0.0.0.0]", "a.localhost"));
    expect(twi_leads_to_loopback, false,
           HOSTS("192.0.2.1", "192.0.2.127", "[2001:db8::1]", "[::ffff:192.0.2.1]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_loopback_by_its_spelling_alone),
        cmocka_unit_test(other_spellings_lead_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
