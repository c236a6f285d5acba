# libtickwood-models: the bundled models, which see only the core's public headers.

tickwood_sources(model_sources models)
add_library(tickwood-models STATIC ${model_sources})
tickwood_public(tickwood-models models)
tickwood_warnings(tickwood-models)
target_link_libraries(tickwood-models PUBLIC tickwood)
target_compile_options(tickwood-models PRIVATE ${plain_maths})
