add_executable(bench_expr main.c)
tickwood_internal(bench_expr)
target_link_libraries(bench_expr PRIVATE tickwood)
