# SPDX-License-Identifier: MIT
test('arrays and blocks', executable('test-memory', 'test_memory.c', c_args: '-Wno-unused-parameter',
                                     dependencies: [cmocka, npu_internal_dep]), suite: 'base')
test('strided copies', executable('test-strided', 'test_strided.c',
                                  dependencies: [cmocka, npu_internal_dep, split_loops]),
     suite: 'base')
# The sanitizers cannot start threads after a fork.
if get_option('b_sanitize') == 'none'
  test('threads', executable('test-parallel', 'test_parallel.c', c_args: '-Wno-unused-parameter',
                             dependencies: [cmocka, npu_internal_dep]), suite: 'base', timeout: 300)
endif
