tickwood_tests(store tickwood-store)
