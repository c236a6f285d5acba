/* Publishing a store to a bucket, and fetching worlds from one. */
#ifndef TWP_BUCKETS_H
#define TWP_BUCKETS_H

#include "binding.h"

extern PyMethodDef twp_bucket_methods[]; /* of Store */
extern PyMethodDef twp_bucket_functions[];

#endif
