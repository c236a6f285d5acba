tickwood_tests(net tickwood)
