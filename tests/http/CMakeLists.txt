tickwood_tests(http tickwood-server)
