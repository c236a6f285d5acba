tickwood_tests(space tickwood)
