# SPDX-License-Identifier: MIT
test('kernels', executable('test-kernels', 'test_kernels.c',
                           dependencies: [graph_test_support, split_loops]),
     suite: 'cpu', timeout: 600)
