tickwood_tests(expr tickwood)
