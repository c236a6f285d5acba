/* A bucket on loopback, served by tests/python/fake_s3.py for as long as this process lives. */
#ifndef TESTS_STORE_FAKE_BUCKET_H
#define TESTS_STORE_FAKE_BUCKET_H

#include "store/s3/settings.h"

/* A group's set-up and tear-down. */
int start_bucket(void **state);
int stop_bucket(void **state);

/* Sets every AWS variable for it, as starting it does. */
void point_at_the_bucket(void);

/* A prefix that is not yet used; only its `url` is set. */
twi_s3_location new_place(void);

#endif
