tickwood_tests(ecs tickwood)
