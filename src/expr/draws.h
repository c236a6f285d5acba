/* Draws from distributions that need a varying number of random bits. Each takes one draw of `rng`
 * and seeds a generator of its own with it, so that later draws keep their numbers. They use only
 * maths.h, and so give the same bits on every platform. */
#ifndef TWI_EXPR_DRAWS_H
#define TWI_EXPR_DRAWS_H

#include "tickwood/random.h"

/* 0 unless the mean is above 0. */
int64_t twi_poisson(tw_rng *rng, double mean);

/* 0 unless both are above 0; all the trials if the chance is 1 or more. */
int64_t twi_binomial(tw_rng *rng, int64_t trials, double chance);

/* NaN if either is negative. */
double twi_gamma(tw_rng *rng, double shape, double scale);

/* NaN unless both are finite and above 0. */
double twi_beta(tw_rng *rng, double a, double b);

/* How many trials fail before one succeeds, for a chance above 0. */
double twi_failures_before_success(tw_rng *rng, double chance);

#endif
