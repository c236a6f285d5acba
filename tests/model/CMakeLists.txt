tickwood_tests(model tickwood-model)

tickwood_plugin(decay_plugin decay ${PROJECT_SOURCE_DIR}/examples/plugin/decay.c)
tickwood_plugin(older_plugin older plugins/older.c)
tickwood_plugin(newer_plugin newer plugins/newer.c)
tickwood_plugin(unmarked_plugin unmarked plugins/unmarked.c)
tickwood_host_plugins(model_plugins)
add_dependencies(model_plugins decay_plugin older_plugin newer_plugin unmarked_plugin)
target_compile_definitions(model_plugins PRIVATE PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
