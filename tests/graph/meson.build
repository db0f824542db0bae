# SPDX-License-Identifier: MIT
graph_cmocka = dependency('cmocka', required: false, disabler: true)
graph_test_support = declare_dependency(
  link_with: static_library('graph-support', 'support.c', include_directories: includes,
                            dependencies: graph_cmocka),
  dependencies: [graph_cmocka, graph_deps], include_directories: includes,
  compile_args: '-Wno-unused-parameter')

# These models also seed the fuzzer. make_cases.py writes them.
reference_cases = meson.project_source_root() / 'tests/fuzz/inputs/tflite'

wrapped = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=reallocarray,--wrap=free'

foreach name : ['files', 'invalid', 'kernels', 'numbers', 'operations', 'prepare', 'reference']
  program = executable('test-' + name, 'test_' + name + '.c', dependencies: graph_test_support,
                       link_args: name == 'files' ? wrapped : [])
  test(name, program, args: reference_cases, suite: 'graph', timeout: 600)
endforeach

operator_table = executable('operator-table', 'operator_table.c', include_directories: includes,
                            dependencies: graph_deps)
past_limits = executable('past-limits', 'past_limits.c', dependencies: npu_internal_dep)
if not meson.is_cross_build()
  foreach name : ['import', 'limits']
    test(name, debian_python, depends: [npu_cli, past_limits], suite: 'graph', timeout: 600,
         args: ['-B', files('test_' + name + '.py'), meson.project_build_root()])
  endforeach
  test('operator table is current', find_program('sh'), suite: 'graph',
       args: ['-c', '"$0" | diff "$1" -', operator_table,
              files('../../Documentation/generated/operators.inc')])
endif
