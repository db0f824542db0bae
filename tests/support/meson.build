# SPDX-License-Identifier: MIT
# What the tests of several folders share.
graph_test_support = declare_dependency(
  link_with: static_library('graph-support', 'graph.c', include_directories: includes,
                            dependencies: cmocka),
  dependencies: [cmocka, npu_internal_dep], compile_args: '-Wno-unused-parameter')

runtime_devices = ['cpu'] + (sim_targets.length() > 0 ? ['sim'] : [])
runtime_test_args = ['-Wno-unused-parameter',
                     '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())]
stub_engine = declare_dependency(sources: files('stub_engine.c'),
                                 compile_args: '-Wno-unused-parameter')
split_loops = declare_dependency(sources: files('split_loops.c'),
                                 compile_args: '-Wno-unused-parameter',
                                 link_args: '-Wl,--wrap=npu_parallel_for')
failing_allocator = declare_dependency(sources: files('failing_allocator.c'))
runtime_helpers = static_library('runtime-support', 'runtime.c', include_directories: includes,
                                 dependencies: cmocka)
runtime_support = declare_dependency(link_with: runtime_helpers, dependencies: [cmocka, cli_dep],
                                     compile_args: runtime_test_args)
client_support = declare_dependency(link_with: runtime_helpers, dependencies: [cmocka, libnpu_dep],
                                    include_directories: includes, compile_args: runtime_test_args)

make_model = executable('make-model', 'make_model.c', dependencies: runtime_support)
tool_environment = {'NPU_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1',
                    'PYTHONPATH': meson.current_source_dir()}
if get_option('b_coverage') or get_option('b_sanitize') != 'none'
  tool_environment += {'NPU_INSTRUMENTED': '1'}
endif
