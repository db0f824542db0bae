# SPDX-License-Identifier: MIT
test('limits', executable('test-compiler-limits', 'test_limits.c', generator_sources,
                          dependencies: [graph_test_support, npu_internal_dep]),
     suite: 'compiler', timeout: 600)
